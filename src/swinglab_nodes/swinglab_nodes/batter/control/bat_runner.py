"""The state machine's actions: `bat`, `identify` and, through its own class, `calibrate`."""

from collections.abc import Callable
from typing import Any

from swinglab.batter.control.state_machine import State
from swinglab.batter.robot import Batter
from swinglab.errors import SwinglabError
from swinglab_msgs.action import Bat, Identify
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.stops import Stops, Ticket
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.batter.control.calibrator import Calibrator
from swinglab_nodes.batter.messages.shots import plan_message


class BatRunner:
    """At most one goal runs. A request that is refused leaves it running.

    `admit` raises if the arm may not be moved.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        stops: Stops,
        worker: Worker,
        batter: Batter,
        admit: Callable[[], Ticket],
    ) -> None:
        self._batter = batter
        self._admit = admit
        self.ticket = Ticket(0.0)
        """That of the request which last moved the arm."""
        self._job: Job | None = None
        self._state: State | None = None
        JobServer(node, stops, Bat, "bat", self._bat, self._cancel)
        JobServer(node, stops, Identify, "identify", self._identify, self._cancel)
        self.calibrator = Calibrator(node, stops, worker, batter, admit, self._take_ticket)

    def end(self, code: int, message: str) -> None:
        """Finish the running goal, if there is one."""
        if self._job is not None:
            self._job.finish(code, message)
        self._job = None
        self.calibrator.end(code, message)

    def follow(self) -> None:
        """Tell the running goal of the state. Call this whenever that may have changed."""
        self.calibrator.follow()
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
            saved = batter.identification and not batter.save_error
            self.end(ErrorCode.SUCCESS if saved else ErrorCode.FAILED, batter.message)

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
        ticket = self._admit()
        job.result.plan = plan_message(self._batter.prepare(job.request.height or None))
        self._begin(job, ticket)

    def _identify(self, job: Job) -> None:
        ticket = self._admit()
        self._batter.sweep()
        self._begin(job, ticket)

    def _begin(self, job: Job, ticket: Ticket) -> None:
        self.end(ErrorCode.REPLACED, "replaced by a new goal")
        self._job, self._state, self.ticket = job, None, ticket
        self.follow()

    def _take_ticket(self, ticket: Ticket) -> None:
        self.ticket = ticket

    def _cancel(self, _: Job) -> None:
        self._batter.stop()
        self.end(ErrorCode.CANCELLED, "cancelled")
