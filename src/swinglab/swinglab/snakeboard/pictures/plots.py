"""Still pictures of a ride."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from swinglab.files import FilePath
from swinglab.pictures import Panels, finished, new_figure, panels
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import JOINTS, State
from swinglab.snakeboard.pictures.shapes import (
    JOINT_COLOURS,
    TRAIL_COLOUR,
    floor_bounds,
    parts_at,
    person_parts,
)
from swinglab.snakeboard.pictures.surroundings import draw_boxes, draw_goals, draw_nearest_moment
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.simulation.world.sightings import Sightings

_MAX_SNAPSHOTS = 16
_MIN_SNAPSHOTS = 4


def plot_ride(
    ride: Ride,
    path: FilePath | None = None,
    *,
    goal: State | None = None,
    route: ArrayLike | None = None,
    floor: Map | None = None,
    via: ArrayLike = (),
    sightings: Sightings | None = None,
    axes: Panels = None,
) -> Figure:
    """Plot a ride's track, joint angles and speed.

    Args:
        ride: What to show.
        path: A file to save it to, ending in .png, .svg or .pdf.
        goal: A pose to mark.
        route: A path to draw, as rows of x and y (m).
        floor: A map to draw under the track.
        via: Waypoints to mark, as rows of x and y (m).
        sightings: A trip's. The people's tracks are drawn, and the scan and the predicted paths as
            they were when a person was nearest.
        axes: Your own axes for the track and, if there are more, for the angles and the speed.

    Returns:
        The figure.

    Raises:
        InputError: If the file cannot be written.
    """
    figure = new_figure(9, 10 if floor else 8)
    own = figure.subplots(3, 1, height_ratios=(4 if floor else 2, 1, 1))
    track, angles, speed = panels(axes, own)
    label_floor(track)
    draw_map(track, floor, ride)
    track.set_aspect("equal", adjustable="datalim")
    if route is not None:
        track.plot(*np.transpose(route), "--", color="0.4", label="path to follow")
    track.plot(ride.x, ride.y, color=TRAIL_COLOUR, label="trajectory")
    track.plot(ride.x[0], ride.y[0], "o", color="k", markerfacecolor="w", label="start")
    track.plot(ride.x[-1], ride.y[-1], "o", color="k", label="end")
    draw_goals(track, ride, goal, via)
    if sightings:
        draw_nearest_moment(track, ride, sightings)
    track.margins(0.1)

    for joint, column, colour in zip(JOINTS, ride.angles.T, JOINT_COLOURS, strict=True):
        angles.plot(ride.times, column, color=colour, label=joint, linewidth=1.2)
    angles.set(ylabel="joint angle (rad)")
    speed.plot(ride.times, ride.v, color=TRAIL_COLOUR, linewidth=1.2)
    speed.set(ylabel="forward speed (m/s)")
    for chart in (angles, speed):
        chart.set(xlabel="time (s)", xlim=ride.times[[0, -1]])
        chart.grid(alpha=0.3)
    for chart in (track, angles):
        chart.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False, borderpad=0)
    return finished(track, path)


def plot_overlay(
    ride: Ride,
    path: FilePath | None = None,
    *,
    floor: Map | None = None,
    sightings: Sightings | None = None,
    axes: Panels = None,
) -> Figure:
    """Plot snapshots of the board at equal intervals, so that their spacing shows speed.

    Args:
        ride: What to show.
        path: A file to save it to, ending in .png, .svg or .pdf.
        floor: A map to draw under them.
        sightings: A trip's, whose boxes and people to show too.
        axes: Your own axes to draw in.

    Returns:
        The figure.

    Raises:
        InputError: If the file cannot be written.
    """
    low, high = floor_bounds(ride)
    width, depth = high - low
    figure = new_figure(10, float(np.clip(9 * depth / width + 1.2, 2.6, 8)))
    (track,) = panels(axes, [figure.subplots()])
    label_floor(track)
    draw_map(track, floor, ride)
    track.set_aspect("equal", adjustable="datalim")
    track.plot(ride.x, ride.y, color=TRAIL_COLOUR, linewidth=1, zorder=1)
    if sightings:
        draw_boxes(track, ride, sightings)
    room = np.hypot(width, depth) / (3 * ride.board.half_length)
    count = int(np.clip(room, _MIN_SNAPSHOTS, _MAX_SNAPSHOTS))
    for index, time in enumerate(np.linspace(ride.times[0], ride.times[-1], count)):
        people = person_parts(sightings.at(time).people) if sightings else []
        opacity = 0.35 + 0.65 * index / (count - 1)
        for parts, in_view in ((people, False), (parts_at(ride, time), True)):
            outlines, colours = [part.outline for part in parts], [part.colour for part in parts]
            snapshot = PolyCollection(outlines, facecolors=colours, alpha=opacity, zorder=2)
            track.add_collection(snapshot, autolim=in_view)
    track.autoscale_view()
    track.set_title(f"Every {ride.duration / (count - 1):.3g} s, from pale to solid", loc="left")
    keys = [Patch(color=c, label=joint) for joint, c in zip(JOINTS, JOINT_COLOURS, strict=True)]
    track.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
    return finished(track, path)


def label_floor(axes: Axes) -> None:
    axes.set(xlabel="x (m)", ylabel="y (m)", axisbelow=True)
    axes.grid(alpha=0.3)


def draw_map(axes: Axes, floor: Map | None, ride: Ride) -> None:
    """Obstacles dark and unknown space grey, with the view on the ride's surroundings."""
    if floor is None:
        return
    shades = np.where(floor.cells < 0, 30, floor.cells)
    place = Affine2D().scale(floor.resolution).rotate(floor.origin.theta)
    place.translate(*floor.origin[:2])
    extent = 0, shades.shape[1], 0, len(shades)
    image = AxesImage(axes, cmap="Greys", origin="lower", extent=extent, zorder=0)
    image.set(data=shades, clim=(0, 125), transform=place + axes.transData, clip_path=axes.patch)
    axes.add_image(image)
    low, high = floor_bounds(ride)
    axes.update_datalim([low - 2 * ride.board.footprint, high + 2 * ride.board.footprint])
