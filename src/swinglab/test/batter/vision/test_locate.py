"""`batter board` and `batter locate`, on photos made with none of the geometry under test.

Run as a script, it measures the accuracy that docs/batter/camera.md gives.
"""

import io
import re

import cv2
import numpy as np
import PIL.Image
import pytest

from swinglab import InfeasibleError
from swinglab.batter.config import CONFIG
from swinglab.batter.vision.camera.board import Facing, Paper, Stand
from swinglab.batter.vision.camera.board_finder import find_board
from swinglab.batter.vision.camera.board_sheet import board_sheet
from swinglab.batter.vision.camera.calibration_file import lens_from
from swinglab.batter.vision.camera.pose_fit import Sighting, fit_pose

SIZE = (640, 480)
MATRIX = [440.0, 0, 306.0, 0, 437.0, 244.0, 0, 0, 1]
DISTORTION = [-0.36, 0.11, 0.001, 0.0005, 0.0]
SHEET, ORIGIN = np.array([0.297, 0.21]), np.array([0.0285, 0.015])
ACROSS = {"-y": (1, 0, 0), "+y": (-1, 0, 0), "-x": (0, -1, 0), "+x": (0, 1, 0)}
FINE = 4
LENS = lens_from(SIZE, MATRIX, "plumb_bob", DISTORTION)
CALIBRATION = (
    f"image_width: 640\nimage_height: 480\ncamera_matrix: {{data: {MATRIX}}}\n"
    f"distortion_model: plumb_bob\ndistortion_coefficients: {{data: {DISTORTION}}}\n"
)
SIDE = np.array([1.0, -2.5, 1.8, 0.03, np.radians(20), 1.55])
HANGING = np.array([*SIDE[:3], 3.1, *SIDE[4:]])
PLACES = [(0, 0, 0.3), (0, 0, 1.5), (1.9, 0, 0.3), (1.9, 0, 1.5)]


def turn(angle, first, second):
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = np.cos(angle)
    matrix[second, first], matrix[first, second] = np.sin(angle), -np.sin(angle)
    return matrix


def project(points, pose):
    roll, pitch, yaw = pose[3:]
    body = turn(yaw, 0, 1) @ turn(pitch, 2, 0) @ turn(roll, 1, 2)
    ahead, left, up = ((np.asarray(points) - pose[:3]) @ body).T
    x, y = -left / ahead, -up / ahead
    (k1, k2, p1, p2, k3), r2 = DISTORTION, x * x + y * y
    radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
    u = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
    v = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    return np.column_stack((MATRIX[0] * u + MATRIX[2], MATRIX[4] * v + MATRIX[5]))


def photo(sheet, pose, origin, facing, rng, scale=1.0, blur=0.8, noise=3.0, lean=(0, 0, 0)):
    """`sheet` is a picture of the whole A4 page, and `lean` how it is turned about x, y and z."""
    rows, columns = np.indices(sheet.shape).reshape(2, -1) + 0.5
    shares = np.column_stack((columns / sheet.shape[1], 1 - rows / sheet.shape[0]))
    flat = scale * (shares * SHEET - ORIGIN) @ np.array([ACROSS[facing], (0, 0, 1)])
    leaning = turn(lean[0], 1, 2) @ turn(lean[1], 2, 0) @ turn(lean[2], 0, 1)
    u, v = np.floor((project(flat @ leaning.T + origin, pose).T + 0.5) * FINE).astype(int)
    width, height = FINE * SIZE[0], FINE * SIZE[1]
    inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
    hit, which = np.unique((v * width + u)[inside], return_inverse=True)
    ink = np.bincount(which, sheet.ravel()[inside]) / np.bincount(which) / 255
    room = rng.uniform(0.05, 0.6, (15, 20)).astype(np.float32)
    light = cv2.resize(room, (width, height), interpolation=cv2.INTER_NEAREST)
    light.flat[hit] = 0.04 + 0.76 * ink
    light = cv2.GaussianBlur(cv2.resize(light, SIZE, interpolation=cv2.INTER_AREA), (0, 0), blur)
    grey = 255 * (light * np.linspace(0.6, 1, SIZE[0])) ** (1 / 2.2)
    return np.clip(grey + rng.normal(0, noise, grey.shape), 0, 255).astype(np.uint8)


def printed_sheet():
    board_sheet(Paper.a4).savefig(file := io.BytesIO())
    return np.asarray(PIL.Image.open(file).convert("L").resize((594, 420), PIL.Image.BOX))


@pytest.fixture(scope="module")
def sheet():
    return printed_sheet()


