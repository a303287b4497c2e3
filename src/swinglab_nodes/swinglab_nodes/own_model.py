"""A larger robot's model, as the nodes read it from the launch argument `model_file`."""

from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

from geometry_msgs.msg import TransformStamped
from tf2_msgs.msg import TFMessage

from swinglab.config import LaunchSettings
from swinglab.errors import InputError
from swinglab.export.assembly import Assembly
from swinglab.export.models import part_for, urdf_document
from swinglab.robots import robot_config
from swinglab.snakeboard.model.cargo import laden
from swinglab.snakeboard.settings import JointParameters
from swinglab_nodes.base.conversions import header
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.base.transforms import transform_message

WithBoard = TypeVar("WithBoard", bound=JointParameters)


def _assembly(robot: str, launch: LaunchSettings, namespace: str) -> Assembly:
    """A tail in it hangs at rest."""
    file, config = launch.params_file, robot_config("tail")
    document = urdf_document(robot, file, namespace, Path(launch.model_file))
    parameters, is_ours = config.nodes["simulator"], robot == "tail"
    place, source = (namespace, file) if is_ours else (None, part_for("tail", file))
    tail: Any = config.load(parameters, source, namespace=place)
    angles = dict(zip(tail.joint_names, tail.tail.hanging, strict=True))
    return Assembly(ElementTree.fromstring(document.toxml()), angles)


def with_cargo(settings: WithBoard, launch: LaunchSettings, namespace: str) -> WithBoard:
    """A snakeboard node's settings, in which `board` includes all that the model has on it.

    What this node's board has more than the model's, as a simulator's hidden error, it keeps.
    """
    if not launch.model_file:
        return settings
    config = robot_config("snakeboard")
    drawn: Any = config.load(config.nodes["simulator"], launch.params_file, namespace=namespace)
    model = _assembly("snakeboard", launch, namespace)
    try:
        whole = laden(drawn.board, drawn.joints, model).flat()
    except InputError as error:
        raise InputError(f"{launch.model_file}: {error}") from None
    alone, stated = drawn.board.flat(), settings.flat()
    own = {name: stated[f"board.{name}"] for name in alone}
    values = {name: own[name] + whole[name] - alone[name] for name in own}
    values["radius"] = max(own["radius"], whole["radius"])
    return settings.updated({f"board.{name}": value for name, value in values.items()})


def publish_mount(node: RobotNode[Any], robot: str, link: str) -> None:
    """Give the model's fixed transforms above a link, so that no other node is needed for them."""
    launch = node.launch_settings
    if launch.model_file and launch.publish_tf:
        transforms = [
            TransformStamped(
                header=header(0, node.frame(joint.parent)),
                child_frame_id=node.frame(joint.child),
                transform=transform_message(joint.pose),
            )
            for joint in _assembly(robot, launch, node.get_namespace()).chain(link)
            if joint.is_fixed
        ]
        publisher = node.create_publisher(TFMessage, "/tf_static", LATCHED)
        publisher.publish(TFMessage(transforms=transforms))
