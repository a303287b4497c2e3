"""The tail on a base whose transform this test moves."""

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from swinglab.snakeboard import State
from swinglab.tail import Tail
from swinglab_msgs.action import PerformTail, SearchTail
from swinglab_msgs.msg import ErrorCode, TailTask
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.client import RELIABLE
from swinglab_nodes.snakeboard import poses

LONG = 240
MODEL = """<robot name="cart" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find swinglab_description)/urdf/tail.macro.xacro"/>
  <link name="base_link"/>
  <xacro:swinglab_tail parent="base_link"><origin xyz="0.2 0 1.5"/></xacro:swinglab_tail>
</robot>"""
# The base stands at x = 3 and faces along y, so this is 0.8 m ahead of the mount and 0.3 m above.
REACH = TailTask(kind="reach", frame="odom", x=3.0, y=1.0, z=1.8)


class Cart:
    """`way(time)` is how far it has gone ahead. Each joint state is answered with a transform."""

    def __init__(self, graph, model):
        self.launch = graph.launch("tail", model_file=model, use_sim_time=True, speed=2)
        self.client, self.way, self.time = graph.client("tail"), lambda time: 0.0, 0.0
        self._tf = self.client.node.create_publisher(TFMessage, "/tf", RELIABLE)
        self.client.node.create_subscription(JointState, "joint_states", self._move, RELIABLE)
        self.client.get_parameter("controller_search", "model_file", LONG)
        self.client.wait_until(self._tf.get_subscription_count, "the tail to listen", LONG)
        self.client.wait_until(lambda: self.time, "the simulator", LONG)

    def _move(self, state):
        self.time, self.angles = to_seconds(state.header.stamp), np.array(state.position)
        pose = State(3, self.way(self.time), np.pi / 2)
        odometry = poses.odometry_message(header(self.time, "odom"), "base_link", pose, (0, 0, 0))
        self._tf.publish(TFMessage(transforms=[poses.transform_message(odometry)]))

    def go(self, way):
        start = self.time
        self.way = lambda time: way(time - start)
        self.client.wait_until(lambda: self.time > start + 1.5, "time to pass", LONG)

    def search(self, task):
        return self.client.send(SearchTail, "search", SearchTail.Goal(task=task)).result(LONG)

    def perform(self, on_feedback=bool):
        goal = self.client.send(PerformTail, "perform", PerformTail.Goal(), on_feedback=on_feedback)
        return goal.result(LONG)


@pytest.fixture(scope="module")
def running(shared_graph, tmp_path_factory):
    (model := tmp_path_factory.mktemp("cart") / "cart.xacro").write_text(MODEL)
    return Cart(shared_graph, model)


@pytest.fixture
def cart(running):
    assert running.client.call(Trigger, "reset", timeout=LONG).success
    running.go(lambda time: 0.0)
    return running


def test_it_reaches_for_a_point_of_the_world_and_counts_a_small_shift_in_its_miss(cart):
    assert not cart.search(REACH).error_code
    cart.go(lambda time: 0.004)
    result = cart.perform()
    assert not result.error_code, result.message
    assert Tail().places(cart.angles)[-1] == pytest.approx([0.8, 0.3, 0], abs=0.005)
    assert 0.004 <= result.miss < 0.01


def test_what_the_bases_motion_would_spoil_is_refused(cart):
    def refused(result, words):
        return result.error_code == ErrorCode.INFEASIBLE and words in result.message

    assert not cart.search(REACH).error_code
    cart.go(lambda time: 0.05)
    assert refused(cart.perform(), "has moved in 'odom' since the search")
    cart.go(lambda time: 0.05 * time)
    assert refused(cart.search(REACH), "the base moves at 0.05 m/s")
    assert refused(cart.search(TailTask(kind="wrap", x=0.85, y=-0.1)), "during the wrap")

    # A target in `plane` rides along, so only the base's acceleration matters.
    assert not cart.search(TailTask(kind="reach", x=0.8, y=0.3)).error_code
    cart.go(lambda time: time**2)
    assert refused(cart.perform(), "the base accelerates at 2 m/s²")
    assert cart.angles == pytest.approx(Tail().hanging, abs=1e-3)
    cart.go(lambda time: 0.5 * time)
    assert not cart.perform().error_code

    lost = cart.search(TailTask(kind="reach", frame="map", x=1.0))
    assert lost.error_code == ErrorCode.INVALID
    assert "do not connect its frame 'map'" in lost.message


def test_a_base_that_drives_off_ends_the_task(cart):
    def drive_off(feedback):
        cart.way = lambda time: 0.1

    assert not cart.search(REACH).error_code
    result = cart.perform(drive_off)
    assert result.error_code
    assert "the base has moved" in result.message
    assert "held still" in result.message
