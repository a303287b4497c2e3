"""A rig that changes: what swings teach, what time takes away, and when no shot is fired."""

import json
import re

import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.batter import (
    Batter,
    BatterParameters,
    Outcome,
    Rig,
    Simulation,
    SimulationParameters,
    State,
)
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.model.constants import ERROR_NAMES
from swinglab.batter.planning.plan_cache import PlanCache
from swinglab.batter.settings import Ability

QUIET = SimulationParameters(noisy=False)
TORQUES = ERROR_NAMES == "torque"
HEIGHTS = (1.0, 1.4, 0.6, 1.2, 0.8)
HOUR = 3600


def calibrated(parameters=BatterParameters(), rig=QUIET):
    simulation = Simulation(parameters, rig)
    for height in HEIGHTS:
        simulation.batter.report_hit(simulation.shoot(height))
    simulation.batter.call_calibrated()
    return simulation


@pytest.fixture(scope="module")
def known():
    return calibrated().batter.calibration


@pytest.mark.parametrize("method", ["corrected", "full_torque"])
def test_swings_without_a_ball_or_a_report_show_the_motors_strength(method):
    empty = {"errors.torque": (-0.08, 0.06), "rig.drop_point": (1.5, 1.3)}
    rig = SimulationParameters(seed=3).updated(empty)
    simulation = Simulation(BatterParameters(swing_method=method), rig)
    assert not any(simulation.shoot(height).contact for height in HEIGHTS)
    learned = simulation.batter.calibration
    assert learned.reports == 0
    assert learned.belief.mean[TORQUES] == pytest.approx((-0.08, 0.06), abs=0.025)


@pytest.mark.parametrize(("method", "worst"), [("corrected", 0.03), ("full_torque", 0.06)])
def test_motors_that_fade_by_8_percent_stay_on_target_with_no_report(known, method, worst):
    simulation = Simulation(BatterParameters(swing_method=method), QUIET, known)
    for height in HEIGHTS * 2:
        simulation.rig.plant.errors[TORQUES] -= 0.008
        assert simulation.shoot(height).height == pytest.approx(height, abs=worst)


def test_motors_that_change_at_once_are_named(known):
    simulation = Simulation(BatterParameters(), QUIET.updated({"errors.torque": (0, -0.15)}), known)
    simulation.shoot(1.0)
    assert "the motors have changed: the elbow swung with 8" in simulation.batter.message
    assert simulation.shoot(1.0).height == pytest.approx(1.0, abs=0.04)


def test_a_friction_that_changes_at_once_is_named(known):
    simulation = Simulation(BatterParameters(), QUIET.updated({"errors.damping": (0, 0.5)}), known)
    simulation.shoot(0.6)
    assert re.search(r"changed: the elbow has 1[345]\d% of the friction", simulation.batter.message)


def test_balls_that_differ_more_than_was_stated_widen_the_spread(known):
    def spread_after_reports(restitution):
        rig = SimulationParameters(seed=1).updated({"noise.restitution": restitution})
        simulation = Simulation(BatterParameters(), rig, known)
        for height in HEIGHTS * 3:
            simulation.batter.report_hit(simulation.shoot(height, calibrating=True), confirm=True)
        return simulation.batter.prepare(1.0).spread

    assert spread_after_reports(0.08) > 1.25 * spread_after_reports(0.01)


def spread_after(known, seconds, method="full_torque"):
    batter = Batter(
        BatterParameters(swing_method=method), None, known, lambda: known.time + seconds
    )
    simulation = Simulation(BatterParameters(), QUIET)
    simulation.batter = batter
    batter.see_rig(simulation.rig.status)
    simulation.step()
    return batter.prepare(1.0, calibrating=True).spread


def test_the_spread_grows_with_a_pause_and_a_correction_keeps_it_small(known):
    now, minute, hour, year = (spread_after(known, each) for each in (0, 60, HOUR, 9000 * HOUR))
    assert now < minute < hour / 1.5
    assert hour < year < 2 * hour
    assert spread_after(known, HOUR, "corrected") < hour / 2
    assert spread_after(known, -HOUR) == hour  # The clock has been set back.


