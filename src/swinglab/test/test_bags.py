"""Bags of other recorders, in place of CSV files and videos."""

import io
import re
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from mcap.writer import Writer as McapWriter
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from swinglab import InputError
from swinglab.bags.images import image_topic
from swinglab.bags.reading import open_bag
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


def write(folder, messages, storage=StoragePlugin.MCAP, start=0):
    with Writer(folder, version=8, storage_plugin=storage) as writer:
        channels = {}
        for index, (topic, message) in enumerate(messages, start):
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


def ride(count, start=0):
    return [joints("/joint_states", 0.01 * n) for n in range(start, start + count)]


def times_in(path):
    with open_bag(path) as bag:
        return [round(100 * (t - 1_800_000_000)) for t, _ in bag.messages("/joint_states")]


def test_a_ros_1_topic_may_lack_its_slash(tmp_path):
    types = get_typestore(Stores.ROS1_NOETIC)
    kind, made = "geometry_msgs/msg/PoseStamped", types.types
    with Ros1Writer(file := tmp_path / "ride.bag") as writer:
        topic = writer.add_connection("robot/pose", kind, typestore=types)
        for n in range(3):
            pose = make("Pose", make("Point", n, 2.0, 0), make("Quaternion", 0, 0, 0, 1))
            head = made["std_msgs/msg/Header"](n, make("Time", n + 1, 0), "")
            writer.write(topic, n, types.serialize_ros1(made[kind](head, pose), kind))
    for path in (file, f"{file}:/robot"):
        assert list(read_table(path, {"x": "m", "y": "m"})["x"]) == [0, 1, 2]
    with pytest.raises(InputError, match="its topics: /robot/pose"):
        read_table(f"{file}:/other", {"x": "m", "y": "m"})
    with pytest.raises(InputError, match="rosbag reindex"):
        read_controls(file.rename(tmp_path / "ride.bag.active"))


@pytest.mark.parametrize("storage", StoragePlugin)
@pytest.mark.parametrize("metadata", [None, "", "cut", "no storage"])
def test_a_folder_needs_no_sound_metadata(tmp_path, storage, metadata):
    bag = write(tmp_path / "a", ride(5), storage).rename(tmp_path / "ride #2?")
    text = (file := bag / "metadata.yaml").read_text()
    file.unlink()
    if metadata is not None:
        unnamed = re.sub("storage_identifier: .*", "storage_identifier: ''", text)
        file.write_text({"": "", "cut": text[:150], "no storage": unnamed}[metadata])
    assert times_in(bag) == [0, 1, 2, 3, 4]


def test_the_parts_of_one_recording_are_joined_but_two_recordings_are_not(tmp_path):
    for part in (0, 1):
        bag = write(tmp_path / f"run_{part}", ride(2, 2 * part), start=2 * part)
        (bag / f"run_{part}.mcap").rename(tmp_path / f"run_{part}.mcap")
    (tmp_path / "run_2.mcap").touch()
    assert times_in(tmp_path) == [0, 1, 2, 3]
    (tmp_path / "other.mcap").touch()
    with pytest.raises(InputError, match="several recordings"):
        times_in(tmp_path)


def recorder(folder):
    writer = BagWriter(folder, lambda kind: TYPES.generate_msgdef(kind, 2)[0].partition("==")[0])
    topic = writer.add_topic("/joint_states", "sensor_msgs/msg/JointState", latched=False)

    def record(rows):
        for _, message in rows:
            writer.write(topic, writer.count, TYPES.serialize_cdr(message, message.__msgtype__))

    return writer, record


def test_a_killed_recorder_loses_only_what_it_had_not_flushed(tmp_path, caplog):
    writer, record = recorder(tmp_path / "run")
    with pytest.raises(InputError, match="before it saved a message"):
        times_in(writer.folder)
    record(ride(30))
    writer.flush()
    record(ride(5, 30))
    assert times_in(writer.folder) == times_in(writer.folder / "run.mcap") == list(range(30))
    assert "unfinished or cut short; reading the 30 whole messages" in caplog.text
    writer.close()


@pytest.mark.parametrize("chunking", [{"chunk_size": 900}, {"use_chunking": False}], ids=str)
def test_an_mcap_that_breaks_off_anywhere_gives_the_whole_messages_before(tmp_path, chunking):
    writer, kind = McapWriter(stream := io.BytesIO(), **chunking), "sensor_msgs/msg/JointState"
    writer.start("ros2")
    schema = writer.register_schema(kind, "ros2msg", TYPES.generate_msgdef(kind, 2)[0].encode())
    channel, saved = writer.register_channel("/joint_states", "cdr", schema), []
    for n, (_, message) in enumerate(ride(40)):
        writer.add_message(channel, n, bytes(TYPES.serialize_cdr(message, kind)), n)
        saved.append(stream.tell())
    writer.finish()
    for cut in np.random.default_rng(0).integers(saved[10], saved[-1], 6):
        (file := tmp_path / "a.mcap").write_bytes(stream.getvalue()[:cut])
        times, written = times_in(file), np.searchsorted(saved, cut, "right")
        assert times == list(range(len(times)))
        assert abs(len(times) - written) <= (6 if "chunk_size" in chunking else 0)
        assert file.stat().st_size == cut


