"""The picture options of the commands that give a ride."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from numpy.typing import ArrayLike

from swinglab import snakeboard
from swinglab.cli.options import still


class Camera(str, Enum):
    above = "2d"
    fixed = "3d"
    following = "follow"


Overlay = Annotated[
    Path | None,
    typer.Option("--overlay", callback=still, help="Save snapshots of the board in one picture."),
]
View = Annotated[
    Camera,
    typer.Option("--view", help="The film's camera: from above, fixed in 3D, or following in 3D."),
]


def draw(
    ride: "snakeboard.Ride",
    plot: Path | None,
    overlay: Path | None,
    film: Path | None,
    view: Camera,
    goal: snakeboard.State | None = None,
    route: ArrayLike | None = None,
    floor: "snakeboard.Map | None" = None,
) -> None:
    """Save the pictures that were asked for. Matplotlib loads only if there are any."""
    if plot:
        snakeboard.plot_ride(ride, plot, goal=goal, route=route, floor=floor)
    if overlay:
        snakeboard.plot_overlay(ride, overlay, floor=floor)
    if film:
        snakeboard.film_ride(ride, film, view.value, floor=floor)
