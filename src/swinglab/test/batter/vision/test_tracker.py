"""The ball's tracker, on flights that SciPy integrates, with spin and bounces that it lacks."""

import math

import cv2
import numpy as np
import pytest
import yaml
from scipy.integrate import solve_ivp

from swinglab.batter import DetectorSettings, Outcome, Rig, Sight
from swinglab.batter.simulation.camera_settings import SimulatedCameraSettings, side_view
from swinglab.batter.simulation.rendering import SimulatedCamera
from swinglab.batter.simulation.room import Motion, simulated_lens
from swinglab.batter.vision.ball.arcs import find_arcs
from swinglab.batter.vision.ball.scoring import score_shot
from swinglab.batter.vision.ball.sightings import Frame, find_sightings
from swinglab.batter.vision.camera.view import CameraView
from swinglab.batter.vision.lookout import Lookout

RIG = Rig()
POSE = side_view(RIG)
HIT_TIME = 0.33
TIMES = np.arange(45) / 30


def flight(velocity, lift=0.0):
    """A dropped ball's state over time, and its height at the target. None misses it."""

    def rates(_, state):
        vx, vy = state[2:]
        drag = 0.02 * math.hypot(vx, vy)
        return vx, vy, -drag * vx - lift * vy, -9.81 - drag * vy + lift * vx

    def floor(_, state):
        return state[1] - RIG.ball.radius

    def wall(_, state):
        return RIG.target_distance - state[0]

    floor.terminal = wall.terminal = True
    floor.direction = wall.direction = -1
    time, state, pieces, height = 0.0, np.array([*RIG.drop_point, 0, 0]), [], None
    while time < TIMES[-1]:
        end = HIT_TIME if velocity and not time else 2.0
        run = solve_ivp(
            rates, (time, end), state, events=(floor, wall), dense_output=True, rtol=1e-8
        )
        time, state = run.t[-1], run.y[:, -1].copy()
        pieces.append((time, run.sol))
        if run.t_events[0].size:
            state[3] *= -0.7
        elif run.t_events[1].size:
            height, state[2] = state[1], -0.6 * state[2]
        else:
            state[2:] = velocity or 0
    return lambda t: tuple(next(piece for end, piece in pieces if t <= end)(t)), height


def film(ball, times=TIMES, target=None, **changes):
    settings = SimulatedCameraSettings(camera_pose=POSE).updated(changes)
    camera = SimulatedCamera(settings)
    if target:
        camera.place_target(target, 0.25)
    return [camera.frame(motion=Motion(ball=ball(time))) for time in times]


def score(images, times=TIMES, pose=POSE):
    view = CameraView(simulated_lens(SimulatedCameraSettings()), pose, RIG.target_distance)
    return score_shot(find_sightings(list(map(Frame.of, times, images))), view, RIG, 0.04)


@pytest.fixture(scope="module")
def shot():
    ball, height = flight((3.6, 3.0))
    return film(ball, target=height, backdrop=2), height


@pytest.mark.parametrize("seed", range(6))
def test_it_finds_the_height_through_blur_spin_late_stamps_and_lost_frames(seed):
    rng = np.random.default_rng(seed)
    ball, height = flight((rng.uniform(3.5, 4.5), rng.uniform(2, 3.5)), rng.normal(0, 0.15))
    times = TIMES[rng.random(len(TIMES)) > 0.1]
    images = film(ball, times, height, backdrop=seed, shutter_time=0.02)
    outcome = score(images, times + 100.07 + rng.normal(0, 0.002, len(times))).outcome
    assert abs(outcome.height - height) < min(0.025, 3 * outcome.uncertainty)


@pytest.mark.parametrize(
    ("velocity", "contact"), [(None, False), ((1.5, 1.0), True), ((-0.8, 2.5), True)]
)
def test_it_knows_a_miss_and_a_short_ball_though_they_bounce_on(velocity, contact):
    assert score(film(flight(velocity)[0])).outcome == Outcome(contact=contact)


def grey(images):
    return [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images]


def flickering(images):
    return [
        cv2.convertScaleAbs(im, alpha=1 + 0.15 * math.sin(2 * n)) for n, im in enumerate(images)
    ]


def with_a_passer_by(images):
    return [
        cv2.ellipse(im.copy(), (330 + 3 * n, 330), (30, 110), 0, 0, 360, (150, 40, 90), -1)
        for n, im in enumerate(images)
    ]


@pytest.mark.parametrize("spoil", [grey, flickering, with_a_passer_by])
def test_the_room_does_not_shift_the_height(shot, spoil):
    images, height = shot
    assert score(spoil(images)).outcome.height == pytest.approx(height, abs=0.02)


