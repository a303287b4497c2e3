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
from swinglab.errors import SwinglabError
from swinglab.tail.control.execution import Execution, carried_on, require_targets
from swinglab.tail.control.handling.following import commander_for
from swinglab.tail.control.handling.memory import Forecast
from swinglab.tail.control.judging import Judge, TrackJudge
from swinglab.tail.control.live import LATENCY, PERIOD, Replan, warm_up
from swinglab.tail.control.objectives import Objective, Tracking, objective_of
from swinglab.tail.control.supervision import LONGEST_LATENCY, Supervisor
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.tasks import Task
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_nodes.base.joint_feed import Joints
from swinglab_nodes.tail.sensing.target_feed import TargetFeed
from swinglab_nodes.tail.servo_link import ServoLink

_TOO_LATE = 0.05
"""Seconds after its start at which a command is dropped, since the targets would jump."""
_LEAD = 0.2
"""Seconds by which a controller without feedback is sent ahead, so that its start is known."""


class Player:
    """Made on a worker, and then used on the node's thread. Times count from `origin`."""

    execution: Execution | None = None
    forecast: Forecast | None = None
    judge: Judge | TrackJudge
    origin = 0.0

    @property
    def task(self) -> Task | None:
        return self.forecast.task if self.forecast else None

    @property
    def awaited(self) -> str:
        """What keeps it from beginning, if anything."""
        return ""

    def begin(self, link: ServoLink, joints: Joints, lead_in: float) -> None:
        """Start to play, after `lead_in` seconds in which the servos reach the first point."""
        raise NotImplementedError

    def step(self, elapsed: float, measured: Array) -> float:
        """Returns the tracking error, or raises a SwinglabError if the tail must be held."""
        raise NotImplementedError

    def sight(self, time: float, tip: Array) -> None:
        """Hear where a camera saw the tip."""
        self.judge.sight(time, tip)

    def steer(self, elapsed: float) -> None:
        """Act on the newest joint state, which `step` has had."""

    def expected(self, time: float, seen_at: float, seen: Array) -> Array:
        """Where the joints should be at `time`, given that they were at `seen` at `seen_at`."""
        raise NotImplementedError

    def close(self) -> None:
        """Send nothing more."""

    def news(self) -> dict[str, Any]:
        """Its own fields of the action's feedback."""
        return {}

    @property
    def sag(self) -> float:
        """How far the tail sags, over what its parameters say."""
        return 1.0

    @property
    def corrected(self) -> bool:
        """Whether feedback has corrected the motion."""
        return False

    @property
    def summary(self) -> str:
        """How it was played."""
        raise NotImplementedError


