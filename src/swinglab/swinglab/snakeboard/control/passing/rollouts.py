"""The local planner's kernel: a unicycle rides each manoeuvre along the route, and is priced.

A row of a rollout is x, y, the direction of travel, the speed, and the way that remains.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from swinglab.arrays import Array
from swinglab.snakeboard.control.ilqr import Obstacles, clearance
from swinglab.snakeboard.control.passing.tuning import PassingTuning

X, Y, DIRECTION, SPEED, REMAINING = range(5)
HEADING, LEFT, RIGHT, ROOM, FASTEST = range(2, 7)
"""A route's columns after x and y: how far the board may move to each side, and so on."""
PERSON = 0.25
"""The radius of somebody who is hidden (m)."""
_LEAST_REACH = 0.4
"""A rollout steers for a place that is at least so many of the board's lengths ahead."""
_STRIDE = 0.5
"""Somebody who stops first walks on for about this long (s)."""


class Scene(NamedTuple):
    """What the board can do, and what is around it, at the rollouts' start. It is in SI units.

    Attributes:
        movers: A row for each: x, y, two velocities, the time until it meets a wall, the distance
            of contact, the least spread, the error of the velocities, and a factor on the spread.
        edges: The places from behind which somebody could step out.
        stood: For how long the board has been standing.
    """

    tuning: PassingTuning
    dt: float
    length: float
    time: float
    radius: float
    thrust: float
    obstacles: Obstacles
    movers: Array
    edges: Array
    stood: float


class Lane(NamedTuple):
    """The route's points, of which the board has `reached` one, and must pass those of `via`."""

    points: Array
    spacing: float
    reached: int
    via: Array
    top_speed: float


@njit(cache=True, nogil=True)
def measure_room(obstacles: Obstacles, points: Array, widest: float) -> None:
    """Fill in each point's clearance, and how far to each side the wanted clearance reaches."""
    for point in points:
        point[ROOM] = point[LEFT] = point[RIGHT] = widest
        if not obstacles.side:
            continue
        room = clearance(obstacles, point[X], point[Y])
        point[ROOM], wanted = room - obstacles.least, min(room, obstacles.wanted)
        for column, side in ((LEFT, 1), (RIGHT, -1)):
            dx, dy = -side * math.sin(point[HEADING]), side * math.cos(point[HEADING])
            reach, stride = 0.0, widest / 40
            while reach < widest:
                further = reach + stride
                if clearance(obstacles, point[X] + further * dx, point[Y] + further * dy) < wanted:
                    break
                reach = further
            point[column] = reach


@njit(cache=True, nogil=True)
def corner_speed(s: Scene, x: float, y: float, direction: float) -> float:
    """The top speed that the shadows ahead allow."""
    nearest, cos, sin = math.inf, math.cos(direction), math.sin(direction)
    for i in range(len(s.edges)):
        dx, dy = s.edges[i, X] - x, s.edges[i, Y] - y
        if dx * cos + dy * sin > -PERSON:
            nearest = min(nearest, dx * dx + dy * dy)
    room = max(math.sqrt(nearest) - s.radius - PERSON, 0.0)
    return s.tuning.corner_speed + s.tuning.corner_gain * room


@njit(cache=True, nogil=True)
def danger(s: Scene, rows: Array, may_stand: bool) -> float:
    """The price of the worst moment with each mover, added up.

    Unless the board `may_stand` in somebody's way, that has a price too.
    """
    tuning, total = s.tuning, 0.0
    for i in range(len(s.movers)):
        x, y, vx, vy, walks_for, contact, least, speed_error, caution = s.movers[i]
        worst, stood = 0.0, s.stood
        for k in range(2, len(rows), 2):
            t, speed, dx, dy = k * s.dt, rows[k, SPEED], rows[k, X] - x, rows[k, Y] - y
            stood = 0.0 if speed else stood + 2 * s.dt
            exposed = min(t, tuning.reaction + speed / s.thrust)
            spread = least + (speed_error + tuning.swerving * exposed) * exposed + tuning.fading * t
            ux, uy = speed * math.cos(rows[k, DIRECTION]), speed * math.sin(rows[k, DIRECTION])
            abreast = (dx * vx + dy * vy) / (vx * vx + vy * vy + 1e-9)
            on = min(max(abreast, t), t + min(t, tuning.headway), walks_for)
            spread, stride = caution * spread, min(t, _STRIDE)
            toward = (dx * vx + dy * vy) / math.sqrt(dx * dx + dy * dy + 1e-9)
            wider = spread * (1 + tuning.veering * toward) if toward > 0 else spread
            chance = _nearness(s, dx - vx * on, dy - vy * on, ux - vx, uy - vy, contact, wider)
            halted = _nearness(s, dx - vx * stride, dy - vy * stride, ux, uy, contact, spread)
            harm = min(speed / 0.2, 1.0) * (0.7 + 0.3 * speed)
            if not may_stand:
                harm += tuning.stopping_share if stood < tuning.noticed else tuning.standing_share
            chance = max(chance, tuning.halting_share * halted)
            worst = max(worst, chance * harm * math.exp(-t / tuning.discount))
        total += worst
    return tuning.contact_price * total


