"""The Uno's time, on the computer's clock."""

_TIME_CONSTANT = 2.0
_LARGEST_ERROR = 0.25
_SMALLEST_STEP = 1e-4
_MOST_PULL = 0.0075
_SET_BACK = 0.03
"""Stamps this many seconds ahead of the computer's clock show that it was set back."""


class Stamps:
    """Stamps that advance as the Uno's clock does, free of the jitter of USB.

    A real Uno's resonator is off by up to 0.5%, so its stamps are `steered` slowly toward the
    computer's clock. An emulator's are not: its time is the rig's, however fast it runs.
    """

    def __init__(self, steered: bool) -> None:
        self.newest = 0.0
        self._steered = steered
        self._pull = 0.0

    def advance(self, elapsed: float | None, now: float, may_go_back: bool = False) -> float:
        """The next stamp; `elapsed` is None for a clock that has started anew.

        When the computer's clock is set back, stamps keep their pace until they `may_go_back` too.
        """
        error = now - self.newest - (elapsed or 0.0)
        if elapsed is None or (self._steered and error > _LARGEST_ERROR):
            self.newest = max(now, self.newest + _SMALLEST_STEP)
        elif self._steered and error < -_SET_BACK and may_go_back:
            self.newest = now
        else:
            if self._steered and error >= -_SET_BACK:
                self._pull = min(max(error / _TIME_CONSTANT, -_MOST_PULL), _MOST_PULL)
            self.newest += elapsed * (1 + self._pull)
        return self.newest
