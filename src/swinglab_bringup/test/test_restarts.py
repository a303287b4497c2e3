"""A node that is back before it was missed has still forgotten everything: no motion resumes."""

import sys
from dataclasses import replace

import psutil
import pytest
import yaml
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from swinglab.tail import Reach, Tail, search
from swinglab_msgs.action import Calibrate, Move, PerformTail
from swinglab_msgs.msg import BatterState, ErrorCode
from swinglab_msgs.srv import PrepareShot
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.client import LATCHED

LONG = 120


class Robot:
    def __init__(self, graph, folder, name, values, **arguments):
        file = folder / "patient.yaml"
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
        self.graph, self.name = graph, name
        self.launch = graph.launch(name, params_file=file, **arguments)
        self.client = graph.client(name)
        self.joints = self.client.watch(JointState, "joint_states")
        self.joints.wait(timeout=LONG)

    def stand_by(self, node):
        """Returns a function that ends the node, and lets one start that is already imported."""
        label = f"{self.name}_{node}"
        self.launch.wait_for(label)
        old = psutil.Process(self.launch.pids[label])
        command = old.cmdline()
        code = f"from swinglab_nodes.{self.name}.{node} import main; import signal\n"
        code += "signal.raise_signal(signal.SIGSTOP); main()"
        new = self.graph.start(sys.executable, "-c", code, *command[command.index("--ros-args") :])
        paused = psutil.Process(new.pid)
        self.client.wait_until(lambda: paused.status() == psutil.STATUS_STOPPED, label, LONG)

        def heard():
            return any(
                p.sign.process.endswith(f":{new.pid}") for p in self.client.peers.living(node)
            )

        def restart():
            old.terminate()
            self.client.wait_until(lambda: not old.is_running(), f"{node} to end", LONG)
            paused.resume()
            self.client.wait_until(heard, f"the new {node}", LONG)

        return restart

    def let_pass(self, seconds):
        self.joints.messages.clear()
        end = to_seconds(self.joints.wait(timeout=LONG).header.stamp) + seconds
        return self.joints.wait(lambda joints: to_seconds(joints.header.stamp) > end, LONG)


def test_no_move_or_gait_of_the_snakeboard_outlives_a_restart(graph, tmp_path):
    board = Robot(graph, tmp_path, "snakeboard", {"peer_timeout": 1000.0})
    client, restarts = board.client, [board.stand_by(n) for n in ("gait_generator", "simulator")]
    estimates = client.watch(Odometry, "estimate")
    goal = client.send(Move, "move", Move.Goal(distance=100.0, duration=200.0), timeout=LONG)
    estimates.wait(lambda estimate: estimate.pose.pose.position.x > 0.1, LONG)
    restarts[0]()
    assert goal.result(LONG).error_code == ErrorCode.UNAVAILABLE
    board.let_pass(0.5)
    board.joints.wait(lambda joints: not any(joints.velocity), LONG)  # The last braking is played.
    rested = board.let_pass(0.5)
    assert not any(rested.velocity)
    assert rested.position[0] * rested.position[1] < -1  # It has turned the platforms in.

    client.set_parameters("gait_generator", {"mode": "resonance"})
    board.joints.wait(lambda joints: any(joints.velocity), LONG)
    restarts[1]()
    client.wait_until(lambda: client.get_parameter("gait_generator", "mode") == "stop", "a stop")
    assert not any(board.let_pass(1.0).velocity)
    estimates.wait(lambda estimate: abs(estimate.pose.pose.position.x) < 0.05)


def test_the_tail_does_not_play_on_in_a_new_simulator(graph, tmp_path):
    tail = Robot(graph, tmp_path, "tail", {"state_timeout": 60.0, "tracking_limit": 9.0})
    client, restart, news = tail.client, tail.stand_by("simulator"), []
    reach = search(Reach((0.7, -0.5))).controller
    lasting = replace(reach, task=replace(reach.task, duration=30.0))
    wish = PerformTail.Goal(controller=lasting.to_json(), live=False)
    goal = client.send(PerformTail, "perform", wish, on_feedback=news.append, timeout=LONG)
    client.wait_until(lambda: news, "the controller to start", LONG)
    restart()
    assert goal.result(LONG).message == "simulator was started again"
    assert list(tail.let_pass(0.5).position) == pytest.approx(Tail().hanging, abs=0.01)


@pytest.fixture
def batter(graph, tmp_path):
    timing = {"use_sim_time": True, "lockstep": True}
    return Robot(
        graph, tmp_path, "batter", {"log_folder": str(tmp_path)}, scoring="camera", **timing
    )


def test_the_batter_awaits_no_score_from_a_new_tracker_and_powers_no_new_simulator(batter):
    client, restarts = batter.client, [batter.stand_by(n) for n in ("ball_tracker", "simulator")]
    state = client.watch(BatterState, "state", LATCHED)
    state.wait(lambda state: state.armed, LONG)
    goal = client.send(Calibrate, "calibrate", Calibrate.Goal(spread=0.001), timeout=LONG)
    state.wait(lambda state: state.shots, LONG)
    restarts[0]()
    result = goal.result(LONG)
    assert result.error_code == ErrorCode.UNAVAILABLE
    assert "no shot can be scored, as ball_tracker" in result.message

    assert client.call(PrepareShot, "prepare", PrepareShot.Request(height=1.0)).success
    state.wait(lambda state: state.state == "WAITING_FOR_DROP", LONG)
    restarts[1]()
    state.wait(lambda state: state.state in ("IDLE", "FAULT"), LONG)
    assert max(map(abs, batter.let_pass(0.3).effort)) < 1e-6
