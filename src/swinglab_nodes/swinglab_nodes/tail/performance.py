"""A goal of `perform` or `track`, as a commander for the arbiter."""

import math
import time
from concurrent.futures import Future
from functools import partial
from typing import Any

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result
from swinglab.arrays import Array
from swinglab.errors import SwinglabError
from swinglab.tail.control.execution import StrayedError
from swinglab.tail.control.handling.memory import SceneMemory
from swinglab.tail.control.judging import Finding, Judge, TrackJudge
from swinglab.tail.mounting import with_shift
from swinglab.tail.planning.tasks import Task
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.tail.players import Player
from swinglab_nodes.tail.sensing.base_watch import Anchor
from swinglab_nodes.tail.servo_link import ServoLink

_START_TIMEOUT = 5.0
_FEEDBACK_PERIOD = 0.05
_FRESH = 0.3
"""The age up to which the last joint state shows how a motion ended, in seconds of ROS time."""


class Performance:
    """Its player is made on a worker. It then waits for the next joint state, is watched,
    and is judged. `anchor` is what its task is fixed to, if that is not the base.
    """

    _player: Player

    def __init__(
        self,
        job: Job,
        arbiter: Arbiter,
        link: ServoLink,
        memory: SceneMemory,
        anchor: Anchor | None = None,
    ) -> None:
        self._memory, self._anchor, self._shift = memory, anchor, 0.0
        self.name, self._job, self._arbiter, self._link = job.name, job, arbiter, link
        self._prepared_at: float | None = None
        self._reported = -math.inf
        self.is_playing = self._judging = False
        job.result.miss = math.nan
        job.on_cancel = lambda: arbiter.cancel(self)

    @property
    def origin(self) -> float:
        """The ROS time at which it began to play, if it has."""
        return self._player.origin if self.is_playing else -math.inf

    def take_player(self, player: Player) -> None:
        self._player, self._prepared_at = player, time.monotonic()

    def try_to_start(self) -> None:
        """Call this with the newest joint state while it is the pending goal."""
        if self._prepared_at is not None:
            self._approve_unless(self._link.absence or self._player.awaited, self._prepared_at)

    def _approve_unless(self, awaited: str, since: float) -> None:
        if not awaited:
            self._arbiter.approve(self)
        elif time.monotonic() > since + _START_TIMEOUT:
            self._arbiter.finish(self, Result(Code.UNAVAILABLE, awaited))

    def start(self) -> None:
        link, forecast, lead_in = self._link, self._player.forecast, 0.0
        joints = link.joints
        self._memory.require_may_move(self._player.task, joints.angles)
        if task := self._player.task:
            self._require_fit_base(task)
        if execution := self._player.execution:
            lead_in = execution.lead_in(joints.angles, link.rates, link.targets(joints.stamp))
        if forecast:
            self._memory.begin(forecast, joints.angles)
        link.pacer.allow(0.0)
        self._player.begin(link, joints, lead_in)
        self.is_playing = True
        if execution:
            link.note_scene(execution.scene, self._player.origin)

    def _require_fit_base(self, task: Task) -> None:
        base = self._link.base
        self._anchor = base.anchor(task, self._anchor)
        base.require_in_reach(task, self._anchor)
        base.require_steady(task)

    def sight(self, stamp: float, tip: Array) -> None:
        """Call this with each sighting of the tip while it is in charge."""
        if self.is_playing and not self._judging:
            self._player.sight(stamp - self._player.origin, tip)

    def watch(self) -> None:
        """Call this with each joint state while it is in charge."""
        job, player, joints = self._job, self._player, self._link.joints
        judge, elapsed = player.judge, joints.stamp - player.origin
        if self._judging:
            return
        judge.observe(elapsed, self._link.measured)
        try:
            error = player.step(elapsed, self._link.measured)
            self._shift = self._link.base.shift(player.task, self._anchor)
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
            news = self._news(elapsed)
            job.feedback(time=max(elapsed, 0.0), duration=duration, tracking_error=error, **news)

    def _news(self, elapsed: float) -> dict[str, Any]:
        """The further fields of the action's feedback."""
        return self._player.news()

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
        finding = with_shift(finding, self._shift)
        result, values = self._job.result, finding.values
        result.miss, result.names, result.values = finding.miss, [*values], [*values.values()]
        return Result(finding.result.code, f"{finding.result.message}; {self._player.summary}")

    def brake(self, cause: Result) -> Result:
        """Hold the tail where it should be by now, however long ago it was last seen."""
        player, link, seen = self._player, self._link, self._link.joints
        link.call_off()
        seen_at, now = seen.stamp - player.origin, link.node.now() - player.origin
        if player.execution and player.execution.bears_body(now):
            return Result(Code.SUCCESS, "the tail keeps its grip, if it has one")
        angles = player.expected(max(now, seen_at), seen_at, seen.angles)
        targets, execution = link.targets(link.node.now()), player.execution
        if (
            execution
            and targets is not None
            and (grip := execution.keeping_grip(now, angles, targets))
        ):
            if (
                self._arbiter.recovering
            ):  # An operator's Stop may have held it, far behind the plan.
                link.hold_once_seen()
            else:
                link.send_hold(grip)
            return Result(Code.SUCCESS, "the tail is held still, with any grip kept")
        link.hold(angles, player.sag)
        return Result(Code.SUCCESS, "the tail is held still")

    def _remember(self) -> None:
        player, seen = self._player, self._link.joints
        assert player.forecast is not None
        assert isinstance(player.judge, Judge)
        is_recent = self._link.node.now() - seen.stamp <= _FRESH and not self._arbiter.recovering
        is_fresh = self._judging or is_recent
        elapsed = seen.stamp - player.origin
        self._memory.conclude(player.forecast, player.judge, elapsed, seen.angles, is_fresh)

    def end(self, result: Result) -> None:
        if self._prepared_at is not None:
            self._player.close()
        if self.is_playing and isinstance(self._player.judge, TrackJudge):
            self._take(self._player.judge.finding())  # Most end by a cancel, and have a miss too.
        elif self.is_playing:
            self._job.result.live = self._player.corrected
            self._remember()
        if self._arbiter.commander is None:
            self._link.pacer.allow(0.0)
        self._job.finish(result)
