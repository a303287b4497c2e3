"""The local planner's tuning."""

from typing import NamedTuple


class PassingTuning(NamedTuple):
    """People do not scale with the board, so values are in SI units unless they name another.

    A manoeuvre's cost is in seconds: those that the ride would lose by it, and a price for danger.
    """

    horizon: float = 5.0
    """How far ahead each manoeuvre is ridden."""
    speeding: float = 0.75
    """The share of the board's thrust with which a manoeuvre gains speed."""
    slowing: float = 0.8
    """The share with which it loses speed."""
    braking: float = 1.0
    """The share with which it stops."""
    cornering: float = 1.3
    """Its sideways acceleration, as a multiple of that thrust."""
    turning: float = 1.6
    """Its fastest turn, in radians for each of the board's units of time."""
    pursuit: float = 0.7
    """It steers for the place that it would reach in this many of those units."""
    leash: float = 0.3
    """How far the manoeuvre's start may run from the board, in the board's lengths."""
    leash_angle: float = 0.9
    """The same for its direction."""
    leash_speed: float = 0.4
    """The same for its speed, in the board's own unit."""
    slow: float = 0.25
    """Below this speed, in that unit, the board may set off the other way, or halt to wait."""

    contact_price: float = 100.0
    """The cost of touching somebody at speed. It falls exponentially with the gap."""
    leaving_share: float = 0.15
    """The share of that price that is paid while the gap is opening."""
    elbow_room: float = 0.35
    """That holds only for a wider gap than this."""
    crowding: float = 0.1
    """A slow board stays where it is while somebody is nearer than this."""
    stopping_share: float = 0.1
    """The share for a board that has only just stopped in somebody's way."""
    noticed: float = 1.8
    """People are taken to have noticed a board that has stood for this long."""
    standing_share: float = 0.01
    """The share for such a board."""
    least_spread: float = 0.05
    """The gap over which the price falls by a factor of e, for a prediction that is new."""
    error_share: float = 0.25
    """It grows by this share of the velocity's error, while the board could not stop."""
    swerving: float = 0.08
    """That spread grows by this times the square of the time in which the board could not stop."""
    reaction: float = 0.5
    """That time is this much longer than the braking itself."""
    fading: float = 0.02
    """The spread also grows at this rate for the whole of the prediction."""
    veering: float = 0.2
    """The spread is wider by this share for each m/s at which somebody walks towards the place."""
    headway: float = 0.7
    """A walker may be this much sooner than predicted, so passing behind needs less room."""
    halting_share: float = 0.3
    """The share of the price that is also paid at the place where a walker would stop."""
    discount: float = 4.0
    """A danger that is this far ahead counts e times less, since there is time to avoid it."""
    impatience: float = 8.0
    """After this long without headway, the gaps to what stands are half as wide. For somebody
    who has been seen to walk, and so may set off again, that takes twice as long."""
    wall_price: float = 20.0
    """The cost of each second and each of the board's lengths by which a wall is too near."""
    plugging_price: float = 4.0
    """The cost of standing where nobody could get past, which would hold both of them up."""
    switching_price: float = 0.15
    """The cost of changing the offset by a metre."""
    worth_starting: float = 0.6
    """A board that waits sets off only to gain about so many of its lengths, or less later."""
    homing: float = 1.1
    """The share of that cost that is also paid for each metre of the offset itself."""
    turning_back: float = 3.0
    """Setting off the other way costs as much as changing the offset by this much."""

    corner_speed: float = 0.35
    """The top speed when somebody who steps out of a shadow would at once touch the board."""
    corner_gain: float = 0.55
    """How much that grows with each metre of room."""

    tolerated: float = 1.5
    """A plan whose danger costs more than this is left for the local planner."""
    docking: float = 1.0
    """The optimiser takes over so many of the board's lengths before it has to slow down."""
    overspeed: float = 1.25
    """A plan that is faster than the view allows, by this factor, is left too."""


TUNING = PassingTuning()
