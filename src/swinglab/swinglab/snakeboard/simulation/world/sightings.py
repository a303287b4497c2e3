"""The record of a simulated board's surroundings, for its pictures."""

import bisect
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.contract import Scan
from swinglab.snakeboard.perception.movers import Movers
from swinglab.snakeboard.simulation.world.world import Encounters, World

FORESIGHT = 3.0
"""A predicted path is kept for this far ahead (s)."""
_PERIOD = 0.1


class Moment(NamedTuple):
    """The surroundings at one time, as rows of x and y (m).

    Attributes:
        people: Where they truly were.
        returns: Where the last scan's beams ended.
        paths: For each thing that the controller had seen to move, where it took it to be and
            where it expected it `FORESIGHT` later, in the odometry's frame.
    """

    time: float
    people: Array
    returns: Array
    paths: Array


@dataclass(eq=False)
class Sightings:
    """What was around the board on a ride, and what its controller made of that.

    Attributes:
        boxes: Rows of x, y, length, width and heading.
        encounters: How near the board came to the people and the boxes.
        moments: One for each scan, and at least ten a second if there were people.
    """

    boxes: Array
    encounters: Encounters
    moments: list[Moment] = field(default_factory=list)

    def record(self, world: World, time: float, scan: Scan | None, movers: Movers) -> None:
        """Add a moment, if one is due."""
        last = self.moments[-1] if self.moments else None
        if not (scan or (len(world.crowd) and (not last or time > last.time + _PERIOD - 1e-9))):
            return
        returns = world.returns(scan) if scan else last.returns if last else np.zeros((0, 2))
        paths = movers.paths(time + np.array([0, FORESIGHT]))[np.flatnonzero(movers.has_moved)]
        self.moments.append(Moment(time, world.crowd.places, returns, paths))

    def at(self, time: float) -> Moment:
        """The last moment up to then, with the people moved on to just that time."""
        if not self.moments:
            return Moment(time, np.zeros((0, 2)), np.zeros((0, 2)), np.zeros((0, 2, 2)))
        index = max(bisect.bisect_right(self.moments, time, key=lambda each: each.time) - 1, 0)
        last, following = self.moments[index], self.moments[min(index + 1, len(self.moments) - 1)]
        share = np.clip((time - last.time) / max(following.time - last.time, 1e-9), 0, 1)
        return last._replace(people=last.people + share * (following.people - last.people))
