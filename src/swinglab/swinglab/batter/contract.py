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
5. A rig that a person loads disarms once it has stood idle, with no current, for a stated time.
"""

import enum
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from swinglab.batter.model.rig import Pair

COMMAND_TIMEOUT = 0.1
MAX_SHOT_ID = 127
MAX_SWING_SECONDS = 2.0
"""The limit of a swing's delay, and of its time-out."""
BEAM_TIMEOUT = 0.75
"""How long after its servo pulse a swing waits for the beam."""
BEAM_DEBOUNCE = 0.002
"""How long a rig may take to be sure of a broken beam, and so the least delay that it can keep."""
BEAM_LONGEST = 0.1
"""What stays in the beam for longer is no ball."""
ENCODER_PERIOD = 0.001
CORRECTION_PERIOD = 0.004
PATH_TERMS = 6


@dataclass(frozen=True)
class Reading:
    """One measurement of the arm's joints.

    Args:
        stamp: When it was taken (s). Only differences matter, and they should be by the rig's own
            clock, as the computer times a swing by them.
        angles: The encoders' angles (rad).
        currents: The motors' measured currents, signed (A).
    """

    stamp: float
    angles: Pair
    currents: Pair = (0.0, 0.0)


@dataclass(frozen=True)
class Drive:
    """A command to the rig, which holds until the next. The default is "everything off".

    Args:
        stamp: That of the reading which this answers (s).
        currents: The motors' currents; a positive one raises its joint's angle (A).
        gate: Whether the ball's gate is to be open.
        shot: With 0, the servo's next pulse follows `gate`. Any other number lets the swing of that
            id run, and the gate then opens only when that swing starts.
    """

    stamp: float = 0.0
    currents: Pair = (0.0, 0.0)
    gate: bool = False
    shot: int = 0

    @property
    def is_valid(self) -> bool:
        """Whether the currents are finite and the shot's id is in range."""
        return all(map(math.isfinite, self.currents)) and 0 <= self.shot <= MAX_SHOT_ID


class Correction(NamedTuple):
    """Feedback that keeps a swing on its path. `model/swinging.py` has the law, as `correct`.

    Every `CORRECTION_PERIOD` the rig compares its mean angles with the path. `inertia` turns those
    errors into a lead of each motor, whose acceleration is a current. An observer finds that lead,
    its rate and the motor's surplus of torque, and the swing's current is changed to undo them.

    Args:
        duration: For how long the path holds, from the swing's start (s).
        quiet: For how long the current is left alone at first (s).
        room: The most by which a current may be changed, as a share of its limit.
        path: For each joint, the `PATH_TERMS` coefficients of its angle in the share of `duration`
            that has passed, with the highest power first (rad).
        inertia: For each motor, the current that accelerates each joint (A per rad/period²).
        gains: The observer's on the lead, its rate and the surplus; and then the feedback's on the
            lead and its rate. The unit of time is the period.
    """

    duration: float
    quiet: float
    room: float
    path: tuple[float, ...]
    inertia: tuple[float, ...]
    gains: tuple[float, ...]

    def suits(self, power: float) -> bool:
        """Whether it is well formed, and can neither reverse a current nor exceed its limit."""
        numbers = (*self.path, *self.inertia, *self.gains)
        return (
            0 <= self.quiet <= self.duration <= MAX_SWING_SECONDS
            and self.duration >= CORRECTION_PERIOD
            and 0 <= self.room <= min(power, 1 - power) + 1e-9
            and (len(self.path), len(self.inertia), len(self.gains)) == (2 * PATH_TERMS, 4, 5)
            and all(abs(each) < 1e9 for each in numbers)
        )


@dataclass(frozen=True)
class Swing:
    """A swing that the rig times. Alone it does nothing, so it may come before or after its drive.

    The rig keeps the newest swing. It starts once the present drive has `gate` open and the same
    `shot` (1 to `MAX_SHOT_ID`), unless that is the id of the last swing started: a repeat never
    fires twice. Then:

    1. FALLING: the gate opens, and the drives' currents still hold the pose.
    2. SWINGING, from `delay` seconds after the start of the first servo pulse that opens the gate:
       each motor gets `power` of its limit in its direction (+1 or -1), whatever the drives say.
       A `correction` changes that by up to its `room`.
    3. ENDED, once `direction * (angle - stop_angle) >= 0` for either joint, or `timeout` seconds
       into SWINGING: no current, for as long as the drives name this shot.

    With `from_beam`, the delay counts instead from the moment at which the clear beam is broken.
    If that has not happened `BEAM_TIMEOUT` after the pulse, the phase is NO_BALL, and as in ENDED
    there is no current. A rig may also say NO_BALL if the beam is broken before the pulse, or for
    longer than `BEAM_LONGEST`.

    A drive with another `shot` or a closed gate ends a started swing at once, for good.
    """

    shot: int
    delay: float
    directions: tuple[int, int]
    stop_angles: Pair
    timeout: float
    power: float = 1.0
    from_beam: bool = False
    correction: Correction | None = None

    @property
    def is_valid(self) -> bool:
        return (
            1 <= self.shot <= MAX_SHOT_ID
            and all(0 <= time <= MAX_SWING_SECONDS for time in (self.delay, self.timeout))
            and all(abs(direction) == 1 for direction in self.directions)
            and all(map(math.isfinite, self.stop_angles))
            and 0 < self.power <= 1
            and (self.correction is None or self.correction.suits(self.power))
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
    NO_BALL = 4


@dataclass(frozen=True)
class RigStatus:
    """What a rig says of itself. The state machine assumes the defaults until it hears otherwise.

    `fault` is the cause in words, or empty. `shot` and `phase` are those of the last swing that
    started. A rig that cannot time swings, as with the legacy format, is timed by the computer.
    `rehearsal` says that an emulator stands in for the real rig that was asked for.
    `scales_swings` says that it heeds a swing's `power`, `has_beam` that it can time one from the
    beam, and `loads_itself` that nobody need come near it between shots. `corrects_swings` says
    that it heeds a swing's `power` and `correction`, and that its readings have the currents.
    """

    armed: bool = True
    fault: str = ""
    times_swings: bool = True
    shot: int = 0
    phase: SwingPhase = SwingPhase.NONE
    rehearsal: bool = False
    scales_swings: bool = False
    has_beam: bool = False
    loads_itself: bool = False
    corrects_swings: bool = False


def rehearsal_path(path: str) -> str:
    """Where a rehearsal keeps what a real rig keeps in `path`."""
    return str(Path(path).with_suffix(f".rehearsal{Path(path).suffix}"))
