"""The motion that `identify` measures, on a board whose model may still be wrong.

The board first rocks on the spot, with its platforms turned against each other. Its wheels then
allow only a tight circle, whatever its model is, and the filter learns its inertias meanwhile. It
then shuttles along a line through its starting point. The tracker rides both, on a map whose only
free cells are the clear space, so every command ends in a braking that stays inside that space.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.parameters import checked
from swinglab.snakeboard.contract import Command, Gyro, Joints, Odometry
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.ilqr import WIDTH
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Table, weight_row
from swinglab.snakeboard.control.states.base import ControlState, Outcome, Step
from swinglab.snakeboard.control.tuning import Weights
from swinglab.snakeboard.identification.logs import BoardLog
from swinglab.snakeboard.maps.occupancy import FREE, OCCUPIED, Map, nearest_obstacle
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.scale import rotor_swing
from swinglab.snakeboard.model.step import ANGLES, POSE, RATES, SPEED, STATES
from swinglab.snakeboard.planning.shaping import ease, opposed
from swinglab.trajectory import Trajectory


@dataclass(frozen=True)
class ExcitationTuning:
    """Lengths, times and speeds are in the board's own units (see `model.scale`)."""

    usual_room: float = 1.5
    """The clear space reaches this far beyond the board's own circle, unless it is stated."""
    least_room: float = 0.8
    """With less room than this, the board does not set out."""
    edge: float = 0.1
    """It is braked if its circle comes this near to the edge of the clear space."""
    fastest_start: float = 0.3
    """A board that rolls faster is refused, since the space around it is changing."""
    rocking_time: float = 14.0
    shuttle_time: float = 24.0
    least_unit: float = 0.9
    """These two count in units of at least this many seconds, to give a slow sensor time."""
    fade_time: float = 1.5
    """Each part grows from nothing, and shrinks to nothing, in this time."""
    turned_in: float = 0.6
    """The platforms' mean angle while the board rocks, as a share of their limit."""
    waves: tuple[tuple[int, float, float], ...] = (
        (0, 0.15, 2.3),
        (0, 0.05, 6.1),
        (1, 0.15, 1.7),
        (1, 0.05, 5.3),
        (2, 0.5, 1.5),
        (2, 0.05, 3.4),
    )
    """The joint, the share of its range and the frequency of each wave of the rocking."""
    beat: tuple[float, float] = (0.3, 2.0)
    """The same for the rotor during the shuttle. Without it, friction can stall the tracker."""
    stroke: float = 0.45
    """The shuttle goes this share of the room to either side."""
    longest_stroke: float = 0.8
    thrust_share: float = 0.25
    """The shuttle's largest acceleration, as a share of what full strokes give."""
    slowest_frequency: float = 0.25
    top_speed: float = 0.8
    speed_share: float = 0.7
    """The shuttle asks for this share of the top speed at most."""
    rocking_weights: Weights = Weights(0.5, 0.5, 0, 0.3, 10, 2)
    shuttle_weights: Weights = Weights(4, 4, 1, 0.5, 0.4, 0.15, (0.06, 0.06, 0.15))
    beat_weight: float = 3.0


TUNING = ExcitationTuning()
_CELLS = 200
"""The map of the clear space has this many cells a side."""


