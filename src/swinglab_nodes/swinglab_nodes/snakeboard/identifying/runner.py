"""A goal of `identify`, as one of the planner's commanders."""

from collections.abc import Callable

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Result
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.identification.excitation import Excitation, usable_radius
from swinglab.snakeboard.identification.fitting import fit_board
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.identifying.goal import IdentifyGoal
from swinglab_nodes.identifying.keeper import FitKeeper
from swinglab_nodes.snakeboard.goals.runner import MoveRunner


class IdentifyRunner(IdentifyGoal, MoveRunner):
    """The planner steers it like any move. Once the board is at rest, it fits instead of ending."""

    job: Job

    def __init__(
        self,
        job: Job,
        arbiter: Arbiter,
        keeper: FitKeeper[PlannerParameters],
        worker: Worker,
        pilot: Pilot,
        take_over: Callable[[], GoalController],
        on_end: Callable[[MoveRunner, Result], None],
    ) -> None:
        MoveRunner.__init__(self, job.name, job, take_over, on_end)
        IdentifyGoal.__init__(self, job, arbiter, keeper, worker)
        self._pilot, self._stated, self.follower = pilot, keeper.stated, None
        self._excitation: Excitation | None = None

    def start(self) -> None:
        usable_radius(self._pilot, self.clear_space)  # A refusal must leave a running move alone.
        self._take_over()
        self.controller = self._excitation = Excitation(self._pilot, self.clear_space)

    def brake_motion(self, cause: Result) -> None:
        MoveRunner.brake(self, cause)

    def conclude(self, arbiter: Arbiter) -> None:
        assert self._excitation is not None
        if self._braking:
            super().conclude(arbiter)
        elif not self.fitting:
            logs = [self._excitation.log]
            self.fit(lambda progress: fit_board(logs, self._stated, progress).fitted_values())

    def end(self, result: Result) -> None:
        if self._excitation:
            self._excitation.stop_listening()
        MoveRunner.end(self, result)

    def send_feedback(self) -> None:
        self.report(self._excitation.played if self._excitation else 0.0)

    def _fill_result(self, result: object) -> None:
        """The fit has filled it in, if there is one."""
