"""`swinglab batter plan`."""

import functools
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swinglab.cli.batter.loading import CalibrationOption, controller_parameters
from swinglab.cli.console import report
from swinglab.cli.options import Config, Film, Json, Plot, numbers
from swinglab.errors import InputError
from swinglab.parameters import checked

if TYPE_CHECKING:
    from swinglab.batter.planning.plan import Plan
    from swinglab.batter.settings import BatterParameters

_HEADER = "height  drop time  shoulder  elbow  directions  spread  power"


def plan(
    height: Annotated[
        float | None, typer.Option(help="Target height in m. Without it, the table is shown.")
    ] = None,
    distance: Annotated[
        float | None, typer.Option(help="Target's distance in m; by default the config's.")
    ] = None,
    pose: Annotated[
        str | None,
        typer.Option(metavar="SHOULDER,ELBOW", help="Start from this pose (rad), not the best."),
    ] = None,
    swings: Annotated[
        Path | None, typer.Option(help="Plan from this logged swing, or folder of them.")
    ] = None,
    calibration: CalibrationOption = None,
    plot: Plot = None,
    film: Film = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Find the start pose, directions and drop time that hit a target."""
    from swinglab.batter.estimation.calibration import Calibration
    from swinglab.batter.estimation.lessons import aged
    from swinglab.batter.planning.plan_cache import PlanCache

    if height is not None:
        checked("--height", height, "m", above=0)
    elif plot or film:
        raise InputError("--plot and --film need a --height")
    parameters = controller_parameters(config, calibration)
    if pose:
        parameters = parameters.updated({"start_poses": numbers("--pose", pose, 2)})
    if swings:
        parameters = parameters.updated({"swing_logs": str(swings)})
    distance = parameters.rig.checked_distance(distance, "--distance")
    known = Calibration.of(parameters)
    table = PlanCache(parameters, aged(parameters, known, time.time()), known.roughness).table()
    reach = table.ranges(distance)
    aim = functools.partial(table.plan, distance=distance, learning=not known.is_calibrated)
    if height is None:
        tenths = (range(math.ceil(10 * a), math.floor(10 * b) + 1) for a, b in reach)
        plans = [aim(tenth / 10) for span in tenths for tenth in span]
    else:
        plans = [aim(height)]
        _draw(parameters, plans[0], plot, film)
    result = {"plans": [each.values() for each in plans]} if height is None else plans[0].values()
    lines = [_HEADER, *map(_line, plans), f"In reach: {table.describe_reach(distance)}"]
    stroke = plans[len(plans) // 2].stroke if plans else table.rows[0].stroke
    if (power := stroke.power) < 1:
        spare = f", and a correction may change that by {stroke.room:.0%}" * bool(stroke.room)
        lines.append(f"The swings take {power:.0%} of the motors' current{spare}.")
    report({**result, "reach": reach, "power": power}, "\n".join(lines), as_json)


def _line(plan: "Plan") -> str:
    shoulder, elbow = map(math.degrees, plan.stroke.pose)
    return (
        f"{plan.height:4.2f} m   {plan.drop_time * 1e3:5.1f} ms  {shoulder:7.0f}°  {elbow:4.0f}°  "
        f"{plan.shoulder_direction:+7d} {plan.elbow_direction:+d}  {plan.spread * 100:3.0f} cm"
        f"  {plan.stroke.power:5.0%}"
    )


def _draw(
    parameters: "BatterParameters", plan: "Plan", plot: Path | None, film: Path | None
) -> None:
    if not (plot or film):
        return
    from swinglab.batter.pictures import shot_pictures
    from swinglab.batter.simulation.recording import record_shot

    shot = record_shot(plan.height, parameters, plan.distance)
    if plot:
        shot_pictures.plot_shot(shot, plot)
    if film:
        shot_pictures.film_shot(shot, film)
