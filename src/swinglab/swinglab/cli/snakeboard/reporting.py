"""What the commands that give a ride have in common."""

from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer

from swinglab import snakeboard
from swinglab.cli.console import note, report
from swinglab.cli.options import writable
from swinglab.snakeboard.settings import SimulatorParameters


class ModelName(str, Enum):
    exact = "exact"
    jamieson2012 = "jamieson2012"


ModelOption = Annotated[
    ModelName,
    typer.Option("--model", help="The thesis's equations, or its program with its errata."),
]
Out = Annotated[
    Path | None, typer.Option("--out", callback=writable, help="Save the ride as a CSV file.")
]


def report_ride(
    ride: "snakeboard.Ride",
    world: SimulatorParameters,
    out: Path | None,
    as_json: bool,
    headline: str = "",
    notice: str | None = None,
    **figures: Any,
) -> None:
    """Save the ride, warn of what a real board could not do, and print how it ended."""
    if out:
        ride.save(out)
    checks = notice, ride.excess(world.limits), ride.skid(world.ground.grip)
    warnings = [each for each in checks if each]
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
