"""The state machine's actions, `bat`, `identify` and `calibrate`, between ROS and the arbiter."""

from typing import Any

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Result
from swinglab.batter.control.jobs import Batting, Calibrating, Identifying, JobRunner, Preparing
from swinglab.batter.control.verdict import Scorer
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.robot import Batter
from swinglab_msgs.action import Bat, Calibrate, Identify
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.batter.messages.shots import outcome_message, plan_message

_TRACKER = "ball_tracker"


class Actions(JobRunner):
    """Starts a job for each goal, and gives the goal its feedback and result."""

    def __init__(
        self, node: RobotNode[Any], arbiter: Arbiter, batter: Batter, worker: Worker
    ) -> None:
        super().__init__(arbiter, batter, scorer := Scorer())
        self._peers = node.peers
        self.loads_itself = False
        self._view = "", False
        self._job: Job | None = None
        self._told: dict[str, Any] = {}

        def calibrate(job: Job) -> None:
            limits = job.request.spread, job.request.max_shots
            commander = Calibrating(
                batter, scorer, worker.submit, *limits, lambda: self.loads_itself
            )
            self._run(job, commander)

        def bat(job: Job) -> None:
            goal = job.request
            self._run(job, Batting(batter, scorer, goal.height or None, goal.distance or None))

        JobServer(node, Bat, "bat", bat)
        JobServer(
            node, Identify, "identify", lambda job: self._run(job, Identifying(batter, scorer))
        )
        JobServer(node, Calibrate, "calibrate", calibrate)
        node.peers.on_restart.append(self._on_restart)

    def tick(self) -> None:
        self.see_view(*self._view)
        super().tick()

    def see_view(self, fault: str, may_be_covered: bool = False) -> None:
        """Take the detector's word on why the camera cannot be trusted, or empty text."""
        self._view = fault, may_be_covered
        if _TRACKER in self._peers.names:
            absence = self._peers.absence(_TRACKER)
            self.watch_camera(absence or fault, may_be_covered and not absence)

    def follow(self) -> None:
        self._feed_back()
        super().follow()
        self._feed_back()

    def _run(self, job: Job, commander: Preparing) -> None:
        def report(result: Result) -> None:
            if isinstance(commander, Calibrating):
                job.result.shots, job.result.spread = commander.shots, commander.spread
            elif commander.plan:
                job.result.shot, job.result.plan = commander.shot, plan_message(commander.plan)
                if isinstance(score := commander.score, Outcome):
                    job.result.scored = True
                    job.result.outcome = outcome_message(score, commander.shot)
                    if score.height is not None:
                        job.result.miss = float(score.height - commander.plan.height)
            job.finish(result)

        commander.report, job.on_cancel = report, lambda: self._arbiter.cancel(commander)
        self._arbiter.run(commander)
        self._job, self._told = job, {}
        self.follow()

    def _feed_back(self) -> None:
        news: dict[str, Any] = {"state": self._batter.state.name}
        if isinstance(running := self.running, Calibrating):
            news |= {"message": running.step, "shots": running.shots, "spread": running.spread}
        if self._job and news != self._told:
            self._told = news
            self._job.feedback(**news)

    def _on_restart(self, node: str) -> None:
        if node == _TRACKER:
            self.watch_camera(f"{_TRACKER} was started again")
            self.follow()
