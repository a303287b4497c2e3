"""The simulated lidar."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Scan
from swinglab.snakeboard.simulation.world import rays
from swinglab.snakeboard.simulation.world.crowd import Crowd
from swinglab.snakeboard.simulation.world.scenery import Scenery
from swinglab.snakeboard.simulation.world.settings import DISC, Lidar, rows

_DROPPED = {"infinite": math.inf, "invalid": math.nan, "zero": 0.0}
_SOONER = 1e-9
"""A time that is this much short of another counts as having reached it (s)."""


def mount_pose(lidar: Lidar) -> Array:
    """The 4 × 4 pose of the lidar's frame on the board."""
    x, y, z, yaw = lidar.mount
    cos, sin, up = math.cos(yaw), math.sin(yaw), -1.0 if lidar.upside_down else 1.0
    return np.array([[cos, -up * sin, 0, x], [sin, up * cos, 0, y], [0, 0, up, z], [0, 0, 0, 1]])


class Scanner:
    """Casts each beam from where the board was at that beam's time."""

    def __init__(self, lidar: Lidar, seed: int) -> None:
        self._lidar, self._mount = lidar, mount_pose(lidar)
        self._random = np.random.default_rng((seed, 1))
        view = min(lidar.field_of_view, math.tau)
        # Round a whole turn, a beam at the end would repeat the first.
        whole_turn = view * lidar.beams / (lidar.beams - 1) > math.tau
        self._angles = np.linspace(-view / 2, view / 2, lidar.beams, endpoint=not whole_turn)
        self._shares = np.linspace(0, 1, lidar.beams)
        self._beam_time = lidar.sweep_time / lidar.beams
        self._offset = complex(*lidar.mount[:2])
        self._beams = np.exp(1j * (lidar.mount[3] + self._mount[2, 2] * self._angles))
        x, y, radii = rows(lidar.body, DISC).T
        self._body = rays.to_discs(
            (x + 1j * y)[:, None], radii, np.array(self._offset), self._beams
        )
        self.restart(0.0)

    def restart(self, time: float) -> None:
        """Forget the scans that are under way, and begin a new sweep."""
        self._due = time + self._lidar.sweep_time
        self._under_way: deque[tuple[float, Scan]] = deque()

    def read(
        self, time: float, poses: Callable[[Array], Array], scenery: Scenery, crowd: Crowd
    ) -> Scan | None:
        """The newest scan that has come since the last call. `poses` gives x, y and theta."""
        if time >= self._due - _SOONER:
            period = 1 / self._lidar.rate
            self._due = self._due + period if time < self._due + period else time + period
            scan = self._sweep(time, poses, scenery, crowd)
            self._under_way.append((time + self._lidar.latency, scan))
        arrived = None
        while self._under_way and self._under_way[0][0] <= time + _SOONER:
            _, arrived = self._under_way.popleft()
        return arrived

    def _sweep(
        self, end: float, poses: Callable[[Array], Array], scenery: Scenery, crowd: Crowd
    ) -> Scan:
        lidar = self._lidar
        start = end - self._beam_time * (lidar.beams - 1)
        x, y, theta = poses(start + (end - start) * self._shares)
        heading = np.exp(1j * theta)
        beams = x + 1j * y + heading * self._offset, heading * self._beams
        first, last = crowd.at(start)[:, None], crowd.at(end)[:, None]
        people = rays.to_discs(first + (last - first) * self._shares, crowd.radius, *beams)
        ranges = np.min([self._body, people, scenery.ranges(*beams, lidar.range_max)], axis=0)
        ranges += lidar.noise * self._random.standard_normal(lidar.beams)
        ranges[ranges > lidar.range_max] = math.inf
        ranges[ranges < lidar.range_min] = -math.inf
        ranges[self._random.random(lidar.beams) < lidar.dropouts] = _DROPPED[lidar.dropped_as]
        limits = lidar.range_min, lidar.range_max
        return Scan(start, self._angles, ranges, *limits, self._mount, self._beam_time)
