"""A user's planner: only its joints' motion is taken, and the model says where that leads."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from swinglab.errors import InfeasibleError, InputError, SwinglabError, brief
from swinglab.snakeboard.maps.occupancy import nearest_obstacle
from swinglab.snakeboard.model.board import Ground, State
from swinglab.snakeboard.model.equations import Constants
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.model.scale import Scale
from swinglab.snakeboard.model.step import ANGLES, RATES, with_momentum
from swinglab.snakeboard.planning.plan import MAX_DURATION, Plan, Planner, Request
from swinglab.snakeboard.planning.shaping import CENTRED, TICK, between_knots, centring, chained
from swinglab.snakeboard.plugins.loading import load
from swinglab.snakeboard.plugins.process import PluginError, PluginProcess
from swinglab.snakeboard.simulation.open_loop import record, warm_up
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class AcceptanceTuning:
    """What a user's plan must keep to. Lengths and speeds are in the board's own units."""

    distance: float = 0.1
    """How near to the goal it must end. Feedback and further plans make up the rest."""
    turn: float = 0.1
    """The same for the heading (rad)."""
    speed: float = 0.05
    """How slow the board must be at its end."""
    reserve: float = 1.15
    """A plan that is too fast is played this many times slower than the limits ask for."""
    slack: float = 1.25
    """A plan whose limits had been lowered for feedback may be this many times too fast."""


TUNING = AcceptanceTuning()


def own_planner(name: str, timeout: float) -> Planner:
    """The planner of this name, with its plans checked. `timeout` bounds each of them (s)."""
    found, label = load("planner", name), f"the planner {name}"
    if not isinstance(found, Planner):
        if not callable(found):
            raise InputError(f"{label} is {brief(found)}, not a function or a Planner")
        found = Planner(found)
    plan = partial(_plan, found, label, timeout)
    return dataclasses.replace(found, plan=plan, keeps_all_limits=True)


def _plan(planner: Planner, label: str, timeout: float, request: Request) -> Plan:
    if not (planner.starts_in_motion or request.at_rest):
        raise PluginError(f"{label} starts only from rest")
    warm_up()  # The fork then has the compiled integrator.
    ask = partial(_ask, planner.plan, request)
    process = PluginProcess(label, ask, timeout, "plugins.planner_timeout")
    try:
        joints = process.call(cancelled=request.cancelled)
    finally:
        process.close()
    try:
        return _accepted(_joined(Trajectory(*joints), request), request, label)
    except SwinglabError as error:
        raise PluginError(f"{label} made a plan that is refused: {error}") from None


def _ask(plan: Callable[[Request], object], request: Request) -> tuple[object, ...]:
    """The plug-in's side, which sends back nothing but numbers."""
    answer = plan(request)
    joints = answer.trajectory if isinstance(answer, Plan) else answer
    if not isinstance(joints, Trajectory):
        raise PluginError(f"returned {brief(answer)}, not a Trajectory")
    return joints.times, joints.positions, joints.velocities


def _joined(joints: Trajectory, request: Request) -> Trajectory:
    """From the joints' state at the start. If it begins centred, they are centred first."""
    if (count := joints.positions.shape[1]) != 3:
        raise InputError(f"it has {count} joints, not 3")
    joints = joints.shifted(-joints.times[0])
    if not TICK <= joints.end <= MAX_DURATION:
        raise InputError(f"it lasts {joints.end:g} s, not {TICK:g} to {MAX_DURATION:g}")
    joints.require_rest_at_end()
    first = np.append(joints.positions[0], joints.velocities[0])
    start = np.append(request.start[ANGLES], request.start[RATES])
    if np.abs(first - start).max() < CENTRED:
        return joints
    if not request.at_rest or np.abs(first).max() >= CENTRED:
        raise InputError(
            f"its first angles and rates are {brief(first.round(3))}, but the joints have "
            f"{brief(start.round(3))}"
        )
    lead = centring(request.start[ANGLES], 0.0, request.board, request.limits)
    return chained([lead, joints]) if lead else joints


