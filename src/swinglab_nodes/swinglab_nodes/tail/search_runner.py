"""The `search` action: searches run on a worker, from the next measured joint angles."""

import functools
from concurrent.futures import Future
from dataclasses import dataclass

from swinglab.arbitration.results import Code, Result
from swinglab.arrays import Array
from swinglab.tail.model.scene import Obstacle, Scene
from swinglab.tail.planning.searching import SearchResult, search
from swinglab.tail.planning.tasks import Task
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.tail.messages import read_obstacles, read_task

_FEEDBACK_PERIOD = 0.05
_CANCELLED = Result(Code.CANCELLED, "cancelled")


@dataclass
class _Search:
    job: Job
    task: Task
    obstacles: tuple[Obstacle, ...]
    started: bool = False
    news: SearchResult | None = None  # written by the worker
    stopped_by: Result | None = None  # read by the worker


class SearchRunner:
    """`found` is the last search's controller, as JSON. If it has none, `lack` says why.

    `scene` is what stood around the tail in that search.
    """

    def __init__(self, node: RobotNode[ControllerSearchParameters]) -> None:
        self.found, self.lack = "", "give one, or search first"
        self._node, self.scene = node, Scene()
        self._worker = Worker(node)
        self._current: _Search | None = None
        self._wanted: Job | None = None
        node.every(_FEEDBACK_PERIOD, self._report)

    def start(self, job: Job) -> None:
        # An earlier search's controller would move the tail to a target that is no longer wanted.
        self.found, self.lack = "", "the last search has found none; give one, or search again"
        self._wanted = job
        task = read_task(job.request.task, self._node.settings.tail, job.request.method)
        obstacles = read_obstacles(job.request.task.obstacles)
        self.scene = task.scene.with_obstacles(obstacles)
        self.stop(Result(Code.REPLACED, "a newer search took over"))
        self._current = current = _Search(job, task, obstacles)
        job.on_cancel = lambda: self.stop(_CANCELLED) if self._current is current else None

    def stop(self, cause: Result) -> None:
        """End the search. If it has begun, it answers with its best after the present batch."""
        current, self._current = self._current, None
        if current and current.started:
            current.stopped_by = cause
        elif current:
            current.job.finish(cause)

    def forget(self, cause: Result) -> None:
        """End the search, and drop what was found."""
        self.stop(cause)
        self.found, self.lack = "", f"{cause.message}, so search again"

    def on_silence(self, cause: Result) -> None:
        if self._current and not self._current.started:
            self.stop(cause)

    def on_state(self, angles: Array) -> None:
        current, settings = self._current, self._node.settings
        if current is None or current.started:
            return
        current.started, goal = True, current.job.request
        run = functools.partial(
            search,
            current.task,
            settings.tail,
            start=angles,
            obstacles=current.obstacles,
            method=goal.method or "spline",
            model=settings.search_model,
            seed=goal.seed,
            max_evaluations=goal.max_evaluations or None,
            workers=settings.workers or None,
            progress=functools.partial(setattr, current, "news"),
            cancelled=lambda: current.stopped_by is not None,
        )
        self._worker.submit(run, functools.partial(self._finish, current))

    def _report(self) -> None:
        if self._current and (best := self._current.news):
            self._current.news = None
            _feed_back(self._current.job, best)

    def _finish(self, ended: _Search, future: Future[SearchResult]) -> None:
        job = ended.job
        if self._current is ended:
            self._current = None
        if error := future.exception():
            job.finish(Result.of(error))
            return
        best = future.result()
        _feed_back(job, best)
        job.result.controller = best.controller.to_json()
        job.result.evaluations, job.result.cost = best.evaluations, best.cost
        if cause := ended.stopped_by:
            job.finish(Result(cause.code, f"{cause.message}; {best.message}"))
        elif best.success:
            if job is self._wanted:
                self.found = job.result.controller
            job.finish(Result(Code.SUCCESS, best.message))
        else:
            job.finish(Result(Code.FAILED, best.message))


def _feed_back(job: Job, best: SearchResult) -> None:
    job.feedback(
        evaluations=best.evaluations,
        max_evaluations=best.max_evaluations,
        cost=best.cost,
        solved=best.success,
    )
