"""Snakeboards that move a step at a time, for a controller of your own."""

import math
from collections.abc import Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.robots import EngineName
from swinglab.snakeboard.model.board import (
    JOINTS,
    RATE_COLUMNS,
    Board,
    Ground,
    Limits,
    State,
)
from swinglab.snakeboard.model.equations import (
    WORLD,
    Constants,
    forward_speed,
    momentum,
    world_values,
)
from swinglab.snakeboard.model.integrator import integrate_batch
from swinglab.snakeboard.model.joint_signal import TOLERANCE, JointSignal
from swinglab.snakeboard.model.servo import Servo
from swinglab.snakeboard.model.step import ANGLES, RATES, SPEED
from swinglab.snakeboard.simulation.mujoco_engine import SKID_NAMES, MujocoEngine
from swinglab.stepping import BaseStepper
from swinglab.trajectory import Trajectory


class Stepper(BaseStepper):
    """A snakeboard, or a batch of them, that moves a step at a time.

    The state is x, y, theta and v as in `State`, and the joints' angles (rad) and rates (rad/s).
    MuJoCo adds twelve numbers, which are 0 while its wheels roll exactly. The action is the rates
    that the joints are to have after the step (rad/s). They get there evenly, as far as the limits
    allow, and brake before the ends of their travel. The push is a force (x, y) on the board's
    centre, in the floor's axes (N). `vary` takes the board's mass, size and inertias, and the
    ground's friction and slope.

    Args:
        board: The board's mass and size.
        ground: The floor. Only MuJoCo's wheels skid past its `grip`.
        limits: What the motors can do. The rotor accelerates by at most its torque over its
            inertia. Keeping to `speed` is the controller's task.
        period: The length of a step (s).
        count: How many boards, or None for a single one.
        engine: "builtin" or "mujoco".

    Attributes:
        state_names: The name of each number in a state.
        action_names: Likewise in an action.
        push_names: Likewise in a push.
    """

    action_names, push_names, _specs = RATE_COLUMNS, ("force_x", "force_y"), WORLD

    def __init__(
        self,
        board: Board = Board(),
        ground: Ground = Ground(),
        limits: Limits = Limits(),
        *,
        period: float = 0.05,
        count: int | None = None,
        engine: EngineName = "builtin",
    ) -> None:
        super().__init__(board, ground, limits, period=period, count=count, engine=engine)
        self._ground, self._limits = ground, limits
        self.state_names = (*State._fields, *JOINTS, *RATE_COLUMNS)
        self.state_names += SKID_NAMES * (engine == "mujoco")
        self._start = np.zeros(len(self.state_names))
        self._engines: dict[int, MujocoEngine] = {}
        self._begin(world_values(board, ground))

    def _tune(self, rows: Sequence[int]) -> None:
        values, limits = self._values, self._limits
        self._c = Constants.of_values(values)
        self._pushes = np.full((self._rows, 3), limits.platform_acceleration)
        self._pushes[:, 2] = limits.torque / values["board.rotor_inertia"]
        for row in rows if self._engine == "mujoco" else ():
            *board, friction, slope, uphill = (values[name][row] for name in WORLD)
            floor = Ground(friction, slope, uphill, self._ground.grip)
            self._engines[row] = MujocoEngine(Board(*board), floor, Servo())

    def _check(self, states: Array) -> None:
        if (widest := abs(states[:, ANGLES][:, :2]).max()) >= math.pi / 2:
            raise InputError(f"a platform is at {widest:g} rad, but must be within pi/2 (90°)")

    def _advance(self, states: Array, actions: Array, pushes: Array) -> Array:
        angles, rates = states[:, ANGLES], states[:, RATES]
        new_rates = self._allowed(angles, rates, actions)
        new_angles = angles + (rates + new_rates) * self.period / 2
        knots = np.array([0.0, self.period])
        positions = np.stack((angles, new_angles), axis=1)
        velocities = np.stack((rates, new_rates), axis=1)
        if self._engines:
            for row, engine in self._engines.items():
                engine.load(states[row], pushes[row])
                engine.play(JointSignal(Trajectory(knots, positions[row], velocities[row])), knots)
            return np.array([engine.save() for engine in self._engines.values()])

        c, (x, y) = self._c, pushes.T / self._values["board.mass"]
        c = c._replace(gravity_x=c.gravity_x + x, gravity_y=c.gravity_y + y)
        boards = states[:, : SPEED + 1].copy()
        boards[:, SPEED] = momentum(c, angles.T, rates.T, boards[:, SPEED])
        signals = knots, positions, velocities, np.empty((self._rows, 0, 3, 3))
        durations = np.full(self._rows, self.period)
        boards = integrate_batch(np.column_stack(c), signals, durations, boards, TOLERANCE)
        boards[:, SPEED] = forward_speed(c, new_angles.T, new_rates.T, boards[:, SPEED])
        return np.hstack((boards, new_angles, new_rates))

    def _allowed(self, angles: Array, rates: Array, wanted: Array) -> Array:
        """The nearest rates that one step can reach, and from which the joints can still stop."""
        limits, pushes, period = self._limits, self._pushes, self.period
        ahead = angles + rates * period / 2
        rooms = np.array([limits.angles + ahead, limits.angles - ahead])
        down, up = pushes * (np.sqrt(np.maximum(period**2 + 2 * rooms / pushes, 0)) - period)
        safe = np.clip(wanted, -down, up).clip(-limits.rate, limits.rate)
        return np.asarray(np.clip(safe, rates - pushes * period, rates + pushes * period))
