"""The `arm` service of a rig, simulated or real."""

from collections.abc import Callable
from typing import Any

from std_srvs.srv import SetBool

from swinglab_nodes.base.arbitration import NodeArbiter
from swinglab_nodes.base.node import RobotNode


def serve_arming(node: RobotNode[Any], arm: Callable[[bool], object]) -> None:
    """Arming is refused whenever a motion would be. Disarming never is."""
    arbiter = NodeArbiter(node)

    def respond(request: Any, _: Any) -> str:
        if request.data:
            arbiter.require_may_move()
        arm(request.data)
        node.get_logger().info(news := "armed" if request.data else "disarmed")
        return news

    node.serve(SetBool, "arm", respond)
