"""The actions that move the tail, `perform` and `track`: one goal at a time, which is watched."""

import functools
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import SwinglabError
from swinglab.tail.control.execution import hold
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.base.joint_feed import Joints
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.results import error_code
from swinglab_nodes.base.stops import Kind, Stop, Ticket
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.tail.players import Outlet, Player, StrayedError
from swinglab_nodes.trajectories import trajectory_message

_START_TIMEOUT = 5.0
_FEEDBACK_PERIOD = 0.05


@dataclass
class _Run:
    job: Job
    ticket: Ticket
    player: Player
    ready_at: float = field(default_factory=time.monotonic)
    reported: float = -1.0


class PerformRunner:
    """A goal is prepared on a worker, waits for the next joint state, and is then played."""

    def __init__(self, node: RobotNode[ControllerSearchParameters]) -> None:
        self._node = node
        self._worker = Worker(node)
        self._outlet = Outlet(node)
        self._newest: Job | None = None
        self._ready: _Run | None = None
        self._playing: _Run | None = None
        self._seen = Joints(0.0, node.settings.tail.hanging, np.zeros(node.settings.tail.dof))

    def start(self, job: Job, ticket: Ticket, prepare: Callable[[], Player]) -> None:
        """A goal that plays is replaced only once the new one has passed every check."""
        self._drop_waiting(ErrorCode.REPLACED, "a newer goal took over")
        self._newest = job
        self._worker.submit(prepare, functools.partial(self._on_prepared, job, ticket))

    def cancel(self, job: Job) -> None:
        if self._playing and self._playing.job is job:
            self._hold(ErrorCode.CANCELLED, "cancelled")
        else:
            job.finish(ErrorCode.CANCELLED, "cancelled before it began")

    def abort(self, reason: str) -> None:
        self._drop_waiting(ErrorCode.UNAVAILABLE, reason)
        self._hold(ErrorCode.UNAVAILABLE, reason)

    def on_stop(self, stop: Stop) -> None:
        """A goal that has yet to start finds its own ticket marked."""
        run = self._playing
        if stop.kind is Kind.RESET and self._outlet.sent_at <= stop.time:
            self._outlet.forget()
        if not (run and stop.ends_goals and run.ticket.stop is stop):
            return
        if stop.kind is not Kind.RESET:
            self._hold(error_code(stop.error), stop.reason)
            return
        if self._outlet.sent_at > stop.time:  # the reset has not wiped this trajectory
            self._command_hold(self._node.settings.tail.hanging)
        self._end(error_code(stop.error), stop.reason)

    def on_state(self, joints: Joints) -> None:
        self._seen = joints
        if self._playing:
            self._watch(self._playing, joints.stamp - self._playing.player.origin)
        if self._ready and self._ready.job.active:
            self._begin(self._ready)

    def _on_prepared(self, job: Job, ticket: Ticket, future: Future[Player]) -> None:
        if error := future.exception():
            job.fail(error)
        elif job.active:
            self._ready = _Run(job, ticket, future.result())

    def _drop_waiting(self, code: int, reason: str) -> None:
        if self._newest:
            self._newest.finish(code, reason)
        self._newest = self._ready = None

    def _begin(self, run: _Run) -> None:
        publisher, player = self._outlet.publisher, run.player
        unheard = f"no node subscribes to {publisher.topic_name}"
        if awaited := player.awaited if publisher.get_subscription_count() else unheard:
            if time.monotonic() - run.ready_at > _START_TIMEOUT:
                self._drop_waiting(ErrorCode.UNAVAILABLE, awaited)
            return
        try:
            run.ticket.require_valid()
            if player.execution:
                player.execution.require_start(self._seen.angles, self._seen.rates)
        except SwinglabError as error:
            self._drop_waiting(error_code(error), str(error))
            return
        self._end(ErrorCode.REPLACED, "a newer goal took over")
        self._playing, self._newest, self._ready = run, None, None
        player.begin(self._outlet, self._seen)

    def _watch(self, run: _Run, elapsed: float) -> None:
        job, player = run.job, run.player
        try:
            error = player.step(elapsed, self._seen)
        except StrayedError as strayed:
            job.result.tracking_error = max(job.result.tracking_error, strayed.error)
            self._hold(ErrorCode.FAILED, str(strayed))
            return
        except SwinglabError as fault:
            self._hold(error_code(fault), str(fault))
            return
        job.result.tracking_error = max(job.result.tracking_error, error)
        if elapsed >= player.duration:
            (self._end if player.execution else self._hold)(ErrorCode.SUCCESS, player.summary)
        elif elapsed - run.reported >= _FEEDBACK_PERIOD * self._node.launch_settings.speed:
            run.reported, duration = (
                elapsed,
                player.duration if np.isfinite(player.duration) else 0.0,
            )
            job.feedback(
                time=max(elapsed, 0.0), duration=duration, tracking_error=error, **player.news()
            )

    def _end(self, code: int, message: str) -> None:
        run, self._playing = self._playing, None
        if run:
            run.player.close()
            run.job.finish(code, message)

    def _hold(self, code: int, reason: str) -> None:
        """Bring the tail to rest where it should be by now, however long ago it was last seen."""
        if not self._playing:
            return
        player = self._playing.player
        seen_at, now = self._seen.stamp - player.origin, self._node.now() - player.origin
        if player.execution and player.execution.bears_body(now):
            self._end(code, f"{reason}; the tail keeps its grip")
        else:
            self._command_hold(player.expected(max(now, seen_at), seen_at, self._seen.angles))
            self._end(code, f"{reason}; the tail is held still")

    def _command_hold(self, angles: Array) -> None:
        settings = self._node.settings
        self._outlet.send(trajectory_message(hold(settings, angles), settings.joint_names))
