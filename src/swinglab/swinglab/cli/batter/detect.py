"""`batter detect` and `batter fit-heights`: the target detector on photos."""

from pathlib import Path
from typing import Annotated

import typer

from swinglab.batter.config import CONFIG
from swinglab.batter.vision.height_fit import fit_height_map
from swinglab.batter.vision.settings import DetectorSettings, HeightMap
from swinglab.cli.console import note, report
from swinglab.cli.options import Config, Json, numbers, writable
from swinglab.config_template import updated_file
from swinglab.errors import InfeasibleError
from swinglab.files import write_text

_POOR_FIT = 0.01

Reference = Annotated[
    Path, typer.Option("--reference", metavar="IMAGE", help="A photo of the scene with no target.")
]
Region = Annotated[
    str | None,
    typer.Option(
        "--region", metavar="LEFT,TOP,RIGHT,BOTTOM", help="The sensing region, in pixels."
    ),
]


def detect(
    image: Annotated[Path, typer.Argument(help="A photo that may show the target.")],
    reference: Reference,
    region: Region = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", callback=writable, help="Save the debug image: PNG or JPEG."),
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Find the target in a photo, and give its height."""
    from swinglab.batter.vision.detector import Detector  # OpenCV is slow to load
    from swinglab.batter.vision.overlay import annotated
    from swinglab.batter.vision.photos import read_photo, write_photo

    settings = _settings(config, region)
    photo = read_photo(image)
    seen = Detector(read_photo(reference)).detect(photo, settings)
    if out:
        write_photo(out, annotated(photo, seen, settings))
    text = seen.message
    if seen.pixel:
        text += f", {seen.diameter:.2f} m across, at pixel {seen.pixel[0]:.1f}, {seen.pixel[1]:.1f}"
    result = {
        "found": seen.found,
        "pixel": seen.pixel,
        "height": seen.height,
        "diameter": seen.diameter,
        "status": seen.sight.name.lower(),
        "message": seen.message,
    }
    report(result, text, as_json)


def fit_heights(
    images: Annotated[list[Path], typer.Argument(help="Two or more photos of the target.")],
    reference: Reference,
    heights: Annotated[
        str, typer.Option("--heights", metavar="M,M,...", help="Its centre's height in each photo.")
    ],
    region: Region = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", callback=writable, help="Save --config's values with the new map."),
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Fit the map from pixel row to height, from photos of the target at known heights."""
    from swinglab.batter.vision.detector import Detector
    from swinglab.batter.vision.photos import read_photo

    known = numbers("--heights", heights, len(images))
    settings = _settings(config, region)
    empty = read_photo(reference)
    detector = Detector(empty)
    rows = []
    for path in images:
        seen = detector.detect(read_photo(path), settings)
        if seen.pixel is None:
            raise InfeasibleError(f"{path}: {seen.message}")
        rows.append(seen.pixel[1])
    fitted, errors = fit_height_map(rows, known, len(empty))
    worst = abs(errors).argmax()
    if abs(errors[worst]) > _POOR_FIT:
        note(
            f"warning: {images[worst]} is {abs(errors[worst]) * 100:.1f} cm off the line; "
            "check the heights, and that the camera is level"
        )
    if out:
        write_text(out, _parameter_file(config, fitted))
    result = {"top": fitted.top, "bottom": fitted.bottom, "rows": rows, "errors": errors}
    report(result, _parameter_file(None, fitted).rstrip(), as_json)


def _settings(config: Path | None, region: str | None) -> DetectorSettings:
    overrides = {} if region is None else {"region": numbers("--region", region, 4)}
    return CONFIG.load(DetectorSettings, config, overrides=overrides)


def _parameter_file(base: Path | None, fitted: HeightMap) -> str:
    values = {f"height_map.{name}": value for name, value in fitted.flat().items()}
    return updated_file(CONFIG, base, "target_detector", values)
