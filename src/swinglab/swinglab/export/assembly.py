"""Where a URDF's links are, and what they weigh together."""

from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from swinglab.arrays import Array
from swinglab.errors import InputError


class Joint(NamedTuple):
    """`pose` is the child link's 4 × 4 pose in its parent."""

    name: str
    parent: str
    child: str
    is_fixed: bool
    pose: Array


class Weight(NamedTuple):
    """A mass (kg), with its centre (m) and its inertia about the z axis (kg m²) of some frame."""

    mass: float
    centre: Array
    inertia: float


class Assembly:
    """A URDF whose joints stand at `angles` (rad), or else at zero."""

    def __init__(self, robot: Element, angles: Mapping[str, float]) -> None:
        self.links = {link.attrib["name"]: link for link in robot.findall("link")}
        joints = (_read_joint(each, angles) for each in robot.findall("joint"))
        self.joints = {joint.child: joint for joint in joints}
        """The joint that carries each link, by that link's name."""

    def chain(self, link: str) -> list[Joint]:
        """The joints from a link up to the root."""
        if link not in self.links:
            raise InputError(f"the model has no link '{link}'")
        joints: list[Joint] = []
        while joint := self.joints.get(link):
            if len(joints) > len(self.joints):
                raise InputError(f"the model's joints form a loop at '{link}'")
            joints.append(joint)
            link = joint.parent
        return joints

    def pose(self, link: str, seen_from: str) -> Array:
        """The 4 × 4 pose of one link in another."""
        return np.asarray(np.linalg.solve(self._in_root(seen_from), self._in_root(link)))

    def _in_root(self, link: str) -> Array:
        pose = np.eye(4)
        for joint in self.chain(link):
            pose = joint.pose @ pose
        return pose

    def carried_by(self, link: str) -> list[str]:
        """A link, and all that hangs from it."""
        return [
            each for each in self.links if link in (each, *(j.parent for j in self.chain(each)))
        ]

    def weight(self, links: list[str], seen_from: str) -> Weight:
        mass, moment, inertia = 0.0, np.zeros(3), 0.0
        for name in links:
            if (inertial := self.links[name].find("inertial")) is None:
                continue
            pose = self.pose(name, seen_from) @ _origin(inertial)
            own = _numbers(inertial.find("mass"), "value", "0")[0]
            names = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
            tensor = np.reshape([_numbers(inertial.find("inertia"), n, "0") for n in names], (3, 3))
            mass, moment = mass + own, moment + own * pose[:3, 3]
            inertia += pose[2, :3] @ tensor @ pose[2, :3] + own * pose[:2, 3] @ pose[:2, 3]
        return Weight(float(mass), moment / (mass or 1.0), float(inertia))


def _read_joint(joint: Element, angles: Mapping[str, float]) -> Joint:
    name, pose = joint.attrib["name"], _origin(joint)
    if angle := angles.get(name):
        axis = _numbers(joint.find("axis"), "xyz", "1 0 0")
        pose[:3, :3] @= Rotation.from_rotvec(angle * axis / np.linalg.norm(axis)).as_matrix()
    ends = [each.get("link", "") for end in ("parent", "child") for each in joint.findall(end)]
    if len(ends) != 2:
        raise InputError(f"the model's joint '{name}' needs one parent and one child")
    return Joint(name, ends[0], ends[1], joint.get("type") == "fixed", pose)


def _origin(element: Element) -> Array:
    pose, origin = np.eye(4), element.find("origin")
    pose[:3, :3] = Rotation.from_euler("xyz", _numbers(origin, "rpy", "0 0 0")).as_matrix()
    pose[:3, 3] = _numbers(origin, "xyz", "0 0 0")
    return pose


def _numbers(element: Element | None, attribute: str, default: str) -> Array:
    text, count = (
        default if element is None else element.get(attribute, default),
        len(default.split()),
    )
    try:
        return np.array(text.split(), dtype=float).reshape(count)
    except ValueError:
        raise InputError(
            f"the model has {attribute}='{text}', which is not {count} numbers"
        ) from None
