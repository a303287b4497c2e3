"""One order under way, and what its action's client is told about it."""

import secrets

from swinglab.errors import SwinglabError
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.snakeboard.orders import Order
from swinglab_nodes.snakeboard.poses import pose_message


class MoveRunner:
    """`outcome` is an error code and a message, once it is over. A topic's goal has no `job`."""

    def __init__(self, order: Order, job: Job | None, controller: GoalController) -> None:
        self.order, self.job, self.controller = order, job, controller
        self.name = f"move_{secrets.token_hex(4)}"
        self.outcome: tuple[int, str] | None = None
        self._steps = order.job(controller)
        self._estimate = controller.pilot.estimator.estimate
        self._start = self._estimate.time
        self._verdict: tuple[int, str] | None = None

    @property
    def giving_up(self) -> bool:
        return self._verdict is not None

    def step(self) -> Command | None:
        if not (estimator := self.controller.pilot.estimator).ready:
            return None
        self._estimate = estimator.estimate
        try:
            return next(self._steps)
        except StopIteration:
            self.outcome = self._verdict or (ErrorCode.SUCCESS, self._summary())
        except SwinglabError as error:
            if self._verdict:
                self.outcome = (ErrorCode.FAILED, f"{self._verdict[1]}; but {error}")
            elif self.controller.phase == "stopping":
                self.outcome = (ErrorCode.FAILED, str(error))
            else:
                self.give_up(ErrorCode.FAILED, str(error))
        return None

    def give_up(self, code: int, message: str) -> None:
        """Bring the board to rest, and then end with this outcome."""
        if self._verdict is None:
            self._verdict, self._steps = (code, message), self.controller.stop()

    def send_feedback(self) -> None:
        state, follower = self._estimate.pose, self.order.follower
        remaining = self.controller.miss_from(state)[0]
        if follower and self.controller.phase == "following":
            remaining = follower.path.length - follower.fix.along
        if self.job:
            pose = pose_message(state)
            self.job.feedback(
                phase=self.controller.phase, pose=pose, speed=state.v, remaining=remaining
            )

    def report(self, code: int, message: str) -> None:
        self._steps = iter(())  # which cancels a plan that is being made
        if self.job is None:
            return
        controller, result, state = self.controller, self.job.result, self._estimate.pose
        result.pose = pose_message(state)
        if follower := self.order.follower:
            result.rms_error, result.mean_speed = follower.rms_error, follower.mean_speed
        else:
            result.position_error, result.heading_error = controller.miss_from(state)
            result.speed, result.plans = state.v, controller.plans
            result.duration = self._estimate.time - self._start
        self.job.finish(code, message)

    def _summary(self) -> str:
        if self.controller.goal is None:
            return self.order.done
        summary = "at rest {:.3f} m and {:.3f} rad from the goal".format(*self.controller.miss)
        return "; ".join(filter(None, (summary, self.controller.notice)))
