"""The loop's own delay: from a joint state to the moment at which its command takes effect."""

import bisect
import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.control.lead_in import LONGEST_LAG
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class DelayTuning:
    """Times without a unit are in the board's own (see `model.scale`)."""

    harmless: float = 0.2
    """Up to this delay the board keeps its top speed. At three times this, it has half of it."""
    longest: float = 1.2
    """Past this delay the board is braked."""
    transit: float = 0.3
    """The most that is kept in hand for a command's way to the servos, on a slow computer."""
    longest_stride: int = 3
    """The most knots from one command to the next."""
    resolution: float = 0.1
    """The spacing of the delays that are compared with the platforms' motion."""
    memory: float = 2.0
    """For how long a slow turnaround, or a mismatch of the platforms, counts (s)."""
    angle_error: float = 0.03
    """A command fits the platforms if it is this near to them, in the mean (rad)."""
    astray_angle: float = 0.1
    """Platforms that are this far from the last command are not following it (rad)."""
    smoothing: float = 8.0
    """A servo's lag also rounds off a command's corners, by this times its square (rad)."""
    first_suspicion: float = 0.45
    """Then the delay is taken to be this much longer, and to grow for as long as they are."""
    catching_up: float = 1.0
    """How long they may take to rejoin a command, once it has arrived."""
    recovery: tuple[float, float] = (0.02, 0.08)
    """How fast a measured delay, and one that is only suspected, are taken to shrink (s/s)."""
    clock_offset: float = 3.0
    """A joint state that seems older than this has its stamp from another clock (s)."""


TUNING = DelayTuning()
_LAGS = np.linspace(0, LONGEST_LAG, 11)


