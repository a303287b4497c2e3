"""Rooms in perspective with cast shadows, rendered by MuJoCo and distorted by OpenCV.

Nothing here uses the detector's own projection. Import it only where `MUJOCO_GL` is set.
"""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from swinglab.batter.simulation.backdrops import backdrop
from swinglab.batter.studies.scenes.scene import SKINS, Room
from swinglab.batter.vision.camera.lens import Lens
from swinglab.batter.vision.camera.view import CameraView
from swinglab.batter.vision.settings import DetectorSettings
from swinglab.errors import import_optional

mujoco = import_optional("mujoco", "the rendered scenes")

TILT = math.radians(20)

_TARGET_X = 2.0
_PAPER = 512
_ASIDE = np.array([0, 0.1, 0.1])
_PEOPLE, _TARGET = 3, 4
"""Groups of geoms, which are shown or hidden as one."""
_ROOM = """
<mujoco>
  <statistic extent="3" center="2 0 1"/>
  <visual>
    <global offwidth="{columns}" offheight="{rows}"/>
    <quality shadowsize="1024" offsamples="0" numslices="16" numstacks="8"/>
    <headlight ambient=".5 .5 .5" diffuse=".1 .1 .1" specular="0 0 0"/>
  </visual>
  <asset>
    <texture name="paper" type="2d" builtin="flat" width="{paper}" height="{paper}"/>
    <material name="paper" texture="paper" texrepeat="4 2" specular="0"/>
  </asset>
  <worldbody>
    <camera name="eye" pos="{eye}" xyaxes="{axes}" fovy="{fovy}"/>
    <light name="main" pos="{main}" dir="{main_aim}" diffuse="{power}" cutoff="60" exponent="1"/>
    <light name="lamp" pos="{lamp}" dir="{lamp_aim}" diffuse="0 0 0" specular="0 0 0" cutoff="40"
           exponent="40" castshadow="false"/>
    <geom type="plane" size="6 6 .2" rgba="{floor} 1"/>
    <geom type="plane" size="6 2.5 .1" pos="{wall} 0 1.5" xyaxes="0 -1 0 0 0 1" material="paper"/>
    {geoms}
  </worldbody>
</mujoco>
"""


@contextlib.contextmanager
def rendered_room(rng: Generator, disturbances: frozenset[str], lens: Lens) -> Iterator[Room]:
    """A ball, a disc or a board before a wall, seen from up to 40° aside, tilted 20° up or down.

    Everything casts a hard shadow. The detector is given the lens and the camera's true pose.
    """
    pitch, yaw = rng.choice((-TILT, TILT)), math.radians(rng.uniform(-40, 40))
    forward = np.array([math.cos(yaw), math.sin(yaw), 0])
    right = np.cross(forward, (0, 0, 1))
    gaze = math.cos(pitch) * forward - (0, 0, math.sin(pitch))
    middle, height = np.array([_TARGET_X, 0, 1]), rng.uniform(0.5, 1.5)
    eye = middle + rng.uniform(-0.5, 0.5) * right - rng.uniform(1.7, 2.3) * gaze
    main, lamp = rng.uniform((-1, -1.5, 1.5), (0, 1.5, 2.8), (2, 3))
    geoms = _target(rng, height)
    if "passer-by" in disturbances:
        geoms += _person(
            rng, middle * (1, 1, 0) + rng.choice((-1, 1)) * rng.uniform(0.6, 1.2) * right
        )
    if "hand" in disturbances:
        side = rng.choice((-1, 1)) * right
        palm = eye + 0.8 * gaze + rng.uniform(0.45, 0.6) * side + (0, 0, rng.uniform(-0.2, 0.2))
        geoms += _hand(rng, palm, side)
    if "shadow" in disturbances:  # of something just in front of the light
        place = main + 0.25 * (middle + rng.uniform(-0.6, 0.6, 3) - main)
        while _hides(place, eye, np.array([_TARGET_X, 0, height])):
            main, place = main + _ASIDE, place + _ASIDE
        geoms += _capsule(place, place + rng.uniform(-0.15, 0.15, 3), 0.04, (99, 99, 99))
    pinhole, focal, (rows, columns) = _pinhole(lens)
    vectors = {
        "eye": eye,
        "axes": [*right, *np.cross(right, gaze)],
        "main": main,
        "main_aim": middle - main,
        "power": [rng.uniform(0.2, 0.5)] * 3,
        "lamp": lamp,
        "lamp_aim": middle + rng.uniform(-0.7, 0.7, 3) - lamp,
        "floor": rng.uniform(0.3, 0.7) + rng.uniform(-0.1, 0.1, 3),
    }
    model = mujoco.MjModel.from_xml_string(
        _ROOM.format(
            rows=rows,
            columns=columns,
            paper=_PAPER,
            fovy=math.degrees(2 * math.atan(rows / 2 / focal)),
            wall=_TARGET_X + rng.uniform(0.25, 0.8),
            geoms=geoms,
            **{name: _words(vector) for name, vector in vectors.items()},
        )
    )
    model.tex_data[:] = backdrop(int(rng.integers(2**31)), _PAPER, _PAPER).clip(0, 255).ravel()
    data, options = mujoco.MjData(model), mujoco.MjvOption()
    with mujoco.Renderer(model, rows, columns) as renderer:

        def picture() -> np.ndarray:
            mujoco.mj_forward(model, data)
            renderer.update_scene(data, "eye", options)
            sharp = renderer.render()[..., ::-1].astype(np.float32)
            return cv2.remap(cv2.GaussianBlur(sharp, (0, 0), 0.6), *pinhole, cv2.INTER_LINEAR)

        def with_target(colour: Sequence[float]) -> np.ndarray:
            options.geomgroup[_TARGET] = True
            model.geom("target").rgba[:3] = np.array(colour[::-1]) / 255
            return picture()

        before = picture()
        options.geomgroup[_PEOPLE] = True
        if "lamp" in disturbances:
            model.light("lamp").diffuse = rng.uniform(0.15, 0.5) * np.array([1, 0.9, 0.6])
        if "uneven light" in disturbances:
            model.light("main").pos += rng.uniform(-0.8, 0.8, 3)
        view = CameraView(lens, (*eye.tolist(), 0.0, pitch, yaw), _TARGET_X)
        yield Room(before, picture(), with_target, height, DetectorSettings(), view)


