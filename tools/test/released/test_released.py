"""What was written against a release keeps working, and what was stored with it keeps opening.

Each folder here is named after a release's commit, and holds what that commit wrote.
"""

import copy
import json

import pytest
import yaml

import promises
from swinglab import batter, snakeboard, tail
from swinglab.batter.hardware.wiring import Wiring
from swinglab.robots import robot_config

FIRST = promises.RELEASES / "97f128a"


@pytest.fixture(scope="module")
def present():
    return promises.promises()


def test_every_released_name_is_kept(present):
    releases = promises.released("names.json")
    assert FIRST.name in releases
    for promised in releases.values():
        assert not promises.broken(promised, present)


@pytest.mark.parametrize(
    ("name", "facts", "problem"),
    [
        ("swinglab.tail.replay", None, "is gone"),
        ("swinglab.batter.Batter.shots", None, "is gone"),
        ("swinglab snakeboard plan --goal", None, "is gone"),
        ("swinglab.tail.replay engine=", {"place": 2}, "its place was 1"),
        ("swinglab.tail.replay engine=", {"required": True}, "its required was False"),
        ("swinglab.tail.replay -> return", {"choices": ["motion"]}, "'verdict'"),
        ("swinglab.tail.replay colour=", {"required": True}, "is new, and has no default"),
        ("Drive.msg[0] elbow_current", {"type": "float32"}, "its type was 'float64'"),
        ("batter.launch.xml hardware:=", {"choices": ["sim"]}, "'real'"),
        ("parameter of tail simulator: rate", {"default": 50.0}, "its default was 100.0"),
    ],
)
def test_the_guard_notices(present, name, facts, problem):
    changed = copy.deepcopy(present)
    if facts is None:
        del changed[name]
    else:
        changed.setdefault(name, {}).update(facts)
    (found,) = promises.broken(present, changed)
    assert found.startswith(name)
    assert problem in found


def test_a_stored_controller_still_holds_its_branch():
    verdict = tail.replay(tail.Controller.load(FIRST / "controller.json")).verdict
    assert verdict.success
    assert verdict.values["winding"] == pytest.approx(6.279, abs=0.01)


def test_a_stored_calibration_opens_whole():
    file = FIRST / "calibration.json"
    stored = json.loads(file.read_text())
    robot = batter.Batter(batter.BatterParameters(calibration_file=str(file)))
    found = robot.calibration
    assert (found.reports, found.fit) == (3, stored["fit"])
    assert found.belief.covariance[:14, :14].tolist() == stored["covariance"]
    assert found.belief.mean[:2].tolist() == stored["errors"]["torque"]
    assert list(found.gains.damping) == stored["gains"]["damping"]


def test_a_stored_commissioning_opens_whole():
    assert Wiring.load(FIRST / "commission.json") == Wiring((2.7, 3.5), (-1, 1), (1, -1))


def test_a_stored_plan_still_reaches_its_goal():
    ride = snakeboard.simulate(snakeboard.read_controls(FIRST / "plan.csv"))
    assert ride.final == pytest.approx((0.6, 0.2, 0.3, 0), abs=1e-6)


def leaves(values, prefix=""):
    for name, value in values.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, tuple(value) if isinstance(value, list) else value


@pytest.mark.parametrize("robot", ["snakeboard", "tail", "batter"])
def test_every_value_of_a_stored_parameter_file_reaches_a_node(robot):
    file, config = FIRST / f"{robot}.yaml", robot_config(robot)
    loaded = {node: config.load(cls, file).flat() for node, cls in config.nodes.items()}
    for pattern, section in yaml.safe_load(file.read_text()).items():
        nodes = [values for node, values in loaded.items() if pattern in ("/**", f"/**/{node}")]
        for name, value in leaves(section["ros__parameters"]):
            assert {values[name] for values in nodes if name in values} == {value}, name
