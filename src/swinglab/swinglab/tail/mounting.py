"""How a tail's base moves, and which tasks that would spoil."""

from collections import deque
from dataclasses import replace

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.control.judging import Finding
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.tasks import Pose, TargetTask, Task

_WINDOW, _FEWEST = 0.5, 8
"""The motion is fitted to the poses of this many seconds, and to no fewer than this many."""
_SIGMAS = 4.0
"""Only what exceeds this many standard errors counts as motion, and not as the odometry's noise."""
_USUAL_TOLERANCE = 0.01
"""The share of its length by which the tip may be swayed, where no task says so."""


class BaseMotion:
    """The latest poses of the frame `plane` in a frame that stands still, such as `odom`."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, Array]] = deque()

    def observe(self, time: float, pose: Array) -> None:
        """Take a 4 × 4 pose. One whose time is earlier than the last starts afresh."""
        samples = self._samples
        if samples and time < samples[-1][0]:
            samples.clear()
        samples.append((time, pose))
        while len(samples) > _FEWEST and samples[0][0] < time - _WINDOW:
            samples.popleft()

    @property
    def is_known(self) -> bool:
        """Whether any pose has been observed."""
        return bool(self._samples)

    @property
    def pose(self) -> Array:
        """The mean of the latest poses, which for a base at rest has less noise than the last."""
        return np.asarray(np.mean([pose for _, pose in self._samples], axis=0))

    def rates(self, point: Array) -> tuple[float, float]:
        """The least speed (m/s) and acceleration (m/s²) that a point of `plane` surely has."""
        if len(self._samples) < _FEWEST:
            return 0.0, 0.0
        times = np.array([time for time, _ in self._samples])
        track = np.array([pose[:3] @ np.append(point, 1) for _, pose in self._samples])
        times -= times.mean()
        basis = np.c_[np.ones_like(times), times, times**2 / 2]
        inverse = np.linalg.pinv(basis)
        fitted = inverse @ track
        noise = np.sqrt(np.square(track - basis @ fitted).sum() / (len(times) - 3))
        errors = _SIGMAS * noise * np.linalg.norm(inverse, axis=1)
        _, speed, acceleration = np.maximum(np.linalg.norm(fitted, axis=1) - errors, 0)
        return float(speed), float(acceleration)

    def require_steady(self, tail: Tail, task: Task | None = None) -> None:
        """Refuse a task during which the base's acceleration would sway the tip too far."""
        ends = tail.places(tail.hanging)[[0, -1]]
        if isinstance(task, TargetTask):
            ends = np.vstack((ends, task.point))
        acceleration = max(self.rates(point)[1] for point in ends)
        if (sway := acceleration * compliance(tail)) > (most := tolerance(tail, task)):
            raise InfeasibleError(
                f"the base accelerates at {acceleration:.2g} m/s², which would sway the tip by "
                f"{sway:.2g} m, and {most:.2g} m is allowed: bring the base to rest first"
            )

    def require_still(self, tail: Tail, task: TargetTask) -> None:
        """Refuse a task whose place is fixed in the world, if the base would leave that behind."""
        speed, most = self.rates(task.point)[0], tolerance(tail, task)
        if (drift := speed * task.duration) > most:
            raise InfeasibleError(
                f"the base moves at {speed:.2g} m/s, so the target would drift by {drift:.2g} m "
                f"during the {task.kind}, and {most:.2g} m is allowed: bring the base to rest first"
            )


def with_shift(finding: Finding, shift: float) -> Finding:
    """A finding on a target that has since moved by `shift` (m), taken to be the wrong way."""
    criteria = tuple(
        replace(each, value=each.value + shift) if each.name == "miss" else each
        for each in finding.criteria
    )
    return replace(finding, criteria=criteria)


def tolerance(tail: Tail, task: Task | None) -> float:
    """How far from its place the tip may be (m)."""
    if isinstance(task, Pose):
        return task.angle_tolerance * tail.length
    return float(getattr(task, "tolerance", _USUAL_TOLERANCE * tail.length))


def compliance(tail: Tail) -> float:
    """How far the straight tail's tip gives way to a steady acceleration across it (m per m/s²).

    Each joint is held by its servo, its spring, and the weight that hangs from it.
    """
    links = tail.links
    beyond, moments = (np.cumsum(each[::-1])[::-1] for each in (links.length, links.carried))
    stiffness = links.kp + links.spring + tail.plane_gravity * moments
    return float(beyond @ (moments / np.maximum(stiffness, 1e-9)))
