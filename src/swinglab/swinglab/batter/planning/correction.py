"""Design the feedback with which a rig keeps a swing on its planned path."""

import math
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.contract import CORRECTION_PERIOD, PATH_TERMS, Correction
from swinglab.batter.model import physics
from swinglab.batter.model.constants import Constants


@dataclass(frozen=True)
class CorrectionTuning:
    """A swing lasts until its stop angle. Faster feedback lets the encoders' noise move the bat."""

    reserve: float = 0.1  # This share of the most current that a swing may take is kept spare.
    observers: tuple[float, ...] = (3.0, 2.0, 4.5)  # A stroke has one such rate (rad in a swing).
    stiffness: float = 12.0  # A lead over the path is undone at this rate (rad in a swing).
    damping: float = 0.8  # That motion has this damping ratio.
    fastest: float = 70.0  # The loop's delay allows neither to be faster than this (rad/s).
    quiet: float = 0.2  # This first share of a swing is left alone, to check the current monitors.


TUNING = CorrectionTuning()


def design_correction(
    m: Constants, motion: Array, duration: float, room: float, observer: float
) -> Correction:
    """One that follows `motion`, which the arm `m` makes by itself in a swing of `duration`.

    Its estimates follow the encoders at the rate `observer`, in rad in a swing.
    """
    angles = motion[: math.floor(duration / physics.MOTION_STEP) + 1, :2]
    shares = np.arange(len(angles)) * physics.MOTION_STEP / duration
    path = np.linalg.lstsq(np.vander(shares, PATH_TERMS), angles, rcond=None)[0]
    m11, m12, m22 = physics.mass_matrix(m, angles[len(angles) // 2, 1])
    inertia = np.array([m11 / m.gain1, m12 / m.gain1, m12 / m.gain2, m22 / m.gain2])
    seeing, undoing = (
        min(rate / duration, TUNING.fastest) * CORRECTION_PERIOD
        for rate in (observer, TUNING.stiffness)
    )
    # The observer's poles are Butterworth's, as a Kalman filter's are for a drifting torque.
    gains = 2 * seeing, 2 * seeing**2, seeing**3, undoing**2, 2 * TUNING.damping * undoing
    return Correction(
        duration,
        TUNING.quiet * duration,
        room,
        tuple(path.T.ravel().tolist()),
        tuple((inertia / CORRECTION_PERIOD**2).tolist()),
        gains,
    )