class Excitation(GoalController):
    """The job that excites the board, brings it to rest and keeps a log. `stop` brakes it.

    Args:
        pilot: Has the board's estimate, and the map if there is one.
        clear_space: The radius that is free around the board's centre (m), or 0 for the usual.

    Raises:
        InputError: If the radius is negative.
        InfeasibleError: If there is too little room, or the board is riding.
    """

    def __init__(self, pilot: Pilot, clear_space: float = 0.0) -> None:
        self._radius = usable_radius(pilot, clear_space)
        self._origin = pilot.estimator.estimate.pose
        super().__init__(pilot)
        self._fence = _disc(self._origin, self._radius)
        room = self._radius - pilot.parameters.board.footprint
        self._exciting = _Exciting(pilot, self._origin, room)
        self._joints: list[Joints] = []
        self._targets: list[Joints] = []
        self._poses: list[Odometry] = []
        self._is_cut_short, self._jump = False, pilot.estimator.jump
        self._phase, self._listeners = "moving", pilot.estimator.listeners
        self._listeners.append(self._hear)
        self._enter(self._exciting, then=partial(self._rest, self._finish))

    @property
    def played(self) -> float:
        """The share of the excitation that is over."""
        return self._exciting.played

    @property
    def log(self) -> BoardLog:
        """All that has been heard."""
        times, angles, _ = map(np.array, zip(*self._joints, strict=True))
        stamps, first = np.unique([each.time for each in self._poses], return_index=True)
        poses = np.array([each.pose for each in self._poses])[first]
        targets = Trajectory(*map(np.array, zip(*self._targets, strict=True)))
        return BoardLog(times, angles, stamps, poses, targets)

    def stop_listening(self) -> None:
        """Call this once when the job has ended, in whatever way."""
        self._listeners.remove(self._hear)

    def _hear(self, reading: Joints | Odometry | Gyro) -> None:
        if isinstance(reading, Odometry):
            self._poses.append(reading)
        elif isinstance(reading, Joints) and self.played:
            if self._joints and reading.time <= self._joints[-1].time:
                return
            time, sent = reading.time, self.pilot.tracker.playing
            self._joints.append(reading)
            self._targets.append(Joints(time, sent.sample(time), sent.sample(time, 1)))

    def stop(self) -> None:
        self._is_cut_short = True
        super().stop()

    def step(self) -> Command | None:
        """The clear space stands in for the map, unless the map has come to show less room."""
        pilot, floor = self.pilot, self.pilot.floor
        edge = TUNING.edge * pilot.scale.length
        is_blocked = floor and floor.clearance(self._origin[:2])[0] < self._radius - edge
        if not self._is_cut_short:
            if floor and is_blocked:
                obstacle = nearest_obstacle(floor, self._origin)
                raise InfeasibleError(f"the map now shows {obstacle}, inside the clear space")
            self._require_inside(edge)
        with pilot.fenced(None if is_blocked else self._fence):
            return super().step()

    def _require_inside(self, edge: float) -> None:
        """A jump of the odometry is left to the guard, which names it."""
        pilot = self.pilot
        distance = math.dist(pilot.estimator.estimate.pose[:2], self._origin[:2])
        reach = distance + pilot.parameters.board.footprint
        if reach > self._radius - edge and pilot.estimator.jump is self._jump:
            raise InfeasibleError(
                f"the board was about to leave its clear space of {self._radius:.2g} m, "
                f"{distance:.2g} m from where it started"
            )


