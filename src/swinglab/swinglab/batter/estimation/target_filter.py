"""Decide whether the camera's sightings amount to a target."""

from collections import deque
from statistics import fmean

from swinglab.batter.model.outcome import MAX_HEIGHT
from swinglab.batter.model.rig import MAX_DISTANCE
from swinglab.batter.settings import TargetRules
from swinglab.errors import InfeasibleError

_MAX_SIGHTINGS = 2000
"""This bounds the memory if the clock stands still."""


class TargetFilter:
    """Keeps the latest run of sightings that agree with each other. `rules` is its tuning."""

    def __init__(self, rules: TargetRules) -> None:
        self._rules = rules
        self._run: deque[tuple[float, float, float | None]] = deque(maxlen=_MAX_SIGHTINGS)
        self._reason = "the camera has reported no target"

    def see(
        self,
        time: float,
        height: float | None,
        size: float,
        age: float = 0.0,
        problem: str = "",
        distance: float | None = None,
    ) -> None:
        rules, run = self._rules, self._run
        least, greatest = rules.size
        if height is None:
            self._forget(problem or "the camera sees no target")
        elif not abs(height) <= MAX_HEIGHT:
            self._forget(f"the target's height is {height:g} m, which cannot be true")
        elif distance is not None and not 0 < distance <= MAX_DISTANCE:
            self._forget(f"the target's distance is {distance:g} m, which cannot be true")
        elif not abs(age) <= rules.max_age:
            side = "old" if age > 0 else "in the future"
            self._forget(f"the target's stamp is {abs(age):.1f} s {side}, past target.max_age")
        elif not least <= size <= greatest:
            self._forget(f"the target's size is {size:.2f} m, not {least:g} to {greatest:g} m")
        else:
            if run and not 0 <= time - run[-1][0] <= rules.max_age:
                run.clear()
            moves = (max(abs(height - y), abs((distance or 0) - (x or 0))) for _, y, x in run)
            if any(move > rules.steady_range for move in moves):
                run.clear()
            run.append((time, height, distance))
            while len(run) > 1 and time - run[1][0] >= rules.steady_time:
                run.popleft()

    def place(self, now: float) -> tuple[float, float | None]:
        """The steady target's height and any distance, or an InfeasibleError that says why not."""
        if not self._run:
            raise InfeasibleError(self._reason)
        first, last = self._run[0][0], self._run[-1][0]
        if abs(now - last) > self._rules.max_age:
            raise InfeasibleError(f"the target was last seen over {self._rules.max_age:g} s ago")
        if last - first < self._rules.steady_time:
            raise InfeasibleError("the target is not steady yet")
        _, heights, distances = zip(*self._run, strict=True)
        return fmean(heights), None if None in distances else fmean(distances)

    def _forget(self, reason: str) -> None:
        self._run.clear()
        self._reason = reason
