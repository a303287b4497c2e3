"""From the optimiser's steps to a plan that plays exactly, and how well that keeps its limits."""

import math

import numpy as np
from scipy.interpolate import CubicSpline

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.equations import Constants
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.model.scale import Scale
from swinglab.snakeboard.model.step import (
    ANGLES,
    JOINTS,
    POSE,
    RATES,
    SPEED,
    STATES,
    recoil,
    with_momentum,
)
from swinglab.snakeboard.planning.plan import Plan, Request
from swinglab.snakeboard.planning.shaping import TICK, between_knots
from swinglab.snakeboard.planning.transcription import DT, PUSH, sensitivity
from swinglab.snakeboard.simulation.open_loop import record
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.trajectory import Trajectory

PRECISION = 1e-7
_GOOD_ENOUGH = 1e-5
_NEWTON_STEPS = 20


def corrected(c: Constants, stages: Array) -> Trajectory | None:
    """The least change of the accelerations with which the exact integrator ends at the goal too.

    This is Newton's method, for a floor without friction or slope. None means that it failed.
    """
    start, goal, pushes = stages[0, :STATES], stages[-1, :STATES], stages[:-1, PUSH].copy()
    times, steps = _knots(stages), stages[:-1, DT, None]
    inverse = np.linalg.pinv(sensitivity(c, stages), rcond=PRECISION)
    for _ in range(_NEWTON_STEPS):
        rates = np.cumsum(np.vstack((start[RATES], pushes * steps)), axis=0)
        turns = (rates[:-1] + rates[1:]) * steps / 2
        joints = Trajectory(times, np.cumsum(np.vstack((start[ANGLES], turns)), axis=0), rates)
        end = end_state(c, start, joints)
        if not PRECISION < (miss := np.abs(goal - end).max()) < 1:
            break
        pushes += (inverse @ (goal - end)).reshape(-1, 3)
    return joints if miss < _GOOD_ENOUGH else None


def end_state(c: Constants, start: Array, joints: Trajectory) -> Array:
    """The whole state in which the exact integrator ends."""
    board = JointSignal(joints).play(c, joints.times[[0, -1]], with_momentum(c, start))[-1]
    end = np.hstack((board, joints.positions[-1], joints.velocities[-1]))
    end[SPEED] -= recoil(c, end[JOINTS])
    return end


def exact_plan(joints: Trajectory, unit: float, request: Request) -> Plan:
    """The plan in which one unit of the joints' time lasts `unit` seconds."""
    trajectory = _in_seconds(joints, unit)
    return Plan(trajectory, _ride(trajectory, _row_times(trajectory), request))


def predicted_plan(stages: Array, scale: Scale, request: Request) -> Plan:
    """A plan whose ride is only as good as the optimiser's steps, which is enough to track."""
    knots = _knots(stages)
    trajectory = _in_seconds(Trajectory(knots, stages[:, ANGLES], stages[:, RATES]), scale.time)
    states = stages[:, :STATES] * scale.state
    states[:, POSE] = [request.pose.then(State(*pose))[:3] for pose in states[:, POSE]]
    states[:, SPEED] += recoil(Constants.of(request.board), states[:, JOINTS].T)
    times = _row_times(trajectory)
    rows = CubicSpline(trajectory.times, states[:, :4])(times)
    return Plan(
        trajectory, record(JointSignal(trajectory), request.board, request.ground, times, rows)
    )


def overload(plan: Plan, request: Request) -> float:
    """How many times too fast an exact plan is for its limits, also between its rows."""
    ride, limits = plan.ride, request.limits
    # A row at a knot has the loads just after it; those just before it may be higher.
    before = _ride(plan.trajectory, np.append(0, ride.times[1:] - 1e-9), request)
    squares = (
        max(ride.peak_torque, before.peak_torque) / limits.torque,
        max(ride.peak_grip, before.peak_grip) / request.ground.grip,
        np.abs(plan.trajectory.sample(before.times, 2)[:, :2]).max() / limits.platform_acceleration,
    )
    top = limits.speed if abs(request.start[SPEED]) <= limits.speed else math.inf
    speeds = np.abs(ride.rates).max() / limits.rate, ride.speed.max() / top
    wide = (np.abs(ride.angles).max(axis=0) > limits.angles).any()
    return float(1.001 * max(math.sqrt(max(squares)), *speeds, 1.01 * wide))


def _knots(stages: Array) -> Array:
    return np.append(0, np.cumsum(stages[:-1, DT]))


def _ride(trajectory: Trajectory, times: Array, request: Request) -> Ride:
    signal, c = JointSignal(trajectory), Constants.of(request.board)
    states = signal.play(c, times, with_momentum(c, request.start))
    return record(signal, request.board, request.ground, times, states)


def _in_seconds(joints: Trajectory, unit: float) -> Trajectory:
    rates = joints.velocities / unit
    rates[-1] = 0
    return Trajectory(joints.times * unit, joints.positions, rates)


def _row_times(trajectory: Trajectory) -> Array:
    """Every knot is a row, so that the rows alone give the same motion again."""
    return between_knots(trajectory, math.ceil(np.diff(trajectory.times).max() / TICK))
