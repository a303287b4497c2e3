"""Logs of a tail's servo targets and joint angles: in memory, in CSV files and in bags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.bags.reading import is_bag, open_bag
from swinglab.bags.tables import joint_table, joint_topic
from swinglab.bags.trajectories import played_trajectory
from swinglab.errors import InputError
from swinglab.files import FilePath
from swinglab.tables import read_table, write_table
from swinglab.trajectory import Trajectory

_MOST_TURNS = 2
"""An angle of more turns than this is taken for one in degrees or in counts."""


@dataclass(frozen=True, eq=False)
class TailLog:
    """What a tail was told, and what it did, on one clock.

    Args:
        times: When each reading was taken, in increasing order (s).
        angles: A row for each time, with a column for each joint (rad).
        targets: The servos' targets. They are unknown before its first time.
        name: What messages call the log.
    """

    times: Array
    angles: Array
    targets: Trajectory
    name: str = "the excitation"

    @classmethod
    def of_readings(cls, readings: Sequence[tuple[float, Array]], targets: Trajectory) -> "TailLog":
        """From pairs of a time and angles, which may be out of order or repeat a time."""
        times, first = np.unique([time for time, _ in readings], return_index=True)
        return cls(times, np.array([angles for _, angles in readings])[first], targets)

    @classmethod
    def load(cls, path: FilePath, joints: Sequence[str]) -> "TailLog":
        """Read a bag, or a table with the columns t, JOINT and JOINT_target for each joint."""
        log = cls._from_bag(path, joints) if is_bag(path) else cls._from_table(path, joints)
        largest = max(abs(log.angles).max(), abs(log.targets.positions).max())
        if largest > _MOST_TURNS * 2 * np.pi:
            raise InputError(
                f"{path}: angles must be in radians, but reach {largest:g}; "
                f"for degrees, name the columns as in '{joints[0]} [deg]'"
            )
        return log

    def save(self, path: FilePath, joints: Sequence[str]) -> None:
        """Write the table that `load` reads."""
        names = ["t", *joints, *(f"{joint}_target" for joint in joints)]
        rows = np.column_stack((self.times, self.angles, self.targets.sample(self.times)))
        write_table(path, dict(zip(names, rows.round(7).T, strict=True)))

    @classmethod
    def _from_bag(cls, path: FilePath, joints: Sequence[str]) -> "TailLog":
        with open_bag(path) as bag:
            table = joint_table(bag, joints, ())
            origin, namespace = table["t"][0], joint_topic(bag, joints).rpartition("/")[0]
            targets = played_trajectory(bag, joints, origin, namespace)
        angles = np.column_stack([table[joint] for joint in joints])
        return cls(table["t"] - origin, angles, targets, str(path))

    @classmethod
    def _from_table(cls, path: FilePath, joints: Sequence[str]) -> "TailLog":
        """Targets and angles are read apart, so that each keeps its own times."""

        def read(suffix: str) -> tuple[Array, Array]:
            names = [f"{joint.lower()}{suffix}" for joint in joints]
            table = read_table(path, {"t": "s"} | dict.fromkeys(names, "rad"))
            return table["t"], np.column_stack([table[name] for name in names])

        (times, angles), (sent, targets) = read(""), read("_target")
        if len(sent) < 2:
            raise InputError(f"{path} has only one row of targets")
        sent = sent - times[0]
        trajectory = Trajectory(sent, targets, np.gradient(targets, sent, axis=0))
        return cls(times - times[0], angles, trajectory, str(path))