def test_a_running_batter_ages_too_and_the_file_keeps_the_time(known, tmp_path):
    known.save(file := tmp_path / "rig.json", Rig())
    now = [known.time]
    parameters = BatterParameters(calibration_file=str(file))
    batter = Batter(parameters, clock=lambda: now[0])
    fresh = batter.next_calibration_shot()[1]
    now[0] += HOUR
    assert batter.next_calibration_shot()[1] > 1.2 * fresh
    restarted = Batter(parameters, clock=lambda: now[0])
    assert restarted.next_calibration_shot() == pytest.approx(batter.next_calibration_shot(), 0.1)


def test_a_calibrated_rig_refuses_a_wide_shot_and_says_what_to_do(known):
    stale = Calibration(known.belief.widened(0.02 * (ERROR_NAMES == "release_delay")), known.gains)
    assert Simulation(BatterParameters(), QUIET, stale).batter.prepare(1.0).spread > 0.12
    simulation = Simulation(BatterParameters(), QUIET, stale)
    simulation.batter.call_calibrated()
    with pytest.raises(InfeasibleError, match=r"over the max_spread of 0\.12 m: run `calibrate`"):
        simulation.shoot(1.0)
    assert (simulation.batter.state, simulation.rig.plant.drops) == (State.IDLE, 0)
    simulation.batter.report_hit(simulation.shoot(1.0, calibrating=True))
    assert simulation.shoot(1.0).height == pytest.approx(1.0, abs=0.03)
    with pytest.raises(InfeasibleError, match="choose a nearer target"):
        Simulation(BatterParameters(max_spread=0.01), QUIET, known).shoot(1.0)


def test_scores_that_keep_disagreeing_are_learned_and_said(known):
    simulation = Simulation(
        BatterParameters(), QUIET.updated({"errors.release_delay": 0.01}), known
    )
    batter, news, misses = simulation.batter, [], []
    for height in HEIGHTS:
        outcome = simulation.shoot(height, calibrating=True)
        news.append(batter.report_hit(outcome, confirm=True))
        misses.append(abs(outcome.height - height))
    assert "the rig has changed" not in news[0]
    assert any("the rig has changed" in each for each in news)
    assert misses[-1] < 0.04 < 0.1 < misses[0]


def test_one_wild_score_of_the_camera_is_not_believed_but_two_are(known):
    simulation = Simulation(BatterParameters(), QUIET, known)
    batter = simulation.batter

    def score(miss):
        simulation.shoot(1.0, calibrating=True)
        return batter.report_hit(Outcome(height=1.0 + miss), tracked=True)

    for miss in (0.35, -0.35):
        with pytest.raises(InfeasibleError, match="far from"):
            score(miss)
    score(0.0)
    with pytest.raises(InfeasibleError, match="far from"):
        score(0.35)
    assert batter.calibration.reports == known.reports + 1
    assert "the rig has changed" in score(0.35)
    assert batter.calibration.reports == known.reports + 3


def test_strokes_are_searched_again_when_they_scatter_more():
    parameters = BatterParameters().updated({"rig.beam_drop": 0.1})
    new, ability = Belief.of_new_rig(parameters.tolerances), Ability.best(parameters)
    found = Belief(np.where(TORQUES, -0.15, 0.0), new.covariance / 100)
    cache = PlanCache(parameters, new)
    kept = PlanCache(parameters, found, strokes=cache._strokes).table().scatter
    assert cache.knowing(found, 1.0, ability).table().scatter < 0.95 * kept


def test_format_2_opens_whole_and_is_saved_as_3(known, tmp_path):
    known.save(file := tmp_path / "rig.json", Rig())
    new = json.loads(file.read_text())
    old = {name: new[name] for name in new.keys() - {"time", "surprises", "concluded", "roughness"}}
    old["rig"] = {name: value for name, value in old["rig"].items() if name != "target_range"}
    file.write_text(json.dumps(old | {"version": 2}))
    Calibration.load(file, Rig()).save(file, Rig())
    blank = {"time": None, "surprises": [], "concluded": False, "roughness": 1.0}
    assert json.loads(file.read_text()) == new | blank


@pytest.mark.parametrize(
    "spoiled",
    [
        {"time": "noon"},
        {"concluded": 1},
        {"surprises": [None]},
        {"surprises": "high"},
        {"roughness": 0},
    ],
)
def test_a_bad_history_is_refused(known, tmp_path, spoiled):
    known.save(file := tmp_path / "rig.json", Rig())
    file.write_text(json.dumps(json.loads(file.read_text()) | spoiled))
    with pytest.raises(InputError, match=rf"rig\.json.*{next(iter(spoiled))}"):
        Calibration.load(file, Rig())
