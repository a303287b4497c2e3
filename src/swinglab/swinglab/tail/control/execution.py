"""Play a controller on a real or simulated tail: what to check, what to send and what to watch."""

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.tail.control.handling.judging import CarryJudge, ReleaseJudge
from swinglab.tail.control.handling.leads import kept_lead, taken_over
from swinglab.tail.control.judging import Judge
from swinglab.tail.control.objectives import beyond_feedback
from swinglab.tail.control.sensing import readings
from swinglab.tail.control.tendons.judging import TendonJudge
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.ranges import within_range
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.grips import Grip, Suspend
from swinglab.tail.planning.handling.feedforward import servo_lead
from swinglab.tail.planning.handling.staging import holds
from swinglab.tail.planning.handling.tasks import Carry, Handling
from swinglab.tail.planning.tasks import Task
from swinglab.tail.settings import ControllerSearchParameters
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.playback import play
from swinglab.trajectory import Trajectory

_SETTLE = 1.0
_ANGLE_PERIOD = 0.01
_HOLD_TIME = 0.2
_LEAD_IN, _LEAD_IN_RATE = 0.5, 0.3
"""The least time in which a tail is led to its start pose (s), and the mean rate (rad/s)."""
_ANGLE_SLACK = 0.02
"""A difference in a target that is too small to matter (rad)."""
_FADE = 0.5
"""The time in which a command that began at other targets returns to its own (s)."""
_WINCH_PACE = 5.0
"""How many times as fast as a joint a winch is led in, since it turns several joints."""
_MORE_PULL, _SPARE_PULL, _MOST_PULL = 1.5, 0.1, 0.65
"""The tension that is no error: a factor on the highest that was planned, a share of the limit on
top of that, and the share of the limit up to which both hold."""
_SURE_PULL = 1.3
"""The factor on the planned tension that is no error even past that share."""
_WINCH_DELAY = 0.05
"""How late a winch may follow its targets, without that being taken for tension (s)."""


class StrayedError(SwinglabError):
    """The tail is not where it should be. `error` is that of its worst joint (rad)."""

    def __init__(self, message: str, error: float) -> None:
        super().__init__(message)
        self.error = error

    @classmethod
    def at(cls, time: float, error: float, limit: float, what: str = "joint") -> "StrayedError":
        where = f"at {time:.2f} s a {what} was {error:.2f} rad from the simulated motion"
        return cls(f"{where}, past the tracking_limit of {limit:g} rad", error)


def require_targets(parameters: ControllerSearchParameters, job: str, need: str) -> None:
    if parameters.send != "targets":
        raise InfeasibleError(f"{job} needs send: targets, {need}; but send is {parameters.send}")


