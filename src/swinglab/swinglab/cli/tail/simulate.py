"""`swinglab tail simulate`."""

from typing import Annotated

import numpy as np
import typer

from swinglab import tail as library
from swinglab.cli.console import note, report
from swinglab.cli.options import Config, Film, Json, Plot, numbers
from swinglab.cli.tail.options import ModelOption, draw, simulator_settings
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.tail.model.tendons import Tendons

_SAMPLES = 2000


def _pulls(tendons: Tendons, option: str | None) -> tuple[float, ...]:
    if option is None:
        return (0.0,) * tendons.count
    if not tendons.count:
        raise InputError("--tensions needs a tail with tendons, as in config/tail-tendons.yaml")
    pulls = numbers("--tensions", option, tendons.count)
    if min(pulls) < 0:
        raise InputError(f"--tensions has {min(pulls):g} N, but a tendon can only pull")
    for number, (pull, limit) in enumerate(zip(pulls, tendons.tension_limits, strict=True), 1):
        if pull > limit:
            note(f"tendon {number}: {pull:g} N is held to its tension limit of {limit:g} N")
    return pulls


def simulate(
    duration: Annotated[float, typer.Option(help="Seconds.")],
    angles: Annotated[
        str | None, typer.Option(help="Start angles in rad, one an axis; hanging if not given.")
    ] = None,
    torques: Annotated[
        str | None, typer.Option(help="Constant motor torques in N m; none if not given.")
    ] = None,
    tensions: Annotated[
        str | None, typer.Option(help="Constant tensions in N, one a tendon; none if not given.")
    ] = None,
    step: Annotated[float | None, typer.Option(help="Integration step in seconds.")] = None,
    model: ModelOption = None,
    config: Config = None,
    plot: Plot = None,
    film: Film = None,
    as_json: Json = False,
) -> None:
    """Let the tail move from rest under gravity, and constant torques and tensions."""
    settings = simulator_settings(config, model)
    tail = settings.tail if step is None else settings.tail.updated({"step": step})
    start = tail.hanging if angles is None else numbers("--angles", angles, tail.dof)
    motors = (0.0,) * tail.dof if torques is None else numbers("--torques", torques, tail.dof)
    for joint, (torque, limit) in enumerate(zip(motors, tail.joints.torque, strict=True), 1):
        if abs(torque) > limit:
            note(f"joint {joint}: {torque:g} N m is held to its torque limit of {limit:g} N m")
    motion = library.simulate(
        tail,
        library.Drive.constant((*motors, *_pulls(tail.tendons, tensions))),
        checked("--duration", duration, "s", above=0),
        angles=start,
        model=settings.model,
        period=max(tail.step, duration / _SAMPLES),
    )
    draw(motion, None, plot, film)
    time, tip = motion.times[-1], motion.places[-1, -1, : tail.axes + 1]
    final = {"angles": motion.angles[-1], "rates": motion.rates[-1], "tip": tip}
    text = "After {:g} s:\n  angles {angles} rad\n  rates {rates} rad/s\n  tip {tip} m"
    if motion.winches is not None and motion.tensions is not None:
        final |= {"winches": motion.winches[-1], "tensions": motion.tensions[-1]}
        text += "\n  winches {winches} rad\n  tensions {tensions} N"
    shown = {name: np.round(values, 4).tolist() for name, values in final.items()}
    fields = {"model": settings.model, "time": time, "final": final}
    report(fields, text.format(time, **shown), as_json)
