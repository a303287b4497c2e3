"""The snakeboard as a mobile base, on a MuJoCo board and sensors that its planner does not know."""

import itertools
import math
import re
from functools import partial

import numpy as np
import pytest
from ament_index_python.packages import get_package_share_path
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import JointState, Joy, LaserScan
from tf2_msgs.msg import TFMessage

from swinglab import Trajectory
from swinglab.snakeboard import Map, State, read_map
from swinglab.snakeboard.contract import Scan
from swinglab.snakeboard.model.board import JOINTS
from swinglab_msgs.action import FollowPath, Move
from swinglab_msgs.msg import ErrorCode, Gait
from swinglab_msgs.srv import PlanMove
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.client import LATCHED, RELIABLE
from swinglab_nodes.snakeboard import poses
from swinglab_nodes.snakeboard.lidar.scans import scan_message
from swinglab_nodes.trajectories import trajectory_message

PATIENCE = 120
YARD = get_package_share_path("swinglab_bringup") / "config" / "maps" / "yard.yaml"
OPEN_FLOOR = poses.grid_message(Map(np.zeros((20, 110)), 1, State(-10, -10)), header(0, "b/odom"))
HIDDEN = """
/**:
  ros__parameters: {cmd_vel_timeout: 2, %s}
/**/simulator:
  ros__parameters:
    plant: mujoco
    board: {mass: 82.5, half_length: 0.2565, rotor_inertia: 12.6, body_inertia: 0.242}
    ground: {friction: 0.015, slope: 0.01, uphill: 1}
    servo: {lag: 0.03, torque: 60}
    noise: {position: 0.01, heading: 0.01, speed: 0.02, turn_rate: 0.02, delay: 0.06}
"""


class Base:
    def __init__(self, graph, folder, name, parameters="peer_timeout: 30", **arguments):
        (folder / "p.yaml").write_text(HIDDEN % parameters)
        arguments = {"use_sim_time": True, "speed": 5, "params_file": folder / "p.yaml"} | arguments
        self.launch = graph.launch("snakeboard", namespace=name, **arguments)
        self.client = client = graph.client(name)
        self.read = 0
        kind, topic = (PoseStamped, "pose") if "pose" in parameters else (Odometry, "odom")
        self.measured = client.watch(kind, topic, QoSProfile(depth=1000), keep=10_000)
        self.joints = client.watch(JointState, "joint_states")
        client.watch(Gait, "active_gait", LATCHED).wait(timeout=PATIENCE)
        client.watch(Odometry, "estimate").wait(timeout=PATIENCE)

    def place(self, state):
        message = PoseWithCovarianceStamped()
        message.pose.pose = poses.pose_message(state)
        self.client.publish("initialpose", message)
        self.measured.wait(lambda now: place(now) == pytest.approx(state[:3], abs=0.03), PATIENCE)
        self.let_pass(1)
        self.measured.messages.clear()

    def track(self):
        """Rows of time, x, y and heading, as the noisy sensor gave them."""
        rows = np.array([(stamp(each), *place(each)) for each in self.measured.messages])
        rows[:, 3] = np.unwrap(rows[:, 3])
        return rows

    def let_pass(self, seconds, each=lambda now: None):
        end = stamp(self.measured.wait(timeout=PATIENCE)) + seconds
        while (now := stamp(self.measured.messages[-1])) < end:
            each(now)
            self.measured.wait(lambda message, now=now: stamp(message) > now + 0.09, PATIENCE)

    def repeat(self, each, until):
        """Call `each` ten times a simulated second, until the condition holds."""
        for _ in range(200):
            self.let_pass(0.3, each)
            if until():
                return
        raise AssertionError("it did not happen within a simulated minute")

    def resting_pose(self):
        self.let_pass(1)
        first, last = np.split(self.track()[-20:, 1:], 2)
        assert first.mean(axis=0) == pytest.approx(last.mean(axis=0), abs=0.025)
        return State(*self.track()[-20:, 1:].mean(axis=0))

    def wait_for_the_end(self, words):
        text = f"{words}, and the board is at rest"
        self.client.wait_until(lambda: text in self.launch.output[self.read :], text, PATIENCE)
        self.read = len(self.launch.output)
        self.resting_pose()

    def wait_until_told(self, words):
        """Both the log and the planner's status must have the words."""
        reports = self.client.watch(DiagnosticArray, "/diagnostics", keep=100)

        def told():
            shown = (status.message for each in reports.messages for status in each.status)
            return words in self.launch.output and any(words in text for text in shown)

        self.client.wait_until(told, words, PATIENCE / 4)

    def move(self, goal, frame):
        pose = poses.stamped_pose(goal, header(0, frame))
        return self.client.send(Move, "move", Move.Goal(pose=pose), timeout=PATIENCE)


