"""The gentle motion on which a tail is identified, and the watch that is kept on it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.parameters import checked
from swinglab.tail.control.execution import StrayedError
from swinglab.tail.control.sensing import require_joint_sensors
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.geometry import crossing_depth
from swinglab.tail.model.scene import Obstacle, Scene
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import ControllerSearchParameters
from swinglab.tail.simulation.rollout import Rollouts, Variation
from swinglab.trajectory import Trajectory

DURATION = 25.0
MAX_LINKS = 32
"""The fit's time and memory grow with the cube and the square of the number of links."""

_PERIOD = 0.025
_LEAD_IN, _RAMP, _REST = 0.3, 1.5, 0.5
"""Seconds: to join the present targets, to fade the motion in or out, and to come to rest."""
_CURL = 8.0
"""The first seconds, in which the tail curls to either side so slowly that only weight counts."""
_SWAY_BAND, _SHAKE_BAND = (0.12, 0.9), (1.0, 6.0)
"""In Hz. Swaying shows mass and friction. Shaking shows inertia, damping and delay."""
_BURST_PERIOD = 4.3
_WIDEST_SWAY, _WIDEST_SHAKE = 0.7, 0.25
_LEAST_MOTION = 0.03
"""The amplitude below which a motion is lost in the gears' play (rad)."""
_FASTEST = 4.0
"""In rad/s, unless half of the servo's own top speed is less."""
_TORQUE_SHARE = 0.65
"""Of the torque that a motor has left once it holds the starting pose."""
_SWAY_SHARE = 0.7
"""The part of the planned space that swaying may use."""
_SHAKE_SHARE = 0.6
"""The part of the allowed torque and speed that shaking may use."""
_PLANNED_SPACE, _GUARDED_SPACE = 0.75, 0.9
"""The shares of the clear space that the motion is planned to use, and at which it is stopped."""
_OBSTACLE_MARGIN = 0.05
"""As a share of the tail's length."""
_SHRINK = 0.85
_LATENESS = 0.15
"""The seconds by which a tail may lead or trail the motion, and still count as following it."""
_LEAST_TOLERANCE, _TOLERANCE_SHARE, _UNSTATED_FRICTION = 0.04, 0.25, 0.15
"""A joint may stray by this angle (rad), plus this share of its amplitude, plus the error at which
its servo gives this share of its torque."""
_POSSIBLE_TAILS = Variation(mass=np.tile([1.0, 1.3, 1.0], 2), gain=np.tile([1.0, 0.7, 10.0], 2))
"""The stated tail, a heavy and soft one, and a stiff one: first in motion, and then left alone."""


def require_identifiable(tail: Tail) -> None:
    require_joint_sensors(tail, "identify")
    if not tail.links.kp.any():
        raise InfeasibleError("every joint is passive, so no servo can move the tail")
    if tail.size > MAX_LINKS:
        raise InfeasibleError(f"identify takes up to {MAX_LINKS} links, not {tail.size}")


class _Response(NamedTuple):
    """The angles by time, joint and possible tail, and the stated tail's peaks for each joint.

    `effort` is the share that a motor uses of the torque that it has to spare at the start.
    """

    angles: Array
    speed: Array
    effort: Array


