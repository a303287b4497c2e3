"""`JointTrajectory` and `JointState` messages, read by ros2_control's rules."""

import math

import numpy as np
import pytest
from sensor_msgs.msg import JointState

from swinglab import InputError
from swinglab.trajectory import Trajectory
from swinglab_nodes.base.conversions import read_joint_state, to_stamp
from swinglab_nodes.trajectories import read_trajectory, trajectory_message

MOVE = Trajectory([0.5, 2.0], [[0.1, 0.2], [0.3, 0.4]], [[1.0, 2.0], [0.0, 0.0]])


def test_stamp_zero_means_now_and_any_other_is_kept():
    def times(start):
        return list(read_trajectory(trajectory_message(MOVE, "ab", start), "ab", now=100.0).times)

    assert times(0.0) == [100.5, 102.0]
    assert times(110.0) == [110.5, 112.0]


def test_joints_may_come_in_any_order():
    read = read_trajectory(trajectory_message(MOVE, "ba"), "ab", now=0.0)
    assert np.array_equal(read.positions, MOVE.positions[:, ::-1])
    assert np.array_equal(read.velocities, MOVE.velocities[:, ::-1])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: m.joint_names.pop(), "lacks"),
        (lambda m: m.joint_names.append("c"), "not"),
        (lambda m: m.points.clear(), "no points"),
        (lambda m: m.points.reverse(), "times must increase"),
        (lambda m: m.points.pop(), "must end at rest"),
        (lambda m: m.points[0].velocities.pop(), "point 0 has 1 velocities for 2 joints"),
        (lambda m: setattr(m.points[1], "positions", []), "point 1 has 0 positions"),
        (lambda m: setattr(m.points[0], "velocities", [math.nan] * 2), "must be finite"),
    ],
)
def test_a_message_that_breaks_a_rule_is_refused(damage, message):
    trajectory = trajectory_message(MOVE, "ab")
    damage(trajectory)
    with pytest.raises(InputError, match=message):
        read_trajectory(trajectory, "ab", now=0.0)


def test_joint_states_may_be_shared_with_other_joints():
    assert read_joint_state(JointState(name=["wheel"], position=[1.0]), "ab") is None
    mixed = JointState(name=["b", "wheel", "a"], position=[1.0, math.nan, 3.0])
    assert np.array_equal(read_joint_state(mixed, "ab"), [[3, 1], [math.nan] * 2], equal_nan=True)
    with pytest.raises(InputError, match="finite"):
        read_joint_state(mixed, ["a", "wheel"])


def test_a_stamp_rounds_up_into_the_next_second():
    stamp = to_stamp(1.9999999999)
    assert (stamp.sec, stamp.nanosec) == (2, 0)
