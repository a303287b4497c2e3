"""The arm, the impact and the flight, compiled by Numba.

Notation: `m` is a record from `build_constants`; an arm state is (q1, q2, w1, w2, i1, i2), the true
angles, rates and currents; a ball state is (x, y, vx, vy, spin), with spin anticlockwise like the
angles.
"""

import math

from numba import njit

from swinglab.arrays import Array
from swinglab.batter.model.constants import GRAVITY, Constants
from swinglab.batter.model.rig import Pair

Arm = tuple[float, float, float, float, float, float]
BallState = tuple[float, float, float, float, float]

CREEP_RATE = 0.02
"""Dry friction grows smoothly from zero to its full value around this rate, in rad/s."""
MOTION_STEP = 0.002
"""The time between the rows of a swing's motion."""
LEAST_FORWARD_SPEED = 0.3
_PLANT_STEP = 0.00025

compiled = njit(cache=True, nogil=True)


@compiled
def mass_matrix(m: Constants, q2: float) -> tuple[float, float, float]:
    """M11, M12 and M22, with the rotors as the belts reflect them."""
    upper = m.inertia1 + m.mass1 * m.centre1**2 + m.mass2 * m.length1**2
    bat = m.inertia2 + m.mass2 * m.centre2**2
    coupling = m.mass2 * m.length1 * m.centre2 * math.cos(q2)
    return upper + bat + 2 * coupling + m.rotor1, bat + coupling, bat + m.rotor2


@compiled
def bias_torques(m: Constants, q1: float, q2: float, w1: float, w2: float) -> Pair:
    """The torques that gravity and the Coriolis and centrifugal forces take."""
    bat = GRAVITY * m.mass2 * m.centre2 * math.sin(q1 + q2)
    upper = GRAVITY * (m.mass1 * m.centre1 + m.mass2 * m.length1) * math.sin(q1)
    h = m.mass2 * m.length1 * m.centre2 * math.sin(q2)
    return upper + bat - h * w2 * (2 * w1 + w2), bat + h * w1 * w1


@compiled
def solve_2x2(m11: float, m12: float, m22: float, b1: float, b2: float) -> Pair:
    """Solve a symmetric system of two equations."""
    determinant = m11 * m22 - m12 * m12
    return (m22 * b1 - m12 * b2) / determinant, (m11 * b2 - m12 * b1) / determinant


@compiled
def _accelerations(m: Constants, arm: Arm, dt: float) -> Pair:
    """Friction is taken at the rates that the joints have `dt` later, which keeps it stable."""
    q1, q2, w1, w2, i1, i2 = arm
    m11, m12, m22 = mass_matrix(m, q2)
    bias1, bias2 = bias_torques(m, q1, q2, w1, w2)
    d1 = m.viscous1 + m.dry1 / math.sqrt(w1 * w1 + CREEP_RATE**2)
    d2 = m.viscous2 + m.dry2 / math.sqrt(w2 * w2 + CREEP_RATE**2)
    torque1, torque2 = m.gain1 * i1 - bias1 - d1 * w1, m.gain2 * i2 - bias2 - d2 * w2
    return solve_2x2(m11 + dt * d1, m12, m22 + dt * d2, torque1 + m.push1, torque2 + m.push2)


@compiled
def step_arm(m: Constants, arm: Arm, u1: float, u2: float, dt: float) -> Arm:
    """One midpoint step, while the currents lag behind the commands `u1` and `u2`."""
    q1, q2, w1, w2, i1, i2 = arm
    decay = math.exp(-dt / m.lag)
    mean = (1 - decay) * m.lag / dt
    j1, j2 = u1 + (i1 - u1) * mean, u2 + (i2 - u2) * mean
    h = dt / 2
    a1, a2 = _accelerations(m, (q1, q2, w1, w2, j1, j2), h)
    a1, a2 = _accelerations(m, (q1 + h * w1, q2 + h * w2, w1 + h * a1, w2 + h * a2, j1, j2), 0.0)
    q1, q2 = q1 + dt * (w1 + h * a1), q2 + dt * (w2 + h * a2)
    return q1, q2, w1 + dt * a1, w2 + dt * a2, u1 + (i1 - u1) * decay, u2 + (i2 - u2) * decay


