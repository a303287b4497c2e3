"""`identify` on a running tail: cancelling it, and what becomes of its fit."""

from pathlib import Path

import pytest

from swinglab.fitting.fit_file import read_fit
from swinglab.tail import Controller, Tail
from swinglab.tail.identification.fitting import fit_tail
from swinglab.tail.identification.logs import TailLog
from swinglab_msgs.action import IdentifyRobot, PerformTail, SearchTail
from swinglab_msgs.msg import ErrorCode, TailTask

LONG = 240
STATED = Tail(lengths=(0.3, 0.2), torque_limits=(1.0, 0.5))
PARAMETERS = """/**:
  ros__parameters:
    tail: {lengths: [0.3, 0.2], torque_limits: [1.0, 0.5]}
    errors: {mass: 0.2, dry_friction: 0.05, delay: 0.02, counts: 4096}
    state_timeout: 10.0
    rate: 50.0
"""
SEARCH = SearchTail.Goal(task=TailTask(kind="reach", x=0.2, y=-0.4))


def test_a_fit_replaces_the_model_and_outlives_the_launch_but_a_cancel_changes_nothing(
    graph, tmp_path
):
    (config := tmp_path / "tail.yaml").write_text(PARAMETERS)
    arguments = {"params_file": config, "use_sim_time": True, "speed": 5}
    launch, client = graph.launch("tail", bag=tmp_path / "bag", **arguments), graph.client("tail")

    def send(action, name, goal, **options):
        return client.send(action, name, goal, timeout=LONG, **options)

    def searched():
        return send(SearchTail, "search", SEARCH).result(LONG).controller

    old, news = searched(), []
    fitted = send(IdentifyRobot, "identify", IdentifyRobot.Goal()).result(LONG)
    assert fitted.error_code == ErrorCode.SUCCESS, fitted.message
    assert Path(fitted.file).is_relative_to(graph.environment["XDG_CONFIG_HOME"])
    kept = read_fit(fitted.file)[0].values
    assert kept["tail.delay"] == pytest.approx(0.02, abs=0.005)
    for controller, cause in (("", "identified anew"), (old, "made for another tail")):
        refused = send(PerformTail, "perform", PerformTail.Goal(controller=controller)).result(LONG)
        assert cause in refused.message

    again = send(IdentifyRobot, "identify", IdentifyRobot.Goal(), on_feedback=news.append)
    client.wait_until(lambda: again.over or (news and news[-1].progress > 0.1), "motion", LONG)
    cancelled = again.cancel(LONG)
    assert cancelled.error_code == ErrorCode.CANCELLED
    assert "held still" in cancelled.message
    assert read_fit(fitted.file)[0].values == kept
    assert launch.stop() == 0

    recorded = fit_tail(STATED, [TailLog.load(tmp_path / "bag", STATED.joint_names)])
    assert recorded.tail.dry_frictions == pytest.approx(kept["tail.dry_frictions"], rel=0.2)

    graph.launch("tail", **arguments)
    client = graph.client("tail")
    assert Controller.from_json(searched()).tail.stiffnesses == kept["tail.stiffnesses"]
