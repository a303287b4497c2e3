"""The `operator_link` node: the desk's heartbeat, without which a distant rig disarms."""

from std_msgs.msg import Empty

from swinglab.batter.config import CONFIG
from swinglab.batter.settings import OperatorLinkSettings
from swinglab_msgs.msg import BatterState
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.health.silence import SilenceWatch

_STATE_TIMEOUT = 3.0


class OperatorLink(RobotNode[OperatorLinkSettings]):
    """Beats only while it hears the rig, so that a link cut in either direction counts."""

    def __init__(self) -> None:
        super().__init__(CONFIG, OperatorLinkSettings)
        self._publisher = self.create_publisher(Empty, "heartbeat", RELIABLE)
        self._rig = SilenceWatch(self, "state", _STATE_TIMEOUT)
        self.subscribe(BatterState, "state", lambda _: self._rig.heard(), LATCHED)
        self.every(1 / self.settings.heartbeat_rate, self._beat)

    def _beat(self) -> None:
        if self._rig.fresh:
            self._publisher.publish(Empty())


def main() -> None:
    run_node(OperatorLink)
