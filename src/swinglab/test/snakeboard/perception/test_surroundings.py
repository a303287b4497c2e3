"""What is made of scans. They come from a ray caster of this file's own, on a scripted path."""

import math
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from swinglab.snakeboard import Map, PlannerParameters, SimulatorParameters, State
from swinglab.snakeboard.contract import Odometry, Scan
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.maps.occupancy import OCCUPIED, UNKNOWN, distance_field, padded, redrawn
from swinglab.snakeboard.perception.surroundings import Surroundings
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop

ANGLES = np.linspace(-math.pi, math.pi, 720, endpoint=False)


def box(centre, length, width):
    corners = (
        centre + (np.array([-1, 1, 1, -1]) * length + np.array([-1j, -1j, 1j, 1j]) * width) / 2
    )
    return list(zip(corners, np.roll(corners, -1), strict=True))


def drawn(*boxes, half=(6.05, 4.05), cell=0.05):
    """A map with walls of one cell all round, and these boxes."""
    x, y = (np.arange(-each + cell / 2, each, cell) for each in half)
    cells = np.full((len(y), len(x)), OCCUPIED)
    cells[1:-1, 1:-1] = 0
    for centre, length, width in boxes:
        inside = np.abs(y - centre.imag) < width / 2, np.abs(x - centre.real) < length / 2
        cells[np.ix_(*inside)] = OCCUPIED
    return Map(cells, cell, State(-half[0], -half[1]))


WALLS, ROOM = box(0, 12, 8), drawn()


def mount(x=0.0, y=0.0, z=0.2, turns=(0, 0, 0)):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xyz", turns).as_matrix(), (x, y, z)
    return pose


class Scene:
    """`discs(t)` gives centres and radii, and `path(t)` the board's place and heading."""

    def __init__(self, given=ROOM, walls=WALLS, discs=lambda t: [], path=lambda t: (0 * t, 0 * t)):
        self.walls, self.discs, self.path, self.time = list(walls), discs, path, 0.0
        self.angles, self.mount, self.beam_time, self.nothing = ANGLES, mount(), 0.0, math.inf
        self.pose_error, self.random = np.zeros(3), np.random.default_rng(0)
        self.estimator = SimpleNamespace(
            starts=1, ready=True, estimate=SimpleNamespace(time=0.0), poses_at=self.poses_at
        )
        self.seen = Surroundings(self.estimator, 0.5)
        self.seen.map = given

    def poses_at(self, times):
        places, headings = self.path(times)
        return np.c_[places.real, places.imag, headings] + self.pose_error

    def scan(self):
        times = self.time + self.beam_time * np.arange(len(self.angles))
        places, headings = self.path(times)
        x, y, z = self.mount[:3, :2] @ (np.cos(self.angles), np.sin(self.angles))
        origins = places + complex(*self.mount[:2, 3]) * np.exp(1j * headings)
        rays = (x + 1j * y) * np.exp(1j * headings)
        with np.errstate(all="ignore"):
            ranges = np.where(z < -1e-9, self.mount[2, 3] / -z, math.inf)
            for a, b in self.walls:
                a, b = (a - origins) / rays, (b - origins) / rays
                along = a.real - a.imag * (b - a).real / (b - a).imag
                ranges = np.where(
                    (a.imag * b.imag < 0) & (along > 0), np.fmin(ranges, along), ranges
                )
            for centre, radius in self.discs(times):
                at = (centre - origins) / rays
                along = at.real - np.sqrt((radius / np.abs(rays)) ** 2 - at.imag**2)
                ranges = np.where(along > 0, np.fmin(ranges, along), ranges)
        ranges += self.random.normal(0, 0.01, len(ranges))
        ranges[ranges > 12] = self.nothing
        return Scan(self.time, self.angles, ranges, 0.05, 12.0, self.mount, self.beam_time)

    def play(self, duration, spoil=lambda ranges: None):
        """Yield after each scan."""
        for _ in range(round(duration * 10)):
            self.time += 0.1
            self.estimator.estimate.time = self.time + 0.1
            spoil((scan := self.scan()).ranges)
            self.seen.hear(scan)
            yield self.seen

    def run(self, duration, spoil=lambda ranges: None):
        return list(self.play(duration, spoil))[-1]


def room(seen, place):
    return seen.floor.clearance((place.real, place.imag))[0]


def sees(seen, place):
    return seen.sight.sees(np.array([[place.real, place.imag]]))[0]