class Execution:
    """One playing of a controller, with its `command` to the servos and its `judge`.

    `no_feedback` says why feedback cannot correct it, if it cannot. Raises InfeasibleError if it
    was made for another tail, or these servos cannot do its task.
    """

    def __init__(self, controller: Controller, parameters: ControllerSearchParameters) -> None:
        _require_same_tail(controller.tail, parameters.tail)
        drive, task = controller.drive, controller.task
        self.grips, self.scene = isinstance(task, Grip), controller.scene
        if controller.tail.tendons.count:
            require_targets(
                parameters, "a tail with tendons", "since its winches pull by their lag"
            )
            if drive.rates is None:
                raise InfeasibleError(
                    "a tail with tendons needs servo targets, but this controller has tensions"
                )
        if self.grips:
            require_targets(parameters, f"a {task.kind}", "to squeeze the branch and feel it")
        if isinstance(task, Handling):
            require_targets(parameters, f"a {task.kind}", "to feel what the tail holds")
        self._task, self._parameters, self.no_feedback = task, parameters, ""
        if parameters.send != "targets":
            self.no_feedback = "it needs send: targets"
        elif drive.rates is None:
            self.no_feedback = "an on-off controller has no servo targets to correct"
        else:
            self.no_feedback = beyond_feedback(controller.tail, task)
        end = task.duration
        if drive.rates is not None:
            end = max(end, drive.times[-1] + _SETTLE)
        self._expected = play(controller, end).require_stable()
        self._relief = np.full(controller.tail.inputs, np.inf)
        self._readings = readings(self._expected)
        self.command = _command(drive, self._expected, parameters.send)
        self.judge = _judge(task, self._expected, self.command)
        self.duration = self.judge.duration = max(end, self.judge.duration)

    def lead_in(self, angles: Array, rates: Array, targets: Array | None = None) -> float:
        """Fit `command` to a tail at rest near the start pose, whose servos may have known targets.

        Returns:
            For how long the servos must be led to the command's first point before it begins (s).

        Raises:
            InfeasibleError: If the tail moves, or is further away than `tracking_limit`.
        """
        start, limits = self._expected.angles[0], self._parameters
        names, errors = limits.joint_names, abs(angles - start)
        planned = self._expected.rates[0]
        if (excess := abs(rates - planned))[joint := excess.argmax()] > limits.rest_rate:
            origin = (
                f"{planned[joint]:.3g} rad/s" if abs(planned).max() > limits.rest_rate else "rest"
            )
            raise InfeasibleError(
                f"the controller starts from {origin}, but {names[joint]} turns at "
                f"{rates[joint]:.3g} rad/s"
            )
        held = [each for each in self._expected.scene.obstacles if holds(limits.tail, start, each)]
        # A lead-in would drag along what the tail holds.
        furthest = max(limits.tracking_limit * (not held), limits.start_tolerance)
        if errors[joint := errors.argmax()] > furthest:
            raise InfeasibleError(
                f"the controller was made for another start pose: {names[joint]} is at "
                f"{angles[joint]:.3f} rad, not {start[joint]:.3f}; search again from here"
            )
        if limits.tail.tendons.count:
            return self._wind_in(targets, bool(held), errors.max() <= limits.start_tolerance)
        if (
            targets is not None
            and isinstance(self._task, Handling)
            and errors.max() <= limits.start_tolerance
        ):
            in_hand = isinstance(self._task, Carry) and self._task.in_hand
            self.command = taken_over(
                self.command, self._expected, targets, [] if in_hand else held
            )
            self.judge.note_targets(self.command)
            return 0.0
        if targets is not None and limits.send == "targets":
            self.command = _begun_at(limits.tail, self.command, targets + start - angles)
            errors = np.maximum(errors, abs(self.command.positions[0] - targets))
        furthest = float(errors[limits.tail.joints.torque > 0].max(initial=0))
        return 0.0 if furthest <= limits.start_tolerance else _LEAD_IN + furthest / _LEAD_IN_RATE

    def _wind_in(self, targets: Array | None, holding: bool, in_pose: bool) -> float:
        """The lead-in of a tail with tendons. One that holds something is not led, but fades in."""
        tail, first = self._parameters.tail, self.command.positions[0]
        if holding and targets is not None:
            self.command = _faded(tail, self.command, targets - first)
            self.judge.note_targets(self.command)
            return 0.0
        pace = np.where(np.arange(tail.inputs) < tail.dof, 1.0, _WINCH_PACE)
        furthest = 0.0 if targets is None else (abs(targets - first) / pace)[tail.driven].max()
        if in_pose and furthest * _WINCH_PACE <= self._parameters.start_tolerance:
            return 0.0
        return _LEAD_IN + float(furthest) / _LEAD_IN_RATE

    def keeping_grip(self, time: float, angles: Array, targets: Array) -> Trajectory | None:
        """The command that stops a carry or a release in these angles, or None for another task.

        A tail with tendons has one in any task. A winch that was found to strain eases off.
        """
        if self._parameters.tail.tendons.count:
            return hold(self._parameters, angles, targets=np.minimum(targets, self._relief))
        if not isinstance(self._task, Handling):
            return None
        held = angles + kept_lead(self._expected, time, targets - angles)
        return within_range(self._parameters.tail, Trajectory.holding(held, _HOLD_TIME))

    def expected(self, time: float, seen_at: float, seen: Array) -> Array:
        return carried_on(self._expected, time, seen_at, seen)

    def bears_body(self, time: float) -> bool:
        """Whether the tail must keep its grip whatever happens, since it may be hanging by it."""
        task = self._task
        return isinstance(task, Suspend) and time >= task.knot_times[-1]

    def under_load(self, time: float) -> bool:
        """Whether a grip bears its load. That moves the joints, and a hold would only loosen it."""
        return isinstance(self._task, Grip) and time >= self._task.ready_time

    def deviation(self, time: float, measured: Array) -> Array:
        """How far each driven column is from the simulated motion (rad)."""
        return np.asarray(measured - self._readings[self._expected.since(time).start])

    def check_winches(
        self, time: float, measured: Array, limits: ControllerSearchParameters
    ) -> float:
        """Returns how far the worst winch is from any lag that its cable may have (rad).

        Raises:
            StrayedError: If that is past `tracking_limit`, but for a grip under its load.
        """
        if not isinstance(self.judge, TendonJudge) or self._expected.tensions is None:
            return 0.0
        tail, tendons = limits.tail, limits.tail.tendons
        recent = self.judge.sent.sample(time - tail.servo_delay - np.linspace(0, _WINCH_DELAY, 3))
        lags = recent[:, tail.dof :] - measured[-tendons.count :]
        per_newton, most = tendons.spool_radius / tendons.servo_stiffness, tendons.tension_limits
        planned = (self._expected.tensions / most).max()
        allowed = max(min(_MORE_PULL * planned + _SPARE_PULL, _MOST_PULL), _SURE_PULL * planned)
        longest = allowed * per_newton * np.array(most)
        errors = abs(lags - np.clip(lags, 0, longest)).min(axis=0)
        winch, error = errors.argmax(), float(errors.max())
        if error <= limits.tracking_limit or self.under_load(time):
            return error
        self._relief[tail.dof :] = measured[-tendons.count :] + longest
        name, lag = limits.input_names[tail.dof + winch], lags[0, winch]
        if lag < 0:
            raise StrayedError(f"at {time:.2f} s {name} was {-lag:.2f} rad past its target", error)
        raise StrayedError(
            f"at {time:.2f} s {name} lagged as if it pulled with {lag / per_newton:.3g} N, where "
            f"{self._expected.tensions[:, winch].max():.3g} N were planned, so something holds "
            "the tail or the winch back",
            error,
        )

    def check(
        self,
        time: float,
        measured: Array,
        limits: ControllerSearchParameters,
        excused: Array | float = 0.0,
    ) -> float:
        """Returns the worst joint's error, or raises StrayedError if that is past the limit.

        The error is taken at whichever moment within `tracking_delay` of `time` fits best. It
        leaves out any part of the deviation that is `excused`. Winches are as in `check_winches`.
        """
        delay = limits.tracking_delay
        first, last = (self._expected.since(time + shift).start for shift in (-delay, delay))
        errors = measured - self._readings[first : last + 1]
        errors -= np.clip(errors, np.minimum(excused, 0), np.maximum(excused, 0))
        joints = limits.tail.driven < limits.tail.dof
        error = float(abs(errors[:, joints]).max(axis=1, initial=0).min())
        if error > limits.tracking_limit and not self.under_load(time):
            raise StrayedError.at(time, error, limits.tracking_limit)
        return max(error, self.check_winches(time, measured, limits))


