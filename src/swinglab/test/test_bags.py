"""Bags of other recorders, in place of CSV files and videos."""

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from swinglab import InputError
from swinglab.bags.writing import BagWriter
from swinglab.batter.vision.ball.arcs import find_arcs
from swinglab.batter.vision.ball.video import video_sightings
from swinglab.snakeboard import read_controls
from swinglab.tables import read_table

TYPES = get_typestore(Stores.ROS2_JAZZY)
NONE = np.zeros(0)


def make(kind, *fields):
    return next(cls for name, cls in TYPES.types.items() if name.endswith(f"/{kind}"))(*fields)


def header(seconds):
    stamp = make("Time", 1_800_000_000 + int(seconds), round(seconds % 1 * 1e9))
    return make("Header", stamp, "")


def write(folder, messages, storage=StoragePlugin.MCAP):
    with Writer(folder, version=8, storage_plugin=storage) as writer:
        channels = {}
        for index, (topic, message) in enumerate(messages):
            kind = message.__msgtype__
            if topic not in channels:
                channels[topic] = writer.add_connection(topic, kind, typestore=TYPES)
            writer.write(channels[topic], index, TYPES.serialize_cdr(message, kind))
    return folder


def joints(topic, seconds, names=("rotor_joint", "wheel", "front_joint", "back_joint")):
    angles, lacking = np.array([3.0, 9.0, 1.0, 2.0]) * seconds, np.full(4, np.nan)
    return topic, make("JointState", header(seconds), list(names), angles, lacking, NONE)


@pytest.mark.parametrize("storage", StoragePlugin)
def test_joint_states_with_other_joints_no_rates_and_a_repeated_stamp(tmp_path, storage):
    rows = [joints("/joint_states", t) for t in (0.0, 0.1, 0.1, 0.2)]
    bag = write(tmp_path / "a", [joints("/joint_states", 0.0, "wxyz"), *rows], storage)
    for path in (bag, next(bag.glob("a.*"))):
        controls = read_controls(path)
        assert controls.times == pytest.approx([0, 0.1, 0.2], abs=1e-6)
        assert controls.velocities == pytest.approx(np.tile([1, 2, 3], (3, 1)), abs=1e-4)


def test_two_robots_are_ambiguous_until_one_is_named(tmp_path):
    sides = (("left", 0.0), ("left", 0.1), ("right", 0.0), ("right", 0.5))
    bag = write(tmp_path / "a", [joints(f"/{side}/joint_states", t) for side, t in sides])
    with pytest.raises(InputError, match=r"name one, as in .*a:/left/joint_states"):
        read_controls(bag)
    assert read_controls(f"{bag}:/right").end == pytest.approx(0.5)
    with pytest.raises(InputError, match="no odometry, poses or paths; its topics: /left/joint"):
        read_table(bag, {"x": "m", "y": "m"})


def test_a_path_is_the_last_one_that_has_poses(tmp_path):
    def path(*xs):
        poses = (make("Pose", make("Point", x, 2.0, 0), make("Quaternion", 0, 0, 0, 1)) for x in xs)
        return "/plan", make("Path", header(0), [make("PoseStamped", header(0), p) for p in poses])

    bag = write(tmp_path / "a", [path(5.0), path(1.0, 3.0), path()])
    assert list(read_table(bag, {"x": "m", "y": "m"})["x"]) == [1, 3]


def test_a_bag_that_is_cut_short_or_was_never_closed_says_so(tmp_path):
    bag = write(tmp_path / "a", [joints("/joint_states", t) for t in (0.0, 0.1)])
    (file := bag / "a.mcap").write_bytes(file.read_bytes()[:-50])
    with pytest.raises(InputError, match=r"cannot read .* as a bag"):
        read_controls(bag)
    (bag / "metadata.yaml").unlink()
    with pytest.raises(InputError, match="still running, or was killed"):
        read_controls(bag)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_ball_is_tracked_through_a_bags_images(tmp_path, compressed):
    frames, places = [], [(20 + 9 * i, round(200 - 18 * i + 0.6 * i * i)) for i in range(30)]
    for i, place in enumerate(places):
        grey = cv2.circle(np.full((240, 320), 60, np.uint8), place, 6, 230, cv2.FILLED)
        if compressed:
            message = make("CompressedImage", header(i / 30), "png", cv2.imencode(".png", grey)[1])
        else:
            message = make("Image", header(i / 30), 240, 320, "mono8", 0, 320, grey.ravel())
        frames.append(("/camera/image", message))
    (arc, *_) = find_arcs(video_sightings(write(tmp_path / "a", frames)))
    assert len(arc) > 25
    for each in arc:
        assert (each.u, each.v) == pytest.approx(places[round(30 * each.time)], abs=1.5)


def test_a_folder_that_is_taken_is_left_alone(tmp_path):
    (tmp_path / "run").mkdir()
    writers = [BagWriter(tmp_path / "run", str) for _ in range(2)]
    for writer in writers:
        writer.close()
    assert [writer.folder.name for writer in writers] == ["run", "run-2"]