def nearest(seen, place):
    """How far the nearest mover is from a place, its velocity and its row."""
    gaps = np.abs(seen.movers.places @ (1, 1j) - place)
    return gaps.min(), seen.movers.velocities[gaps.argmin()] @ (1, 1j), gaps.argmin()


def spinning(t):
    return -2 + 1.5 * t + 0.2j * np.sin(3 * t), 3.5 * t


@pytest.mark.parametrize(
    ("pose", "angles"),
    [
        (mount(), ANGLES),
        (mount(0.3, -0.1, turns=(0, 0, 2)), ANGLES[::-1]),
        (mount(-0.2, 0.1, turns=(math.pi, 0, -1)), ANGLES + math.pi),
        (mount(0.2, 0, 0.3, turns=(0, 0.05, 0)), ANGLES[90:-90]),
    ],
    ids=["plain", "reversed", "upside down", "tilted, 270 degrees"],
)
def test_a_spinning_board_finds_a_crate_and_nothing_else(pose, angles):
    def rotor(t):
        place, heading = spinning(t)
        return [(place + 0.4j * np.exp(1j * (heading + 5 * t)), 0.05)]

    scene = Scene(walls=WALLS + box(1 + 2j, 1.5, 1), discs=rotor, path=spinning)
    scene.mount, scene.angles, scene.beam_time = pose, angles, 0.1 / 720
    for seen in scene.play(2.5):
        assert not seen.movers.velocities.any()
    rows, columns = np.nonzero(seen.floor.cells != ROOM.cells)
    assert np.abs(columns * 0.05 - 6.025 - 1).max() < 0.85
    assert np.abs(rows * 0.05 - 4.025 - 2).max() < 0.6
    assert max(room(seen, x + 1.5j) for x in (0.4, 1, 1.6)) < 0.08


def test_the_floor_that_a_tilted_lidar_hits_is_no_obstacle_and_ends_the_sight():
    scene = Scene()
    scene.mount = mount(turns=(0, 0.06, 0))
    seen = scene.run(0.5)
    assert seen.floor is ROOM
    assert not len(seen.movers.places)
    assert sees(seen, 2.5)
    assert not sees(seen, 4)
    assert sees(seen, -5)


def test_a_crate_is_an_obstacle_at_once_and_until_it_is_seen_through():
    scene = Scene(drawn((-3 + 0j, 1, 1)), WALLS + box(3, 1, 1.2))
    assert room(scene.run(0.1), 2.5) < 0.05
    scene.angles = ANGLES[:200]
    assert room(scene.run(4), 2.5) < 0.05
    scene.angles, scene.walls = ANGLES, WALLS
    seen = scene.run(0.8)
    assert room(seen, 2.5) > 3
    assert room(seen, -3) == 0


@pytest.mark.parametrize("nothing", [math.inf, math.nan, 0.0, 13.0])
def test_lost_beams_neither_clear_nor_pierce_and_a_large_hall_is_free(nothing):
    scene = Scene(None, box(3, 0.1, 2))
    scene.nothing = nothing
    cells = scene.run(0.3).floor.cells

    def lose(ranges):
        ranges[scene.random.random(len(ranges)) < 0.1] = nothing

    for seen in scene.play(2, lose):
        assert (seen.floor.cells >= cells).all()
        assert not any(sees(seen, 4 + 1j * y) for y in np.linspace(-1, 1, 20))
        assert all(sees(seen, each) for each in (2.5, -5, 5j))


@pytest.mark.parametrize(("value", "given"), [(-math.inf, None), (0.01, None), (math.nan, ROOM)])
def test_a_blind_sector_is_not_seen(value, given):
    seen = Scene(given).run(0.3, lambda ranges: ranges[480:600].fill(value))
    assert sees(seen, -2j)
    assert not sees(seen, 2j)
    assert not len(seen.movers.places)


def test_unusable_scans_are_not_heard_and_say_why():
    scene = Scene(None)
    seen, good = scene.run(0.3), scene.scan()._replace(time=0.35)
    for change, reason in (
        ({"ranges": 0 * good.ranges}, "lost all"),
        ({"ranges": np.full(720, -math.inf)}, "no beam"),
        ({"ranges": good.ranges[:9]}, "9 ranges"),
        ({"angles": 0 * ANGLES}, "angles"),
        ({"mount": mount(turns=(0, 1, 0))}, "tilted"),
        ({"time": 60.0}, "after"),
        ({"time": -60.0}, "before"),
    ):
        seen.hear(good._replace(**change))
        assert reason in seen.problem
        assert seen.heard_at == pytest.approx(0.3)
    seen.hear(good)
    assert not seen.problem
    assert seen.heard_at == 0.35


