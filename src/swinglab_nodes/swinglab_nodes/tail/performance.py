"""A goal of `perform` or `track`, as a commander for the arbiter."""

import math
import time

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result
from swinglab.errors import SwinglabError
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.tail.players import Player, StrayedError
from swinglab_nodes.tail.servo_link import ServoLink

_START_TIMEOUT = 5.0
_FEEDBACK_PERIOD = 0.05


class Performance:
    """Its player is made on a worker. It then waits for the next joint state, and is watched."""

    _player: Player

    def __init__(self, job: Job, arbiter: Arbiter, link: ServoLink) -> None:
        self.name, self._job, self._arbiter, self._link = job.name, job, arbiter, link
        self._prepared_at: float | None = None
        self._reported = -math.inf
        job.on_cancel = lambda: arbiter.cancel(self)

    @property
    def origin(self) -> float:
        """The ROS time at which it began to play."""
        return self._player.origin

    def take_player(self, player: Player) -> None:
        self._player, self._prepared_at = player, time.monotonic()

    def try_to_start(self) -> None:
        """Call this with each joint state while it is the pending goal."""
        if self._prepared_at is None:
            return
        if not (awaited := self._link.absence or self._player.awaited):
            self._arbiter.approve(self)
        elif time.monotonic() > self._prepared_at + _START_TIMEOUT:
            self._arbiter.finish(self, Result(Code.UNAVAILABLE, awaited))

    def start(self) -> None:
        joints = self._link.joints
        if self._player.execution:
            self._player.execution.require_start(joints.angles, joints.rates)
        self._link.pacer.allow(0.0)
        self._player.begin(self._link, joints)

    def watch(self) -> None:
        """Call this with each joint state while it is in charge."""
        job, player, joints = self._job, self._player, self._link.joints
        elapsed = joints.stamp - player.origin
        try:
            error = player.step(elapsed, joints)
        except SwinglabError as fault:
            if isinstance(fault, StrayedError):
                job.result.tracking_error = max(job.result.tracking_error, fault.error)
            self._arbiter.cancel(self, Result.of(fault))
            return
        job.result.tracking_error = max(job.result.tracking_error, error)
        if elapsed >= player.duration:
            end = self._arbiter.finish if player.execution else self._arbiter.cancel
            end(self, Result(Code.SUCCESS, player.summary))
        elif elapsed - self._reported >= _FEEDBACK_PERIOD * self._link.node.launch_settings.speed:
            self._reported = elapsed
            duration = player.duration if math.isfinite(player.duration) else 0.0
            job.feedback(
                time=max(elapsed, 0.0), duration=duration, tracking_error=error, **player.news()
            )

    def brake(self, cause: Result) -> Result:
        """Hold the tail where it should be by now, however long ago it was last seen."""
        player, seen = self._player, self._link.joints
        seen_at, now = seen.stamp - player.origin, self._link.node.now() - player.origin
        if player.execution and player.execution.bears_body(now):
            return Result(Code.SUCCESS, "the tail keeps its grip")
        self._link.hold(player.expected(max(now, seen_at), seen_at, seen.angles))
        return Result(Code.SUCCESS, "the tail is held still")

    def end(self, result: Result) -> None:
        if self._prepared_at is not None:
            self._player.close()
        if self._arbiter.commander is None:
            self._link.pacer.allow(0.0)
        self._job.finish(result)
