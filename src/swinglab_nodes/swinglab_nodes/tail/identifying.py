"""The tail's action `identify`."""

import time
from concurrent.futures import Future

from trajectory_msgs.msg import JointTrajectory

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result
from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.tail.identification.excitation import DURATION, Excitation
from swinglab.tail.identification.fitting import fit_tail
from swinglab.tail.identification.logs import TailLog
from swinglab.tail.model.scene import Scene
from swinglab.tail.planning.tasks import Task
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.identifying.goal import IdentifyGoal
from swinglab_nodes.identifying.keeper import FitKeeper
from swinglab_nodes.tail.servo_link import ServoLink

_START_TIMEOUT = 5.0
_LEAD = 0.2
"""Seconds by which the excitation is sent ahead, so that its start is known."""
_PACE = 0.3
"""Seconds by which a simulated clock may run ahead of the last reading, so that none is lost."""


class TailIdentification(IdentifyGoal):
    """The excitation is designed on a worker, from the next joint state. It is then watched.

    `scene` is what is known to stand around the tail, and `staged` the task that a simulator has.
    """

    _excitation: Excitation
    _message: JointTrajectory

    def __init__(
        self,
        job: Job,
        arbiter: Arbiter,
        keeper: FitKeeper[ControllerSearchParameters],
        worker: Worker,
        link: ServoLink,
        scene: Scene,
        staged: Task | None,
    ) -> None:
        super().__init__(job, arbiter, keeper, worker)
        if scene.body_mass:
            raise InfeasibleError(
                "identify needs a fixed base, but the scene, or the last search, is a suspend"
            )
        self._stated, self._link, self._scene = keeper.stated.tail, link, scene
        # A simulator gives the motors only the task's share of torque until the task's time is up.
        self._wait = staged.duration if staged and staged.torque_share < 1 else 0.0
        self._designing, self._designed_at = False, 0.0
        self._readings: list[tuple[float, Array]] = []
        self.origin = self._paced_at = 0.0

    def try_to_start(self) -> None:
        """Call this with the newest joint state while it is the pending goal."""
        link = self._link
        if not self._designing:
            self._designing, joints = True, link.joints
            targets = link.targets(joints.stamp)
            if targets is None and link.node.settings.send == "angles":
                targets = joints.angles
            self._worker.submit(lambda: self._design(joints.angles, targets), self._on_design)
        elif self._designed_at and not link.absence:
            self.arbiter.approve(self)
        elif self._designed_at and time.monotonic() > self._designed_at + _START_TIMEOUT:
            self.arbiter.finish(self, Result(Code.UNAVAILABLE, link.absence))

    def _design(self, start: Array, targets: Array | None) -> None:
        settings, obstacles = self._link.node.settings, self._scene.obstacles
        self._excitation = Excitation(settings.tail, start, targets, self.clear_space, obstacles)
        command = self._excitation.trajectory.shifted(self._wait)
        self._message = self._link.message(command)

    def _on_design(self, future: Future[None]) -> None:
        if error := future.exception():
            self.arbiter.finish(self, Result.of(error))
        else:
            self._designed_at = time.monotonic()

    def start(self) -> None:
        link, node = self._link, self._link.node
        link.base.require_steady()
        self._excitation.require_rest(link.joints.angles, link.joints.rates, node.settings)
        lead = _LEAD * node.launch_settings.speed
        self.origin = max(link.joints.stamp, node.now()) + lead
        link.send(self._message, self.origin)
        link.pacer.allow(self.origin - lead / 2)
        link.pacer.note_command(self.origin)

    def watch(self) -> None:
        """Call this with each joint state while it is in charge."""
        joints, excitation = self._link.joints, self._excitation
        elapsed = joints.stamp - self.origin - self._wait
        self.report(elapsed / DURATION)
        if self.fitting:
            return
        try:
            excitation.check(elapsed, joints.angles)
        except SwinglabError as fault:
            self.arbiter.cancel(self, Result.of(fault))
            return
        self._readings.append((elapsed, joints.angles))
        if elapsed >= DURATION:
            self._link.pacer.allow(0.0)
            log = TailLog.of_readings(self._readings, excitation.trajectory)
            self.fit(lambda progress: fit_tail(self._stated, [log], progress).parameters)
        elif joints.stamp > self._paced_at + _PACE / 3:
            self._paced_at = joints.stamp
            self._link.pacer.allow(joints.stamp + _PACE)

    def brake_motion(self, cause: Result) -> Result:
        """Hold the tail where it should be by now, however long ago it was last seen."""
        seen, start = self._link.joints, self.origin + self._wait
        now = max(self._link.node.now(), seen.stamp)
        self._link.hold(self._excitation.carried_on(now - start, seen.stamp - start, seen.angles))
        return Result(Code.SUCCESS, "the tail is held still")

    def end(self, result: Result) -> None:
        if self.arbiter.commander is None:
            self._link.pacer.allow(0.0)
        super().end(result)