def test_a_scan_waits_for_its_pose():
    scene = Scene()
    scene.seen.hear(scene.scan()._replace(time=0.3))
    assert scene.seen.sight is None
    scene.estimator.estimate.time = 0.3
    scene.seen.catch_up()
    assert scene.seen.heard_at == 0.3


@pytest.mark.parametrize("seed", range(6))
def test_scans_of_noise_break_nothing(seed):
    scene, random = Scene([ROOM, None][seed % 2], path=spinning), np.random.default_rng(seed)
    odd = [math.inf, -math.inf, math.nan, 0, -1, 1e30, 0.6, 12]

    def spoil(ranges):
        ranges[random.random(len(ranges)) < 0.1] = random.uniform(0, 8)
        spoilt = random.random(len(ranges)) < random.random()
        ranges[spoilt] = random.choice(odd, spoilt.sum())

    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        for count in (2, 3, 17, 360, 2000, 5):
            scene.angles = np.linspace(0, random.choice([0.1, 3, math.tau, 7]), count)
            scene.beam_time = random.choice([0, 0.1, -0.1]) / count
            for seen in scene.play(0.4, spoil):
                assert all(np.isfinite(each).all() for each in seen.movers)
                assert seen.sight is None or np.isfinite(seen.sight.edges).all()
    assert seen.heard_at


@pytest.mark.parametrize("velocity", [0.5, -0.5, 1.4j, -1 + 1j])
def test_a_walker_is_tracked_from_the_first_scan_and_leaves_no_trail(velocity):
    scene = Scene(discs=lambda t: [(3.5 - 2j + velocity * t, 0.25)])
    scene.beam_time, scene.path = 0.1 / 720, lambda t: (-3 + t, 2 * np.sin(2 * t))
    for scans, seen in enumerate(scene.play(3), 1):
        gap, found, row = nearest(seen, 3.5 - 2j + velocity * seen.movers.time)
        assert seen.floor is ROOM
        assert len(seen.movers.places) == 1
        assert gap < (0.06 if scans > 3 else 0.2)
        assert abs(found - velocity) < min(
            3 * seen.movers.speed_errors[row], 0.25 + 9 * (scans < 4)
        )
    assert seen.movers.has_moved[0]
    assert seen.movers.radii[0] == pytest.approx(0.25, abs=0.03)


def test_a_walker_who_stands_is_in_the_floor_until_he_leaves():
    def place(t):
        return 3 + 1j * np.interp(t, [0, 2, 5, 7], [-2, 0, 0, 2])

    scene = Scene(discs=lambda t: [(place(t), 0.25)])
    assert abs(nearest(scene.run(2.3), 3)[1]) < 0.25
    assert scene.run(1.2).floor is ROOM
    seen = scene.run(1)
    assert room(seen, 3.2) == 0
    assert room(seen, 2.5) > 0.15
    assert seen.movers.has_moved.tolist() == [1]
    cells = seen.floor.cells
    assert scene.run(0.5).floor.cells is cells
    seen = scene.run(0.3)
    assert seen.floor is ROOM
    assert abs(nearest(seen, place(5.3))[1] - 1j) < 0.3


def test_two_legs_are_one_mover():
    def legs(t):
        body, swing = 3 - 2.5j + 1.1j * t, 0.2j * np.sin(5.5 * t)
        return [(body + 0.1 + swing, 0.06), (body - 0.1 - swing, 0.06)]

    scene = Scene(discs=legs)
    scene.run(0.7)
    for seen in scene.play(3):
        gap, velocity, row = nearest(seen, 3 - 2.5j + 1.1j * seen.movers.time)
        assert gap < 0.2
        assert abs(velocity - 1.1j) < 0.5
        assert seen.movers.radii[row] >= 0.25
        assert len(seen.movers.places) == 1
        assert seen.floor is ROOM


@pytest.mark.parametrize(
    "walks",
    [
        [(3 - 2j, 1j), (3.6 + 2j, -1j)],
        [(3 - 2j, 1j), (1 + 0j, 1)],
        [(5 - 0.25j, -1), (5 + 0.25j, -1)],
        [(-2 + 3.72j, 1.2)],
        [(-2 + 0.7j, 1)],
    ],
    ids=["one behind the other", "through each other", "abreast", "along a wall", "brushing"],
)
def test_people_keep_their_velocities(walks):
    scene = Scene(discs=lambda t: [(start + speed * t, 0.25) for start, speed in walks])
    errors = []
    for seen in scene.play(3.5):
        assert seen.floor is ROOM
        for start, speed in walks:
            gap, velocity, _ = nearest(seen, start + speed * seen.movers.time)
            assert gap < 0.3
            errors.append(abs(velocity - speed))
    assert np.percentile(errors, 85) < 0.25
    assert len(seen.movers.places) == len(walks)


