"""The Uno's time, on the computer's clock."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StampTuning:
    """How the stamps are steered toward the computer's clock."""

    time_constant: float = 2.0  # Their error decays with this time constant (s).
    most_pull: float = 0.0075  # Their pace is changed by at most this share.
    largest_lag: float = 0.25  # Stamps that are further behind jump ahead (s).
    largest_lead: float = 0.03  # Stamps further ahead show that the clock was set back (s).
    smallest_step: float = 1e-4  # Across a jump they advance by at least this (s).


TUNING = StampTuning()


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
        if elapsed is None or (self._steered and error > TUNING.largest_lag):
            self.newest = max(now, self.newest + TUNING.smallest_step)
        elif self._steered and error < -TUNING.largest_lead and may_go_back:
            self.newest = now
        else:
            if self._steered and error >= -TUNING.largest_lead:
                most = TUNING.most_pull
                self._pull = min(max(error / TUNING.time_constant, -most), most)
            self.newest += elapsed * (1 + self._pull)
        return self.newest
