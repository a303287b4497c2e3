"""Joint angles from a CSV file."""

import numpy as np

from swinglab.errors import InputError
from swinglab.files import FilePath
from swinglab.snakeboard.board import JOINTS, RATE_COLUMNS
from swinglab.tables import read_table
from swinglab.trajectory import Trajectory


def read_controls(path: FilePath) -> Trajectory:
    """Read the columns t, front, back and rotor. A missing rate column is estimated."""
    table = read_table(path, ("t", *JOINTS), RATE_COLUMNS)
    times = table["t"]
    if len(times) < 2:
        raise InputError(f"{path} has one row, but a ride needs two or more")
    angles = np.column_stack([table[joint] for joint in JOINTS])
    try:
        Trajectory(times, angles, np.zeros_like(angles))  # checks the times before dividing by them
        estimates = np.gradient(angles, times, axis=0, edge_order=2 if len(times) > 2 else 1)
        rates = [
            table.get(name, guess) for name, guess in zip(RATE_COLUMNS, estimates.T, strict=True)
        ]
        return Trajectory(times, angles, np.column_stack(rates))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
