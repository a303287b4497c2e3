"""`dashboard ROBOT`: the node that serves one robot's page."""

import importlib
import sys

from rclpy.utilities import remove_ros_args

from swinglab.config import RobotConfig
from swinglab.errors import import_optional
from swinglab.robots import robot_config
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.dashboard.settings import DashboardSettings
from swinglab_nodes.describe import robot_description

FRAME_PERIOD = 1 / 25


class Dashboard(RobotNode[DashboardSettings]):
    def __init__(self, robot: str) -> None:
        nodes = {**robot_config(robot).nodes, "dashboard": DashboardSettings}
        super().__init__(RobotConfig(robot, nodes), DashboardSettings)
        import_optional("viser", "the dashboard")
        from swinglab_nodes.dashboard.server import PrivateServer

        urdf = robot_description(
            robot, self.launch_settings.params_file, namespace=self.get_namespace()
        )
        host, port = self.settings.dashboard_host, self.settings.dashboard_port
        server = PrivateServer(host, port, self.get_namespace().strip("/") or robot)
        self.at_exit(server.stop)
        pages = importlib.import_module(f"swinglab_nodes.{robot}.operating.page")
        page = getattr(pages, f"{robot.title()}Page")(self, server, urdf)

        def tick() -> None:
            with server.atomic():
                page.tick()

        self.every(FRAME_PERIOD, tick)
        if port not in (0, server.get_port()):
            self.get_logger().warning(f"port {port} is taken; dashboard_port:= names another")
        if not server.is_local:
            self.get_logger().warning(f"anyone who can reach {host} can use the dashboard")
        self.get_logger().info(f"the {robot}'s dashboard is at {server.url}")


def main() -> None:
    run_node(lambda: Dashboard("".join(remove_ros_args(sys.argv)[1:2])))