def stamp(message):
    return to_seconds(message.header.stamp)


def place(message):
    return poses.read_pose(getattr(message.pose, "pose", message.pose), "the")[:3]


def transform(parent, child, state, time=0.0):
    message = poses.odometry_message(header(time, parent), child, state, (0, 0, 0))
    return TFMessage(transforms=[poses.transform_message(message)])


def assert_near(state, goal):
    x, y, theta, _ = state.seen_from(goal)
    assert math.hypot(x, y) < 0.05
    assert abs(theta) < 0.05


class TestWithOdometry:
    @pytest.fixture(scope="class")
    def launched(self, shared_graph, tmp_path_factory):
        base = Base(shared_graph, tmp_path_factory.mktemp("p"), "first")
        yield base
        assert base.launch.stop() == 0
        assert not base.launch.deaths

    @pytest.fixture
    def base(self, launched):
        launched.place(State(0, 0, 0.3))
        return launched

    def test_a_goal_in_map_while_map_to_odom_moves(self, base):
        start, goal = stamp(base.measured.wait()), State(4, 5, 2)

        def anchor(now):
            share = min((now - start) / 6, 1)
            return State(1 + 0.4 * share, 2 - 0.3 * share, 0.5 + 0.1 * share)

        def localise(now):
            base.client.publish("/tf", transform("map", "odom", anchor(now), now))

        request = PlanMove.Request(pose=poses.stamped_pose(anchor(start), header(0, "map")))
        base.repeat(
            localise, lambda: "frame" not in base.client.call(PlanMove, "plan", request).message
        )
        start = stamp(base.measured.messages[-1])
        running = base.move(goal, "/map")
        base.repeat(localise, lambda: running.done)
        assert running.result(PATIENCE).error_code == ErrorCode.SUCCESS
        assert_near(anchor(math.inf).then(base.resting_pose()), goal)

    def test_a_path_that_is_sent_every_second_is_followed_without_a_pause(self, base):
        angles = np.linspace(0.3, 1.9, 60)
        arc = 5 * np.c_[np.sin(angles) - np.sin(0.3), np.cos(0.3) - np.cos(angles)]
        here, goals = (0, 0), []
        while math.dist(here, arc[-1]) > 0.5:
            ahead = arc[np.argmin(np.hypot(*(arc - here).T)) :]  # as Nav2 prunes it
            path = poses.path_message([State(*each) for each in ahead], header(0, "odom"))
            goals.append(
                base.client.send(FollowPath, "follow_path", FollowPath.Goal(path=path, speed=0.6))
            )
            base.let_pass(1)
            here = place(base.measured.messages[-1])[:2]
            assert len(goals) < 20
        track = base.track()[:, :3]
        assert goals[0].result(PATIENCE).error_code == ErrorCode.REPLACED
        assert goals[-1].result(PATIENCE).error_code == ErrorCode.SUCCESS
        assert math.dist(base.resting_pose()[:2], arc[-1]) < 0.05
        assert (
            np.abs(
                np.hypot(*(track[:, 1:] - 5 * np.array([-np.sin(0.3), np.cos(0.3)])).T) - 5
            ).max()
            < 0.2
        )
        times = np.arange(track[0, 0] + 4, track[-1, 0] - 1, 0.5)
        steps = np.diff([np.interp(times, track[:, 0], axis) for axis in track[:, 1:].T])
        assert np.hypot(*steps).min() > 0.5 * 0.3

    def test_cmd_vel_is_held_until_silence_and_joy_until_its_button_is_released(self, base):
        twist = Twist()
        twist.linear.x, twist.angular.z = speed, turning = 0.6, 0.15
        drive = partial(base.client.publish, "cmd_vel", twist)
        base.repeat(lambda _: drive(), lambda: np.abs(base.joints.wait().velocity).max() > 0.1)
        base.let_pass(3, lambda _: drive())
        base.measured.messages.clear()
        base.let_pass(12, lambda _: drive())
        times, x, y, theta = base.track().T
        rate, heading = np.polyfit(times - times[0], theta, 1)
        course = np.exp(1j * (heading + rate * (times[1:] - times[0])))
        along = (np.diff(x + 1j * y) / course).real.sum() / np.ptp(times)
        assert along == pytest.approx(speed, rel=0.15, abs=0.04)
        assert rate == pytest.approx(turning, rel=0.15, abs=0.02)
        base.wait_for_the_end("fallen silent")

        base.place(State(0, 0, 0.3))

        def hold(button):
            joy = Joy(axes=[0.5, -1.0, 0.0, -0.25], buttons=[0, 0, 0, 0, button])
            return lambda _: base.client.publish("joy", joy)

        base.let_pass(1, hold(0))
        assert list(base.joints.wait().position) == pytest.approx([0, 0, 0], abs=1e-3)
        wanted = [math.radians(each) for each in (40, -20, -90)]
        base.repeat(hold(1), lambda: np.allclose(base.joints.wait().position, wanted, atol=0.02))
        base.let_pass(0.3, lambda now: (hold(1)(now), drive()))
        hold(0)(0)
        base.wait_until_told("cmd_vel: joy is driving while button 4 (joy.dead_man) is held")
        base.wait_for_the_end("the dead-man button was released")

    def test_an_empty_goal_at_rest_moves_nothing_and_each_pose_of_a_path_has_its_frame(self, base):
        base.joints = base.client.watch(JointState, "joint_states", keep=5000)
        result = base.client.send(Move, "move", Move.Goal()).result(PATIENCE)
        assert result.error_code == ErrorCode.SUCCESS
        assert "read as a stop" in result.message
        assert np.abs([each.position for each in base.joints.messages]).max() < 1e-4

        too_fast = base.client.send(Move, "move", Move.Goal(distance=60.0, duration=72.0))
        assert "limits.speed is 2" in too_fast.result(PATIENCE).message

        planned = base.client.watch(Path, "planned_path", LATCHED)
        path = poses.path_message([State(), State(1.0)], header(0, "odom"))
        path.poses[0].header, path.poses[1].header = header(0, ""), header(0, "shelf")
        goal = FollowPath.Goal(path=path, speed=0.5)
        refused = base.client.send(FollowPath, "follow_path", goal).result(PATIENCE)
        assert (refused.error_code, "frame is 'shelf'" in refused.message) == (
            ErrorCode.INVALID,
            True,
        )
        static = base.client.node.create_publisher(TFMessage, "/tf_static", LATCHED)
        static.publish(transform("odom", "shelf", State(2, 0, math.pi / 2)))
        request = PlanMove.Request(pose=path.poses[1])
        base.client.wait_until(
            lambda: not base.client.call(PlanMove, "plan", request).error_code, "TF"
        )
        running = base.client.send(FollowPath, "follow_path", goal)
        planned.wait(lambda shown: place(shown.poses[-1])[:2] == pytest.approx((2, 1)), PATIENCE)
        base.client.publish("cmd_vel", Twist())
        base.client.wait_until(lambda: "does not end follow_path" in base.launch.output, "the zero")
        assert running.cancel(PATIENCE).error_code == ErrorCode.CANCELLED

    def test_publishers_that_it_cannot_hear_and_poses_that_it_does_not_need_are_named(self, base):
        node = base.client.node
        node.create_publisher(Path, "imu", RELIABLE)
        node.create_publisher(PoseStamped, "goal_pose", qos_profile_sensor_data)
        base.repeat(
            lambda _: base.client.publish("pose", PoseWithCovarianceStamped()),
            lambda: "pose is not used" in base.launch.output,
        )
        base.wait_until_told("pose is not used while odom is")
        base.wait_until_told("gives nav_msgs/msg/Path, but the type must be sensor_msgs/msg/Imu")
        base.wait_until_told("/first/goal_pose is not heard: its QoS must be reliable")

    def test_it_rides_only_on_scans_that_it_can_place_and_only_while_they_come(self, base):
        """This comes last, since the planner needs scans from here on."""
        node, lidar, count = base.client.node, State(-2, 1, -0.5), itertools.count()
        scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        angles = np.linspace(-math.pi, math.pi, 720, endpoint=False)
        to_wall = (5 - lidar.y) / np.sin(angles + lidar.theta).clip(1e-6)  # which is at y = 5
        scan = Scan(0.0, angles, np.where(to_wall < 12, to_wall, math.inf), 0.1, 12.0, np.eye(4))

        def sweep(message):
            if next(count) % 5 == 0:
                scans.publish(scan_message(scan, header(stamp(message), "/eye"), 0.1))

        sweeping = node.create_subscription(Odometry, "odom", sweep, RELIABLE)
        unplaced = "scan cannot be used: its frame is 'eye', which /tf and /tf_static connect"
        base.wait_until_told(unplaced)
        twist = Twist()
        twist.linear.x = 0.5
        base.let_pass(1, lambda _: base.client.publish("cmd_vel", twist))
        base.wait_until_told(f"cmd_vel: the messages on /first/{unplaced}")

        running = base.move(
            State(8, 0), "odom"
        )  # It waits for the lidar, which stands in the room.
        static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
        links = transform("odom", "post", lidar), transform("post", "eye", State())
        static.publish(TFMessage(transforms=[each.transforms[0] for each in links]))
        base.measured.wait(lambda now: running.done or place(now)[0] > 1.5, PATIENCE)
        assert not running.done, running.result(0).message
        base.client.watch(OccupancyGrid, "active_map", LATCHED).wait(
            lambda grid: poses.read_grid(grid).clearance((0, 4.5)) == pytest.approx(0.5, abs=0.1)
        )
        node.destroy_subscription(sweeping)
        result = running.result(PATIENCE)
        assert result.error_code == ErrorCode.UNAVAILABLE
        assert re.search("scan.* at rest", result.message)
        assert base.resting_pose().x < 7


