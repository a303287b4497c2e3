"""The state machine's two actions, `bat` and `identify`."""

from collections.abc import Callable
from typing import Any

from swinglab.batter.robot import Batter
from swinglab.batter.state_machine import State
from swinglab.errors import SwinglabError
from swinglab_msgs.action import Bat, Identify
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.batter.shot_messages import plan_message
from swinglab_nodes.jobs import Job, JobServer
from swinglab_nodes.node import RobotNode


class Goals:
    """At most one goal runs. A request that is refused leaves it running.

    `require_peers` raises if the arm may not be moved.
    """

    def __init__(
        self, node: RobotNode[Any], batter: Batter, require_peers: Callable[[], None]
    ) -> None:
        self._batter = batter
        self._require_peers = require_peers
        self._job: Job | None = None
        self._state: State | None = None
        JobServer(node, Bat, "bat", self._bat, self._cancel)
        JobServer(node, Identify, "identify", self._identify, self._cancel)

    def end(self, code: int, message: str) -> None:
        """Finish the running goal, if there is one."""
        if self._job is not None:
            self._job.finish(code, message)
        self._job = None

    def follow(self) -> None:
        """Tell the running goal of the state. Call this whenever that may have changed."""
        job, batter = self._job, self._batter
        if job is None:
            return
        if batter.state is not self._state:
            self._state = batter.state
            job.feedback(state=batter.state.name)
            if batter.state is State.BATTING:
                shot = batter.shots[-1]
                job.result.shot, job.result.plan = shot.number, plan_message(shot.plan)
        if batter.state is State.FAULT:
            self.end(ErrorCode.FAILED, batter.message)
        elif batter.state is State.DONE and isinstance(job.request, Bat.Goal):
            self.end(ErrorCode.SUCCESS, f"shot {job.result.shot} is under way")
        elif batter.state is State.DONE and not batter.busy:
            self.end(
                ErrorCode.SUCCESS if batter.identification else ErrorCode.FAILED, batter.message
            )

    def fire_when_ready(self) -> None:
        """Fire for a `bat` goal whose arm has reached its pose; if that is refused, stop."""
        if self._job is not None and self._batter.state is State.WAITING_FOR_DROP:
            try:
                self._batter.fire()
            except SwinglabError as error:
                self._batter.stop()
                self._job.fail(error)
                self._job = None

    def _bat(self, job: Job) -> None:
        self._require_peers()
        job.result.plan = plan_message(self._batter.prepare(job.request.height or None))
        self._begin(job)

    def _identify(self, job: Job) -> None:
        self._require_peers()
        self._batter.sweep()
        self._begin(job)

    def _begin(self, job: Job) -> None:
        self.end(ErrorCode.REPLACED, "replaced by a new goal")
        self._job, self._state = job, None
        self.follow()

    def _cancel(self, _: Job) -> None:
        self._batter.stop()
        self.end(ErrorCode.CANCELLED, "cancelled")