class _Exciting(ControlState):
    """The state that follows the excitation, and the reference that it gives the tracker."""

    def __init__(self, pilot: Pilot, centre: State, room: float) -> None:
        self._pilot, self._centre, scale = pilot, centre, pilot.scale
        push = TUNING.thrust_share * pilot.thrust
        self._top_speed = min(TUNING.top_speed * scale.speed, pilot.top_speed)
        self._stroke = min(TUNING.stroke * room, TUNING.longest_stroke * scale.length)
        frequency = max(math.sqrt(push / self._stroke), TUNING.slowest_frequency / scale.time)
        self._frequency = min(frequency, TUNING.speed_share * self._top_speed / self._stroke)
        longer = max(TUNING.least_unit / scale.time, 1.0)
        self._rocking_time = longer * TUNING.rocking_time
        self._shuttle_time = longer * TUNING.shuttle_time
        self._start: float | None = None
        self._side, self._heading, self.played = 1.0, centre.theta, 0.0
        self._first_angles = np.zeros(3)

    def step(self) -> Step:
        pilot, tracker = self._pilot, self._pilot.tracker
        if self._start is None:
            self._start, self._first_angles = tracker.time - tracker.dt, tracker.state[ANGLES]
            self._side = math.copysign(1.0, self._first_angles[0] - self._first_angles[1])
        age = (tracker.time - self._start) / pilot.scale.time
        self.played = min(age / (self._rocking_time + self._shuttle_time), 1.0)
        if self.played == 1:
            return Outcome.FINISHED
        if age < self._rocking_time:  # The shuttle runs whichever way the board then faces.
            self._heading = tracker.state[2]
        pilot.reference = self
        return tracker.track(self, self._top_speed)

    def table(self, times: Array, state: Array) -> Table:
        assert self._start is not None
        unit, dt = self._pilot.scale.time, times[1] - times[0]
        ages = (np.r_[times, times[-1] + dt] - self._start) / unit
        angles, (way, beat) = self._rocking(ages), self._shuttle(ages - self._rocking_time)
        angles[:, 2] += beat
        rows = np.zeros((len(ages), WIDTH))
        rows[:, POSE] = *self._centre[:2], self._heading
        rows[:, :2] += np.outer(way, (math.cos(self._heading), math.sin(self._heading)))
        rows[:, SPEED], rows[:, ANGLES] = np.gradient(way, dt), angles
        rows[:, RATES] = np.gradient(angles, dt, axis=0)
        rows[1:, STATES:] = np.diff(rows[:, RATES], axis=0) / dt
        rocking, shuttle = map(weight_row, (TUNING.rocking_weights, TUNING.shuttle_weights))
        shuttle[ANGLES][2] = TUNING.beat_weight
        share = ease((ages[1:-1, None] - self._rocking_time) / (2 * TUNING.fade_time))
        return Table(rows[1:-1], rocking + share * (shuttle - rocking))

    def _rocking(self, ages: Array) -> Array:
        limits, fade = self._pilot.limits, TUNING.fade_time
        sides = self._side * (1 - 2 * ease((ages - self._rocking_time / 2) / (1.5 * fade) + 0.5))
        shares = TUNING.turned_in * opposed(sides, 0 * sides)
        for joint, share, frequency in TUNING.waves:
            shares[:, joint] += share * np.sin(frequency * ages) * ease(ages / fade - 0.5)
        angles = shares * (limits.platform_angle, limits.platform_angle, rotor_swing(limits))
        begun, left = ease(ages / fade)[:, None], ease((self._rocking_time - ages) / fade + 0.5)
        return np.asarray((1 - begun) * self._first_angles + begun * left[:, None] * angles)

    def _shuttle(self, ages: Array) -> tuple[Array, Array]:
        """How far ahead of the centre the board should be (m), and the rotor's angle (rad)."""
        fade, (share, frequency) = 2 * TUNING.fade_time, TUNING.beat
        size = ease(ages / fade) * ease((self._shuttle_time - ages) / fade)
        way = self._stroke * np.sin(self._frequency * self._pilot.scale.time * ages)
        return size * way, size * share * rotor_swing(self._pilot.limits) * np.sin(frequency * ages)


def usable_radius(pilot: Pilot, clear_space: float) -> float:
    """The clear space, or less if the map has less. It raises as `Excitation` does."""
    if (speed := pilot.estimator.measured_speed) > TUNING.fastest_start * pilot.scale.speed:
        raise InfeasibleError(f"the board rolls at {speed:.2g} m/s: bring it to rest first")
    centre = pilot.estimator.estimate.pose
    footprint, length = pilot.parameters.board.footprint, pilot.scale.length
    radius = checked("clear_space", clear_space, "m", at_least=0)
    usual, least = (footprint + room * length for room in (TUNING.usual_room, TUNING.least_room))
    radius, need = min(radius or usual, 2 * usual), f"identify needs {least:.3g} m"
    if radius < least - 0.005 * length:
        raise InfeasibleError(
            f"the clear space is {radius:g} m from the board's centre, but {need}"
        )
    if floor := pilot.floor:
        if (room := float(floor.clearance(centre[:2])[0])) < least:
            obstacle = nearest_obstacle(floor, centre)
            raise InfeasibleError(f"{obstacle} is {room:.2f} m from the board's centre, but {need}")
        radius = min(radius, room)
    return radius


def _disc(centre: State, radius: float) -> Map:
    """A map whose free cells lie wholly within the circle."""
    resolution = 2 * radius / _CELLS
    corners = (np.abs(np.arange(_CELLS) - (_CELLS - 1) / 2) + 0.5) * resolution
    cells = np.where(np.hypot(corners, corners[:, None]) <= radius, FREE, OCCUPIED)
    return Map(cells, resolution, State(centre.x - radius, centre.y - radius))
