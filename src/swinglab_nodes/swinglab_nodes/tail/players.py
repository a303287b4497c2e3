"""The ways to move the tail: one whole trajectory, or feedback that runs on a worker."""

import functools
import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

from swinglab.arbitration.results import UnavailableError
from swinglab.arrays import Array
from swinglab.errors import InputError, SwinglabError
from swinglab.tail.control.execution import Execution, carried_on
from swinglab.tail.control.live import LATENCY, PERIOD, LiveController, Predictions, Replan, warm_up
from swinglab.tail.control.objectives import Objective, Tracking
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_nodes.base.joint_feed import Joints
from swinglab_nodes.tail.messages import command_message
from swinglab_nodes.tail.servo_link import ServoLink
from swinglab_nodes.tail.target_feed import TargetFeed
from swinglab_nodes.trajectories import trajectory_message

_LONGEST_LATENCY = 0.25
_TOO_LATE = 0.05
"""Seconds after its start at which a command is dropped, since the targets would jump."""
_BLOCKED = 1.0
_GIVE_UP = 2.0
"""Seconds for which every command may be too late."""


class StrayedError(SwinglabError):
    """The tail is not where it should be."""

    def __init__(self, message: str, error: float) -> None:
        super().__init__(message)
        self.error = error


def _strayed(elapsed: float, error: float, limit: float) -> StrayedError:
    where = f"at {elapsed:.2f} s a joint was {error:.2f} rad from the simulated motion"
    return StrayedError(f"{where}, past the tracking_limit of {limit:g} rad", error)


class Player:
    """Made on a worker, and then used on the node's thread. Times count from `origin`."""

    execution: Execution | None = None
    duration = math.inf
    origin = 0.0

    @property
    def awaited(self) -> str:
        """What keeps it from beginning, if anything."""
        return ""

    def begin(self, link: ServoLink, joints: Joints) -> None:
        raise NotImplementedError

    def step(self, elapsed: float, joints: Joints) -> float:
        """Returns the tracking error, or raises a SwinglabError if the tail must be held."""
        raise NotImplementedError

    def expected(self, time: float, seen_at: float, seen: Array) -> Array:
        """Where the joints should be at `time`, given that they were at `seen` at `seen_at`."""
        raise NotImplementedError

    def close(self) -> None:
        """Send nothing more."""

    def news(self) -> dict[str, Any]:
        """Its own fields of the action's feedback."""
        return {}

    @property
    def summary(self) -> str:
        return f"played the controller for {self.duration:g} s"


class OpenLoop(Player):
    execution: Execution

    def __init__(self, execution: Execution, settings: ControllerSearchParameters) -> None:
        self.execution, self.duration = execution, execution.duration
        self._message = command_message(execution.command, settings.joint_names)

    def begin(self, link: ServoLink, joints: Joints) -> None:
        self._node, self.origin = link.node, link.node.now()
        link.send(self._message)

    def step(self, elapsed: float, joints: Joints) -> float:
        settings = self._node.settings
        error = self.execution.tracking_error(elapsed, joints.angles, settings.tracking_delay)
        if error > settings.tracking_limit:
            raise _strayed(elapsed, error, settings.tracking_limit)
        return error

    def expected(self, time: float, seen_at: float, seen: Array) -> Array:
        return self.execution.expected(time, seen_at, seen)


