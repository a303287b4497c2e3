"""The stream `planned_trajectory`, which the planner plays itself once it knows of obstacles."""

from collections.abc import Callable

from std_msgs.msg import Bool
from trajectory_msgs.msg import JointTrajectory

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.commanders import Commander, Stream
from swinglab.snakeboard.contract import OWN_COMMANDERS, TRAJECTORY_PAUSE, Command
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.plugins.playback import Playback
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base.conversions import to_seconds
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.snakeboard.goals.orders import Order
from swinglab_nodes.snakeboard.sensing import Sensing
from swinglab_nodes.trajectories import read_trajectory

_, _NAME = OWN_COMMANDERS
_TICK = 0.05


class TrajectoryStream:
    """Says on `guarded` whether it takes the topic, which `gait_generator` otherwise passes on.

    Args:
        commander: Makes what carries an order out, from its name and the order.
        has_obstacles: Says whether a map or a scan has come.
    """

    def __init__(
        self,
        node: RobotNode[PlannerParameters],
        pilot: Pilot,
        sensing: Sensing,
        arbiter: Arbiter,
        commander: Callable[[str, Order], Commander],
        has_obstacles: Callable[[], bool],
    ) -> None:
        self._node, self._pilot, self._sensing, self._arbiter = node, pilot, sensing, arbiter
        self._has_obstacles, self._is_guarded = has_obstacles, has_obstacles()
        order = Order(self._take_controller, done=f"{_NAME} has been played")
        self.stream = Stream(
            _NAME, TRAJECTORY_PAUSE, lambda: commander(_NAME, order), brakes_on_silence=False
        )
        self._publisher = node.create_publisher(Bool, "guarded", LATCHED)
        node.subscribe(JointTrajectory, _NAME, self._hear)
        node.at_start(lambda: self._publisher.publish(Bool(data=self._is_guarded)))
        self._timer = node.every(_TICK, self._notice_obstacles)

    def _notice_obstacles(self) -> None:
        if self._has_obstacles():
            self._is_guarded = True
            self._publisher.publish(Bool(data=True))
            self._timer.cancel()

    def _take_controller(self, controller: GoalController) -> None:
        self._controller = controller

    def _hear(self, message: JointTrajectory) -> None:
        if not self._is_guarded:
            return
        if not message.points:
            self._arbiter.pause(self.stream, "an empty trajectory came")
            return
        self._sensing.require_ready()
        origin, now = self._sensing.origin, self._pilot.estimator.estimate.time
        trajectory = read_trajectory(message, self._node.settings.joints, origin + now, origin)
        stamped = bool(to_seconds(message.header.stamp))
        playback = Playback(self._pilot, Command(trajectory, stamped))
        self._arbiter.hear(self.stream)
        self._controller.play(playback)
