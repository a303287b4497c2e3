"""Reports, identification, the files that keep them, and whole trials."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.batter import Batter, BatterParameters, Outcome, Rig, Simulation, SimulationParameters
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.model.constants import ERROR_NAMES
from swinglab.batter.planning.plan_cache import PlanCache
from swinglab.batter.simulation.plant import Plant
from swinglab.batter.studies.score import Score
from swinglab.batter.studies.trial import Trial, run_trial

QUIET = SimulationParameters(noisy=False)


def test_reports_cure_a_rigs_errors():
    errors = {"errors.torque": (-0.08, 0.05), "errors.release_delay": -0.02}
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
    swung = Batter(parameters).calibration
    assert swung.reports == 0

    batter.report_hit(Outcome(height=1.1))
    learned = Batter(parameters).calibration
    assert learned.reports == 1
    assert (learned.belief.mean != swung.belief.mean).any()
    assert (learned.belief.mean == batter.calibration.belief.mean).all()
    (log,) = tmp_path.glob("*/shots-0001.csv")
    (row,) = csv.DictReader(log.read_text().splitlines())
    assert (float(row["height"]), float(row["arrived"])) == (1.0, 1.1)
    with pytest.raises(InfeasibleError, match="reported already"):
        batter.report_hit(Outcome(height=1.1))

    batter.undo()
    undone = Batter(parameters).calibration
    assert (undone.reports, undone.belief.mean.tolist()) == (0, swung.belief.mean.tolist())


def test_a_calibration_of_format_1_opens_for_its_own_rig_only():
    file = Path(__file__).with_name("calibration_1.json")
    calibration = Calibration.load(file, Rig())
    assert calibration.fit["shoulder"]["torque_per_amp"] == pytest.approx(0.72, rel=0.05)
    with pytest.raises(InputError, match=r"made for rig\.elbow\.length = 0\.35"):
        Calibration.load(file, Rig().updated({"elbow.length": 0.4}))


@pytest.fixture
def migrated(tmp_path):
    """The stored calibration of format 1, saved again: its file, and what that holds."""
    old = Calibration.load(Path(__file__).with_name("calibration_1.json"), Rig())
    old.save(file := tmp_path / "rig.json", Rig())
    return file, json.loads(file.read_text())


def test_format_1_migrates_to_named_rows_which_may_come_in_any_order(migrated):
    file, new = migrated
    old = json.loads(Path(__file__).with_name("calibration_1.json").read_text())
    rows, covariance = new["covariance_rows"], np.array(new["covariance"])
    assert (old["version"], new["version"]) == (1, 3)
    assert (rows[0], rows[12], rows[14]) == ("torque[0]", "release_delay", "beam_drop")
    assert covariance[:14, :14].tolist() == old["covariance"]
    assert covariance[14].tolist() == [0] * 14 + [0.005**2]
    assert new["errors"] == old["errors"] | {"beam_drop": 0}
    backwards = {"covariance_rows": rows[::-1], "covariance": np.flip(covariance).tolist()}
    file.write_text(json.dumps(new | backwards))
    assert (Calibration.load(file, Rig()).belief.covariance == covariance).all()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows[1:], "name each row once"),
        (lambda rows: [rows[1], *rows[1:]], "name each row once"),
        (lambda rows: [*rows, rows[0]], "name each row once"),
        (lambda rows: None, "name each row once"),
        (lambda rows: dict.fromkeys(rows), "name each row once"),
        (lambda rows: [*rows[:-1], "beam_dorp"], "beam_dorp.*beam_drop"),
        (lambda rows: [*rows[:-1], [3]], "covariance row"),
    ],
)
def test_bad_covariance_rows_are_refused(migrated, spoil, cause):
    file, content = migrated
    file.write_text(json.dumps(content | {"covariance_rows": spoil(content["covariance_rows"])}))
    with pytest.raises(InputError, match=rf"rig\.json.*{cause}"):
        Calibration.load(file, Rig())


def test_a_beams_height_is_learned_and_forgotten_when_it_is_moved(tmp_path):
    beam = {"rig.beam_drop": 0.1}
    parameters = BatterParameters().updated(beam)
    simulation = Simulation(parameters, QUIET.updated(beam | {"errors.beam_drop": 0.015}))
    misses = []
    for height in (1.0, 1.2, 1.1):
        outcome = simulation.shoot(height)
        simulation.batter.report_hit(outcome, confirm=True)
        misses.append(abs(outcome.height - height))
    assert misses[-1] < 0.03 < 0.08 < misses[0]
    simulation.batter.calibration.save(file := tmp_path / "rig.json", parameters.rig)
    kept = Calibration.load(file, parameters.rig).belief
    moved = Calibration.load(file, Rig(beam_drop=0.08)).belief
    assert kept.mean[-1] > 0
    assert moved.mean.tolist() == [*kept.mean[:-1], 0]
    assert moved.covariance[-1].tolist() == [0] * 14 + [0.005**2]


@pytest.mark.slow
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


def test_a_trial_outlives_a_lesson_that_is_refused(monkeypatch):
    def refuse(*_):
        raise InfeasibleError("no stroke can be used")

    trial, known = Trial(3, 1, 2), (BatterParameters(), SimulationParameters())
    monkeypatch.setattr(PlanCache, "knowing", refuse)
    assert len(run_trial(trial, *known).misses) == 3


@pytest.mark.slow
def test_calibrated_rigs_hit_in_mujoco_and_beat_the_sources_method(full_size, monkeypatch):
    pytest.importorskip("mujoco")
    if not full_size:  # Starting a worker would cost more than its rig's shots.
        monkeypatch.setattr("swinglab.parallel.core_count", lambda: 1)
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


@pytest.mark.slow
def test_a_misbuilt_rig_learns_from_pixels_alone(full_size):
    pytest.importorskip("mujoco")
    size = (200, 20) if full_size else (8, 1)
    trial = Trial(*size, 10, scoring="camera", release_sensor=True, unmodelled=True)
    score = run_trial(trial, BatterParameters(), SimulationParameters(plant="mujoco")).values()
    assert score["within_10cm"] >= (0.93 if full_size else 7 / 8)
    assert 0 < score["camera_rms"] < 0.025
    assert 0 < score["target_rms"] < 0.025
    assert score["flights_misjudged"] == score["targets_unseen"] == 0
    assert score["successes"] > 0
    assert full_size or score["false_successes"] == 0


@pytest.mark.slow
def test_a_worn_rig_hits_at_any_distance_from_pixels_alone(full_size):
    pytest.importorskip("mujoco")
    size = (200, 20) if full_size else (8, 1)
    flaws = {"unmodelled": True, "worn": True, "any_distance": True}
    trial = Trial(*size, 10, scoring="camera", release_sensor=True, **flaws)
    score = run_trial(trial, BatterParameters(), SimulationParameters(plant="mujoco")).values()
    assert score["within_10cm"] >= 0.75
    assert score["wild"] == score["targets_unseen"] == 0
    assert score["rms"] < 2 * score["expected_rms"]


def test_chosen_shots_teach_more_than_the_same_one_again():
    def spread_after(choose):
        simulation = Simulation(BatterParameters(), SimulationParameters(seed=1))
        batter = simulation.batter
        for _ in range(5):
            batter.report_hit(simulation.shoot(choose(batter)), confirm=True)
        return batter.next_calibration_shot()[1]

    chosen = spread_after(lambda batter: batter.next_calibration_shot()[0])
    assert chosen < 0.9 * spread_after(lambda _: 1.0)


@pytest.mark.slow
def test_a_rig_with_other_links_and_stronger_motors_hits_after_identify(full_size):
    pytest.importorskip("mujoco")
    links = {"rig.shoulder.length": 0.34, "rig.elbow.length": 0.31}
    rig = SimulationParameters(plant="mujoco").updated(links | {"errors.torque": (0.4, 0.4)})
    trial = Trial(*((200, 20) if full_size else (10, 1)), identify=True)
    assert run_trial(trial, BatterParameters().updated(links), rig).within(0.1) >= 0.9


def keeping(file, rig=QUIET):
    """A simulation whose controller keeps its calibration in `file`."""
    parameters = BatterParameters(calibration_file=str(file))
    simulation = Simulation(parameters, rig)
    simulation.batter = Batter(parameters)
    simulation.step()
    return simulation, simulation.batter


def test_a_fit_that_another_program_saves_meanwhile_is_built_on(tmp_path):
    simulation, batter = keeping(file := tmp_path / "rig.json")
    batter.report_hit(simulation.shoot(1.0))
    outcome = simulation.shoot(1.2)
    fitted = Calibration.load(Path(__file__).with_name("calibration_1.json"), Rig())
    fitted.save(file, Rig())
    batter.report_hit(outcome)
    saved = Calibration.load(file, Rig())
    assert (saved.fit, saved.reports) == (fitted.fit, fitted.reports + 1)
    for _ in range(2):  # the second report went into the calibration that was replaced
        batter.undo()
        assert (Calibration.load(file, Rig()).belief.mean == fitted.belief.mean).all()


def test_a_file_that_cannot_be_read_is_not_overwritten_and_the_report_is_not_lost(tmp_path):
    simulation, batter = keeping(file := tmp_path / "rig.json")
    outcome = simulation.shoot(1.0)
    file.write_text("half an edit")
    with pytest.raises(InfeasibleError, match=r"not saved yet.*not valid JSON"):
        batter.report_hit(outcome)
    assert file.read_text() == "half an edit"
    file.unlink()
    batter.save()
    assert (Calibration.load(file, Rig()).reports, batter.save_error) == (1, "")


def test_a_shot_that_is_fired_while_the_last_ball_flies_has_a_ball_of_its_own():
    plant, landed = Plant(QUIET), []
    for gate, seconds in ((True, 0.1), (False, 0.05), (True, 0.1), (False, 1.0)):
        plant.command((0.0, 0.0), gate)
        plant.advance(seconds)
        landed.append(plant.outcomes)
    assert landed == [0, 0, 1, 2]


def test_a_report_that_nothing_explains_says_that_it_taught_nothing():
    simulation = Simulation(BatterParameters(), QUIET)
    batter, outcome = simulation.batter, simulation.shoot(1.0)
    assert "nothing was learned" in batter.report_hit(Outcome(height=15.0), confirm=True)
    assert batter.calibration.reports == 0
    batter.undo()
    assert "nothing was learned" not in batter.report_hit(outcome)


@pytest.mark.slow
def test_identify_keeps_what_shots_have_taught_and_every_earlier_file(command, tmp_path):
    late = {"errors.release_delay": 0.02, "errors.torque": (-0.05, 0.0), "rate": 200}
    simulation, batter = keeping(file := tmp_path / "rig.json", QUIET.updated(late))
    for height in (1.0, 1.3, 0.7, 1.2):
        batter.report_hit(simulation.shoot(height), confirm=True)
    before, taught = simulation.shoot(1.3).height, file.read_bytes()
    simulation.sweep().save(tmp_path / "sweep.csv")
    assert "rig.backup-1.json" in batter.message
    swept = batter.calibration.belief.mean
    assert simulation.shoot(1.3).height == pytest.approx(before, abs=0.03)

    fitted = file.read_bytes()
    assert command("batter identify --log sweep.csv --out rig.json")[0] == 0
    backups = [(tmp_path / f"rig.backup-{number}.json").read_bytes() for number in (1, 2)]
    assert backups == [taught, fitted]
    again = Calibration.load(file, Rig())
    assert (again.reports, bool(again.fit)) == (4, True)
    assert again.belief.mean == pytest.approx(swept, rel=0.02, abs=1e-3)

    file.write_text("half an edit")
    assert "starts afresh" in command("batter identify --log sweep.csv --out rig.json")[2]
    assert (tmp_path / "rig.backup-3.json").read_text() == "half an edit"


def test_other_errors_follow_a_replaced_one_unless_the_rig_has_changed():
    size = len(ERROR_NAMES)
    covariance, places = np.eye(size) * 1e-4, np.arange(size) == 0
    covariance[0, 12] = covariance[12, 0] = 0.9e-4
    known = Belief(np.full(size, 0.01), covariance)
    for found, follower in ((0.02, 0.019), (0.5, 0.01)):
        new = known.replacing(places, Belief(np.full(size, found), np.eye(size) * 1e-6))
        assert new.mean[[0, 1, 12]] == pytest.approx([found, 0.01, follower])
        assert new.deviations[:2] == pytest.approx([0.001, 0.01])


def test_a_trial_counts_false_successes_and_swings_at_no_impossible_target():
    score = run_trial(Trial(12, 1, 0, seed=2, error_scale=2, impossible=1 / 3))
    values = score.values()
    assert (values["shots"], values["impossible"], len(score.misses)) == (12, 4, 8)
    assert not any(claim.is_success for claim in score.claims if not claim.is_possible)
    hits = 8 * values["within_10cm"] - values["false_failures"]
    assert 0 < values["false_successes"] == values["successes"] - hits
    assert run_trial(Trial(3, 1, 0, seed=2, error_scale=0)).values()["false_successes"] == 0
