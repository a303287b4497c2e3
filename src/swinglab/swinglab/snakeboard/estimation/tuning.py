"""The Kalman filter's tuning."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FilterTuning:
    """Values without an SI unit are in the board's own units (see `model.scale`).

    Priors are standard deviations. So are noises and drifts, after one unit of time.
    """

    state_prior: float = 1.0
    """The doubt about each of x, y, theta and p, when the board is first located."""
    friction_prior: float = 0.02
    """The doubt about the coefficient of rolling friction."""
    gravity_prior: float = 0.15
    """The doubt about gravity along x and along y."""
    shape_prior: tuple[float, float, float] = (0.1, 0.15, 0.15)
    """The doubt about the logarithms of the length, the rotor's inertia and the rest's."""
    zero_prior: float = 0.02
    """The doubt about each steering zero (rad)."""
    track_prior: tuple[float, float] = (0.1, 0.05)
    """The first guess at the wheels' half track, and the doubt about it."""
    stamp_prior: float = 0.06
    """The doubt about how much older a pose is than its stamp (s)."""
    bias_prior: float = 0.02
    """The doubt about the gyro's bias."""
    sensor_prior: float = 0.03
    """Each sensor's noise, until it has been learned."""

    slip_noise: tuple[float, float] = (0.001, 0.01)
    """The position's process noise: at rest, and for each unit of speed."""
    heading_slip: float = 1.5
    """The heading's process noise, as a multiple of the position's."""
    momentum_noise: tuple[float, float, float] = (0.005, 0.01, 0.03)
    """The momentum's: at rest, for each unit of speed, and for each unit of acceleration."""
    drifts: tuple[float, ...] = (4e-4, 3e-3, 1e-3, 1e-3, 5e-4, 1e-4)
    """How fast friction, gravity, shape, zeros and stamp change at unit speed; the bias at any."""

    max_age: float = 1.5
    """How much older than the joints' state a measurement may be (s)."""
    sensor_memory: int = 50
    """About how many measurements a sensor's learned noise is the mean of."""
    outlier: float = 5.0
    """A larger innovation counts as this many standard deviations."""
    jump: float = 0.2
    """A pose that is this far from the last, in lengths or radians, was not ridden to."""
    lost: float = 0.4
    """When the poses have drifted this far from the filter's, it starts again from them."""
    surprise: float = 1.0
    """The acceleration by which the model may be wrong, between two poses."""
    copy_time: float = 0.5
    """For so long, a moving board's pose that equals the last is taken for a copy of it (s)."""
    frozen_speed: float = 0.25
    """At this speed, a pose that is copied for longer is a fault."""
    rolling_speed: float = 0.01
    """The least speed at which the board tells of the friction."""
    max_shape_error: float = 0.7
    """The bound on each of the shape's logarithms."""
    max_zero_error: float = 0.15
    """The bound on how far each steering zero is from the stated one (rad)."""
    half_tracks: tuple[float, float] = (0.01, 0.3)
    """The bounds on the wheels' half track."""
    notable: tuple[float, float] = (0.02, 0.03)
    """A zero (rad) and a stamp (s) that are found to be further off than this are reported."""
    dating_rate: float = 0.2
    """The least rate of a joint at which the poses tell of their stamps' offset."""
    extrapolation: float = 0.1
    """How far back from the filter's time a pose may be, if the stamps' offset has grown (s)."""
    negligible: float = 1e-3
    """Less friction, slope or offset counts as none, as do shape errors below ten times this."""


TUNING = FilterTuning()
