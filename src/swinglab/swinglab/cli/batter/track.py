"""`swinglab batter track`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swinglab.batter.config import CONFIG
from swinglab.batter.vision.ball.settings import TrackerSettings
from swinglab.cli.batter.loading import output
from swinglab.cli.console import report
from swinglab.cli.options import Config, Json
from swinglab.errors import InfeasibleError, InputError
from swinglab.parameters import checked


def track(
    video: Annotated[
        Path, typer.Argument(help="A still camera's video, or bag, of a ball in flight.")
    ],
    camera_info: Annotated[
        Path | None,
        typer.Option(
            metavar="YAML",
            help="The camera's calibration. With the config's camera_pose, the shot is scored.",
        ),
    ] = None,
    out: Annotated[Path | None, output("Save a picture of the fit: PNG or JPEG.")] = None,
    slowed: Annotated[
        float, typer.Option(metavar="FACTOR", help="How many times slower than life it plays.")
    ] = 1.0,
    distance: Annotated[
        float | None, typer.Option(help="Where to score it, in m; by default the config's.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Follow a ball through a video, and fit its longest flight or score the batter's shot."""
    import numpy as np

    from swinglab.batter.vision.ball.arcs import find_arcs, parabola
    from swinglab.batter.vision.ball.scoring import score_shot
    from swinglab.batter.vision.ball.video import flight_picture, read_frames, video_sightings
    from swinglab.batter.vision.camera.calibration_file import read_lens
    from swinglab.batter.vision.camera.view import CameraView
    from swinglab.batter.vision.photos import write_photo

    checked("--slowed", slowed, "", at_least=0.1, at_most=100)
    settings = CONFIG.load(TrackerSettings, config)
    if bool(camera_info) != bool(settings.camera_pose):
        raise InputError("to score a shot, give both --camera-info and a config with camera_pose")
    result: dict[str, Any] = {}
    if camera_info:
        rows, columns = next(read_frames(video))[1].shape[:2]
        lens = read_lens(camera_info).sized(columns, rows)
        distance = settings.rig.checked_distance(distance, "--distance")
        view = CameraView(lens, settings.camera_pose, distance)
        verdict = score_shot(
            video_sightings(video, slowed), view, settings.rig, settings.max_uncertainty
        )
        arc, outcome = verdict.sightings, verdict.outcome
        if not arc:
            raise InfeasibleError(f"{video}: {verdict.message}")
        curve = view.pixels(np.insert(verdict.path, 1, 0.0, axis=1))
        result = {"outcome": outcome and vars(outcome), "message": verdict.message}
        ending = f": {outcome}" if outcome else f", but {verdict.message}"
    else:
        if not (arcs := find_arcs(video_sightings(video, slowed))):
            raise InfeasibleError(
                f"{video}: no ball flies in it, as nothing falls with gravity for 5 frames. "
                "The camera must be still, and slow motion needs --slowed"
            )
        arc, ending = arcs[0], ""
        curve = parabola(arc, np.linspace(arc[0].time, arc[-1].time, 100))
    if out:
        write_photo(out, flight_picture(video, arc, curve, slowed))
    text = f"a ball in {len(arc)} frames, from {arc[0].time:.2f} to {arc[-1].time:.2f} s{ending}"
    report({"points": [each[:3] for each in arc], **result}, text, as_json)