def _judge(task: Task, expected: Motion, command: Trajectory) -> Judge:
    if expected.tail.tendons.count:
        return TendonJudge(task, expected, command)
    if isinstance(task, Carry):
        return CarryJudge(task, expected, command)
    kind = ReleaseJudge if isinstance(task, Handling) else Judge
    return kind(task, expected, command.sample(task.duration))


def carried_on(motion: Motion, time: float, seen_at: float, seen: Array) -> Array:
    """Where the joints should be at `time`, given that they were at `seen` at `seen_at`."""
    now, then = (motion.angles[motion.since(t).start] for t in (time, seen_at))
    return motion.tail.within_stops(seen + now - then)


def hold(
    parameters: ControllerSearchParameters,
    angles: Array,
    sag: float = 1.0,
    targets: Array | None = None,
) -> Trajectory:
    """The command that stops the tail in these angles, if it sags `sag` times as far as stated.

    A tail with tendons keeps its present `targets` instead, and with them any grip.
    """
    tail = parameters.tail
    if tail.tendons.count:
        kept = tail.holding_targets(angles) if targets is None else targets
        return within_range(tail, Trajectory.holding(kept, _HOLD_TIME))
    lead = (tail.holding_targets(angles) - angles) * (parameters.send == "targets")
    return within_range(tail, Trajectory.holding(angles + sag * lead, _HOLD_TIME))


