"""A simulated board that takes commands as time goes by."""

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.snakeboard.board import State
from swinglab.snakeboard.contract import Command, Reading
from swinglab.snakeboard.equations import Constants, direction, spin
from swinglab.snakeboard.motion import Motion
from swinglab.snakeboard.ride import Ride
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.shaping import between_knots
from swinglab.snakeboard.simulation import record
from swinglab.trajectory import Trajectory

_SLACK = (1.01, 10.0)
"""The simulated joints follow up to these multiples of the angle and rate limits."""


class Plant:
    """The joints follow their trajectory and hold at its end; the board rolls on."""

    def __init__(self, parameters: SimulatorParameters, time: float = 0.0) -> None:
        self._parameters = parameters
        self._constants = Constants.of(parameters.board, parameters.ground)
        self._random = np.random.default_rng(parameters.noise.seed)
        self.time = time
        self.reset()

    def reset(self) -> None:
        """Go back to the initial state, with the joints centred. Time runs on."""
        initial = State(*self._parameters.initial).checked("initial")
        self._motion = Motion.of(Trajectory.holding(np.zeros(3)), self._parameters.noise)
        momentum = self._motion.momentum(self._constants, self.time, initial.v)
        self._state = np.array([*initial[:3], momentum])

    def command(self, command: Command) -> None:
        """Play a trajectory from the present angles on, or refuse it and carry on as before."""
        trajectory = command.trajectory
        trajectory.require_rest_at_end()
        if not command.stamped:
            trajectory = trajectory.shifted(self.time)
        old = self._motion.trajectory
        entered = trajectory.entered(self.time, old.sample(self.time), old.sample(self.time, 1))
        # Rates are those asked for: a late message can make the lead-in as steep as it likes.
        angles = entered.sample(between_knots(entered))
        rates = trajectory.sample(between_knots(trajectory), 1)
        if excess := self._parameters.limits.excess(angles, rates, slack=_SLACK):
            raise InputError(excess)
        self._motion = Motion(entered, self._motion.waves)

    def advance(self, time: float) -> None:
        if time > self.time:
            self._play(np.array([self.time, time]))

    def ride(self, times: Array) -> Ride:
        """Advance to the last of `times`, which start now, and keep a row for each."""
        parameters = self._parameters
        return record(self._motion, parameters.board, parameters.ground, times, self._play(times))

    def _play(self, times: Array) -> Array:
        states = self._motion.play(self._constants, times, self._state)
        self.time, self._state = float(times[-1]), states[-1]
        return states

    def loads(self) -> tuple[Array, float]:
        """Each motor's torque now, and the grip that the wheels need."""
        board, ground = self._parameters.board, self._parameters.ground
        now = record(self._motion, board, ground, np.array([self.time]), self._state[None])
        accelerations = self._motion.sample(self.time, 2)
        turning = now.torque[0] / board.rotor_inertia - accelerations[2]
        platforms = board.platform_inertia * (turning + accelerations[:2])
        return np.append(platforms, now.torque), float(now.grip[0])

    def read(self) -> Reading:
        """What the sensors say now, noise included."""
        noise = self._parameters.noise
        angles, rates = self._motion.sample(self.time), self._motion.sample(self.time, 1)
        e, _, _ = direction(self._constants, angles, rates)
        w = self._state[3] - e[2] * spin(self._constants, rates)
        spread = (noise.position, noise.position, noise.heading)
        x, y, theta = (self._state[:3] + self._random.standard_normal(3) * spread).tolist()
        v, sideways, turning = (float(w * each) for each in e)
        return Reading(self.time, State(x, y, theta, v), sideways, turning, angles, rates)
