"""What may command the batter's arm: a pose, a shot, a sweep or a calibration."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result
from swinglab.batter.control.state_machine import UNPOWERED, State
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.planning.table import Plan
from swinglab.batter.robot import Batter
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.parameters import checked

_MOST_SHOTS = 1000
_MOST_UNSCORED = 3
"""A calibration fails after this many shots in a row that the camera could not score."""

CHOOSING = "choosing the next shot"
LOADING = "load a ball, clear the zone, and call fire"
SHOOTING = "shooting"
SCORING = "waiting for the camera's score, or for report_hit"


class Preparing:
    """Holds the pose for a target until `fire`, and lasts until the swing is over.

    It is a commander for the arbiter, and the base of the others. `follow` and `tick` may raise a
    SwinglabError, after which the job has to be cancelled.

    Attributes:
        report: Is called with the result, at the end.
        plan: The plan of its shot.
        shot: That shot's number, once the ball has been dropped.
    """

    name = "prepare"

    def __init__(self, batter: Batter, height: float | None = None) -> None:
        self._batter, self._height = batter, height
        self.report: Callable[[Result], object] = lambda result: None
        self.plan: Plan | None = None
        self.shot = 0

    def start(self) -> None:
        self.plan = self._batter.prepare(self._height)

    def brake(self, cause: Result) -> Result:
        if cause.code is Code.UNAVAILABLE and self._batter.state not in UNPOWERED:
            self._batter.fail(cause.message)
        self._batter.stop()
        return Result(Code.SUCCESS, "the motors are off")

    def end(self, result: Result) -> None:
        self.report(result)

    def follow(self) -> Result | None:
        """The result, once it is over. Call this whenever the batter's state may have changed."""
        batter = self._batter
        if batter.state is State.BATTING:
            self.shot, self.plan = batter.shots[-1].number, batter.shots[-1].plan
        if batter.state is State.FAULT:
            return Result(Code.FAILED, batter.message)
        return self._conclusion() if batter.state is State.DONE else None

    def tick(self) -> None:
        """Do what is too slow for the control loop. Call this from a timer."""

    def fire(self) -> str:
        return f"firing at {self._batter.fire().height:.3f} m"

    def _conclusion(self) -> Result | None:
        return Result(Code.SUCCESS, f"shot {self.shot} is under way")


class Batting(Preparing):
    """Fires by itself, once the arm is in its pose."""

    name = "bat"

    def tick(self) -> None:
        if self._batter.state is State.WAITING_FOR_DROP:
            self._batter.fire()


class Identifying(Preparing):
    """Sweeps both joints, and lasts until their fit is saved."""

    name = "identify"

    def start(self) -> None:
        self._batter.sweep()

    def _conclusion(self) -> Result | None:
        batter = self._batter
        if batter.busy:
            return None
        saved = batter.identification and not batter.save_error
        return Result(Code.SUCCESS if saved else Code.FAILED, batter.message)


