"""A stroke is a start pose and two directions. With a drop time, it decides where the ball goes."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.batter.model import physics
from swinglab.batter.model.constants import Constants, build_constants
from swinglab.batter.model.rig import Pair, Rig
from swinglab.batter.settings import BatterParameters

_FOLLOW_THROUGH = 0.04
_FLIGHT_STEP = 0.01
_LONGEST_FLIGHT = 3.0


def release_time(m: Constants, from_beam: bool) -> float:
    """When the ball starts to fall, counted from the servo pulse or from the beam."""
    return float(-m.beam_time if from_beam else m.release_delay)


@dataclass(frozen=True)
class Stroke:
    """`power` is the share of the motors' limits that the swing takes.

    `logged`, if given, is the motion that the arm was seen to make, and replaces the model's.
    """

    pose: Pair
    directions: tuple[int, int]
    logged: Array | None = field(default=None, compare=False, repr=False)
    power: float = 1.0

    def simulate(
        self, rig: Rig, model: Constants, seconds: float, overshoot: float = 0.0
    ) -> tuple[Array, float]:
        """The model's angles and rates, a row each `MOTION_STEP`, and when the power ends.

        `overshoot` keeps the power on for that angle past the stops.
        """
        motion = np.empty((round(seconds / physics.MOTION_STEP) + 1, 4))
        signs = float(self.directions[0]), float(self.directions[1])
        first, second = rig.stop_angles(self.directions)
        stops = first + signs[0] * overshoot, second + signs[1] * overshoot
        shares = self.power * signs[0], self.power * signs[1]
        return motion, physics.swing_motion(model, self.pose, shares, stops, motion)

    def _motions(self, parameters: BatterParameters, models: Constants) -> list[Array]:
        """For each model, the part of the motion in which the bat may meet the ball."""
        if self.logged is not None:
            return [self.logged] * len(models)
        rig, longest = parameters.rig, parameters.timeouts.swing
        seconds = min(self.simulate(rig, models[0], longest)[1], longest) + _FOLLOW_THROUGH
        return [self.simulate(rig, model, seconds)[0] for model in models]

    def predict(
        self, parameters: BatterParameters, errors: Array, delays: ArrayLike, from_beam: bool
    ) -> Array:
        """Arrival height and place on the bat, indexed by row of `errors`, delay and those two.

        A delay runs from the servo pulse, or the beam, to the swing.
        """
        models = build_constants(parameters.rig, np.atleast_2d(errors))
        times = np.atleast_1d(np.asarray(delays, dtype=np.float64))
        pairs = zip(models, self._motions(parameters, models), strict=True)
        return np.array(
            [physics.shoot(m, motion, times - release_time(m, from_beam)) for m, motion in pairs]
        )

    def flight(self, parameters: BatterParameters, errors: Array, drop_time: float) -> Array:
        """Points (x, y) from the drop point to the bat, and on to the target plane or the floor."""
        models = build_constants(parameters.rig, errors[None])
        m = models[0]
        ball = physics.strike(m, self._motions(parameters, models)[0], drop_time)[1]
        points = [(m.drop_x, m.drop_y), ball[:2]]
        for _ in range(round(_LONGEST_FLIGHT / _FLIGHT_STEP)):
            left = (m.plane_x - ball[0]) / max(ball[2], 1e-6)
            ball = physics.step_ball(m, ball, min(left, _FLIGHT_STEP))
            points.append(ball[:2])
            if left <= _FLIGHT_STEP or ball[1] <= m.ball_radius:
                break
        return np.array(points)
