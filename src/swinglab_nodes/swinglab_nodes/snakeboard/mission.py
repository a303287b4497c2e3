"""One order under way, and what its action's client is told about it."""

import math

from swinglab.errors import SwinglabError
from swinglab.snakeboard.contract import Command, Reading
from swinglab.snakeboard.pilot import Pilot
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.jobs import Job
from swinglab_nodes.snakeboard.orders import Order
from swinglab_nodes.snakeboard.poses import pose_message


class Mission:
    """`outcome` is an error code and a message, once it is over. A topic's goal has no `job`."""

    def __init__(
        self, order: Order, job: Job | None, settings: PlannerParameters, reading: Reading
    ) -> None:
        self.job, self.follower = job, order.follower
        self.pilot = Pilot(settings, reading)
        self.outcome: tuple[int, str] | None = None
        self._steps = order.job(self.pilot)
        self._start = reading.time
        self._verdict: tuple[int, str] | None = None

    def step(self, reading: Reading) -> Command | None:
        self.pilot.reading = reading
        try:
            return next(self._steps)
        except StopIteration:
            self.outcome = self._verdict or (ErrorCode.SUCCESS, self._summary())
        except SwinglabError as error:
            if self._verdict or self.pilot.phase == "stopping":
                self.outcome = (ErrorCode.FAILED, str(error))
            else:
                self.give_up(ErrorCode.FAILED, str(error))
        return None

    def give_up(self, code: int, message: str) -> None:
        """Bring the board to rest, and then end with this outcome."""
        if self._verdict is None:
            self._verdict, self._steps = (code, message), self.pilot.stop()

    def send_feedback(self) -> None:
        state, goal = self.pilot.reading.state, self.pilot.goal
        remaining = math.dist(state[:2], goal[:2]) if goal else 0.0
        if self.follower and not self.follower.finished:
            remaining = self.follower.course.length - self.follower.fix.along
        if self.job:
            pose = pose_message(state)
            self.job.feedback(phase=self.pilot.phase, pose=pose, speed=state.v, remaining=remaining)

    def report(self, code: int, message: str) -> None:
        if self.job is None:
            return
        pilot, result = self.pilot, self.job.result
        if self.outcome is None:  # cut short, so there is no average to give
            pilot.state = pilot.reading.state
        result.pose = pose_message(pilot.state)
        if self.follower:
            result.rms_error, result.mean_speed = self.follower.rms_error, self.follower.mean_speed
        else:
            result.position_error, result.heading_error = pilot.miss
            result.speed, result.plans = pilot.reading.state.v, pilot.plans
            result.duration = pilot.reading.time - self._start
        self.job.finish(code, message)

    def _summary(self) -> str:
        if self.pilot.goal is None:
            return "the board is at rest"
        return "at rest {:.3f} m and {:.3f} rad from the goal".format(*self.pilot.miss)
