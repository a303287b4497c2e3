"""The dashboard's parameters. Only a launch argument or a ROS override sets them."""

from dataclasses import dataclass

from swinglab.parameters import Parameters, parameter


@dataclass(frozen=True)
class DashboardSettings(Parameters):
    dashboard_host: str = parameter("127.0.0.1", "", "Address to listen on; 0.0.0.0 is every one")
    dashboard_port: int = parameter(8080, "", "Port; 0 is any free one", at_least=0, at_most=65535)
    dashboard_may_move: bool = parameter(False, "", "Whether it may arm, fire or move a real rig")
