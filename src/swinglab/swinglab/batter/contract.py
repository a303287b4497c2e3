"""What passes between the state machine and a rig, be it simulated, emulated or real.

The rig sends a `Reading` a few hundred times a second, and a `RigStatus` when that changes. The
state machine answers every reading with one `Drive`, in every state.

A rig keeps these rules by itself:

1. Disarmed, it gives no current, keeps the gate closed and ignores swings. Arming clears a fault
   whose cause is gone.
2. `COMMAND_TIMEOUT` after the last valid drive it acts as if it had got `Drive()`: no current, gate
   closed, a started swing cancelled. That is no fault, and the next drive is obeyed.
3. A joint past its travel while current flows is a fault. A fault disarms the rig.
4. It clamps currents to the motors' limits, and ignores a command with a value that is not finite.
"""

import enum
import math
from dataclasses import dataclass

from swinglab.batter.rig import Pair

COMMAND_TIMEOUT = 0.1
MAX_SHOT_ID = 127
MAX_SWING_SECONDS = 2.0
"""The limit of a swing's delay, and of its time-out."""


@dataclass(frozen=True)
class Reading:
    """The joints at one moment: encoder angles in rad and measured currents in A, both signed.

    `stamp` is in seconds. Only differences of stamps matter, and they should be the rig's own, as
    the computer times a swing by them.
    """

    stamp: float
    angles: Pair
    currents: Pair = (0.0, 0.0)


@dataclass(frozen=True)
class Drive:
    """What the rig is to do until the next drive. The default is "everything off".

    `stamp` echoes the reading that this answers. A positive current raises its joint's angle.
    With `shot` 0, the servo's next pulse follows `gate` (true is open). Any other `shot` lets the
    `Swing` of that id run, and the gate then opens only when that swing starts.
    """

    stamp: float = 0.0
    currents: Pair = (0.0, 0.0)
    gate: bool = False
    shot: int = 0

    @property
    def is_valid(self) -> bool:
        return all(map(math.isfinite, self.currents)) and 0 <= self.shot <= MAX_SHOT_ID


@dataclass(frozen=True)
class Swing:
    """A swing that the rig times. Alone it does nothing, so it may come before or after its drive.

    The rig keeps the newest swing. It starts once the present drive has `gate` open and the same
    `shot` (1 to `MAX_SHOT_ID`), unless that is the id of the last swing started: a repeat never
    fires twice. Then:

    1. FALLING: the gate opens, and the drives' currents still hold the pose.
    2. SWINGING, from `delay` seconds after the start of the first servo pulse that opens the gate:
       each motor gets its full current in its direction (+1 or -1), whatever the drives' currents.
    3. ENDED, once `direction * (angle - stop_angle) >= 0` for either joint, or `timeout` seconds
       into SWINGING: no current, for as long as the drives name this shot.

    A drive with another `shot` or a closed gate ends a started swing at once, for good.
    """

    shot: int
    delay: float
    directions: tuple[int, int]
    stop_angles: Pair
    timeout: float

    @property
    def is_valid(self) -> bool:
        return (
            1 <= self.shot <= MAX_SHOT_ID
            and all(0 <= time <= MAX_SWING_SECONDS for time in (self.delay, self.timeout))
            and all(abs(direction) == 1 for direction in self.directions)
            and all(map(math.isfinite, self.stop_angles))
        )

    def is_past_stop(self, angles: Pair) -> bool:
        joints = zip(self.directions, angles, self.stop_angles, strict=True)
        return any(direction * (angle - stop) >= 0 for direction, angle, stop in joints)


class SwingPhase(enum.IntEnum):
    """How far the last swing that started has come."""

    NONE = 0
    FALLING = 1
    SWINGING = 2
    ENDED = 3


@dataclass(frozen=True)
class RigStatus:
    """What a rig says of itself. The state machine assumes the defaults until it hears otherwise.

    `fault` is the cause in words, or empty. `shot` and `phase` are those of the last swing that
    started. A rig that cannot time swings, as with the legacy format, is timed by the computer.
    """

    armed: bool = True
    fault: str = ""
    times_swings: bool = True
    shot: int = 0
    phase: SwingPhase = SwingPhase.NONE
