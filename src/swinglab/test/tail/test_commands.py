import math

import pytest
from PIL import Image

from swinglab.tail import Controller


def test_one_link_swings_like_a_pendulum(command, tmp_path):
    rod = "lengths: [1], torque_limits: [1], damping: 0, armature: 0"
    (tmp_path / "rod.yaml").write_text(f"/**: {{ros__parameters: {{tail: {{{rod}}}}}}}")
    half_period = math.pi * math.sqrt(2 / 3 / 9.81)
    line = f"--angles {0.01 - math.pi / 2} --duration {half_period} --step 1e-4 --config rod.yaml"
    status, result, _ = command(f"tail simulate {line}")
    assert status == 0
    assert result["final"]["angles"] == pytest.approx([-0.01 - math.pi / 2], abs=1e-6)


def test_a_clamped_torque_is_mentioned(command):
    _, _, err = command("tail simulate --torques 0,0,0,0,0,5 --duration 0.1 --model diagonal")
    assert "joint 6: 5 N m is held to its torque limit of 0.2 N m" in err


@pytest.mark.slow
def test_a_search_is_saved_drawn_and_replayed(command, tmp_path):
    pytest.importorskip("mujoco")
    status, result, _ = command("tail search reach --target 0.6,-0.8 --out a.json --plot a.svg")
    assert (status, result["success"]) == (0, True)
    assert "tip speed (m/s)" in (tmp_path / "a.svg").read_text()
    assert command("tail replay a.json --engine mujoco --film a.gif")[1]["success"]
    assert Image.open(tmp_path / "a.gif").n_frames > 20
    (tmp_path / "heavy.yaml").write_text("/**: {ros__parameters: {tail: {payload: 0.1}}}")
    status, result, _ = command("tail replay a.json --config heavy.yaml")
    assert (status, result["success"]) == (1, False)


def test_a_failed_search_keeps_its_best_attempt(command, tmp_path):
    status, result, err = command("tail search strike --target 0,1.2 --max-evaluations 1 --out a")
    assert (status, result["success"], result["evaluations"]) == (1, False, 24)
    assert "the best attempt" in err
    assert command("tail replay a")[1]["measured"] == result["measured"]


@pytest.mark.slow
def test_damping_brings_the_two_models_together(command, tmp_path):
    _, result, _ = command("tail compare --dampings 0.01,1 --targets 1 --plot a.png")
    loose, stiff = result["dampings"]
    assert loose["median_gap"] > 10 * stiff["median_gap"] > 0
    assert (tmp_path / "a.png").exists()
    reach = result["axes"][0]
    assert (reach["spatial_in_plane"], reach["planar_in_space"], reach["spatial_in_space"]) == (
        1,
        0,
        1,
    )


def test_a_spatial_tail_is_simulated_searched_and_drawn(command, tmp_path):
    (tmp_path / "two.yaml").write_text("/**: {ros__parameters: {tail: {axes: 2}}}")
    _, result, _ = command(
        f"tail simulate --torques 0,0.5{',0' * 10} --duration 1 --config two.yaml"
    )
    assert result["final"]["tip"][2] < -0.3
    line = "wrap --target 0.7,-0.2,0.45 --axis -1,1,2 --pull 2 --config two.yaml --plot a.svg"
    assert command(f"tail search {line}")[1]["measured"]["grip_offset"] <= 0.1
    assert "z (m)" in (tmp_path / "a.svg").read_text()


def test_a_body_is_suspended_and_a_task_is_scaled(command, tmp_path):
    assert (
        command("tail search suspend --target 0.5,0.65 --body-mass 0.2 --out a --plot a.png")[0]
        == 0
    )
    assert Controller.load(tmp_path / "a").scene.body_mass == 0.2
    (tmp_path / "rod.yaml").write_text(
        "/**: {ros__parameters: {tail: {lengths: [0.35, 0.35], torque_limits: [1, 1]}}}"
    )
    command("tail search reach --target 0.3,-0.4 --scaled --duration 2 --config rod.yaml --out b")
    task = Controller.load(tmp_path / "b").task
    assert (task.tolerance, task.duration) == pytest.approx((0.005, 2))


def test_a_trial_gives_the_share_that_passed(command, tmp_path):
    (tmp_path / "one.yaml").write_text("/**: {ros__parameters: {workers: 1}}")
    live, blind = (
        command(f"tail trial reach --targets 2 --control {how} --config one.yaml")[1]
        for how in ("live", "open")
    )
    assert live["passed"] == 1 > blind["passed"]
    assert live["runs"][0]["target"] == blind["runs"][0]["target"]
    assert (live["successes"], blind["false_successes"]) == (2, 0)
    hard = command("tail trial reach --targets 1 --error-scale 3 --impossible 1")[1]
    assert (hard["impossible"], hard["successes"], hard["detectable_false_successes"]) == (1, 0, 0)
    assert hard["runs"][0]["errors"]["delay"] == pytest.approx(0.03)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("search reach --target 3,0", 1, "3 m from the base"),
        ("search reach", 2, "needs --target"),
        ("search reach --target 1,0 --radius 0.1", 2, "takes no --radius"),
        ("search reach --target 1,0 --method on-off", 2, "for a pose"),
        ("search reach --target 1,0 --speed 2", 2, "takes no --speed"),
        ("search reach --target 1,0,0,0", 2, "x, y or x, y, z"),
        ("search reach --target 1,0 --obstacle bax", 2, "'box'"),
        ("search pose --preset hung", 2, "'hang'"),
        ("search pose", 2, "either angles or a preset"),
        ("simulate --angles 0,0 --duration 1", 2, "6 comma-separated"),
        ("simulate --duration nan", 2, "--duration is nan"),
        ("replay absent.json", 2, "cannot read"),
        ("survey wrop", 2, "'wrap'"),
    ],
)
def test_failures_have_a_status_and_a_reason(command, line, status, cause):
    found, result, err = command(f"tail {line}")
    assert (found, result["success"]) == (status, False)
    assert cause in err
