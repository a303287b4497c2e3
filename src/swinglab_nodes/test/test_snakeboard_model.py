"""The snakeboard's URDF."""

import xml.etree.ElementTree as ET

import pytest

from swinglab_nodes.describe import robot_description


def test_the_model_has_the_parameters_sizes_and_inertias(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "/**: {ros__parameters: {joints: [a, b, c], board: {mass: 40, half_length: 0.4}}}"
    )
    model = ET.fromstring(robot_description("snakeboard", str(tmp_path / "p.yaml")))
    places = {
        joint.find("child").get("link"): float(joint.find("origin").get("xyz").split()[0])
        for joint in model.findall("joint[@type='revolute']")
    }
    assert [joint.get("name") for joint in model.findall("joint[@type='revolute']")] == list("abc")
    assert list(places.values()) == [0.4, -0.4, 0]
    centres = {name: complex(x) for name, x in places.items()}
    for joint in model.findall("joint[@type='fixed'][origin]"):
        x, y, _ = map(float, joint.find("origin").get("xyz", "0 0 0").split())
        parent, child = (joint.find(end).get("link") for end in ("parent", "child"))
        centres[child] = centres.get(parent, 0) + complex(x, y)
    mass = inertia = 0
    for link in model.findall("link[inertial]"):
        part = float(link.find("inertial/mass").get("value"))
        offset = abs(centres.get(link.get("name"), 0))
        mass += part
        inertia += float(link.find("inertial/inertia").get("izz")) + part * offset**2
    assert (mass, inertia) == pytest.approx((40, 0.22 + 14 + 2 * 0.013))
