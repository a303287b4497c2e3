"""What the batter has learned, kept in step with its calibration file."""

import contextlib
import dataclasses
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np

from swinglab.batter.contract import rehearsal_path
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.estimation.lessons import Lesson, aged, taught
from swinglab.batter.estimation.swing_fit import SwingFit
from swinglab.batter.logs.logbook import SHOTS_PER_FILE
from swinglab.batter.logs.shots import Shot
from swinglab.batter.planning.plan_cache import PlanCache
from swinglab.batter.settings import Ability, BatterParameters
from swinglab.errors import InputError
from swinglab.files import back_up, read_bytes

UNDO_DEPTH = 100

_STALE = 1.1
"""The tables are made anew once time has raised a deviation of the belief by this factor."""


class Learner:
    """Its methods are slow, and run one at a time. Its attributes may be read from any thread.

    Another program may save a calibration in the file meanwhile. That one then takes over, and the
    lessons that have not been saved are learned again on top of it.

    Attributes:
        calibration: All that has been learned.
        cache: The plans that follow from it, at its present age by the `clock`.
        ability: The rig's, for which the cache is kept ready. Set it when that changes.
    """

    def __init__(
        self,
        parameters: BatterParameters,
        calibration: Calibration | None,
        clock: Callable[[], float],
    ) -> None:
        self._parameters, self._clock = parameters, clock
        self._path = parameters.calibration_file
        self._known = self._on_disk()
        self._earlier: deque[tuple[Lesson, Calibration]] = deque(maxlen=2 * SHOTS_PER_FILE)
        """Each lesson, and what was known before it."""
        self._unsaved: list[Lesson] = []
        self.ability = Ability.best(parameters)
        self.cache: PlanCache
        self.calibration: Calibration
        self._start_from(calibration or Calibration.of(parameters))

    def learned_from(self, number: int) -> bool:
        """Whether the report on that shot has changed what is known."""
        known = [*(each for _, each in self._earlier), self.calibration]
        steps = zip(self._earlier, known[1:], strict=True)
        return any(
            lesson.is_report_on(number) and after.reports > before.reports
            for (lesson, before), after in steps
        )

    def learn_swing(self, shot: Shot) -> str:
        """Returns how the rig has changed, in words, or empty text. So does `learn_report`."""
        fit = SwingFit(self._parameters, self.calibration.belief, shot)
        return self._learn([Lesson(shot, self._clock(), fit)]) if fit.teaches else ""

    def learn_report(self, shot: Shot) -> str:
        return self._learn([Lesson(shot, self._clock())])

    def call_calibrated(self) -> None:
        if not self.calibration.is_calibrated:
            self.calibration = dataclasses.replace(self.calibration, concluded=True)
            self._changed = True

    def forget(self, number: int) -> None:
        """Go back to before a shot's report, and learn the later lessons again.

        A report from before the calibration was last replaced is in it no longer.
        """
        unsaved = [lesson for lesson in self._unsaved if not lesson.is_report_on(number)]
        if any(lesson.is_report_on(number) for lesson, _ in self._earlier):
            later: list[Lesson] = []
            while not self._earlier[-1][0].is_report_on(number):
                later.insert(0, self._earlier.pop()[0])
            concluded = self.calibration.concluded
            self.calibration = dataclasses.replace(self._earlier.pop()[1], concluded=concluded)
            self._learn(later)
        self._unsaved = unsaved

    def age(self) -> None:
        """Let the plans' spread grow with the time since the last lesson."""
        belief = aged(self._parameters, self.calibration, self._clock())
        if np.any(belief.deviations > _STALE * self.cache.belief.deviations):
            self.cache = self.cache.knowing(belief, self.calibration.roughness, self.ability)

    def newest(self) -> Calibration:
        """All that is known by now, with what another program has saved, if that can be read."""
        with contextlib.suppress(InputError):
            self.save()
        belief = aged(self._parameters, self.calibration, now := self._clock())
        return dataclasses.replace(self.calibration, belief=belief, time=now)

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
            lessons = self._unsaved
            self._start_from(Calibration.load(self._path, self._parameters.rig))
            self._known = found
            if lessons:
                self._learn(lessons)
        if self._changed and self._path:
            self.calibration.save(self._path, self._parameters.rig)
            self._known = self._on_disk()
        self._changed, self._unsaved = False, []

    def _learn(self, lessons: list[Lesson]) -> str:
        news, known = "", self.calibration
        for lesson in lessons:
            self._earlier.append((lesson, known))
            known, news = taught(self._parameters, known, lesson)
        self._unsaved += lessons
        belief = aged(self._parameters, known, self._clock())
        self.cache = self.cache.knowing(belief, known.roughness, self.ability)
        self.calibration, self._changed = known, True
        return news

    def _start_from(self, calibration: Calibration) -> None:
        belief = aged(self._parameters, calibration, self._clock())
        cache = PlanCache(self._parameters, belief, calibration.roughness)
        cache.table(self.ability)
        self.cache, self.calibration = cache, calibration
        self._earlier.clear()
        self._changed, self._unsaved = False, []

    def _on_disk(self) -> bytes | None:
        exists = self._path and Path(self._path).expanduser().is_file()
        return read_bytes(self._path) if exists else None
