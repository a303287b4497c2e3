"""How the kernel's parts pass numbers to each other.

Arrays with a column for each rollout have it on their last axis, and `b` is a block of columns.
Forces, torques and inertias are divided by the rollout's mass factor, so the links' masses are the
same in every lane.
"""

from typing import NamedTuple

from numba import njit

inlined = njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True)

# `work` by link, where each of these is a vector's first row: the link itself, its spin, the
# contacts' force and their torque about its pivot, and the parts of its end's acceleration and of
# its own angular one that come from velocities.
R, W, F, N, C, BETA = range(0, 18, 3)
# `work` by joint: its axis and its response, as vectors; its free acceleration, its net torque, and
# its inertia with the implicit damping; the weight that it bears, and its friction while it slides.
S, A, B = range(18, 27, 3)
U, NET, E, WEIGHT, SLIDE = range(27, 32)
WORK_ROWS = 32
# The tendons borrow rows that the dynamics fill only afterwards. By joint: its angle's cosine and
# sine, and a tendon's lever. By link: that tendon's capstan ratio, and its tension if it is held.
COS, SIN, LEVER, RATIO, HELD = range(A, A + 5)

# `traits`, in which rollouts may differ. LIGHTNESS is one over the mass factor.
STRENGTH, FRICTION, LIGHTNESS, DAMPING, PAYLOAD, GAIN, DRY_FRICTION = range(7)
SPRINGS, TENDON_FRICTION, PUSH = range(7, 10)

# An obstacle's state has the first two of these, and the base's has all. TURN is a quaternion
# (w, x, y, z), or for a planar tail an angle.
PLACE, VELOCITY, SPIN, TURN = range(0, 12, 3)
BASE_ROWS = 13


class Settings(NamedTuple):
    """What is the same for all rollouts of a batch."""

    full: bool
    servo: bool
    geared: bool
    rubbing: bool  # whether any tendon's guides have friction
    step: float
    drive_start: float
    mount_angle: float
    lift: tuple[float, float, float]  # the opposite of gravity
    torque_share: float
    speed_limit: float  # 0 for none
    body_mass: float  # 0 for a base that is fixed
    body_inertia: float
    free_from: int  # the step at which the body is let go
    large_record: bool  # too large for the caches
