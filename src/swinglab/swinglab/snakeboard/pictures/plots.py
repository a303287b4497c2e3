"""Still pictures of a ride."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from swinglab.files import FilePath
from swinglab.pictures import new_figure, save_figure
from swinglab.snakeboard.board import JOINTS, State
from swinglab.snakeboard.pictures.shapes import (
    JOINT_COLOURS,
    TRAIL_COLOUR,
    floor_bounds,
    parts_at,
)
from swinglab.snakeboard.ride import Ride

_MAX_SNAPSHOTS = 16
_MIN_SNAPSHOTS = 4


def plot_ride(
    ride: Ride, path: FilePath, *, goal: State | None = None, route: ArrayLike | None = None
) -> None:
    """Save the trajectory, joint angles and speed. `route` has rows (x, y) of a path."""
    figure = new_figure(9, 8)
    floor, angles, speed = figure.subplots(3, 1, height_ratios=(2, 1, 1))
    label_floor(floor)
    floor.set_aspect("equal", adjustable="datalim")
    if route is not None:
        floor.plot(*np.transpose(route), "--", color="0.4", label="path to follow")
    floor.plot(ride.x, ride.y, color=TRAIL_COLOUR, label="trajectory")
    floor.plot(ride.x[0], ride.y[0], "o", color="k", markerfacecolor="w", label="start")
    floor.plot(ride.x[-1], ride.y[-1], "o", color="k", label="end")
    if goal is not None:
        floor.plot(goal.x, goal.y, "o", color=JOINT_COLOURS[2], ms=14, mfc="none", label="goal")
        heading = (np.cos(goal.theta), np.sin(goal.theta))
        floor.quiver(goal.x, goal.y, *heading, color=JOINT_COLOURS[2], width=0.004, scale=20)
        room = 0.15 * max(np.ptp(ride.x), np.ptp(ride.y))
        floor.update_datalim([np.add((goal.x, goal.y), np.multiply(room, heading))])
    floor.margins(0.1)

    for joint, column, colour in zip(JOINTS, ride.angles.T, JOINT_COLOURS, strict=True):
        angles.plot(ride.times, column, color=colour, label=joint, linewidth=1.2)
    angles.set(ylabel="joint angle (rad)")
    speed.plot(ride.times, ride.v, color=TRAIL_COLOUR, linewidth=1.2)
    speed.set(ylabel="forward speed (m/s)")
    for axes in (angles, speed):
        axes.set(xlabel="time (s)", xlim=ride.times[[0, -1]])
        axes.grid(alpha=0.3)
    for axes in (floor, angles):
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False, borderpad=0)
    save_figure(figure, path)


def plot_overlay(ride: Ride, path: FilePath) -> None:
    """Save the thesis's static overlay: snapshots at equal intervals, so spacing shows speed."""
    low, high = floor_bounds(ride)
    width, depth = high - low
    figure = new_figure(10, float(np.clip(9 * depth / width + 1.2, 2.6, 8)))
    floor = figure.subplots()
    label_floor(floor)
    floor.set_aspect("equal", adjustable="datalim")
    floor.plot(ride.x, ride.y, color=TRAIL_COLOUR, linewidth=1, zorder=1)
    room = np.hypot(width, depth) / (3 * ride.board.half_length)
    count = int(np.clip(room, _MIN_SNAPSHOTS, _MAX_SNAPSHOTS))
    for index, time in enumerate(np.linspace(ride.times[0], ride.times[-1], count)):
        parts = parts_at(ride, time)
        outlines, colours = [part.outline for part in parts], [part.colour for part in parts]
        opacity = 0.35 + 0.65 * index / (count - 1)
        floor.add_collection(PolyCollection(outlines, facecolors=colours, alpha=opacity, zorder=2))
    floor.autoscale_view()
    floor.set_title(f"Every {ride.duration / (count - 1):.3g} s, from pale to solid", loc="left")
    keys = [Patch(color=c, label=joint) for joint, c in zip(JOINTS, JOINT_COLOURS, strict=True)]
    floor.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
    save_figure(figure, path)


def label_floor(axes: Axes) -> None:
    axes.set(xlabel="x (m)", ylabel="y (m)", axisbelow=True)
    axes.grid(alpha=0.3)
