"""A ride, saved in the format that `snakeboard simulate --controls` replays."""

from array import array

import numpy as np

from swinglab.arrays import Array
from swinglab.files import FilePath, check_writable
from swinglab.snakeboard.model.board import JOINTS, RATE_COLUMNS
from swinglab.tables import write_table
from swinglab.trajectory import MAX_POINTS

COLUMNS = ("t", *JOINTS, *RATE_COLUMNS)
MAX_DURATION = 3600.0


class Recording:
    """The joints' angles and rates, timed from the first sample, for up to an hour."""

    def __init__(self, path: FilePath) -> None:
        check_writable(path)
        self.path = path
        self.duration = 0.0
        self._start: float | None = None
        self._cells = array("d")

    @property
    def full(self) -> bool:
        return self.duration >= MAX_DURATION or len(self._cells) >= MAX_POINTS * len(COLUMNS)

    def add(self, time: float, angles: Array, rates: Array) -> None:
        """Keep a sample, if there is room and it is later than the last."""
        if self._start is None:
            self._start = time
        elif self.full or time - self._start <= self.duration:
            return
        self.duration = time - self._start
        self._cells.extend((self.duration, *angles, *rates))

    def save(self) -> bool:
        """Write the file and say so. Without a ride, an older file of that name is left alone."""
        if self.duration > 0:
            table = np.array(self._cells).reshape(-1, len(COLUMNS))
            write_table(self.path, dict(zip(COLUMNS, table.T, strict=True)))
        return self.duration > 0
