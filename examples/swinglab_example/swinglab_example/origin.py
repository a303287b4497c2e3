"""Say where on the map the odometry began. A real robot has a localiser for this, such as AMCL."""

import contextlib
import math

import rclpy
from geometry_msgs.msg import TransformStamped
from rclpy.executors import ExternalShutdownException
from tf2_msgs.msg import TFMessage

from swinglab_nodes.client import LATCHED

X, Y, HEADING = 2.0, 1.0, 0.5


def main() -> None:
    origin = TransformStamped(child_frame_id="odom")
    origin.header.frame_id = "map"
    place, turn = origin.transform.translation, origin.transform.rotation
    place.x, place.y = X, Y
    turn.z, turn.w = math.sin(HEADING / 2), math.cos(HEADING / 2)
    rclpy.init()
    node = rclpy.create_node("origin")
    node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=[origin]))
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
