"""`batter detect` and `batter fit-heights`: the target detector on photos."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swinglab.batter.config import CONFIG
from swinglab.batter.vision.camera.settings import CameraSettings, TargetDetectorSettings
from swinglab.batter.vision.height_fit import fit_height_map
from swinglab.batter.vision.settings import HeightMap
from swinglab.cli.batter.loading import output
from swinglab.cli.config_template import updated_file
from swinglab.cli.console import note, report
from swinglab.cli.options import Config, Json, numbers
from swinglab.errors import InfeasibleError, InputError
from swinglab.files import write_text

if TYPE_CHECKING:
    from swinglab.batter.vision.camera.view import CameraView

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
    out: Annotated[Path | None, output("Save the debug image: PNG or JPEG.")] = None,
    config: Config = None,
    as_json: Json = False,
    camera_info: Annotated[
        Path | None,
        typer.Option(
            "--camera-info",
            metavar="YAML",
            help="The lens's calibration, for the config's camera_pose; by default the config's.",
        ),
    ] = None,
) -> None:
    """Find the target in a photo, and give its height and any distance."""
    from swinglab.batter.vision.detector import Detector  # OpenCV is slow to load
    from swinglab.batter.vision.overlay import annotated
    from swinglab.batter.vision.photos import read_photo, write_photo

    settings = _settings(config, region)
    photo = read_photo(image)
    view = _view(settings, config, camera_info, photo.shape)
    seen = Detector(read_photo(reference)).detect(photo, settings, view)
    if out:
        write_photo(out, annotated(photo, seen, settings))
    text = seen.message
    if seen.pixel:
        text += f", {seen.diameter:.2f} m across, at pixel {seen.pixel[0]:.1f}, {seen.pixel[1]:.1f}"
    result = {
        "found": seen.found,
        "pixel": seen.pixel,
        "height": seen.height,
        "distance": seen.distance,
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
    out: Annotated[Path | None, output("Save --config with the new map in it.")] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Fit the map from pixel row to height, from photos of the target at known heights."""
    from swinglab.batter.vision.detector import Detector
    from swinglab.batter.vision.photos import read_photo

    known = numbers("--heights", heights, len(images))
    settings = _settings(config, region)
    if settings.camera_pose:
        note(f"warning: {config} sets camera_pose, with which the height map is not used")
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


def _settings(config: Path | None, region: str | None) -> TargetDetectorSettings:
    overrides = {} if region is None else {"region": numbers("--region", region, 4)}
    return CONFIG.load(TargetDetectorSettings, config, overrides=overrides)


def _view(
    settings: TargetDetectorSettings,
    config: Path | None,
    camera_info: Path | None,
    image_shape: tuple[int, ...],
) -> "CameraView | None":
    """None stands for the height map, which is only for those who ask for nothing better."""
    from swinglab.batter.vision.camera.calibration_file import read_lens
    from swinglab.batter.vision.camera.view import CameraView

    if not settings.camera_pose:
        if camera_info:
            raise InputError(
                "--camera-info needs a --config that sets camera_pose: `batter locate` writes one"
            )
        return None
    if not (path := camera_info or CONFIG.load(CameraSettings, config).camera_info_file):
        raise InputError(f"{config} sets camera_pose, so give the calibration with --camera-info")
    lens = read_lens(path).sized(image_shape[1], image_shape[0])
    rig = settings.rig
    return CameraView(lens, settings.camera_pose, rig.target_distance, rig.distances)


def _parameter_file(base: Path | None, fitted: HeightMap) -> str:
    values = {f"height_map.{name}": value for name, value in fitted.flat().items()}
    return updated_file(base, "target_detector", values)
