"""What the batter has learned, kept in step with its calibration file."""

import contextlib
from collections import deque
from pathlib import Path

from swinglab.batter.contract import rehearsal_path
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.logs.shots import Shot
from swinglab.batter.planning.plan_cache import PlanCache
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InputError
from swinglab.files import back_up, read_bytes

UNDO_DEPTH = 100


class Learner:
    """Its methods are slow, and run one at a time. `cache` may be read from any thread.

    Another program may save a calibration in the file meanwhile. That one then takes over, and the
    reports that have not been saved are learned again on top of it.
    """

    def __init__(self, parameters: BatterParameters, calibration: Calibration | None) -> None:
        self._parameters = parameters
        self._path = parameters.calibration_file
        self._known = self._on_disk()
        self._earlier: deque[tuple[Shot, PlanCache]] = deque(maxlen=UNDO_DEPTH)
        """Each reported shot, and what was known before it."""
        self._unsaved_shots: list[Shot] = []
        self._changed = False
        self.cache = PlanCache(parameters, calibration)

    def learned_from(self, number: int) -> bool:
        """Whether the report on that shot has changed what is known."""
        caches = [*(cache for _, cache in self._earlier), self.cache]
        steps = zip(self._earlier, caches[1:], strict=True)
        return any(shot.number == number and after is not before for (shot, before), after in steps)

    def learn(self, shot: Shot) -> None:
        self._earlier.append((shot, self.cache))
        self._unsaved_shots.append(shot)
        self.cache, self._changed = self.cache.after(shot), True

    def forget(self, number: int) -> None:
        """Go back to before a shot's report, and learn the later ones again.

        A report from before the calibration was last replaced is in it no longer.
        """
        unsaved = [shot for shot in self._unsaved_shots if shot.number != number]
        if any(shot.number == number for shot, _ in self._earlier):
            later: list[Shot] = []
            while self._earlier[-1][0].number != number:
                later.insert(0, self._earlier.pop()[0])
            self.cache, self._changed = self._earlier.pop()[1], True
            for shot in later:
                self.learn(shot)
        self._unsaved_shots = unsaved

    def newest(self) -> Calibration:
        """All that is known, with what another program has saved, if that can be read."""
        with contextlib.suppress(InputError):
            self.save()
        return self.cache.calibration

    def replace(self, calibration: Calibration) -> Path | None:
        """Go on from a fit of our own. Returns the backup of the file, if there was one."""
        known, backup = self._on_disk(), back_up(self._path) if self._path else None
        self._start_from(calibration)
        self._known, self._changed = known, True
        return backup

    def rehearse(self, on: bool) -> None:
        """Keep what an emulated rig teaches out of the real rig's file."""
        if real := self._parameters.calibration_file:
            self._path = rehearsal_path(real) if on else real
            self._known = self._on_disk()
            source = real if self._known is None else self._path
            self._start_from(Calibration.of(self._parameters.updated({"calibration_file": source})))

    def save(self) -> None:
        """Take over a calibration that is new in the file, and then write what it lacks."""
        while (found := self._on_disk()) not in (None, self._known):
            shots = self._unsaved_shots
            self._start_from(Calibration.load(self._path, self._parameters.rig))
            self._known = found
            for shot in shots:
                self.learn(shot)
        if self._changed and self._path:
            self.cache.calibration.save(self._path, self._parameters.rig)
            self._known = self._on_disk()
        self._changed, self._unsaved_shots = False, []

    def _start_from(self, calibration: Calibration) -> None:
        self.cache = PlanCache(self._parameters, calibration)
        self._earlier.clear()
        self._changed, self._unsaved_shots = False, []

    def _on_disk(self) -> bytes | None:
        exists = self._path and Path(self._path).expanduser().is_file()
        return read_bytes(self._path) if exists else None
