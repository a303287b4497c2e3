"""`swinglab tail trial`."""

import math
import statistics
from dataclasses import replace
from typing import Annotated, Literal

import typer

from swinglab.cli.console import note, progress, report
from swinglab.cli.options import Config, ErrorScale, Impossible, Json, Scheduler, Seed
from swinglab.cli.tail.options import Behind, Targets, search_settings, simulator_settings
from swinglab.errors import InputError
from swinglab.robots import EngineName

_SHOWN = 10


Kind = Literal["reach", "strike", "wrap", "suspend", "pose", "track", "release", "carry"]
Control = Literal["open", "live"]


def trial(
    task: Annotated[Kind, typer.Argument(help="What the tail is to do.")],
    targets: Targets = 16,
    control: Annotated[Control, typer.Option(help="Without feedback, or with it.")] = "live",
    plant: Annotated[EngineName | None, typer.Option(help="What simulates the true tail.")] = None,
    error_scale: ErrorScale = 1.0,
    impossible: Impossible = 0.0,
    worn: Annotated[
        bool,
        typer.Option(
            "--worn",
            help="Also hide wear in each joint. A tail without tendons is identified first.",
        ),
    ] = False,
    sized: Annotated[
        bool,
        typer.Option("--sized", help="With --worn, size a strike's torque to the identified tail."),
    ] = False,
    behind: Behind = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Do random tasks on tails, and with sensors, that the controller does not know."""
    from swinglab.tail.control.objectives import beyond_feedback
    from swinglab.tail.planning.catalogue import task_class
    from swinglab.tail.studies import trial as study  # which is slow to load
    from swinglab.tail.studies.wear import WEAR

    if sized and not (worn and task == "strike"):
        raise InputError("--sized is only for a strike with --worn")
    settings, world = search_settings(config, None), simulator_settings(config, None)
    world = replace(world, plant=plant) if plant else world
    if task != "track" and (reason := beyond_feedback(settings.tail, task_class(task)())):
        if control == "live":
            note(f"This is played in open loop, since {reason}.")
        control = "open"
    outcomes = []
    with progress(f"trying to {task}") as update:
        for outcome in study.run_trial(
            task,
            targets,
            control,
            settings,
            world,
            seed,
            scheduler,
            error_scale,
            impossible,
            worn,
            sized,
            behind,
        ):
            outcomes.append(outcome)
            update(len(outcomes), targets)
    passed, hidden = sum(each.passed for each in outcomes), study.hidden_errors(error_scale)
    counts = study.tally(outcomes)
    seconds = statistics.median(
        [each.replan_seconds for each in outcomes if each.replan_seconds] or [0.0]
    )
    possible = [each.measured for each in outcomes if not each.impossible]
    errors = [measured["rms_error"] for measured in possible if "rms_error" in measured]
    lines = [
        f"{task}: {passed} of {targets} passed with {control} control, on the plant {world.plant}.",
        f"Hidden from the controller: mass ±{hidden.mass:.0%}, damping ±{hidden.damping:.0%}, "
        f"torque ±{hidden.torque:.0%}, {1000 * hidden.delay:g} ms of delay, "
        f"{hidden.angle_noise:g} rad of noise"
        + (f" and a payload of {world.errors.payload:g} kg." if world.errors.payload else "."),
        f"The verdicts from the sensors: {counts['successes']} successes, "
        f"{counts['false_successes']} false successes ({counts['detectable_false_successes']} "
        f"detectable), {counts['false_failures']} false failures.",
    ]
    fields: dict[str, float] = {"passed": passed / targets, "replan_seconds": seconds, **counts}
    if task == "carry":
        lines.insert(2, f"Also hidden: the object's mass ±{hidden.mass:.0%}.")
    tail, tendons = settings.tail, settings.tail.tendons.count
    if worn and tendons:
        lines.insert(2, f"Also hidden, and not identified: {WEAR.with_tendons(tail)}.")
    elif worn:
        lines.insert(2, f"Also hidden, before each tail was identified: {WEAR}.")
    if tendons:
        least, most = (error_scale * each for each in study.HIDDEN_FRICTION)
        camera = study.trial_camera(world, error_scale)
        lines.insert(
            2,
            f"Also hidden: springs ±{error_scale * study.HIDDEN_SPRINGS:.0%}, and friction of "
            f"{least:.2g} to {most:.2g} in the guides. The tip is seen at {camera.rate:g} Hz, "
            f"{1000 * camera.delay:g} ms late, with {1000 * camera.noise:.2g} mm of noise.",
        )
    if tendons and task == "reach":
        near = study.NEAR * tail.length
        runs = {"within": [each.measured for each in outcomes]}
        if control == "live":
            runs["within_open_loop"] = [each.measured_open_loop or {} for each in outcomes]
        within = {
            name: sum(each.get("miss", math.inf) <= near for each in measured)
            for name, measured in runs.items()
        }
        fields |= {"near": near} | {name: count / targets for name, count in within.items()}
        blind_too = f", and {within['within_open_loop']} in open loop" if control == "live" else ""
        lines.insert(1, f"{within['within']} stayed within {100 * near:.2g} cm{blind_too}.")
    if control == "live" and (worn or tendons) and task != "track":
        blind = sum(each.passed_open_loop for each in outcomes)
        fields["passed_open_loop"] = blind / targets
        lines.insert(1, f"In open loop, after the same searches, {blind} of {targets} passed.")
    if counts["impossible"]:
        lines.append(f"{counts['impossible']} branches or targets were missing or out of reach.")
    if errors:
        lines.append(
            f"The tip was {100 * statistics.median(errors):.1f} cm RMS from the target in the "
            f"median, and {100 * max(errors):.1f} cm at worst."
        )
    if seconds:
        lines.append(f"The median replan took {1000 * seconds:.1f} ms of one core.")
    failures = [
        f"Target {n}: {each.problem}" for n, each in enumerate(outcomes, 1) if not each.passed
    ]
    lines += failures[:_SHOWN] + [f"and {len(failures) - _SHOWN} more"] * (len(failures) > _SHOWN)
    rows = [each._asdict() for each in outcomes]
    report({"success": True, **fields, "runs": rows}, "\n".join(lines), as_json)
