"""The simulated lidar and people, against geometry that is worked out here."""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard import (
    GaveUpError,
    Map,
    PlannerParameters,
    SimulatorParameters,
    State,
    film_ride,
    plot_overlay,
    plot_ride,
    read_map,
)
from swinglab.snakeboard.perception.movers import Movers
from swinglab.snakeboard.pictures.shapes import BOX_COLOUR, PERSON_COLOUR
from swinglab.snakeboard.pictures.surroundings import PATH_COLOUR, SCAN_COLOUR
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.snakeboard.simulation.world.person import StandingBoard, Walker
from swinglab.snakeboard.simulation.world.sightings import Sightings
from swinglab.snakeboard.studies.trial import draw_case, ride_case

YARD = read_map(Path(__file__).resolve().parents[5] / "config" / "maps" / "yard.yaml")
EXACT = {"lidar.enabled": True, "lidar.noise": 0}


def plant(values, floor=None):
    return Plant(SimulatorParameters().updated(values), floor)


def scans(board, seconds):
    """Each scan, with the time at which it came."""
    found = []
    for _ in range(round(50 * seconds)):
        if scan := board.read().scan:
            found.append((board.time, scan))
        board.advance(0.02)
    return found


def walk(board, seconds):
    """The people's places, as times by people by x and y, twenty times a second."""
    places = [board.crowd.places]
    for _ in range(round(20 * seconds)):
        board.advance(0.05)
        places.append(board.crowd.places)
    return np.array(places)


@pytest.mark.parametrize("upside_down", [False, True])
def test_a_range_ends_at_the_first_solid_cell_from_any_mount_on_a_turned_map(upside_down):
    cells = np.random.default_rng(0).choice([0, 100, -1], (60, 80), p=[0.99, 0.005, 0.005])
    cells[20:40, 30:50] = 0
    floor = Map(cells, 0.1, State(1, -2, 0.7))
    pose = floor.origin.then(State(4, 3, -2))
    mount = {"lidar.mount": (0.2, -0.1, 0.3, 1.0), "lidar.upside_down": upside_down}
    scan = plant(EXACT | mount | {"lidar.beams": 90, "initial": pose}, floor).read().scan
    assert np.linalg.det(scan.mount) == pytest.approx(1)
    assert scan.mount[2, 2] == (-1 if upside_down else 1)
    steps = np.arange(0, 6, 2e-4)
    for angle, found in zip(scan.angles, scan.ranges, strict=True):
        x, y, *_ = scan.mount @ [steps * np.cos(angle), steps * np.sin(angle), 0 * steps, steps**0]
        on_map = (4 + 3j + np.exp(-2j) * (x + 1j * y)) / 0.1
        rows, columns = (np.floor(each).astype(int) + 1 for each in (on_map.imag, on_map.real))
        solid = np.pad(cells != 0, 1, constant_values=True)[rows.clip(0, 61), columns.clip(0, 81)]
        assert found == pytest.approx(steps[solid.argmax()], abs=3e-4)


def test_it_sees_people_boxes_and_its_own_body_within_its_range():
    values = {
        "lidar.beams": 8,
        "boxes": (3, 0, 1, 1, math.pi / 4, 0, 12.6, 1, 1, 0, 0, -4, 1, 2, 0),
        "people.walkers": (-2, 0, -2, 0, 1, 0, 5, 0, 5, 0, 1, 0),
        "lidar.body": (0.3, 0.3, 0.05, -0.08, 0.08, 0.03),
    }
    behind, _, right, _, ahead, body, left, near = plant(EXACT | values).read().scan.ranges
    assert (behind, right, ahead) == pytest.approx((1.75, 3, 3 - 0.5**0.5))
    assert (body, left, near) == pytest.approx((0.3 * 2**0.5 - 0.05, math.inf, -math.inf))


