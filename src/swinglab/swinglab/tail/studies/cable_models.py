"""How far the MIT project's motor model is from the two cable models that it gave up.

Both are built from the motor model's own body, and have two opposed tendons for each of its links.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.tail import Tail
from swinglab.tail.model.tendons import MAX_TENDONS, Tendons
from swinglab.tail.simulation.rollout import simulate

_OFFSET = 0.04  # of a cable from the tail's axis, as a share of the tail's length
_DISKS = 3  # for each link of the motor model; odd, so that one lies at the link's middle
_SPRING = 0.5  # of a section of disks, as a share of the motor's torque limit for each radian
_FRICTIONS = (0.0, 0.1)
_DRIVES, _PERIOD, _ROUNDS = 64, 0.02, 3
_TORQUE_SHARE, _TORQUE_TIMES, _TORQUE_DURATION = 0.25, np.arange(15) / 10, 1.5
_BEND, _POSE_TIMES, _POSE_DURATION = 0.5, np.arange(4.0), 5.0
_TARGET_TIMES = np.arange(16) / 5
"""Targets lie between the poses too, because a cable's length is not linear in the angles."""
_SHORTEST_STEP = 1e-6


@dataclass(frozen=True)
class CableComparison:
    """One cable model against the motor model. Gaps are between the tips, over the drives (m)."""

    model: str
    friction: float
    links: int
    tendons: int
    step: float
    torque_travel: float  # the median of how far the motor model's tip gets from its start
    median_torque_gap: float  # of the largest gap during each history of torques
    largest_torque_gap: float
    pose_travel: float
    median_pose_gap: float  # of the largest gap while both are sent through the same poses
    largest_pose_gap: float
    median_final_gap: float  # when the last pose has been held
    seconds: float  # of one core, for each simulated second of one rollout in a batch
    motor_seconds: float


def why_no_cable_models(tail: Tail) -> str:
    """Why this tail cannot stand for the motor model; empty if it can."""
    if tail.tendons.count or not tail.links.torque.all():
        return "the cable models are built from a tail with a motor at each joint and no tendons"
    if 2 * tail.size > MAX_TENDONS:
        return f"the cable models are built from a tail of up to {MAX_TENDONS // 2} links"
    return ""


