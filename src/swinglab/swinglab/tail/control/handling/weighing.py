"""How much of an object's weight the joints feel, from how far they give way to their targets."""

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.planning.handling.feedforward import Load, joint_torques
from swinglab.tail.planning.handling.tasks import Carry
from swinglab.tail.planning.tasks import obstacle_gaps
from swinglab.tail.simulation.motion import Motion
from swinglab.trajectory import Trajectory

_SAMPLES = 900
_FIRST_DOUBT, _LEFT_DOUBT = 0.3, 0.06
"""The standard deviation of the tail's weight over its motors' strength, as a share: at first,
and once it has been measured."""
_TORQUE_NOISE, _FRICTION_DOUBT = 0.012, 0.25
"""What else is unknown of a joint's torque: shares of its limit, and of its friction."""
_DELAY_DOUBT = 0.01
"""The standard deviation of the servos' delay (s)."""


class Scales:
    """Compares a carry with its simulation, `expected`, in which the servos had `targets`.

    They are tared just before the object is lifted.
    """

    def __init__(self, task: Carry, expected: Motion, targets: Trajectory) -> None:
        self._task, self._motion = task, (motion := expected.thinned(_SAMPLES))
        assert motion.obstacles is not None
        tail, poses, joints = motion.tail, motion.angles, motion.tail.joints
        first = motion.since(task.phases[2].start).start
        gaps = obstacle_gaps(motion.batch, 0)[1][first, :, 0]
        self._tail, self._link = tail, int(gaps.argmin())
        near, far = motion.points[first, self._link : self._link + 2]
        self._seat = (complex(*motion.obstacles[first, 0, :2]) - near) / (far - near)
        handles, own = self._handles(poses), joint_torques(tail, poses)
        places = np.column_stack((handles.real, handles.imag, 0 * handles.real))
        masses = np.full(len(poses), task.object_mass)
        full = joint_torques(tail, poses, Load(self._link, masses, places)) - own
        self._borne, self._leads = task.borne(motion.times), targets.sample(motion.times) - poses
        self._last_borne = int(np.flatnonzero(self._borne >= 0.5)[-1])
        self._torques = own + self._borne[:, None] * full
        friction = joints.dry + joints.load * abs(own + full)
        self._noise = _TORQUE_NOISE * joints.torque + _FRICTION_DOUBT * friction
        # In quick motion the delay, the damping and the inertia are not known well enough.
        self._noise += _FIRST_DOUBT * abs(motion.torques - self._torques)
        self._noise += _DELAY_DOUBT * joints.kp * abs(motion.rates)
        self._tare = np.array([0.0, _FIRST_DOUBT**-2])
        # The handle may lie elsewhere in the hook, and then other links bear it.
        shift = task.object_mass * tail.gravity * task.radius / 2
        in_hook = np.arange(tail.dof) > (gaps < 2 * task.radius).argmax()
        noise = self._noise + in_hook * (abs(full) / 2 + shift)
        # This is generalised least squares, with that shift and the tail's weight as nuisances.
        covariance = _LEFT_DOUBT**2 * own[:, None] * own[..., None] + shift**2
        covariance += noise[:, None] ** 2 * np.eye(tail.dof)
        weights = np.linalg.solve(covariance, full[..., None])[..., 0]
        precision = (weights * full).sum(axis=1)
        self._weights, self._doubts = weights / precision[:, None], precision**-0.5

    def _handles(self, poses: Array) -> Array:
        """Where the handle is in each pose, as x + iy, if it lies in the hook as planned (m)."""
        points = self._tail.points(poses, axis=1)
        near, far = points[:, self._link], points[:, self._link + 1]
        return np.asarray(near + self._seat * (far - near))

    def handle(self, time: float, angles: Array) -> tuple[float, float]:
        """The handle's simulated x and y, moved as far as the hook is from its simulation (m).

        A handle that is set down later than planned sinks on with the hook until then.
        """
        motion, k = self._motion, min(self._motion.since(time).start, self._last_borne)
        assert motion.obstacles is not None
        planned, seen = self._handles(np.array([motion.angles[k], angles]))
        place = complex(*motion.obstacles[k, 0, :2]) + seen - planned
        return float(place.real), float(place.imag)

    def share(self, time: float, angles: Array, targets: Array) -> float:
        """The weight in the hook, over the object's as it is stated."""
        k = self._motion.since(time).start
        excess = self._tail.joints.kp * (targets - angles - self._leads[k])
        if -0.3 < self._task.phases[1].shares(np.array(time)) < 0.15 and time >= 0:
            scaled = self._torques[k] / self._noise[k] ** 2
            self._tare += scaled @ excess, scaled @ self._torques[k]
        heavier = self._tare[0] / self._tare[1]
        unexplained = self._weights[k] @ (excess - heavier * self._torques[k])
        return float(self._borne[k] * (1 + heavier) + unexplained)

    def doubt_at(self, time: float) -> float:
        """A share's standard deviation, which is large in quick motion or without a lever."""
        return float(self._doubts[self._motion.since(time).start])
