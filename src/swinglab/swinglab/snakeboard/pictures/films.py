"""Films of a ride: the thesis's 2D and 3D animations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from numpy.typing import ArrayLike, NDArray

from swinglab.arrays import Array
from swinglab.errors import InputError, unknown_name
from swinglab.files import FilePath
from swinglab.pictures import new_figure, save_film
from swinglab.snakeboard.maps.occupancy import Map, outline
from swinglab.snakeboard.pictures.plots import draw_map, label_floor
from swinglab.snakeboard.pictures.shapes import (
    JOINT_COLOURS,
    TRAIL_COLOUR,
    Part,
    box_parts,
    floor_bounds,
    parts_at,
    person_parts,
)
from swinglab.snakeboard.pictures.surroundings import (
    PATH_COLOUR,
    SCAN_COLOUR,
    draw_goals,
    draw_surroundings,
)
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.simulation.world.sightings import Sightings
from swinglab.snakeboard.simulation.world.world import Encounters

_FPS = 12.5
_MAX_FRAMES, _MAX_SCANNED_FRAMES = 150, 110
"""A film with scans has fewer frames, since all of a scan changes in each and fills the file."""
_SURROUNDINGS = 3.5
"""How far a following camera sees to each side, in half lengths of the board."""
_LIGHT = np.array([0.6, -0.8])
_ALONG_PATH = np.append(np.linspace(0, 1, 30), np.nan)[:, None]
"""A predicted path is drawn in pieces, so that the view can cut it off. The NaN ends its line."""

Draw = Callable[[float], None]


def film_ride(
    ride: Ride,
    path: FilePath,
    view: str = "2d",
    *,
    floor: Map | None = None,
    via: ArrayLike = (),
    sightings: Sightings | None = None,
) -> None:
    """Save a film of a ride. One that is longer than 12 s, or 9 s with scans, is sped up.

    Args:
        ride: What to show.
        path: The file to write, ending in .gif.
        view: "2d" from above, "3d" from a fixed camera, or "follow" from one that moves along.
        floor: A map whose obstacles to show.
        via: Waypoints to mark, as rows of x and y (m).
        sightings: A trip's, whose scans, people, predicted paths and boxes to show.

    Raises:
        InputError: If the view is unknown, or the file cannot be written.
    """
    figure = new_figure(6.4, 3.6 if view == "2d" else 4.2)
    if view == "2d":
        draw_board = _from_above(figure, ride, floor, via, sightings)
    elif view in ("3d", "follow"):
        draw_board = _in_space(figure, ride, floor, via, sightings, following=view == "follow")
    else:
        raise InputError(unknown_name("view", view, ("2d", "3d", "follow")))
    caption = figure.suptitle("", family="monospace", fontsize=10)

    def draw(time: float) -> None:
        draw_board(time)
        speed = np.interp(time, ride.times, ride.speed)
        caption.set_text(f"time {time:5.1f} s   speed {speed:5.2f} m/s")

    most = _MAX_SCANNED_FRAMES if sightings and sightings.moments else _MAX_FRAMES
    count = int(np.clip(ride.duration * _FPS + 1, 2, most))
    save_film(figure, draw, np.linspace(ride.times[0], ride.times[-1], count), path, _FPS)


def _trail(ride: Ride, time: float) -> Array:
    """Rows x and y, up to exactly this time."""
    past = ride.times < time
    return np.array([np.append(c[past], np.interp(time, ride.times, c)) for c in (ride.x, ride.y)])


def _from_above(
    figure: Figure, ride: Ride, floor: Map | None, via: ArrayLike, sightings: Sightings | None
) -> Draw:
    """The whole floor, beside a close-up that moves with the board."""
    whole, close = figure.subplots(1, 2, width_ratios=(5, 2) if sightings else (3, 2))
    label_floor(whole)
    for axes in (whole, close):
        draw_map(axes, floor, ride)
    whole.update_datalim(floor_bounds(ride))
    whole.set_aspect("equal", adjustable="datalim")
    whole.plot(ride.x, ride.y, color="0.8", linewidth=1)
    draw_goals(whole, ride, None, via)
    around = [draw_surroundings(axes, ride, sightings) for axes in (whole, close) if sightings]
    if keys := whole.get_legend_handles_labels()[0]:
        close.set_anchor("N")
        figure.legend(handles=keys, loc="lower right", fontsize=9, frameon=False, borderpad=1)
    reach = 0.6 * _SURROUNDINGS * ride.board.half_length
    close.set(aspect="equal", xticks=[], yticks=[], xlabel=f"close-up, {2 * reach:.2g} m wide")
    colours = [part.colour for part in parts_at(ride, 0)]
    trails = [axes.plot([], [], color=TRAIL_COLOUR, linewidth=1.2)[0] for axes in (whole, close)]
    boards = [PolyCollection([], facecolors=colours, zorder=3) for _ in trails]
    for axes, board in zip((whole, close), boards, strict=True):
        axes.add_collection(board, autolim=False)

    def draw(time: float) -> None:
        for draw_around in around:
            draw_around(time)
        x, y = _trail(ride, time)
        outlines = [part.outline for part in parts_at(ride, time)]
        for trail, board in zip(trails, boards, strict=True):
            trail.set_data(x, y)
            board.set_verts(outlines)
        close.set(xlim=(x[-1] - reach, x[-1] + reach), ylim=(y[-1] - reach, y[-1] + reach))

    return draw


def _in_space(
    figure: Figure,
    ride: Ride,
    floor: Map | None,
    via: ArrayLike,
    sightings: Sightings | None,
    following: bool,
) -> Draw:
    figure.set_layout_engine("none")
    axes: Any = figure.add_axes((0, 0, 1, 1), projection="3d", computed_zorder=False)
    axes.view_init(elev=38, azim=-60)
    axes.set(xlabel="x (m)", ylabel="y (m)", zticks=[])
    axes.zaxis.line.set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.pane.set_visible(False)
        axis.labelpad = 12
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    low, high = floor_bounds(ride)
    centre, reach = (low + high) / 2, np.maximum(high - low, (high - low).max() / 2) / 2
    if following:
        reach = np.full(2, _SURROUNDINGS * ride.board.half_length)
    height = ride.board.half_length
    axes.set_box_aspect((*reach, 1e-3 * height), zoom=1.25)
    axes.set_zlim(0, 2e-3 * height)  # the box is only a floor, which the board stands on
    (trail,) = axes.plot([], [], [], color=TRAIL_COLOUR, linewidth=1.5, zorder=1, clip_on=False)
    walls = outline(floor) if floor else np.zeros((0, 2))
    looks = (
        ("s", "0.25", 2),
        ("o", JOINT_COLOURS[2], 5),
        (".", SCAN_COLOUR, 2),
        ("-", PATH_COLOUR, 0),
    )
    marks = [
        axes.plot([], [], [], style, color=colour, markersize=size, zorder=1, clip_on=False)[0]
        for style, colour, size in looks
    ]
    sightings = sightings or Sightings(np.zeros((0, 5)), Encounters())

    def draw(time: float) -> None:
        track = _trail(ride, time).T
        middle = track[-1] if following else centre
        (left, near), (right, far) = middle - reach, middle + reach
        axes.set(xlim=(left, right), ylim=(near, far))
        moment = sightings.at(time)
        paths = moment.paths[:, :1] + np.diff(moment.paths, axis=1) * _ALONG_PATH
        layers = track, walls, via, moment.returns, paths
        for line, points in zip((trail, *marks), layers, strict=True):
            rows = np.reshape(points, (-1, 2))
            shown = np.where(_in_view(rows, middle, reach)[:, None], rows, np.nan)
            line.set_data_3d(*shown.T, np.zeros(len(shown)))
        things = [*box_parts(sightings.boxes), *person_parts(moment.people)]
        near_by = [each for each in things if _in_view(each.outline, middle, reach).any()]
        for old in list(axes.collections):
            old.remove()
        for layer, part in enumerate([*near_by, *parts_at(ride, time)]):
            faces, colours = _prism(part)
            solid = Poly3DCollection(faces, facecolors=colours, zorder=2 + layer, clip_on=False)
            axes.add_collection(solid, autolim=False)

    return draw


def _in_view(points: Array, middle: Array, reach: Array) -> NDArray[np.bool_]:
    return np.asarray((np.abs(points - middle) <= reach).all(axis=1))


def _prism(part: Part) -> tuple[list[Array], Array]:
    """The corners and shaded colour of each side, and of the top."""
    corners = part.outline
    following = np.roll(corners, -1, axis=0)
    heights = (part.bottom, part.bottom, part.top, part.top)
    sides = [np.c_[[a, b, b, a], heights] for a, b in zip(corners, following, strict=True)]
    edges = following - corners
    outward = np.c_[edges[:, 1], -edges[:, 0]] / np.linalg.norm(edges, axis=1, keepdims=True)
    shades = np.append(np.where(outward @ _LIGHT > 0.7, 0.8, 0.62), 1.0)
    top = np.c_[corners, np.full(len(corners), part.top)]
    return [*sides, top], np.outer(shades, to_rgb(part.colour))
