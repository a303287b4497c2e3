"""The planner's lookout over what `gait_generator` plays without it."""

from trajectory_msgs.msg import JointTrajectory

from swinglab.arbitration.results import UnavailableError
from swinglab.snakeboard.contract import OWN_COMMANDERS
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.safety.lookout import Lookout
from swinglab.snakeboard.estimation.estimator import Estimate
from swinglab.snakeboard.model.step import ANGLES, RATES
from swinglab.snakeboard.planning.shaping import TICK
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.snakeboard.sensing import Sensing
from swinglab_nodes.trajectories import read_trajectory


class MotionWatch:
    """Watches from the start of a gait or a user's trajectory until the board is at rest.

    A board that somebody pushes, or commands straight on `joint_trajectory`, is left alone.

    Attributes:
        subject: What is being watched, or empty text.
    """

    def __init__(self, node: RobotNode[PlannerParameters], pilot: Pilot, sensing: Sensing) -> None:
        self._node, self._pilot, self._sensing = node, pilot, sensing
        self._unread: tuple[JointTrajectory, Estimate] | None = None
        self._lookout: Lookout | None = None
        self.subject = ""
        node.subscribe(JointTrajectory, "joint_trajectory", self._hear)

    @property
    def is_ready(self) -> bool:
        """Whether the tracker knows the motion, and so can brake it."""
        return self._lookout is not None

    def end(self) -> None:
        self.subject, self._lookout = "", None

    def step(self, map_problem: str) -> None:
        """Call this with each joint state while no move runs. It raises the reason to brake."""
        pilot, generator = self._pilot, self._node.peers.sign("gait_generator")
        if generator and generator.commander in OWN_COMMANDERS:
            self.subject = generator.commander
        elif self.subject and not pilot.rolling:
            self.end()
            pilot.release()
        if self.subject and self._unread:
            unread, self._unread = self._unread, None
            self._read(*unread)
        if self._lookout:
            if map_problem:
                raise UnavailableError(map_problem)
            self._lookout.step()

    def _read(self, message: JointTrajectory, then: Estimate) -> None:
        """The servos lead in to its first point from where they were when it came."""
        joints, origin, state = self._node.settings.joints, self._sensing.origin, then.state
        trajectory = read_trajectory(message, joints, origin + then.time, origin)
        if trajectory.end > then.time + TICK:
            self._pilot.tracker.assume(trajectory.entered(then.time, state[ANGLES], state[RATES]))
            self._lookout = self._lookout or Lookout(self._pilot)

    def _hear(self, message: JointTrajectory) -> None:
        if message.points and self._pilot.estimator.ready:
            self._unread = message, self._pilot.estimator.estimate
