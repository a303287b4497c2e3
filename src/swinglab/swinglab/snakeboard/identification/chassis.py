"""The board's poses, as its equations predict them from the measured joints."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.identification.kernel import ride
from swinglab.snakeboard.identification.stretches import Stretch
from swinglab.snakeboard.model.equations import Constants, direction, spin
from swinglab.snakeboard.model.scale import Scale

# Lengths, times and speeds are in the board's own units (see `model.scale`).
_STEP, _DIFFERENCE_STEP, _NEARLY_LINEAR = 0.005, 0.005, 0.002
_GUESS_WEIGHT = 0.05
"""The first guess of the momentum counts a little, for a start at which friction hides it."""
_MOST_ITERATIONS = 6
_FIRST_STEPS = 5
"""The first guess of the momentum is the mean over so many steps between poses."""


class Chassis:
    """Predicts one stretch. Nothing measures the state at its start, so that is fitted each time.

    Attributes:
        start: That state in the last prediction: x, y, theta and the momentum p.
    """

    def __init__(self, stretch: Stretch, scale: Scale) -> None:
        self.stretch, self._scale, self.start = stretch, scale, np.zeros(4)
        self._units = np.array(scale.state[:4])

    def predict(self, c: Constants, stamp_offset: float, backlash: float, track: float) -> Array:
        """The pose at each stamp, or NaN if the model diverges."""
        times, measured = self.stretch.stamps - stamp_offset, self.stretch.poses
        steps = math.ceil(np.ptp(self.stretch.stamps) / (_STEP * self._scale.time))
        grid, dt = np.linspace(times[0], times[-1], steps + 1, retstep=True)
        shafts = self.stretch.joints.sample(grid)
        guess, speed = self._momentum(c, times), self._units[3]

        def misses(momentum: float) -> Array:
            """In the board's own units. The last is the momentum's distance from its guess."""
            columns = ride(c, backlash, track, shafts, dt, np.append(measured[0], momentum)).T
            poses = np.column_stack([np.interp(times, grid, each) for each in columns])
            errors = _aligned(poses / self._units[:3], measured / self._units[:3])
            return np.append(errors, _GUESS_WEIGHT * (momentum - guess) / speed)

        momentum, errors, nudge = guess, misses(guess), _DIFFERENCE_STEP * speed
        for _ in range(_MOST_ITERATIONS):  # These are Gauss and Newton's steps.
            slopes = (misses(momentum + nudge) - errors) / nudge
            change = -(slopes @ errors) / (slopes @ slopes)
            if not abs(change) > _NEARLY_LINEAR * speed:
                errors += slopes * change
                break
            for share in (1, 0.4, 0.1):
                if (tried := misses(momentum + share * change)) @ tried < errors @ errors:
                    momentum, errors = momentum + share * change, tried
                    break
            else:
                break
        self.start = np.append(measured[0], momentum)
        return np.asarray(measured + errors[:-1].reshape(-1, 3) * self._units[:3])

    def _momentum(self, c: Constants, times: Array) -> float:
        """A first guess, from the part of the first steps that the wheels allow."""
        joints, poses = self.stretch.joints, self.stretch.poses[: _FIRST_STEPS + 1]
        middles, spans = (times[1:] + times[:-1])[:_FIRST_STEPS] / 2, np.diff(times)[:_FIRST_STEPS]
        rates = joints.sample(middles, 1).T
        e, _, _ = direction(c, joints.sample(middles).T, rates)
        speeds = np.diff(poses, axis=0) / spans[:, None]
        along = speeds[:, :2] @ (1, 1j) * np.exp(-0.5j * (poses[1:, 2] + poses[:-1, 2]))
        w = e[0] * along.real + e[1] * along.imag + c.inertia * e[2] * speeds[:, 2]
        return float(np.average(w + e[2] * spin(c, rates), weights=spans))


def _aligned(poses: Array, measured: Array) -> Array:
    """The errors that are left once the poses are shifted and turned, as one, onto the measured."""
    ours, theirs = (
        (each[:, :2] - each[:, :2].mean(axis=0)) @ (1, 1j) for each in (poses, measured)
    )
    turn = np.mean(measured[:, 2] - poses[:, 2])
    overlap = np.vdot(ours, theirs) * np.exp(-1j * turn)
    turn += overlap.imag / (abs(overlap) + len(poses))
    gaps = ours * np.exp(1j * turn) - theirs
    return np.column_stack((gaps.real, gaps.imag, poses[:, 2] + turn - measured[:, 2]))
