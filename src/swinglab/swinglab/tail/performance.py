"""Play a controller on a real or simulated tail: what to check, what to send and what to watch."""

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.config import ControllerSearchParameters
from swinglab.tail.controller import Controller
from swinglab.tail.drive import Drive
from swinglab.tail.model import Tail
from swinglab.tail.motion import Motion
from swinglab.tail.playback import play
from swinglab.trajectory import Trajectory

_SETTLE = 1.0
_ANGLE_PERIOD = 0.01
_HOLD_TIME = 0.2


class Performance:
    """One playing of a controller. Raises InfeasibleError if it was made for another tail."""

    def __init__(self, controller: Controller, parameters: ControllerSearchParameters) -> None:
        _require_same_tail(controller.tail, parameters.tail)
        drive, self._parameters = controller.drive, parameters
        self.duration = controller.task.duration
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

    def tracking_error(self, time: float, angles: Array, delay: float) -> float:
        """The worst joint's error, at whichever moment within `delay` of `time` fits best."""
        first, last = (self._expected.since(time + shift).start for shift in (-delay, delay))
        return float(abs(self._expected.angles[first : last + 1] - angles).max(axis=1).min())


def hold(parameters: ControllerSearchParameters, angles: Array) -> Trajectory:
    """The command that stops the tail in the given angles."""
    sags = parameters.send == "targets"
    return Trajectory.holding(
        parameters.tail.holding_targets(angles) if sags else angles, _HOLD_TIME
    )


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
        most = drive.torque_share * expected.tail.links.torque
        torques = np.vstack((np.clip(drive.values[kept], -most, most), 0 * most))
        return Drive(np.append(drive.times[kept], times[-1]), torques)
    elif drive.torque_share == 1:
        times, angles, rates = drive.times, drive.values, drive.rates
    else:
        lead, lead_rate = _servo_lead(expected)
        angles, rates = angles + lead, rates + lead_rate
    return Drive(times, angles, np.vstack((rates[:-1], 0 * rates[-1])))


def _servo_lead(motion: Motion) -> tuple[Array, Array]:
    """How far the targets must lead the joints for the servo to give the motion's torques.

    A trajectory cannot tell a servo to limit its torque, but with kp e + kd de/dt = torque it
    asks for no more than that limit along the simulated motion.
    """
    links, step = motion.tail.links, motion.step
    kd, gain = links.kd, 1 / (links.kd + step * links.kp)
    lead = np.zeros((len(motion.times) + 1, motion.tail.size))
    for k, torques in enumerate(motion.torques):
        lead[k + 1] = gain * (kd * lead[k] + step * torques)
    return lead[1:], np.diff(lead, axis=0) / step
