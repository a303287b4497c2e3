"""A board and a tail in one parameter file and one model."""

from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import xacro

import swinglab.export
from swinglab import InputError
from swinglab.export.assembly import Assembly
from swinglab.export.models import urdf_document
from swinglab.fitting.fit_file import FitFile, FittedValues
from swinglab.robots import robot_config
from swinglab.snakeboard import Board
from swinglab.snakeboard.model.board import JOINTS
from swinglab.snakeboard.model.cargo import laden

MACROS = Path(swinglab.export.__file__).with_name("urdf")
MODEL = f"""<robot name="both" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="{MACROS}/snakeboard.macro.xacro"/>
  <xacro:include filename="{MACROS}/tail.macro.xacro"/>
  <link name="base_link"/>
  <xacro:swinglab_snakeboard parent="base_link"><origin/></xacro:swinglab_snakeboard>
  <xacro:swinglab_tail parent="%s" prefix="tail_">
    <origin xyz="0.3 0 2" rpy="0 0 1"/>
  </xacro:swinglab_tail>
</robot>"""
SHARED = "/**: {ros__parameters: {board.mass: 60, tail.density: 0.5}}\n"
FILES = [
    SHARED + "/tail/**: {ros__parameters: {rate: 200, joints: [a, b, c, d, e, f]}}",
    """/snakeboard/**: {ros__parameters: {board.mass: 60}}
/tail/**: {ros__parameters: {tail.density: 0.5, rate: 200, joints: [a, b, c, d, e, f]}}""",
    """/**: {ros__parameters: {board.mass: 60, tail.density: 0.5}}
/**/controller_search: {ros__parameters: {workers: 1}}
/**/motion_planner: {ros__parameters: {method: strokes}}
/tail/simulator: {ros__parameters: {rate: 200, joints: [a, b, c, d, e, f]}}""",
]


@pytest.fixture
def write(tmp_path):
    def write(text, name="both.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def simulated(robot, file, namespace=None):
    config = robot_config(robot)
    return config.load(config.nodes["simulator"], file, namespace=namespace)


@pytest.mark.parametrize("text", FILES)
@pytest.mark.parametrize("as_node", [False, True])
def test_each_robot_takes_its_own_part_of_a_file(write, text, as_node):
    board, tail = (
        simulated(robot, write(text), f"/{robot}" if as_node else None)
        for robot in ("snakeboard", "tail")
    )
    assert (board.board.mass, board.rate, board.joints) == (60, 50, JOINTS)
    assert (tail.tail.density, tail.rate, tail.joints[0]) == (0.5, 200, "a")


def test_the_other_robots_file_and_a_misspelt_key_are_still_refused(write):
    with pytest.raises(InputError, match=r"tail\.density"):
        simulated("snakeboard", write("/**: {ros__parameters: {tail.density: 0.5, rate: 20}}"))
    for robot in ("snakeboard", "tail"):
        with pytest.raises(InputError, match=r"tail\.densty"):
            simulated(robot, write(SHARED.replace("}}", ", tail.densty: 1}}")))


@pytest.mark.parametrize("text", FILES)
def test_the_file_of_one_robots_fit_keeps_the_other_robot(write, text, tmp_path):
    source = write(text + "\n/snakeboard/simulator: {ros__parameters: {plant: mujoco}}")
    config, fit = (
        robot_config("snakeboard"),
        FittedValues({"servo.lag": 0.1}, {"servo.lag": 0.01}, ""),
    )
    stated = config.load(config.nodes["motion_planner"], source)
    FitFile(config, stated, ("board.", "servo."), (), source).save(
        out := tmp_path / "out.yaml", fit
    )
    assert simulated("tail", out) == simulated("tail", source)
    assert simulated("snakeboard", out) == fit.applied_to(simulated("snakeboard", source))


def expanded(write, robot, text, parent="crossbar"):
    return urdf_document(robot, write(text), None, write(MODEL % parent, "both.xacro")).toxml()


@pytest.mark.parametrize("text", FILES)
def test_a_model_of_both_is_sized_from_the_file_whichever_robot_is_named(write, text):
    model = expanded(write, "snakeboard", text)
    assert model == expanded(write, "tail", text)
    root = ElementTree.fromstring(model)
    moving = {joint.get("name") for joint in root.findall("joint") if joint.get("type") != "fixed"}
    assert moving == {*JOINTS, *(f"tail_{name}" for name in "abcdef")}
    masses = [float(each.get("value")) for each in root.iter("mass")]
    assert sum(masses) == pytest.approx(60 + 0.5 * 1.4)


def test_plain_xacro_gives_the_default_board(write):
    plain = xacro.process_file(str(MACROS / "snakeboard.urdf.xacro"))
    assert plain.toxml() == urdf_document("snakeboard").toxml()


@pytest.mark.parametrize("parent", ["crossbar", "rotor_arm"])
def test_a_laden_board_has_the_mass_matrix_that_mujoco_finds(write, parent):
    text, bend = expanded(write, "snakeboard", SHARED, parent), {"tail_joint_1": -0.7}
    board = laden(Board(mass=60), JOINTS, Assembly(ElementTree.fromstring(text), bend))

    root = ElementTree.fromstring(text)
    root.find("joint[@name='crossbar_mount']").set("type", "planar")
    ElementTree.SubElement(root.find("joint[@name='crossbar_mount']"), "axis", xyz="0 0 1")
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, "unicode"))
    data = mujoco.MjData(model)
    data.joint("tail_joint_1").qpos = -0.7
    mujoco.mj_forward(model, data)

    def inertia(dof):
        column = np.zeros(model.nv)
        mujoco.mj_mulM(model, data, column, np.eye(model.nv)[dof])
        return column[dof]

    assert board.mass == pytest.approx(inertia(0)) == pytest.approx(60.7)
    assert board.inertia == pytest.approx(inertia(2), rel=1e-6)
    assert board.rotor_inertia == pytest.approx(inertia(model.joint("rotor").dofadr[0]), rel=1e-6)
    reach = abs(0.3 + 1.4 * np.cos(0.7) * np.exp(1j))
    assert board.footprint == pytest.approx(reach)


def test_a_load_that_unbalances_the_board_is_refused(write):
    text = expanded(write, "snakeboard", SHARED.replace("0.5", "5"))
    with pytest.raises(InputError, match=r"centre of mass is 0\.09\d m from"):
        laden(Board(mass=60), JOINTS, Assembly(ElementTree.fromstring(text), {}))
