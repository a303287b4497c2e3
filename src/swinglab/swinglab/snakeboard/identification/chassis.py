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

        def poses_from(start: Array) -> Array:
            columns = ride(c, backlash, track, shafts, dt, start).T
            return np.column_stack([np.interp(times, grid, each) for each in columns])

        def misses(start: Array, poses: Array) -> Array:
            doubt = _GUESS_WEIGHT * (guess - start[3]) / units[3]
            return np.append((measured - poses) / units[:3], doubt)

        guess, units = self._momentum(c, times), self._units
        state, nudge = np.append(measured[0], guess), _DIFFERENCE_STEP * units * (0, 0, 0, 1)
        poses, jacobian = poses_from(state), np.tile(np.eye(3, 4), (len(times), 1, 1))
        for _ in range(_MOST_ITERATIONS):
            # Turning the start turns the whole ride about it, but for the slope's small part.
            jacobian[:, 0, 2], jacobian[:, 1, 2] = state[1] - poses[:, 1], poses[:, 0] - state[0]
            jacobian[:, :, 3] = (poses_from(state + nudge) - poses) / nudge[3]
            if not np.isfinite(jacobian).all():
                return np.full_like(measured, np.nan)
            weighted = (jacobian * units / units[:3, None]).reshape(-1, 4)
            weighted, errors = np.vstack((weighted, [0, 0, 0, _GUESS_WEIGHT])), misses(state, poses)
            change = np.linalg.solve(weighted.T @ weighted, weighted.T @ errors)
            if np.abs(change).max() < _NEARLY_LINEAR:
                self.start = state + change * units
                return np.asarray(poses + jacobian @ (change * units))
            for share in (1, 0.3, 0.1):
                poses = poses_from(tried := state + share * change * units)
                if np.linalg.norm(misses(tried, poses)) < np.linalg.norm(errors):
                    break
            self.start = state = tried
        return poses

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
