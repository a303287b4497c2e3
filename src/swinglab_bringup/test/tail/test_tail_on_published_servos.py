"""Over ROS, on a published model of real servos, of which the controller knows only the name."""

import math
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Vector3
from sensor_msgs.msg import JointState

from swinglab.tail import Tail
from swinglab_msgs.action import IdentifyRobot, PerformTail, SearchTail
from swinglab_msgs.msg import ErrorCode, TailTask
from swinglab_msgs.srv import PushTail
from swinglab_nodes.base.conversions import to_seconds

pytest.importorskip("bam.mujoco")

LONG = 240
TAIL = Tail(servo="xl330", lengths=(0.06,) * 6, masses=(0.025,) * 6)
PARAMETERS = f"""/**:
  ros__parameters:
    tail: {{servo: xl330, lengths: {list(TAIL.lengths)}, masses: {list(TAIL.masses)}}}
    positions_only: true
    state_timeout: 10.0
    rate: 50.0
"""
TARGETS = [(0.2, -0.15), (0.25, 0.1), (0.05, 0.25), (-0.1, -0.25)]


def test_once_identified_its_reaches_end_within_a_centimetre_though_it_has_crept(graph, tmp_path):
    (config := tmp_path / "tail.yaml").write_text(PARAMETERS)
    graph.launch("tail", hardware="external", params_file=config, use_sim_time=True, speed=5)
    options = f"-r __ns:=/tail -p params_file:={config} -p use_sim_time:=true -p speed:=5.0"
    script = Path(__file__).with_name("bam_tail.py")
    graph.start(sys.executable, script, "--ros-args", *options.split())
    client = graph.client("tail")
    states = client.watch(JointState, "joint_states")

    def do(action, name, goal):
        result = client.send(action, name, goal, timeout=LONG).result(LONG)
        assert result.error_code == ErrorCode.SUCCESS, result.message
        return result

    def angles_after(seconds):
        states.messages.clear()
        end = to_seconds(states.wait(timeout=LONG).header.stamp) + seconds
        return np.array(states.wait(lambda s: to_seconds(s.header.stamp) > end, LONG).position)

    def lean_on_it():
        """The gears slip, and their friction keeps the tail from springing all the way back."""
        before = angles_after(0)
        push = PushTail.Request(force=Vector3(y=-0.8), duration=0.4)
        assert client.call(PushTail, "push", push, timeout=LONG).success
        assert abs(angles_after(1.2) - before).max() > 0.02

    angles_after(0)
    do(IdentifyRobot, "identify", IdentifyRobot.Goal())
    for number, (x, y) in enumerate(TARGETS):
        angles_after(1)
        do(SearchTail, "search", SearchTail.Goal(task=TailTask(kind="reach", x=x, y=y)))
        if number == 1:
            lean_on_it()
        result = do(PerformTail, "perform", PerformTail.Goal())
        miss = math.dist(TAIL.places(angles_after(0))[-1], (x, y, 0))
        print(f"({x}, {y}): missed by {1000 * miss:.1f} mm; {result.message}")
        assert result.live
        assert miss < 0.01
