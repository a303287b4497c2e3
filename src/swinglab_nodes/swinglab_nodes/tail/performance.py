"""A goal of `perform` or `track`, as a commander for the arbiter."""

import math
import time
from concurrent.futures import Future
from functools import partial

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result
from swinglab.errors import SwinglabError
from swinglab.tail.control.execution import StrayedError
from swinglab.tail.control.judging import Finding, Judge, TrackJudge
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.tail.players import Player
from swinglab_nodes.tail.servo_link import ServoLink

_START_TIMEOUT = 5.0
_FEEDBACK_PERIOD = 0.05


class Performance:
    """Its player is made on a worker. It then waits for the next joint state, is watched,
    and is judged.
    """

    _player: Player

    def __init__(self, job: Job, arbiter: Arbiter, link: ServoLink) -> None:
        self.name, self._job, self._arbiter, self._link = job.name, job, arbiter, link
        self._prepared_at: float | None = None
        self._reported = -math.inf
        self._started = self._judging = False
        job.on_cancel = lambda: arbiter.cancel(self)

    @property
    def origin(self) -> float:
        """The ROS time at which it began to play."""
        return self._player.origin

    def take_player(self, player: Player) -> None:
        self._player, self._prepared_at = player, time.monotonic()

    def try_to_start(self) -> None:
        """Call this with the newest joint state while it is the pending goal."""
        if self._prepared_at is None:
            return
        if not (awaited := self._link.absence or self._player.awaited):
            self._arbiter.approve(self)
        elif time.monotonic() > self._prepared_at + _START_TIMEOUT:
            self._arbiter.finish(self, Result(Code.UNAVAILABLE, awaited))

    def start(self) -> None:
        joints, lead_in = self._link.joints, 0.0
        if execution := self._player.execution:
            targets = self._link.targets(joints.stamp)
            lead_in = execution.lead_in(joints.angles, joints.rates, targets)
        self._link.pacer.allow(0.0)
        self._player.begin(self._link, joints, lead_in)
        self._started = True

    def watch(self) -> None:
        """Call this with each joint state while it is in charge."""
        job, player, joints = self._job, self._player, self._link.joints
        judge, elapsed = player.judge, joints.stamp - player.origin
        if self._judging:
            return
        judge.observe(elapsed, joints.angles)
        try:
            error = player.step(elapsed, joints)
        except SwinglabError as fault:
            if isinstance(fault, StrayedError):
                job.result.tracking_error = max(job.result.tracking_error, fault.error)
            code, cause = Result.of(fault)
            where = judge.whereabouts if isinstance(judge, Judge) else ""
            self._arbiter.cancel(self, Result(code, f"{cause}; {where}" if where else cause))
            return
        job.result.tracking_error = max(job.result.tracking_error, error)
        if judge.over:
            self._judge(judge)
        elif elapsed - self._reported >= _FEEDBACK_PERIOD * self._link.node.launch_settings.speed:
            self._reported = elapsed
            duration = judge.duration if math.isfinite(judge.duration) else 0.0
            job.feedback(
                time=max(elapsed, 0.0), duration=duration, tracking_error=error, **player.news()
            )

    def steer(self) -> None:
        """Call this once the newest joint state has been watched."""
        if not self._judging:
            self._player.steer(self._link.joints.stamp - self._player.origin)

    def _judge(self, judge: Judge | TrackJudge) -> None:
        """A tail that would move on is held at once. Any other is judged on the worker."""
        link, self._judging = self._link, True
        if isinstance(judge, TrackJudge):
            self._arbiter.cancel(self, self._take(judge.finding()))
            return
        targets = link.targets(link.joints.stamp)
        assert targets is not None
        if judge.failed_early:
            self._arbiter.cancel(self, self._take(judge.finding(targets)))
        else:
            link.worker.submit(partial(judge.finding, targets), self._conclude)

    def _conclude(self, future: Future[Finding]) -> None:
        if self._job.active:
            error = future.exception()
            self._arbiter.finish(self, Result.of(error) if error else self._take(future.result()))

    def _take(self, finding: Finding) -> Result:
        result, values = self._job.result, finding.values
        result.miss, result.names, result.values = finding.miss, [*values], [*values.values()]
        return Result(finding.result.code, f"{finding.result.message}; {self._player.summary}")

    def brake(self, cause: Result) -> Result:
        """Hold the tail where it should be by now, however long ago it was last seen."""
        player, seen = self._player, self._link.joints
        seen_at, now = seen.stamp - player.origin, self._link.node.now() - player.origin
        if player.execution and player.execution.bears_body(now):
            return Result(Code.SUCCESS, "the tail keeps its grip, if it has one")
        self._link.hold(player.expected(max(now, seen_at), seen_at, seen.angles), player.sag)
        return Result(Code.SUCCESS, "the tail is held still")

    def end(self, result: Result) -> None:
        if self._prepared_at is not None:
            self._player.close()
        if self._started and isinstance(self._player.judge, TrackJudge):
            self._take(self._player.judge.finding())  # Most end by a cancel, and have a miss too.
        elif self._started:
            self._job.result.live = self._player.corrected
        if self._arbiter.commander is None:
            self._link.pacer.allow(0.0)
        self._job.finish(result)
