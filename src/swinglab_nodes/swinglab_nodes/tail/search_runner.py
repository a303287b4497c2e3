"""The `search` action: searches run on a worker, from the next measured state."""

import functools
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from swinglab.arbitration.results import Code, Result
from swinglab.errors import SwinglabError
from swinglab.tail.control.handling.memory import SceneMemory
from swinglab.tail.model.scene import Scene
from swinglab.tail.planning.searching import SearchResult, search
from swinglab_msgs.msg import TailTask
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.tail.messages import Request, read_request
from swinglab_nodes.tail.sensing.base_watch import Anchor
from swinglab_nodes.tail.servo_link import ServoLink

_FEEDBACK_PERIOD = 0.05
_KEPT_ANCHORS = 100
_CANCELLED = Result(Code.CANCELLED, "cancelled")


def search_from_here(
    request: Request, link: ServoLink, memory: SceneMemory
) -> Callable[..., SearchResult]:
    """The library's `search`, from the tail's present state and among the things that are known."""
    settings, joints = link.node.settings, link.joints
    task, things = memory.fitted(*request, joints.angles)
    # Under a tail at rest in free air the model's own targets keep its simulation at rest too.
    # `perform` then begins from the real ones.
    is_under_way = link.rates.any() and not link.has_ended
    has_lead = is_under_way or settings.tail.tendons.count or memory.is_touched(joints.angles)
    return functools.partial(
        search,
        task,
        settings.tail,
        start=joints.angles,
        rates=link.rates,
        targets=link.targets(joints.stamp) if has_lead and settings.send == "targets" else None,
        obstacles=things,
        model=settings.search_model,
        workers=settings.workers or None,
    )


@dataclass
class _Search:
    job: Job
    task: TailTask
    request: Request
    anchor: Anchor | None
    started: bool = False
    news: SearchResult | None = None  # written by the worker
    stopped_by: Result | None = None  # read by the worker


class SearchRunner:
    """`found` is the last search's controller, as JSON. If it has none, `lack` says why.

    `scene` is what that search's goal put around the tail.
    """

    def __init__(self, link: ServoLink, memory: SceneMemory) -> None:
        self._node = node = link.node
        self._link, self._memory, self.scene = link, memory, Scene()
        self._worker = Worker(node)
        self._current: _Search | None = None
        self._wanted: Job | None = None
        self._anchors: deque[tuple[str, Anchor | None]] = deque(maxlen=_KEPT_ANCHORS)
        self._tasks = node.create_publisher(TailTask, "found", LATCHED)
        self._keep("", TailTask(), "give one, or search first")
        node.every(_FEEDBACK_PERIOD, self._report)

    def _keep(self, controller: str, task: TailTask, lack: str = "") -> None:
        self.found, self.lack = controller, lack
        self._tasks.publish(task)

    def anchor_of(self, controller: str) -> Anchor | None:
        """What a controller's task is fixed to, if it is from one of this node's searches."""
        return next((anchor for text, anchor in self._anchors if text == controller), None)

    def start(self, job: Job) -> None:
        # An earlier search's controller would move the tail to a target that is no longer wanted.
        self._keep("", TailTask(), "the last search has found none; give one, or search again")
        self._wanted = job
        base = self._link.base
        task, anchor = base.placed(job.request.task)
        request = read_request(task, self._node.settings.tail, job.request.method)
        base.require_in_reach(request.task, anchor := base.anchor(request.task, anchor))
        self.scene = request.task.scene.with_obstacles(request.obstacles)
        self.stop(Result(Code.REPLACED, "a newer search took over"))
        self._current = current = _Search(job, task, request, anchor)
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
        self._keep("", TailTask(), f"{cause.message}, so search again")

    def on_silence(self, cause: Result) -> None:
        if self._current and not self._current.started:
            self.stop(cause)

    def on_state(self) -> None:
        current = self._current
        if current is None or current.started:
            return
        try:
            search = search_from_here(current.request, self._link, self._memory)
        except SwinglabError as error:
            self.stop(Result.of(error))
            return
        current.started, goal = True, current.job.request
        run = functools.partial(
            search,
            method=goal.method or "spline",
            seed=goal.seed,
            max_evaluations=goal.max_evaluations or None,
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
        self._anchors.appendleft((job.result.controller, ended.anchor))
        job.result.evaluations, job.result.cost = best.evaluations, best.cost
        if cause := ended.stopped_by:
            job.finish(Result(cause.code, f"{cause.message}; {best.message}"))
        elif best.success:
            if job is self._wanted:
                self._keep(job.result.controller, ended.task)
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
