"""Parameter dataclasses, and the one loader of parameter files."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest
import yaml
from hypothesis import given, settings, strategies as st

from swinglab import InputError
from swinglab.cli.config_template import default_file, updated_file
from swinglab.config import RobotConfig
from swinglab.parameters import Parameters, parameter
from swinglab.robots import ROBOTS, robot_config

ROOT = Path(__file__).resolve().parents[3]


@dataclass(frozen=True)
class Body(Parameters):
    mass: float = parameter(75.0, "kg", "Mass", above=0)
    size: tuple[float, float, float] = parameter((1.0, 2.0, 1e-5), "m", "Size", at_most=10)


@dataclass(frozen=True)
class Plant(Parameters):
    body: Body = Body()
    steps: int = parameter(10, "", "Steps", at_least=1)
    noisy: bool = parameter(False, "", "Noise")


@dataclass(frozen=True)
class Planner(Parameters):
    body: Body = Body()
    method: Literal["gait", "frequency"] = parameter("gait", "", "Method")


CONFIG = RobotConfig("toy", {"plant": Plant, "planner": Planner})
CLEAN = """\
/**:
  ros__parameters:
    body:
      mass: 60
      size: [0.3, 1, 1e-3]
/**/plant:
  ros__parameters:
    steps: 3
    noisy: true