class Feedback(Player):
    """While a replan runs, the controller is the worker's, and measurements wait for the next."""

    def __init__(
        self,
        objective: Objective,
        settings: ControllerSearchParameters,
        execution: Execution | None = None,
    ) -> None:
        if settings.send != "targets":
            raise InputError(
                "feedback needs send: targets, since it predicts how the servos give way"
            )
        self.execution, self.duration = execution, execution.duration if execution else math.inf
        self._objective, self._predictions = objective, Predictions()
        self._unread: list[Callable[[], None]] = []
        self._latencies = deque([2 * LATENCY], maxlen=12)
        self._busy = self._closed = self._overloaded = False
        self._due = self._on_course_at = self._free_at = self._in_time_at = -math.inf
        self._latest = -math.inf
        self._error: SwinglabError | None = None
        warm_up(settings.tail)

    @property
    def _allowance(self) -> float:
        """How far ahead a replan starts. A simulated clock waits for it instead."""
        if self._link.node.sim_time:
            return LATENCY
        return min(max(1.2 * max(self._latencies), LATENCY), _LONGEST_LATENCY)

    def begin(self, link: ServoLink, joints: Joints) -> None:
        self._link, settings = link, link.node.settings
        self.origin = max(joints.stamp, link.node.now()) + self._allowance
        now = self._on_course_at = self._in_time_at = joints.stamp - self.origin
        self._live = LiveController(
            settings.tail,
            self._objective,
            settings.angle_noise,
            now,
            joints.angles,
            link.targets(joints.stamp),
        )
        self._replan(now, 0.0)

    def step(self, elapsed: float, joints: Joints) -> float:
        if self._error:
            raise self._error
        if elapsed < self._latest - _GIVE_UP:
            raise UnavailableError("time has run backwards")
        self._latest = elapsed
        self._unread.append(functools.partial(self._live.observe, elapsed, joints.angles))
        if not self._busy and elapsed >= self._due:
            self._replan(elapsed, elapsed + self._allowance)
        settings = self._link.node.settings
        error = self._predictions.error(elapsed, joints.angles)
        if error <= settings.tracking_limit:
            self._on_course_at = elapsed
        elif elapsed - self._on_course_at >= settings.tracking_delay:
            raise _strayed(elapsed, error, settings.tracking_limit)
        if not self._overloaded:
            self._free_at = elapsed
        elif elapsed - self._free_at > _BLOCKED:
            raise StrayedError(f"something has held the tail back for {_BLOCKED:g} s", error)
        if elapsed - self._in_time_at > _GIVE_UP:
            raise UnavailableError(
                f"feedback has been behind for {_GIVE_UP:g} s: this computer is too busy, "
                "or too slow for this tail"
            )
        return error

    def _replan(self, now: float, start: float) -> None:
        unread, self._unread, self._busy, self._due = self._unread, [], True, now + 0.9 * PERIOD

        def work() -> Replan | None:
            for each in unread:
                each()
            return self._live.replan(start)

        self._link.pacer.allow(self.origin + start)
        self._link.worker.submit(work, functools.partial(self._on_replan, now))

    def _on_replan(self, measured_at: float, future: Future[Replan | None]) -> None:
        self._busy, link = False, self._link
        if self._closed:
            return
        if error := future.exception():
            self._error = error if isinstance(error, SwinglabError) else SwinglabError(repr(error))
            return
        now, replan = link.node.now() - self.origin, future.result()
        self._latencies.append(now - measured_at)
        self._overloaded = replan is not None and self._live.estimator.overloaded
        if replan is None:
            self._due = self._in_time_at = math.inf
            link.pacer.allow(0.0)
            return
        if now <= replan.start + _TOO_LATE:
            self._in_time_at = now
            first, joints = replan.command.times[0], link.node.settings.joint_names
            link.pacer.note_command(self.origin + first)
            command = replan.command.shifted(-first)
            link.send(trajectory_message(command, joints, self.origin + first))
            self._live.commit(replan)
            self._predictions.add(replan)
        link.pacer.allow(self.origin + max(self._due, now) + LATENCY)

    def expected(self, time: float, seen_at: float, seen: Array) -> Array:
        motion = self._predictions.latest
        return carried_on(motion, time, seen_at, seen) if motion else seen

    def close(self) -> None:
        self._closed = True

    @property
    def summary(self) -> str:
        return f"{super().summary} with feedback, which found {self._live.estimator.learned}"


class Chase(Feedback):
    """Feedback on a moving target. It waits for the first sighting before it moves."""

    def __init__(
        self, duration: float, settings: ControllerSearchParameters, targets: TargetFeed
    ) -> None:
        self._tracking, self._targets = Tracking(settings.tail), targets
        super().__init__(self._tracking, settings)
        self.duration, self._seen_at = duration or math.inf, -math.inf

    def _take_sightings(self) -> None:
        for stamp, place in self._targets.since(self._seen_at):
            self._unread.append(
                functools.partial(self._tracking.target.see, stamp - self.origin, place)
            )
            self._seen_at, self._place = stamp, place

    @property
    def awaited(self) -> str:
        return "" if self._targets.fresh else self._targets.reason

    def _replan(self, now: float, start: float) -> None:
        self._take_sightings()
        super()._replan(now, start)

    def step(self, elapsed: float, joints: Joints) -> float:
        if not self._targets.fresh:
            raise UnavailableError(self._targets.reason)
        self._angles = joints.angles
        return super().step(elapsed, joints)

    def news(self) -> dict[str, Any]:
        tip = self._link.node.settings.tail.places(self._angles)[-1]
        return {"distance": float(np.linalg.norm(tip - self._place))}

    @property
    def summary(self) -> str:
        return f"followed the target for {self.duration:g} s"
