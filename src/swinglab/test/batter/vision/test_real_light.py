"""What changes in a room and is no target: light, the camera's own processing, and people."""

import cv2
import numpy as np
import pytest

from swinglab.batter import Detector, DetectorSettings, Sight
from swinglab.batter.simulation.backdrops import backdrop
from swinglab.batter.vision.overlay import annotated

BALL, ORANGE, SKIN = (380, 180), (30, 90, 220), (110, 140, 190)
V, U = np.indices((480, 640))[..., None]


def room():
    """A wall with a poster, and a floor."""
    image = np.full((480, 640, 3), (165, 172, 178), np.float32)
    image[60:150, 50:130] = 70, 110, 70
    image[400:] = 50, 75, 100
    return image


def bricks():
    return backdrop(0, 480, 640).astype(np.float32)


def disc(image, centre, colour, radius=22):
    return cv2.circle(image.copy(), centre, radius, colour, -1)


def shaded(image, centre, blur=3, depth=0.3):
    shape = cv2.GaussianBlur(disc(np.zeros((480, 640)), centre, 1, 32), (0, 0), blur)
    return image * (1 - depth * shape[..., None])


def lit(image, centre, tint=1):
    return image * (
        1 + 0.3 * np.array(tint) * np.exp(-((U - centre[0]) ** 2 + (V - centre[1]) ** 2) / 4000)
    )


def with_person(image):
    image = cv2.rectangle(image.copy(), (170, 170), (260, 320), (120, 60, 40), -1)
    return disc(cv2.rectangle(image, (180, 320), (250, 460), (40, 40, 40), -1), (215, 145), SKIN)


def grey(image):
    return cv2.cvtColor(image.astype(np.float32), cv2.COLOR_BGR2GRAY)


def photo(image, seed=0):
    noise = np.random.default_rng(seed).normal(0, 2, (480, 640, 1)[: image.ndim])
    return np.clip(image + noise, 0, 255).round().astype(np.uint8)


def compressed(image):
    data = cv2.imencode(".jpg", photo(image), (cv2.IMWRITE_JPEG_QUALITY, 30))[1]
    return cv2.imdecode(data, cv2.IMREAD_COLOR)


BEHIND = {
    "a shadow elsewhere": lambda image: shaded(image, (440, 290)),
    "its own shadow": lambda image: shaded(image, (390, 220)),
    "an arm": lambda image: cv2.rectangle(image.copy(), (540, 290), (640, 330), SKIN, -1),
    "a passer-by": with_person,
}
OVER_ALL = {
    "a lamp elsewhere": lambda image: lit(image, (500, 290)),
    "a red lamp on it": lambda image: lit(image, (400, 200), (0, 0.3, 1)),
    "uneven light": lambda image: image * (0.6 + 0.6 * U / 640),
    "half in shade": lambda image: image * np.where(U + V / 2 < 300, 0.7, 1),
    "a flickering tube": lambda image: image * (1 + 0.12 * np.sin(V / 20)),
    "a lighter tone curve": lambda image: 255 * (image / 255) ** 0.7,
    "a darker tone curve": lambda image: 255 * (image / 255) ** 1.5,
    "white balance": lambda image: image * (0.7, 1, 1.2),
    "grey": grey,
    "grey in three channels": lambda image: np.dstack([grey(image)] * 3),
    "heavy compression": compressed,
}


@pytest.mark.parametrize("wall", [room, bricks])
@pytest.mark.parametrize("name", [*BEHIND, *OVER_ALL])
def test_it_is_no_target_and_does_not_shift_one(name, wall):
    detector = Detector(photo(wall()))
    empty = BEHIND.get(name, np.asarray)(wall())
    without, seen = (
        detector.detect(photo(OVER_ALL.get(name, np.asarray)(image), 1))
        for image in (empty, disc(empty, BALL, ORANGE))
    )
    assert without.sight is Sight.NO_TARGET or "may be a shadow" in without.message
    assert (seen.height, seen.diameter) == pytest.approx((1.198, 0.15), abs=0.009)


def test_the_largest_change_may_be_a_shadow():
    scene = photo(disc(shaded(room(), (440, 290)), BALL, ORANGE))
    seen = Detector(photo(room())).detect(scene, DetectorSettings(method="largest_change"))
    assert seen.pixel == pytest.approx((440, 290), abs=1)


def test_a_switch_back_to_colour():
    detector = Detector(photo(np.dstack([grey(bricks())] * 3)))
    assert detector.detect(photo(bricks(), 1)).sight is Sight.NO_TARGET
    assert detector.detect(photo(disc(bricks(), BALL, (250,) * 3))).pixel == pytest.approx(
        BALL, abs=1
    )


def test_a_grey_target_is_told_from_a_sharp_shadow_only_by_what_it_hides():
    def sight(wall, scene):
        return Detector(photo(wall)).detect(photo(scene, 1)).sight

    assert (
        sight(bricks(), disc(bricks(), BALL, 0.7 * bricks().mean(axis=(0, 1), dtype=float)))
        is Sight.FOUND
    )
    assert sight(bricks(), shaded(bricks(), BALL, blur=0.5)) is Sight.NO_TARGET
    assert sight(room(), shaded(room(), BALL, blur=0.5)) is Sight.AMBIGUOUS


def test_two_targets_are_named_and_outlined():
    scene = photo(disc(disc(room(), BALL, ORANGE), (250, 330), (200, 60, 30), 15))
    seen = Detector(photo(room())).detect(scene)
    assert (seen.sight, seen.found, seen.height) == (Sight.AMBIGUOUS, False, None)
    assert "at 1.20 m and 0.70 m" in seen.message
    drawn = (annotated(scene, seen, DetectorSettings()) != scene).any(axis=2)
    assert drawn[150:210, 350:410].any()
    assert drawn[310:350, 230:270].any()


def test_a_target_in_someones_hand_is_not_fired_at():
    scene = disc(cv2.line(room(), BALL, (640, 260), SKIN, 24), BALL, ORANGE)
    assert not Detector(photo(room())).detect(photo(scene)).found


@pytest.mark.parametrize("shirt", [(165, 172, 178), (40, 160, 60)])
@pytest.mark.parametrize("trousers", [(120, 60, 40), (115, 120, 125)])
def test_clothes_like_the_wall_leave_no_head_or_torso_as_a_target(shirt, trousers):
    scene = cv2.rectangle(room(), (185, 300), (245, 400), trousers, -1)
    cv2.rectangle(scene, (175, 180), (255, 300), shirt, -1)
    cv2.ellipse(scene, (215, 155), (16, 24), 0, 0, 360, SKIN, -1)
    scene[400:470, 185:245] = trousers
    detector = Detector(photo(room()))
    assert not detector.detect(photo(scene, 1)).found
    assert detector.detect(photo(disc(scene, BALL, ORANGE), 1)).pixel == pytest.approx(BALL, abs=1)


def test_a_stand_may_have_a_foot():
    scene = cv2.line(room(), BALL, (380, 430), (30,) * 3, 5)
    scene[425:445, 330:430] = 220
    seen = Detector(photo(room())).detect(photo(disc(scene, BALL, ORANGE)))
    assert seen.pixel == pytest.approx(BALL, abs=1.5)


def test_a_poster_that_lights_up_is_no_target():
    scene = room()
    scene[60:150, 50:130] *= 1.4, 1.1, 1.5
    assert Detector(photo(room())).detect(photo(scene)).sight is Sight.NO_TARGET
