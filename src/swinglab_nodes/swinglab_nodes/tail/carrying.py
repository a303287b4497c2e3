"""A goal of `carry`, as a commander for the arbiter."""

import math
import time
from concurrent.futures import Future
from typing import Any

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result
from swinglab.errors import InputError, SwinglabError
from swinglab.tail.control.execution import require_targets
from swinglab.tail.control.handling.memory import SceneMemory
from swinglab.tail.planning.handling.staging import staged
from swinglab.tail.planning.handling.tasks import Carry
from swinglab.tail.planning.searching import SearchResult
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.tail.messages import read_request
from swinglab_nodes.tail.performance import Performance
from swinglab_nodes.tail.players import Player, player_for
from swinglab_nodes.tail.search_runner import search_from_here
from swinglab_nodes.tail.servo_link import ServoLink

_SETTLING = 10.0
"""The longest wait for the tail to come to rest before a search, in seconds of ROS time."""
_SEARCHES = 3
"""How often it searches, if the tail has crept away from the start meanwhile."""
_FEEDBACK_PERIOD = 0.05


class Carrying(Performance):
    """Once checked it takes over, holds the tail still, searches from there, and then performs.

    It searches while it is in charge, since a plan is only good for the pose that it starts from.
    """

    def __init__(
        self, job: Job, arbiter: Arbiter, link: ServoLink, memory: SceneMemory, worker: Worker
    ) -> None:
        super().__init__(job, arbiter, link, memory)
        wanted, settings = job.request.task, link.node.settings
        if (kind := wanted.kind or Carry.kind) != Carry.kind:
            raise InputError(f"the task's kind is '{kind}', but must be carry, or empty")
        require_targets(settings, "a carry", "to feel what the tail holds")
        wanted.kind = kind
        wanted, self._anchor = link.base.placed(wanted)
        self._request, self._worker = read_request(wanted, settings.tail), worker
        self._proposed_at, self._told_at = time.monotonic(), -math.inf
        self._searches, self._is_searching, self._waits_since = 0, False, 0.0

    def try_to_start(self) -> None:
        self._approve_unless(self._link.absence, self._proposed_at)

    def start(self) -> None:
        """What can be refused without a search is, and that leaves a running goal alone."""
        link, tail, angles = self._link, self._link.node.settings.tail, self._link.joints.angles
        task, things = self._memory.fitted(*self._request, angles)
        task, _ = staged(task, tail, angles, things)
        task.require_possible(tail, angles)
        self._memory.require_may_move(task, angles)
        self._require_fit_base(task)
        if running := self._arbiter.commander:
            running.brake(Result(Code.REPLACED, "carry took over"))
        else:
            link.hold_if_driven_by_another()
        link.pacer.allow(0.0)
        self._waits_since = link.joints.stamp

    def watch(self) -> None:
        if self.is_playing:
            super().watch()
        elif (now := time.monotonic()) > self._told_at + _FEEDBACK_PERIOD:
            self._told_at = now
            self._job.feedback(phase="searching")

    def steer(self) -> None:
        link = self._link
        if self.is_playing:
            super().steer()
        elif self._prepared_at is not None:
            self._try_to_play()
        elif not self._is_searching and (
            link.stillness.has_settled(link.node.settings.start_tolerance / 4)
            or link.joints.stamp > self._waits_since + _SETTLING
        ):
            self._search()

    def _search(self) -> None:
        self._searches, self._is_searching = self._searches + 1, True
        job, settings = self._job, self._link.node.settings
        try:
            search = search_from_here(self._request, self._link, self._memory)
        except SwinglabError as error:
            self._arbiter.finish(self, Result.of(error))
            return

        def work() -> Player:
            best: SearchResult = search(seed=job.request.seed, cancelled=lambda: not job.active)
            if not best.success:
                raise SwinglabError(best.message)
            return player_for(best.controller, settings, live=True)

        self._worker.submit(work, self._on_found)

    def _on_found(self, player: Future[Player]) -> None:
        self._is_searching = False
        if error := player.exception():
            self._arbiter.finish(self, Result.of(error))
        else:
            self.take_player(player.result())

    def _try_to_play(self) -> None:
        try:
            self._arbiter.require_may_move()
            super().start()
        except SwinglabError as error:
            self._prepared_at, self._waits_since = None, self._link.joints.stamp
            if self._searches >= _SEARCHES:
                self._arbiter.finish(self, Result.of(error))

    def _news(self, elapsed: float) -> dict[str, Any]:
        task = self._player.task
        assert isinstance(task, Carry)
        phases = [each for each in task.phases if each.end > max(elapsed, 0.0)]
        return {"phase": (phases or task.phases[-1:])[0].name}

    def brake(self, cause: Result) -> Result:
        return (
            super().brake(cause) if self.is_playing else Result(Code.SUCCESS, "the tail is still")
        )
