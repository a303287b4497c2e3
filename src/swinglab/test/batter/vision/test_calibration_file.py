"""Calibration files, as each tool writes them and as they are mistyped."""

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings, strategies as st

from swinglab import InputError
from swinglab.batter.vision.camera.calibration_file import read_lens
from swinglab.batter.vision.camera.lens import Lens

GOOD = """image_width: 640
image_height: 480
camera_name: webcam
camera_matrix:
  rows: 3
  cols: 3
  data: [440.,   0., 306.,
           0., 437., 244.,
           0.,   0.,   1.]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.36, 0.11, 1e-3, 0.0005, 0.]
"""
FOUR = (-0.02, 0.004, -0.001, 0.0002)
KALIBR = f"""cam0:
  camera_model: pinhole
  intrinsics: [440.0, 437.0, 306.0, 244.0]
  distortion_model: equidistant
  distortion_coeffs: {list(FOUR)}
  resolution: [640, 480]
"""
COUNTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
seeded = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8"):
        (tmp_path / "ost.yaml").write_text(text, encoding=encoding)
        return read_lens(tmp_path / "ost.yaml")

    return read_text


@seeded
@given(
    size=st.tuples(st.integers(32, 4096), st.integers(32, 4096)),
    focal=st.tuples(st.floats(10, 1e4), st.floats(10, 1e4)),
    share=st.floats(0.1, 0.9),
    model=st.sampled_from(sorted(COUNTS)),
    numbers=st.lists(st.floats(-5, 5), min_size=8, max_size=8),
    flow=st.sampled_from([None, True, False]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_lens_is_read_as_written(read, size, focal, share, model, numbers, flow, encoding):
    centre, distortion = (share * size[0], (1 - share) * size[1]), numbers[: COUNTS[model]]
    matrix = [focal[0], 0, centre[0], 0, focal[1], centre[1], 0, 0, 1]
    document = {
        "image_width": size[0],
        "image_height": size[1],
        "camera_matrix": {"rows": 3, "cols": 3, "data": matrix},
        "distortion_model": model,
        "distortion_coefficients": {"rows": 1, "cols": len(distortion), "data": distortion},
        "projection_matrix": {"rows": 3, "cols": 4, "data": [7.0] * 12},
    }
    lens = read(yaml.safe_dump(document, default_flow_style=flow), encoding)
    assert lens == Lens(size, focal, centre, tuple(distortion), model == "equidistant")


def webcam(distortion, fisheye=False):
    return Lens((640, 480), (440, 437), (306, 244), distortion, fisheye)


def by_ros(model, distortion, columns):
    tail = f"distortion_coefficients: {{rows: 1, cols: {columns}, data: {list(distortion)}}}"
    return f"{GOOD.partition('distortion_model')[0]}{model}\n{tail}"


def by_opencv(form, distortion, keys=("camera_matrix", "distortion_coefficients"), **others):
    storage = cv2.FileStorage(form, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    matrices = dict(zip(keys, (webcam(()).matrix, np.array([distortion]).T), strict=True))
    for key, value in ({"image_width": 640, "image_height": 480} | matrices | others).items():
        storage.write(key, value)
    return storage.releaseAndGetString()


@pytest.mark.parametrize(
    ("text", "lens"),
    [
        (by_ros("camera_model: fisheye", FOUR, 4), webcam(FOUR, fisheye=True)),
        (by_ros("distortion_model: rational_polynomial", FOUR * 2, 5), webcam(FOUR * 2)),
        (KALIBR, webcam(FOUR, fisheye=True)),
        (KALIBR.replace("equidistant", "radtan"), webcam(FOUR)),
        *((by_opencv(form, (*FOUR, 0)), webcam((*FOUR, 0))) for form in (".yml", ".xml", ".json")),
        ("%YAML:1.0\n" + by_opencv(".yml", FOUR * 2).partition("\n")[2], webcam(FOUR * 2)),
        (by_opencv(".xml", FOUR, ("K", "D"), fisheye_model=1), webcam(FOUR, fisheye=True)),
        (by_opencv(".yml", FOUR, ("cameraMatrix", "distCoeffs"), fisheye_model=0), webcam(FOUR)),
    ],
    ids=range(10),
)
def test_other_tools_and_older_releases(read, text, lens):
    assert read(text) == read(text.replace("\n", "\r\n"), "utf-8-sig") == lens


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (by_ros("", FOUR, 4), "fit two models"),
        (by_opencv(".yml", FOUR), "fit two models"),
        (by_ros("distortion_model: plumb_bob", FOUR * 2, 5), "5 distortion coefficients, but"),
        (GOOD + "camera_model: fisheye", "but camera_model is 'fisheye'"),
        (KALIBR + KALIBR.replace("cam0", "cam1"), "cam0 and cam1"),
        (KALIBR.replace("pinhole", "omni"), "'omni', but must be pinhole"),
        (by_opencv(".xml", FOUR)[:-30], "cannot be read as an OpenCV FileStorage"),
    ],
    ids=range(7),
)
def test_a_lens_that_is_in_doubt_is_not_guessed(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("good", [GOOD, KALIBR, by_opencv(".yml", FOUR * 2)], ids=range(3))
@seeded
@given(st.floats(0, 1), st.integers(0, 30), st.text("01-.,:[]{} \nnae", max_size=4))
def test_a_damaged_file_gives_a_lens_that_works_or_is_named(read, good, share, length, typed):
    start = round(share * len(good))
    try:
        lens = read(good[:start] + typed + good[start + length :])
    except InputError as error:
        assert "ost.yaml" in str(error)  # noqa: PT017
    else:
        assert lens.pixels([0, 0, 1])[0] == pytest.approx(lens.centre)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("image_height: 480\n", "", "lacks 'image_height'"),
        ("640", "640.5", "whole number"),
        ("640", "300", "outside the 300x480 image"),
        ("440.", "-440.", "fx and fy above 0"),
        ("440.", ".nan", "camera_matrix.data is '.nan'"),
        ("-0.36", "-0,36", "1 by 5, but its data has 6"),
        ("plumb_bob", "double_sphere", "one of plumb_bob, rational_polynomial, equidistant"),
        ("plumb_bob", "equidistant", "4 distortion coefficients, but there are 5"),
    ],
)
def test_a_mistake_is_named(read, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(GOOD.replace(old, new))


def test_each_model_bends_rays_as_its_formula_says_out_to_the_corners():
    x, y = 0.7, -0.5
    r = np.hypot(x, y)
    stretches = {
        ((-0.36, 0.11, 0, 0, 0), False): 1 - 0.36 * r**2 + 0.11 * r**4,
        ((0.2, 0, 0, 0, 0, 0.5, 0, 0), False): (1 + 0.2 * r**2) / (1 + 0.5 * r**2),
        ((0.05, 0, 0, 0), True): np.arctan(r) * (1 + 0.05 * np.arctan(r) ** 2) / r,
    }
    for (distortion, fisheye), stretch in stretches.items():
        lens = Lens((640, 480), (440, 430), (300, 240), distortion, fisheye)
        pixel = [300 + 440 * x * stretch, 240 + 430 * y * stretch]
        assert lens.pixels([x, y, 1])[0] == pytest.approx(pixel)
        assert lens.rays(pixel)[0] == pytest.approx([x, y, 1], abs=1e-5)


def test_a_calibration_scales_to_images_of_its_own_shape(read):
    lens = read(GOOD)
    assert lens.sized(320, 240).rays([-0.5, -0.5]) == pytest.approx(lens.rays([-0.5, -0.5]), 1e-5)
    with pytest.raises(InputError, match="1280x720, but the camera was calibrated at 640x480"):
        lens.sized(1280, 720)