"""
EXPECTED = Plant(Body(60.0, (0.3, 1.0, 0.001)), 3, True)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    file = tmp_path_factory.mktemp("config") / "toy.yaml"

    def load(content, cls=Plant, **options):
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return CONFIG.load(cls, file, **options)

    return load


def test_whole_numbers_and_text_become_floats(load):
    plant = load(CLEAN)
    assert plant == EXPECTED
    assert all(type(value) is float for value in (plant.body.mass, *plant.body.size))


def test_shared_values_reach_every_node(load):
    assert load(CLEAN, Planner) == Planner(EXPECTED.body)


def test_overrides_beat_the_file_which_beats_the_defaults(load):
    plant = load("/**: {ros__parameters: {steps: 3, body.mass: 2}}", overrides={"steps": 4})
    assert plant == Plant(Body(mass=2), steps=4)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        "# Título °\n\n".encode("cp1252") + CLEAN.replace("\n", "\n\n").encode(),
        CLEAN.replace("true", "TRUE").replace("60", "'6E1'"),
    ],
)
def test_files_as_editors_save_them(load, content):
    assert load(content) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mass", "mas", "line 4: unknown parameter 'body.mas'.*nearest valid name is 'body.mass'"),
        ("mass", "Mass", "nearest valid name is 'body.mass'"),
        ("steps", "mass", "nearest valid name is 'body.mass'"),
        ("steps: 3", "method: gait", r"'method' belongs under /\*\*/planner"),
        ("steps", "speed", "launch argument"),
        ("steps", "body", "'body' is a group"),
        ("/**/plant", "/**/plnt", r"matches no toy node.*'/\*\*/plant'"),
        ("ros__", "ros_", "not under a node's 'ros__parameters:'"),
        ("60", "-60", r"body.mass is '-60', but must be a finite number > 0 \(kg\)"),
        ("60", ".nan", "body.mass is '.nan'"),
        ("60", "inf", "body.mass is 'inf'"),
        ("60", "60,5", "body.mass is '60,5'"),
        ("60", "", "body.mass is ''"),
        ("0.3", "0,3", r"\[0, 3, 1, 1e-3\], but must be a list of 3"),
        ("0.3", "11", "each a finite number <= 10"),
        ("steps: 3", "steps: 2.5", "whole number"),
        ("noisy: true", "steps: 4", "also set on line 8"),
        ("    steps", "\tsteps", "line 8: not valid YAML"),
        (CLEAN, "", "holds no parameters"),
        (CLEAN, "a: &a {b: *a}", "nested"),
    ],
)
def test_mistakes_are_named(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(CLEAN.replace(old, new))


def test_sections_follow_the_namespace(load):
    content = "left: {plant: {ros__parameters: {steps: 2}}}"
    assert load(content, namespace="/left").steps == load(content).steps == 2
    with pytest.raises(InputError, match="matches no toy node in namespace /right"):
        load(content, namespace="/right")


def test_other_nodes_sections_are_left_alone(load):
    other = "/**/robot_state_publisher: {ros__parameters: {publish_frequency: 30.0}}\n"
    assert load(CLEAN + other) == load(other + CLEAN, namespace="/toy") == EXPECTED
    with pytest.raises(InputError, match="matches no toy node"):
        load(other)


def test_merge_keys_give_way_to_a_mappings_own(load):
    content = """
      /**/planner: {ros__parameters: {body: &b {mass: 60, size: [9, 9, 9]}}}
      /**/plant: {ros__parameters: {body: {size: [0.3, 1, 1e-3], <<: [*b, {mass: 1}]}}}"""
    assert load(content).body == EXPECTED.body
    for wrong in ("<<: 3", "body: &b {<<: *b}"):
        with pytest.raises(InputError, match="'<<' must merge"):
            load(f"/**: {{ros__parameters: {{{wrong}}}}}")


def test_each_of_two_robots_takes_its_own_section(load, tmp_path):
    content = "/left/**: {ros__parameters: {steps: 2}}\n/right/**: {ros__parameters: {steps: 3}}"
    assert [load(content, namespace=each).steps for each in ("/left", "/right")] == [2, 3]
    with pytest.raises(InputError, match=r"several namespaces \(/left, /right\)"):
        load(content)
    with pytest.raises(InputError, match="in namespace /middle"):
        load(content, namespace="/middle")
    (file := tmp_path / "two.yaml").write_text(content)
    assert [CONFIG.namespace_in(file, each) for each in ("right", "ight")] == ["/right", None]


@pytest.mark.parametrize(
    "content",
    [
        "/**:\n  ros__parameters:\n    body:  # weighed\n      mass: 60\n    steps: 3\n",
        "toy:\n  plant:\n    ros__parameters:\n      steps: 3  # weighed\n      body.mass: 60\n",
        "/**/plant:\n  ros__parameters: {steps: 3}\n"
        "/**:  # weighed\n  ros__parameters:\n    body: {mass: 60}\n",
    ],
)
def test_a_rewritten_file_keeps_its_comments_and_nesting(load, tmp_path, content):
    (file := tmp_path / "mine.yaml").write_text(content)
    text = updated_file(file, "plant", {"body.mass": 1e-5})
    assert load(text) == Plant(Body(mass=1e-5), steps=3)
    assert "# weighed" in text
    assert text.split("\n")[0] == content.split("\n")[0]


def test_a_dump_of_a_running_node_loads(load):
    dump = "/toy/plant: {ros__parameters: {steps: 2, params_file: '', speed: 1, use_sim_time: no}}"
    assert load(dump, namespace="/toy").steps == 2


def test_a_huge_file_is_refused(load):
    with pytest.raises(InputError, match="limit of 1 MB"):
        load(CLEAN + "#" * 1_000_000)


@pytest.mark.parametrize("mass", [math.nan, math.inf, 0, True, None, [1.0], "heavy"])
def test_dataclasses_check_themselves(mass):
    with pytest.raises(InputError, match=r"mass is .* but must be a finite number > 0"):
        Body(mass=mass)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.integers(0, len(CLEAN)), st.integers(0, 6), st.text(" \n:-[]{},&*!|>'\"?#%a1.", max_size=4)
)
def test_a_damaged_file_loads_or_is_refused_by_name(load, at, cut, insert):
    try:
        outcome = load(CLEAN[:at] + insert + CLEAN[at + cut :])
    except InputError as error:
        outcome = str(error)
    assert isinstance(outcome, Plant) or "toy.yaml" in outcome


def test_the_template_is_typed_as_ros_needs():
    shared = yaml.safe_load(default_file(CONFIG))["/**"]["ros__parameters"]
    assert shared == {"body": {"mass": 75.0, "size": [1.0, 2.0, 1e-5]}}


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_shipped_files_are_the_defaults(robot):
    config, file = robot_config(robot), ROOT / "config" / f"{robot}.yaml"
    assert file.read_text() == default_file(config), f"run ./run config {robot} > {file}"
    for parameters in config.nodes.values():
        assert config.load(parameters, file) == parameters()
