"""The board's parts as upright prisms, placed as they are at one moment of a ride."""

from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.model.board import State, placed
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.simulation.world.walkways import RADIUS

JOINT_COLOURS = ("#e8871e", "#2b7bba", "#3a9e5f")
"""Front, back and rotor."""
TRAIL_COLOUR = "#c2334d"
PERSON_COLOUR, BOX_COLOUR = "#74a9e0", "#b08554"
_DARK = "#33373d"
_SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
_OCTAGON = np.exp(1j * np.pi * (np.arange(8) + 0.5) / 4)
_CIRCLE = np.exp(1j * np.pi * np.arange(24) / 12)
_LOW = 0.15
"""People and boxes are drawn only so high, so that they do not hide the board (m)."""


class Part(NamedTuple):
    """Rows (x, y) of an anticlockwise outline, and the heights between which it stands."""

    outline: Array
    bottom: float
    top: float
    colour: str


def parts_at(ride: Ride, time: float) -> list[Part]:
    columns = ride.x, ride.y, ride.theta, *ride.angles.T
    return board_parts(ride.board.half_length, *(np.interp(time, ride.times, c) for c in columns))


def board_parts(size: float, x: float, y: float, theta: float, *joints: float) -> list[Part]:
    """For this half length, from the lowest to the highest, which is the order to paint them in."""
    front, back, rotor = np.exp(1j * np.array(joints))
    platforms = ((1, front, JOINT_COLOURS[0]), (-1, back, JOINT_COLOURS[1]))

    # Points are complex numbers in the board's frame, and lengths are in half lengths.
    def box(half_x: float, half_y: float) -> Array:
        return half_x * _SQUARE.real + 1j * half_y * _SQUARE.imag

    layers = [
        (pivot + turn * (box(0.17, 0.07) + side), 0.0, 0.2, _DARK)
        for pivot, turn, _ in platforms
        for side in (0.58j, -0.58j)
    ]
    layers += [(pivot + turn * box(0.26, 0.48), 0.12, 0.22, c) for pivot, turn, c in platforms]
    layers += [(box(1.08, 0.07), 0.22, 0.3, _DARK), (0.09 * _OCTAGON, 0.3, 0.6, "#8a9099")]
    layers.append((rotor * box(0.07, 0.8), 0.6, 0.68, JOINT_COLOURS[2]))
    layers += [(rotor * end + 0.2 * _OCTAGON, 0.56, 0.8, JOINT_COLOURS[2]) for end in (0.9j, -0.9j)]

    parts = []
    for outline, bottom, top, colour in layers:
        points = x + 1j * y + size * np.exp(1j * theta) * outline
        parts.append(Part(np.c_[points.real, points.imag], size * bottom, size * top, colour))
    return parts


def person_parts(places: Array) -> list[Part]:
    rim = RADIUS * np.c_[_CIRCLE.real, _CIRCLE.imag]
    return [Part(place + rim, 0.0, _LOW, PERSON_COLOUR) for place in places]


def box_parts(boxes: Array) -> list[Part]:
    """For rows of x, y, length, width and heading."""
    corners = np.c_[_SQUARE.real, _SQUARE.imag] / 2
    return [
        Part(placed(corners * (length, width), State(x, y, heading)), 0.0, _LOW, BOX_COLOUR)
        for x, y, length, width, heading in boxes
    ]


def floor_bounds(ride: Ride) -> tuple[Array, Array]:
    """The corners (x, y) of a floor that holds the whole board for the whole ride."""
    track, margin = np.c_[ride.x, ride.y], 1.6 * ride.board.half_length
    return track.min(axis=0) - margin, track.max(axis=0) + margin