class TestWithPosesAloneAndAMap:
    @pytest.fixture(scope="class")
    def base(self, shared_graph, tmp_path_factory):
        parameters = "locator: pose, imu: true, peer_timeout: 5"
        folder = tmp_path_factory.mktemp("p")
        base = Base(
            shared_graph, folder, "second", parameters, map=YARD, frame_prefix="b/", speed=2
        )
        yield base
        assert base.launch.stop() == 0
        assert not base.launch.deaths

    def test_it_publishes_the_map_its_estimate_and_the_transform_that_nobody_else_does(self, base):
        grid = base.client.watch(OccupancyGrid, "map", LATCHED).wait()
        assert grid.header.frame_id == "b/odom"
        assert (poses.read_grid(grid).cells == read_map(YARD).cells).all()
        estimate = base.client.watch(Odometry, "estimate").wait(
            lambda m: m.pose.covariance[0] < 2e-5
        )
        assert min(*estimate.pose.covariance[::7], *estimate.twist.covariance[::7]) > 0
        assert min(estimate.pose.covariance[14:29:7]) > 1e3
        assert place(estimate) == pytest.approx((0, 0, 0), abs=0.03)
        transforms = base.client.watch(TFMessage, "/tf", RELIABLE, keep=1000)
        transforms.wait(lambda message: message.transforms[0].child_frame_id == "b/base_link")
        other = transform("b/odom", "b/base_link", State(9))
        base.repeat(
            lambda _: base.client.publish("/tf", other),
            lambda: list(transforms.messages)[-20:] == [other] * 20,
        )

    def test_a_wall_stops_a_stream_of_trajectories_that_goes_on_during_the_braking(self, base):
        swings = np.outer((-1) ** np.arange(30), (0.6, -0.6, 1.2))
        gait = Trajectory(2.0 * np.arange(1, 31), swings, 0 * swings)
        dash = trajectory_message(gait, JOINTS, stamp(base.measured.wait()))
        base.repeat(
            lambda _: base.client.publish("planned_trajectory", dash),
            lambda: "planned_trajectory was interrupted" in base.launch.output,
        )
        base.wait_for_the_end(")")
        assert "the move is over: the board is heading for an obstacle near" in base.launch.output
        assert 0.46 < read_map(YARD).clearance(base.track()[:, 1:3]).min() < 1.1

    def test_a_wall_stops_a_gait_and_a_stamped_cmd_vel_and_a_new_one_stops_a_move(self, base):
        base.client.publish("gait", Gait(amplitude=[0.6, -0.6, 1.2], frequency=[1.5] * 3))
        base.wait_until_told("a gait was braked, since the board is heading for an obstacle near")
        base.wait_for_the_end(")")
        assert 0.46 < read_map(YARD).clearance(base.track()[:, 1:3]).min() < 1.1
        base.place(State())

        twist = TwistStamped()
        twist.twist.linear.x = 0.7
        drive = partial(base.client.publish, "cmd_vel", twist)
        base.repeat(lambda _: drive(), lambda: base.track()[-1, 1] > 0.8)
        base.let_pass(4, lambda _: drive())
        base.client.publish("cmd_vel", TwistStamped())
        base.wait_until_told("cmd_vel is held back by an obstacle near")
        base.wait_for_the_end("cmd_vel is zero")
        assert 0.46 < read_map(YARD).clearance(base.track()[:, 1:3]).min() < 0.8

        yard = read_map(YARD)
        refused = base.move(State(2, 0), "map").result(PATIENCE)
        assert (refused.error_code, "in an obstacle" in refused.message) == (
            ErrorCode.INFEASIBLE,
            True,
        )
        cells = np.zeros_like(yard.cells)
        free = poses.grid_message(Map(cells, 0.05, yard.origin), header(0, "b/odom"))
        base.client.publish("map", free)
        base.place(State())
        running = base.move(State(7), "b/odom")
        base.measured.wait(lambda message: message.pose.position.x > 1, PATIENCE)
        cells[:, 130:136] = 100
        blocked = Map(cells, 0.05, yard.origin)
        base.client.publish("map", poses.grid_message(blocked, header(0, "b/odom")))
        result = running.result(PATIENCE)
        active = base.client.watch(OccupancyGrid, "active_map", LATCHED).wait()
        assert (poses.read_grid(active).cells == cells).all()
        assert result.error_code == ErrorCode.FAILED
        assert "route is blocked" in result.message
        base.resting_pose()
        assert blocked.clearance(base.track()[:, 1:3]).min() > 0.46

    def test_a_tracker_without_a_twist_leads_to_the_goal_until_it_jumps(self, base, request):
        base.client.publish("map", OPEN_FLOOR)
        base.place(State())
        node, mount, origin = base.client.node, State(0.3, 0.1, 2), [State()]
        odometry, count = node.create_publisher(Odometry, "odom", RELIABLE), itertools.count()

        def relay(message):
            pose = origin[0].then(State(*place(message))).then(mount)
            if next(count) % 5 == 0:
                odometry.publish(poses.odometry_message(message.header, "tracker", pose, (0, 0, 0)))

        relaying = node.create_subscription(PoseStamped, "pose", relay, RELIABLE)
        request.addfinalizer(partial(node.destroy_subscription, relaying))
        base.wait_until_told("child_frame_id is 'tracker', which /tf and /tf_static do not place")
        static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
        static.publish(transform("b/base_link", "tracker", mount))
        base.wait_until_told("pose is not used while odom is")
        goal = State(2, 1, 1.5)
        assert base.move(goal, "b/odom").result(PATIENCE).error_code == ErrorCode.SUCCESS
        assert_near(base.resting_pose(), goal)
        base.wait_until_told("disagrees with the poses: it is zero while they move")

        running = base.move(State(2, 7, 1.5), "b/odom")
        base.measured.wait(lambda message: message.pose.position.y > 1.5, PATIENCE)
        origin[0] = State(1)
        result = running.result(PATIENCE)
        assert result.error_code == ErrorCode.UNAVAILABLE
        assert re.match(r"the odometry jumped by (0\.9|1\.0)\d m .* at rest", result.message)

    def test_a_transform_that_stops_ends_a_goal_in_its_frame_and_one_on_its_map(self, base):
        base.client.publish("map", OPEN_FLOOR)
        base.place(State())
        stopped, goal = "the transform from 'site' to 'b/odom' has stopped", State(90)
        request = PlanMove.Request(pose=poses.stamped_pose(State(), header(0, "site")))

        def localise(now):  # AMCL dates its transform a second ahead.
            base.client.publish("/tf", transform("site", "b/odom", State(), now + 1))

        def refusal():
            return base.client.call(PlanMove, "plan", request, timeout=PATIENCE).message

        base.repeat(localise, lambda: "site" not in refusal())
        path = poses.path_message([State(), goal], header(0, "site"))
        running = base.client.send(FollowPath, "follow_path", FollowPath.Goal(path=path, speed=0.3))
        assert re.match(f"{stopped}.* at rest", running.result(PATIENCE).message)
        assert stopped in base.move(State(), "site").result(PATIENCE).message

        on_site = poses.grid_message(poses.read_grid(OPEN_FLOOR), header(0, "site"))
        base.client.publish("map", on_site)
        base.wait_until_told(f"the map cannot be placed, since {stopped}")
        assert "cannot be placed" in base.move(State(), "b/odom").result(PATIENCE).message

    def test_its_transform_goes_to_a_frame_that_the_board_hangs_from(self, base):
        base.place(State())
        static = base.client.node.create_publisher(TFMessage, "/tf_static", LATCHED)
        static.publish(transform("b/base_footprint", "b/base_link", State(0.2)))
        own = base.client.watch(TFMessage, "/tf", RELIABLE).wait(
            lambda message: message.transforms[0].child_frame_id == "b/base_footprint", PATIENCE
        )
        assert own.transforms[0].transform.translation.x == pytest.approx(-0.2, abs=0.03)
