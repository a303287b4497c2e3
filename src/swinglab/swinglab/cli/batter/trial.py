"""`swinglab batter trial`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from swinglab.cli.batter.loading import (
    CalibrationOption,
    PlantOption,
    controller_parameters,
    simulator_parameters,
)
from swinglab.cli.console import progress, report
from swinglab.cli.options import Config, ErrorScale, Impossible, Json, Scheduler, Seed

Method = Literal["swinglab", "full_torque", "source"]
Scoring = Literal["exact", "camera"]


def trial(
    shots: Annotated[int, typer.Option(help="Scored shots in all.")] = 100,
    rigs: Annotated[int, typer.Option(help="Rigs with random errors that share them.")] = 1,
    calibration_shots: Annotated[
        int, typer.Option(help="Shots that each rig learns from first.")
    ] = 10,
    identify: Annotated[
        bool, typer.Option("--identify", help="Run the identification sweep on each rig first.")
    ] = False,
    method: Annotated[
        Method,
        typer.Option(
            help="full_torque does not correct the swing. source is the Berkeley robot's: also "
            "no settling, and timed by the computer."
        ),
    ] = "swinglab",
    scoring: Annotated[
        Scoring,
        typer.Option(help="camera takes each target and outcome from a simulated camera's pixels."),
    ] = "exact",
    release_sensor: Annotated[
        bool, typer.Option("--release-sensor", help="Time the swings from a beam under the gate.")
    ] = False,
    unmodelled: Annotated[
        bool,
        typer.Option(
            "--unmodelled",
            help="Also make masses, lengths, dry friction, lag and the camera's pose wrong.",
        ),
    ] = False,
    worn: Annotated[
        bool,
        typer.Option(
            "--worn",
            help="Also let the motors drift after the calibration, the balls differ and the belts "
            "give way. It needs --plant mujoco.",
        ),
    ] = False,
    any_distance: Annotated[
        bool, typer.Option("--any-distance", help="Put each target anywhere in rig.target_range.")
    ] = False,
    error_scale: ErrorScale = 1.0,
    impossible: Impossible = 0.0,
    plant: PlantOption = None,
    calibration: CalibrationOption = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Score the controller on simulated rigs with random errors, at random targets."""
    from swinglab.batter.estimation.calibration import Calibration
    from swinglab.batter.studies.score import WILD
    from swinglab.batter.studies.trial import Trial, run_trial

    job = Trial(
        shots,
        rigs,
        calibration_shots,
        identify,
        method,
        seed,
        scoring,
        release_sensor,
        unmodelled,
        error_scale,
        impossible,
        worn,
        any_distance,
    )
    controller = controller_parameters(config, calibration)
    rig = simulator_parameters(config, plant)
    path = Path(controller.calibration_file).expanduser()
    start = Calibration.load(path, controller.rig) if path.is_file() else None
    with progress("Batting") as update:
        score = run_trial(
            job, controller, rig, start, scheduler=scheduler, progress=update
        ).values()
    text = (
        f"{score['within_10cm']:.1%} of {shots - score['impossible']} shots within 10 cm, "
        f"{score['within_5cm']:.1%} within 5 cm; {score['lost']} never arrived"
        f", {score['refused']} of them refused"
    )
    if score["rms"] is not None:
        text += (
            f"; RMS {score['rms'] * 100:.1f} cm, where {score['expected_rms'] * 100:.1f} cm was "
            f"expected\nThe worst ball that arrived missed by {score['worst'] * 100:.1f} cm, and "
            f"{score['wild']} fired shots by over {WILD * 100:.0f} cm"
        )
    if score["impossible"]:
        text += f"; {score['impossible']} more targets were missing or out of reach"
    text += (
        f"\nThe verdicts: {score['successes']} successes; {score['false_successes']} false "
        f"successes, {score['detectable_false_successes']} of them detectable; "
        f"{score['false_failures']} true hits failed"
    )
    if "target_rms" in score:
        text += (
            f"\nThe camera: {score['targets_unseen']} targets unseen, the others"
            f" {_centimetres(score['target_rms'])}; {score['flights_unsure']} flights unsure and"
            f" {score['flights_misjudged']} misjudged,"
            f" the others {_centimetres(score['camera_rms'])}"
        )
    report(score, text, as_json)


def _centimetres(rms: float | None) -> str:
    return "none" if rms is None else f"to {rms * 100:.1f} cm RMS"