def test_the_board_prints_true_to_scale(command, tmp_path):
    assert command("batter board --out board.png --paper A3")[1]["size"] == [0.34, 0.255]
    picture = PIL.Image.open(tmp_path / "board.png")
    millimetres = 25.4 / picture.info["dpi"][0]
    assert np.multiply(picture.size, millimetres) == pytest.approx([420, 297], abs=0.3)
    black = (np.asarray(picture.convert("L")) < 128).astype(np.uint8)
    squares = cv2.morphologyEx(black, cv2.MORPH_OPEN, np.ones((21, 21)))
    assert np.multiply(cv2.boundingRect(squares)[2:], millimetres) == pytest.approx(
        [340, 255], abs=0.3
    )
    command("batter board --out board.pdf")
    page = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", (tmp_path / "board.pdf").read_bytes())
    assert [float(side) / 72 * 25.4 for side in page.groups()] == pytest.approx([297, 210])


@pytest.mark.slow
def test_a_shrunken_print_locates_a_tilted_camera_which_then_gives_heights(
    command, tmp_path, sheet
):
    rng = np.random.default_rng(0)
    (tmp_path / "lens.yaml").write_text(CALIBRATION)
    (tmp_path / "rig.yaml").write_text("# Mine\n/**/camera:\n  ros__parameters: {device: '2'}\n")
    line = "batter locate --camera-info lens.yaml --facing -y --size 0.2256,0.1692"
    for index, place in enumerate(PLACES):
        taken = photo(sheet, SIDE, place, "-y", rng, scale=0.94, lean=rng.normal(0, 0.01, 3))
        cv2.imwrite(str(tmp_path / f"{index}.jpg"), taken)
        line += f" {index}.jpg --at {','.join(map(str, place))}"
    status, found, _ = command(f"{line} --config rig.yaml --out rig.yaml")
    assert status == 0, found
    assert (abs(found["camera_pose"] - SIDE) < 3 * np.array(found["uncertainty"])).all()
    assert found["camera_pose"] == pytest.approx(SIDE, abs=0.02)
    assert re.match(r"(?s)# Mine\n.*\n/\*\*:\n", (tmp_path / "rig.yaml").read_text())
    camera = CONFIG.load(CONFIG.nodes["camera"], tmp_path / "rig.yaml")
    assert (camera.device, list(camera.camera_pose)) == ("2", found["camera_pose"])

    empty = np.clip(rng.normal(150, 2, (480, 640, 3)), 0, 255).astype(np.uint8)
    cv2.imwrite(str(tmp_path / "empty.png"), empty)
    rim = [(2 + 0.08 * np.cos(a), 0, 0.5 + 0.08 * np.sin(a)) for a in np.linspace(0, 6.2, 40)]
    disc = np.round(16 * project(rim, SIDE)).astype(np.int32)
    cv2.fillConvexPoly(empty, disc, (30, 30, 200), cv2.LINE_AA, 4)
    cv2.imwrite(str(tmp_path / "target.png"), empty)
    detect = "batter detect target.png --reference empty.png"
    _, seen, _ = command(f"{detect} --config rig.yaml --camera-info lens.yaml")
    assert seen["height"] == pytest.approx(0.5, abs=0.01)
    assert "with --camera-info" in command(f"{detect} --config rig.yaml")[1]["error"]
    assert "sets camera_pose" in command(f"{detect} --camera-info lens.yaml")[1]["error"]


def test_a_camera_on_its_side_finds_a_near_board_by_its_markers(sheet):
    pose, stand = (
        np.array([1, 0.1, 1, 1.5, 0.1, 0.2]),
        Stand((2, 0.3, 0.9), Facing.back, (0.24, 0.18)),
    )
    taken = photo(sheet, pose, stand.origin, "-x", np.random.default_rng(0), blur=0.6)
    assert find_board(taken, LENS) == pytest.approx(project(stand.corners, pose), abs=0.3)


def test_a_mirrored_photo_shows_no_board(sheet):
    taken = photo(sheet, SIDE, (0.8, -1, 1), "-y", np.random.default_rng(0))[120:360, 160:480]
    lens = lens_from((320, 240), [440, 0, 146, 0, 437, 124, 0, 0, 1], "plumb_bob", DISTORTION)
    assert find_board(taken, lens).shape == (4, 2)
    with pytest.raises(InfeasibleError, match="not mirrored"):
        find_board(taken[:, ::-1].copy(), lens)


def sightings(places, said=None, pose=SIDE, size=(0.24, 0.18), facing=Facing.right):
    """Exact corners of boards at `places`, which are said to be at `said`."""
    return [
        Sighting(
            f"{index}.png",
            Stand(claim, facing, size),
            project(Stand(place, Facing.right, (0.24, 0.18)).corners, pose),
        )
        for index, (place, claim) in enumerate(zip(places, said or places, strict=True))
    ]


