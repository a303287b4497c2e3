"""`batter detect` and `batter fit-heights`, as a user runs them."""

import cv2
import pytest

from swinglab import InputError
from swinglab.batter import HeightMap
from swinglab.batter.config import CONFIG
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings
from swinglab.batter.simulation.rendering import SimulatedCamera
from swinglab.batter.vision.height_fit import fit_height_map


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    camera = SimulatedCamera(SimulatedCameraSettings(view=HeightMap(2.1, 0.1)))
    cv2.imwrite(str(folder / "empty.png"), camera.frame())
    for name, height in (("low.jpg", 0.6), ("high.png", 1.5), ("test.png", 1.1)):
        camera.place_target(height, 0.2)
        cv2.imwrite(str(folder / name), camera.frame())
    (folder / "text.png").write_text("no image")
    return folder


@pytest.fixture
def batter(command, photos, monkeypatch):
    """Runs a command among the photos, and gives its status and its JSON."""
    monkeypatch.chdir(photos)
    return lambda words: command(f"batter {words}")[:2]


def test_a_fitted_map_gives_true_heights_and_keeps_the_other_parameters(batter, photos):
    (photos / "rig.yaml").write_text("/**:\n  ros__parameters:\n    rig: {drop_point: [0.3, 1.4]}")
    status, _ = batter(
        "fit-heights low.jpg high.png --heights 0.6,1.5 --reference empty.png "
        "--config rig.yaml --out fitted.yaml",
    )
    assert status == 0
    assert CONFIG.load(CONFIG.nodes["simulator"], photos / "fitted.yaml").rig.drop_point == (
        0.3,
        1.4,
    )
    _, seen = batter("detect test.png --reference empty.png --config fitted.yaml --out d.png")
    assert seen["found"]
    assert seen["pixel"] == pytest.approx([319.5, 239.5], abs=1)
    assert seen["height"] == pytest.approx(1.1, abs=0.005)
    assert cv2.imread(str(photos / "d.png"))[479, 320].tolist() == [0, 200, 0]


def test_a_target_outside_the_region_is_none(batter):
    status, seen = batter("detect test.png --reference empty.png --region 0,0,200,480")
    assert (status, seen["found"], seen["pixel"], seen["height"]) == (0, False, None, None)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("detect text.png", 2, "text.png is not an image"),
        ("detect test.png --region 0,0,900,480", 2, "does not fit"),
        ("fit-heights low.jpg empty.png --heights 0.6,1.5", 1, "empty.png: no target"),
    ],
)
def test_bad_input_is_named(batter, words, status, cause):
    found, result = batter(f"{words} --reference empty.png")
    assert found == status
    assert cause in result["error"]


def test_the_fit_needs_marks_that_are_apart_and_shows_a_wrong_one():
    with pytest.raises(InputError, match="two or more different heights"):
        fit_height_map([100, 300], [1.0, 1.0], 480)
    with pytest.raises(InputError, match="further apart"):
        fit_height_map([100, 105], [1.0, 1.1], 480)
    _, errors = fit_height_map([100, 200, 300], [1.4, 1.06, 0.6], 480)
    assert errors == pytest.approx([0.02, -0.04, 0.02])
