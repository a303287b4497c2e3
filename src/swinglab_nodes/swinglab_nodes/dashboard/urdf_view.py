"""A URDF made of boxes, cylinders and spheres, as a tree of viser frames."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
import viser
from viser.transforms import SE3, SO3

_GREY = "0.6 0.6 0.6 1"


@dataclass(frozen=True)
class _Joint:
    frame: viser.FrameHandle
    origin: SO3
    axis: np.ndarray

    def turn(self, angle: float) -> None:
        self.frame.wxyz = (self.origin @ SO3.exp(self.axis * angle)).wxyz


class UrdfView:
    """A robot under the scene path `parent`. `base` is its root, and `paths` finds each link."""

    def __init__(self, scene: viser.SceneApi, parent: str, urdf: str) -> None:
        self._scene = scene
        self._joints: dict[str, _Joint] = {}
        self.paths: dict[str, str] = {}
        robot = ElementTree.fromstring(urdf)
        children = {child.get("link") for child in robot.iterfind("joint/child")}
        (root,) = {link.attrib["name"] for link in robot.iterfind("link")} - children
        self.base = self._add_link(robot, root, parent, SE3.identity())

    def move(self, names: Iterable[str], positions: Iterable[float]) -> None:
        for name, position in zip(names, positions, strict=False):
            if name in self._joints and np.isfinite(position):
                self._joints[name].turn(position)

    def frame(self, link: str) -> viser.SceneNodeHandle:
        """A link's node in the scene, for a joint that `move` does not turn."""
        handle = self._scene.get_handle_by_name(self.paths[link])
        assert handle is not None
        return handle

    def pose(self, link: str) -> SE3:
        """Where a link is, seen from the model's parent."""
        pose, path = SE3.identity(), self.paths[link]
        while path in self.paths.values():
            frame = self._scene.get_handle_by_name(path)
            assert frame is not None
            pose = SE3(np.concatenate([frame.wxyz, frame.position])) @ pose
            path = path.rpartition("/")[0]
        return pose

    def _add_link(
        self, robot: ElementTree.Element, name: str, parent: str, origin: SE3
    ) -> viser.FrameHandle:
        path = self.paths[name] = f"{parent}/{name}"
        frame = self._scene.add_frame(path, show_axes=False, **_placed(origin))
        for index, visual in enumerate(robot.iterfind(f"link[@name='{name}']/visual")):
            self._add_visual(robot, visual, f"{path}/visual {index}")
        for joint in robot.iterfind(f"joint/parent[@link='{name}']/.."):
            offset = _origin(joint)
            child = self._add_link(robot, _attribute(joint, "child", "link", ""), path, offset)
            if joint.get("type") in ("revolute", "continuous"):
                axis = _numbers(joint, "axis", "xyz", "1 0 0")
                self._joints[joint.attrib["name"]] = _Joint(child, offset.rotation(), axis)
        return frame

    def _add_visual(
        self, robot: ElementTree.Element, visual: ElementTree.Element, path: str
    ) -> None:
        material = _attribute(visual, "material", "name", "")
        named = _attribute(robot, f".//material[@name='{material}']/color", "rgba", _GREY)
        rgba = _numbers(visual, "material/color", "rgba", named)
        look = surface(rgba) | _placed(_origin(visual))
        shapes: dict[str, Callable[[dict[str, str]], object]] = {
            "box": lambda size: self._scene.add_box(
                path, dimensions=np.array(size["size"].split(), dtype=float), **look
            ),
            "cylinder": lambda size: self._scene.add_cylinder(
                path, float(size["radius"]), float(size["length"]), **look
            ),
            "sphere": lambda size: self._scene.add_icosphere(path, float(size["radius"]), **look),
        }
        for shape in visual.iterfind("geometry/*"):
            if shape.tag in shapes:
                shapes[shape.tag](shape.attrib)


def surface(rgba: Iterable[float]) -> dict[str, Any]:
    """viser's colour and opacity, from four numbers between 0 and 1."""
    *rgb, alpha = (min(max(float(part), 0.0), 1.0) for part in rgba)
    color = tuple(round(255 * part) for part in rgb)
    return {"color": color, "opacity": alpha if alpha < 1 else None}


def _attribute(element: ElementTree.Element, path: str, name: str, default: str) -> str:
    found = element.find(path)
    return default if found is None else found.get(name, default)


def _numbers(element: ElementTree.Element, path: str, name: str, default: str) -> np.ndarray:
    return np.array(_attribute(element, path, name, default).split(), dtype=float)


def _origin(element: ElementTree.Element) -> SE3:
    rotation = SO3.from_rpy_radians(*_numbers(element, "origin", "rpy", "0 0 0"))
    return SE3.from_rotation_and_translation(rotation, _numbers(element, "origin", "xyz", "0 0 0"))


def _placed(pose: SE3) -> dict[str, Any]:
    return {"wxyz": pose.rotation().wxyz, "position": pose.translation()}