def test_it_reports_nothing_when_it_is_unsure(shot):
    images, _ = shot
    other = film(flight((4.2, 1.8))[0], backdrop=2)
    empty = film(lambda _: None, TIMES[:1], backdrop=2)[0]
    two_balls = [
        np.where(cv2.absdiff(b, empty).max(axis=2, keepdims=True) > 30, b, a)
        for a, b in zip(images, other, strict=True)
    ]
    thrown = film(lambda t: (0.2 + 3 * t, 1.7 + 2 * t - 4.9 * t**2, 3, 2 - 9.8 * t))
    for verdict, reason in [
        (score([empty] * len(TIMES)), "no flight"),
        (score(images[:10], TIMES[:10]), "no flight"),
        (score(images[:16], TIMES[:16]), "only to ±"),
        (score(images, 2 * TIMES), "no flight"),
        (score(thrown), "no flight"),
        (score(two_balls), "two things"),
        (score(images, pose=(-1, -0.1, 1, 0, 0, 0)), "end-on"),
    ]:
        assert verdict.outcome is None
        assert reason in verdict.message


def test_a_dark_ball_in_grey_is_scored_and_so_are_repeated_frames(shot):
    images, height = shot
    empty = film(lambda _: None, TIMES[:1], target=height, backdrop=2)[0]
    dark = [np.where(cv2.absdiff(im, empty).max(axis=2) > 30, 0.6, 1) for im in images]
    dark = [(each * grey([empty])[0]).astype(np.uint8) for each in dark]
    twice = [image for image in images for _ in range(2)]
    for verdict in (score(dark), score(twice, np.arange(len(twice)) / 60)):
        assert verdict.outcome.height == pytest.approx(height, abs=0.02)


@pytest.mark.parametrize("velocity", [(3.6, 3.0), None])
def test_the_fall_from_the_gate_shows_a_knocked_camera_without_any_reference(velocity):
    verdict = score(film(flight(velocity)[0], pose_error=(0, 0, 0, 0, 0.05, 0)))
    assert verdict.outcome is None
    assert "away from rig.drop_point" in verdict.message


@pytest.mark.parametrize(("height", "distance"), [(0.5, 1.5), (1.4, 2.2), (0.9, 3.0)])
def test_a_camera_at_the_side_sees_a_targets_distance(height, distance):
    settings = SimulatedCameraSettings(POSE)
    camera, lookout = SimulatedCamera(settings), Lookout()
    view = CameraView(simulated_lens(settings), POSE, RIG.target_distance, RIG.distances)

    def look():
        return [lookout.look(camera.frame(), DetectorSettings(), view) for _ in range(20)][-1]

    assert look().sight is Sight.NO_TARGET
    camera.place_target(height, 0.2, distance)
    seen = look()
    expected = height, distance, 0.2
    assert (seen.height, seen.distance, seen.diameter) == pytest.approx(expected, abs=0.02)


def test_a_new_reference_clears_new_light_but_not_a_posed_cameras_knock():
    settings = SimulatedCameraSettings(camera_pose=POSE)
    view, lookout = CameraView(simulated_lens(settings), POSE, 2.0), Lookout()
    for pitch, exposure, sight in [
        (0, 1, Sight.NO_TARGET),
        (0.05, 1, Sight.CAMERA_MOVED),
        (0, 0.5, Sight.NO_TARGET),
    ]:
        camera = SimulatedCamera(settings.updated({"pose_error": (0, 0, 0, 0, pitch, 0)}))
        lookout.take_reference()
        seen = (lookout.look(camera.frame(exposure), DetectorSettings(), view) for _ in range(60))
        assert next(each for each in seen if each.sight is not Sight.SETTLING).sight is sight


def throw(time, start=0.5):
    """The pixel of a ball of 12 px that gravity pulls as it does a tennis ball, or None."""
    since = time - start
    return (20 + 330 * since, 200 - 620 * since + 800 * since**2) if 0 <= since < 0.8 else None


def draw(time, *things):
    image = np.full((240, 320, 3), 190, np.uint8)
    for thing in things:
        thing(image, time)
    return image


def disc(image, pixel, radius, colour):
    if pixel:
        centre = round(16 * pixel[0]), round(16 * pixel[1])
        cv2.circle(image, centre, 16 * radius, colour, -1, cv2.LINE_AA, 4)


def ball(image, time):
    disc(image, throw(time), 6, (30, 120, 240))


def shadow(image, time):
    disc(image, throw(time) and tuple(1.1 * np.add(throw(time), (-15, 18))), 7, (130, 130, 130))


def walker(image, time):
    bob = 0.4 * (time - 1) ** 2 * 10 + math.sin(12 * time)
    cv2.ellipse(
        image, (round(30 + 130 * time), round(150 + bob)), (10, 30), 0, 0, 360, (90, 40, 30), -1
    )


