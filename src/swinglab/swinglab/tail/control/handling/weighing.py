"""How much of an object's weight the joints feel, from how far they give way to their targets."""

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.planning.handling.feedforward import Load, joint_torques
from swinglab.tail.planning.handling.tasks import Carry
from swinglab.tail.planning.tasks import obstacle_gaps
from swinglab.tail.simulation.motion import Motion
from swinglab.trajectory import Trajectory

_SAMPLES = 900
_OWN_WEIGHT = 0.25
"""The standard deviation of the tail's own weight over its motors' strength, as a share."""
_TORQUE_NOISE = 0.015
"""What else is unknown of a joint's torque, besides its friction, over its limit."""


class Scales:
    """Compares a carry with its simulation, `expected`, in which the servos had `targets`.

    `doubt` is the standard deviation of a `share` while the object is carried.
    """

    def __init__(self, task: Carry, expected: Motion, targets: Trajectory) -> None:
        self._motion = motion = expected.thinned(_SAMPLES)
        assert motion.obstacles is not None
        tail, poses, (_, _, carrying, *_) = motion.tail, motion.angles, task.phases
        middle, joints = motion.since((carrying.start + carrying.end) / 2).start, tail.joints
        self._tail, self._link = tail, int(obstacle_gaps(motion.batch, 0)[1][middle].argmin())
        near, far = motion.points[middle, self._link : self._link + 2]
        self._seat = (complex(*motion.obstacles[middle, 0, :2]) - near) / (far - near)
        handles = self.handles(poses)
        places = np.column_stack((handles.real, handles.imag, 0 * handles.real))
        own = joint_torques(tail, poses)
        load = Load(self._link, np.full(len(poses), task.object_mass), places)
        full = joint_torques(tail, poses, load) - own
        # This is generalised least squares, in which the tail's own weight is a nuisance.
        noise = _TORQUE_NOISE * joints.torque + (joints.dry + joints.load * abs(own + full)) / 2
        covariance = _OWN_WEIGHT**2 * own[:, None] * own[..., None] + noise[:, None] ** 2 * np.eye(
            tail.dof
        )
        weights = np.linalg.solve(covariance, full[..., None])[..., 0]
        precision = (weights * full).sum(axis=1)
        self._weights, self.doubt = weights / precision[:, None], float(precision[middle] ** -0.5)
        unloaded = joint_torques(tail, poses, step=motion.times[-1] / (len(poses) - 1))
        self._offsets = (
            motion.torques - unloaded - joints.kp * (targets.sample(motion.times) - poses)
        )

    def handles(self, poses: Array) -> Array:
        """Where the handle is in each pose, as x + iy, if it lies in the hook as planned (m)."""
        points = self._tail.points(poses, axis=1)
        near, far = points[:, self._link], points[:, self._link + 1]
        return np.asarray(near + self._seat * (far - near))

    def share(self, time: float, angles: Array, targets: Array) -> float:
        """The weight in the hook, over the object's as it is stated."""
        k = self._motion.since(time).start
        return float(
            self._weights[k] @ (self._tail.joints.kp * (targets - angles) + self._offsets[k])
        )
