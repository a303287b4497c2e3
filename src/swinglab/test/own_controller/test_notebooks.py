"""What a notebook needs: figures, tables, short errors and a version."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml
from matplotlib.figure import Figure

import swinglab
from swinglab import InputError, batter, snakeboard, tail, to_columns
from swinglab.snakeboard import Gait, Scenario, State
from swinglab.tail.studies.comparison import Comparison


def ride():
    return snakeboard.simulate(Gait(), 2)


def sweep():
    return snakeboard.run_sweep(Scenario(duration=2), {"tempo": [1, 2], "board.mass": [50, 60, 70]})


def motion(*batch):
    return tail.simulate(tail.Tail(), tail.Drive([0.0], np.full((1, 6, *batch), 0.1)), 0.1)


def identification():
    parameters = batter.BatterParameters()
    log = batter.Simulation(parameters, batter.SimulationParameters()).sweep()
    assert to_columns(log)["elbow_current"].shape == log.times.shape
    return batter.identify(parameters, log)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plot", "result"),
    [
        (snakeboard.plot_ride, ride),
        (snakeboard.plot_overlay, ride),
        (snakeboard.plot_sweep, sweep),
        (tail.plot_motion, motion),
        (
            tail.plot_comparison,
            lambda: [Comparison(0.1, 0.2, 0.3, *[{"a": 2, "b": 2, "c": 1}] * 2)],
        ),
        (batter.plot_shot, lambda: batter.record_shot(1.0)),
        (batter.plot_bode, identification),
    ],
)
def test_a_plot_shows_itself_or_draws_in_the_callers_axes(plot, result):
    shown, figure = result(), Figure()
    assert plot(shown)._repr_png_().startswith(b"\x89PNG")
    mine, other = figure.subfigures(1, 2)[0].subplots(1, 2)
    assert plot(shown, axes=mine) is figure
    assert (mine.has_data(), other.has_data()) == (True, False)
    with pytest.raises(InputError, match="Matplotlib axes"):
        plot(shown, axes=Figure().subplots(3, 3))


def test_results_become_columns():
    assert to_columns(ride())["x"][-1] == ride().final.x
    grid = to_columns(sweep())
    assert (grid["tempo"][4], grid["board.mass"][4], grid["x"][4]) == (
        2,
        60,
        sweep().states[1, 1, 0],
    )
    alone, batch = to_columns(motion()), to_columns(motion(3))
    assert alone["tip_y"][-1] == motion().tip[-1].imag
    for name, column in alone.items():
        assert batch[name][batch["rollout"] == 2] == pytest.approx(column)
    assert to_columns(batter.record_shot(1.0))["ball_y"][-1] == pytest.approx(1.0, abs=0.05)
    assert len(to_columns(batter.run_trial(batter.Trial(2, calibration_shots=0)))["miss"]) == 2
    attempts = to_columns(tail.survey("reach", 2, workers=1))
    assert attempts["success"].tolist() == [True, True]
    assert attempts["task.target.1"].shape == (2,)
    uneven = to_columns([{"a": 1, "b": None}, {"a": 2, "b": {"c": 3.0}}])
    np.testing.assert_equal(uneven, {"a": [1, 2], "b.c": [np.nan, 3.0]})
    with pytest.raises(InputError, match="no result"):
        to_columns([1, 2])


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: tail.simulate(
            tail.Tail(), tail.Drive.constant([0] * 6), 1, angles=np.ones((6, 256))
        ),
        lambda: tail.Tail(torque_limits=(1.0,) * 900),
        lambda: tail.Reach(target=np.ones(5000)),
        lambda: snakeboard.Board(mass=np.ones((40, 20)).tolist()),
        lambda: snakeboard.Gait(amplitude="1," * 5000),
        lambda: snakeboard.simulate(Gait(), np.arange(999)),
        lambda: batter.BatterParameters(heights=range(1, 9999)),
    ],
)
def test_an_error_never_prints_a_long_value_whole(misuse):
    with pytest.raises(InputError) as refusal:
        misuse()
    assert len(str(refusal.value)) < 300


@pytest.mark.parametrize(
    "plan",
    [partial(snakeboard.plan_move, method="strokes"), snakeboard.plan_move, snakeboard.drive_to],
)
def test_a_goals_speed_is_refused_and_not_dropped(plan):
    with pytest.raises(InputError, match=r"speed is 0\.5"):
        plan(State(x=1, v=0.5))


def test_strokes_keep_to_the_speed_and_grip_that_are_given():
    goal, slow = State(x=1), snakeboard.Limits(speed=0.2)
    assert 0.19 < snakeboard.plan_move(goal, limits=slow, method="strokes").ride.speed.max() <= 0.2
    assert 0.09 < snakeboard.plan_move(goal, grip=0.1, method="strokes").ride.peak_grip <= 0.1


def test_the_version_is_the_same_everywhere():
    root, version = Path(__file__).resolve().parents[4], swinglab.__version__
    printed = subprocess.check_output([sys.executable, "-m", "swinglab", "--version"], text=True)
    assert printed == f"swinglab {version}\n"
    assert yaml.safe_load((root / "CITATION.cff").read_text())["version"] == version
    assert f'version = "{version}"' in (root / "pyproject.toml").read_text()
