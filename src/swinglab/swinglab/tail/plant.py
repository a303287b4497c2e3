"""A simulated tail that takes commands as they come, and judges the first against its scene."""

import math
from dataclasses import replace

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.tail.branch import FREED_AT
from swinglab.tail.drive import Drive
from swinglab.tail.geometry import nearest_points
from swinglab.tail.model import Model, Tail
from swinglab.tail.motion import Motion, Points
from swinglab.tail.rollout import Rollouts
from swinglab.tail.tasks import Pose, Task, Wrap
from swinglab.tail.verdict import Verdict
from swinglab.trajectory import Trajectory

_LONGEST_GAP = 10.0
"""Of a longer stretch, as after the computer has slept, only this many seconds are simulated."""


class Plant:
    """The servo holds the tail hanging until the first command. Times are seconds from now."""

    def __init__(self, tail: Tail, model: Model = "full") -> None:
        self.tail, self.model = tail, model
        self.scene: Task | None = None
        self.reset()

    def reset(self) -> None:
        """Hang the tail at rest, and put the scene back. A branch in the way is taken away."""
        hanging = self.tail.hanging
        if isinstance(self.scene, Wrap) and self.scene.gaps(self.tail, hanging).min() <= 0:
            self.scene = None
        self._drive = Drive.following(Trajectory.holding(hanging))
        self._torques_end = math.inf
        self._owed = 0.0
        self._stage(hanging, np.zeros(self.tail.size), 0.0)

    def set_scene(self, scene: Task | None) -> None:
        """Place a target or a branch. The task's time starts with the next command."""
        if isinstance(scene, Wrap):
            scene.require_clear(self.tail, self.angles)
        if isinstance(scene, Pose):
            self.tail.per_joint("angles", scene.angles)
        self.scene = scene
        self._stage(self.angles, self.rates, self._steps * self._rollouts.step)

    def _stage(self, angles: Array, rates: Array, drive_time: float) -> None:
        branch = self.scene.branch if self.scene else None
        fixed = replace(branch, freed_at=math.inf) if branch else None
        self._rollouts = Rollouts(self.tail, angles, rates, model=self.model, branch=fixed)
        self._steps = round(drive_time / self._rollouts.step)  # since the drive began
        self._task_steps: int | None = None  # since the task began
        self._record: list[Motion] = []
        self.latest = self._rollouts.advance(self._drive, self._steps, self._steps)

    @property
    def angles(self) -> Array:
        return self.latest.angles[-1]

    @property
    def rates(self) -> Array:
        return self.latest.rates[-1]

    def follow(self, trajectory: Trajectory) -> None:
        """Track servo targets from the present state, and hold the last."""
        trajectory.require_rest_at_end()
        self._command(Drive.following(trajectory.entered(0, self.angles, self.rates)), math.inf)

    def push(self, times: Array, torques: Array) -> None:
        """Apply each row of torques until the next one's time, and from the last hold still."""
        if not (np.diff(times) > 0).all() or not times[-1] > 0:
            raise InputError("the times of effort points must increase, and end in the future")
        past = np.count_nonzero(times <= 0)
        present = torques[past - 1] if past else np.zeros(self.tail.size)
        drive = Drive(np.append(0, times[past:]), np.vstack((present, torques[past:])))
        self._command(drive, times[-1])

    def _command(self, drive: Drive, torques_end: float) -> None:
        self._drive, self._torques_end, self._steps = drive, torques_end, 0
        self._task_steps = self._task_steps or 0
        rollouts = self._rollouts
        if rollouts.branch:
            freed_at = FREED_AT - self._task_steps * rollouts.step
            rollouts.branch = replace(rollouts.branch, freed_at=freed_at)

    def advance(self, seconds: float) -> Verdict | None:
        """Let time pass. Returns the verdict on the scene's task if its time ran out meanwhile."""
        step, verdict = self._rollouts.step, None
        self._owed += min(seconds, _LONGEST_GAP)
        while (steps := math.floor(self._owed / step + 1e-6)) > 0:
            to_verdict = self._steps_to_verdict()
            to_hold = max(1, np.rint(self._torques_end / step) - self._steps)
            steps = int(min(steps, to_verdict, to_hold))
            self._run(steps, recording=math.isfinite(to_verdict))
            if self.scene and steps == to_verdict:
                verdict = self.scene.judge(Motion.joined(self._record))
                self._record = []
            if steps == to_hold:
                hold = Trajectory.holding(self.tail.holding_targets(self.angles))
                self._command(Drive.following(hold), math.inf)
        return verdict

    def _steps_to_verdict(self) -> float:
        if self.scene is None or self._task_steps is None:
            return math.inf
        left = round(self.scene.duration / self._rollouts.step) - self._task_steps
        return left if left > 0 else math.inf

    def _run(self, steps: int, recording: bool) -> None:
        first, stride = self._steps, 1 if recording else steps
        motion = self._rollouts.advance(self._drive, first, first + steps, stride)
        self.latest = motion.require_stable()
        self._steps += steps
        self._owed -= steps * motion.step
        if self._task_steps is not None:
            self._task_steps += steps
        if recording:
            self._record.append(motion)

    @property
    def contacts(self) -> Points:
        """Where links touch the branch."""
        if not isinstance(self.scene, Wrap) or self.latest.branch is None:
            return np.empty(0, complex)
        centre, radius = self.latest.branch[-1], self.scene.radius
        nearest = nearest_points((self.tail.points(self.angles) - centre).reshape(1, -1, 1)).ravel()
        touching = nearest[abs(nearest) <= radius + self.tail.link_radius]
        return centre + radius * np.exp(1j * np.angle(touching))

    @property
    def pull(self) -> complex:
        """The force that pulls on the branch now."""
        branch = self._rollouts.branch
        return complex(*branch.pull(self.latest.times[-1:])[0]) if branch else 0j
