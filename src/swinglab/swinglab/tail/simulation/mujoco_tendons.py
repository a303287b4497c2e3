"""What MuJoCo's tendons lack: the winches' angles, and friction in the guides."""

from typing import Any

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.model.cables import angle_between, rubbed
from swinglab.tail.model.tail import Tail


class MujocoTendons:
    """The tendons of a model from `tail_mjcf`, in MuJoCo's own geometry.

    A winch pulls its whole tendon evenly. With friction each span also has a motor of its own,
    which adds the difference between that span's tension and the winch's.
    """

    def __init__(self, tail: Tail, model: Any, data: Any) -> None:
        self._tendons, self._data = tail.tendons, data
        self._winches, self._spans = slice(tail.dof, tail.inputs), slice(tail.inputs, None)
        self._straight = model.actuator_length0[self._winches]
        self._step, ends = model.opt.timestep, np.array(tail.tendons.ends)
        self._firsts = np.cumsum(ends) - ends
        self._compliances = tail.cables.compliances[tail.cables.crosses]
        self._starts, self._ends = (
            [
                model.site(f"guide_{t + 1}_{i + last}").id
                for t, i in np.argwhere(tail.cables.crosses)
            ]
            for last in (0, 1)
        )

    def read(self, targets: Array | None) -> tuple[Array, Array]:
        """The winches' angles and tensions, once MuJoCo has worked out its motors' forces."""
        tendons, tensions = self._tendons, self._data.actuator_force[self._winches]
        shortening = self._data.actuator_length[self._winches] - self._straight
        taut = (shortening + tensions / tendons.cable_stiffness) / tendons.spool_radius
        return taut if targets is None else np.minimum(taut, targets), tensions

    def rub(self, tensions: Array) -> None:
        """Step the spans' `tensions` in place, and set their motors for the coming step."""
        data, tendons = self._data, self._tendons
        pulls = data.actuator_force[self._winches]
        leaving = data.site_xpos[self._ends] - data.site_xpos[self._starts]
        arriving = np.roll(leaving, 1, axis=0)
        arriving[self._firsts] = data.site_xmat[self._starts[0], ::3]
        ratios = np.exp(tendons.friction * angle_between(arriving, leaving))
        growths = -self._step * data.actuator_velocity[self._spans]
        rows = [each.tolist() for each in (tensions, growths, self._compliances, ratios)]
        for pull, first, count in zip(pulls.tolist(), self._firsts, tendons.ends, strict=True):
            own = slice(first, first + count)
            tensions[own] = rubbed(pull, *(row[own] for row in rows))
        data.ctrl[self._spans] = tensions - np.repeat(pulls, tendons.ends)
