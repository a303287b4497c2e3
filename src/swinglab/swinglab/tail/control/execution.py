"""Play a controller on a real or simulated tail: what to check, what to send and what to watch."""

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.grips import Suspend
from swinglab.tail.settings import ControllerSearchParameters
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.playback import play
from swinglab.trajectory import Trajectory

_SETTLE = 1.0
_ANGLE_PERIOD = 0.01
_HOLD_TIME = 0.2


class Execution:
    """One playing of a controller. Raises InfeasibleError if it was made for another tail."""

    def __init__(self, controller: Controller, parameters: ControllerSearchParameters) -> None:
        _require_same_tail(controller.tail, parameters.tail)
        drive, self._parameters = controller.drive, parameters
        self._task, self.duration = controller.task, controller.task.duration
        if drive.rates is not None:
            self.duration = max(self.duration, drive.times[-1] + _SETTLE)
        self._expected = play(controller, self.duration).require_stable()
        self.command = _command(drive, self._expected, parameters.send)

    def require_start(self, angles: Array, rates: Array) -> None:
        """Refuse a tail that is not at rest in the controller's start pose."""
        start, limits = self._expected.angles[0], self._parameters
        names, errors = limits.joint_names, abs(angles - start)
        if abs(rates[joint := abs(rates).argmax()]) > limits.rest_rate:
            raise InfeasibleError(
                f"a controller starts from rest, but {names[joint]} turns at "
                f"{rates[joint]:.3g} rad/s"
            )
        if errors[joint := errors.argmax()] > limits.start_tolerance:
            raise InfeasibleError(
                f"the controller was made for another start pose: {names[joint]} is at "
                f"{angles[joint]:.3f} rad, not {start[joint]:.3f}; search again from here"
            )

    def expected(self, time: float, seen_at: float, seen: Array) -> Array:
        return carried_on(self._expected, time, seen_at, seen)

    def bears_body(self, time: float) -> bool:
        """Whether the tail must keep its grip whatever happens, since it may be hanging by it."""
        task = self._task
        return isinstance(task, Suspend) and time >= task.knot_times[-1]

    def tracking_error(self, time: float, angles: Array, delay: float) -> float:
        """The worst joint's error, at whichever moment within `delay` of `time` fits best."""
        first, last = (self._expected.since(time + shift).start for shift in (-delay, delay))
        return float(abs(self._expected.angles[first : last + 1] - angles).max(axis=1).min())


def carried_on(motion: Motion, time: float, seen_at: float, seen: Array) -> Array:
    """Where the joints should be at `time`, given that they were at `seen` at `seen_at`."""
    now, then = (motion.angles[motion.since(t).start] for t in (time, seen_at))
    limits = motion.tail.joints.limit
    return np.clip(seen + now - then, -limits, limits)


def hold(parameters: ControllerSearchParameters, angles: Array) -> Trajectory:
    """The command that stops the tail in the given angles."""
    targets = parameters.tail.holding_targets(angles) if parameters.send == "targets" else angles
    return Trajectory.holding(targets, _HOLD_TIME)


def _require_same_tail(made_for: Tail, actual: Tail) -> None:
    for name, value in made_for.flat().items():
        if name != "step" and value != getattr(actual, name):
            raise InfeasibleError(
                f"the controller was made for another tail: its {name} is {value}, "
                f"but this tail's is {getattr(actual, name)}"
            )


def _command(drive: Drive, expected: Motion, send: str) -> Drive:
    """Targets that end at rest, or torques whose last row marks the end."""
    times, angles, rates = expected.times, expected.angles, expected.rates
    if send == "angles":
        stride = max(1, round(_ANGLE_PERIOD / expected.step))
        kept = np.append(np.arange(0, len(times) - stride, stride), -1)
        times, angles, rates = times[kept], angles[kept], rates[kept]
    elif drive.rates is None:
        kept = drive.times < times[-1]
        most = drive.torque_share * expected.tail.joints.torque
        torques = np.vstack((np.clip(drive.values[kept], -most, most), 0 * most))
        return Drive(np.append(drive.times[kept], times[-1]), torques)
    elif drive.torque_share == 1:
        times, angles, rates = drive.times, drive.values, drive.rates
    else:
        lead, lead_rate = servo_lead(expected.tail, expected.torques, expected.step, 0 * angles[0])
        angles, rates = angles + lead, rates + lead_rate
    return Drive(times, angles, np.vstack((rates[:-1], 0 * rates[-1])))


def servo_lead(tail: Tail, torques: Array, step: float, first: Array) -> tuple[Array, Array]:
    """How far, and how fast, the targets must lead the joints for the servo to give these torques.

    A trajectory cannot tell a servo to limit its torque, but with kp e + kd de/dt = torque it
    asks for no more than that limit along the simulated motion. `first` is the lead before them.
    """
    kp = np.where(tail.joints.kp > 0, tail.joints.kp, np.inf)
    kept = tail.kd / (tail.kd + step * tail.kp)
    lead, last = (1 - kept) * torques / kp, first
    for row in lead:
        row += kept * last
        last = row
    return lead, np.diff(lead, axis=0, prepend=first[None]) / step
