"""When a tail under feedback must be held, and its goal failed."""

import math

from swinglab.arbitration.results import UnavailableError
from swinglab.arrays import Array
from swinglab.errors import SwinglabError
from swinglab.tail.control.estimator import Estimator, Learned
from swinglab.tail.control.execution import Execution, StrayedError
from swinglab.tail.control.live import Predictions, Replan
from swinglab.tail.settings import ControllerSearchParameters

LONGEST_LATENCY = 0.25
"""The longest time from a measurement until its correction acts that feedback allows for (s)."""
_BLOCKED = 1.0
"""Seconds for which a load that no error explains may last."""
_MISFIT = 0.5
"""Seconds for which the filter's fit may be one that cannot be true."""
_GIVE_UP = 2.0
"""Seconds for which every command may be too late, if there is no controller to fall back on."""
_NOTABLE = 0.1
"""The share of late corrections from which a result mentions them."""


class Supervisor:
    """Watches one goal with feedback, from `time` on. `execution` is its controller, if it has one.

    A controller plays on while its corrections are late, and its verdict shows what came of that.
    """

    def __init__(self, time: float, execution: Execution | None = None) -> None:
        self._execution, self.predictions = execution, Predictions()
        self._latest = self._on_course_at = self._free_at = self._fitting_at = time
        self._in_time_at, self._overloaded = time, False
        self._learned: Learned | None = None
        self._implausible = False
        self._excused: Array | None = None
        self._sent = self._late = self._late_states = 0
        self._state_age = 0.0

    def note(
        self, replan: Replan, estimator: Estimator | None, sent: bool, state_age: float = 0
    ) -> None:
        """Hear of a replan, whether it was in time, and how late its joint state had come (s)."""
        if estimator:
            self._overloaded, self._implausible = estimator.overloaded, estimator.implausible
            self._learned = estimator.learned
        if sent:
            self._sent, self._in_time_at = self._sent + 1, replan.start
            self.predictions.add(replan)
            if self._execution and replan.expected.tail.tendons.count:
                self._execution.judge.note_targets(replan.command)  # The winches' check needs them.
            return
        self._late += 1
        if state_age > LONGEST_LATENCY / 2:
            self._late_states, self._state_age = self._late_states + 1, state_age

    def leave_alone(self) -> None:
        """Hear that there will be no more replans."""
        self._overloaded, self._in_time_at = False, math.inf

    def check(self, time: float, measured: Array, settings: ControllerSearchParameters) -> float:
        """Returns the tracking error (rad), or raises a SwinglabError if the tail must be held."""
        if time < self._latest - _GIVE_UP:
            raise UnavailableError("time has run backwards")
        self._latest, execution = time, self._execution
        if execution and not self._sent:
            error = execution.check(time, measured, settings)
        elif execution and execution.grips and self._in_time_at == math.inf:
            # A grip's replans leave its branch out, so they predict nothing once they have ended.
            # They may have let one joint make up for another, which is no fault.
            if self._excused is None:
                self._excused = execution.deviation(time, measured)
            error = execution.check(time, measured, settings, self._excused)
        else:
            error = self.predictions.error(time, measured)
            if execution:
                execution.check_winches(time, measured, settings)
        if error <= settings.tracking_limit or (execution and execution.under_load(time)):
            self._on_course_at = time
        elif time - self._on_course_at >= settings.tracking_delay:
            what = "motor" if settings.tail.tendons.count else "joint"
            raise StrayedError.at(time, error, settings.tracking_limit, what)
        if not self._implausible:
            self._fitting_at = time
        elif time - self._fitting_at > _MISFIT:
            raise SwinglabError(
                f"feedback's fit cannot be true: it found {self._learned}, so the tail or its "
                "servos are not as the parameters say"
            )
        if not self._overloaded:
            self._free_at = time
        elif time - self._free_at > _BLOCKED:
            raise StrayedError(
                f"a load that no error of the parameters explains has lasted for {_BLOCKED:g} s",
                error,
            )
        if not execution and time - self._in_time_at > _GIVE_UP:
            raise UnavailableError(f"feedback has been behind for {_GIVE_UP:g} s: {self._lateness}")
        return error

    @property
    def _lateness(self) -> str:
        if self._late_states > self._late / 2:
            return f"joint states come {self._state_age:.2f} s after their stamps"
        return "this computer is too busy, or too slow for this tail"

    @property
    def sag(self) -> float:
        """How far the tail has been found to sag, over what its parameters say."""
        return self._learned.sag if self._learned and not self._implausible else 1.0

    @property
    def corrected(self) -> bool:
        return self._sent > 0

    @property
    def summary(self) -> str:
        share = self._late / max(self._sent + self._late, 1)
        if not self._sent:
            return f"without feedback, which was too late: {self._lateness}"
        late = f", but was too late {share:.0%} of the time: {self._lateness}"
        found = f", which found {self._learned}" if self._learned else ""
        return f"with feedback{found}{late * (share >= _NOTABLE)}"
