"""The target detector's accuracy and speed on generated 640x480 scenes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import typer

from swinglab.batter.studies.detector_survey import TOLERANCE, WIDE_LENS, SceneScore, survey
from swinglab.batter.studies.scenes.scene import CHANCES
from swinglab.batter.vision.camera.calibration_file import read_lens
from swinglab.batter.vision.detection import Sight
from swinglab.cli.console import progress, report, run_app
from swinglab.cli.options import Json, Seed

app = typer.Typer(add_completion=False)


@app.command(help=__doc__)
def main(
    scenes: Annotated[int, typer.Option(min=1, max=100_000, help="How many scenes.")] = 500,
    camera_info: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The rendered scenes' lens, as YAML.")
    ] = None,
    largest_change: Annotated[
        bool, typer.Option("--largest-change", help="Try that method in place of the default.")
    ] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    lens = read_lens(camera_info) if camera_info else WIDE_LENS
    seeds = range(seed * scenes, (seed + 1) * scenes)
    scores = []
    with progress("Scenes") as update:
        for score in survey(seeds, lens, "largest_change" if largest_change else "new_object"):
            scores.append(score)
            update(len(scores), scenes)
    errors = _errors(scores)
    tilted = _errors([score for score in scores if score.rendered])
    times = [score.cpu_time for score in scores]
    kinds = {name: [score for score in scores if name in score.disturbances] for name in CHANCES}
    kinds["colour"] = [score for score in scores if "grey" not in score.disturbances]
    kinds["rendered"] = [score for score in scores if score.rendered]
    result = {
        "scenes": scenes,
        "right": sum(score.right for score in scores) / scenes,
        "right_by_kind": {
            name: [sum(score.right for score in some), len(some)] for name, some in kinds.items()
        },
        "within_1cm": np.count_nonzero(errors <= TOLERANCE) / scenes,
        "not_found": scenes - len(errors),
        "verdicts": dict(Counter(score.full.name.lower() for score in scores)),
        "rms": np.sqrt(np.mean(errors**2)) if len(errors) else None,
        "worst": max(errors, default=None),
        "tilted_within_1cm": [int(np.sum(tilted <= TOLERANCE)), len(tilted)],
        "tilted_worst": max(tilted, default=None),
        "empty_with_no_target": sum(score.empty is not Sight.FOUND for score in scores),
        "empty_verdicts": dict(Counter(score.empty.name.lower() for score in scores)),
        "knocks_reported": sum(score.knocked is Sight.CAMERA_MOVED for score in scores),
        "knocks_taken_for_a_target": sum(score.knocked is Sight.FOUND for score in scores),
        "median_time": np.median(times),
        "p99_time": np.percentile(times, 99),
        "ratios": {"opencv_mog2": median(each.cpu_time / each.peer_time for each in scores)},
    }
    report(result, "\n".join(f"{name}: {value}" for name, value in result.items()), as_json)


def _errors(scores: Sequence[SceneScore]) -> np.ndarray:
    return np.abs([score.error for score in scores if score.error is not None])


if __name__ == "__main__":
    run_app(lambda: app, "vision")
