"""A goal of `identify`, as a commander for the arbiter."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from swinglab.arbitration.arbiter import Arbiter, State
from swinglab.arbitration.results import CancelledError, Code, Result
from swinglab.errors import SwinglabError
from swinglab.fitting.fit_file import FittedValues
from swinglab.parameters import checked
from swinglab_nodes.base.jobs import Job
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.identifying.keeper import FitKeeper

Progress = Callable[[float], None]

_MOTION_SHARE = 0.8
"""The part of the whole progress that the excitation stands for."""
_FEEDBACK_PERIOD = 0.1
_ABANDONED = "the fit was abandoned"


class IdentifyGoal:
    """Excites the robot, and then fits it on a worker. A robot's subclass supplies the motion.

    The goal stays in charge while it fits. So a stop, a cancel or a newer goal abandons the fit,
    and the model never changes under another motion. A sensor that falls silent by then does not,
    since the readings are complete.
    """

    def __init__(self, job: Job, arbiter: Arbiter, keeper: FitKeeper[Any], worker: Worker) -> None:
        self.name, self.job, self.arbiter = job.name, job, arbiter
        self.clear_space = checked("clear_space", job.request.clear_space, "m", at_least=0)
        self.fitting = False
        self._keeper, self._worker = keeper, worker
        self._fitted, self._reported_at = 0.0, -_FEEDBACK_PERIOD
        job.on_cancel = self._cancel

    def start(self) -> None:
        """Begin the excitation, or raise a SwinglabError and change nothing."""
        raise NotImplementedError

    def brake_motion(self, cause: Result) -> Result | None:
        """As `Commander.brake`. It is not called once the robot is at rest and being fitted."""
        raise NotImplementedError

    def report(self, played: float = 1.0) -> None:
        """Call this often, with the share of the excitation that is over, and while it fits too."""
        if (now := time.monotonic()) < self._reported_at + _FEEDBACK_PERIOD:
            return
        self._reported_at, played = now, min(max(played, 0.0), 1.0)
        done = _MOTION_SHARE * played + (1 - _MOTION_SHARE) * self._fitted
        self.job.feedback(stage="fitting" if self.fitting else "moving", progress=done)

    def fit(self, work: Callable[[Progress], FittedValues]) -> None:
        """Call this once the robot is at rest. The goal ends when `work(progress)` does.

        `progress` takes the share of the fit that is done, and raises once the goal has ended.
        """
        self.fitting, self._reported_at = True, -_FEEDBACK_PERIOD
        self.report()
        self._worker.submit(partial(work, self._note_progress), self._conclude)

    def brake(self, cause: Result) -> Result | None:
        if not self.fitting:
            return self.brake_motion(cause)
        return None if cause.code is Code.UNAVAILABLE else Result(Code.SUCCESS, _ABANDONED)

    def end(self, result: Result) -> None:
        self.job.finish(result)

    def _cancel(self) -> None:
        if self.fitting:  # The arbiter would ignore a cancel that follows a fault.
            self.arbiter.finish(self, Result(Code.CANCELLED, _ABANDONED))
        else:
            self.arbiter.cancel(self)

    def _note_progress(self, share: float) -> None:
        if not self.job.active:
            raise CancelledError("the fit is no longer wanted")
        self._fitted = min(max(share, self._fitted), 1.0)

    def _conclude(self, future: Future[FittedValues]) -> None:
        if self.arbiter.commander is not self:
            return
        if self.arbiter.state is State.STOPPED:
            result = Result(Code.CANCELLED, _ABANDONED)
        elif error := future.exception():
            result = Result.of(error)
        else:
            result = self._adopt(future.result())
        self.job.finish(result)  # The arbiter's own verdict would name a fault that did no harm.
        self.arbiter.finish(self, result)

    def _adopt(self, fit: FittedValues) -> Result:
        try:
            self._keeper.use(fit)
        except SwinglabError as refusal:
            return Result(Code.FAILED, f"the fit cannot be used: {refusal}")
        answer = self.job.result
        answer.names, answer.values, answer.sigmas = map(list, zip(*fit.rows(), strict=True))
        try:
            backup = self._keeper.keep(fit)
        except SwinglabError as error:
            return Result(Code.FAILED, f"{fit.summary}; it is in use, but is not kept: {error}")
        answer.file = str(self._keeper.path)
        earlier = f", and the fit before it in {backup.name}" if backup else ""
        return Result(Code.SUCCESS, f"{fit.summary}; it is kept in {answer.file}{earlier}")
