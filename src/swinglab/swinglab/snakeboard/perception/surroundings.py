"""All that the controller knows of what is around the board."""

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.perception.movers import NOBODY
from swinglab.snakeboard.perception.sight import Sight


class Surroundings:
    """The given map, and what the lidar adds to it."""

    def __init__(self) -> None:
        self.map: Map | None = None
        self.movers = NOBODY
        self.sight: Sight | None = None
        self.heard_at: float | None = None
        self.period = 0.1

    @property
    def floor(self) -> Map | None:
        return self.map

    def cover(self, points: Array) -> None:
        """Without a map, make `floor` reach these places."""
