"""The detector, on scenes whose truth is known."""

import dataclasses

import cv2
import numpy as np
import pytest
from matplotlib import cbook

from swinglab import InputError
from swinglab.batter import Detector, DetectorSettings, HeightMap, Sight
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings
from swinglab.batter.simulation.rendering import SimulatedCamera
from swinglab.batter.studies.detector_survey import survey
from swinglab.batter.vision.camera.lens import Lens
from swinglab.batter.vision.camera.view import CameraView
from swinglab.batter.vision.lookout import Lookout

REGION = DetectorSettings(region=(200, 40, 440, 440))
LARGEST = dataclasses.replace(REGION, method="largest_change")
GREEN = (40, 230, 40)


@pytest.fixture(scope="module")
def photograph():
    """A real photograph, which no code of ours has drawn."""
    path = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    return cv2.resize(cv2.imread(str(path)), (640, 480), interpolation=cv2.INTER_AREA)


def shot(scene, exposure=1.0, seed=0):
    noise = np.random.default_rng(seed).normal(0, 5, scene.shape)
    return np.clip(scene * exposure + noise, 0, 255).round().astype(np.uint8)


def with_disc(scene, centre, radius=25, colour=GREEN):
    return cv2.circle(scene.copy(), centre, radius, colour, -1)


@pytest.mark.slow
def test_generated_scenes():
    """A fifth of them are rendered by MuJoCo, for a tilted camera with a distorting lens."""
    scores = list(survey(range(20_000, 20_040)))
    assert sum(score.right for score in scores) >= 38
    assert Sight.FOUND not in {score.empty for score in scores}
    tilted = [score.error for score in scores if score.rendered and score.error is not None]
    assert len(tilted) >= 7
    assert np.abs(tilted).max() < 0.01


