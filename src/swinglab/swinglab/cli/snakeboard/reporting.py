"""What the commands that give a ride have in common."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from numpy.typing import ArrayLike

from swinglab import snakeboard
from swinglab.cli.console import note, report
from swinglab.cli.options import still, writable
from swinglab.snakeboard.model.board import ModelName
from swinglab.snakeboard.settings import SimulatorParameters

if TYPE_CHECKING:
    from swinglab.snakeboard.simulation.world.sightings import Sightings

Camera = Literal["2d", "3d", "follow"]


ModelOption = Annotated[
    ModelName,
    typer.Option("--model", help="The thesis's equations, or its program with its errata."),
]
Out = Annotated[
    Path | None, typer.Option("--out", callback=writable, help="Save the ride as a CSV file.")
]
Overlay = Annotated[
    Path | None,
    typer.Option("--overlay", callback=still, help="Save snapshots of the board in one picture."),
]
View = Annotated[
    Camera,
    typer.Option("--view", help="The film's camera: from above, fixed in 3D, or following in 3D."),
]


def save_ride(
    ride: "snakeboard.Ride",
    out: Path | None,
    plot: Path | None,
    overlay: Path | None,
    film: Path | None,
    view: Camera,
    goal: snakeboard.State | None = None,
    route: ArrayLike | None = None,
    floor: "snakeboard.Map | None" = None,
    via: ArrayLike = (),
    sightings: "Sightings | None" = None,
) -> None:
    """Save the files that were asked for. Matplotlib loads only for a picture."""
    if plot:
        snakeboard.plot_ride(
            ride, plot, goal=goal, route=route, floor=floor, via=via, sightings=sightings
        )
    if overlay:
        snakeboard.plot_overlay(ride, overlay, floor=floor, sightings=sightings)
    if film:
        snakeboard.film_ride(ride, film, view, floor=floor, via=via, sightings=sightings)
    if out:
        ride.save(out)


def report_ride(
    ride: "snakeboard.Ride",
    world: SimulatorParameters,
    as_json: bool,
    headline: str = "",
    notice: str | None = None,
    sightings: "Sightings | None" = None,
    **figures: Any,
) -> None:
    """Warn of what a real board could not do, and print how the ride ended."""
    checks = notice, ride.excess(world.limits), ride.skid(world.ground.grip)
    warnings = [each for each in checks if each]
    if sightings:
        warnings += sightings.encounters.warnings
        if math.isfinite(gap := sightings.encounters.least_gap):
            figures["least_gap"] = gap
            headline += f"\nThe least gap to a person was {gap:.2f} m"
    for warning in warnings:
        note(f"warning: {warning}")
    result = {
        "success": True,
        **figures,
        "duration": ride.duration,
        "final": ride.final._asdict(),
        "peak_torque": ride.peak_torque,
        "peak_grip": ride.peak_grip,
        "warnings": warnings,
    }
    x, y, theta, v = (round(value, 4) + 0.0 for value in ride.final)
    lines = [
        headline,
        f"At {ride.duration:g} s: x {x:.4f} m, y {y:.4f} m, theta {theta:.4f} rad, v {v:.4f} m/s",
        f"Peak rotor torque {ride.peak_torque:.1f} N m, peak grip needed {ride.peak_grip:.2f}",
    ]
    report(result, "\n".join(lines).strip(), as_json)
