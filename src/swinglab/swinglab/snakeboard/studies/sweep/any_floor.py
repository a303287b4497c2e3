"""Final states of many gaits with friction, slope or joint noise, by the general integrator.

Each is run at ever tighter tolerances of a step until two in a row agree. As in `kernel.py`, that
estimates the error of the final state itself, and a result depends on its own case alone.
"""

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import Noise
from swinglab.snakeboard.model.equations import Constants, forward_speed, momentum
from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.model.integrator import integrate_batch
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.studies.sweep import kernel
from swinglab.snakeboard.studies.sweep.scenario import COLUMNS

_FIRST, _TIGHTER, _TIGHTEST = 0.1, 0.15, 1e-15
"""A step's tolerance starts at this share of the result's, and shrinks by this factor to this."""


def final_states(cases: Array, noise: Noise, tolerance: float) -> Array:
    """A row (x, y, theta, v) for each case, or NaN where `tolerance` is out of reach."""
    count, c = len(cases), Constants.of_values(dict(zip(COLUMNS, cases.T, strict=True)))
    waves = np.tile(JointSignal.of(Gait(), noise).table, (count, 1, 1, 1))
    waves[:, 0] = cases[:, : kernel.MASS].reshape(count, 3, 3)
    constants, durations = np.column_stack(c), cases[:, kernel.DURATION]
    firsts = cases[:, kernel.X : kernel.V + 1].copy()
    firsts[:, 3] = momentum(c, *_joints(waves, 0 * durations), firsts[:, 3])

    states, left, step = np.full((count, 4), np.inf), np.arange(count), _FIRST * tolerance
    while left.size and step >= _TIGHTEST:
        centred = np.zeros((len(left), 1, 3))
        signals = np.zeros(1), centred, centred, waves[left]
        again = integrate_batch(constants[left], signals, durations[left], firsts[left], step)
        change, states[left] = abs(again - states[left]).sum(axis=1), again
        left, step = left[change > tolerance], step * _TIGHTER
    states[left] = np.nan
    states[:, 3] = forward_speed(c, *_joints(waves, durations), states[:, 3])
    return states


def _joints(waves: Array, times: Array) -> tuple[Array, Array]:
    """The angles and the rates at each case's own time, by joint and case."""
    sizes, frequencies, phases = waves.transpose(2, 1, 3, 0)
    phases = phases + frequencies * times
    return (sizes * np.sin(phases)).sum(axis=0), (sizes * frequencies * np.cos(phases)).sum(axis=0)
