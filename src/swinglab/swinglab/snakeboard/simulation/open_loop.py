"""Simulate a gait or sampled joint angles."""

import math

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError, unknown_name
from swinglab.parameters import checked
from swinglab.snakeboard.model.board import MODELS, Board, Ground, ModelName, Noise, State
from swinglab.snakeboard.model.equations import Constants, direction, momentum, spin
from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.model.loads import loads
from swinglab.snakeboard.simulation.ride import FinalState, Ride
from swinglab.trajectory import MAX_POINTS, Trajectory

MAX_DURATION = 7200.0


def simulate(
    controls: Gait | Trajectory,
    duration: float | None = None,
    *,
    board: Board = Board(),
    initial: State = State(),
    model: ModelName = "exact",
    ground: Ground = Ground(),
    noise: Noise = Noise(),
    step: float = 0.01,
    start: float | None = None,
) -> Ride:
    """Simulate a board whose joints follow a gait or a trajectory, without feedback.

    Args:
        controls: What the joints do.
        duration: How long to ride (s). None plays a trajectory to its end.
        board: The board's mass and size.
        initial: Its state at `start`. If that is another ride's `final`, the board keeps its
            momentum where the joints' rates jump between the two.
        model: "exact", or "jamieson2012" for the thesis's program with its errata.
        ground: The floor's friction and slope.
        noise: The errors of the joints.
        step: The longest time between rows (s). The accuracy does not depend on it.
        start: The first time (s). None is 0 for a gait, and a trajectory's first point.

    Returns:
        The ride.

    Raises:
        InputError: If a value is out of range, or the platforms swing to 90°.
        InfeasibleError: If the motion is too violent to integrate.
    """
    if start is None:
        start = 0.0 if isinstance(controls, Gait) else float(controls.times[0])
    if duration is None and isinstance(controls, Trajectory):
        duration = controls.end - start
    times = _sample_times(checked("start", start, "s"), duration, step)
    if isinstance(controls, Trajectory) and abs(times[-1] - controls.end) < 1e-9:
        times[-1] = controls.end  # a rounding error later, the joints would have stopped dead
    rates_before = initial.rates if isinstance(initial, FinalState) else None
    initial = State(*initial).checked("initial")
    motion, c = JointSignal.of(controls, noise), Constants.of(board, ground)
    _check_model(model, controls, ground, noise)
    _check_platforms(motion, model)

    if model == "exact":
        first = (*initial[:3], motion.momentum(c, start, initial.v, rates_before))
        return record(motion, board, ground, times, motion.play(c, times, first))
    states = motion.play(c, times, initial, jamieson=True)
    states[:, 3] = momentum(c, motion.sample(times).T, motion.sample(times, 1).T, states[:, 3])
    return record(motion, board, ground, times, states)


def warm_up() -> None:
    """Load or compile the integrator now, so that its first real use is quick."""
    simulate(Gait(), 0.01)


def record(motion: JointSignal, board: Board, ground: Ground, times: Array, states: Array) -> Ride:
    """The ride whose rows of (x, y, theta, p) are `states`."""
    c = Constants.of(board, ground)
    x, y, theta, p = states.T
    angles, rates, accelerations = (motion.sample(times, order) for order in range(3))
    e, _, _ = direction(c, angles.T, rates.T)
    w = p - e[2] * spin(c, rates.T)
    torque, grip = loads(board, ground, (angles, rates, accelerations), theta, w)
    return Ride(board, times, x, y, theta, w * e[0], angles, rates, torque, grip)


def _check_platforms(motion: JointSignal, model: ModelName) -> None:
    """Refuse a motion that meets the model's singularity."""
    front, back, _ = motion.reach()
    if model == "exact" and min(front, back) >= math.pi / 2:
        raise InputError(
            f"the platforms swing {front:g} and {back:g} rad, but one must stay below pi/2 (90°): "
            "with both across the board, the wheels no longer guide it"
        )
    if model == "jamieson2012" and max(front, back) >= math.pi / 2:
        raise InputError(
            f"a platform swings {max(front, back):g} rad, but {model} needs less than pi/2 (90°)"
        )


def _check_model(model: str, controls: Gait | Trajectory, ground: Ground, noise: Noise) -> None:
    if model not in MODELS:
        raise InputError(unknown_name("model", model, MODELS))
    extras = isinstance(controls, Trajectory) or ground.friction or ground.slope or noise.joint
    if model == "jamieson2012" and extras:
        raise InputError(
            f"{model} runs only sinusoidal gaits, without friction, slope or noise: use exact"
        )


def _sample_times(start: float, duration: float | None, step: float) -> Array:
    duration = checked("duration", duration, "s", above=0, at_most=MAX_DURATION)
    step = checked("step", step, "s", at_least=duration / (MAX_POINTS - 1))
    return np.linspace(start, start + duration, max(1, math.ceil(duration / step - 1e-6)) + 1)