def bird(image, time):
    disc(image, (150 * time, 25 + 30 * (time - 1) ** 2 + 2 * math.sin(40 * time)), 5, (20, 20, 20))


def tape(image, time):
    """Dashes along a curve on the floor, which glint in turn and at random."""
    rng = np.random.default_rng(round(1000 * time))
    for dash in range(12):
        if rng.random() < 0.3 or dash == round(30 * time) % 12:
            disc(image, (40 + 20 * dash, 170 + 1.5 * (dash - 5) ** 2), 4, (0, 230, 230))


def arcs_of(*things, filmed=30, saved=30):
    times = np.arange(2 * saved) / saved
    images = [draw(math.floor(time * filmed + 1e-6) / filmed, *things) for time in times]
    return find_arcs(find_sightings(list(map(Frame.of, times, images))))


def assert_is_the_throw(arc, least, pixels=2.0):
    assert len(arc) >= least
    path = np.array([throw(time) for time in np.arange(0.5, 1.299, 0.001)])
    assert max(np.hypot(*(path - each[1:3]).T).min() for each in arc) < pixels
    assert (arc[0].time, arc[-1].time) == pytest.approx((0.5, 1.3), abs=0.15)


@pytest.mark.parametrize("thing", [walker, bird, tape])
def test_only_what_falls_with_gravity_is_a_ball(thing):
    assert arcs_of(thing) == []
    assert_is_the_throw(arcs_of(thing, ball)[0], 17, pixels=6)


def test_a_ball_comes_before_its_shadow_whose_path_is_longer():
    assert_is_the_throw(arcs_of(shadow, ball)[0], 22)


@pytest.mark.parametrize(("filmed", "saved"), [(30, 60), (25, 30), (24, 60), (15, 60)])
def test_repeated_frames_give_the_whole_flight_once(filmed, saved):
    (arc,) = arcs_of(ball, filmed=filmed, saved=saved)
    assert_is_the_throw(arc, 0.8 * filmed - 1)
    assert len(arc) <= 0.8 * filmed + 1


def test_slow_motion_is_followed_once_the_command_is_told(command, tmp_path):
    images = [cv2.resize(draw(time, ball), (640, 480)) for time in np.arange(0.4, 1.4, 1 / 120)]
    save(tmp_path / "slow.avi", images)
    status, _, message = command("batter track slow.avi")
    assert (status, "--slowed" in message) == (1, True)
    assert len(command("batter track slow.avi --slowed 4 --out a.png")[1]["points"]) > 85


def save(path, images):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (640, 480))
    for image in images:
        video.write(image)
    video.release()
    return path


def test_the_command_follows_a_ball_and_scores_it_with_a_calibration(command, shot, tmp_path):
    images, height = shot
    save(tmp_path / "shot.avi", images)
    lens = simulated_lens(SimulatedCameraSettings())
    times, *pixels = np.transpose(command("batter track shot.avi")[1]["points"])
    ball = flight((3.6, 3.0))[0]
    true = CameraView(lens, POSE, 2.0).pixels([(ball(t)[0], 0, ball(t)[1]) for t in times])
    assert len(times) >= 10
    assert np.abs(true - np.transpose(pixels)).max() < 5
    calibration = {
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": {"rows": 3, "cols": 3, "data": lens.matrix.ravel().tolist()},
        "distortion_model": "plumb_bob",
        "distortion_coefficients": {"rows": 1, "cols": 5, "data": list(lens.distortion)},
    }
    (tmp_path / "lens.yaml").write_text(yaml.dump(calibration))
    rig = {"/**": {"ros__parameters": {"camera_pose": list(POSE)}}}
    (tmp_path / "rig.yaml").write_text(yaml.dump(rig))
    scored = command("batter track shot.avi --camera-info lens.yaml --config rig.yaml --out a.png")
    assert scored[1]["outcome"]["height"] == pytest.approx(height, abs=0.02)
    assert (cv2.imread(str(tmp_path / "a.png")) == (255, 0, 255)).all(axis=2).any()


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("absent.mp4", 2, "no such file"),
        ("text.mp4", 2, "not a video"),
        ("still.avi", 1, "no ball flies"),
        ("still.avi --camera-info text.mp4", 2, "camera_pose"),
    ],
)
def test_the_command_says_why_it_has_no_flight(command, shot, tmp_path, line, status, cause):
    (tmp_path / "text.mp4").write_text("a ball")
    save(tmp_path / "still.avi", shot[0][:1] * 10)
    found, _, message = command(f"batter track {line}")
    assert (found, cause in message) == (status, True)
