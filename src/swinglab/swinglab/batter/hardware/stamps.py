"""The Uno's time, on the computer's clock."""

_TIME_CONSTANT = 2.0
_LARGEST_ERROR = 0.25
_SMALLEST_STEP = 1e-4


class Stamps:
    """Stamps that advance as the Uno's clock does, free of the jitter of USB.

    A real Uno's resonator is off by up to 0.5%, so its stamps are `steered` slowly toward the
    computer's clock. An emulator's are not: its time is the rig's, however fast it runs.
    """

    def __init__(self, steered: bool) -> None:
        self.newest = 0.0
        self._steered = steered

    def advance(self, elapsed: float | None, now: float) -> float:
        """The next stamp; `elapsed` is None for a clock that has started anew."""
        error = now - self.newest - (elapsed or 0.0)
        if elapsed is None or (self._steered and error > _LARGEST_ERROR):
            self.newest = max(now, self.newest + _SMALLEST_STEP)
        else:
            pull = max(error, -_LARGEST_ERROR) / _TIME_CONSTANT if self._steered else 0.0
            self.newest += elapsed * (1 + pull)
        return self.newest