@compiled
def _nearest(
    m: Constants, link: int, q1: float, q2: float, x: float, y: float
) -> tuple[float, ...]:
    """The ball's gap to a link (1 or 2), how far along it that is, and the normal to the ball."""
    angle, length, radius = q1, m.length1, m.radius1
    y -= m.shoulder_y
    if link == 2:
        x, y = x - length * math.sin(q1), y + length * math.cos(q1)
        angle, length, radius = q1 + q2, m.length2, m.radius2
    ex, ey = math.sin(angle), -math.cos(angle)
    along = min(max(x * ex + y * ey, 0.0), length)
    x, y = x - along * ex, y - along * ey
    distance = max(math.sqrt(x * x + y * y), 1e-12)
    return distance - radius - m.ball_radius, along, x / distance, y / distance


@compiled
def collide(
    m: Constants, link: int, arm: Arm, ball: BallState, wait: float
) -> tuple[Arm, BallState]:
    """Exchange an impulse, with Newton's restitution and Coulomb's friction.

    That happens once the two have been closing for `wait` since they touched. A soft ball acts
    like an impulse halfway through its contact, by when the bat has turned further.
    """
    q1, q2, w1, w2, i1, i2 = arm
    x, y, vx, vy, spin = ball
    gap, _, nx, ny = _nearest(m, link, q1, q2, x, y)
    # The lever of the contact point about each joint, along the normal n and the tangent (-ny, nx).
    rx, ry = x - m.ball_radius * nx, y - m.ball_radius * ny - m.shoulder_y
    n1, t1, n2, t2 = rx * ny - ry * nx, rx * nx + ry * ny, 0.0, 0.0
    if link == 2:
        rx, ry = rx - m.length1 * math.sin(q1), ry + m.length1 * math.cos(q1)
        n2, t2 = rx * ny - ry * nx, rx * nx + ry * ny
    closing = vx * nx + vy * ny - n1 * w1 - n2 * w2
    if closing >= 0 or gap > closing * wait:
        return arm, ball
    slip = vy * nx - vx * ny - m.ball_radius * spin - t1 * w1 - t2 * w2
    m11, m12, m22 = mass_matrix(m, q2)
    an1, an2 = solve_2x2(m11, m12, m22, n1, n2)
    at1, at2 = solve_2x2(m11, m12, m22, t1, t2)
    # The change in the relative velocity for a unit impulse.
    knn = 1 / m.ball_mass + n1 * an1 + n2 * an2
    knt = n1 * at1 + n2 * at2
    ktt = (1 + 1 / m.ball_inertia_ratio) / m.ball_mass + t1 * at1 + t2 * at2
    rebound = -(1 + m.restitution) * closing
    pn, pt = solve_2x2(knn, knt, ktt, rebound, -m.grip * slip)
    if abs(pt) > m.friction * pn:
        ratio = math.copysign(m.friction, pt)
        pn = rebound / (knn + ratio * knt)
        pt = ratio * pn
    vx, vy = vx + (pn * nx - pt * ny) / m.ball_mass, vy + (pn * ny + pt * nx) / m.ball_mass
    spin -= pt / (m.ball_inertia_ratio * m.ball_mass * m.ball_radius)
    arm = q1, q2, w1 - pn * an1 - pt * at1, w2 - pn * an2 - pt * at2, i1, i2
    return arm, (x, y, vx, vy, spin)


@compiled
def step_ball(drag: float, ball: BallState, dt: float) -> BallState:
    """One midpoint step of flight, with drag that grows with the square of the speed."""
    x, y, vx, vy, spin = ball
    loss = drag * math.sqrt(vx * vx + vy * vy)
    ux, uy = vx - dt / 2 * loss * vx, vy - dt / 2 * (loss * vy + GRAVITY)
    loss = drag * math.sqrt(ux * ux + uy * uy)
    return x + dt * ux, y + dt * uy, vx - dt * loss * ux, vy - dt * (loss * uy + GRAVITY), spin