@register_jitable
def _nearness(
    s: Scene, dx: float, dy: float, ux: float, uy: float, contact: float, spread: float
) -> float:
    """From the board's place and velocity as a mover sees them, to how likely a contact is.

    Within a contact it still grows, so that the least bad manoeuvre wins.
    """
    distance = math.sqrt(dx * dx + dy * dy)
    gap = distance - contact
    if gap <= 0:
        return 1 - gap / spread / 4
    if gap > 12 * spread:
        return 0.0
    opening = (dx * ux + dy * uy) / distance
    is_leaving = gap > s.tuning.elbow_room and opening > 0.3 * math.sqrt(ux * ux + uy * uy)
    return math.exp(-gap / spread) * (s.tuning.leaving_share if is_leaving else 1.0)


@njit(cache=True, nogil=True)
def roll(s: Scene, lane: Lane, start: Array, manoeuvre: Array, rows: Array) -> float:
    """Ride one manoeuvre into `rows`, by pure pursuit, and return its cost without the danger.

    A manoeuvre is an offset to the left of the route and for how long that is kept, a share of the
    top speed and from when until when that is kept, and 1 to go on or -1 to set off the other way.
    """
    tuning, points, last = s.tuning, lane.points, len(lane.points) - 1
    offset, aside_for, share, slow_from, slow_until, way = manoeuvre
    x, y, direction, speed = start[X], start[Y], start[DIRECTION], start[SPEED]
    if way < 0:
        direction, speed = direction + math.pi, 0.0
    index, passed, behind, scraping, plugs, has_stood = lane.reached, 0, 0.0, 0.0, False, False
    first_room = clearance(s.obstacles, x, y) - s.radius if s.obstacles.side else 0.0
    for k in range(len(rows)):
        index, passed, stop = _advanced(s, lane, index, passed, x, y, speed)
        ahead, aside = (stop - index) * lane.spacing, _distance(points, index, x, y)
        remaining = (last - stop) * lane.spacing + math.hypot(ahead, aside)
        rows[k, X], rows[k, Y], rows[k, DIRECTION], rows[k, SPEED] = x, y, direction, speed
        rows[k, REMAINING], behind = remaining, behind + remaining

        reach = _LEAST_REACH * s.length + tuning.pursuit * s.time * speed
        aim = points[min(index + int(reach / lane.spacing), stop)]
        shift = min(max(offset, -aim[RIGHT]), aim[LEFT]) if k * s.dt < aside_for else 0.0
        dx = aim[X] - shift * math.sin(aim[HEADING]) - x
        dy = aim[Y] + shift * math.cos(aim[HEADING]) - y
        error = (math.atan2(dy, dx) - direction + math.pi) % math.tau - math.pi
        wanted = lane.top_speed * (share if slow_from <= k * s.dt < slow_until else 1.0)
        wanted = min(wanted, points[index, FASTEST], corner_speed(s, x, y, direction))
        if ahead < reach and stop == last:
            left = max(math.hypot(dx, dy) - _LEAST_REACH / 2 * s.length, 0.0)
            wanted = min(wanted, math.sqrt(tuning.slowing * s.thrust * left))
        speed, turn = _steered(s, speed, wanted, error)
        x += speed * s.dt * math.cos(direction + turn / 2)
        y += speed * s.dt * math.sin(direction + turn / 2)
        direction += turn

        if s.obstacles.side and speed:
            room, has_stood = clearance(s.obstacles, x, y) - s.radius, False
            scraping += _scraping(s, room, first_room, points[index, ROOM], speed)
        elif s.obstacles.side and not has_stood and remaining > s.length:
            plugs, has_stood = plugs or _plugs(s, x, y, points[index, HEADING]), True
    # A second that is lost at once adds about one to the last row, and a half to their mean.
    delay = (behind / len(rows) + rows[-1, REMAINING]) / 1.5 / lane.top_speed
    walls = tuning.plugging_price * plugs + tuning.wall_price * scraping * s.dt / s.length
    return float(delay + walls)


