"""The files that one run of the controller leaves behind."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from swinglab.batter.contract import Reading
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.logs.saver import Saver
from swinglab.batter.logs.shots import Shot
from swinglab.files import check_writable
from swinglab.tables import write_table

SHOTS_PER_FILE = 1000


class Logbook:
    """A new folder under `parent`, made on first use. With no parent, nothing is written."""

    def __init__(self, parent: str, saver: Saver) -> None:
        self._folder = Path(parent, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        self._enabled, self._saver = bool(parent), saver
        if self._enabled:
            check_writable(self._folder / "shots.csv")

    def save_shots(self, shots: Sequence[Shot], changed: int) -> None:
        """Rewrite the file that holds the shot numbered `changed`."""
        first = changed - (changed - 1) % SHOTS_PER_FILE
        page = [shot for shot in shots if first <= shot.number < first + SHOTS_PER_FILE]
        self._write(f"shots-{first:04d}.csv", lambda path: _write_shots(path, page))

    def save_trace(self, name: str, readings: Sequence[Reading]) -> None:
        self._write(f"{name}.csv", lambda path: JointLog.of(readings).save(path))

    def _write(self, name: str, write: Callable[[Path], None]) -> None:
        self._saver.write(name, lambda: write(self._folder / name) if self._enabled else None)


def _write_shots(path: Path, shots: Sequence[Shot]) -> None:
    """Write a CSV row for each shot. What is not known is left empty."""
    rows: list[dict[str, Any]] = [
        {
            "shot": shot.number,
            "stamp": round(shot.stamp, 3),
            **{name: round(value, 5) for name, value in shot.plan.values().items()},
            "timing": shot.timing,
            "shoulder_at_drop": round(shot.pose[0], 5),
            "elbow_at_drop": round(shot.pose[1], 5),
            "ending": shot.ending,
            "contact": int(shot.outcome.contact) if shot.outcome else None,
            "arrived": shot.outcome.height if shot.outcome else None,
            "uncertainty": round(shot.outcome.uncertainty, 5) if shot.outcome else None,
            "tracked": int(shot.tracked) if shot.outcome else None,
            "power": shot.plan.stroke.power,
        }
        for shot in shots
    ]
    write_table(path, {name: [row[name] for row in rows] for name in rows[0]})
