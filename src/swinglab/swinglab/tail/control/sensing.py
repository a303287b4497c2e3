"""What a real tail is told and what it measures: its driven columns, and perhaps its tip.

Without tendons the driven columns are all the joints, and the tip follows from them. With tendons
they are the joints that have motors, and the winches. Nothing measures the passive joints.
"""

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.tail.model.tail import Tail, link_frames
from swinglab.tail.settings import TailParameters
from swinglab.tail.simulation.motion import Motion
from swinglab.trajectory import SAME_MOMENT, Trajectory

TIP_NOISE = 0.0025
"""The noise that a sighting of the tip is taken to have along each axis, in tail lengths."""
_REACH = 1.1
"""How far from the base the tip may be seen, in tail lengths."""
_CLOSEST = 0.005
"""The least time between two points of a command (s)."""


def driven_names(settings: TailParameters) -> list[str]:
    """The names of the joints and winches that are commanded and measured."""
    names = settings.input_names
    return [names[column] for column in settings.tail.driven]


def in_all_columns(tail: Tail, values: Array) -> Array:
    """Values of the driven columns, along the last axis, with zeros for the passive joints."""
    if values.shape[-1] != len(tail.driven):
        return values
    wide = np.zeros((*values.shape[:-1], tail.inputs))
    wide[..., tail.driven] = values
    return wide


def widened(tail: Tail, command: Trajectory) -> Trajectory:
    """A command to the driven columns as one to all. Any other is returned as it is."""
    if command.positions.shape[1] == tail.inputs:
        return command
    values = (in_all_columns(tail, each) for each in (command.positions, command.velocities))
    return Trajectory(command.times, *values)


def narrowed(tail: Tail, command: Trajectory) -> Trajectory:
    """The driven columns of a command to all."""
    driven = tail.driven
    return Trajectory(command.times, command.positions[:, driven], command.velocities[:, driven])


def spliced(old: Trajectory, new: Trajectory, start: float, past: float) -> Trajectory:
    """The old motion for `past` seconds up to `start`, and the new one's points after that."""
    inside = (old.times > start - past + SAME_MOMENT) & (old.times < start - SAME_MOMENT)
    before = np.concatenate(([start - past], old.times[inside], [start]))
    after = new.times > start + _CLOSEST
    return Trajectory(
        np.append(before, new.times[after]),
        np.vstack((old.sample(before), new.positions[after])),
        np.vstack((old.sample(before, 1), new.velocities[after])),
    )


def readings(motion: Motion, samples: slice = slice(None)) -> Array:
    """What noise-free encoders would read, by sample, driven column and any rollout (rad)."""
    if motion.winches is None:
        return motion.angles[samples]
    both = np.concatenate((motion.angles[samples], motion.winches[samples]), axis=1)
    return np.asarray(both[:, motion.tail.driven])


def felt_tensions(tail: Tail, measured: Array, targets: Array) -> Array:
    """The cables' tensions, by how far their winches lag their targets (N).

    Both arguments have the winches last along their last axis.
    """
    tendons = tail.tendons
    lag = targets[..., -tendons.count :] - measured[..., -tendons.count :]
    return np.asarray(lag * tendons.servo_stiffness / tendons.spool_radius)


def tip_jacobian(tail: Tail, angles: Array) -> tuple[Array, Array]:
    """The tip's place (m) and its derivative by each joint angle. A planar tail's have no z."""
    directions, axes = map(np.array, zip(*link_frames(tail, angles), strict=True))
    arms = np.cumsum((tail.links.length[:, None] * directions)[::-1], axis=0)[::-1]
    jacobian = np.cross(axes, arms[:, None]).reshape(tail.dof, 3).T
    return arms[0, : tail.axes + 1], jacobian[: tail.axes + 1]


def is_within_reach(tail: Tail, place: Array) -> bool:
    """Whether a sighting can be of this tail's tip. One in other units or with a NaN cannot."""
    return bool(np.linalg.norm(place) <= _REACH * tail.length)


def require_joint_sensors(tail: Tail, job: str) -> None:
    if tail.tendons.count:
        raise InfeasibleError(
            f"{job} needs the angle of every joint, but a tail with tendons measures only its "
            "winches and its motors"
        )
