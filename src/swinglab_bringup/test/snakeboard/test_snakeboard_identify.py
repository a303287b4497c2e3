"""`identify` on a running board: cancelling it, and what becomes of its fit."""

import pytest
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import ParameterEvent

from swinglab.fitting.fit_file import read_fit
from swinglab.snakeboard import PlannerParameters
from swinglab.snakeboard.identification.fitting import fit_board
from swinglab.snakeboard.identification.logs import read_log
from swinglab_msgs.action import IdentifyRobot
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.client import LATCHED

LONG = 240
PARAMETERS = """
/**: {ros__parameters: {peer_timeout: 30}}
/**/simulator:
  ros__parameters:
    board: {rotor_inertia: 12}
    ground: {friction: 0.01}
    offsets: {front: 0.03}
    servo: {delay: 0.03}
    pose_rate: 10
"""


def test_both_nodes_use_the_fit_and_a_cancel_brakes_and_changes_nothing(graph, tmp_path):
    (config := tmp_path / "board.yaml").write_text(PARAMETERS)
    launch = graph.launch(
        "snakeboard", params_file=config, use_sim_time=True, speed=8, bag=tmp_path / "bag"
    )
    client, news = graph.client("snakeboard"), []
    odometry, shared = client.watch(Odometry, "odom"), client.watch(ParameterEvent, "fit", LATCHED)

    def identify(clear_space=0.0, **options):
        goal = IdentifyRobot.Goal(clear_space=clear_space)
        return client.send(IdentifyRobot, "identify", goal, timeout=LONG, **options)

    assert identify(0.8).result(LONG).error_code == ErrorCode.INFEASIBLE
    fitted = identify().result(LONG)
    assert fitted.error_code == ErrorCode.SUCCESS, fitted.message
    kept = read_fit(fitted.file)[0].values
    assert kept["board.rotor_inertia"] == pytest.approx(12, rel=0.03)
    assert kept["offsets.front"] == pytest.approx(0.03, abs=0.005)
    announced = shared.wait(lambda message: message.changed_parameters, LONG).changed_parameters
    assert kept["servo.delay"] in [each.value.double_value for each in announced]
    launch.wait_for("using the planner's model of the board", timeout=LONG)

    again = identify(on_feedback=news.append)
    client.wait_until(lambda: again.over or (news and news[-1].progress > 0.1), "motion", LONG)
    cancelled = again.cancel(LONG)
    assert cancelled.error_code == ErrorCode.CANCELLED
    assert "at rest" in cancelled.message
    assert abs(odometry.wait().twist.twist.linear.x) < 0.01
    assert read_fit(fitted.file)[0].values == kept
    assert launch.stop() == 0

    recorded = fit_board([read_log(tmp_path / "bag")], PlannerParameters()).values
    assert recorded["offsets.front"] == pytest.approx(0.03, abs=0.005)
    assert recorded["servo.delay"] + recorded["servo.lag"] == pytest.approx(0.03, abs=0.01)
