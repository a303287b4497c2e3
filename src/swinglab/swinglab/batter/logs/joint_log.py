"""Logs of joint angles and currents, as swings and sweeps are saved and read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.contract import Reading
from swinglab.batter.model.rig import JOINTS, Rig
from swinglab.errors import InputError
from swinglab.files import FilePath
from swinglab.tables import read_table, write_table

_CURRENTS = tuple(f"{joint}_current" for joint in JOINTS)
_EFFORTS = tuple(f"{joint}_effort" for joint in JOINTS)
_RISEN, _SHORTEST_SWING = 0.6, 0.03
"""A swing has begun once both currents stay above this share of its own for so many seconds."""


@dataclass(frozen=True, eq=False)
class JointLog:
    """Times in s, and a row of angles in rad and (if logged) of currents in A for each."""

    times: Array
    angles: Array
    currents: Array | None = None

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> "JointLog":
        rows = np.array([(each.stamp, *each.angles, *each.currents) for each in readings])
        return cls(rows[:, 0] - rows[0, 0], rows[:, 1:3], rows[:, 3:])

    @classmethod
    def load(cls, path: FilePath, rig: Rig = Rig(), half_turns: int = 1) -> "JointLog":
        """A log of `joint_states` has efforts, which are the currents times the rig's constants.

        An angle beyond so many `half_turns` is taken for a mistake in the units.
        """
        optional = dict.fromkeys(_CURRENTS, "A") | dict.fromkeys(_EFFORTS, "N m")
        table = read_table(path, {"t": "s"} | dict.fromkeys(JOINTS, "rad"), optional)
        for current, effort, link in zip(_CURRENTS, _EFFORTS, rig.links, strict=True):
            if effort in table:
                table.setdefault(current, table[effort] / link.torque_per_amp)
        times = table["t"]
        angles = np.column_stack([table[name] for name in JOINTS])
        if (largest := np.abs(angles).max()) > half_turns * np.pi:
            limit = f"±{half_turns if half_turns > 1 else ''}π"
            raise InputError(
                f"{path}: angles must be in radians, within {limit}, but reach {largest:g}"
            )
        currents = [table[name] for name in _CURRENTS if name in table]
        if len(currents) == 1:
            raise InputError(f"{path} needs both of {' and '.join(_CURRENTS)}, or neither")
        return cls(times - times[0], angles, np.transpose(currents) if currents else None)

    def swing_start(self, full: Array, lag: float) -> float | None:
        """When the signed currents `full` were asked of drivers with this lag, if it shows."""
        if self.currents is None:
            return None
        shares = (self.currents / full).min(axis=1)
        lows = np.append(self.times[shares <= _RISEN], np.inf)
        spells = np.flatnonzero(np.diff(lows) > _SHORTEST_SWING)
        if shares[0] > _RISEN:
            return 0.0
        last = int(np.searchsorted(self.times, lows[spells[0]]))
        if last == len(shares) - 1:
            return None
        rise = slice(last, last + 2)
        crossing = np.interp(_RISEN, shares[rise], self.times[rise])
        return max(float(crossing + lag * np.log(1 - _RISEN)), 0.0)

    def columns(self) -> dict[str, Array]:
        parts = (part for part in (self.times, self.angles, self.currents) if part is not None)
        return dict(zip(("t", *JOINTS, *_CURRENTS), np.column_stack(list(parts)).T, strict=False))

    def save(self, path: FilePath) -> None:
        write_table(path, {name: column.round(6) for name, column in self.columns().items()})
