"""The files that one run of the controller leaves behind."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from swinglab.batter.contract import Reading
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.logs.shots import Shot, save_shots
from swinglab.files import check_writable

SHOTS_PER_FILE = 1000


class Logbook:
    """A new folder under `parent`, made on first use. With no parent, nothing is written."""

    def __init__(self, parent: str) -> None:
        self._folder = Path(parent, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        self._enabled = bool(parent)
        if self._enabled:
            check_writable(self._folder / "shots.csv")

    def save_shots(self, shots: Sequence[Shot], changed: int) -> None:
        """Rewrite the file that holds the shot numbered `changed`."""
        if self._enabled:
            first = changed - (changed - 1) % SHOTS_PER_FILE
            page = [shot for shot in shots if first <= shot.number < first + SHOTS_PER_FILE]
            save_shots(self._folder / f"shots-{first:04d}.csv", page)

    def save_trace(self, name: str, readings: Sequence[Reading]) -> None:
        if self._enabled:
            JointLog.of(readings).save(self._folder / f"{name}.csv")
