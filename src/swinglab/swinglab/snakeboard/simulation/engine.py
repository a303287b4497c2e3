"""What a physics engine gives the simulated board, and the engine with ideal servos."""

from typing import Protocol

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import Board, Ground, State
from swinglab.snakeboard.model.equations import Constants, direction, spin
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.simulation.open_loop import record

POSE, TWIST, ANGLES, RATES, TORQUES = (slice(first, first + 3) for first in range(0, 15, 3))
GRIP, SHAFT_ANGLES, SHAFT_RATES, COLUMNS = 15, slice(16, 19), slice(19, 22), 22
"""The columns of a row of truth. The shafts are the servos', on their own side of the backlash."""


class Engine(Protocol):
    def place(self, state: State, motion: JointSignal, time: float) -> None:
        """Put the board there, with its joints as `motion` has them."""

    def play(self, motion: JointSignal, times: Array) -> Array:
        """Advance from the first of `times` to the last, and give a row of truth for each."""


class ExactEngine:
    """The joints do just what they are told, and the wheels never skid."""

    def __init__(self, board: Board, ground: Ground) -> None:
        self._board, self._ground, self._c = board, ground, Constants.of(board, ground)
        self._state = np.zeros(4)

    def place(self, state: State, motion: JointSignal, time: float) -> None:
        self._state = np.array([*state[:3], motion.momentum(self._c, time, state.v)])

    def play(self, motion: JointSignal, times: Array) -> Array:
        board, states = self._board, self._state[None]
        if len(times) > 1:
            states = motion.play(self._c, times, self._state)
        self._state = states[-1]
        ride = record(motion, board, self._ground, times, states)
        e, _, _ = direction(self._c, ride.angles.T, ride.rates.T)
        twist = np.transpose(e * (states[:, 3] - e[2] * spin(self._c, ride.rates.T)))
        pushes = motion.sample(times, 2)
        turning = ride.torque / board.rotor_inertia - pushes[:, 2]
        platforms = board.platform_inertia * (turning[:, None] + pushes[:, :2])
        columns = (states[:, :3], twist, ride.angles, ride.rates, platforms, ride.torque, ride.grip)
        return np.column_stack((*columns, ride.angles, ride.rates))
