"""The compiled search for a route: A* on a lattice, and then straight lines where they do as well.

`room` holds each node's distance from the obstacles, in radii of the board. Lengths are in nodes.
"""

import heapq
import math

import numpy as np
from numba import njit

from swinglab.arrays import Array

PRICES = ((2.0, 4.0), (1.3, 500.0))
"""A way costs a little more within so many radii of an obstacle, and far more within so many."""
_STRIDE = 4
"""A straight line is lengthened by this many nodes at a time."""


@njit(cache=True, nogil=True)
def surcharge(room: float) -> float:
    """What a unit of way costs beyond 1, for being so near an obstacle."""
    total = 0.0
    for near, price in PRICES:
        total += price * max(near - room, 0.0) ** 2
    return total


@njit(cache=True, nogil=True)
def cheapest_way(room: Array, least: float, first: int, last: int) -> Array:
    """The column and row of each node from `first` to `last`, or no rows if there is no way.

    Nodes are numbered row by row. Those with `least` room are joined to their eight neighbours.
    """
    height, width = room.shape
    costs, onward = np.full(room.size, np.inf), np.full(room.size, -1, np.int32)
    is_done = np.zeros(room.size, np.bool_)
    costs[last], queue = 0.0, [(0.0, last)]
    while queue and not is_done[first]:
        _, node = heapq.heappop(queue)
        if is_done[node]:
            continue
        is_done[node] = True
        row, column = divmod(node, width)
        own = surcharge(room[row, column])
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for x in range(max(column - 1, 0), min(column + 2, width)):
                other = y * width + x
                if is_done[other] or room[y, x] < least:
                    continue
                length = 1.0 if x == column or y == row else math.sqrt(2)
                cost = costs[node] + length * (1 + (own + surcharge(room[y, x])) / 2)
                if cost < costs[other] - 1e-9:
                    costs[other], onward[other] = cost, node
                    across, up = abs(x - first % width), abs(y - first // width)
                    to_go = max(across, up) + (math.sqrt(2) - 1) * min(across, up)
                    # Of the many ways that are equally short, it goes on with the most advanced.
                    heapq.heappush(queue, (cost + (1 + 1e-6) * to_go, other))
    nodes = [first]
    while is_done[first] and nodes[-1] != last:
        nodes.append(onward[nodes[-1]])
    way = np.empty((len(nodes) if is_done[first] else 0, 2))
    for index in range(len(way)):
        way[index, 1], way[index, 0] = divmod(nodes[index], width)
    return way


@njit(cache=True, nogil=True)
def straightened(room: Array, least: float, way: Array) -> Array:
    """The same number of points, on straight lines wherever those are no nearer to obstacles."""
    result, start = way.copy(), 0
    while start < len(way) - 1:
        end = start + 1
        while end < len(way) - 1:
            further = min(end + _STRIDE, len(way) - 1)
            if not _is_as_clear(room, least, way[start : further + 1]):
                break
            end = further
        for index in range(start + 1, end):
            for axis in range(2):
                step = (way[end, axis] - way[start, axis]) / (end - start)
                result[index, axis] = way[start, axis] + (index - start) * step
        start = end
    return result


@njit(cache=True, nogil=True)
def _is_as_clear(room: Array, least: float, way: Array) -> bool:
    """Whether the line between the ends of a way has as much room as the way itself."""
    excess = 0.0
    for index in range(len(way)):
        share = index / (len(way) - 1)
        x = way[0, 0] + share * (way[-1, 0] - way[0, 0])
        y = way[0, 1] + share * (way[-1, 1] - way[0, 1])
        on_line = room[int(y + 0.5), int(x + 0.5)]
        if on_line < least:
            return False
        excess += surcharge(on_line) - surcharge(room[int(way[index, 1]), int(way[index, 0])])
    return excess <= 0.5
