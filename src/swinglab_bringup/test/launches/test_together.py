"""Several robots in one graph."""

from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from swinglab_msgs.msg import Gait
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.client import RELIABLE

SLOW_START = 240


def test_all_three_run_in_one_graph_each_with_its_own_file(graph, tmp_path, check_view, yard):
    # At their usual rates the three fill a core, and a board that is starved gives up its goal.
    lidar = "{enabled: true, rate: 5, beams: 90}"
    values = {
        "snakeboard": f"rate: 20, map: {yard}, boxes: [7, 0, 1, 1, 0], lidar: {lidar}",
        "tail": "rate: 10, prefix: left_",
        "batter": "rate: 100, frame_rate: 2",
    }
    arguments = {"namespace": "lab", "frame_prefix": "lab/"}
    for robot, text in values.items():
        (file := tmp_path / f"{robot}.yaml").write_text(f"/**: {{ros__parameters: {{{text}}}}}")
        arguments[f"{robot}_params_file"] = str(file)
    launch = graph.launch("all", **arguments)
    client = graph.client("lab")
    first_joints = [
        client.watch(JointState, f"{robot}/joint_states").wait(timeout=SLOW_START).name[0]
        for robot in ("snakeboard", "tail", "batter")
    ]
    assert first_joints == ["front", "left_joint_1", "shoulder"]
    assert client.watch(Odometry, "snakeboard/odom").wait().header.frame_id == "lab/snakeboard/odom"
    assert not client.node.count_publishers("/clock")
    # The views give the board a goal, which it may refuse while the other nodes load.
    for node in ("snakeboard/motion_planner", "tail/controller_search", "batter/state_machine"):
        client.get_parameter(node, "use_sim_time", SLOW_START)
    check_view("all", arguments)
    check_view("snakeboard", {"namespace": "lab/snakeboard", "frame_prefix": "lab/snakeboard/"})
    assert launch.stop() == 0
    assert not launch.deaths


def test_two_copies_do_not_hear_each_other_and_tf_can_be_off(graph):
    graph.launch("snakeboard", namespace="left", frame_prefix="left/")
    graph.launch("snakeboard", namespace="right", frame_prefix="right/", publish_tf=False)
    client = graph.client("/")
    transforms = client.watch(TFMessage, "/tf", RELIABLE, keep=10**6)
    left, right = (client.watch(Odometry, f"{side}/odom") for side in ("left", "right"))
    right.wait(timeout=SLOW_START)
    client.get_parameter("right/gait_generator", "mode", SLOW_START)
    left.wait(timeout=SLOW_START)

    client.publish("left/gait", Gait(mode="resonance"), SLOW_START)
    moved = left.wait(lambda odometry: abs(odometry.pose.pose.position.x) > 0.05, SLOW_START)
    still = right.wait(lambda each: to_seconds(each.header.stamp) > to_seconds(moved.header.stamp))

    assert (still.pose.pose.position.x, still.twist.twist.linear.x) == (0, 0)
    assert (still.header.frame_id, still.child_frame_id) == ("right/odom", "right/base_link")
    frames = {
        (t.header.frame_id, t.child_frame_id) for m in transforms.messages for t in m.transforms
    }
    assert ("left/odom", "left/base_link") in frames
    assert all(frame.startswith("left/") for pair in frames for frame in pair)
