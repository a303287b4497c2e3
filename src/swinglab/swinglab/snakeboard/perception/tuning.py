"""The tuning of everything that is made of a lidar's scans."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PerceptionTuning:
    """Values are in SI units. They describe lidars and people, so they do not scale with the board.

    A pair of lengths is a length near the lidar, and what each metre of range adds to it.
    """

    reach: float = 15.0
    """Nothing further away is looked at."""
    unsure_reach: float = 0.5
    """The share of its range that a lidar shows free where it gives 0 or NaN for no return."""
    dropout: tuple[int, float] = (2, 0.07)
    """Up to so many beams in a row without a return, or so many radians of them, were lost."""
    fallen_silent: float = 0.5
    """A scan of nothing but 0 and NaN is a fault if near returns had just filled this angle."""
    heights: tuple[float, float] = (0.03, 1.7)
    """A tilted beam shows obstacles only between these heights."""
    steepest: float = 0.35
    """The sine of the largest tilt at which a scan is still used."""
    body_margin: float = 1.04
    """Returns from within so many times `board.radius` are of the board itself."""
    extrapolation: float = 0.03
    """A scan that ends further ahead of the estimate than this waits for it."""
    oldest: float = 1.0
    """An older scan is not used."""

    tolerance: tuple[float, float] = (0.07, 0.01)
    """A return that is so near a known obstacle is of that obstacle."""
    bump: float = 0.08
    """A wall that is this much further out than that is still no mover."""
    timing_error: float = 0.005
    """How far off a beam's time may be. It widens that tolerance while the board turns."""
    match_scale: tuple[float, float] = (0.06, 0.012)
    """A return that is much further than this from a wall hardly counts in the alignment."""
    match_noise: float = 0.05
    """The standard deviation of a return's distance from its wall."""
    pose_prior: tuple[float, float] = (0.05, 0.05)
    """The doubt about a scan's place and heading before it is aligned."""
    heading_search: float = 0.24
    """How far either way a heading is sought for a scan that fits badly."""
    settling_time: float = 2.0
    """A misfit that lasts longer than this is the map's error, and a shorter one the pose's."""
    largest_offset: tuple[float, float] = (0.3, 0.12)
    """The distance and the angle by which the map may be out of place."""

    clearing_scans: float = 2.0
    """So many scans must see through an obstacle to clear it, and more where beams are sparse."""
    redraw_period: float = 0.5
    """Changes that are not urgent go into the floor this often."""
    urgent_range: float = 5.0
    """Any obstacle that is this near is urgent."""
    opening_range: float = 10.0
    """Unknown cells become free up to this range."""
    open_floor_cells: int = 2_000_000
    """A floor without a map gets coarser cells if it would otherwise have more than this."""

    link: float = 0.13
    """Neighbouring returns are of one thing if they are this near, plus twice their spacing."""
    person_radius: float = 0.25
    """The radius of a mover until it has been measured, and the least of one that has moved."""
    person_width: float = 0.75
    """Anything wider is furniture or a wall, unless it moves."""
    leg_width: float = 0.28
    """Narrower things that stand close together are taken for one thing's legs."""
    range_noise: float = 0.015
    """The standard deviation of a range."""
    pose_noise: tuple[float, float] = (0.006, 0.002)
    """That of a mover's place, which is due to the board's own pose."""
    stride_noise: float = 0.06
    """That of the place of a thing that is not round, such as two legs that swing."""
    speed_prior: float = 0.8
    """That of each component of a new mover's velocity."""
    accelerations: tuple[float, float] = (0.8, 8.0)
    """That of its acceleration: while it walks steadily, and while it starts, stops or turns."""
    manoeuvre_chance: float = 0.04
    """How likely it is to do the latter between two scans."""
    top_speed: float = 3.5
    """A track that is faster than this has hopped from one thing to another."""
    look_back: float = 0.5
    """A thing is seen to move by comparing a scan with one that is this much older."""
    wander: float = 0.5
    """How far the velocity of a mover that is out of sight strays in a second."""
    standing_time: float = 2.0
    """What has stood for so long goes into the floor."""
    standing_room: float = 0.15
    """What stays within this distance stands."""
    intrusion: float = 0.25
    """Somebody is within the board's circle if they newly blind so much of the scan (rad)."""
    occlusion_time: float = 3.0
    """For so long a mover is kept while it is out of sight."""
    settled_time: float = 10.0
    """What has stood for so long stays in the floor when it goes out of sight."""

    sight_memory: tuple[float, float] = (1.0, 3.0)
    """For how long a place counts as seen: behind an obstacle, and behind a mover or the lidar."""
    hiding_width: float = 0.4
    """A narrower shadow hides nobody."""


TUNING = PerceptionTuning()