@pytest.mark.parametrize(("kind", "lost"), [("infinite", np.inf), ("invalid", np.nan), ("zero", 0)])
def test_scans_have_their_rate_latency_noise_and_dropouts(kind, lost):
    flaws = {"lidar.latency": 0.06, "lidar.dropouts": 0.2, "lidar.dropped_as": kind}
    wall = {"lidar.enabled": True, "lidar.field_of_view": 1.0, "boxes": (3, 0, 2, 9, 0)}
    came, found = zip(*scans(plant(wall | flaws), 1), strict=True)
    assert [each.time for each in found] == pytest.approx(np.arange(10) / 10)
    assert came == pytest.approx(np.arange(10) / 10 + 0.06)
    assert found[0].angles[[0, -1]] == pytest.approx([-0.5, 0.5])
    ranges = np.array([each.ranges for each in found])
    dropped = np.isclose(ranges, lost, equal_nan=True)
    assert dropped.mean() == pytest.approx(0.2, abs=0.02)
    errors = (ranges - 2 / np.cos(found[0].angles))[~dropped]
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.01), abs=5e-4)


def test_each_beam_of_a_sweep_is_cast_from_where_the_board_then_was():
    values = {"lidar.sweep_time": 0.1, "lidar.field_of_view": 1.0, "boxes": (6, 0, 2, 20, 0)}
    board = plant(EXACT | values | {"initial": (0, 0, 0, 2), "lidar.latency": 1.2})
    came, scan = scans(board, 1.52)[-1]
    times = scan.time + scan.beam_time * np.arange(720)
    assert (np.ptp(times), came - times[-1]) == pytest.approx((0.1, 1.2), abs=1e-3)
    assert scan.ranges * np.cos(scan.angles) == pytest.approx(5 - 2 * times)
    assert board.world.returns(scan)[:, 0] == pytest.approx(5)


def test_people_walk_all_over_a_map_at_human_speeds_and_keep_out_of_things():
    board = plant({"people.count": 6, "boxes": (6, 0, 0.6, 0.6, 0)}, YARD)
    places = walk(board, 60)
    x, y = places.T
    velocities = np.diff(places, axis=0) / 0.05
    speeds = np.linalg.norm(velocities, axis=2)
    assert YARD.clearance(places.reshape(-1, 2)).min() >= 0.25
    assert np.hypot(*np.maximum([abs(x - 6) - 0.3, abs(y) - 0.3], 0)).min() >= 0.25
    assert np.hypot(x, y).min() >= 0.75
    assert 1.2 < speeds.max() <= 1.4
    assert (speeds >= 0.5).mean() > 0.6
    assert 0.03 < (speeds == 0).mean() < 0.3
    assert np.linalg.norm(np.diff(velocities, axis=0), axis=2).max() / 0.05 <= 2
    assert np.ptp(x, axis=1).mean() > 5  # which takes them round the walls


def test_people_follow_their_seed_and_start_away_from_the_board_also_after_a_reset():
    first, again, other = (walk(plant({"people.count": 2, "people.seed": n}), 2) for n in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    board = plant({"people.count": 60, "people.reach": 3})
    board.advance(0.1)
    board.reset(State(50, 0))
    gaps = np.hypot(*(board.crowd.places - (50, 0)).T) - 0.75
    assert 1.5 <= gaps.min() <= gaps.max() < 2.5


@pytest.mark.parametrize(
    ("speed", "collided", "touched"), [(0, False, False), (0.08, False, True), (0.12, True, False)]
)
def test_a_walker_steps_round_a_board_only_if_that_stands(speed, collided, touched):
    board = plant({"people.walkers": (0.1, -3, 0.1, 3, 1.4, 0), "initial": (0, 0, 0, speed)})
    x, y = walk(board, 13)[:, 0].T
    met = board.world.encounters
    assert (met.collided, met.touched) == (collided, touched)
    gaps = np.hypot(x - speed * np.arange(len(x)) / 20, y) - 0.75
    assert met.least_gap == pytest.approx(gaps.min())
    assert (y.max(), y[y.argmax() :].min()) == pytest.approx((3, -3), abs=0.1)


@pytest.mark.parametrize(("start", "touched"), [(1.3, True), (1.6, False)])
def test_a_board_must_have_stood_for_a_second(start, touched):
    """The walker would come to the board just before, or just after, it has stood for that long."""
    board = plant({"people.walkers": (0, -start, 0, 3, 1.4, 0)})
    assert walk(board, 8)[:, 0, 1].max() > 2.9
    assert board.world.encounters.touched == touched


def test_a_walker_leaves_a_board_that_has_stopped_against_them():
    """One who froze there would hold the board up for ever, since it waits for them."""
    for bearing in np.radians(np.arange(0, 90, 0.25)):
        walker = Walker(0j, 4 + 0j, 1.0, 0.0)
        board = StandingBoard(0.76 * np.exp(1j * bearing), 0.75)
        for _ in range(80):
            walker.step(board)
        assert walker.place.real > 1.5, np.degrees(bearing)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"boxes": (1, 2, 3)}, "boxes has 3 numbers, but needs 5"),
        ({"boxes": (1, 2, 0, 1, 0)}, "a length of 0"),
        ({"people.walkers": (0, 0, 1, 1, 1, -1)}, "a pause of -1"),
        ({"people.walkers": (0, 0, 4, 0, 1, 0)}, "meets an obstacle .* after 1.8 m"),
        ({"lidar.sweep_time": 0.2}, "at most 0.1 s"),
        ({"lidar.range_min": 12}, "below lidar.range_max"),
    ],
)
def test_an_impossible_world_is_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        plant(values, YARD)


