"""The simulated board's surroundings, kept in step with it."""

import math
from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Scan
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.pictures.returns import beam_ends
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.engine import POSE, TWIST
from swinglab.snakeboard.simulation.world.crowd import Crowd, require_open_ways
from swinglab.snakeboard.simulation.world.person import StandingBoard
from swinglab.snakeboard.simulation.world.scanner import Scanner
from swinglab.snakeboard.simulation.world.scenery import Scenery
from swinglab.snakeboard.simulation.world.settings import BOX, rows

MOVING = 0.1
"""Touching a person counts against a board whose centre is faster than this (m/s)."""
STANDING_TIME, STANDING_ROOM = 1.0, 0.02
"""A board has stood still if its centre has been, for so long (s), so near to where it is (m)."""


@dataclass
class Encounters:
    """How near the board's circle has truly come to people and to boxes. Nothing bounces off.

    Attributes:
        collided: Whether it overlapped a person while it moved at over 0.1 m/s.
        touched: Whether it overlapped one at a lower speed.
        least_gap: The least gap to a person, which is negative for an overlap (m).
        least_box_gap: The same for the boxes (m).
    """

    collided: bool = False
    touched: bool = False
    least_gap: float = math.inf
    least_box_gap: float = math.inf

    @property
    def warnings(self) -> list[str]:
        """The collisions, in words."""
        found = {"a person": self.collided, "a box": self.least_box_gap < 0}
        return [f"the board ran into {what}" for what, is_hit in found.items() if is_hit]


class World:
    """The scenery, the crowd and the lidar. `place` must be called before anything else."""

    def __init__(self, parameters: SimulatorParameters, floor: Map | None) -> None:
        self._parameters, lidar = parameters, parameters.lidar
        self._footprint = parameters.board.footprint
        self.scenery = Scenery(floor, rows(parameters.boxes, BOX))
        require_open_ways(parameters.people, self.scenery)
        self._scanner = Scanner(lidar, parameters.noise.seed) if lidar.enabled else None
        self._memory = max(STANDING_TIME, lidar.sweep_time + lidar.latency + 1 / parameters.rate)

    def place(self, time: float, pose: tuple[float, ...]) -> None:
        """Start again, with the board at that x, y and heading and the people away from it."""
        people, place = self._parameters.people, complex(*pose[:2])
        self.crowd = Crowd(people, self.scenery, place, self._footprint, time)
        self.encounters = Encounters()
        self._track = np.array([[time, *pose[:3]]])
        """The board's recent times and poses."""
        if self._scanner:
            self._scanner.restart(time)

    def change_floor(self, floor: Map | None) -> None:
        """Make this the true map from now on."""
        self.scenery = self.scenery._replace(floor=floor)
        self.crowd.reroute(self.scenery)

    def witness(self, times: Array, truth: Array) -> None:
        """Move on with the board, which was at these rows of truth."""
        encounters, reach = self.encounters, self._footprint + self.crowd.radius
        if len(self.scenery.boxes):
            room = self.scenery.box_clearance(truth[:, 0] + 1j * truth[:, 1]).min()
            encounters.least_box_gap = min(encounters.least_box_gap, float(room) - self._footprint)
        if not (self._scanner or len(self.crowd)):
            return
        for time, row in zip(times.tolist(), truth, strict=True):
            if time <= self._track[-1, 0]:
                continue
            oldest = max(int(np.searchsorted(self._track[:, 0], time - self._memory)) - 1, 0)
            self._track = np.concatenate((self._track[oldest:], [[time, *row[POSE]]]))
            if len(self.crowd):
                place = complex(*row[:2])
                self.crowd.advance(time, StandingBoard(place, reach) if self._has_stood() else None)
                gap = float(np.abs(self.crowd.at(time) - place).min()) - reach
                moving = math.hypot(*row[TWIST][:2]) > MOVING
                encounters.collided |= gap < 0 and moving
                encounters.touched |= gap < 0 and not moving
                encounters.least_gap = min(encounters.least_gap, gap)

    def scan(self, time: float) -> Scan | None:
        """The scan that has come since the last call, if one has."""
        if not self._scanner:
            return None
        return self._scanner.read(time, self._poses, self.scenery, self.crowd)

    def returns(self, scan: Scan) -> Array:
        """Where the beams of a scan that has just come ended, as rows of x and y."""
        return beam_ends(scan, self._poses)

    def _poses(self, times: Array) -> Array:
        known, *columns = self._track.T
        return np.array([np.interp(times, known, column) for column in columns])

    def _has_stood(self) -> bool:
        times, x, y, _ = self._track.T
        first = int(np.searchsorted(times, times[-1] - STANDING_TIME + 1e-9)) - 1
        return first >= 0 and np.hypot(x[first:] - x[-1], y[first:] - y[-1]).max() <= STANDING_ROOM
