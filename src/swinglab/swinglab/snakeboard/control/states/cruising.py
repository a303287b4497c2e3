"""Holding the speeds that a stream asks for."""

import math

import numpy as np

from swinglab.snakeboard.control.passing import view
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Velocity
from swinglab.snakeboard.control.states.base import ControlState, Step
from swinglab.snakeboard.maps.occupancy import nearest_obstacle
from swinglab.snakeboard.model.board import State


class Cruising(ControlState):
    """Follows `velocity` for ever, but no faster than lets the board stop within what it sees."""

    def __init__(self, pilot: Pilot, velocity: Velocity) -> None:
        self._pilot, self._velocity, self._unseen = pilot, velocity, ""
        velocity.start_again()

    @property
    def hindrance(self) -> str:
        pilot = self._pilot
        if pilot.floor is None or pilot.reference is not self._velocity:
            return ""
        targets = pilot.tracker.table.targets[:, :2]
        blocked = pilot.floor.clearance(targets) < pilot.parameters.board.footprint
        if blocked.any():
            return nearest_obstacle(pilot.floor, State(*targets[blocked][0]))
        return self._unseen or pilot.hindrance

    def step(self) -> Step:
        pilot, velocity = self._pilot, self._velocity
        velocity.allowed_speed, self._unseen = math.inf, ""
        if pilot.tracker.traffic.sight and velocity.speed:
            (x, y, theta), times = pilot.tracker.state[:3], view.rollout_times(pilot)
            speed = math.copysign(min(abs(velocity.speed), pilot.top_speed), velocity.speed)
            headings = theta + velocity.turning * (times - times[0])
            places = complex(x, y) + np.cumsum(speed * pilot.tracker.dt * np.exp(1j * headings))
            track = np.c_[places.real, places.imag]
            velocity.allowed_speed = view.sighted_speed(pilot, track)
            if velocity.allowed_speed < abs(speed):
                self._unseen = pilot.obstacle_on(times, track)
        return pilot.track(velocity)
