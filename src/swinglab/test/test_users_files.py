"""Recorded paths, logs, captures and documents as users really have them, through the commands."""

import copy
import json
import re
from pathlib import Path

import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.batter import BatterParameters, SimulationParameters
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.estimation.identification import identify
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.model.constants import build_constants
from swinglab.batter.simulation.closed_loop import Simulation
from swinglab.snakeboard.planning.path import ReferencePath
from swinglab.tables import write_table
from swinglab.tail import Controller

PARAMETERS = BatterParameters()


def recorded_line(noise):
    along = np.concatenate((np.zeros(300), np.arange(0, 3, 0.01), np.full(300, 3)))
    return np.outer(along, (1, 0)) + np.random.default_rng(0).normal(0, noise, (len(along), 2))


@pytest.mark.parametrize("noise", [0.001, 0.01])
def test_a_recorded_path_that_stands_still_is_the_line_between(command, tmp_path, noise):
    write_table(tmp_path / "a.csv", dict(zip(("x_m", "y_m"), recorded_line(noise).T, strict=True)))
    status, result, _ = command("snakeboard drive --path a.csv")
    assert (status, result["rms_error"] < 0.04) == (0, True)
    assert (result["final"]["x"], result["final"]["y"]) == pytest.approx((3, 0), abs=0.06)


def test_a_clean_path_keeps_every_point():
    turns = np.linspace(0, 6, 2000)
    circle = 0.2 * np.column_stack((np.cos(turns), np.sin(turns)))
    assert ReferencePath(circle).length == pytest.approx(1.2, rel=1e-5)


def test_a_path_in_far_off_coordinates_says_how_to_ride_it(command, tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z\n5000,7000,10\n5002,7000,10")
    status, _, err = command("snakeboard drive --path a.csv")
    assert (status, "starts 8,602 m from the board" in err) == (2, True)
    start = re.search(r"--start\s+([-\d.,]+)", err)[1]
    _, result, _ = command(f"snakeboard drive --path a.csv --start {start}")
    assert result["final"]["x"] == pytest.approx(5002, abs=0.05)


@pytest.fixture(scope="module")
def sweep():
    return Simulation(PARAMETERS, SimulationParameters()).sweep()


def fitted(log):
    m = build_constants(PARAMETERS.rig, identify(PARAMETERS, log).calibration.belief.mean)
    return np.array([(m.gain1, m.viscous1), (m.gain2, m.viscous2)])


@pytest.mark.slow
def test_a_sweep_from_plotjuggler_gives_the_same_fit(sweep, tmp_path):
    columns = {"__time": 1.76e9 + sweep.times}
    for j, (name, link) in enumerate(zip(("shoulder", "elbow"), PARAMETERS.rig.links, strict=True)):
        columns[f"/batter/joint_states/{name}/position"] = sweep.angles[:, j]
        columns[f"/batter/joint_states/{name}/effort"] = sweep.currents[:, j] * link.torque_per_amp
    write_table(tmp_path / "a.csv", columns)
    assert fitted(JointLog.load(tmp_path / "a.csv")) == pytest.approx(fitted(sweep), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("gap", "period"), [(0.3, 3), (2, 7)])
def test_a_sweep_is_fitted_around_its_gaps(sweep, gap, period):
    kept = sweep.times % period < period - gap
    gappy = fitted(JointLog(sweep.times[kept], sweep.angles[kept], sweep.currents[kept]))
    assert gappy[:, 0] == pytest.approx(fitted(sweep)[:, 0], rel=0.03)
    assert gappy[:, 1] == pytest.approx(fitted(sweep)[:, 1], rel=0.25)


@pytest.mark.parametrize(
    ("factor", "error", "cause"),
    [
        (1000, InputError, "if they are in mA"),
        (0.1, InfeasibleError, "times as strong as rig.shoulder"),
    ],
)
def test_a_fit_that_is_far_from_the_rig_is_refused(sweep, factor, error, cause):
    with pytest.raises(error, match=cause):
        fitted(JointLog(sweep.times, sweep.angles, factor * sweep.currents))


@pytest.mark.parametrize(
    "form",
    [
        lambda line: f"10:00:00.030 -> {line}\r\n",
        lambda line: line.replace(" ", "\t") + "\n",
        lambda line: f"{line}\r\n".encode().hex(" ").upper() + "\n",
    ],
)
def test_a_serial_monitors_text_gives_the_devices_frames(command, tmp_path, form):
    lines = [f"548 557 {420 + each}" for each in range(5)]
    (tmp_path / "raw").write_text("\r\n".join([*lines, ""]))
    (tmp_path / "text").write_text("".join(map(form, lines)))
    raw, text = (command(f"link decode {name} --protocol picaxe")[1] for name in ("raw", "text"))
    assert len(raw["frames"]) == 4
    assert text == raw


def test_a_capture_without_frames_is_a_failure(command, tmp_path):
    (tmp_path / "noise").write_bytes(b"\xff\xfe" * 50)
    status, _, err = command("link decode noise --protocol picaxe")
    assert (status, "baud rate" in err) == (1, True)


def spoiled(document):
    """Copies with one value, down to the second level, of each wrong type; and its key."""
    for key, value in document.items():
        for inner in [None, *(value if isinstance(value, dict) else ())]:
            for wrong in (None, "1x", [["a"], 1], {"a": []}):
                changed = copy.deepcopy(document)
                (changed[key] if inner else changed)[inner or key] = wrong
                if changed != document:
                    yield inner or key, wrong, changed


def test_wrong_types_in_a_document_are_named(tmp_path):
    Calibration.of(PARAMETERS).save(file := tmp_path / "a.json", PARAMETERS.rig)
    controller = Path(__file__).parent / "tail" / "planning" / "controller_1.json"
    for text, load in [
        (file.read_text(), lambda: Calibration.load(file, PARAMETERS.rig)),
        (controller.read_text(), lambda: Controller.load(file)),
    ]:
        for key, wrong, document in spoiled(json.loads(text)):
            file.write_text(json.dumps(document))
            with pytest.raises(InputError) as caught:
                load()
            named = {"format": "not a swinglab", "kind": "unknown task"}.get(key, key)
            assert named in str(caught.value) or isinstance(wrong, dict), caught.value
            assert not re.search("object|NoneType|sequence|convert|'str'", str(caught.value))
    file.write_text(json.dumps(json.loads(text) | {"version": "1"}))
    with pytest.raises(InputError, match="must be a number, without quotes"):
        load()
