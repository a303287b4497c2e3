"""`swinglab tail search`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from swinglab import tail as library
from swinglab.cli.console import INTERRUPTED, note, progress, report
from swinglab.cli.options import Config, Film, Json, Plot, Seed, numbers, writable
from swinglab.cli.tail.options import ModelOption, draw, parse_obstacle, search_settings
from swinglab.errors import InfeasibleError, InputError
from swinglab.tail.model.scene import Obstacle
from swinglab.tail.model.tail import Tail

if TYPE_CHECKING:
    from swinglab.tail.planning.controller import Controller
    from swinglab.tail.planning.searching import SearchResult
    from swinglab.tail.planning.tasks import Task


Kind = Literal["reach", "strike", "wrap", "suspend", "pose", "release", "carry"]
Method = Literal["spline", "on-off"]


_Text = str | None
_Number = float | None
_OF_A_POSE = {"angles", "preset", "angle_tolerance", "rate_tolerance", "duration"}


def search(
    task: Annotated[Kind, typer.Argument(help="What the tail is to do.")],
    target: Annotated[
        _Text, typer.Option(metavar="X,Y[,Z]", help="Target, branch or object, in m.")
    ] = None,
    place: Annotated[_Text, typer.Option(metavar="X,Y", help="Where to carry it, in m.")] = None,
    object_mass: Annotated[_Number, typer.Option(help="To carry; 0.06 kg by default.")] = None,
    rim: Annotated[
        _Number, typer.Option(help="Radius of the discs that it stands on; 0.11 m by default.")
    ] = None,
    radius: Annotated[
        _Number, typer.Option(help="Of a branch (0.05 m) or a handle (0.04 m).")
    ] = None,
    axis: Annotated[
        _Text, typer.Option(metavar="X,Y,Z", help="The branch's direction; level by default.")
    ] = None,
    tolerance: Annotated[
        _Number, typer.Option(help="Of the tip, or of the branch's shift, in m.")
    ] = None,
    speed: Annotated[_Number, typer.Option(help="Of a strike, in m/s.")] = None,
    torque_share: Annotated[_Number, typer.Option(help="That a strike may use, up to 1.")] = None,
    pull: Annotated[_Number, typer.Option(help="On a wrapped branch, in N.")] = None,
    body_mass: Annotated[_Number, typer.Option(help="To suspend, in kg.")] = None,
    ready_time: Annotated[
        _Number, typer.Option(help="By when the tip is there or the branch is wound, in s.")
    ] = None,
    duration: Annotated[_Number, typer.Option(help="Of the task, in s.")] = None,
    scaled: Annotated[
        bool, typer.Option("--scaled", help="Size the task's defaults to this tail.")
    ] = False,
    obstacle: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'KIND KEY=VALUE ...'",
            help="Such as 'box position=0.5,0 size=0.1,0.2'; may be repeated.",
        ),
    ] = None,
    angles: Annotated[_Text, typer.Option(help="The pose's joint angles in rad.")] = None,
    preset: Annotated[_Text, typer.Option(help="A pose by name: rest, grip or hang.")] = None,
    angle_tolerance: Annotated[_Number, typer.Option(help="Of the pose, in rad.")] = None,
    rate_tolerance: Annotated[_Number, typer.Option(help="Of the pose, in rad/s.")] = None,
    method: Annotated[
        Method, typer.Option(help="Servo targets or, for a pose, annealed on-off motors.")
    ] = "spline",
    start: Annotated[_Text, typer.Option(help="Start angles in rad; hanging by default.")] = None,
    rates: Annotated[_Text, typer.Option(help="Start rates in rad/s; rest by default.")] = None,
    after: Annotated[
        Path | None, typer.Option(help="Start where this saved controller ends, in its scene.")
    ] = None,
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
    settings, before = (
        search_settings(config, model),
        library.Controller.load(after) if after else None,
    )
    if before and not config:
        settings = replace(settings, tail=before.tail)
    tolerances = {"angle_tolerance": angle_tolerance, "rate_tolerance": rate_tolerance}
    given = {"target": target, "radius": radius, "angles": angles, "preset": preset, **tolerances}
    given |= {"axis": axis, "tolerance": tolerance, "speed": speed, "torque_share": torque_share}
    given |= {"pull": pull, "body_mass": body_mass, "ready_time": ready_time, "duration": duration}
    given |= {"place": place, "object_mass": object_mass, "rim": rim}
    wanted = _task(task, settings.tail, method, scaled, given)
    obstacles = [parse_obstacle(text) for text in obstacle or ()]
    if task == "release" and not (before or start):
        if target is None:
            raise InputError(
                "a release needs --after FILE, or the --target of a branch to wrap first"
            )
        before, obstacles = _wrapped(wanted, settings.tail, scaled, seed, obstacles), []
        wanted = wanted.updated({"target": ()})
    result = _run(
        wanted,
        settings.tail,
        start=None if start is None else numbers("--start", start, settings.tail.dof),
        rates=None if rates is None else numbers("--rates", rates, settings.tail.dof),
        after=before,
        obstacles=obstacles,
        method=method,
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
    text = f"{result.headline}:\n{result.verdict.table}" if result.verdict else result.message
    report(fields, text, as_json)
    raise typer.Exit(INTERRUPTED if result.cancelled else int(not result.success))


def _task(kind: Kind, tail: Tail, method: Method, scaled: bool, given: dict[str, Any]) -> "Task":
    from swinglab.tail.planning.catalogue import make_task, task_class
    from swinglab.tail.planning.poses import pose_task

    given = {name: value for name, value in given.items() if value is not None}
    takes = (
        _OF_A_POSE
        if kind == "pose"
        else {*task_class(kind).specs(), *["place"] * (kind == "carry")}
    )
    if extra := sorted(given.keys() - takes):
        raise InputError(f"a {kind} takes no --{extra[0].replace('_', '-')}")
    if kind == "pose":
        angles = numbers("--angles", given.pop("angles"), tail.dof) if "angles" in given else ()
        return pose_task(tail, angles, given.pop("preset", None), method, scaled, **given)
    if kind == "carry" and "place" not in given:
        raise InputError("a carry needs --place X,Y")
    if "target" not in given and kind != "release":
        raise InputError(f"a {kind} needs --target {'X,Y,Z' if tail.spatial else 'X,Y'}")
    lists: dict[str, Any] = {
        name: numbers(f"--{name}", given[name]) for name in ("target", "axis") if name in given
    }
    if kind == "carry":
        lists["destination"] = numbers("--place", given.pop("place"))
    return make_task(kind, given | lists, tail if scaled else None)


def _wrapped(
    release: Any, tail: Tail, scaled: bool, seed: int, obstacles: list[Obstacle]
) -> "Controller":
    """A controller that wraps the branch which is to be released."""
    from swinglab.tail.planning.catalogue import make_task

    values = {"target": release.target, "radius": release.radius}
    if release.axis != type(release).axis:
        values["axis"] = release.axis
    wrap = _run(
        make_task("wrap", values, tail if scaled else None), tail, seed=seed, obstacles=obstacles
    )
    if not wrap.success:
        raise InfeasibleError(f"there is no wrap to release: {wrap.message}")
    note("starting from the end of a wrap of that branch")
    return wrap.controller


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
