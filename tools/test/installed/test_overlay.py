"""A clone and the example package, built in a workspace of the user's and run without sources."""

import math
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from swinglab.snakeboard import State
from swinglab.tail import Tail
from swinglab_nodes.launching.graph import Graph
from swinglab_nodes.snakeboard.poses import read_pose
from workspace.layout import INSTALL, ROS_INSTALLED, environment


@pytest.fixture
def install(tmp_path, clone):
    sources = tmp_path / "src"
    swinglab = clone(sources / "swinglab")
    shutil.copytree(swinglab / "examples/swinglab_example", sources / "swinglab_example")
    if not ROS_INSTALLED:
        shutil.copytree(swinglab / "tools/interfaces", sources / "interfaces")
    compiled = [
        "swinglab_msgs",
        *([] if ROS_INSTALLED else ["control_msgs", "nav2_msgs", "tf2_msgs"]),
    ]
    for package in compiled:
        copy_installed(package, tmp_path / "install" / package)
    skip = ["--packages-skip", *compiled]
    options = [f"-DPython3_EXECUTABLE={sys.executable}", *([] if ROS_INSTALLED else ["-GNinja"])]
    build = subprocess.run(
        [
            sys.executable,
            "-m",
            "colcon",
            "build",
            "--metas",
            swinglab,
            *skip,
            "--cmake-args",
            *options,
        ],
        cwd=tmp_path,
        env=without_our_workspace(environment()),
        capture_output=True,
        text=True,
    )
    assert build.returncode == 0, build.stdout + build.stderr
    for folder in (sources, tmp_path / "build"):
        shutil.rmtree(folder)
    return tmp_path / "install"


def copy_installed(package, prefix):
    """`./run` has compiled the interfaces with colcon, and doing so again takes minutes."""
    for pattern in ("lib/*{}*", "lib/python*/*/{}", "share/{}", "share/[ac]*/**/{}", "include/{}"):
        for source in INSTALL.glob(pattern.format(package)):
            target = prefix / source.relative_to(INSTALL)
            target.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


def without_our_workspace(variables):
    ours = (str(INSTALL), str(INSTALL.with_name("build")))
    return {
        name: ":".join(path for path in value.split(":") if not path.startswith(ours))
        for name, value in variables.items()
    }


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_example_runs_from_a_read_only_install(install, read_only, tmp_path):
    sourced = [*read_only(install), "sh", "-c", '. "$0" && exec "$@"', install / "local_setup.sh"]
    example = install / "swinglab_example"
    share = example / "share/swinglab_example"
    with Graph() as graph:
        graph.environment = without_our_workspace(graph.environment)
        graph.environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
        launch = graph.start(*sourced, *graph.launcher, "swinglab_example", "playground.launch.xml")
        play = graph.start(*sourced, example / "lib/swinglab_example/play")
        assert play.wait(timeout=600) == 0, play.output + launch.output
        assert float(re.search(r"x = (\S+) m", play.output)[1]) == pytest.approx(0.5, abs=0.03)
        assert "snakeboard_simulator" not in launch.pids
        assert graph.client("my_board").get_parameter("motion_planner", "board.mass") == 60

        describe = graph.start(
            *(*sourced, install / "swinglab_nodes/lib/swinglab_nodes/describe", "tail"),
            *("--config", share / "config/tail.yaml", "--model", share / "urdf/monkey.urdf.xacro"),
        )
        assert describe.wait() == 0
        model = ElementTree.fromstring(describe.output)
        assert model.find("joint[@name='tail_mount_joint']/parent").get("link") == "hips"
        assert model.find("link[@name='tail_tip']/inertial/mass").get("value") == "0.01"
        assert not launch.deaths, launch.output
        assert launch.stop() == 0
        check_the_courier(graph, sourced, example)


def check_the_courier(graph, sourced, example):
    """The tip's place on the map is worked out from the simulators' own topics."""
    launch = graph.start(*sourced, *graph.launcher, "swinglab_example", "courier.launch.xml")
    deliver = graph.start(*sourced, example / "lib/swinglab_example/deliver")
    assert deliver.wait(timeout=600) == 0, deliver.output + launch.output
    client = graph.client("/")
    for node in ("simulator", "gait_generator", "motion_planner"):
        mass = client.get_parameter(f"snakeboard/{node}", "board.mass")
        assert mass == pytest.approx(60 + 3 + 0.3 * 0.8)

    board = read_pose(client.watch(Odometry, "snakeboard/odom").wait().pose.pose, "the")
    angles = client.watch(JointState, "tail/joint_states").wait().position
    tail = Tail(axes=2, lengths=(0.3, 0.3, 0.2), torque_limits=(2.0, 1.5, 1.0))
    ahead, up, right = tail.places(angles)[-1]
    tip = State(2.0, 1.0, 0.5).then(board).then(State(0.25 + ahead, -right))
    assert math.dist((tip.x, tip.y, 1.27 + up), (4.75, 2.7, 0.9)) < 0.02
    assert not launch.deaths, launch.output
