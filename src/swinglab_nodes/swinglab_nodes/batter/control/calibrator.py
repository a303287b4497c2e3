"""The state machine's action `calibrate`."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from swinglab.batter.control.state_machine import UNPOWERED, State
from swinglab.batter.planning.table import Plan
from swinglab.batter.robot import Batter
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.parameters import checked
from swinglab_msgs.action import Calibrate
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.results import error_code
from swinglab_nodes.base.stops import Stops, Ticket
from swinglab_nodes.base.worker import Worker

_MOST_SHOTS = 1000
_MOST_UNSCORED = 3
"""Shots in a row."""

_CHOOSING = "choosing the next shot"
_LOADING = "load a ball, clear the zone, and call fire"
_SHOOTING = "shooting"
_SCORING = "waiting for the camera's score, or for report_hit"


class Calibrator:
    """Chooses a shot, fires it, and waits until it has been learned from; and again.

    Unless the rig loads itself, the arm hangs unpowered before each shot until `ask` is called.
    `begin(ticket)` makes the arm this goal's, and `admit` raises if it may not be moved.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        stops: Stops,
        worker: Worker,
        batter: Batter,
        admit: Callable[[], Ticket],
        begin: Callable[[Ticket], None],
    ) -> None:
        self._worker, self._batter, self._admit, self._begin = worker, batter, admit, begin
        self._peers, self._new_tracker = node.peers, False
        node.peers.on_restart.append(self._on_restart)
        self.loads_itself = False
        self.ticket = Ticket(0.0)
        self._job: Job | None = None
        self._step = self._told = ""
        self._height = 0.0
        self._known = batter.calibration
        self._shot = self._unscored = 0
        JobServer(node, stops, Calibrate, "calibrate", self._start, self._cancel)

    @property
    def running(self) -> bool:
        return self._job is not None

    def end(self, code: int, message: str) -> None:
        """Finish the running goal, if there is one."""
        if self._job is not None:
            self._job.finish(code, message)
        self._job = None

    def ask(self, ticket: Ticket) -> str:
        """Let the shot that is waiting go."""
        if self._step != _LOADING:
            raise InfeasibleError(f"the calibration is {self._step}")
        return f"calibrating with a shot at {self._shoot(ticket).height:.3f} m"

    def unscored(self, shot: int, reason: str) -> None:
        """Go on without the outcome of a shot that the camera was unsure of."""
        if self.running and shot == self._shot and self._batter.shots[-1].outcome is None:
            self._unscored += 1
            if self._unscored < _MOST_UNSCORED:
                self._choose()
            else:
                self.end(ErrorCode.FAILED, f"{_MOST_UNSCORED} shots went unscored: {reason}")

    def follow(self) -> None:
        """Take the next step if it is due. Call this whenever the state may have changed."""
        job, batter = self._job, self._batter
        if job is None:
            return
        lost = [peer.fate for peer in self._peers.gone() if peer.sign.node == "ball_tracker"]
        if self._new_tracker:
            lost.append("ball_tracker was started again")
        if batter.state is State.FAULT and self._step != _LOADING:
            self.end(ErrorCode.FAILED, batter.message)
        elif lost and self._step != _SHOOTING:
            self.end(ErrorCode.UNAVAILABLE, f"no shot can be scored, as {lost[0]}")
        elif self._step == _SHOOTING and batter.state is State.WAITING_FOR_DROP:
            self._attempt(batter.fire)
        elif self._step == _SHOOTING and batter.state is State.DONE:
            self._step, self._shot = _SCORING, batter.shots[-1].number
            job.result.shots += 1
        elif self._step == _LOADING and batter.calibration is not self._known:
            self._choose()  # a report has come in since
        elif self._step == _SCORING and batter.shots[-1].outcome is not None:
            self._unscored = 0
            self._choose()
        if (news := f"{batter.state.name}: {self._step}") != self._told:
            self._told, result = news, job.result
            job.feedback(
                state=batter.state.name,
                message=self._step,
                shots=result.shots,
                spread=result.spread,
            )

    def _on_restart(self, node: str) -> None:
        self._new_tracker |= node == "ball_tracker"

    def _start(self, job: Job) -> None:
        checked("spread", job.request.spread, "m", above=0)
        checked("max_shots", job.request.max_shots, "", at_least=1, at_most=_MOST_SHOTS)
        ticket = self._admit()
        if self._batter.state not in UNPOWERED or self._batter.state is State.FAULT:
            raise InfeasibleError(f"cannot calibrate in {self._batter.state.name}")
        self.end(ErrorCode.REPLACED, "replaced by a new goal")
        self._job, self.ticket, self._unscored, self._told = job, ticket, 0, ""
        self._new_tracker = False
        self._choose()

    def _choose(self) -> None:
        """In the worker, and so after all that it has been given to learn."""
        self._step, self._shot, job = _CHOOSING, 0, self._job

        def then(choice: Future[tuple[float, float]]) -> None:
            if job is self._job:
                self._attempt(lambda: self._on_choice(*choice.result()))

        self._worker.submit(self._batter.next_calibration_shot, then)

    def _on_choice(self, height: float, spread: float) -> None:
        assert self._job is not None
        goal, result = self._job.request, self._job.result
        self._height, result.spread = height, spread
        news = (
            f"after {result.shots} shots, what is unknown of the rig spreads them by {spread:.3f} m"
        )
        if problem := self._batter.save_error:
            self.end(ErrorCode.FAILED, f"{news}, but {problem}")
        elif spread <= goal.spread:
            self.end(ErrorCode.SUCCESS, news)
        elif result.shots >= goal.max_shots:
            self.end(ErrorCode.FAILED, f"{news}, and not by {goal.spread:g} m or less")
        elif self.loads_itself:
            self.ticket.require_valid()
            self._shoot(self.ticket)
        else:
            self._step, self._known = _LOADING, self._batter.calibration

    def _shoot(self, ticket: Ticket) -> Plan:
        plan = self._batter.prepare(self._height)
        self._begin(ticket)
        self._step, self.ticket = _SHOOTING, ticket
        return plan

    def _attempt(self, step: Callable[[], object]) -> None:
        try:
            step()
        except SwinglabError as error:
            self._batter.stop()
            self.end(error_code(error), str(error))

    def _cancel(self, _: Job) -> None:
        self._batter.stop()
        self.end(ErrorCode.CANCELLED, "cancelled")
