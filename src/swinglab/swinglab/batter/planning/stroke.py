"""A stroke is a start pose and two directions. With a drop time, it decides where the ball goes."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import idct

from swinglab.arrays import Array
from swinglab.batter.contract import CORRECTION_PERIOD, ENCODER_PERIOD, Correction
from swinglab.batter.model import physics, swinging
from swinglab.batter.model.constants import Constants, build_constants
from swinglab.batter.model.rig import Pair, Rig
from swinglab.batter.planning.correction import TUNING as CORRECTION, design_correction
from swinglab.batter.settings import BatterParameters

JITTERS = 8
"""How many standard normal numbers stand for what the encoders' noise does to one swing."""

_FOLLOW_THROUGH = 0.04
_FLIGHT_STEP = 0.01
_LONGEST_FLIGHT = 3.0


def release_time(m: Constants, from_beam: bool) -> Array:
    """When the ball starts to fall, counted from the servo pulse or from the beam."""
    return np.asarray(-m["beam_time"] if from_beam else m["release_delay"])


@dataclass(frozen=True)
class Stroke:
    """`power` is the share of the motors' limits that the swing takes.

    `logged`, if given, is the motion that the arm was seen to make, and replaces the model's.
    `room` is the share by which a rig may correct that power, once there is a `correction`,
    which is designed with the rate `observer`.
    """

    pose: Pair
    directions: tuple[int, int]
    logged: Array | None = field(default=None, compare=False, repr=False)
    power: float = 1.0
    room: float = 0.0
    observer: float = CORRECTION.observers[0]
    correction: Correction | None = field(default=None, compare=False, repr=False)

    def simulate(
        self, rig: Rig, model: Constants, seconds: float, overshoot: float = 0.0
    ) -> tuple[Array, float]:
        """The model's uncorrected motion, and when the power ends.

        `overshoot` keeps the power on for that angle past the stops.
        """
        poses, noise = np.array([self.pose], float), np.zeros((1, 0, 2))
        motions, ends = self._swings(rig, np.atleast_1d(model), poses, noise, seconds, overshoot)
        return motions[0], float(ends[0])

    def corrected(self, parameters: BatterParameters, model: Constants) -> "Stroke":
        """With the correction that keeps it to the model's motion, if it has room for one."""
        if not self.room:
            return self
        motion, end = self.simulate(parameters.rig, model, parameters.timeouts.swing)
        correction = design_correction(model, motion, end, self.room, self.observer)
        return replace(self, correction=correction)

    def launches(
        self,
        parameters: BatterParameters,
        models: Constants,
        delays: ArrayLike,
        from_beam: bool,
        jitters: Array | None = None,
    ) -> Array:
        """The launches, by model and delay. A delay runs from the servo pulse, or the beam.

        `jitters` has a row of `JITTERS` numbers for each model.
        """
        drop_times = np.atleast_1d(delays) - release_time(models, from_beam)[:, None]
        return swinging.launches(models, self._motions(parameters, models, jitters), drop_times)

    def flight(
        self, parameters: BatterParameters, errors: Array, drop_time: float, distance: float
    ) -> Array:
        """Points (x, y) from the drop point to the bat, and on to that distance or the floor."""
        models = build_constants(parameters.rig, errors[None])
        m = models[0]
        ball = physics.strike(m, self._motions(parameters, models)[0], drop_time)[1]
        points = [(m.drop_x, m.drop_y), ball[:2]]
        for _ in range(round(_LONGEST_FLIGHT / _FLIGHT_STEP)):
            left = (distance - ball[0]) / max(ball[2], 1e-6)
            ball = physics.step_ball(m.drag, ball, min(left, _FLIGHT_STEP))
            points.append(ball[:2])
            if left <= _FLIGHT_STEP or ball[1] <= m.ball_radius:
                break
        return np.array(points)

    def _motions(
        self, parameters: BatterParameters, models: Constants, jitters: Array | None = None
    ) -> Array:
        """For each model, the part of the motion in which the bat may meet the ball."""
        count, hold, longest = len(models), parameters.hold, parameters.timeouts.swing
        jitters = np.zeros((count, JITTERS)) if jitters is None else jitters
        offsets = jitters[:, :2] * (hold.settle_angle if hold.settle_time else hold.gate) / 3
        if self.logged is not None:
            return np.asarray(self.logged + np.pad(offsets, ((0, 0), (0, 2)))[:, None])
        noise = np.zeros((count, 0, 2))
        if self.correction:  # It undoes an offset, and passes on the noise's slowest cosines.
            end, offsets = self.correction.duration, 0 * offsets
            periods = math.ceil(end / CORRECTION_PERIOD)
            sigma = parameters.noise.encoder * math.sqrt(ENCODER_PERIOD / CORRECTION_PERIOD)
            noise = sigma * idct(jitters.reshape(count, -1, 2), n=periods, axis=1, norm="ortho")
        else:
            end = min(self.simulate(parameters.rig, models[0], longest)[1], longest)
        seconds = end + _FOLLOW_THROUGH
        return self._swings(parameters.rig, models, self.pose + offsets, noise, seconds)[0]

    def _swings(
        self,
        rig: Rig,
        models: Constants,
        poses: Array,
        noise: Array,
        seconds: float,
        overshoot: float = 0.0,
    ) -> tuple[Array, Array]:
        signs = float(self.directions[0]), float(self.directions[1])
        first, second = rig.stop_angles(self.directions)
        stops = first + signs[0] * overshoot, second + signs[1] * overshoot
        shares = self.power * signs[0], self.power * signs[1]
        rows = round(seconds / physics.MOTION_STEP) + 1
        law = self.correction or swinging.UNCORRECTED
        return swinging.swings(models, poses, shares, stops, law, noise, rows)
