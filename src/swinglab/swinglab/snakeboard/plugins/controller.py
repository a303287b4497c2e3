"""The interface of a user's controller, and the limits that are put on what it asks for."""

import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError, brief
from swinglab.snakeboard.control import ilqr
from swinglab.snakeboard.control.safety.limiter import Limiter
from swinglab.snakeboard.control.tracker import Tracker
from swinglab.snakeboard.control.tuning import TUNING as TRACKER
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.model.board import Board, Limits
from swinglab.snakeboard.model.scale import Scale
from swinglab.snakeboard.model.step import RATES, SPEED, STATES
from swinglab.snakeboard.plugins.loading import load
from swinglab.snakeboard.plugins.margin import clear_steps
from swinglab.snakeboard.plugins.process import PluginError, PluginProcess
from swinglab.snakeboard.settings import PlannerParameters
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class LimitingTuning:
    """How a controller's rates are held to the torque, the grip and the top speed."""

    shares: tuple[float, ...] = (3.0, 1.0, 0.7, 0.4, 0.15)
    """The shares of the joints' rates and accelerations that are tried in turn. The first is above
    1 since a board that recoils lets the rotor accelerate faster than its torque alone would."""
    load_share: float = 0.9
    """The share of the torque and the grip that the model may predict."""
    enough_steps: int = 3
    """A share will do if it keeps the limits for this many steps."""


TUNING = LimitingTuning()


@dataclass(frozen=True, eq=False)
class Tracking:
    """What a controller is given at each step.

    A state has ten values: x, y, theta, the speed w, the three angles and the three rates.

    Args:
        time: When the controller's answer takes effect (s).
        step: The length of a step (s).
        state: The estimate of the state at `time`.
        targets: The wanted state at the end of each of the next 30 steps.
        weights: How much the error of each of those values matters, as one over its usual size.
        board: The board, as far as it has been learned.
        limits: What its motors can do, and its top speed.
        predict: The model, with the learned friction and slope. It takes a row of the joints' rates
            for the end of each step, and gives the state at the end of each.
    """

    time: float
    step: float
    state: Array
    targets: Array
    weights: Array
    board: Board
    limits: Limits
    predict: Callable[[ArrayLike], Array]


