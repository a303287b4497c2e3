"""The `perform` action: send a controller's whole trajectory, then watch the tail follow it."""

import functools
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

from trajectory_msgs.msg import JointTrajectory

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.tail.config import ControllerSearchParameters
from swinglab.tail.controller import Controller
from swinglab.tail.performance import Performance, hold
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.jobs import Job
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import RELIABLE
from swinglab_nodes.tail.messages import command_message
from swinglab_nodes.trajectories import trajectory_message
from swinglab_nodes.worker import Worker

_SUBSCRIBER_TIMEOUT = 5.0
_FEEDBACK_PERIOD = 0.05


@dataclass
class _Show:
    job: Job
    performance: Performance
    message: JointTrajectory
    ready_at: float = field(default_factory=time.monotonic)
    started_at: float = 0.0  # in ROS time
    reported: float = -1.0


class Performer:
    """A goal is prepared on a worker, waits for the next joint state, and is then played."""

    def __init__(self, node: RobotNode[ControllerSearchParameters]) -> None:
        self._node = node
        self._worker = Worker(node)
        self._commands = node.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        self._newest: Job | None = None
        self._ready: _Show | None = None
        self._playing: _Show | None = None
        self._angles = node.settings.tail.hanging

    def start(self, job: Job, controller: str) -> None:
        """A goal that plays is replaced only once the new one has passed every check."""
        if not controller:
            raise InputError("there is no controller: give one, or search first")
        self._drop_waiting(ErrorCode.REPLACED, "a newer goal took over")
        self._newest = job
        prepare = functools.partial(_prepare, job, controller, self._node.settings)
        self._worker.submit(prepare, functools.partial(self._on_prepared, job))

    def cancel(self, job: Job) -> None:
        if self._playing and self._playing.job is job:
            self._hold(ErrorCode.CANCELLED, "cancelled")
        else:
            job.finish(ErrorCode.CANCELLED, "cancelled before it began")

    def abort(self, reason: str) -> None:
        self._drop_waiting(ErrorCode.UNAVAILABLE, reason)
        self._hold(ErrorCode.UNAVAILABLE, reason)

    def on_state(self, stamp: float, angles: Array, rates: Array) -> None:
        self._angles = angles
        if self._playing:
            self._watch(self._playing, stamp - self._playing.started_at)
        if self._ready and self._ready.job.active:
            self._begin(self._ready, rates)

    def _on_prepared(self, job: Job, future: Future[_Show]) -> None:
        if error := future.exception():
            job.fail(error)
        elif job.active:
            self._ready = future.result()

    def _drop_waiting(self, code: int, reason: str) -> None:
        if self._newest:
            self._newest.finish(code, reason)
        self._newest = self._ready = None

    def _begin(self, show: _Show, rates: Array) -> None:
        if not self._commands.get_subscription_count():
            if time.monotonic() - show.ready_at > _SUBSCRIBER_TIMEOUT:
                reason = f"no node subscribes to {self._commands.topic_name}"
                self._drop_waiting(ErrorCode.UNAVAILABLE, reason)
            return
        try:
            show.performance.require_start(self._angles, rates)
        except InfeasibleError as error:
            self._drop_waiting(ErrorCode.INFEASIBLE, str(error))
            return
        if self._playing:
            self._playing.job.finish(ErrorCode.REPLACED, "a newer goal took over")
        self._playing, self._newest, self._ready = show, None, None
        show.started_at = self._node.now()
        self._commands.publish(show.message)

    def _watch(self, show: _Show, elapsed: float) -> None:
        job, settings, duration = show.job, self._node.settings, show.performance.duration
        delay = settings.tracking_delay * self._node.wiring.speed
        error = show.performance.tracking_error(elapsed, self._angles, delay)
        job.result.tracking_error = max(job.result.tracking_error, error)
        if error > settings.tracking_limit:
            self._hold(
                ErrorCode.FAILED,
                f"at {elapsed:.2f} s a joint was {error:.2f} rad from the simulated motion, "
                f"past the tracking_limit of {settings.tracking_limit:g} rad",
            )
        elif elapsed >= duration:
            self._playing = None
            job.finish(ErrorCode.SUCCESS, f"played the controller for {duration:g} s")
        elif elapsed - show.reported >= _FEEDBACK_PERIOD * self._node.wiring.speed:
            show.reported = elapsed
            job.feedback(time=max(elapsed, 0.0), duration=duration, tracking_error=error)

    def _hold(self, code: int, reason: str) -> None:
        show, self._playing = self._playing, None
        if show:
            settings = self._node.settings
            still = trajectory_message(hold(settings, self._angles), settings.joint_names)
            self._commands.publish(still)
            show.job.finish(code, f"{reason}; the tail is held where it was last seen")


def _prepare(job: Job, controller: str, settings: ControllerSearchParameters) -> _Show:
    performance = Performance(Controller.from_json(controller), settings)
    return _Show(job, performance, command_message(performance.command, settings.joint_names))