def _accepted(joints: Trajectory, request: Request, label: str) -> Plan:
    """A planner may allow for the floor's friction and slope, or leave them to feedback."""
    limits, level = request.limits, Ground(grip=request.ground.grip)
    angles = joints.sample(between_knots(joints))
    widest = np.maximum(np.abs(request.start[ANGLES]) / limits.angles, 1).max()
    slack = 1 + CENTRED if request.strict else TUNING.slack
    if excess := limits.excess(angles, np.zeros(3), slack=(widest * slack, 1)):
        raise InputError(excess)
    plans = {ground: _played(joints, request, ground) for ground in (level, request.ground)}
    ground = min(plans, key=lambda each: _miss(plans[each], request))
    plan = plans[ground]
    load, limit = _overload(plan, request)
    if load > slack:
        if not (request.at_rest and ground == level):
            raise InputError(f"it passes {limit}")
        # From rest on a level floor, the board rides the same track at any pace.
        slower = TUNING.reserve * load
        if joints.end * slower > MAX_DURATION:
            raise InputError(f"within {limit} it would take over {MAX_DURATION:g} s")
        slowed = Trajectory(joints.times * slower, joints.positions, joints.velocities / slower)
        notice = f"{label} made a plan that passes {limit}, so it takes {slower:.3g} times as long"
        plan = dataclasses.replace(_played(slowed, request, ground), notice=notice)
    _require_arrival(plan, request)
    return plan


def _require_arrival(plan: Plan, request: Request) -> None:
    ride, scale = plan.ride, Scale.of(request.board, request.limits)
    if request.floor and request.intrusion(ride) > 0:
        room = request.floor.clearance(np.c_[ride.x, ride.y])
        # A board that is already too near may leave, but may not come any nearer.
        if (tight := room < min(request.board.footprint, room[0] - 1e-3 * scale.length)).any():
            row = int(np.argmax(tight))
            obstacle = nearest_obstacle(request.floor, State(ride.x[row], ride.y[row]))
            raise InfeasibleError(f"it runs into {obstacle}")
    request.require_passed(plan)
    if _miss(plan, request) > 1:
        x, y, turn, _ = ride.final.seen_from(request.goal)
        raise InfeasibleError(
            f"it ends {math.hypot(x, y):.2f} m and {abs(turn):.2f} rad from the goal"
        )
    if ride.speed[-1] > TUNING.speed * scale.speed:
        raise InfeasibleError(f"the board still rolls at {ride.speed[-1]:.2f} m/s at its end")


def _played(joints: Trajectory, request: Request, ground: Ground) -> Plan:
    knots = np.append(joints.times, np.arange(0, joints.end, TICK))
    times = np.sort(knots)[np.append(np.diff(np.sort(knots)) > 1e-6, True)]
    signal, c = JointSignal(joints), Constants.of(request.board, ground)
    states = signal.play(c, times, with_momentum(c, request.start))
    return Plan(joints, record(signal, request.board, ground, times, states))


def _miss(plan: Plan, request: Request) -> float:
    """How far from the goal the plan ends, in tolerances."""
    x, y, turn, _ = plan.ride.final.seen_from(request.goal)
    return max(math.hypot(x, y) / (TUNING.distance * request.board.size), abs(turn) / TUNING.turn)


def _overload(plan: Plan, request: Request) -> tuple[float, str]:
    """How many times too fast the plan is, and for which limit."""
    ride, limits = plan.ride, request.limits
    platforms = np.abs(plan.trajectory.sample(ride.times, 2)[:, :2]).max()
    return max(
        (np.abs(ride.rates).max() / limits.rate, "limits.rate"),
        (ride.speed.max() / max(limits.speed, ride.speed[0]), "limits.speed"),
        (math.sqrt(ride.peak_torque / limits.torque), "limits.torque"),
        (math.sqrt(platforms / limits.platform_acceleration), "limits.platform_acceleration"),
        (math.sqrt(ride.peak_grip / request.ground.grip), "ground.grip"),
    )
