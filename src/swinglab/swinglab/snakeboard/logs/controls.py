"""Joint angles from a CSV file."""

import numpy as np

from swinglab.errors import InputError
from swinglab.files import FilePath
from swinglab.snakeboard.model.board import JOINTS, RATE_COLUMNS
from swinglab.tables import read_table
from swinglab.trajectory import Trajectory


def read_controls(path: FilePath) -> Trajectory:
    """Read joint angles from a CSV file.

    Args:
        path: A file with the columns t (s), front, back and rotor (rad). Rates are estimated,
            unless it has front_rate, back_rate and rotor_rate (rad/s).

    Returns:
        The trajectory through its rows.

    Raises:
        InputError: If the file cannot be read, with the line at fault.
    """
    table = read_table(
        path, {"t": "s"} | dict.fromkeys(JOINTS, "rad"), dict.fromkeys(RATE_COLUMNS, "rad/s")
    )
    times = table["t"]
    if len(times) < 2:
        raise InputError(f"{path} has one row, but a ride needs two or more")
    angles = np.column_stack([table[joint] for joint in JOINTS])
    try:
        estimates = np.gradient(angles, times, axis=0, edge_order=2 if len(times) > 2 else 1)
        rates = [
            table.get(name, guess) for name, guess in zip(RATE_COLUMNS, estimates.T, strict=True)
        ]
        return Trajectory(times, angles, np.column_stack(rates))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
