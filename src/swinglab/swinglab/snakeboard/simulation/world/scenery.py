"""What stands still in the simulated world: the true map, and boxes that no map shows."""

from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import OCCUPIED, Map, distance_field
from swinglab.snakeboard.simulation.world import rays


class Scenery(NamedTuple):
    """`boxes` has rows of x, y, length, width and heading. Places are complex numbers.

    All that the map counts as an obstacle is solid, and so are its unknown cells and its edge.
    """

    floor: Map | None
    boxes: Array

    def ranges(self, starts: Array, directions: Array, reach: float) -> Array:
        """How far each ray goes (m). Beyond `reach` it may read inf."""
        ranges = rays.to_boxes(self.boxes, starts, directions)
        if self.floor:
            (distance, corner), cell = distance_field(self.floor), self.floor.resolution
            turn = np.exp(-1j * corner.theta)
            local = (starts - complex(*corner[:2])) * turn / cell, directions * turn
            ranges = np.minimum(ranges, cell * rays.to_cells(distance, *local, reach / cell))
        return ranges

    def box_clearance(self, places: Array) -> Array:
        """How far each place is from the nearest box (m)."""
        nearest = np.full(places.shape, np.inf)
        for x, y, length, width, heading in self.boxes:
            local = (places - complex(x, y)) * np.exp(-1j * heading)
            gaps = np.abs(local.real) - length / 2, np.abs(local.imag) - width / 2
            nearest = np.minimum(nearest, np.hypot(*np.maximum(gaps, 0)))
        return nearest

    def drawn_on(self, floor: Map) -> Map:
        """That map, with every cell that a box touches occupied."""
        if not len(self.boxes):
            return floor
        rows, columns = (np.arange(count) + 0.5 for count in floor.cells.shape)
        cell, origin = floor.resolution, floor.origin
        centres = (columns + 1j * rows[:, None]) * cell * np.exp(1j * origin.theta)
        touched = self.box_clearance(centres + complex(*origin[:2])) <= cell * 0.5**0.5
        return Map(np.where(touched, OCCUPIED, floor.cells), cell, origin)