def _begun_at(tail: Tail, command: Trajectory, targets: Array) -> Trajectory:
    """Begin a command from the targets that really hold its start pose.

    Servos that are stiffer than stated would otherwise jump by the sag that they do not have. A
    difference that friction explains is left alone, since it moves nothing.
    """
    joints, offset = tail.joints, targets - command.positions[0]
    slack = joints.dry / (joints.kp + 1e-30) + joints.backlash + _ANGLE_SLACK
    offset = np.where((abs(offset) > slack) & (joints.kp > 0), offset, 0.0)
    return _faded(tail, command, offset)


def _faded(tail: Tail, command: Trajectory, offset: Array) -> Trajectory:
    """A command that begins with an offset, and soon loses it."""
    if not offset.any():
        return command
    ends = np.array([offset, 0 * offset])
    fade = Trajectory(np.array([0, _FADE]), ends, 0 * ends)
    times = (
        command.times
        if abs(command.times - _FADE).min() < 0.02
        else np.append(command.times, _FADE)
    )
    times = np.sort(times)
    positions, rates = (command.sample(times, n) + fade.sample(times, n) for n in (0, 1))
    rates[-1] = 0
    return within_range(tail, Trajectory(times, positions, rates))


def _require_same_tail(made_for: Tail, actual: Tail) -> None:
    own = actual.flat()
    for name, value in made_for.flat().items():
        if name != "step" and value != own[name]:
            raise InfeasibleError(
                f"the controller was made for another tail: its {name} is {value}, "
                f"but this tail's is {own[name]}"
            )


def _command(drive: Drive, expected: Motion, send: str) -> Trajectory:
    """What the servos are to follow. It ends at rest."""
    tail, times, angles, rates = expected.tail, expected.times, expected.angles, expected.rates
    if send == "angles":
        stride = max(1, round(_ANGLE_PERIOD / expected.step))
        kept = np.append(np.arange(0, len(times) - stride, stride), -1)
        times, angles, rates = times[kept], angles[kept], rates[kept]
    elif drive.rates is not None and (drive.torque_share == 1 or tail.tendons.count):
        times, angles, rates = drive.times, drive.values, drive.rates
    else:
        lead, lead_rate = servo_lead(tail, expected.torques, expected.step, 0 * angles[0])
        angles, rates = angles + lead, rates + lead_rate
        if drive.rates is None:  # The last torques would not hold the pose.
            times, rates = np.append(times, times[-1] + _HOLD_TIME), np.vstack((rates, rates[-1]))
            angles = np.vstack((angles, tail.holding_targets(expected.angles[-1])))
    return within_range(tail, Trajectory(times, angles, np.vstack((rates[:-1], 0 * rates[-1]))))
