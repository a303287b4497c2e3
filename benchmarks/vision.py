"""The target detector's accuracy and speed on generated 640x480 scenes."""

from typing import Annotated

import cv2
import numpy as np
import typer

from swinglab.batter.vision.detection import Sight
from swinglab.batter.vision.survey import score_scene
from swinglab.cli.console import progress, report, run_app
from swinglab.cli.options import Json, Seed

app = typer.Typer(add_completion=False)


@app.command(help=__doc__)
def main(
    scenes: Annotated[int, typer.Option(min=1, max=100_000, help="How many scenes.")] = 500,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    cv2.setNumThreads(1)
    scores = []
    with progress("Scenes") as update:
        for index in range(scenes):
            scores.append(score_scene(seed * scenes + index))
            update(index + 1, scenes)
    errors = np.array([score.error for score in scores if score.error is not None])
    times = [score.cpu_time for score in scores]
    result = {
        "scenes": scenes,
        "within_1cm": np.count_nonzero(np.abs(errors) <= 0.01) / scenes,
        "not_found": scenes - len(errors),
        "rms": np.sqrt(np.mean(errors**2)) if len(errors) else None,
        "empty_with_no_target": sum(score.empty is Sight.NO_TARGET for score in scores),
        "knocks_reported": sum(score.knocked is Sight.CAMERA_MOVED for score in scores),
        "knocks_taken_for_a_target": sum(score.knocked is Sight.FOUND for score in scores),
        "median_time": np.median(times),
        "p99_time": np.percentile(times, 99),
    }
    report(result, "\n".join(f"{name}: {value}" for name, value in result.items()), as_json)


if __name__ == "__main__":
    run_app(lambda: app, "vision")
