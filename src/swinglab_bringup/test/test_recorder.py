"""What the recorder leaves out, and what is left when it is killed or the disk fills."""

import random
import shutil
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix
from sensor_msgs.msg import CompressedImage, Image, JointState

from swinglab import InputError
from swinglab.bags.reading import open_bag

LONG = 120


def saved(folder, kind):
    try:
        with open_bag(folder) as bag:
            return bag.topics(kind)
    except InputError:
        return []


def test_a_killed_recorders_bag_has_its_messages_but_no_images(graph, tmp_path, kill):
    recorder = graph.node("recorder", bag=tmp_path / "run")
    client = graph.client("/")
    client.node.create_publisher(Image, "picture", 1)
    client.node.create_publisher(CompressedImage, "packed", 1)
    client.publish("joint_states", JointState(), LONG)
    recorder.wait_for("bag_images:=true records images", 2, LONG)
    client.wait_until(lambda: saved(tmp_path / "run", "JointState"), "a saved message", LONG)
    assert not client.node.count_subscribers("/picture") + client.node.count_subscribers("/packed")
    kill(recorder.pid)
    recorder.wait()
    assert saved(tmp_path / "run", "JointState") == ["/joint_states"]


@pytest.mark.skipif(not shutil.which("unshare"), reason="unshare is missing")
def test_images_fill_a_small_disk_only_so_far_that_the_bag_is_finished(graph, tmp_path):
    program = Path(get_package_prefix("swinglab_nodes"), "lib", "swinglab_nodes", "recorder")
    boot = 'mount -t tmpfs -o size=500k tmpfs "$0" && exec "$@"'
    recorder = graph.start(
        *("unshare", "--map-root-user", "--mount", "sh", "-c", boot, tmp_path, program),
        *("--ros-args", "-p", f"bag:={tmp_path / 'run'}", "-p", "bag_images:=true"),
    )
    client, noise = graph.client("/"), random.Random(0)

    def fill():
        client.publish("picture", Image(data=noise.randbytes(40_000)), LONG)
        return "messages in" in recorder.output

    client.wait_until(fill, "the recording's end", LONG)
    assert "the recording has stopped: the disk has only" in recorder.output
    folder = Path(f"/proc/{recorder.pid}/root{tmp_path}/run")
    assert shutil.disk_usage(folder).free > 20_000
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert (copy / "metadata.yaml").stat().st_size
    assert saved(copy, "Image") == ["/picture"]
    assert recorder.stop() == 0
