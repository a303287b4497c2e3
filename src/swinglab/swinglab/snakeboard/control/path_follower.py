"""A path as the tracker's reference: a point runs along it, on a leash from the board."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.parameters import checked
from swinglab.snakeboard.control.ilqr import WIDTH
from swinglab.snakeboard.control.references import Frame, Table, resting, unwound, weight_row
from swinglab.snakeboard.control.tuning import TUNING
from swinglab.snakeboard.model.board import MAX_SPEED, Board, Limits, State, placed
from swinglab.snakeboard.model.scale import thrust
from swinglab.snakeboard.model.step import ANGLES, POSE, SPEED
from swinglab.snakeboard.planning.path import Fix, ReferencePath

_FOLLOWING = weight_row(TUNING.path_weights)
_JOIN = 0.5
"""A board within this many lengths of a path starts on it from where it is."""


class PathFollower:
    """`path` is in `frame`. `fix` is where the board was last seen along it."""

    def __init__(
        self, path: ReferencePath, speed: float, board: Board, limits: Limits, frame: Frame = State
    ) -> None:
        self.speed = checked("speed", speed, "m/s", at_least=0.05, at_most=MAX_SPEED)
        if self.speed > limits.speed:
            raise InfeasibleError(
                f"cannot follow at {speed:g} m/s: limits.speed is {limits.speed:g}"
            )
        self.path, self.frame, self.fix = path, frame, Fix(0.0, 0.0)
        self.parked, self.end = np.zeros(3), math.inf
        self.allowed_speed = math.inf
        """What the surroundings allow for now (m/s)."""
        self._size, self._gain = board.size, 0.35 * thrust(board, limits)
        self._runner: tuple[float, float, float] | None = None
        """The running point's time, its way along the path, and its speed."""
        self._squares = self._elapsed = self._first = 0.0
        self._seen: float | None = None

    @property
    def rms_error(self) -> float:
        return math.sqrt(self._squares / self._elapsed) if self._elapsed else 0.0

    @property
    def mean_speed(self) -> float:
        return (self.fix.along - self._first) / self._elapsed if self._elapsed else 0.0

    def join(self, pose: State, before: "PathFollower | None") -> bool:
        """Start where the board is, if that is near. A path that replaces another may be joined
        anywhere, so that one which is sent again goes on as it was."""
        local = pose.seen_from(self.frame())
        marks = [before.fix.along, 0.0, self.path.nearest(local)] if before else [0.0]
        for mark in marks:
            fix = self.path.locate(local, min(mark, self.path.length))
            if math.dist(self.path.pose(fix.along)[:2], local[:2]) <= _JOIN * self._size:
                self.fix, self._first = fix, fix.along
                if before and before._runner:
                    time, along, speed = before._runner
                    self._runner = time, along - before.fix.along + fix.along, speed
                return True
        return False

    def observe(self, time: float, pose: State) -> None:
        self.fix = self.path.locate(pose.seen_from(self.frame()), self.fix.along)
        if self._seen is not None and self.fix.along < self.path.length - 0.1 * self._size:
            self._elapsed += time - self._seen
            self._squares += self.fix.offset**2 * (time - self._seen)
        self._seen = time

    def table(self, times: Array, state: Array) -> Table:
        local = State(*state[POSE]).seen_from(self.frame())
        reached, leash = self.path.locate(local, self.fix.along).along, TUNING.leash * self._size
        time, along, speed = self._runner or (times[0], reached, max(state[SPEED], 0.0))
        along, speed = self._run(along, speed, times[0] - time)
        along = min(max(along, reached - leash), reached + leash)
        self._runner, rows = (times[0], along, speed), [(along, speed)]
        for dt in np.diff(times):
            rows.append(self._run(*rows[-1], dt))
        marks, speeds = np.transpose(rows)
        targets, over = np.zeros((len(times) - 1, WIDTH)), marks[1:] >= self.path.length
        targets[:, POSE] = unwound(placed(self.path.poses(marks), self.frame()), state[2])[1:]
        targets[:, SPEED] = speeds[1:]
        targets[over, ANGLES] = self.parked
        if marks[0] < self.path.length:
            self.end = float(times[1:][over][0]) if over.any() else math.inf
        else:
            self.end = min(self.end, times[0])
        return Table(targets, np.where(over[:, None], resting(self.parked), _FOLLOWING))

    def _run(self, along: float, speed: float, dt: float) -> tuple[float, float]:
        stopping = math.sqrt(2 * self._gain * max(self.path.length - along, 0.0))
        wanted = min(self.speed, self.allowed_speed, stopping)
        speed = min(max(wanted, speed - 2 * self._gain * dt), speed + self._gain * dt)
        along += speed * dt
        return (along, speed) if along < self.path.length else (self.path.length, 0.0)
