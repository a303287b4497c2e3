"""The scan, the people, their predicted paths, the boxes and the waypoints, seen from above."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from numpy.typing import ArrayLike

from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.pictures.shapes import (
    BOX_COLOUR,
    JOINT_COLOURS,
    PERSON_COLOUR,
    box_parts,
    person_parts,
)
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.simulation.world.sightings import Moment, Sightings
from swinglab.snakeboard.simulation.world.walkways import RADIUS

SCAN_COLOUR, PATH_COLOUR = "#d63cf5", "#f08c00"
_GOAL_COLOUR = JOINT_COLOURS[2]
_MARGIN = 2.5
"""The view reaches so far past the ride, in distances at which a person touches the board."""


def draw_goals(axes: Axes, ride: Ride, goal: State | None, via: ArrayLike) -> None:
    """The waypoints with their numbers, and the goal with its heading."""
    waypoints = np.reshape(via, (-1, 2))
    if len(waypoints):
        axes.plot(*waypoints.T, "o", color=_GOAL_COLOUR, ms=5, label="waypoint")
    for number, (x, y) in enumerate(waypoints, 1):
        axes.annotate(
            str(number), (x, y), (4, 4), textcoords="offset points", color=_GOAL_COLOUR, size=9
        )
    if goal is not None:
        axes.plot(goal.x, goal.y, "o", color=_GOAL_COLOUR, ms=14, mfc="none", label="goal")
        heading = (np.cos(goal.theta), np.sin(goal.theta))
        axes.quiver(goal.x, goal.y, *heading, color=_GOAL_COLOUR, width=0.004, scale=20)
        room = 0.15 * max(np.ptp(ride.x), np.ptp(ride.y))
        axes.update_datalim([np.add((goal.x, goal.y), np.multiply(room, heading))])


def draw_boxes(axes: Axes, ride: Ride, sightings: Sightings) -> None:
    """The boxes, with the view on the ride's surroundings."""
    track, margin = np.c_[ride.x, ride.y], _MARGIN * (ride.board.footprint + RADIUS)
    axes.update_datalim([track.min(axis=0) - margin, track.max(axis=0) + margin])
    if outlines := [part.outline for part in box_parts(sightings.boxes)]:
        boxes = PolyCollection(outlines, facecolors=BOX_COLOUR, label="unmapped box")
        axes.add_collection(boxes, autolim=False)


def draw_surroundings(axes: Axes, ride: Ride, sightings: Sightings) -> Callable[[float], None]:
    """Draw the boxes, and return a function that draws the rest as it was at a time.

    Only what the ride has is labelled for a legend.
    """

    def label(name: str, part: str) -> str:
        return name if any(len(getattr(each, part)) for each in sightings.moments) else ""

    draw_boxes(axes, ride, sightings)
    people = PolyCollection([], facecolors=PERSON_COLOUR, zorder=2, label=label("person", "people"))
    paths = LineCollection([], colors=PATH_COLOUR, zorder=2.5, label=label("predicted", "paths"))
    for each in (people, paths):
        axes.add_collection(each, autolim=False)
    look = {"color": SCAN_COLOUR, "ms": 1.5, "mew": 0, "label": label("scan", "returns")}
    (returns,) = axes.plot([], [], "s", antialiased=False, **look)  # type: ignore[arg-type]

    def draw(time: float) -> None:
        moment = sightings.at(time)
        people.set_verts([part.outline for part in person_parts(moment.people)])
        paths.set_segments(list(moment.paths))
        returns.set_data(*moment.returns.T)

    return draw


def draw_nearest_moment(axes: Axes, ride: Ride, sightings: Sightings) -> None:
    """The people's whole tracks, and all else as it was when one was nearest, or at the end."""

    def place(time: float) -> list[float]:
        return [float(np.interp(time, ride.times, column)) for column in (ride.x, ride.y)]

    def distance(moment: Moment) -> float:
        return float(np.hypot(*(moment.people - place(moment.time)).T).min(initial=np.inf))

    draw = draw_surroundings(axes, ride, sightings)
    if not sightings.moments:
        return
    time = min(reversed(sightings.moments), key=distance).time
    draw(time)
    tracks = np.stack([each.people for each in sightings.moments], axis=1)
    lines = LineCollection(list(tracks), colors=PERSON_COLOUR, linewidths=0.8, alpha=0.6)
    axes.add_collection(lines, autolim=False)
    rim = ride.board.footprint * np.exp(1j * np.linspace(0, 2 * np.pi, 60)) + complex(*place(time))
    axes.plot(rim.real, rim.imag, ":", color="k", linewidth=1, label=f"board at {time:.1f} s")