def test_a_hidden_walker_is_kept_and_one_who_is_not_there_is_dropped():
    pillar = 2 + 0j, 0.4, 1
    scene = Scene(drawn(pillar), WALLS + box(*pillar), lambda t: [(4 - 2.5j + 1j * t, 0.25)])
    error = scene.run(1).movers.speed_errors[0]
    seen = scene.run(2)
    assert nearest(seen, 4 + 0.5j)[0] < 0.4
    assert seen.movers.unseen[0] > 1
    assert seen.movers.speed_errors[0] > 2 * error
    assert scene.run(1.5).movers.unseen.tolist() == [0]
    scene.discs = lambda t: []
    assert not len(scene.run(0.2).movers.places)


@pytest.mark.parametrize("stops_at", [0.35, 0.5, 0.65])
def test_somebody_who_steps_into_the_boards_circle_is_a_mover_until_they_leave(stops_at):
    def place(t):
        return np.maximum(2 - t, stops_at) + np.maximum(t - 12, 0) + 0j

    scene = Scene(discs=lambda t: [(place(t), 0.25)])
    scene.run(1.6)
    for seen in scene.play(10):
        assert np.hypot(*seen.movers.places[seen.movers.has_moved].T).min() < 0.8
    assert np.hypot(*scene.run(3).movers.places.T).min() > 2


def test_a_trolley_is_tracked_too():
    scene = Scene()
    for _ in range(25):
        scene.walls = WALLS + box(5 - scene.time, 0.6, 1.4)
        seen = scene.run(0.1)
    assert abs(nearest(seen, 2.3)[1] + 1) < 0.3
    assert room(seen, 4.3) > 0.5


def test_a_post_stays_in_the_floor_and_a_barrel_among_the_movers_too():
    scene = Scene(discs=lambda t: [(2 + 1j, 0.02), (1 - 2j, 0.3)])
    scene.path = lambda t: (-3 + t, np.sin(2 * t))
    for seen in scene.play(5):
        assert not seen.movers.has_moved.any()
        assert nearest(seen, 1 - 2j)[0] < 0.1
        assert room(seen, 2 + 1j) < 0.08 or nearest(seen, 2 + 1j)[0] < 0.1
    assert room(seen, 2 + 1j) < 0.08
    assert room(seen, 1 - 2j) == 0


def test_a_map_that_is_out_of_place_and_a_bad_heading_close_no_door():
    posts = (2 + 2.3j, 0.1, 3.4), (2 - 2.3j, 0.1, 3.4)
    given = drawn(*posts).placed(State(0.12, -0.15, 0.02))
    scene = Scene(given, WALLS + box(*posts[0]) + box(*posts[1]), path=lambda t: (-3 + t, t))
    for seen in scene.play(4.5):
        assert seen.floor is given
        assert not len(seen.movers.places)
        scene.pose_error = scene.random.normal(0, (0.02, 0.02, 0.06))


def test_unknown_cells_and_what_is_past_the_edge_are_freed_as_far_as_they_are_seen():
    cells = np.full((60, 60), UNKNOWN)
    cells[:5] = OCCUPIED
    scene = Scene(Map(cells, 0.05, State(-1.5, -1.5)), WALLS + box(3, 0.2, 1))
    seen = scene.run(0.1)
    assert min(room(seen, each) for each in (0j, 2 + 0j, -5 + 3j)) > 0.5
    assert max(room(seen, each) for each in (4 + 0j, 2.9 + 0j, -6 + 0j, -1.4j)) == 0
    seen.map = Map(np.full((50, 50), UNKNOWN), 0.03, State(-1, -1, 0.3))
    assert min(room(seen, each) for each in (0j, 2 + 0j, -5 + 3j)) > 0.5
    assert room(seen, 4) == 0


def test_without_a_map_the_floor_follows_the_board_and_reaches_the_goal():
    scene = Scene(None, box(3 + 2j, 2, 1) + box(48 + 2j, 2, 1), path=lambda t: (8 * t + 0j, 0 * t))
    scene.seen.cover(np.array([[150, -130]]))
    seen = scene.run(0.2)
    assert room(seen, 150 - 130j) > 10
    assert room(seen, 3 + 1.5j) < 0.15
    seen.cover(np.zeros((0, 2)))
    for seen in scene.play(5.8):
        assert room(seen, 8 * scene.time - 5j) > 5
    assert room(seen, 48 + 1.5j) < 0.08
    assert seen.floor.resolution == 0.05