def test_a_db3_gives_what_is_in_its_log_and_what_is_left_of_it(tmp_path):
    file = write(tmp_path / "a", ride(200), StoragePlugin.SQLITE3) / "a.db3"
    (short := tmp_path / "short.db3").write_bytes(file.read_bytes()[:-5000])
    assert 150 < len(times := times_in(short)) < 200
    assert times == list(range(len(times)))

    ((_, message),) = ride(1, 200)
    data = bytes(TYPES.serialize_cdr(message, message.__msgtype__))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("INSERT INTO messages VALUES (NULL, 1, 200, ?)", [data])
        killed = shutil.copytree(file.parent, tmp_path / "killed")
    before = {each: each.read_bytes() for each in killed.iterdir()}
    assert times_in(killed) == list(range(201))
    assert {each: each.read_bytes() for each in killed.iterdir()} == before


@pytest.mark.parametrize("storage", StoragePlugin)
def test_damage_anywhere_gives_messages_or_names_the_bag(tmp_path, storage):
    file = next(write(tmp_path / "a", ride(40), storage).glob("a.*"))
    good, random = file.read_bytes(), np.random.default_rng(0)
    for start in random.integers(0, len(good), 20):
        file.write_bytes(good[:start] + random.bytes(40) + good[start + 40 :])
        try:
            assert len(times_in(file)) <= 40
        except InputError as error:
            assert file.name in str(error)  # noqa: PT017


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag"])
def test_another_kind_of_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("t,x,y\n" * 400)
    with pytest.raises(InputError, match=f"cannot read .*{name} as a bag"):
        times_in(tmp_path / name)


def test_recording_stops_while_the_disk_has_room_to_finish_the_bag(tmp_path, monkeypatch):
    writer, record = recorder(tmp_path / "run")
    file = writer.folder / "run.mcap"

    def disk(_):
        return SimpleNamespace(total=100_000, free=20_000 - file.stat().st_size)

    monkeypatch.setattr(shutil, "disk_usage", disk)
    with pytest.raises(OSError, match="the disk has only"):
        record(ride(1000))
    writer.close()
    assert 0 < disk(None).free < 10_000
    assert times_in(writer.folder) == list(range(writer.count))


def test_the_pictures_are_chosen_and_not_the_depths(tmp_path):
    def raw(topic, encoding):
        return topic, make("Image", header(0), 1, 1, encoding, 0, 2, np.zeros(2, np.uint8))

    def packed(topic, form):
        return topic, make("CompressedImage", header(0), form, np.zeros(2, np.uint8))

    def chosen(name, *messages):
        with open_bag(write(tmp_path / name, messages)) as bag:
            return image_topic(bag)

    depths = raw("/depth/image_raw", "16UC1"), packed("/d", "32FC1; compressedDepth png")
    colour = packed("/color/image_raw/compressed", "rgb8; jpeg compressed bgr8")
    assert chosen("a", *depths, colour) == colour[0]
    assert chosen("b", colour, raw("/color/image_raw", "rgb8")) == "/color/image_raw"
    with pytest.raises(InputError, match="name one"):
        chosen("c", colour, raw("/infrared/image_raw", "mono8"))
    with pytest.raises(InputError, match="no colour or grey images; its topics: /d, /depth"):
        chosen("d", *depths)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_ball_is_tracked_through_a_bags_images(tmp_path, compressed):
    frames, places = [], [(20 + 9 * i, round(200 - 18 * i + 0.6 * i * i)) for i in range(30)]
    for i, place in enumerate(places):
        grey = cv2.circle(np.full((240, 320), 60, np.uint8), place, 6, 230, cv2.FILLED)
        if compressed:
            message = make("CompressedImage", header(i / 30), "png", cv2.imencode(".png", grey)[1])
        else:
            message = make("Image", header(i / 30), 240, 320, "mono8", 0, 320, grey.ravel())
        depth = make("Image", header(i / 30), 1, 1, "16UC1", 0, 2, np.zeros(2, np.uint8))
        frames += [("/camera/image", message), ("/camera/depth/image_raw", depth)]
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