@pytest.mark.parametrize("cell", [0.01, 0.1])
def test_a_map_without_room_for_people_is_refused(cell):
    with pytest.raises(InfeasibleError, match="no room for"):
        plant({"people.count": 1}, Map(np.zeros((20, 20)), cell, State(-10 * cell, -10 * cell)))


@pytest.mark.parametrize("worn", [False, True])
def test_a_trial_has_the_same_boards_and_goals_with_people(worn):
    alone = SimulatorParameters()
    first, second, other = (
        draw_case(PlannerParameters(), world, YARD, (0, number), worn=worn)
        for world, number in (
            (alone, 0),
            (alone.updated(EXACT | {"people.count": 5}), 0),
            (alone, 1),
        )
    )
    assert first.goal == second.goal
    assert first.simulator.updated(EXACT | {"people.count": 5}) == second.simulator
    assert first.simulator.people.seed != other.simulator.people.seed


def test_arriving_through_a_person_and_a_box_is_a_false_success():
    """Without a lidar the controller knows of neither."""
    case = draw_case(PlannerParameters(), SimulatorParameters(), None, (0, 0), scale=0)
    for name, values in {"people.walkers": (1, 0, 1, 0, 1, 0), "boxes": (1, 0, 0.1, 1, 0)}.items():
        world = case.simulator.updated({name: values})
        outcome = ride_case(case._replace(goal=State(2), simulator=world))
        assert (outcome.arrived, outcome.false_success) == (True, True)
        assert (outcome.collided, outcome.person_collision) == (name == "boxes", name != "boxes")


def test_pictures_show_the_scan_the_people_their_paths_and_the_boxes(tmp_path):
    values = {"boxes": (0.8, 0.5, 0.4, 0.4, 0), "people.walkers": (-0.3, -0.8, 3, -0.8, 1, 0)}
    loop = ClosedLoop(PlannerParameters(), SimulatorParameters().updated(EXACT | values))
    loop.wait(0.2)
    kept = pickle.loads(pickle.dumps(GaveUpError("", loop.ride, loop.sightings))).sightings
    assert [each.time for each in kept.moments] == pytest.approx([0, 0.1, 0.2])
    assert kept.at(0.2).people == pytest.approx(loop.plant.crowd.places)

    sightings = Sightings(kept.boxes, kept.encounters)
    movers = Movers(0.0, *np.array([[[-0.3, -0.8]], [[0, 1]]]), *np.ones((3, 1)), np.array([True]))
    loop.plant.advance(0.1)
    sightings.record(loop.plant.world, 0.0, loop.plant.read().scan, movers)
    assert sightings.at(0).paths == pytest.approx(np.array([[[-0.3, -0.8], [-0.3, 2.2]]]))

    def coloured(picture, name, *view, **shown):
        """How many pixels have each colour, legends aside. A GIF shifts them a little."""
        picture(loop.ride, tmp_path / name, *view, **shown)
        pixels = np.asarray(Image.open(tmp_path / name).convert("RGB"))[60:-60] / 255
        colours = (PERSON_COLOUR, BOX_COLOUR, SCAN_COLOUR, PATH_COLOUR)
        return np.array([(abs(pixels - to_rgb(c)).max(axis=2) < 0.1).sum() for c in colours])

    for picture in ((plot_ride, "a.png"), (film_ride, "a.gif"), (film_ride, "a.gif", "follow")):
        assert min(coloured(*picture, sightings=sightings) - coloured(*picture)) > 20, picture
    assert coloured(plot_overlay, "a.png", sightings=sightings)[1] > 100
