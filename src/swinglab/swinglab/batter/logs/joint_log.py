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

    def columns(self) -> dict[str, Array]:
        parts = (part for part in (self.times, self.angles, self.currents) if part is not None)
        return dict(zip(("t", *JOINTS, *_CURRENTS), np.column_stack(list(parts)).T, strict=False))

    def save(self, path: FilePath) -> None:
        write_table(path, {name: column.round(6) for name, column in self.columns().items()})
