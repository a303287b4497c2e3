import numpy as np
import pytest
from PIL import Image

from swinglab.errors import InfeasibleError, InputError, SwinglabError
from swinglab.snakeboard import Map, State, read_map
from swinglab.snakeboard.maps.routes import find_route

HEADER = """image: {image}
resolution: 0.5
origin: [1.0, 2.0, 1.5707963]
negate: {negate}
occupied_thresh: 0.65
free_thresh: 0.196
"""
GREYS = np.array([[0, 205, 254], [254, 254, 100]], np.uint8)
CELLS = [[0, 0, -1], [100, -1, 0]]


def saved(folder, image=None, name="m.pgm", negate=0, more=""):
    (image or Image.fromarray(GREYS)).save(folder / name)
    (folder / "m.yaml").write_text(HEADER.format(image=name, negate=negate) + more)
    return folder / "m.yaml"


@pytest.mark.parametrize(
    ("image", "name", "negate"),
    [
        (Image.fromarray(GREYS), "m.pgm", 0),
        (Image.fromarray(255 - GREYS), "m.png", 1),
        (Image.fromarray(255 - GREYS), "m.png", "true"),
        (Image.fromarray(GREYS).convert("RGB"), "my map.png", "false"),
        (Image.fromarray(GREYS).convert("P"), "m.png", 0),
        (Image.fromarray(GREYS * np.uint16(257)), "m.png", 0),
    ],
)
def test_every_kind_of_image_gives_the_same_cells(tmp_path, image, name, negate):
    floor = read_map(saved(tmp_path, image, name, negate, "made_by: another tool\n"))
    assert floor.cells.tolist() == CELLS
    assert (floor.resolution, floor.origin) == (0.5, (1, 2, 1.5707963, 0))


def test_a_text_pgm_transparency_and_the_other_modes(tmp_path):
    path = saved(tmp_path)
    (tmp_path / "m.pgm").write_text("P2\n# by hand\n3 2\n15\n0 12 15\n15 15 6\n")
    assert read_map(path).cells.tolist() == CELLS
    clear = Image.fromarray(np.dstack((GREYS, [[255] * 3, [0, 255, 255]])).astype(np.uint8))
    assert read_map(saved(tmp_path, clear, "m.png")).cells[0].tolist() == [-1, 0, -1]
    scaled = read_map(saved(tmp_path, more="mode: scale"))
    assert scaled.cells.tolist() == [[0, 0, 91], [100, -1, 0]]
    assert read_map(saved(tmp_path, more="mode: raw")).cells.tolist() == [
        [-1, -1, 100],
        [0, -1, -1],
    ]


@pytest.mark.parametrize(("greys", "negate"), [(GREYS, 0), (255 - GREYS, 1)])
def test_the_savers_grey_is_unknown_whatever_free_thresh_says(tmp_path, greys, negate):
    path = saved(tmp_path, Image.fromarray(greys), negate=negate)
    path.write_text(path.read_text().replace("0.196", "0.25"))
    assert read_map(path).cells.tolist() == CELLS


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        *(("1.5707963", nan, "yaw is .*taken as 0") for nan in ("nan", "-nan", ".NaN")),
        ("m.pgm", "/home/someone/maps/m.pgm", "there is no image /home/someone"),
        ("m.pgm", r"C:\maps\m.pgm", "there is no image C:"),
    ],
)
def test_a_savers_slip_is_mended_with_a_note(tmp_path, old, new, note):
    path = saved(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.warns(UserWarning, match=note):
        floor = read_map(path)
    assert floor.cells.tolist() == CELLS
    assert floor.origin.theta == (1.5707963 if old == "m.pgm" else 0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("resolution: 0.5", "resolution: 0,5", "resolution is '0,5'"),
        ("resolution:", "resolutoin:", "nearest valid name is 'resolution'"),
        ("negate: 0\n", "", "lacks the key 'negate'"),
        ("negate: 0", "negate: 0\nnegate: 1", "set twice"),
        (", 1.5707963", "", "a list of 3"),
        ("[1.0", "[nan", "origin is .*finite"),
        ("0.196", "0.9", "free_thresh must not be above"),
        ("m.pgm", "gone.pgm", "cannot read .*gone.pgm"),
        ("m.pgm", "m.yaml", "not a whole PGM or PNG"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, old, new, cause):
    path = saved(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"m.yaml.*{cause}"):
        read_map(path)


def test_damaged_files_give_a_map_or_a_clear_error(tmp_path):
    random, refused = np.random.default_rng(0), 0
    for trial in range(200):
        name = ("m.pgm", "m.png")[trial % 2]
        path = saved(tmp_path, name=name)
        victim = (path, tmp_path / name)[trial // 2 % 2]
        data = np.frombuffer(victim.read_bytes(), np.uint8).copy()
        data[random.integers(len(data), size=2)] = random.integers(128, size=2)
        victim.write_bytes(data[: random.choice([len(data), random.integers(len(data))])].tobytes())
        try:
            assert read_map(path).cells.size
        except SwinglabError:
            refused += 1
    assert 100 < refused < 200


def test_a_map_past_the_limit_is_refused_before_it_is_decoded(tmp_path):
    path = saved(tmp_path)
    (tmp_path / "m.pgm").write_bytes(b"P5 5000 5000 255\n")
    with pytest.raises(InputError, match="5000 × 5000 cells"):
        read_map(path)


def test_clearance_is_the_distance_to_the_nearest_blocked_square():
    random = np.random.default_rng(1)
    cells = random.choice([0, 30, 100, -1], (30, 40), p=[0.9, 0.08, 0.01, 0.01])
    origin, local = State(5, -3, 2.2), random.uniform(-0.1, 1.1, (500, 2)) * (4, 3)
    blocked = np.argwhere(np.pad((cells < 0) | (cells > 50), 10, constant_values=True)) - 10
    gaps = np.abs(local[:, None] - 0.1 * (blocked[:, ::-1] + 0.5)) - 0.05
    expected = np.hypot(*np.maximum(gaps, 0).T).min(axis=0)
    points = [origin.then(State(*each))[:2] for each in local]
    assert Map(cells, 0.1, origin).clearance(points) == pytest.approx(expected, abs=1e-9)


def test_a_route_keeps_clear_and_is_not_much_longer_than_it_must_be(yard):
    route = find_route(yard, State(), State(7, 3.3), 0.5)
    assert route[[0, -1]].tolist() == [[0, 0], [7, 3.3]]
    assert yard.clearance(route).min() > 0.6
    assert 10 < np.hypot(*np.diff(route, axis=0).T).sum() < 14


@pytest.mark.parametrize(
    ("start", "goal", "cause"),
    [
        ((2, 0), (0, 0), "the start .* in an obstacle"),
        ((0, 0), (1.5, 0), "the goal .* 0.30 m from an obstacle"),
        ((0, 0), (50, 0), "the goal .* outside the map"),
        ((0, 0), (3.5, 4), "the goal .* in unknown space"),
        ((0, 0), (7, 3.3), "the route is blocked"),
    ],
)
def test_what_is_blocked_is_named(yard, start, goal, cause):
    cells = yard.cells.copy()
    cells[:, 98:102] = -1
    with pytest.raises(InfeasibleError, match=cause):
        find_route(Map(cells, 0.05, yard.origin), State(*start), State(*goal), 0.5)