class OpenLoop(Player):
    """`wanted` is whether the goal asked for feedback."""

    execution: Execution

    def __init__(self, execution: Execution, wanted: bool) -> None:
        self.execution, self.judge, self._wanted = execution, execution.judge, wanted

    def begin(self, link: ServoLink, joints: Joints, lead_in: float) -> None:
        self._node = node = link.node
        message = link.message(self.execution.command)
        self.origin = max(joints.stamp, node.now()) + lead_in + _LEAD * node.launch_settings.speed
        link.send(message, self.origin)

    def step(self, elapsed: float, measured: Array) -> float:
        return self.execution.check(elapsed, measured, self._node.settings)

    @property
    def summary(self) -> str:
        return "without feedback" + f", since {self.execution.no_feedback}" * self._wanted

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
        self.execution, self._objective = execution, objective
        if execution:
            self.judge = execution.judge
        self._unread: list[Callable[[], None]] = []
        self._latencies = deque([2 * LATENCY], maxlen=12)
        self._busy = self._closed = False
        self._due = -math.inf
        self._error: SwinglabError | None = None
        warm_up(settings.tail)

    @property
    def _allowance(self) -> float:
        """How far ahead a replan starts. Our simulator's clock waits for it instead."""
        if self._link.pacer.is_heeded:
            return LATENCY
        return min(max(1.2 * max(self._latencies), LATENCY), LONGEST_LATENCY)

    def begin(self, link: ServoLink, joints: Joints, lead_in: float) -> None:
        self._link, settings = link, link.node.settings
        opening = self.execution and link.message(self.execution.command)
        self.origin = max(joints.stamp, link.node.now()) + lead_in + self._allowance
        now = joints.stamp - self.origin
        self._supervisor = Supervisor(now, self.execution)
        self._live = commander_for(
            settings.tail,
            self._objective,
            settings.angle_noise,
            now,
            joints.angles,
            link.targets(joints.stamp),
        )
        if self.execution:  # The controller plays even if its corrections come too late.
            self._live.open_with(self.execution.command, link.node.now() - self.origin)
            link.send(opening, self.origin)
        if lead_in:
            self._due = -self._allowance
            link.pacer.allow(self.origin)
        else:
            self._replan(now, 0.0)

    def step(self, elapsed: float, measured: Array) -> float:
        if self._error:
            raise self._error
        error = self._supervisor.check(elapsed, measured, self._link.node.settings)
        self._unread.append(functools.partial(self._live.observe, elapsed, measured))
        return error

    def sight(self, time: float, tip: Array) -> None:
        super().sight(time, tip)
        self._unread.append(functools.partial(self._live.sight, time, tip))

    def steer(self, elapsed: float) -> None:
        if not (self._busy or self._error) and elapsed >= self._due:
            self._replan(elapsed, elapsed + self._allowance)

    def _replan(self, now: float, start: float) -> None:
        unread, self._unread, self._busy, self._due = self._unread, [], True, now + 0.9 * PERIOD

        def work() -> Replan | None:
            for each in unread:
                each()
            return self._live.replan(start)

        state_age = self._link.node.now() - self.origin - now
        self._link.pacer.allow(self.origin + start)
        self._link.worker.submit(work, functools.partial(self._on_replan, now, state_age))

    def _on_replan(
        self, measured_at: float, state_age: float, future: Future[Replan | None]
    ) -> None:
        self._busy, link = False, self._link
        if self._closed:
            return
        if error := future.exception():
            self._error = error if isinstance(error, SwinglabError) else SwinglabError(repr(error))
            return
        now, replan = link.node.now() - self.origin, future.result()
        self._latencies.append(now - measured_at)
        if replan is None:
            self._due = math.inf
            self._supervisor.leave_alone()
            link.pacer.allow(0.0)
            return
        in_time = now <= replan.start + _TOO_LATE
        self._supervisor.note(replan, self._live.estimator, in_time, state_age)
        if in_time:
            first = replan.command.times[0]
            link.pacer.note_command(self.origin + first)
            link.send(link.message(replan.command.shifted(-first)), self.origin + first)
            self._live.commit(replan)
            if self.execution:
                self.execution.judge.note_targets(self._live.sent)
        link.pacer.allow(self.origin + max(self._due, now) + LATENCY)

    def expected(self, time: float, seen_at: float, seen: Array) -> Array:
        grips = self.execution and self.execution.grips
        if not grips and (motion := self._supervisor.predictions.latest):
            return carried_on(motion, time, seen_at, seen)
        return self.execution.expected(time, seen_at, seen) if self.execution else seen

    def close(self) -> None:
        self._closed = True

    @property
    def sag(self) -> float:
        return self._supervisor.sag

    @property
    def corrected(self) -> bool:
        return self._supervisor.corrected

    @property
    def summary(self) -> str:
        return self._supervisor.summary


class Chase(Feedback):
    """Feedback on a moving target. It waits for the first sighting before it moves."""

    judge: TrackJudge

    def __init__(
        self, judge: TrackJudge, settings: ControllerSearchParameters, targets: TargetFeed
    ) -> None:
        require_targets(settings, "track", "for feedback to predict how they give way")
        self._tracking, self._targets = Tracking(settings.tail), targets
        super().__init__(self._tracking, settings)
        self.judge, self._seen_at = judge, -math.inf

    def _take_sightings(self) -> None:
        for stamp, place in self._targets.since(self._seen_at):
            self._unread.append(
                functools.partial(self._tracking.target.see, stamp - self.origin, place)
            )
            self.judge.see(stamp - self.origin, place)
            self._seen_at, self._place = stamp, place

    @property
    def awaited(self) -> str:
        return "" if self._targets.fresh else self._targets.reason

    def _replan(self, now: float, start: float) -> None:
        self._take_sightings()
        super()._replan(now, start)

    def step(self, elapsed: float, measured: Array) -> float:
        if not self._targets.fresh:
            raise UnavailableError(self._targets.reason)
        self._angles = measured
        return super().step(elapsed, measured)

    def news(self) -> dict[str, Any]:
        tip = self._link.node.settings.tail.places(self._angles)[-1]
        return {"distance": float(np.linalg.norm(tip - self._place))}


def player_for(controller: Controller, settings: ControllerSearchParameters, live: bool) -> Player:
    """With feedback if that is wanted, and the servos and the controller allow it. This is slow."""
    execution = Execution(controller, settings)
    player: Player = OpenLoop(execution, live)
    if live and not execution.no_feedback:
        player = Feedback(objective_of(controller), settings, execution)
    player.forecast = Forecast.of(controller)
    return player
