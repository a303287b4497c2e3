"""One of the planner's commanders, and what its action's client is told about it."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.estimation.estimator import Estimate
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.snakeboard.goals.orders import AT_REST, Order
from swinglab_nodes.snakeboard.poses import pose_message


class MoveRunner:
    """A goal, a spell of `cmd_vel` or `joy`, or a stop. Only an action's goal has a `job`.

    Args:
        name: What it is called on `alive`.
        job: Its action's goal.
        take_over: Gives the controller that it is to run on, or raises.
        on_end: Hears of its end.

    Attributes:
        order: The future of what it is to do, once that is being checked.
        controller: What does it, once it has started.
        cause: Why the board has to be braked, if this does nothing else.
        told: The reasons for its slowness that the log has had.
    """

    def __init__(
        self,
        name: str,
        job: Job | None,
        take_over: Callable[[], GoalController],
        on_end: Callable[["MoveRunner", Result], None],
    ) -> None:
        self.name, self.job, self._take_over, self._on_end = name, job, take_over, on_end
        self.order: Future[Order] | None = None
        self.controller: GoalController | None = None
        self._first: Estimate | None = None
        self._latest: Estimate | None = None
        self._braking = False
        self.cause: Result | None = None
        self.told: set[str] = set()

    def start(self) -> None:
        assert self.order is not None
        order, self.controller = self.order.result(), self._take_over()
        self.follower, self._done = order.follower, order.done
        order.job(self.controller)

    def brake(self, cause: Result) -> Result | None:
        assert self.controller is not None
        self._braking = True
        self.controller.stop()
        return None

    def end(self, result: Result) -> None:
        if self.order:
            self.order.cancel()
        if self.controller:
            self.controller.close()
        if self.job:
            self._fill_result(self.job.result)
            self.job.finish(result)
        self._on_end(self, result)

    def conclude(self, arbiter: Arbiter) -> None:
        """Call this once the controller is done."""
        arbiter.finish(self, self.success)

    def see(self, estimate: Estimate) -> None:
        self._first, self._latest = self._first or estimate, estimate

    @property
    def success(self) -> Result:
        """What to report when the controller is done."""
        controller = self.controller
        assert controller is not None
        if self.cause:
            return self.cause._replace(message=f"{self.cause.message}, and {AT_REST}")
        if self._braking or controller.goal is None:
            return Result(Code.SUCCESS, AT_REST if self._braking else self._done)
        summary = "at rest {:.3f} m and {:.3f} rad from the goal".format(*controller.miss)
        return Result(Code.SUCCESS, "; ".join(filter(None, (summary, controller.notice))))

    def send_feedback(self) -> None:
        controller = self.controller
        if self.job is None:
            return
        if controller is None or self._latest is None:
            self.job.feedback(phase="planning")
            return
        state = self._latest.pose
        remaining = controller.miss_from(state)[0]
        if self.follower and controller.phase == "following":
            remaining = self.follower.path.length - self.follower.fix.along
        pose = pose_message(state)
        self.job.feedback(phase=controller.phase, pose=pose, speed=state.v, remaining=remaining)

    def _fill_result(self, result: Any) -> None:
        if not (self.controller and self._first and self._latest):
            return
        state = self._latest.pose
        result.pose = pose_message(state)
        if self.follower:
            result.rms_error, result.mean_speed = self.follower.rms_error, self.follower.mean_speed
        else:
            result.position_error, result.heading_error = self.controller.miss_from(state)
            result.speed, result.plans = state.v, self.controller.plans
            result.duration = self._latest.time - self._first.time


class Helm(NamedTuple):
    """What the planner's node gives its commanders, and how it makes one that needs no check."""

    take_over: Callable[[], GoalController]
    on_end: Callable[[MoveRunner, Result], None]
    runner_of: Callable[[str, Order, Job | None], MoveRunner]