class Excitation:
    """A slow curl to either side, and then sums of sines that differ for each servo.

    They are made as large as the limits allow on the stated tail. They also keep a tail that is
    heavier and softer, or ten times as stiff, within its ranges and the clear space.

    Args:
        tail: The tail as far as it is known.
        start: The angles in which it rests (rad).
        targets: The servos' present targets (rad), or None for those that hold that pose.
        clear_space: How far any point of the tail may move (m), or 0 for its length.
        obstacles: What it must also keep away from.
        seed: Chooses the frequencies and the phases.

    Attributes:
        trajectory: The servos' targets. They end at rest, where they began.

    Raises:
        InfeasibleError: If the limits leave no room for a useful motion.
    """

    def __init__(
        self,
        tail: Tail,
        start: Array,
        targets: Array | None = None,
        clear_space: float = 0.0,
        obstacles: Sequence[Obstacle] = (),
        seed: int = 0,
    ) -> None:
        require_identifiable(tail)
        Scene(tuple(obstacles)).require_fit(tail, start)
        self.tail, self.start, self._obstacles = tail, start, obstacles
        self.clear_space = checked("clear_space", clear_space, "m", at_least=0)
        self.clear_space = self.clear_space or tail.length
        joints, self._home = tail.joints, tail.places(start)
        held = tail.holding_targets(start) if targets is None else targets
        self._held = np.clip(held, joints.least_target, joints.most_target)
        self._driven = np.asarray(joints.kp > 0)
        self._levers = np.cumsum(tail.lengths[::-1])[::-1] * (tail.links.kp > 0)
        self._times = np.linspace(0, DURATION, round(DURATION / _PERIOD) + 1)
        self._margin = min(_OBSTACLE_MARGIN * tail.length, self._gap(self._home[None]) / 2)
        top_speed = servo.free_speed if (servo := tail.geared_servo) else tail.speed_limit
        self._fastest = min(_FASTEST, top_speed / 2 or math.inf)
        random = np.random.default_rng(seed)
        curl = self._largest(self._curl(), least=_LEAST_MOTION / self._driven.sum())[0]
        later = _fade(self._times - _CURL + _RAMP)
        _, targets, response = self._largest(
            later * self._sway(random), later * self._shake(random), curl
        )
        moving = self._times >= _LEAD_IN
        self.trajectory = Trajectory(
            self._times[moving], targets[moving], self._rates(targets)[moving]
        )
        self._set_corridor(targets, response)

    def require_rest(self, angles: Array, rates: Array, limits: ControllerSearchParameters) -> None:
        """Refuse a tail that moves, or has left the pose for which this was designed."""
        moved = abs(angles - self.start) > limits.start_tolerance
        if (moving := moved | (abs(rates) > limits.rest_rate)).any():
            name = limits.joint_names[moving.argmax()]
            raise InfeasibleError(f"identify starts from rest, but {name} is moving")

    def carried_on(self, time: float, seen_at: float, seen: Array) -> Array:
        """Where the joints should be at `time`, given that they were at `seen` at `seen_at`."""
        now, then = self.trajectory.sample([time, seen_at])
        return self.tail.within_stops(seen + now - then)

    def check(self, time: float, angles: Array) -> None:
        """Raise a StrayedError if the tail does not follow, or comes too near to anything."""
        row = min(max(round(time / _PERIOD), 0), len(self._times) - 1)
        errors = np.maximum(self._lowest[row] - angles, angles - self._highest[row])
        excess = np.where(self._driven, errors - self._tolerance, -math.inf)
        joint, places = excess.argmax(), self.tail.places(angles)[None]
        if excess[joint] > 0:
            problem = (
                f"{self.tail.joint_names[joint]} was {errors[joint]:.2f} rad from the motion, "
                "so it does not follow its targets"
            )
        elif self._reach(places) > _GUARDED_SPACE * self.clear_space:
            problem = f"the tail was about to leave the clear space of {self.clear_space:g} m"
        elif self._gap(places) < self._margin / 2:
            problem = "the tail was about to touch an obstacle"
        else:
            return
        raise StrayedError(f"at {time:.2f} s {problem}", float(errors[joint]))

    def _sines(self, random: np.random.Generator, band: tuple[float, float], count: int) -> Array:
        """For each joint, sines of equal top speed across a band. Their sum peaks at 1."""
        shape = self.tail.dof, count
        places = (np.arange(count) + random.random(shape)) / count
        frequencies = band[0] * (band[1] / band[0]) ** places
        phases = math.tau * (self._times[:, None, None] * frequencies + random.random(shape))
        signal = (np.sin(phases) / frequencies).sum(axis=2)
        return np.asarray(self._driven * signal / abs(signal).max(axis=0))

    def _curl(self) -> Array:
        """Every joint bends alike. A spatial tail's tip draws a figure of eight."""
        tail = self.tail
        turn = math.tau * np.clip((self._times - _LEAD_IN) / (_CURL - _LEAD_IN), 0, 1)
        waves = np.sin(np.outer(turn, np.tile(np.arange(1, tail.axes + 1), tail.size)))
        size = min(_PLANNED_SPACE * self.clear_space / self._levers.sum(), _WIDEST_SWAY)
        return np.asarray(size * waves * self._driven)

    def _sway(self, random: np.random.Generator) -> Array:
        """Every joint turns far, but they partly cancel, so that the tip needs less room."""
        tail, room = self.tail, _PLANNED_SPACE * self.clear_space
        size = _WIDEST_SWAY * min(1.0, 2 * self.clear_space / tail.length)
        sway = size * self._sines(random, _SWAY_BAND, 4)
        levers = self._levers
        for axis in range(tail.axes):
            joints = sway[:, axis :: tail.axes]
            swing, most = joints @ levers, _SWAY_SHARE * room / math.sqrt(tail.axes)
            excess = swing - most * np.tanh(swing / most)
            joints -= np.outer(excess, levers) / (levers @ levers)
        return sway

    def _shake(self, random: np.random.Generator) -> Array:
        """Bursts, between which the joints sway slowly enough to stick."""
        bursts = np.sin(math.pi * self._times / _BURST_PERIOD) ** 2
        signal = self._sines(random, _SHAKE_BAND, 4) * np.minimum(1.5 * bursts, 1)[:, None]
        sizes = np.full(self.tail.dof, 0.1 * _WIDEST_SHAKE)
        for _ in range(3):
            use = np.maximum(*self._use(self._respond(self._targets(signal * sizes))))
            growth = np.clip(_SHAKE_SHARE / np.maximum(use, 1e-9), 0.1, 4)
            sizes = np.minimum(sizes * growth, _WIDEST_SHAKE)
        return np.asarray(signal * sizes)

    def _largest(
        self,
        wide: Array,
        fine: Array | float = 0.0,
        fixed: Array | float = 0.0,
        least: float = _LEAST_MOTION,
    ) -> tuple[Array, Array, _Response]:
        """Shrink a sum of signals until it keeps within every limit: `wide` most, and `fixed` not.

        Returns that sum, its targets, and the response to them.
        """
        problem = f"the clear space of {self.clear_space:g} m"
        while abs(wide + fine).max() >= least:
            targets = self._targets(signal := wide + fine + fixed)
            response = self._respond(targets)
            if not (problem := self._broken_limit(response)):
                return signal, targets, response
            wide, fine = _SHRINK * wide, math.sqrt(_SHRINK) * fine
        raise InfeasibleError(f"the tail cannot move enough to be identified, because of {problem}")

    def _targets(self, signal: Array) -> Array:
        """Fade a signal in and out. Near an end of a joint's range, its middle moves inward."""
        least, most = self.tail.joints.least_target, self.tail.joints.most_target
        margin = np.minimum(0.1, 0.15 * (most - least))
        peak = np.maximum(abs(signal).max(axis=0), 1e-12)
        fitting = np.minimum(peak, (most - least) / 2 - margin)
        middle = np.clip(self._held, least + margin + fitting, most - margin - fitting)
        inside = np.minimum(self._times - _LEAD_IN - _PERIOD, DURATION - _REST - self._times)
        away = middle - self._held + signal * fitting / peak
        return np.asarray(self._held + _fade(inside) * away * self._driven)

    def _rates(self, targets: Array) -> Array:
        """A target that is at rest on one side of a point has no rate there."""
        steps = np.diff(targets, axis=0, prepend=targets[:1], append=targets[-1:]) / _PERIOD
        return np.where(steps[1:] * steps[:-1] != 0, (steps[1:] + steps[:-1]) / 2, 0.0)

    def _respond(self, targets: Array) -> _Response:
        """What a signal adds to the motion that each possible tail would make without it."""
        tail, moved = self.tail, np.repeat([1.0, 0.0], 3)
        values = self._held[:, None] + (targets - self._held)[..., None] * moved
        drive_rates = self._rates(targets)
        drive = Drive(self._times, values, drive_rates[..., None] * moved)
        stride = math.ceil(_PERIOD / tail.step)
        motion = Rollouts(
            tail,
            self.start,
            0 * self.start,
            count=len(moved),
            variation=_POSSIBLE_TAILS,
            step=_PERIOD / stride,
            workers=1,
        ).advance(drive, stride * (len(targets) - 1), stride)
        stable = ~np.logical_or(*np.split(motion.diverged, 2))
        if not stable[0]:
            raise InfeasibleError("the stated tail diverges in simulation: lower tail.step")
        angles, resting = (half[..., stable] for half in np.split(motion.angles, 2, axis=2))
        torques, holding = abs(motion.torques[..., 0]), abs(motion.torques[..., 3])
        spare = np.maximum(tail.joints.torque - holding[-1], 1e-9)
        rates = np.maximum(abs(motion.rates[..., 0] - motion.rates[..., 3]), abs(drive_rates))
        return _Response(
            self.start[:, None] + angles - resting,
            self._driven * rates.max(axis=0),
            (torques - holding).max(axis=0) / spare,
        )

    def _use(self, response: _Response) -> tuple[Array, Array]:
        """The shares of its allowed torque and speed that each motor uses."""
        return response.effort / _TORQUE_SHARE, response.speed / self._fastest

    def _broken_limit(self, response: _Response) -> str:
        tail, (torque, speed) = self.tail, self._use(response)
        poses = np.moveaxis(response.angles, 2, 1).reshape(-1, tail.dof)
        places = tail.places(poses, axis=1)
        pressed = abs(self.start - tail.within_stops(self.start)) + _LEAST_MOTION
        if self._reach(places) > _PLANNED_SPACE * self.clear_space:
            return f"the clear space of {self.clear_space:g} m"
        if torque.max() > 1:
            return f"the torque of {tail.joint_names[torque.argmax()]}"
        if speed.max() > 1:
            return f"the speed of {tail.joint_names[speed.argmax()]}"
        if (abs(poses - tail.within_stops(poses)) > pressed).any():
            return "the joints' ranges"
        if self._gap(places) < self._margin:
            return "an obstacle"
        return "its own links" if crossing_depth(tail, places[..., None]).any() else ""

    def _reach(self, places: Array) -> float:
        """The furthest that any point is from where it started (m)."""
        return float(np.linalg.norm(places - self._home, axis=-1).max())

    def _gap(self, places: Array) -> float:
        """The least gap between any link and any obstacle (m)."""
        distances = (each.nearest(places - each.point)[1] for each in self._obstacles)
        radii = self.tail.links.radius
        return min((float((each - radii).min()) for each in distances), default=math.inf)

    def _set_corridor(self, targets: Array, response: _Response) -> None:
        """The angles that any of the possible tails has at about each time."""
        window = 2 * round(_LATENESS / _PERIOD) + 1
        self._lowest = minimum_filter1d(response.angles.min(axis=2), window, axis=0)
        self._highest = maximum_filter1d(response.angles.max(axis=2), window, axis=0)
        amplitude = abs(targets - self._held).max(axis=0)
        joints = self.tail.joints
        sticking = _UNSTATED_FRICTION * joints.torque / np.where(self._driven, joints.kp, 1)
        self._tolerance = _LEAST_TOLERANCE + _TOLERANCE_SHARE * amplitude + sticking


def _fade(times: Array) -> Array:
    """A column that rises smoothly from 0 at the time 0, to 1."""
    return np.asarray(np.sin(math.pi / 2 * np.clip(times / _RAMP, 0, 1))[:, None] ** 2)
