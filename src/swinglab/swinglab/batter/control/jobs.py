"""What may command the batter's arm: a pose, a shot, a sweep or a calibration."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.results import Code, Result, UnavailableError
from swinglab.batter.control.state_machine import UNPOWERED, State
from swinglab.batter.control.verdict import Score, Scorer
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.planning.plan import Plan, is_guess
from swinglab.batter.robot import Batter
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.parameters import checked

_MOST_SHOTS = 1000
_MOST_UNSCORED = 3
"""A calibration fails after this many shots in a row that the camera could not score."""
_NO_SCORER = "no shot can be scored, as "

CHOOSING = "choosing the next shot"
LOADING = "load a ball, clear the zone, see that the rig is armed, and call fire"
SHOOTING = "shooting"
SCORING = "waiting for the camera's score, or for report_hit"


class Preparing:
    """Holds the pose for a target until `fire`, and lasts until the shot has been judged.

    It is a commander for the arbiter, and the base of the others. `follow` and `tick` may raise a
    SwinglabError, after which the job has to be cancelled.

    Attributes:
        report: Is called with the result, at the end.
        plan: The plan of its shot.
        shot: That shot's number, once the ball has been dropped.
        score: What became of that ball, or why the camera does not know; None if nothing says.
    """

    name = "prepare"

    def __init__(
        self,
        batter: Batter,
        scorer: Scorer,
        height: float | None = None,
        distance: float | None = None,
    ) -> None:
        self._batter, self._scorer, self._height, self._distance = batter, scorer, height, distance
        self.score: Score | None = None
        self.report: Callable[[Result], object] = lambda result: None
        self.plan: Plan | None = None
        self.shot = 0

    def start(self) -> None:
        self.plan = self._batter.prepare(self._height, self._distance)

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
        shot = self._batter.shots[-1]
        self.shot, self.score = shot.number, self._scorer.score_of(shot)
        if self.score is None and self._scorer.is_present:
            return None
        return self._batter.verdict(self.score)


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
        scorer: The camera that scores the shots, if there is one.
        submit: Runs the choice of a shot in the batter's worker, and so after all its learning.
        spread: The RMS miss that may remain for want of knowledge (m).
        max_shots: The most shots to fire.
        loads_itself: Says whether nobody need come near the rig. If somebody must, the arm hangs
            unpowered before each shot until `fire` is called.

    Attributes:
        step: What it is doing, in words.
        shots: How many it has fired.
        spread: The RMS miss that remains (m).
    """

    name = "calibrate"

    def __init__(
        self,
        batter: Batter,
        scorer: Scorer,
        submit: Callable[[Callable[[], Any]], Future[Any]],
        spread: float,
        max_shots: int,
        loads_itself: Callable[[], bool],
    ) -> None:
        super().__init__(batter, scorer)
        self._submit, self._loads_itself = submit, loads_itself
        self._wanted = checked("spread", spread, "m", above=0)
        self._max_shots = checked("max_shots", max_shots, "", at_least=1, at_most=_MOST_SHOTS)
        self.step, self.shots, self.spread = CHOOSING, 0, 0.0
        self._known, self._unscored = batter.calibration, 0
        self._fault_in_swing = ""
        """A fault of the camera that waits for the swing's end, even if it has passed by then."""

    def start(self) -> None:
        if self._batter.state not in (State.IDLE, State.DONE):
            raise InfeasibleError(f"cannot calibrate in {self._batter.state.name}")
        self._require_scorer()
        self._choose()

    def follow(self) -> Result | None:
        batter = self._batter
        if batter.state is State.FAULT and self.step != LOADING:
            return Result(Code.FAILED, batter.message)
        if self.step == SHOOTING and batter.state is State.DONE:
            self.step, self.shot, self.shots = SCORING, batter.shots[-1].number, self.shots + 1
        fault = self._scorer.fault or self._fault_in_swing
        if batter.state is State.BATTING:
            self._fault_in_swing = fault
        elif fault and self._needs_camera():
            batter.stop()
            return Result(Code.UNAVAILABLE, _NO_SCORER + fault)
        if self.step == CHOOSING and self._choice.done():
            return self._on_choice(*self._choice.result())
        if self.step == LOADING and batter.calibration is not self._known:
            self._choose()  # A report has come in since the last choice.
        elif self.step == SCORING and (score := self._scorer.score_of(batter.shots[-1])):
            self._unscored = self._unscored + 1 if isinstance(score, str) else 0
            if self._unscored == _MOST_UNSCORED:
                return Result(Code.FAILED, f"{_MOST_UNSCORED} shots went unscored: {score}")
            self._choose()
        return None

    def fire(self) -> str:
        """Let the shot go that is waiting for its ball."""
        if self.step != LOADING:
            raise InfeasibleError(f"the calibration is {self.step}")
        self._require_scorer()
        return f"calibrating with a shot at {self._shoot().height:.3f} m"

    def _needs_camera(self) -> bool:
        """Between shots, whoever loads the rig may stand before the camera."""
        may_be_loader = self._scorer.may_be_covered and not self._loads_itself()
        return self.step in (SHOOTING, SCORING) or not may_be_loader

    def _require_scorer(self) -> None:
        if self._scorer.fault:
            raise UnavailableError(_NO_SCORER + self._scorer.fault)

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
            self._batter.call_calibrated()
            unconfirmed = "" if self.shots else ", which is unconfirmed by any new shot"
            return Result(Code.SUCCESS, news + unconfirmed)
        if self.shots >= self._max_shots:
            return Result(Code.FAILED, f"{news}, and not by {self._wanted:g} m or less")
        if self._loads_itself():
            self._shoot()
        else:
            self.step, self._known = LOADING, self._batter.calibration
        return None

    def _shoot(self) -> Plan:
        plan, self.step = self._batter.prepare(self._height, calibrating=True), SHOOTING
        return plan


class JobRunner:
    """Passes events to whichever job the arbiter has put in charge, and its result back."""

    def __init__(self, arbiter: Arbiter, batter: Batter, scorer: Scorer) -> None:
        self._arbiter, self._batter, self.scorer = arbiter, batter, scorer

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

    def watch_camera(self, fault: str, may_be_covered: bool = False) -> None:
        """Take the news that a camera scores the shots, and why it cannot be trusted, if so."""
        shots = self._batter.shots
        self.scorer.watch(shots[-1].number if shots else 0, fault, may_be_covered)

    def score(self, shot: int, score: Score) -> None:
        """Take the camera's score of a shot, or why it has none. A person's report stands.

        A lone outlier is believed only early in a calibration, when the rig is hardly known.
        """
        fired = next((each for each in self._batter.shots if each.number == shot), None)
        if fired is None or fired.outcome:
            return
        score = self.scorer.take(shot, score)
        if isinstance(score, Outcome):
            is_early = isinstance(self.running, Calibrating) and is_guess(fired.plan)
            self._batter.report_hit(score, is_early, shot, tracked=True)
        else:
            self._batter.tell(f"shot {shot} is not scored: {score}")

    def _attempt(self, step: Callable[[Preparing], Result | None]) -> None:
        if job := self.running:
            try:
                if result := step(job):
                    self._arbiter.finish(job, result)
            except SwinglabError as error:
                self._arbiter.cancel(job, Result.of(error))
