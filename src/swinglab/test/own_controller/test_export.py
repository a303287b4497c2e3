"""The exported models, in MuJoCo beside our own plants and in urdfdom's checker."""

import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from swinglab import batter, snakeboard, tail
from swinglab.robots import ROBOTS, robot_config
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.simulation.plant import Plant

OTHERS = {
    "snakeboard": {
        "board": {"mass": 2, "half_length": 0.12, "body_inertia": 0.008, "rotor_inertia": 0.012,
                  "platform_inertia": 0.0002},
        "ground": {"friction": 0.002, "slope": 0.002, "uphill": 2},
        "servo": {"lag": 0.03, "torque": 1},
        "joints": ["nose", "stern", "R&D"],
    },
    "tail": {
        "tail": {"lengths": [0.2, 0.2, 0.1], "torque_limits": [1, 0, 0.2], "springs": [0, 0.3, 0],
                 "axes": 2, "payload": 0.02, "mount_angle": 0.4, "joint_limit": 0.3},
        "errors": {"mass": 0.2},
        "prefix": "<my>",
    },
    "batter": {"rig": {"ball": {"restitution": 0.6, "mass": 0.02}}, "errors": {"torque": [-0.1, 0]},
               "joint_names": ["hip", "R&D"]},
}  # fmt: skip


@pytest.fixture(params=["default", "other"])
def exported(request, command, tmp_path):
    """Gives the file, and the simulator's parameters."""

    def export(robot, form):
        file, values = tmp_path / "robot.yaml", {"/**": {"ros__parameters": OTHERS[robot]}}
        file.write_text(yaml.safe_dump(values))
        file, config = file if request.param == "other" else None, robot_config(robot)
        option = f"--config {file}" if file else ""
        status, result, _ = command(f"export {robot} --format {form} --out model.xml {option}")
        assert (status, result["warnings"]) == (0, [])
        return str(tmp_path / "model.xml"), config.load(config.nodes["simulator"], file)

    return export


@pytest.fixture
def loaded(exported):
    mujoco = pytest.importorskip("mujoco")

    def load(robot):
        file, settings = exported(robot, "mjcf")
        model = mujoco.MjModel.from_xml_path(file)
        data = mujoco.MjData(model)
        if model.nkey:
            mujoco.mj_resetDataKeyframe(model, data, 0)

        def hold(controls, seconds):
            data.ctrl[:] = controls
            mujoco.mj_step(model, data, round(seconds / model.opt.timestep))

        return settings, data, hold

    return load


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_urdf_passes_check_urdf(exported, robot):
    if not shutil.which("check_urdf"):
        pytest.skip("check_urdf is not installed")
    checked = subprocess.run(["check_urdf", exported(robot, "urdf")[0]], capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, b"")
    assert b"root Link: base_link" in checked.stdout


@pytest.mark.parametrize("robot", ROBOTS)
def test_no_link_leaves_its_mass_for_a_physics_engine_to_guess(exported, robot):
    file, settings = exported(robot, "urdf")
    links = ElementTree.parse(file).findall("link")
    assert [link.get("name") for link in links if link.find("inertial") is None] == []
    if robot == "snakeboard":
        masses = [float(link.find("inertial/mass").get("value")) for link in links]
        assert sum(masses) == pytest.approx(settings.board.mass)


def test_the_board_rides_as_our_plant_does(loaded):
    settings, data, hold = loaded("snakeboard")
    joints = snakeboard.plan_distance(1.0, 12.0, board=settings.board).trajectory
    plant = Plant(settings.updated({"plant": "mujoco"}))
    plant.command(Command(joints))
    ride = plant.ride(np.array([0.0, 8.0]))
    for time in np.arange(8000) / 1000:
        hold(joints.sample(time), 0.001)
    assert abs(plant.state.x) > 0.3
    assert data.qpos[:2] == pytest.approx(plant.state[:2], abs=0.005)
    assert data.joint(settings.joints[2]).qpos[0] == pytest.approx(ride.angles[-1, 2], abs=0.02)


def test_the_tail_swings_as_our_plant_does(loaded):
    settings, data, hold = loaded("tail")
    links = settings.errors.applied_to(settings.tail)
    plant = tail.Stepper(links, control="targets", period=0.2, engine="mujoco")
    for targets in links.hanging + np.random.default_rng(0).uniform(-1, 1, (10, links.dof)):
        hold(targets, 0.2)
        assert np.append(data.qpos, data.qvel) == pytest.approx(plant.step(targets), abs=1e-8)
    assert data.joint(settings.joint_names[-1]).qpos[0] == data.qpos[-1] != 0


def test_the_batter_hits_as_our_plant_does(loaded):
    settings, data, hold = loaded("batter")
    plant = batter.Stepper(settings.rig, engine="mujoco")
    plant.vary({"errors.torque[0]": settings.errors.torque[0]})
    plant.reset({"gate": 1, "gate_time": 1})
    for step in range(55):
        currents = (9.0, 3.0) if 11 <= step < 35 else (0.0, 0.0)
        hold(currents, 0.01)
        state = plant.step((*currents, 1))
    assert abs(state[8]) > 0.5, "the bat missed"
    assert data.qpos[:4] == pytest.approx(state[[0, 1, 6, 7]], abs=0.002)


def test_what_mjcf_cannot_hold_is_reported(command, tmp_path):
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {tail.speed_limit: 5}}")
    status, result, printed = command("export tail --format mjcf --out a.xml --config p.yaml")
    assert status == 0
    assert "tail.speed_limit" in result["warnings"][0] in printed


def test_a_bad_parameter_file_leaves_the_old_model(command, tmp_path):
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {board.mas: 5}}")
    (tmp_path / "a.xml").write_text("old")
    for form in ("mjcf", "urdf"):
        status, result, _ = command(
            f"export snakeboard --format {form} --out a.xml --config p.yaml"
        )
        assert (status, (tmp_path / "a.xml").read_text()) == (2, "old")
        assert "'board.mass'" in result["error"]