def _sections(size: int, pieces: int) -> Array:
    """By joint of a cable model, how much of each of the motor model's joint angles it takes."""
    nearest = np.minimum((np.arange(size * pieces) + pieces // 2) // pieces, size - 1)
    belongs = nearest[:, None] == np.arange(size)
    belongs[size * pieces - pieces // 2 :] = False  # No cable passes the last link's middle.
    return np.asarray(belongs / belongs.sum(axis=0))


def cable_model(motors: Tail, pieces: int, friction: float) -> Tail:
    """The same body with each link cut into `pieces`, and with winches as stiff as its servos."""
    links, offset = motors.links, _OFFSET * motors.length
    # Joints in series are each as many times stiffer than their whole section as there are of them.
    shares = _sections(motors.size, pieces)
    shares[~shares.any(axis=1), -1] = shares[:, -1].max()
    in_series = np.divide(1, shares, out=np.zeros_like(shares), where=shares > 0)
    stiffness = links.kp.mean() / offset**2
    tendons = Tendons(
        ends=tuple(np.repeat(pieces * np.arange(motors.size) + pieces // 2 + 1, 2)),
        y=(1.0, -1.0) * motors.size,
        tension_limits=(2 * links.torque.max() / offset,) * (2 * motors.size),
        friction=friction,
        cable_stiffness=2 * stiffness,
        servo_stiffness=2 * stiffness * Tendons.spool_radius**2,
    )
    rods = np.array(motors.masses or motors.density * links.length)
    tail = Tail(
        lengths=tuple(np.repeat(links.length / pieces, pieces)),
        torque_limits=(0.0,) * (pieces * motors.size),
        masses=tuple(np.repeat(rods / pieces, pieces)),
        link_radius=offset,
        payload=motors.payload,
        mount_angle=motors.mount_angle,
        plane=motors.plane,
        gravity=motors.gravity,
        joint_limit=motors.joint_limit / pieces,
        springs=tuple(in_series @ links.spring),
        dampings=tuple(in_series @ (links.damping + links.back_emf)),
        step=_SHORTEST_STEP,
        tendons=tendons,
    )
    return replace(tail, step=tail.cables.longest_step(motors.step))


def as_tensions(cabled: Tail, torques: Array) -> Array:
    """The drive's values under which a straight tail's cables give the motor model's torques."""
    own = -np.diff(torques, axis=1, append=0) / cabled.link_radius  # less those of longer tendons
    pulls = np.stack((own, -own), axis=2).clip(0).reshape(len(own), -1, own.shape[2])
    return np.pad(pulls, ((0, 0), (cabled.dof, 0), (0, 0)))


def _through(tail: Tail, poses: Array) -> Drive:
    """Servo targets that pause at each pose. Poses are by time, joint and rollout."""
    path = CubicHermiteSpline(_POSE_TIMES, poses, 0 * poses)(_TARGET_TIMES)
    targets = np.apply_along_axis(tail.holding_targets, 1, path)
    rates = np.gradient(targets, _TARGET_TIMES, axis=0)
    rates[np.isin(_TARGET_TIMES, _POSE_TIMES)] = 0
    return Drive(_TARGET_TIMES, targets, rates)


def _tips(tail: Tail, drive: Drive, duration: float) -> Array:
    motion = simulate(tail, drive, duration, period=_PERIOD, workers=1)
    return np.asarray(motion.require_stable().tip)


def _travel(tips: Array) -> float:
    return float(np.median(abs(tips - tips[0]).max(axis=0)))


def _seconds(tail: Tail, drive: Drive) -> float:
    rounds = []
    for _ in range(_ROUNDS):
        began = time.thread_time()
        simulate(tail, drive, _POSE_DURATION, period=_POSE_DURATION, workers=1)
        rounds.append(time.thread_time() - began)
    return min(rounds) / _POSE_DURATION / _DRIVES


def compare_cables(tail: Tail, seed: int = 0) -> Iterator[CableComparison]:
    """Give the motor model and each cable model the same torques, and then the same poses.

    Raises:
        InputError: If the tail cannot stand for the motor model.
    """
    if reason := why_no_cable_models(tail):
        raise InputError(reason)
    step = _PERIOD / math.ceil(_PERIOD / tail.step - 1e-9)  # so that all are sampled together
    plain = replace(
        tail, axes=1, mount_angle=-math.pi / 2, lower_limits=(), upper_limits=(), step=step
    )
    sprung = replace(plain, springs=tuple(plain.links.spring + _SPRING * plain.links.torque))
    random = np.random.default_rng(seed)
    shares = random.uniform(-1, 1, (len(_TORQUE_TIMES), tail.size, _DRIVES))
    torques = _TORQUE_SHARE * shares * tail.links.torque[:, None]
    poses = random.uniform(-1, 1, (len(_POSE_TIMES), tail.size, _DRIVES))
    poses *= min(_BEND, tail.joint_limit) * (_POSE_TIMES > 0)[:, None, None]
    for name, motors, pieces in (("hooked", plain, 1), ("disks", sprung, _DISKS)):
        pushed = _tips(motors, Drive(_TORQUE_TIMES, torques), _TORQUE_DURATION)
        targets = _through(motors, poses)
        posed, motor_seconds = _tips(motors, targets, _POSE_DURATION), _seconds(motors, targets)
        models = [cable_model(motors, pieces, friction) for friction in _FRICTIONS]
        tensions = Drive(_TORQUE_TIMES, as_tensions(models[0], torques))
        winding = _through(models[0], _sections(tail.size, pieces) @ poses)
        for cabled in models:
            torque_gaps = abs(_tips(cabled, tensions, _TORQUE_DURATION) - pushed).max(axis=0)
            pose_gaps = abs(_tips(cabled, winding, _POSE_DURATION) - posed)
            yield CableComparison(
                name,
                cabled.tendons.friction,
                cabled.size,
                cabled.tendons.count,
                cabled.step,
                _travel(pushed),
                float(np.median(torque_gaps)),
                float(torque_gaps.max()),
                _travel(posed),
                float(np.median(pose_gaps.max(axis=0))),
                float(pose_gaps.max()),
                float(np.median(pose_gaps[-1])),
                _seconds(cabled, winding),
                motor_seconds,
            )