def test_marks_go_with_their_map_and_none_outlasts_a_jump():
    scene = Scene(walls=WALLS + box(3, 1, 1.2))
    seen = scene.run(0.3)
    seen.map = drawn((-3 + 0j, 1, 1), cell=0.025)
    assert room(seen, 2.5) < 0.06
    assert room(seen, -3) == 0
    seen.map = seen.map.placed(State(0.2, 0))
    assert room(seen, 2.7) < 0.06
    assert room(seen, 2.5) > 0.12
    seen.map, scene.pose_error = ROOM.placed(State(-2, 0)), np.array([-2, 0, 0])
    scene.estimator.starts += 1
    seen = scene.run(0.1)
    assert room(seen, 0.5) < 0.05
    assert room(seen, 2.6) > 1


def test_only_a_shadow_that_can_hide_somebody_has_an_edge():
    shelf = 3 + 2.5j, 1, 3
    others = lambda t: [(-2 - 1j, 0.03), (-1 + 2j - 0.5 * t, 0.25)]  # noqa: E731
    seen = Scene(drawn(shelf), WALLS + box(*shelf), others).run(1)
    assert np.abs(seen.sight.edges @ (1, 1j) - (3.5 + 1j)).max() < 0.5
    assert sees(seen, 5 + 1j)
    assert not sees(seen, 5 + 3j)
    assert not sees(seen, 3 + 2j)
    assert sees(seen, -4 - 2j)
    assert not sees(seen, 7)
    assert not sees(seen, 1e9)


def test_what_has_left_the_field_of_view_is_remembered_for_a_while():
    scene = Scene(path=lambda t: (0j * t, math.pi * np.clip(t - 0.2, 0, 1)))
    scene.angles = ANGLES[240:480]
    assert not sees(scene.run(0.1), -3)
    assert sees(scene.run(2), 3)
    assert sees(scene.seen, -3)
    assert not sees(scene.run(2), 3)


@pytest.mark.parametrize("seed", range(5))
def test_a_redrawn_map_is_as_one_that_is_made_anew(seed):
    random, reach = np.random.default_rng(seed), 8
    floor = Map(random.choice([0, 100, -1], (70, 90), p=[0.99, 0.005, 0.005]), 0.1, State(1, 2, 3))
    for _ in range(8):
        rows, columns = (
            np.clip(random.integers(size) + random.integers(-6, 6, 60), 0, size - 1)
            for size in floor.cells.shape
        )
        floor = redrawn(floor, rows, columns, random.choice([0, 100]), reach)
        fresh, points = Map(floor.cells, 0.1, floor.origin), random.uniform(-10, 3, (300, 2))
        assert floor.clearance(points) == pytest.approx(fresh.clearance(points))
        found, true = (np.clip(distance_field(each)[0], -reach, reach) for each in (floor, fresh))
        assert np.abs(found - true).max() < 1e-4
    larger = padded(floor, np.array([3, 0]), np.array([7, 5]))
    assert larger.clearance(points) == pytest.approx(fresh.clearance(points))


def test_the_pilot_knows_its_past_poses_and_forgets_what_it_saw_before_a_jump():
    world = {"lidar.enabled": True, "lidar.sweep_time": 0.1, "lidar.latency": 0.15}
    world |= {"pose_rate": 5.0, "boxes": (3, 2, 1.5, 1, 0), "initial": (-2, 0, 0, 1.5)}
    loop = ClosedLoop(PlannerParameters(), SimulatorParameters().updated(world), ROOM)
    loop.run(GoalController.stop, until=1.55)
    pilot, ride = loop.pilot, loop.ride
    last = ride.times > ride.times[-1] - 0.6
    assert np.ptp(ride.theta[last]) > 0.2
    true = np.c_[ride.x, ride.y, ride.theta][last]
    assert np.abs(pilot.estimator.poses_at(ride.times[last]) - true).max() < 0.02
    assert room(pilot, 3 + 1.5j) < 0.08
    assert pilot.tracker.floor is pilot.floor
    for delay in (0.01, 0.02):
        pilot.estimator.measure(Odometry(ride.times[-1] - 0.03 + delay, true[-1] + 1))
    pilot.advance()
    assert pilot.estimator.jump
    assert pilot.floor is ROOM
    assert pilot.tracker.floor is ROOM
    pilot.forget()
    assert pilot.map is ROOM
    assert pilot.surroundings.sight is None