class Calibrating(Batting):
    """Chooses a shot, fires it, and waits until it has been learned from; and again.

    Args:
        batter: The controller.
        submit: Runs the choice of a shot in the batter's worker, and so after all its learning.
        spread: The RMS miss that may remain for want of knowledge (m).
        max_shots: The most shots to fire.
        loads_itself: Says whether nobody need come near the rig. If somebody must, the arm hangs
            unpowered before each shot until `fire` is called.

    Attributes:
        step: What it is doing, in words.
        shots: How many it has fired.
        spread: The RMS miss that remains (m).
        scorer_fault: Why no shot can be scored any more, which the caller sets.
    """

    name = "calibrate"

    def __init__(
        self,
        batter: Batter,
        submit: Callable[[Callable[[], Any]], Future[Any]],
        spread: float,
        max_shots: int,
        loads_itself: Callable[[], bool],
    ) -> None:
        super().__init__(batter)
        self._submit, self._loads_itself = submit, loads_itself
        self._wanted = checked("spread", spread, "m", above=0)
        self._max_shots = checked("max_shots", max_shots, "", at_least=1, at_most=_MOST_SHOTS)
        self.step, self.shots, self.spread, self.scorer_fault = CHOOSING, 0, 0.0, ""
        self._known, self._unscored = batter.calibration, 0

    def start(self) -> None:
        if self._batter.state not in (State.IDLE, State.DONE):
            raise InfeasibleError(f"cannot calibrate in {self._batter.state.name}")
        self._choose()

    def follow(self) -> Result | None:
        batter = self._batter
        if batter.state is State.FAULT and self.step != LOADING:
            return Result(Code.FAILED, batter.message)
        if self.scorer_fault and self.step != SHOOTING:
            return Result(Code.UNAVAILABLE, f"no shot can be scored, as {self.scorer_fault}")
        if self.step == CHOOSING and self._choice.done():
            return self._on_choice(*self._choice.result())
        if self.step == SHOOTING and batter.state is State.DONE:
            self.step, self.shot, self.shots = SCORING, batter.shots[-1].number, self.shots + 1
        elif self.step == LOADING and batter.calibration is not self._known:
            self._choose()  # A report has come in since the last choice.
        elif self.step == SCORING and batter.shots[-1].outcome is not None:
            self._unscored = 0
            self._choose()
        return None

    def fire(self) -> str:
        """Let the shot go that is waiting for its ball."""
        if self.step != LOADING:
            raise InfeasibleError(f"the calibration is {self.step}")
        return f"calibrating with a shot at {self._shoot().height:.3f} m"

    def skip(self, shot: int, reason: str) -> Result | None:
        """Go on without the outcome of a shot that the camera was unsure of."""
        if shot == self.shot and self.step == SCORING and self._batter.shots[-1].outcome is None:
            self._unscored += 1
            if self._unscored == _MOST_UNSCORED:
                return Result(Code.FAILED, f"{_MOST_UNSCORED} shots went unscored: {reason}")
            self._choose()
        return None

    def _choose(self) -> None:
        self.step, self._choice = CHOOSING, self._submit(self._batter.next_calibration_shot)

    def _on_choice(self, height: float, spread: float) -> Result | None:
        self._height, self.spread = height, spread
        news = (
            f"after {self.shots} shots, what is unknown of the rig spreads them by {spread:.3f} m"
        )
        if problem := self._batter.save_error:
            return Result(Code.FAILED, f"{news}, but {problem}")
        if spread <= self._wanted:
            return Result(Code.SUCCESS, news)
        if self.shots >= self._max_shots:
            return Result(Code.FAILED, f"{news}, and not by {self._wanted:g} m or less")
        if self._loads_itself():
            self._shoot()
        else:
            self.step, self._known = LOADING, self._batter.calibration
        return None

    def _shoot(self) -> Plan:
        plan, self.step = self._batter.prepare(self._height), SHOOTING
        return plan


class JobRunner:
    """Passes events to whichever job the arbiter has put in charge, and its result back."""

    def __init__(self, arbiter: Arbiter, batter: Batter) -> None:
        self._arbiter, self._batter = arbiter, batter

    @property
    def running(self) -> Preparing | None:
        commander = self._arbiter.commander
        return commander if isinstance(commander, Preparing) else None

    def tick(self) -> None:
        """Call this from a timer."""
        self._attempt(lambda job: job.tick())

    def follow(self) -> None:
        """Call this whenever the batter's state may have changed."""
        self._attempt(lambda job: job.follow())

    def fire(self) -> str:
        self._arbiter.require_may_move()
        if self.running is None:
            raise InfeasibleError(f"cannot fire in state {self._batter.state.name}")
        return self.running.fire()

    def clear_fault(self) -> None:
        """The job hears of the fault first, or it would wait for ever for an arm that is idle."""
        self.follow()
        self._batter.clear_fault()

    def score(self, shot: int, outcome: Outcome) -> None:
        """Take the camera's score of a shot that nobody has reported on.

        An outlier is believed only while calibrating, when the rig may be far from its model.
        """
        if all(each.outcome is None for each in self._batter.shots if each.number == shot):
            calibrating = isinstance(self.running, Calibrating)
            self._batter.report_hit(outcome, calibrating, shot, tracked=True)

    def skip(self, shot: int, reason: str) -> None:
        """Take the news that the camera could not score a shot."""
        self._attempt(lambda job: job.skip(shot, reason) if isinstance(job, Calibrating) else None)

    def _attempt(self, step: Callable[[Preparing], Result | None]) -> None:
        if job := self.running:
            try:
                if result := step(job):
                    self._arbiter.finish(job, result)
            except SwinglabError as error:
                self._arbiter.cancel(job, Result.of(error))