@compiled
def advance(
    m: Constants, arm: Arm, ball: BallState, free: bool, u1: float, u2: float, seconds: float
) -> tuple[Arm, BallState, bool]:
    """Move the arm, and the ball if it is `free`. Also says whether they touched."""
    steps = math.ceil(seconds / _PLANT_STEP)
    touched = False
    for _ in range(steps):
        arm = step_arm(m, arm, u1, u2, seconds / steps)
        if free:
            ball = step_ball(m.drag, ball, seconds / steps)
            for link in range(1, 3):
                if _nearest(m, link, arm[0], arm[1], ball[0], ball[1])[0] < 0:
                    arm, ball = collide(m, link, arm, ball, m.contact_time / 2)
                    touched = True
    return arm, ball, touched


@compiled
def _meeting(m: Constants, motion: Array, row: float, drop_time: float) -> tuple[Arm, BallState]:
    """The arm at a fractional row of its motion, and the ball, falling with drag, at that time."""
    k = min(int(row), len(motion) - 2)
    a, b = k + 1 - row, row - k
    q1 = a * motion[k, 0] + b * motion[k + 1, 0] + m.zero1
    q2 = a * motion[k, 1] + b * motion[k + 1, 1] + m.zero2
    w1, w2 = a * motion[k, 2] + b * motion[k + 1, 2], a * motion[k, 3] + b * motion[k + 1, 3]
    t = max(drop_time + row * MOTION_STEP, 0.0)
    drag = max(m.drag, 1e-6)
    s = t * math.sqrt(GRAVITY * drag)
    y, vy = m.drop_y - math.log(math.cosh(s)) / drag, -math.sqrt(GRAVITY / drag) * math.tanh(s)
    return (q1, q2, w1, w2, 0.0, 0.0), (m.drop_x, y, 0.0, vy, 0.0)


@compiled
def strike(m: Constants, motion: Array, drop_time: float) -> tuple[float, BallState]:
    """Where along the bat a ball dropped `drop_time` before the motion is hit, and how it leaves.

    The place is NaN if the bat misses, or if the upper arm is in the way.
    """
    row, last_row, last_gap = 0.0, 0.0, 0.0
    arm, ball = _meeting(m, motion, row, drop_time)
    while row < len(motion) - 1:
        arm, ball = _meeting(m, motion, row, drop_time)
        gap = _nearest(m, 2, arm[0], arm[1], ball[0], ball[1])[0]
        if gap < 0 < last_gap:
            row -= (row - last_row) * gap / (gap - last_gap)
            row += m.contact_time / 2 / MOTION_STEP
            arm, ball = _meeting(m, motion, row, drop_time)
            along = _nearest(m, 2, arm[0], arm[1], ball[0], ball[1])[1]
            return along, collide(m, 2, arm, ball, 0.0)[1]
        last_row, last_gap = row, gap
        gap = min(gap, _nearest(m, 1, arm[0], arm[1], ball[0], ball[1])[0])
        if gap <= 0:
            break
        # Skip the rows in which even twice the present speeds could not close the gap.
        speed = 1 - ball[3] + abs(arm[2]) * (m.length1 + m.length2) + abs(arm[3]) * m.length2
        row += min(max(math.floor(gap / (2 * speed * MOTION_STEP)), 1), 10)
    return math.nan, ball


@compiled
def arrival_height(drag: float, ball: BallState, distance: float) -> float:
    """The height at x = `distance` as if there were no floor, or -inf if it never gets there."""
    for _ in range(200):
        if ball[2] < LEAST_FORWARD_SPEED:
            break
        left = (distance - ball[0]) / ball[2]
        if abs(left) < 1e-4:
            return ball[1] + left * ball[3]
        ball = step_ball(drag, ball, min(left, 0.025))
    return -math.inf
