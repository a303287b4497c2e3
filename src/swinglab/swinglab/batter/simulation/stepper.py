"""Batters that move a step at a time, for a controller of your own."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.model import physics
from swinglab.batter.model.constants import ERROR_NAMES, ERROR_ROWS, build_constants
from swinglab.batter.model.rig import JOINTS, Pair, Rig, RigErrors
from swinglab.batter.simulation.mujoco_engine import MujocoEngine
from swinglab.batter.simulation.plant import LONGEST_STEP
from swinglab.robots import EngineName
from swinglab.stepping import BaseStepper

ARM, BALL, GATE = slice(0, 6), slice(6, 11), slice(11, 13)
"""The parts of a state."""

_CURRENTS = tuple(f"{joint}_current" for joint in JOINTS)
_VARIED = np.flatnonzero(~np.isin(ERROR_NAMES, ("zeros", "drop_point", "beam_drop")))
"""The places of an error vector that change a step, and not only its start or its sensors."""


class Stepper(BaseStepper):
    """A batter's arm and ball, or a batch of them, that move a step at a time.

    The state is the joints' true angles (rad), rates (rad/s) and currents (A); the ball's place
    (m), velocity (m/s) and spin (rad/s); whether the gate is open, and for how long it has been
    (s). The action is the two currents (A), and the gate, which opens for good above 0.5. The ball
    falls `release_delay` later. There is no floor and no end stop. The push is a torque on each
    joint (N m). `vary` takes the rig's errors, such as `errors.torque[0]` for the shoulder's.

    Args:
        rig: The arm, its motors and the ball.
        period: The length of a step (s).
        count: How many rigs, or None for a single one.
        engine: "builtin" or "mujoco".

    Attributes:
        state_names: The name of each number in a state.
        action_names: Likewise in an action.
        push_names: Likewise in a push.
    """

    state_names = (
        *(*JOINTS, *(f"{joint}_rate" for joint in JOINTS), *_CURRENTS),
        *("ball_x", "ball_y", "ball_vx", "ball_vy", "ball_spin", "gate", "gate_time"),
    )
    action_names, push_names = (*_CURRENTS, "gate"), tuple(f"{joint}_torque" for joint in JOINTS)

    def __init__(
        self,
        rig: Rig = Rig(),
        *,
        period: float = 0.01,
        count: int | None = None,
        engine: EngineName = "builtin",
    ) -> None:
        super().__init__(rig, period=period, count=count, engine=engine)
        self._rig, self._start = rig, np.zeros(len(self.state_names))
        self._start[BALL][:2] = rig.drop_point
        self._engines: dict[int, MujocoEngine] = {}
        self._specs = {
            f"errors.{ERROR_ROWS[place]}": dataclasses.replace(
                RigErrors.specs()[ERROR_NAMES[place]], annotation=float
            )
            for place in _VARIED
        }
        self._begin(dict.fromkeys(self._specs, 0.0))

    def _tune(self, rows: Sequence[int]) -> None:
        errors = np.zeros((self._rows, len(ERROR_NAMES)))
        errors[:, _VARIED] = np.column_stack(list(self._values.values()))
        self._models = build_constants(self._rig, errors)
        self._records = list(self._models)  # each is a view of its row
        for row in rows if self._engine == "mujoco" else ():
            self._engines[row] = MujocoEngine(self._records[row])

    def _advance(self, states: Array, actions: Array, pushes: Array) -> Array:
        self._models["push1"], self._models["push2"] = pushes.T
        after, (gates, times) = states.copy(), states[:, GATE].T
        opened = (gates > 0.5) | (actions[:, 2] > 0.5)
        waits = np.where(opened, self._models["release_delay"] - times, np.inf).clip(0, self.period)
        for row, (state, action, wait) in enumerate(zip(after, actions, waits, strict=True)):
            self._move(row, state, self._rig.clamp(action[:2].tolist()), wait)
        after[:, GATE] = np.column_stack((opened, times + opened * self.period))
        return after

    def _move(self, row: int, state: Array, currents: Pair, wait: float) -> None:
        """One period, in place, of which the ball is held for the first `wait` seconds."""
        if mujoco := self._engines.get(row):
            mujoco.forget()
        advance, m = mujoco or physics.advance, self._records[row]
        arm, ball = tuple(state[ARM].tolist()), tuple(state[BALL].tolist())
        for free, seconds in ((False, wait), (True, self.period - wait)):
            parts = math.ceil(seconds / LONGEST_STEP - 1e-9)
            for _ in range(parts):
                arm, ball, _ = advance(m, arm, ball, free, *currents, seconds / parts)
        state[ARM], state[BALL] = arm, ball
