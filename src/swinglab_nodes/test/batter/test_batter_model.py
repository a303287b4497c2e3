"""The batter's URDF, read by MuJoCo, against the rig's parameters."""

from xml.etree import ElementTree

import numpy as np
import pytest

from swinglab_nodes.describe import robot_description

RIG = """
/**:
  ros__parameters:
    joint_names: [first, second]
    rig:
      shoulder_height: 1.2
      shoulder: {length: 0.4}
      elbow: {mass: 0.3, centre_of_mass: 0.1, inertia: 0.002}
"""


def test_the_model_has_the_rigs_sizes_signs_and_inertias(tmp_path):
    (tmp_path / "rig.yaml").write_text(RIG)
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string(robot_description("batter", str(tmp_path / "rig.yaml")))
    data = mujoco.MjData(model)
    data.joint("first").qpos, data.joint("second").qpos = 0.5, 0.3
    mujoco.mj_forward(model, data)
    elbow = np.array([0.4 * np.sin(0.5), 0, 1.2 - 0.4 * np.cos(0.5)])
    assert data.body("bat").xipos == pytest.approx(
        elbow + 0.1 * np.array([np.sin(0.8), 0, -np.cos(0.8)])
    )
    assert model.body("bat").mass == pytest.approx(0.3)
    assert model.body("bat").inertia.max() == pytest.approx(0.002)
    assert model.body("upper_arm").inertia.max() == pytest.approx(0.45 * 0.4**2 / 12)


def test_each_link_of_the_stand_has_one_colour_since_rviz_shows_only_the_first():
    links = ElementTree.fromstring(robot_description("batter")).findall("link")
    parts = [link for link in links if link.get("name").startswith("stand")]
    colours = [{each.get("name") for each in link.iter("material")} for link in parts]
    assert colours == [{"aluminium"}, {"black"}, {"blue"}, {"glass"}]