def _hides(place: np.ndarray, eye: np.ndarray, target: np.ndarray) -> bool:
    """Whether what casts a shadow from `place` could be in front of the target."""
    sight = (target - eye) / np.linalg.norm(target - eye)
    return bool(np.linalg.norm(np.cross(place - eye, sight)) < 0.35)


@functools.cache
def _pinhole(lens: Lens) -> tuple[tuple[np.ndarray, np.ndarray], float, tuple[int, int]]:
    """Where each of the lens's pixels is in a pinhole's image, and that one's focus and size."""
    pixels = np.indices(lens.size, np.float32).T.reshape(-1, 1, 2)
    model = lens.matrix, np.array(lens.distortion)
    if lens.fisheye:
        rays = cv2.fisheye.undistortPoints(pixels, *model)
    else:
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        rays = undistort(pixels, *model, R=None, P=None, criteria=(cv2.TERM_CRITERIA_COUNT, 40, 0))
    places = lens.focal[0] * rays.reshape(*lens.size[::-1], 2)
    half = np.ceil(np.abs(places).max(axis=(0, 1))) + 1
    u, v = (places + half - 0.5).astype(np.float32).transpose(2, 0, 1)
    return (u.copy(), v.copy()), lens.focal[0], (2 * int(half[1]), 2 * int(half[0]))


def _target(rng: Generator, height: float) -> str:
    radius = rng.uniform(0.05, 0.125)
    shapes = (
        f'type="sphere" size="{radius}"',
        f'type="cylinder" size="{radius} .005" zaxis="1 0 0"',
        f'type="box" size=".005 {radius} {radius}"',
    )
    place = f'pos="{_TARGET_X} 0 {height}"'
    target = f'<geom name="target" group="{_TARGET}" {place} {rng.choice(shapes)}/>'
    ends = (_TARGET_X + 0.012, 0, 0), (_TARGET_X + 0.012, 0, height)
    return target + (_capsule(*ends, 0.005, (60, 60, 60), _TARGET) if rng.random() < 0.5 else "")


def _person(rng: Generator, feet: np.ndarray) -> str:
    shirt, trousers = np.clip(rng.uniform(20, 230, (2, 1)) + rng.normal(0, 30, (2, 3)), 0, 255)
    limbs: list[tuple[ArrayLike, ArrayLike, float, ArrayLike]] = [
        ((0, 0, 1.0), (0, 0, 1.33), 0.16, shirt),
        ((0, 0, 1.57), (0, 0, 1.63), 0.09, rng.choice(SKINS)),
    ]
    for side in (-1, 1):
        limbs.append(
            ((0, 0.08 * side, 0.9), (rng.uniform(-0.2, 0.2), 0.1 * side, 0.05), 0.07, trousers)
        )
        limbs.append(
            ((0, 0.17 * side, 1.38), (rng.uniform(-0.2, 0.2), 0.22 * side, 0.85), 0.04, shirt)
        )
    return "".join(
        _capsule(np.add(feet, start), np.add(feet, end), radius, colour)
        for start, end, radius, colour in limbs
    )


def _hand(rng: Generator, palm: np.ndarray, outwards: np.ndarray) -> str:
    skin = rng.choice(SKINS)
    fingers = (palm - 0.11 * outwards + (0, 0, spread) for spread in np.linspace(-0.06, 0.06, 4))
    return (
        _capsule(palm, palm + 0.8 * outwards, 0.03, skin)
        + _capsule(palm, palm - 0.02 * outwards, 0.042, skin)
        + "".join(_capsule(palm, tip, 0.009, skin) for tip in fingers)
    )


def _capsule(
    start: ArrayLike, end: ArrayLike, radius: float, bgr: ArrayLike, group: int = _PEOPLE
) -> str:
    return (
        f'<geom type="capsule" group="{group}" fromto="{_words(start)} {_words(end)}" '
        f'size="{radius}" rgba="{_words(np.asarray(bgr)[::-1] / 255)} 1"/>'
    )


def _words(vector: ArrayLike) -> str:
    return " ".join(map(str, np.asarray(vector)))