class OwnController:
    """The controller that `plugins.controller` names. Its process lasts until `close`."""

    def __init__(self, parameters: PlannerParameters) -> None:
        self._settings, self._grip = parameters.plugins, parameters.ground.grip
        self._label = f"the controller {self._settings.controller}"
        self._plugin = load("controller", self._settings.controller)
        if not callable(self._plugin):
            raise InputError(f"{self._label} is {brief(self._plugin)}, not a function or a class")
        self._board, self._limits = parameters.board, parameters.usable_limits
        self._scale = Scale.of(self._board, self._limits)
        self._limiter = Limiter(self._board, self._limits, TRACKER.step * self._scale.time)
        self._process: PluginProcess | None = None
        self._counts = Counter[str]()
        self._steps = 0

    @property
    def report(self) -> str:
        """That it has been steering, and how often it was overruled, in words."""
        if not (calls := self._counts["calls"]):
            return ""
        causes = ("held to the limits", "cut short to leave room for braking")
        shares = (f"{self._counts[c] / calls:.0%} were {c}" for c in causes if self._counts[c])
        overruled = " and ".join(shares)
        return f"{self._label} was steering" + f", and of its commands {overruled}" * bool(
            overruled
        )

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process, self._counts, self._steps = None, Counter(), 0

    def steer(
        self, tracker: Tracker, estimator: Estimator, problem: ilqr.Problem
    ) -> tuple[Trajectory, int]:
        """What the joints are to do from the tracker's next knot on, and for how many steps."""
        is_cut_short = tracker.braking.escape.steps < min(self._steps, TUNING.enough_steps)
        self._counts["cut short to leave room for braking"] += is_cut_short
        self._counts["calls"] += 1
        units, problem = self._scale.row, problem._replace(obstacles=ilqr.NO_OBSTACLES)
        weights = tracker.table.weights[:, :STATES] / units[:STATES]
        weights[:, :2] = weights[:, :2].mean(axis=1, keepdims=True)  # They were along and across.
        targets = tracker.table.targets[:, :STATES]
        known = tracker.state, targets, weights, estimator.board, self._limits
        task = Tracking(tracker.time, tracker.dt, *known, partial(_predict, problem, units))
        if self._process is None:
            task.predict(np.zeros(3))  # The fork then has the compiled model.
            timeout = self._settings.controller_timeout, "plugins.controller_timeout"
            self._process = PluginProcess(self._label, _Caller(self._plugin), *timeout)
        wanted, self._steps = self._limited(self._process.call(task), tracker, problem)
        wanted = wanted.shifted(tracker.time)
        clear = clear_steps(wanted, tracker, estimator, self._board.footprint)
        return wanted, min(self._steps, clear)

    def _limited(
        self, rates: Array, tracker: Tracker, problem: ilqr.Problem
    ) -> tuple[Trajectory, int]:
        """The first share of the rates that keeps the limits, and for how many steps it does."""
        limits, state, dt = self._limits, tracker.state, tracker.dt
        rates = rates[np.minimum(np.arange(TRACKER.most_steps), len(rates) - 1)]
        rotor = limits.torque / self._board.rotor_inertia
        most = np.array([limits.platform_acceleration] * 2 + [rotor])
        bounds = problem.bounds._replace(
            platform_angle=np.inf,  # The limiter keeps to these four.
            rotor_angle=np.inf,
            rate=np.inf,
            platform_acceleration=np.inf,
            rotor_acceleration=TUNING.load_share * rotor * self._scale.time**2,
            grip=TUNING.load_share * self._grip,
            speed=max(problem.bounds.speed, abs(problem.start[SPEED])),
        )
        problem, tried = problem._replace(bounds=bounds), []
        for share in TUNING.shares:
            aims = np.clip(rates, -limits.rate, limits.rate) * min(share, 1)
            wanted = self._limiter.trajectory(state, _toward(aims, state[RATES], share * most, dt))
            played = wanted.sample(dt * np.arange(len(rates) + 1), 1)
            pushes = np.diff(played, axis=0) / dt / self._scale.row[STATES:]
            steps = next(n for n in range(len(rates), -1, -1) if _keeps(problem, pushes[:n]))
            tried.append((wanted, steps))
            if steps >= TUNING.enough_steps:
                break
        is_changed = np.abs(played[1] - rates[0]).max() > 0.05 * limits.rate
        self._counts["held to the limits"] += bool(is_changed or not steps)
        return max(tried, key=lambda each: each[1])


class _Caller:
    """The plug-in's side: it makes an instance of a class, and checks each answer."""

    def __init__(self, plugin: Any) -> None:
        self._plugin = plugin

    def __call__(self, task: Tracking) -> Array:
        if inspect.isclass(self._plugin):
            self._plugin = self._plugin()
        answer = self._plugin(task)
        try:
            rates = np.array(answer, dtype=float, ndmin=2)
        except (TypeError, ValueError):
            rates = np.empty(0)
        if rates.shape[1:] != (3,) or not rates.size:
            raise PluginError(f"returned {brief(answer)}, not rows of the three joints' rates")
        if not (finite := np.isfinite(rates).all(axis=1)).all():
            raise PluginError(
                f"returned the rates {brief(rates[~finite][0])}, which are not finite"
            )
        return rates


def _predict(problem: ilqr.Problem, units: Array, rates: ArrayLike) -> Array:
    rows = np.vstack((problem.start[RATES], np.reshape(rates, (-1, 3)) / units[RATES]))
    states: Array = ilqr.predict(problem, (rows[1:] - rows[:-1]) / problem.dt)[0] * units
    return states[1:, :STATES]


def _toward(aims: Array, rates: Array, most: Array, dt: float) -> Array:
    """The accelerations, up to `most`, that lead from `rates` to each row of `aims` in turn."""
    pushes = np.zeros_like(aims)
    for push, aim in zip(pushes, aims, strict=True):
        push[:] = np.clip((aim - rates) / dt, -most, most)
        rates = rates + push * dt
    return pushes


def _keeps(problem: ilqr.Problem, pushes: Array) -> bool:
    return not (len(pushes) and ilqr.predict(problem, pushes)[1] > 1e-6)