class LoopDelay:
    """Measures the delay in two ways.

    The turnaround is a joint state's age, and the time that its command takes to make. It shows a
    slow computer at once. A delay on the way to the servos shows only in the platforms' motion: for
    a while they still follow a command that has been replaced. If they go astray before that can be
    measured, a longer delay is suspected, and is then lowered until the true one shows. The rotor
    is left out, since it also falls behind for lack of torque.

    Attributes:
        age: How old the newest joint state was when it was taken up, if that is known (s).
    """

    def __init__(self, time_unit: float) -> None:
        self._unit, self._longest = time_unit, TUNING.longest * time_unit
        self._candidates = np.arange(0, 2 * TUNING.longest, TUNING.resolution) * time_unit
        self._turnarounds: deque[tuple[float, float]] = deque()
        self.age = self._measured = self._suspected = self._now = 0.0
        self._woke_at = -math.inf
        self.start_again()

    def start_again(self, playing: Trajectory | None = None) -> None:
        """Something else has moved the joints, so the commands so far say nothing about them."""
        self._commands: list[tuple[float, Trajectory]] = [(-math.inf, playing)] if playing else []
        self._busy_since: float | None = None
        self._measured = min(self._measured, self._longest)  # So a new job may try again.
        self._errors = np.zeros((len(self._candidates), len(_LAGS)))
        self._astray_since, self._astray_at = math.inf, -math.inf

    @property
    def seconds(self) -> float:
        """The delay that has been found, or is suspected."""
        return max(self._measured, self._suspected, self._turnaround)

    @property
    def transit(self) -> float:
        """A computer that is slow to make a command is also slow to pass it on (s)."""
        slowness = self._turnaround - TUNING.harmless * self._unit
        return min(max(slowness, 0.0), TUNING.transit * self._unit)

    @property
    def allowance(self) -> float:
        """The time that a command is given to reach the servos, from its joint state (s)."""
        return max(self.seconds, self._turnaround + self.transit)

    @property
    def excess(self) -> float:
        """How much longer than harmless it is (s)."""
        return max(self.seconds - TUNING.harmless * self._unit, 0.0)

    @property
    def speed_share(self) -> float:
        """The share of its top speed that the board may use."""
        return 1 / (1 + self.excess / (2 * TUNING.harmless * self._unit))

    @property
    def stride(self) -> int:
        """How many knots apart commands are made. Fewer commands relieve a slow computer."""
        return min(1 + int(self.excess / (TUNING.harmless * self._unit)), TUNING.longest_stride)

    @property
    def too_long(self) -> bool:
        lost = self._now > self._astray_since + self._longest + TUNING.catching_up * self._unit
        return lost or self.seconds > self._longest + TUNING.resolution * self._unit / 2

    @property
    def report(self) -> str:
        """What has been seen of the delay, in words. The text is empty if it is harmless."""
        if self.excess <= TUNING.resolution * self._unit / 2:
            return ""
        if self._turnaround >= max(self._measured - TUNING.harmless * self._unit, self._suspected):
            return (
                "the computer or its link is too slow: it takes "
                f"{self._turnaround:.1f} s from a joint state to its command"
            )
        if self._suspected > self._measured or self._astray_since < math.inf:
            return "the joints do not follow their commands, or do so late, as on a slow computer"
        return (
            f"the joints follow their commands {self._measured:.1f} s late, as on a slow computer "
            "or link"
        )

    @property
    def known_age(self) -> float:
        """`age`, as far as it may be a delay and not the offset of another clock (s)."""
        return min(self.age, self._longest) if 0 < self.age < TUNING.clock_offset else 0.0

    @property
    def _turnaround(self) -> float:
        return max([self.known_age, *(seconds for _, seconds in self._turnarounds)])

    def note_stall(self, now: float) -> None:
        """The controller runs again, at this time by the clock that gives the `age`."""
        self._woke_at = now - self.age

    def has_waited(self, time: float) -> bool:
        """Whether the joint state of this time is left over from a stall, and newer ones will come.

        A command made from it would be overdue, and the joints would jump into its middle.
        """
        return time < self._woke_at - TUNING.harmless * self._unit

    def note_command(self, time: float, trajectory: Trajectory) -> None:
        """Take a command that was made from the joint state of this time."""
        self._commands.append((time, trajectory))
        self._busy_since = time

    def forget_command(self) -> None:
        """The last command was not sent. The time that it took to make still counts."""
        self._commands.pop()

    def note_state(self, time: float) -> None:
        """Take the time of the newest joint state, whenever the controller is free again."""
        if self._busy_since is not None and time > self._busy_since:
            busy = time - self._busy_since
            self._turnarounds.append((time, max(busy, min(busy + self.known_age, self._longest))))
            self._busy_since = None
        while self._turnarounds and abs(time - self._turnarounds[0][0]) > TUNING.memory:
            self._turnarounds.popleft()

    def compare(self, time: float, angles: Array, lag: float | None) -> None:
        """Find the shortest delay that explains where the platforms have been.

        While the servos' `lag` is unknown, the one that fits best is taken.
        """
        elapsed, self._now = abs(time - self._now), time
        errors = self._mismatches(time, angles)
        self._errors += (1 - math.exp(-elapsed / TUNING.memory)) * (errors - self._errors)
        lags = np.abs(_LAGS - (lag or 0.0)) <= (math.inf if lag is None else _LAGS[1])
        best = self._errors[:, lags].min(axis=1)
        fitting = self._candidates[np.argmax(best <= 2 * best.min() + TUNING.angle_error**2)]
        slowly, quickly = (rate * elapsed for rate in TUNING.recovery)
        self._measured = max(float(fitting), self._measured - slowly)
        lagging = TUNING.astray_angle if lag is None else TUNING.smoothing * (lag / self._unit) ** 2
        if errors[0, lags].min() > (TUNING.astray_angle + lagging) ** 2:
            onset = self._astray_since == math.inf
            more = TUNING.first_suspicion * self._unit if onset else elapsed
            self._suspected = min(self.seconds + more, self._longest)
            self._astray_since, self._astray_at = min(self._astray_since, time), time
        else:
            self._astray_since = math.inf
            if time > self._astray_at + TUNING.memory:
                self._suspected = max(self._suspected - quickly, 0.0)

    def _mismatches(self, time: float, angles: Array) -> Array:
        """The platforms' squared error for each delay of the commands, and each lag of a servo."""
        commands = self._commands = self._commands or [(-math.inf, Trajectory.holding(angles))]
        while len(commands) > 1 and commands[1][0] < time - self._candidates[-1]:
            del commands[0]
        made_at = [each for each, _ in commands]
        playing = [max(bisect.bisect(made_at, time - each) - 1, 0) for each in self._candidates]
        errors = {
            index: np.square(commands[index][1].sample(time - _LAGS) - angles)[:, :2].max(axis=1)
            for index in set(playing)
        }
        return np.array([errors[index] for index in playing])
