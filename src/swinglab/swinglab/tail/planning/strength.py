"""Bounds that show, before any search, that the motors cannot do a task.

Each is generous: a task that passes them may still be too hard.
"""

import numpy as np
from scipy.optimize import minimize

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.grips import Grip, Suspend, Wrap, hook
from swinglab.tail.planning.tasks import Pose, Reach, Strike, Task
from swinglab.tail.planning.winches.holding import holding_rests
from swinglab.tail.planning.winches.measures import joint_strengths


def require_strength(task: Task, tail: Tail, start: Array) -> None:
    """Raise an InfeasibleError that says what the motors lack."""
    if tail.tendons.count and isinstance(task, Reach | Pose):
        holding_rests(task, tail)
    elif isinstance(task, Reach):
        _require_hold(tail, task.point, task.tolerance)
        _require_lift(task, tail, start, task.ready_time, task.tolerance, 0.0)
    elif isinstance(task, Strike):
        _require_lift(task, tail, start, task.duration, task.tolerance, task.speed)
        fastest = (tail.speed_limit + 1) * tail.axes * np.cumsum(tail.lengths[::-1]).sum()
        limited = tail.speed_limit and tail.links.torque.all() and not tail.tendons.count
        if limited and task.speed > fastest:
            raise InfeasibleError(
                f"the motors are too slow: at their speed_limit the tip makes {fastest:.3g} m/s "
                f"at most, not {task.speed:g} m/s"
            )
    elif isinstance(task, Grip):
        _require_grip(task, tail)
        slack = tail.length - np.linalg.norm(task.point)
        _require_lift(task, tail, start, task.ready_time, slack, 0.0)


def _require_grip(task: Grip, tail: Tail) -> None:
    """Friction can multiply a grip, so only a load that is far beyond the hook is refused."""
    load = task.pull if isinstance(task, Wrap) else 0.0
    if isinstance(task, Suspend):
        load = tail.plane_gravity * task.body_mass
    resting, _ = hook(tail, task.radius)
    links = tail.links[resting:].view(np.recarray)
    needed = load * (task.radius + links.radius.min())
    available = (joint_strengths(tail, bent=True)[resting:] + np.pi * links.spring).sum()
    if needed > 2 * available:
        raise InfeasibleError(
            f"the motors are too weak: a load of {load:.3g} N opens the hook with "
            f"{needed:.3g} N m, and its joints together give {available:.3g} N m"
        )


def _least_moment(tail: Tail, target: Array, slack: float, direction: Array) -> float:
    """A lower bound on the first moment of mass along a direction, with the tip near a target.

    It is the dual of hanging a chain between the base and the target: any multiplier gives a bound.
    """
    links = tail.links

    def loss(pull: Array) -> float:
        each = np.outer(links.length, pull) - np.outer(links.carried, direction)
        total = np.linalg.norm(each, axis=1).sum()
        return float(total - pull @ target + slack * np.linalg.norm(pull))

    return -float(minimize(loss, links.mass.sum() / 2 * direction, options={"maxiter": 30}).fun)


def _require_hold(tail: Tail, target: Array, slack: float) -> None:
    """The first joint bears the whole tail's weight, wherever the other links are."""
    level = np.cross(tail.lift, np.cross(target, tail.lift))
    if level.any() and not tail.links.spring[0] and not tail.spatial:
        moment = _least_moment(tail, target, slack, level / np.linalg.norm(level))
        if (needed := tail.gravity * moment) > (most := tail.links.torque[0]):
            raise InfeasibleError(
                f"the motors are too weak: holding the tip there takes {needed:.3g} N m or more at "
                f"the first joint, whose limit is {most:g} N m"
            )


def _require_lift(
    task: Reach | Strike | Grip, tail: Tail, start: Array, time: float, slack: float, speed: float
) -> None:
    """Against its own friction, a motor gives the most power at half of its top speed."""
    joints, torque = tail.joints, np.repeat(joint_strengths(tail, bent=True), tail.axes)
    driven = torque > 0
    damping = (joints.damping + (1 - joints.load) * joints.back_emf)[driven]
    if not damping.all() or (start != tail.within_stops(start)).any():
        return
    net = (1 - joints.load) * task.torque_share * torque - joints.dry
    torques = np.maximum(net, 0)[driven]
    fastest = np.inf if tail.tendons.count else tail.speed_limit or np.inf
    rates = np.minimum(torques / damping / 4, fastest)
    available = time * torques @ rates + joints.spring @ start**2 / 2
    present = tail.links.carried @ (np.diff(tail.places(start), axis=0) @ tail.lift / tail.lengths)
    last = tail.links[-1]
    needed = _least_moment(tail, task.point, slack, tail.lift) - present
    needed += (last.mass + 3 * tail.payload) / 4 * speed**2 / 2
    if needed > available:
        raise InfeasibleError(
            f"the motors are too weak: the {task.kind} takes {needed:.3g} J or more, and in "
            f"{time:g} s they can give {available:.3g} J at most"
        )