@register_jitable
def _advanced(
    s: Scene, lane: Lane, index: int, passed: int, x: float, y: float, speed: float
) -> tuple[int, int, int]:
    """The route's nearest point, how many waypoints are passed, and the next point to be met."""
    points, last = lane.points, len(lane.points) - 1
    stop = lane.via[passed] if passed < len(lane.via) else last
    is_due = passed < len(lane.via) and stop - index < s.length / lane.spacing
    if is_due and _distance(points, stop, x, y) < max(0.1 * s.length, speed * s.dt):
        index, passed = stop, passed + 1
        stop = lane.via[passed] if passed < len(lane.via) else last
    while index < stop and _distance(points, index + 1, x, y) <= _distance(points, index, x, y):
        index += 1
    return index, passed, stop


@register_jitable
def _steered(s: Scene, speed: float, wanted: float, error: float) -> tuple[float, float]:
    """The speed after a step and the turn during it. A large error of direction slows it down."""
    tuning, most = s.tuning, s.thrust * s.dt
    fastest_turn = min(tuning.turning / s.time, tuning.cornering * s.thrust / (speed + 1e-9))
    turn = min(max(3 * error / s.time, -fastest_turn), fastest_turn) * s.dt
    if not wanted:
        turn *= min(speed * s.time / s.length, 1.0)
    change = wanted * max(math.cos(error), 0.2) - speed
    slowing = tuning.slowing if wanted else tuning.braking
    return speed + min(max(change, -slowing * most), tuning.speeding * most), turn


@register_jitable
def _scraping(s: Scene, room: float, first_room: float, route_room: float, speed: float) -> float:
    """By how much a wall is too near (m). A contact counts many times, unless it began so."""
    wanted = min(0.1 * s.length + 0.15 * s.time * speed, 0.8 * route_room)
    return max(wanted - room, 0.0) + 30 * max(min(first_room, 0.02 * s.length) - room, 0.0)


@register_jitable
def _plugs(s: Scene, x: float, y: float, heading: float) -> bool:
    """Whether a board that stood there would leave people no way round it, on either side."""
    needed = 1.2 * PERSON
    for side in (-1, 1):
        room = math.inf
        for angle in (heading + side * 1.1, heading + side * math.pi / 2, heading + side * 2.0):
            dx, dy = (s.radius + needed) * math.cos(angle), (s.radius + needed) * math.sin(angle)
            room = min(room, clearance(s.obstacles, x + dx, y + dy))
        if room > needed:
            return False
    return True


@register_jitable
def _distance(points: Array, index: int, x: float, y: float) -> float:
    return math.sqrt((points[index, X] - x) ** 2 + (points[index, Y] - y) ** 2)


@njit(cache=True, nogil=True)
def best(
    s: Scene, lane: Lane, start: Array, manoeuvres: Array, extras: Array, rows: Array
) -> tuple[int, float]:
    """Which manoeuvre is cheapest, with its extra cost, and its danger. `rows` has its rollout."""
    chosen, lowest, its_danger = 0, math.inf, 0.0
    for i in np.argsort(extras):
        cost = extras[i] + roll(s, lane, start, manoeuvres[i], rows)
        risk = danger(s, rows, False) if cost < lowest else 0.0
        if cost + risk < lowest:
            chosen, lowest, its_danger = i, cost + risk, risk
    roll(s, lane, start, manoeuvres[chosen], rows)
    return chosen, its_danger
