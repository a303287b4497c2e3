"""The hand controller, from bytes on a pseudo-terminal to the board's odometry."""

import json
import math
import subprocess
import sys
import threading

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState

from swinglab.links.virtual_port import VirtualPort
from swinglab.snakeboard import read_controls
from swinglab_nodes.base.conversions import to_seconds

COMMAND = [sys.executable, "-m", "swinglab", "snakeboard"]
CENTRED = b"548 557 420\r\n"
OPPOSED = b"776 329 420\r\n"  # front 40° anticlockwise, back 40° clockwise
TWISTED = b"776 329 270\r\n"  # and the rotor 60° clockwise


class Controller:
    """Repeats `line` at the chip's pace."""

    def __init__(self, port):
        self.port, self.line, self.heard = port, CENTRED, b""
        self.cable, self.done = threading.Lock(), threading.Event()

    def run(self):
        while not self.done.wait(1 / 35):
            with self.cable:
                self.port.write(self.line)
                self.heard += self.port.read()


@pytest.fixture
def controller(tmp_path):
    controller = Controller(VirtualPort(tmp_path / "port"))
    thread = threading.Thread(target=controller.run)
    thread.start()
    yield controller
    controller.done.set()
    thread.join()
    controller.port.unplug()


def heading(odometry):
    turn = odometry.pose.pose.orientation
    return 2 * math.atan2(turn.z, turn.w)


def resting_at(*degrees):
    return lambda state: (
        list(state.position) == pytest.approx([math.radians(d) for d in degrees], abs=1e-3)
        and max(map(abs, state.velocity)) < 1e-3
    )


def test_the_thesis_validation_and_its_replay(graph, controller, tmp_path, frozen):
    ride = tmp_path / "ride.csv"
    controller.port.plug()
    launch = graph.launch("snakeboard", input="handheld", port=controller.port.path, record=ride)
    client = graph.client("snakeboard")
    joints = client.watch(JointState, "joint_states", QoSProfile(depth=1000), keep=10**5)
    odometry = client.watch(Odometry, "odom")

    def pose_after(line, *degrees):
        controller.line = line
        stamp = joints.wait(resting_at(*degrees), timeout=90).header.stamp
        return odometry.wait(lambda m: m.header.stamp.sec > stamp.sec)

    assert heading(pose_after(OPPOSED, 40, -40, 0)) == pytest.approx(0, abs=1e-3)
    turned = pose_after(TWISTED, 40, -40, -60)
    # Angular momentum about the centre of the turn stays zero.
    radius = 0.285 / math.tan(math.radians(40))
    expected = 14 * math.radians(60) / (14.246 + 75 * radius**2)
    assert heading(turned) == pytest.approx(expected, abs=2e-3)
    assert abs(turned.twist.twist.linear.x) < 1e-3

    controller.line = b"548 557 570\r\n"
    joints.wait(lambda state: state.velocity[2] > 1)
    for node in ("picaxe_bridge", "simulator"):  # They stall while all three joints move.
        with frozen(launch.pids[f"snakeboard_{node}"]):
            controller.done.wait(0.4)
        controller.done.wait(0.06)
    final = pose_after(b"548 557 570\r\n", 0, 0, 60)
    assert launch.stop() == 0
    assert not launch.deaths
    assert controller.heard == b""
    recorded = read_controls(ride)
    assert np.abs(recorded.velocities).max() <= 3.05
    turning = np.abs(recorded.velocities[1:, 2]) > 0.1
    assert np.diff(recorded.times)[turning].max() < 0.035  # no step of 0.02 s is left out
    # The board rolls on until the launch ends, so the replay must stop where `final` was taken.
    row = np.abs(recorded.velocities[:, 2]).argmax()
    live = next(m for m in joints.messages if list(m.position) == list(recorded.positions[row]))
    duration = to_seconds(final.header.stamp) - to_seconds(live.header.stamp) + recorded.times[row]
    replay = ["simulate", "--controls", ride, "--duration", str(duration), "--json"]
    output = subprocess.check_output([*COMMAND, *replay])
    replayed, position = json.loads(output)["final"], final.pose.pose.position
    assert math.hypot(position.x, position.y) > 0.05
    # An error in the speed grows with the distance that the board has coasted by then.
    assert [replayed[key] for key in ("x", "y", "theta")] == pytest.approx(
        [position.x, position.y, heading(final)], abs=0.02, rel=0.03
    )


def test_the_bridge_outlives_every_fault_of_the_cable(graph, controller):
    launch = graph.launch("snakeboard", input="handheld", port=controller.port.path)
    client = graph.client("snakeboard")
    joints = client.watch(JointState, "joint_states")
    diagnostics = client.watch(DiagnosticArray, "/diagnostics")

    def report(words, level):
        def wanted(array):
            return any(words in s.message and s.level == level for s in array.status)

        return {each.key: each.value for each in diagnostics.wait(wanted, 90).status[0].values}

    report("there is no port", DiagnosticStatus.ERROR)
    controller.line = b"\xf8\x80\x00\xfe" * 3
    with controller.cable:
        controller.port.plug()
    report("baud rate", DiagnosticStatus.ERROR)
    controller.line = OPPOSED + b"548 55\r\n\xff\x00garbage\r\n"
    assert int(report("bad frames", DiagnosticStatus.WARN)["rejected"]) > 0
    joints.wait(resting_at(40, -40, 0))
    controller.line = b""
    report("silent", DiagnosticStatus.ERROR)
    with controller.cable:
        controller.port.unplug()
    report("there is no port", DiagnosticStatus.ERROR)
    assert resting_at(40, -40, 0)(joints.wait())
    controller.line = b"1023,0,0\n"
    with controller.cable:
        controller.port.plug()
    joints.wait(resting_at(80, -80, -90))
    values = report("receiving", DiagnosticStatus.OK)
    assert (values["connection"], values["connections"]) == ("receiving", "2")
    assert float(values["rate"]) > 0
    assert not launch.deaths


def test_the_virtual_controller_rides_the_board(graph, tmp_path):
    graph.launch("snakeboard", input="handheld", port=tmp_path / "port")
    odometry = graph.client("snakeboard").watch(Odometry, "odom")
    odometry.wait(timeout=90)
    graph.start(*COMMAND, "handheld", "virtual", "--port", tmp_path / "port")
    odometry.wait(lambda message: message.pose.pose.position.x > 0.3, timeout=90)
