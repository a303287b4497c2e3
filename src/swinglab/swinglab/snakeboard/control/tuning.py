"""The tracker's tuning."""

from dataclasses import dataclass
from typing import NamedTuple


class Weights(NamedTuple):
    """For each error, one over the size at which it costs as much as any other."""

    along: float
    across: float
    heading: float
    speed: float
    angles: float
    rates: float
    accelerations: tuple[float, float, float] = (0.04, 0.04, 0.08)


@dataclass(frozen=True)
class TrackerTuning:
    """Lengths, times and speeds without an SI unit are in the board's own (see `model.scale`)."""

    horizon: int = 30
    """How many knots ahead it looks."""
    step: float = 0.1
    """The time between knots."""
    sure_steps: int = 6
    """How many steps of a command follow its job if that is safe, before the rest brakes."""
    most_steps: int = 9
    """How many do so when the braking has just been planned anew."""
    open_steps: int = 20
    """The same for a plan that is played untouched, on a floor without a map."""
    least_lead: float = 0.02
    """How long a command has to arrive before the first knot that it changes (s)."""
    latency: float = 0.1
    """The least that this lead and one step add up to (s)."""
    overdue: float = 0.1
    """A command that is ready this long after its first knot is not sent, if that is safe."""
    standing_speed: float = 0.05
    """A braking must end slower than this. The board is then safe without a command."""
    astray_angle: float = 0.2
    """With the rotor this far from its command, the joints start from where they are (rad)."""
    easing_rate: float = 0.5
    """A rotor that is no faster than this is eased off, once the board stands."""
    easing_share: float = 0.7
    """The share of the friction's hold that this may take."""
    easing_time: float = 1.5
    """The longest that it may last."""
    lag_evidence: float = 30.0
    """The servos' lag is known once the joints' squared rates, at each knot, add up to this."""
    lag_forgetting: float = 0.02
    """The share of the evidence on the servos' lag that is forgotten at each knot."""

    plan_weights: Weights = Weights(5, 5, 2.5, 1, 0.7, 0.15)
    """The cost of errors from a plan."""
    path_weights: Weights = Weights(2.5, 10, 1.2, 0.5, 0.4, 0.1)
    """The cost of errors from a path."""
    cruise_weights: Weights = Weights(3, 4, 2, 0.5, 0.4, 0.1)
    """The cost of errors from a commanded speed."""
    passing_weights: Weights = Weights(3, 6, 1.5, 0.5, 0.4, 0.1)
    """The cost of errors from the local planner's manoeuvre."""
    brake_weights: Weights = Weights(0, 0.6, 0.6, 5, 0.3, 0.1)
    """The cost of errors while braking."""
    rest_weights: Weights = Weights(30, 30, 25, 40, 2, 2)
    """The cost of errors once the reference has come to rest."""
    leash: float = 0.5
    """How far the target on a path, or at a commanded speed, may run from the board."""
    leash_angle: float = 0.6
    """How far a commanded turn may run ahead of the board (rad)."""

    soft_share: float = 0.95
    """The share of each limit past which the optimiser pays a penalty."""
    platform_share: float = 0.98
    """The same for the platforms' angle, nearly all of which parking needs."""
    grip_share: float = 0.75
    """The same for the floor's grip."""
    hard_share: float = 0.995
    """The share of each limit to which commands are clipped."""
    braking_allowance: float = 1.2
    """While it brakes, the board may reach this multiple of the speed that it has."""
    limit_penalty: float = 60.0
    """The weight of an excess, as a share of its limit."""
    large_error: float = 2.5
    """Past this, a weighted error of pose or speed costs in proportion, not as its square."""
    clearances: tuple[float, float] = (0.02, 0.1)
    """The least and the wanted distance between the board's circle and an obstacle."""
    shyness: float = 1.0
    """A braking that could come this near to something keeps away from it, and gains no speed."""
    shy_weight: float = 6.0
    """The weight of each length by which it is nearer than that."""
    least_braking_speed: float = 0.08
    """The centre may always reach this speed, since the joints cannot work without moving it."""
    late_margin: float = 0.3
    """It keeps further away by this share of what it rides in the loop's delay."""

    warm_iterations: int = 4
    """Iterations from the last solution, while the reference is the same."""
    cold_iterations: int = 12
    """Iterations from any other guess."""
    challenge_every: int = 3
    """Knots between tries of another guess."""

    open_loop_error: float = 0.003
    """A plan from rest plays without feedback while the pose and speed are this close to it."""
    lost_distance: float = 0.3
    """An error of position that feedback will not make good, so that a new plan is made."""
    lost_heading: float = 0.6
    """The same for the heading (rad)."""
    arriving_share: float = 0.25
    """The share of those two that is allowed once the plan's end is within the horizon."""
    lost_time: float = 6.0
    """How long the board may be `lost_distance` behind its plan before the job fails."""


TUNING = TrackerTuning()
