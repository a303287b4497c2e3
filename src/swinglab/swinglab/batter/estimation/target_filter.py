"""Decide whether the camera's sightings amount to a target."""

from collections import deque
from statistics import fmean

from swinglab.batter.model.outcome import MAX_HEIGHT
from swinglab.batter.settings import TargetRules
from swinglab.errors import InfeasibleError

_MAX_SIGHTINGS = 2000
"""This bounds the memory if the clock stands still."""


class TargetFilter:
    """Keeps the latest run of sightings that agree with each other. `rules` is its tuning."""

    def __init__(self, rules: TargetRules) -> None:
        self._rules = rules
        self._run: deque[tuple[float, float]] = deque(maxlen=_MAX_SIGHTINGS)
        self._reason = "the camera has reported no target"

    def see(
        self, time: float, height: float | None, size: float, age: float = 0.0, problem: str = ""
    ) -> None:
        rules, run = self._rules, self._run
        least, greatest = rules.size
        if height is None:
            self._forget(problem or "the camera sees no target")
        elif not abs(height) <= MAX_HEIGHT:
            self._forget(f"the target's height is {height:g} m, which cannot be true")
        elif not abs(age) <= rules.max_age:
            side = "old" if age > 0 else "in the future"
            self._forget(f"the target's stamp is {abs(age):.1f} s {side}, past target.max_age")
        elif not least <= size <= greatest:
            self._forget(f"the target's size is {size:.2f} m, not {least:g} to {greatest:g} m")
        else:
            if run and not 0 <= time - run[-1][0] <= rules.max_age:
                run.clear()
            if any(abs(height - earlier) > rules.steady_range for _, earlier in run):
                run.clear()
            run.append((time, height))
            while len(run) > 1 and time - run[1][0] >= rules.steady_time:
                run.popleft()

    def height(self, now: float) -> float:
        """The steady target's height, or an InfeasibleError that says why there is none."""
        if not self._run:
            raise InfeasibleError(self._reason)
        first, last = self._run[0][0], self._run[-1][0]
        if abs(now - last) > self._rules.max_age:
            raise InfeasibleError(f"the target was last seen over {self._rules.max_age:g} s ago")
        if last - first < self._rules.steady_time:
            raise InfeasibleError("the target is not steady yet")
        return fmean(height for _, height in self._run)

    def _forget(self, reason: str) -> None:
        self._run.clear()
        self._reason = reason
