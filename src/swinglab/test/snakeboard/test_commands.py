import shutil
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def run(command):
    return lambda line: command(f"snakeboard {line}")


def final(result):
    return [result["final"][name] for name in ("x", "y", "theta", "v")]


def test_simulate_a_gait(run):
    status, result, err = run(
        "simulate --amplitude 0.3,-0.3,0.3 --frequency 1,1,1 --duration 30 --model jamieson2012"
    )
    assert (status, err) == (0, "")
    assert result["final"]["x"] == pytest.approx(0.9609419572)


def test_a_ride_is_saved_drawn_and_played_again(run, tmp_path):
    start = "--initial -1,2,0.5,0.3"
    _, first, _ = run(f"simulate --gait rotation --duration 10 {start} --out a.csv --plot a.png")
    _, again, _ = run(f"simulate --controls a.csv {start}")
    assert final(again) == pytest.approx(final(first), abs=1e-6)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_skids_and_overloads_are_warned_of(run):
    status, result, err = run("simulate --duration 100")
    assert (status, len(result["warnings"])) == (0, 2)
    assert "would skid" in err
    assert "torque reaches 93.94" in err


def test_plan_a_distance(run):
    _, result, _ = run("plan --distance -30 --duration 100")
    assert result["frequency"] == pytest.approx(np.pi / 5)
    assert final(result) == pytest.approx([-30, 0, 0, 0], abs=1e-6)
    _, result, _ = run("plan --distance 30 --duration 100 --method frequency --model jamieson2012")
    assert round(result["frequency"], 4) == 1.5558


def test_plan_a_pose_for_the_configured_board(run, tmp_path):
    (tmp_path / "light.yaml").write_text("/**: {ros__parameters: {board: {mass: 50}}}")
    _, result, _ = run("plan --goal -2,1,3 --out plan.csv --config light.yaml")
    assert (tmp_path / "plan.csv").read_text().startswith("t,front,back,rotor,front_rate,")
    _, again, _ = run("simulate --controls plan.csv --config light.yaml")
    _, heavier, _ = run("simulate --controls plan.csv")
    assert again["duration"] == result["duration"]
    assert final(again) == pytest.approx([-2, 1, 3, 0], abs=1e-6)
    assert final(heavier) != pytest.approx([-2, 1, 3, 0], abs=0.1)


def test_drive_to_a_pose_and_along_a_path(run, tmp_path):
    (tmp_path / "rough.yaml").write_text("/**: {ros__parameters: {ground: {friction: 0.01}}}")
    _, result, _ = run("drive --goal 1,1,0 --config rough.yaml")
    assert result["duration"] < 10
    assert final(result) == pytest.approx([1, 1, 0, 0], abs=0.03)
    (tmp_path / "path.csv").write_text("X;Y\r\n0;0\r\n2,5;0\r\n")
    _, result, _ = run("drive --path path.csv")
    assert result["rms_error"] < 0.05
    assert result["final"]["x"] == pytest.approx(2.5, abs=0.03)


@pytest.mark.slow
def test_a_map_a_start_a_plant_and_a_method(run, tmp_path):
    shutil.copytree(Path(__file__).resolve().parents[4] / "config" / "maps", tmp_path / "maps")
    ride = "--start 0.5,3,0 --goal 3.4,1,-1.5 --map maps/yard.yaml"
    _, fastest, _ = run(f"plan {ride} --overlay overlay.png")
    _, strokes, _ = run(f"plan {ride} --method strokes")
    assert 3 * fastest["duration"] < strokes["duration"]
    _, driven, _ = run(f"drive {ride} --plant mujoco --plot drive.png")
    for result in (fastest, strokes, driven):
        assert final(result) == pytest.approx([3.4, 1, -1.5, 0], abs=0.03)
    status, refusal, _ = run("plan --goal 2,0,0 --map maps/yard.yaml")
    assert (status, refusal["error"][-20:]) == (1, "it is in an obstacle")


def test_a_ride_that_is_given_up_is_still_drawn_and_saved(run, tmp_path):
    (tmp_path / "p.yaml").write_text(
        "/**: {ros__parameters: {ground.friction: 0.02, feedback.max_plans: 1}}"
    )
    status, _, err = run("drive --goal 2,0,0 --config p.yaml --plot a.png --out a.csv")
    assert (status, "from the goal" in err) == (1, True)
    assert min((tmp_path / name).stat().st_size for name in ("a.png", "a.csv")) > 10_000


def test_a_ride_through_a_person_is_reported(run, tmp_path):
    """The board has no lidar."""
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {people.walkers: [1,0,1,0,1,0]}}")
    _, result, err = run("drive --goal 1,0,0 --config p.yaml")
    assert result["least_gap"] == pytest.approx(-0.75, abs=0.03)
    assert "ran into a person" in err


@pytest.mark.slow
def test_a_trial_repeats_from_its_seed(run):
    first, again, other = (run(f"trial --goals 1 --seed {seed}")[1] for seed in (3, 3, 4))
    assert (first["arrived"], first["collisions"]) == (1, 0)
    assert first["rides"] == again["rides"] != other["rides"]


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("plan --distance 3 --duration 30 --method strokes", 2, "--goal alone"),
        ("plan --goal 1,2,3 --map absent.yaml", 2, "cannot read absent.yaml"),
        ("plan --distance 30 --duration 20", 1, "torque"),
        ("plan --distance 30", 2, "--duration"),
        ("plan --goal 1,2,3 --distance 3 --duration 30", 2, "--goal alone"),
        ("plan --goal 1,2", 2, "3 comma-separated"),
        ("plan --distance nan --duration 30", 2, "distance is nan"),
        ("plan --distance 3 --duration 30 --model jamieson2012", 2, "--method frequency"),
        ("simulate", 2, "--duration"),
        ("simulate --gait parkin --duration 1", 2, "'parking'"),
        ("simulate --controls back.csv --gait parking", 2, "not both"),
        ("simulate --controls back.csv", 2, "back.csv, line 3: t must increase"),
        ("simulate --controls absent.csv", 2, "cannot read"),
        ("drive", 2, "--goal or --path"),
    ],
)
def test_failures_have_a_status_and_a_reason(run, tmp_path, line, status, cause):
    (tmp_path / "back.csv").write_text("t,front,back,rotor\n1,0,0,0\n0,0,0,0\n")
    found, result, err = run(line)
    assert (found, result["success"]) == (status, False)
    assert cause in err


def test_plan_through_a_waypoint(run):
    status, result, _ = run("plan --via -2,1 --goal 0,0,0")
    (passing,) = result["waypoints"]
    assert (status, passing["x"], passing["y"]) == (0, -2, 1)
    assert passing["miss"] < 0.25 < passing["speed"]
    assert run("drive --via 1,1 --path a.csv")[0] == run("plan --via 1 --goal 0,0,0")[0] == 2