@pytest.mark.parametrize("settings", [REGION, LARGEST])
@pytest.mark.parametrize("exposure", [0.7, 1.0, 1.3])
def test_finds_a_disc_on_a_photograph(photograph, exposure, settings):
    detector = Detector(shot(photograph))
    seen = detector.detect(shot(with_disc(photograph, (301, 150)), exposure, 1), settings)
    assert seen.pixel == pytest.approx((301, 150), abs=1)
    assert seen.height == pytest.approx(1.8 - 1.6 * 150.5 / 480, abs=0.004)
    assert seen.diameter == pytest.approx(50 * 1.6 / 480, rel=0.1)
    assert detector.detect(shot(photograph, exposure, 2), settings).sight is Sight.NO_TARGET


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("shape", [(480, 640, 3), (121, 163), (1081, 1919, 3)])
def test_any_size_and_any_plain_background(level, shape):
    empty = np.full(shape, level, np.uint8)
    centre, ink = (shape[1] // 2, shape[0] // 4), (level + 128) % 256
    seen = Detector(empty).detect(with_disc(empty, centre, shape[0] // 16, (ink,) * 3))
    assert seen.height == pytest.approx(1.4, abs=0.01)


@pytest.mark.parametrize(("settings", "smaller"), [(REGION, 10), (LARGEST, 25)])
def test_takes_the_largest_in_the_region_whatever_is_outside(photograph, settings, smaller):
    scene = with_disc(with_disc(photograph, (260, 100), smaller), (350, 300), 30)
    scene[:, :205] = 200  # reaches a little way into the region
    seen = Detector(shot(photograph)).detect(shot(scene, seed=1), settings)
    assert seen.pixel == pytest.approx((350, 300), abs=1)


def test_a_change_all_around_the_region_does_not_hide_the_target():
    empty = np.full((480, 640, 3), 90, np.uint8)
    scene = np.full_like(empty, 200)
    scene[30:450, 190:450] = 90
    assert Detector(empty).detect(scene, REGION).sight is Sight.NO_TARGET
    seen = Detector(empty).detect(with_disc(scene, (320, 200)), REGION)
    assert seen.pixel == pytest.approx((320, 200), abs=1)


def test_a_thin_stand_is_no_part_of_the_target():
    empty = np.full((480, 640, 3), 150, np.uint8)
    scene = cv2.line(with_disc(empty, (320, 200)), (320, 200), (320, 479), (20, 20, 20), 3)
    assert Detector(empty).detect(scene).pixel == pytest.approx((320, 200), abs=2)


@pytest.mark.parametrize("method", ["new_object", "largest_change"])
def test_the_trace_of_a_target_that_was_in_the_reference_is_no_target(photograph, method):
    settings = DetectorSettings(method=method)
    detector = Detector(shot(with_disc(photograph, (100, 350), 35)))
    assert detector.detect(shot(photograph, seed=1), settings).sight is Sight.NO_TARGET
    seen = detector.detect(shot(with_disc(photograph, (500, 100)), seed=2), settings)
    assert seen.pixel == pytest.approx((500, 100), abs=1)


@pytest.mark.parametrize(
    ("angle", "shift"), [(0, (0, 3)), (0, (-8, 0)), (2, (0, 0)), (0, (90, 120))]
)
def test_reports_a_moved_camera(photograph, angle, shift):
    motion = cv2.getRotationMatrix2D((320, 240), angle, 1)
    motion[:, 2] += shift
    moved = cv2.warpAffine(photograph, motion, (640, 480), borderMode=cv2.BORDER_REFLECT)
    seen = Detector(shot(photograph)).detect(shot(moved, 1.2, 1), REGION)
    assert (seen.sight, seen.height) == (Sight.CAMERA_MOVED, None)


def test_reports_a_covered_camera_and_a_changed_resolution(photograph):
    detector = Detector(photograph)
    assert detector.detect(shot(photograph, 0.0)).sight is Sight.CAMERA_MOVED
    seen = detector.detect(photograph[::2, ::2], REGION)
    assert seen.sight is Sight.FORMAT_CHANGED
    assert "320x240 colour, but the reference is 640x480" in seen.message


def test_refuses_what_it_cannot_use(photograph):
    with pytest.raises(InputError, match="does not fit a 640x480 image"):
        Detector(photograph).detect(photograph, DetectorSettings(region=(0, 0, 641, 480)))
    with pytest.raises(InputError, match="left < right"):
        DetectorSettings(region=(9, 0, 9, 480))
    with pytest.raises(InputError, match="8-bit"):
        Detector(photograph.astype(float))
    with pytest.raises(InputError, match="32 to 4096"):
        Detector(photograph[:8])
    with pytest.raises(InputError, match="must differ"):
        HeightMap(1, 1)


def test_the_reference_waits_for_light_and_steady_exposure():
    camera, lookout = SimulatedCamera(SimulatedCameraSettings()), Lookout()

    def look(exposure):
        return lookout.look(camera.frame(exposure), REGION)

    assert all("black" in look(0.0).message for _ in range(10))
    assert {look(exposure).sight for exposure in np.linspace(0.8, 1, 20)} == {Sight.SETTLING}
    assert [look(1.0).sight for _ in range(7)] == [Sight.SETTLING] * 6 + [Sight.NO_TARGET]
    camera.place_target(1.3, 0.2)
    assert look(0.7).height == pytest.approx(1.3, abs=0.004)
    lookout.take_reference()
    assert [look(1.0).sight for _ in range(8)] == [Sight.SETTLING] * 7 + [Sight.NO_TARGET]


def test_the_reference_waits_until_nothing_moves(photograph):
    def verdict(row):
        lookout = Lookout()
        frames = (with_disc(photograph, (column, row), 15) for column in range(200, 440, 20))
        return [lookout.look(frame, REGION) for frame in frames][-1]

    assert "keep still" in verdict(100).message
    assert verdict(15).sight is Sight.NO_TARGET  # above the region


def test_what_moves_is_no_rival_to_what_stays(photograph):
    lookout, settings = Lookout(), DetectorSettings()
    for _ in range(8):
        lookout.look(photograph, settings)
    target = with_disc(photograph, (500, 100))
    passing = [lookout.look(with_disc(target, (u, 380)), settings) for u in range(60, 220, 20)]
    assert passing[0].sight is Sight.AMBIGUOUS
    assert passing[-1].pixel == pytest.approx((500, 100), abs=1)
    staying = [lookout.look(with_disc(target, (200, 380)), settings) for _ in range(4)]
    assert staying[-1].sight is Sight.AMBIGUOUS


def test_a_calibrated_camera_watches_the_targets_line():
    """It is level, 2 m to the side and 1 m up, so a pixel spans 4 mm at the target."""
    view = CameraView(Lens((640, 480), (500, 500), (320, 240)), (3, -2, 1, 0, 0, np.pi / 2), 3)
    lookout, settings = Lookout(), DetectorSettings()
    empty = np.full((480, 640, 3), 150, np.uint8)
    for row in range(100, 420, 40):
        seen = lookout.look(with_disc(empty, (100, row), 40), settings, view)
    assert seen.sight is Sight.NO_TARGET
    scene = with_disc(with_disc(empty, (340, 140)), (480, 200), 40)
    seen = lookout.look(scene, settings, view)
    assert (seen.height, seen.diameter) == pytest.approx((1.4, 0.2), abs=0.008)
    assert lookout.look(scene, DetectorSettings(max_offset=1), view).sight is Sight.AMBIGUOUS
    with pytest.raises(InputError, match="check the camera's pose"):
        lookout.look(scene, settings, dataclasses.replace(view, target_distance=9))


@pytest.mark.parametrize("backdrop", [0, 3, 9])
def test_a_cloth_over_the_camera_is_not_taken_for_light_on_a_soft_backdrop(backdrop):
    empty = SimulatedCamera(SimulatedCameraSettings(backdrop=backdrop)).frame()
    assert Detector(empty).detect(shot(np.full_like(empty, 90))).sight is Sight.CAMERA_MOVED
