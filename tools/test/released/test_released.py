"""What was written against a release keeps working, and what was stored with it keeps opening.

Each folder here is named after a release's commit, and holds what that commit wrote.
"""

import json

import pytest
import yaml

import changelog
import promises
from swinglab import batter, snakeboard, tail
from swinglab.bags.reading import open_bag
from swinglab.batter.hardware.wiring import Wiring
from swinglab.robots import robot_config
from swinglab.tables import read_table

FIRST, SECOND = promises.RELEASES / "97f128a", promises.RELEASES / "6d79985"


def test_every_released_name_is_kept_or_in_the_changelog():
    releases, present = promises.released("names.json"), promises.promises()
    assert {FIRST.name, SECOND.name} <= releases.keys()
    for release, promised in releases.items():
        assert promises.broken(promised, present, release) == []


@pytest.fixture(scope="module")
def promised():
    files = ("names.json", "tail-endpoints.json")
    return {k: v for file in files for k, v in promises.released(file)[SECOND.name].items()}


@pytest.fixture
def problems(promised, monkeypatch, tmp_path):
    """What the guard says of a changed release, given the text of the changelog."""
    monkeypatch.setattr(changelog, "CHANGELOG", tmp_path / "CHANGELOG.md")

    def check(changed, text):
        changelog.CHANGELOG.write_text(text)
        return promises.broken(promised, changed, SECOND.name)

    return check


def row(name):
    return f"| `other`, `{name}` | It has changed. | Do this. |\n"


def without(promised, *beginnings):
    return {name: facts for name, facts in promised.items() if not name.startswith(beginnings)}


@pytest.mark.parametrize(
    ("name", "facts", "problem", "written"),
    [
        ("swinglab.tail.replay", None, "is gone", "tail.replay"),
        ("swinglab.batter.Batter.shots", None, "is gone", "batter.Batter.shots"),
        ("swinglab snakeboard plan --goal", None, "is gone", "swinglab snakeboard plan --goal"),
        ("executable recorder", None, "is gone", "recorder"),
        ("Pace.msg", None, "is gone", "Pace.msg"),
        ("tail simulator service /own/push", None, "is gone", "/tail/push"),
        (
            "tail controller_search service /own/track/_action/send_goal",
            None,
            "gone",
            "/tail/track",
        ),
        ("tail simulator publisher /diagnostics", None, "is gone", "/diagnostics"),
        ("swinglab.tail.replay engine=", {"place": 2}, "its place was 1", "tail.replay(engine=)"),
        ("swinglab.tail.replay engine=", {"required": True}, "was False", "tail.replay(engine=)"),
        (
            "swinglab.tail.replay -> return",
            {"choices": ["motion"]},
            "lost",
            "tail.replay().verdict",
        ),
        ("swinglab.tail.replay colour=", {"required": True}, "is new", "tail.replay(colour=)"),
        ("Drive.msg[0] elbow_current", {"type": "float32"}, "'float64'", "Drive.msg elbow_current"),
        ("tail.launch.xml hardware:=", {"choices": []}, "'sim'", "tail.launch.xml hardware:="),
        ("parameter of tail simulator: rate", {"default": 50.0}, "100.0", "tail simulator: rate"),
    ],
)
def test_the_guard_notices_what_the_changelog_lacks(
    promised, problems, name, facts, problem, written
):
    changed = without(promised, name)
    if facts:
        changed = promised | {name: promised.get(name, {}) | facts}
    (found,) = problems(changed, "")
    assert found.startswith(name)
    assert problem in found
    assert found.endswith(f"`{written}`")
    assert not problems(changed, row(written))


@pytest.mark.parametrize(
    "text",
    [
        *map(row, ("tail.Motion.branch_velocity", "tail.Motion.bran", "tail.Wrap.branch")),
        *map(row, ("branch", "tail.Motion", "tail.motion.branch", "my.tail.Motion.branch")),
        "| tail.Motion.branch | It is not in backticks. | Do this. |",
        "| `tail.Motion.branch` | It has no upgrade step. | |",
        "| `other` | It is like `tail.Motion.branch`. | Use `tail.Motion.branch`. |",
        f"# Changelog\n## {SECOND.name}\n{row('tail.Motion.branch')}",
    ],
)
def test_a_name_that_only_seems_to_be_in_the_changelog_may_not_go(promised, problems, text):
    changed = dict(promised)
    del changed["swinglab.tail.Motion.branch"]
    result = "swinglab.tail.simulate -> return"
    changed[result] = {"choices": set(promised[result]["choices"]) - {"branch"}}
    assert len(problems(changed, text)) == 2
    assert not problems(changed, row("tail.Motion.branch") + text)


def test_a_name_that_goes_takes_its_parts_along_but_not_a_longer_name(promised, problems):
    changed = without(promised, "swinglab.tail.Box", "swinglab.tail.Controller")
    (found,) = problems(changed, row("tail.Box") + row("tail.Controller"))
    assert found.startswith("swinglab.tail.ControllerSearchParameters is gone")


@pytest.mark.parametrize(("release", "winding"), [(FIRST, 6.279), (SECOND, 6.219)])
def test_a_stored_controller_still_holds_its_branch(release, winding):
    verdict = tail.replay(tail.Controller.load(release / "controller.json")).verdict
    assert verdict.success
    assert verdict.values["winding"] == pytest.approx(winding, abs=0.01)


@pytest.mark.parametrize("name", ["controller", "calibration"])
def test_a_stored_file_of_format_2_opens_whole(name, tmp_path):
    file, again = SECOND / f"{name}.json", tmp_path / "again.json"
    if name == "controller":
        tail.Controller.load(file).save(again)
    else:
        parameters = batter.BatterParameters(calibration_file=str(file))
        batter.Batter(parameters).calibration.save(again, parameters.rig)
    stored, saved = (dict(leaves(json.loads(each.read_text()))) for each in (file, again))
    assert stored.pop("version") == 2
    assert {key: saved[key] for key in stored} == stored


def test_a_stored_bag_opens_whole_even_with_a_message_that_is_gone():
    with open_bag(SECOND / "bag") as bag:
        (topic,) = bag.topics("Stop")
        assert [each.reason for _, each in bag.messages(topic)] == ["stop was called"]
    path, controls = (
        read_table(SECOND / "bag", {"x": "m", "y": "m"}),
        snakeboard.read_controls(SECOND / "bag"),
    )
    assert len(path["x"]) == len(controls.times) == 41
    end = path["x"][-1], path["y"][-1]
    assert end == pytest.approx((0.094766, 0.004445), abs=1e-6)
    assert snakeboard.simulate(controls).final[:2] == pytest.approx(end, abs=1e-4)


def test_a_stored_calibration_of_format_1_opens_whole():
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
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield from leaves({str(n): each for n, each in enumerate(value)}, f"{prefix}{name}.")
        else:
            yield prefix + name, tuple(value) if isinstance(value, list) else value


@pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda folder: folder.name)
@pytest.mark.parametrize("robot", ["snakeboard", "tail", "batter"])
def test_every_value_of_a_stored_parameter_file_reaches_a_node(robot, release):
    file, config = release / f"{robot}.yaml", robot_config(robot)
    loaded = {node: config.load(cls, file).flat() for node, cls in config.nodes.items()}
    for pattern, section in yaml.safe_load(file.read_text()).items():
        nodes = [values for node, values in loaded.items() if pattern in ("/**", f"/**/{node}")]
        for name, value in leaves(section["ros__parameters"]):
            assert {values[name] for values in nodes if name in values} == {value}, name
