"""Reports, identification, the files that keep them, and whole trials."""

import csv
from pathlib import Path

import pytest

from swinglab import InfeasibleError, InputError
from swinglab.batter import Batter, BatterParameters, Outcome, Rig, Simulation, SimulationParameters
from swinglab.batter.calibration import Calibration
from swinglab.batter.trial import Score, Trial, run_trial

QUIET = SimulationParameters(noisy=False)


def test_reports_cure_a_rigs_errors():
    errors = {"errors.torque": (-0.08, 0.05), "errors.release_delay": -0.016}
    simulation, misses = Simulation(BatterParameters(), QUIET.updated(errors)), []
    for height in (1.0, 1.2, 0.8, 1.1):
        outcome = simulation.shoot(height)
        simulation.batter.report_hit(outcome, confirm=True)
        misses.append(abs(outcome.height - height))
    assert misses[0] > 0.1
    assert misses[-1] < 0.04


def test_lost_balls_teach_too():
    simulation = Simulation(BatterParameters(), QUIET.updated({"errors.release_delay": -0.04}))
    heights = []
    for _ in range(8):
        outcome = simulation.shoot(0.6)
        simulation.batter.report_hit(outcome, confirm=True)
        heights.append(outcome.height)
    assert heights[0] is None
    assert heights[-1] == pytest.approx(0.6, abs=0.05)


def test_an_outlier_is_questioned_a_report_undone_and_all_is_kept(tmp_path):
    file = tmp_path / "rig.json"
    parameters = BatterParameters(calibration_file=str(file), log_folder=str(tmp_path))
    simulation = Simulation(parameters, QUIET)
    batter = simulation.batter = Batter(parameters)
    with pytest.raises(InfeasibleError, match="no shot"):
        batter.report_hit(Outcome(height=1.0))
    simulation.step()
    simulation.shoot(1.0)
    with pytest.raises(InfeasibleError, match="report it with confirm"):
        batter.report_hit(Outcome(height=9.5))
    assert not file.exists()

    batter.report_hit(Outcome(height=1.1))
    learned = Batter(parameters).calibration
    assert (learned.reports, learned.belief.mean.any()) == (1, True)
    assert (learned.belief.mean == batter.calibration.belief.mean).all()
    (log,) = tmp_path.glob("*/shots-0001.csv")
    (row,) = csv.DictReader(log.read_text().splitlines())
    assert (float(row["height"]), float(row["arrived"])) == (1.0, 1.1)
    with pytest.raises(InfeasibleError, match="reported already"):
        batter.report_hit(Outcome(height=1.1))

    batter.undo()
    undone = Batter(parameters).calibration
    assert (undone.reports, undone.belief.mean.any()) == (0, False)


def test_a_calibration_of_format_1_opens_for_its_own_rig_only():
    file = Path(__file__).with_name("calibration_1.json")
    calibration = Calibration.load(file, Rig())
    assert calibration.fit["shoulder"]["torque_per_amp"] == pytest.approx(0.72, rel=0.05)
    with pytest.raises(InputError, match=r"made for rig\.elbow\.length = 0\.35"):
        Calibration.load(file, Rig().updated({"elbow.length": 0.4}))


def test_identify_finds_torque_friction_and_delay_and_the_planner_uses_them(command, tmp_path):
    (tmp_path / "rig.yaml").write_text(
        "/**/simulator: {ros__parameters: {errors: {torque: [0.4, 0.2], damping: [0.5, 0]}}}"
    )
    line = "--config rig.yaml --out rig.json --save-log sweep.csv --plot bode.svg"
    _, fit, _ = command(f"batter identify {line}")
    assert fit["shoulder"]["torque_per_amp"] == pytest.approx(1.4 * 0.72, rel=0.03)
    assert fit["elbow"]["torque_per_amp"] == pytest.approx(1.2 * 0.24, rel=0.03)
    assert fit["shoulder"]["viscous_friction"] == pytest.approx(0.15, rel=0.2)
    assert fit["shoulder"]["delay"] == pytest.approx(0.004, abs=0.003)
    assert "Hz" in (tmp_path / "bode.svg").read_text()
    assert command("batter identify --log sweep.csv")[1]["elbow"] == pytest.approx(
        fit["elbow"], rel=1e-3
    )
    stated, fitted = (
        command(f"batter plan --height 1.3 --pose 0,0.26 {more}")[1]["drop_time"]
        for more in ("", "--calibration rig.json")
    )
    assert fitted > stated + 0.01


def test_a_lost_ball_is_a_miss():
    score = Score([0.04, -0.08, 0.3, float("inf")]).values()
    assert (score["within_10cm"], score["within_5cm"], score["lost"]) == (0.5, 0.25, 1)


def test_calibrated_rigs_hit_in_mujoco_and_beat_the_sources_method(full_size):
    pytest.importorskip("mujoco")
    shots, rigs = (200, 20) if full_size else (20, 2)
    ours, theirs = (
        run_trial(
            Trial(shots, rigs, 10, method=method),
            BatterParameters(),
            SimulationParameters(plant="mujoco"),
        ).values()
        for method in ("swinglab", "source")
    )
    assert ours["within_10cm"] >= 0.9
    assert ours["rms"] < theirs["rms"]


def test_a_rig_with_other_links_and_stronger_motors_hits_after_identify(full_size):
    pytest.importorskip("mujoco")
    links = {"rig.shoulder.length": 0.34, "rig.elbow.length": 0.31}
    rig = SimulationParameters(plant="mujoco").updated(links | {"errors.torque": (0.4, 0.4)})
    trial = Trial(*((200, 20) if full_size else (10, 1)), identify=True)
    assert run_trial(trial, BatterParameters().updated(links), rig).within(0.1) >= 0.9