@pytest.mark.parametrize(
    ("seen", "cause"),
    [
        (sightings(PLACES[3:]), "uncertain by"),
        (sightings([(0.9, 0, 0.8)], pose=np.array([0, -9, 1, 0, 0, 1.46])), "flipped twin"),
        (sightings(PLACES, [*PLACES[:2], (1.9, 0, 0.4), PLACES[3]]), "2.png contradicts"),
        (sightings(PLACES, PLACES[::-1]), "no pose fits"),
        (sightings(PLACES, size=Paper.a3.pattern), "no pose fits"),
        (sightings(PLACES, facing=Facing.left), "no pose fits"),
        (sightings([(0.9, -1.8, 1.4)], pose=HANGING), "upside down"),
        (sightings(PLACES, [(x, y, z - 2) for x, y, z in PLACES]), "below the floor"),
        (sightings(PLACES, [(x + 9, y, z) for x, y, z in PLACES]), "away from the target"),
    ],
)
def test_a_poor_fit_is_refused(seen, cause):
    with pytest.raises(InfeasibleError, match=cause):
        fit_pose(seen, LENS, 2.0)


def test_a_camera_that_hangs_from_the_ceiling_is_located():
    fit = fit_pose(sightings(PLACES, pose=HANGING), LENS, 2.0)
    assert fit.view.pose == pytest.approx(HANGING, 1e-3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("wide.png wide.png --at 1,0,1", "once for each photo"),
        ("wide.png --at 1,0,1 --facing +y", "give --facing once"),
        ("wide.png --at 1900,0,300", "< 50 (m)"),
        ("wide.png --at 1,0,1 --size 240,180", "<= 3 (m)"),
        ("wide.png --at 1,0,1 --size 0.18,0.24", "4 squares by 3"),
        ("wide.png --at 1,0,1", "wide.png: the image is 160x90, but the camera was calibrated"),
    ],
)
def test_bad_input_is_named(command, tmp_path, words, cause):
    (tmp_path / "lens.yaml").write_text(CALIBRATION)
    cv2.imwrite(str(tmp_path / "wide.png"), np.zeros((90, 160), np.uint8))
    status, result, _ = command(f"batter locate --camera-info lens.yaml --facing -y {words}")
    assert status == 2
    assert cause in result["error"]


def as_a_webcam_saves(taken, rng):
    """With a tone curve of its own, sharpened, and as a JPEG."""
    toned = (255 * (taken / 255) ** rng.uniform(0.8, 1.3)).astype(np.uint8)
    sharp = cv2.addWeighted(toned, 1.6, cv2.GaussianBlur(toned, (0, 0), 1.2), -0.6, 0)
    return cv2.imdecode(cv2.imencode(".jpg", sharp, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], 0)


def survey(around, places, facing, cameras=20):
    rng, page, heights, errors = (
        np.random.default_rng(2),
        printed_sheet(),
        np.linspace(0.3, 1.7),
        [],
    )
    for camera in range(cameras):
        pose, seen = around + rng.normal(0, [0.05, 0.05, 0.05, 0.03, 0, 0.03]), []
        try:
            for place in places:
                flaws = {"blur": rng.uniform(0.6, 1.1), "lean": rng.normal(0, np.radians(1), 3)}
                taken = photo(page, pose, rng.normal(place, 0.002), facing, rng, **flaws)
                corners = find_board(as_a_webcam_saves(taken, rng) if camera % 2 else taken, LENS)
                seen.append(
                    Sighting(str(place), Stand(place, Facing(facing), (0.24, 0.18)), corners)
                )
            fit = fit_pose(seen, LENS, 2.0)
        except InfeasibleError as error:
            print(error)
            continue
        off = fit.view.pose - pose
        read = fit.view.at_target(project([(2, 0, z) for z in heights], pose))[:, 1]
        place_error, turn_error = np.linalg.norm(off.reshape(2, 3), axis=1)
        errors.append(
            [1000 * place_error, np.degrees(turn_error), 1000 * abs(read - heights).max()]
        )
    print(f"facing {facing}: {len(errors)} of {cameras} located; place (mm), turn (°), height (mm)")
    print("  RMS", np.sqrt(np.square(errors).mean(0)).round(2), "worst", np.max(errors, 0).round(2))


if __name__ == "__main__":
    survey(SIDE, PLACES, "-y")
    ahead = [(2, y, z) for y in (0.7, -0.5) for z in (0.4, 1.4)]
    survey(np.array([0.1, -0.3, 1.6, 0, np.radians(20), 0.15]), ahead, "-x")
