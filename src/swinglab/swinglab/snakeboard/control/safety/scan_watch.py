"""Whether a board that should have a lidar may ride."""

from collections.abc import Callable

from swinglab.snakeboard.control.pilot import Pilot

_SILENCE, _MISSED_SCANS = 0.3, 2.5
"""Refused scans are a fault after so many seconds without a usable one, and so many periods."""


class ScanWatch:
    """A way that the lidar does not show is not taken to be clear.

    Scans are needed from the first that comes, usable or not. A ride whose scans just stop is
    braked by its guard, sooner than this reports it.

    Args:
        pilot: What takes the usable scans.
        name: What the scans are called in messages.
        timeout: For how long scans may be missing before that is a fault (s).
        clock: Gives a steady time (s).

    Attributes:
        is_expected: Whether scans are needed even before one has come.
    """

    def __init__(self, pilot: Pilot, name: str, timeout: float, clock: Callable[[], float]) -> None:
        self._pilot, self._name, self._timeout, self._clock = pilot, name, timeout, clock
        self.is_expected = self._has_come = False
        self._refusal, self._awaited_since = "", clock()
        self._scan_time: float | None = None
        self._heard_at = 0.0
        """The estimate's time when the last usable scan came, which leaves out its latency."""

    def hear(self) -> None:
        """Call this once the pilot has been given a scan."""
        self._has_come, scan_time = True, self._pilot.surroundings.heard_at
        if scan_time is not None and scan_time != self._scan_time:
            self._refusal, self._heard_at = "", self._pilot.estimator.estimate.time
        self._scan_time = scan_time

    def refuse(self, reason: str) -> None:
        """A scan has come, but cannot be used."""
        self._has_come, self._refusal = True, reason

    def tick(self) -> None:
        """Call this several times a second. The wait for a first scan counts from the last call
        at which none was missing."""
        if self._age is not None or not (self._is_needed and self._pilot.estimator.ready):
            self._awaited_since = self._clock()

    @property
    def is_flowing(self) -> bool:
        """Whether usable scans are coming."""
        return self._age is not None and not self.problem

    @property
    def worth_waiting(self) -> bool:
        """Whether a goal should wait for the first usable scan, which may only lack its frame."""
        is_early = self._clock() < self._awaited_since + self._timeout
        return self._is_needed and self._age is None and is_early

    @property
    def problem(self) -> str:
        """Why no ride may start, or empty text."""
        age, period = self._age, self._pilot.surroundings.period
        if not self._is_needed:
            return ""
        if self._refusal and (age is None or age > max(_SILENCE, _MISSED_SCANS * period)):
            return f"the messages on {self._name} cannot be used: {self._refusal}"
        if age is None:
            return f"no usable scan has come on {self._name}; is the lidar running?"
        if age > max(self._timeout, _MISSED_SCANS * period):
            return f"{self._name} has had no usable scan for over {self._timeout:g} s"
        return ""

    @property
    def fault(self) -> str:
        """Why a ride must be braked, or empty text. A lidar that is only starting is no reason."""
        return "" if self.worth_waiting and not self._refusal else self.problem

    @property
    def _is_needed(self) -> bool:
        return self.is_expected or self._has_come

    @property
    def _age(self) -> float | None:
        """For how long no usable scan has come (s), or None if the pilot has had none."""
        if self._pilot.surroundings.heard_at is None or not self._pilot.estimator.ready:
            return None
        return self._pilot.estimator.estimate.time - self._heard_at
