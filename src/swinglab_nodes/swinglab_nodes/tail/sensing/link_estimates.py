"""The passive joints and the cables of a real tail with tendons, for rviz and the dashboard."""

from collections.abc import Collection

from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from swinglab.tail.control.sensing import driven_names
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_nodes.base.conversions import joint_state_message
from swinglab_nodes.base.joint_feed import Joints
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.tail.markers import MARKER_PERIOD, cable_markers


class LinkEstimates:
    """Publishes the estimated angles of the joints that the hardware's `joint_states` lack."""

    def __init__(self, node: RobotNode[ControllerSearchParameters]) -> None:
        self._node, driven = node, driven_names(node.settings)
        names = node.settings.joint_names
        self._passive = {name: index for index, name in enumerate(names) if name not in driven}
        self._states = node.create_publisher(JointState, "joint_states", RELIABLE)
        self._markers = node.create_publisher(MarkerArray, "markers", RELIABLE)
        self._undrawn: Joints | None = None
        node.every(MARKER_PERIOD, self._draw)

    def show(self, joints: Joints, given: Collection[str]) -> None:
        """`given` are the names in the hardware's message. A simulator's has every joint."""
        if lacking := {name: at for name, at in self._passive.items() if name not in given}:
            columns, self._undrawn = list(lacking.values()), joints
            state = joints.angles[columns], joints.rates[columns]
            self._states.publish(joint_state_message(joints.stamp, list(lacking), *state))

    def _draw(self) -> None:
        joints, self._undrawn, settings = self._undrawn, None, self._node.settings
        if joints and self._markers.get_subscription_count():
            markers = cable_markers(settings.tail, settings.tail.cables.guides(joints.angles))
            for each in markers:
                each.header.frame_id = self._node.frame(f"{settings.prefix}plane")
            self._markers.publish(MarkerArray(markers=markers))
