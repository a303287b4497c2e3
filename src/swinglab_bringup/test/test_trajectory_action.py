"""`follow_joint_trajectory`. With SWINGLAB_HARDWARE=ros2_control, the real controller is tested."""

import os

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from swinglab import InputError
from swinglab.robots import robot_config
from swinglab_nodes.base.conversions import header, to_seconds, to_stamp

LONG = 120
Result = FollowJointTrajectory.Result


class Joints:
    """Only the second joint is moved. It has end stops in both robots."""

    def __init__(self, graph, robot):
        self.rest = robot_config(robot).nodes["simulator"]().rest_angles
        self.names, self.moved = list(self.rest), list(self.rest)[1]
        hardware = os.environ.get("SWINGLAB_HARDWARE")
        if hardware:
            self.process = graph.launch(robot, hardware=hardware)
            self.process.wait_for("Configured and activated", 2, LONG)
        else:
            self.process = graph.node(f"{robot}_simulator")
        self.client = graph.client(robot)
        self.states = self.client.watch(JointState, "joint_states")
        self.states.wait(timeout=LONG)

    def motion(self, angle, seconds):
        angles = list((self.rest | {self.moved: float(angle)}).values())
        point = JointTrajectoryPoint(positions=angles, time_from_start=to_stamp(seconds, Duration))
        return JointTrajectory(joint_names=self.names, points=[point])

    def within(self, position):
        return [JointTolerance(name=self.moved, position=position)]

    def send(self, trajectory, on_feedback=bool, **fields):
        goal = FollowJointTrajectory.Goal(trajectory=trajectory, **fields)
        name = "follow_joint_trajectory"
        return self.client.send(FollowJointTrajectory, name, goal, on_feedback=on_feedback)

    def angle(self, message):
        return message.position[message.name.index(self.moved)]

    def angle_after(self, seconds):
        self.states.messages.clear()
        end = to_seconds(self.states.wait().header.stamp) + seconds
        return self.angle(self.states.wait(lambda state: to_seconds(state.header.stamp) > end))


def ending(goal):
    result = goal.result(LONG)
    return goal._result.result().status, result.error_code, result.error_string


@pytest.fixture(scope="module", params=["snakeboard", "tail"])
def running(shared_graph, request):
    joints = Joints(shared_graph, request.param)
    yield joints
    assert joints.process.stop() == 0


@pytest.fixture
def joints(running):
    assert ending(running.send(running.motion(0, 1), goal_tolerance=running.within(0.05)))[1] == 0
    return running


def test_a_goal_succeeds_at_its_end_and_its_feedback_has_the_error(joints):
    feedback = []
    goal = joints.send(joints.motion(0.4, 1), feedback.append, goal_tolerance=joints.within(0.1))
    assert ending(goal) == (GoalStatus.STATUS_SUCCEEDED, 0, "Goal successfully reached!")
    assert joints.angle_after(0) == pytest.approx(0.4, abs=0.1)
    under_way = [each for each in feedback if to_seconds(each.desired.time_from_start) < 1]
    assert under_way
    for each in under_way:
        assert each.joint_names == joints.names
        error = np.subtract(each.desired.positions, each.actual.positions)
        assert list(each.error.positions) == pytest.approx(error)
        expected = 0.4 * to_seconds(each.desired.time_from_start)
        assert each.desired.positions[1] == pytest.approx(expected, abs=0.01)


def test_a_goal_past_an_end_stop_breaks_its_tolerances(joints):
    beyond, wait = joints.motion(3, 1.5), to_stamp(0.3, Duration)
    status, code, text = ending(joints.send(beyond, path_tolerance=joints.within(0.3)))
    assert (status, code) == (GoalStatus.STATUS_ABORTED, Result.PATH_TOLERANCE_VIOLATED)
    assert text == "Aborted due to path tolerance violation"

    goal = joints.send(beyond, goal_tolerance=joints.within(0.3), goal_time_tolerance=wait)
    status, code, text = ending(goal)
    assert (status, code) == (GoalStatus.STATUS_ABORTED, Result.GOAL_TOLERANCE_VIOLATED)
    assert text.startswith("Aborted due to goal_time_tolerance exceeding by 0.")

    unknown = [JointTolerance(name="other", position=0.1), *joints.within(0.3)]
    assert ending(joints.send(joints.motion(3, 0.5), path_tolerance=unknown))[1] == 0


def test_a_cancel_holds_the_joints_and_a_new_goal_aborts_the_old(joints):
    goal = joints.send(joints.motion(1.2, 12))
    joints.states.wait(lambda state: joints.angle(state) > 0.1)
    goal.cancel()
    assert ending(goal) == (GoalStatus.STATUS_CANCELED, 0, "")
    assert joints.angle_after(0.5) == pytest.approx(joints.angle_after(0.7), abs=0.02)

    first, second = (joints.send(joints.motion(0.3, seconds)) for seconds in (30, 0.5))
    preempted = "Current goal preempted by new incoming action."
    assert ending(first) == (GoalStatus.STATUS_ABORTED, Result.INVALID_GOAL, preempted)
    assert ending(second)[0] == GoalStatus.STATUS_SUCCEEDED


def test_the_topic_takes_a_goal_over(joints):
    goal = joints.send(joints.motion(1.2, 600))
    joints.client.publish("joint_trajectory", joints.motion(-0.2, 0.5))
    assert ending(goal)[0] == GoalStatus.STATUS_SUCCEEDED
    assert joints.angle_after(0.5) == pytest.approx(-0.2, abs=0.1)


def test_a_bad_goal_is_rejected_and_leaves_the_running_one_alone(joints):
    bad = [joints.motion(0.1, 1) for _ in range(7)]
    bad[0].joint_names = ["other", *joints.names[1:]]
    bad[1].points = []
    bad[2].points[0].velocities = [0.1] * len(joints.names)
    bad[3].points[0].effort = [0.1] * len(joints.names)
    bad[4].points[0].positions = [0.0]
    bad[5].points *= 2
    bad[6].header = header(5.0)
    goal = joints.send(joints.motion(0.3, 600))
    for trajectory in bad:
        with pytest.raises(InputError, match="rejected the goal"):
            joints.send(trajectory)
    goal.cancel()
    assert ending(goal)[0] == GoalStatus.STATUS_CANCELED
