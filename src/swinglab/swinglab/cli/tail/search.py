"""`swinglab tail search`."""

from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swinglab import tail as library
from swinglab.cli.console import INTERRUPTED, note, progress, report
from swinglab.cli.options import Config, Film, Json, Plot, Seed, numbers, writable
from swinglab.cli.tail.options import ModelOption, draw, search_settings
from swinglab.errors import InputError
from swinglab.tail.model import Tail

if TYPE_CHECKING:
    from swinglab.tail.searching import SearchResult
    from swinglab.tail.tasks import Task


class Kind(str, Enum):
    REACH = "reach"
    STRIKE = "strike"
    WRAP = "wrap"
    POSE = "pose"


class Method(str, Enum):
    SPLINE = "spline"
    ON_OFF = "on-off"


_Text = str | None
_Number = float | None
_TAKES = {
    Kind.REACH: {"target"},
    Kind.STRIKE: {"target"},
    Kind.WRAP: {"target", "radius"},
    Kind.POSE: {"angles", "preset", "angle_tolerance", "rate_tolerance"},
}


def search(
    task: Annotated[Kind, typer.Argument(help="What the tail is to do.")],
    target: Annotated[_Text, typer.Option(metavar="X,Y", help="Target or branch, in m.")] = None,
    radius: Annotated[_Number, typer.Option(help="The branch's radius; 0.05 m by default.")] = None,
    angles: Annotated[_Text, typer.Option(help="The pose's joint angles in rad.")] = None,
    preset: Annotated[_Text, typer.Option(help="A pose by name: rest, grip or hang.")] = None,
    angle_tolerance: Annotated[_Number, typer.Option(help="Of the pose, in rad.")] = None,
    rate_tolerance: Annotated[_Number, typer.Option(help="Of the pose, in rad/s.")] = None,
    method: Annotated[
        Method, typer.Option(help="CMA-ES over splines or, for a pose, annealed on-off motors.")
    ] = Method.SPLINE,
    start: Annotated[_Text, typer.Option(help="Start angles in rad; hanging by default.")] = None,
    max_evaluations: Annotated[
        int | None, typer.Option(help="Give up after this many candidates.")
    ] = None,
    model: ModelOption = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None, typer.Option(callback=writable, help="Save the best controller as JSON.")
    ] = None,
    config: Config = None,
    plot: Plot = None,
    film: Film = None,
    as_json: Json = False,
) -> None:
    """Search for a controller. Ctrl-C stops the search and keeps its best so far."""
    settings = search_settings(config, model)
    tolerances = {"angle_tolerance": angle_tolerance, "rate_tolerance": rate_tolerance}
    given = {"target": target, "radius": radius, "angles": angles, "preset": preset, **tolerances}
    result = _run(
        _task(task, settings.tail, method, {k: v for k, v in given.items() if v is not None}),
        settings.tail,
        start=None if start is None else numbers("--start", start, settings.tail.size),
        method=method.value,
        model=settings.search_model,
        seed=seed,
        max_evaluations=max_evaluations,
        workers=settings.workers or None,
    )
    if out:
        result.controller.save(out)
        note(f"saved {'the controller' if result.success else 'the best attempt'} in {out}")
    if result.verdict and not result.cancelled and (plot or film):
        motion = library.replay(result.controller, model=settings.search_model).motion
        draw(motion, result.controller.task, plot, film)
    names = ("success", "evaluations", "robust", "cancelled", "cost", "message")
    fields = {name: getattr(result, name) for name in names}
    fields["measured"] = result.verdict.values if result.verdict else {}
    report(fields, result.message, as_json)
    raise typer.Exit(INTERRUPTED if result.cancelled else int(not result.success))


def _task(kind: Kind, tail: Tail, method: Method, given: dict[str, Any]) -> "Task":
    from swinglab.tail.poses import pose_task
    from swinglab.tail.tasks import task_class

    if extra := sorted(given.keys() - _TAKES[kind]):
        raise InputError(f"a {kind.value} takes no --{extra[0].replace('_', '-')}")
    if kind is Kind.POSE:
        angles = numbers("--angles", given.pop("angles"), tail.size) if "angles" in given else ()
        return pose_task(tail, angles, given.pop("preset", None), method.value, **given)
    if "target" not in given:
        raise InputError(f"a {kind.value} needs --target X,Y")
    given["target"] = numbers("--target", given["target"], 2)
    return task_class(kind.value)(**given)


def _run(task: "Task", tail: Tail, **options: Any) -> "SearchResult":
    best: SearchResult | None = None
    with progress("searching") as update:

        def keep(result: "SearchResult") -> None:
            nonlocal best
            best = result
            update(result.evaluations, result.max_evaluations, f"(cost {result.cost:.3g})")

        try:
            return library.search(task, tail, progress=keep, **options)
        except KeyboardInterrupt:
            if best is None:
                raise
            return replace(best, cancelled=True)
