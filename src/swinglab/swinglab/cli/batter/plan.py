"""`swinglab batter plan`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swinglab.cli.batter.loading import CalibrationOption, controller_parameters
from swinglab.cli.console import report
from swinglab.cli.options import Config, Film, Json, Plot, numbers
from swinglab.errors import InputError
from swinglab.parameters import checked

if TYPE_CHECKING:
    from swinglab.batter.planning.plan_cache import PlanCache
    from swinglab.batter.planning.table import Plan

_HEADER = "height  drop time  shoulder  elbow  directions  spread"


def plan(
    height: Annotated[
        float | None, typer.Option(help="Target height in m. Without it, the table is shown.")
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
    cache = PlanCache(parameters)
    table = cache.table
    if height is None:
        tenths = (range(math.ceil(10 * a), math.floor(10 * b) + 1) for a, b in table.ranges)
        plans = [table.plan(tenth / 10) for span in tenths for tenth in span]
    else:
        plans = [table.plan(height)]
        _draw(cache, plans[0], plot, film)
    result = {"plans": [each.values() for each in plans]} if height is None else plans[0].values()
    lines = [_HEADER, *map(_line, plans), f"In reach: {table.describe_reach()}"]
    if (power := cache.strokes[0].power) < 1:
        lines.append(f"The swings take {power:.0%} of the motors' current.")
    report({**result, "reach": table.ranges, "power": power}, "\n".join(lines), as_json)


def _line(plan: "Plan") -> str:
    shoulder, elbow = map(math.degrees, plan.stroke.pose)
    return (
        f"{plan.height:4.2f} m   {plan.drop_time * 1e3:5.1f} ms  {shoulder:7.0f}°  {elbow:4.0f}°  "
        f"{plan.shoulder_direction:+7d} {plan.elbow_direction:+d}  {plan.spread * 100:3.0f} cm"
    )


def _draw(cache: "PlanCache", plan: "Plan", plot: Path | None, film: Path | None) -> None:
    if not (plot or film):
        return
    from swinglab.batter.pictures import shot_pictures
    from swinglab.batter.simulation.recording import ShotRecording

    shot = ShotRecording.of(cache, plan)
    if plot:
        shot_pictures.plot_shot(shot, plot)
    if film:
        shot_pictures.film_shot(shot, film)
