"""The `arm` service of a rig, simulated or real."""

from collections.abc import Callable
from typing import Any

from std_srvs.srv import SetBool

from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.stops import Kind, Stops


def serve_arming(node: RobotNode[Any], stops: Stops, arm: Callable[[bool], object]) -> None:
    """Disarming is a stop: no request that was sent before it arms or moves the rig after it."""

    def respond(request: Any, _: Any) -> str:
        if request.data:
            stops.admit()
        arm(request.data)
        if not request.data:
            stops.announce(Kind.DISARM, "the rig was disarmed")
        node.get_logger().info(news := "armed" if request.data else "disarmed")
        return news

    node.serve(SetBool, "arm", respond)
