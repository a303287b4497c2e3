"""The parameter file that keeps a fit."""

import contextlib
from dataclasses import replace

import pytest
import yaml

from swinglab.errors import InputError
from swinglab.fitting.fit_file import FitFile, FittedValues
from swinglab.tail.config import CONFIG
from swinglab.tail.settings import ControllerSearchParameters, Errors, SimulatorParameters

FIT = FittedValues(
    {"tail.masses": (0.04, 1e-05), "tail.delay": 0.012},
    {"tail.masses": (0.004, 0.002), "tail.delay": 0.001},
    "it fits: well",
)
USERS = """
/**:
  ros__parameters:
    use_sim_time: true
    joints: [hip, "no"]
    tail: {lengths: [0.3, 0.2], torque_limits: [1, 0.5]}
/**/simulator:
  ros__parameters: {rate: 40, errors: {mass: 0.2}, tail: {density: 0.5, delay: 0.1}}
/**/my_logger:
  ros__parameters: {depth: 5, topics: [a, b]}
"""


def file_for(tmp_path, text=USERS, hardware="sim"):
    (source := tmp_path / "mine.yaml").write_text(text)
    stated = CONFIG.load(ControllerSearchParameters, source)
    return FitFile(CONFIG, stated, ("tail.", "joints"), ("errors.",), source, hardware=hardware)


def test_it_gives_the_controller_the_fit_and_makes_the_simulator_a_twin(tmp_path):
    file, path = file_for(tmp_path), tmp_path / "fit.yaml"
    assert file.save(path, FIT) is None
    assert file.load(path) == FIT
    controller = CONFIG.load(ControllerSearchParameters, path)
    twin = CONFIG.load(SimulatorParameters, path)
    assert controller == FIT.applied_to(file.stated) != file.stated
    assert (twin.tail, twin.errors, twin.rate) == (controller.tail, Errors(), 40)
    plain = yaml.safe_load(path.read_text())
    assert plain["/**/my_logger"]["ros__parameters"] == {"depth": 5, "topics": ["a", "b"]}
    assert plain["/**"]["ros__parameters"]["use_sim_time"] is True
    before = path.read_text()
    assert file.save(path, replace(FIT, summary="newer")).read_text() == before


@pytest.mark.parametrize(
    ("old", "new", "hardware", "cause"),
    [
        ("0.3, 0.2", "0.3, 0.25", "sim", r"tail.lengths = \[0.3, 0.2\], which is now"),
        ("{lengths", "{payload: 0.1, lengths", "sim", "tail.payload = the default"),
        ('joints: [hip, "no"]', "", "sim", "joints = .* now the default"),
        ("mass: 0.2", "mass: 0.1", "sim", "simulator with other parameters"),
        ("", "", "ros2_control dynamixel", "hardware = sim"),
    ],
)
def test_it_is_not_taken_for_another_robot(tmp_path, old, new, hardware, cause):
    file_for(tmp_path).save(path := tmp_path / "fit.yaml", FIT)
    with pytest.raises(InputError, match=cause):
        file_for(tmp_path, USERS.replace(old, new), hardware).load(path)


def test_a_file_that_is_cut_short_is_refused_or_whole(tmp_path):
    file = file_for(tmp_path)
    file.save(path := tmp_path / "fit.yaml", FIT)
    text = path.read_text()
    for end in range(0, len(text), 7):
        path.write_text(text[:end])
        with contextlib.suppress(InputError):
            assert file.load(path).values == FIT.values


def test_an_actions_rows_give_the_values_back():
    assert FittedValues.from_rows(*zip(*FIT.rows(), strict=True), FIT.summary) == FIT
