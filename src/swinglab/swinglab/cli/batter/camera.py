"""`batter board` and `batter locate`: finding where the camera stands."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from ruamel.yaml.comments import CommentedSeq

from swinglab.batter.config import CONFIG
from swinglab.batter.vision.camera.board import Facing, Paper, Stand
from swinglab.batter.vision.camera.settings import TargetDetectorSettings
from swinglab.cli.batter.loading import output
from swinglab.cli.config_template import updated_file
from swinglab.cli.console import note, report
from swinglab.cli.options import Config, Json, numbers, still
from swinglab.config import read_sections
from swinglab.errors import InputError, SwinglabError
from swinglab.files import write_text
from swinglab.parameters import checked

if TYPE_CHECKING:
    from swinglab.batter.vision.camera.lens import Lens
    from swinglab.batter.vision.camera.pose_fit import PoseFit, Sighting

_FARTHEST = 50.0

PaperOption = Annotated[
    Paper, typer.Option("--paper", case_sensitive=False, help="The board's paper.")
]


def board(
    out: Annotated[
        Path, typer.Option("--out", callback=still, help="Save it here: PDF, PNG or SVG.")
    ],
    paper: PaperOption = Paper.a4,
    as_json: Json = False,
) -> None:
    """Make the ChArUco board that `batter locate` looks for, to print true to scale."""
    from swinglab.batter.vision.camera.board_sheet import board_sheet  # Matplotlib is slow to load
    from swinglab.pictures import save_figure

    save_figure(board_sheet(paper), out)
    width, height = paper.pattern * 1000
    text = (
        f"Print {out} on {paper.value.capitalize()} paper at 100%, and glue it to something flat. "
        f"The pattern should measure {width:g} by {height:g} mm."
    )
    report({"file": out, "paper": paper.value, "size": paper.pattern}, text, as_json)


def locate(
    photos: Annotated[list[Path], typer.Argument(help="The camera's photos of the board.")],
    camera_info: Annotated[
        Path, typer.Option("--camera-info", metavar="YAML", help="The lens's calibration.")
    ],
    at: Annotated[
        list[str],
        typer.Option(
            "--at", metavar="X,Y,Z", help="The board's origin in base_link; once for each photo."
        ),
    ],
    facing: Annotated[
        list[Facing],
        typer.Option(
            "--facing", help="Where the upright board's print looks; once, or for each photo."
        ),
    ],
    paper: PaperOption = Paper.a4,
    size: Annotated[
        str | None,
        typer.Option(
            "--size", metavar="WIDTH,HEIGHT", help="The pattern as printed, if not as marked (m)."
        ),
    ] = None,
    out: Annotated[Path | None, output("Save --config with camera_pose in it.")] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Find the camera's pose, from photos of the board at measured places."""
    from swinglab.batter.vision.camera.calibration_file import read_lens  # OpenCV is slow to load
    from swinglab.batter.vision.camera.pose_fit import fit_pose

    stands = _stands(len(photos), at, facing, _printed_size(size, paper))
    distance = CONFIG.load(TargetDetectorSettings, config).rig.target_distance
    fit = fit_pose(*_sightings(photos, stands, read_lens(camera_info)), distance)
    if len({stand.origin for stand in stands}) == 1:
        note("warning: with the board at one place, a wrong --at, --facing or size goes unnoticed")
    pose = [round(value, 5) for value in fit.view.pose]
    if out:
        write_text(out, _parameter_file(config, pose))
    result = {
        "camera_pose": pose,
        "uncertainty": fit.uncertainty,
        "height_uncertainty": fit.height_uncertainty,
        "errors": fit.errors,
    }
    report(result, f"{_described(fit)}\ncamera_pose: {pose}", as_json)


def _printed_size(size: str | None, paper: Paper) -> tuple[float, ...]:
    if size is None:
        return tuple(paper.pattern)
    sides = numbers("--size", size, 2)
    width, height = (checked("--size", side, "m", at_least=0.05, at_most=3) for side in sides)
    if not 1.2 < width / height < 1.5:
        raise InputError(
            f"--size is '{size}', but must be the width and height of the pattern, which is "
            "4 squares by 3"
        )
    return width, height


def _stands(
    photos: int, places: list[str], facings: list[Facing], size: tuple[float, ...]
) -> list[Stand]:
    if len(places) != photos:
        raise InputError(f"give --at once for each photo: {photos} times, not {len(places)}")
    if len(facings) not in (1, photos):
        raise InputError(f"give --facing once, or once for each photo, not {len(facings)} times")
    origins = [numbers("--at", place, 3) for place in places]
    for value in (value for origin in origins for value in origin):
        checked("--at", value, "m", above=-_FARTHEST, below=_FARTHEST)
    each = facings * (photos // len(facings))
    return [Stand(origin, facing, size) for origin, facing in zip(origins, each, strict=True)]


def _sightings(
    photos: list[Path], stands: list[Stand], calibrated: "Lens"
) -> tuple[list["Sighting"], "Lens"]:
    """The board in each photo, and the lens at their resolution."""
    from swinglab.batter.vision.camera.board_finder import find_board
    from swinglab.batter.vision.camera.pose_fit import Sighting
    from swinglab.batter.vision.photos import read_photo

    sightings: list[Sighting] = []
    lens = calibrated
    for path, stand in zip(photos, stands, strict=True):
        photo = read_photo(path)
        size = photo.shape[1], photo.shape[0]
        try:
            if sightings and size != lens.size:
                raise InputError(f"it is {size[0]}x{size[1]}, unlike {photos[0]}")
            lens = calibrated.sized(*size)
            sightings.append(Sighting(str(path), stand, find_board(photo, lens)))
        except SwinglabError as error:
            raise type(error)(f"{path}: {error}") from None
    return sightings, lens


def _parameter_file(base: Path | None, pose: list[float]) -> str:
    """The file `base`, with the pose in the section that every node reads."""
    for section in read_sections(base) if base else ():
        if section.node != "**" and "camera_pose" in section.values:
            raise InputError(
                f"{base} sets camera_pose under {section.pattern}: move it under /**, "
                "so that all nodes share one pose"
            )
    in_one_line = CommentedSeq(pose)
    in_one_line.fa.set_flow_style()
    return updated_file(base, "**", {"camera_pose": in_one_line})


def _described(fit: "PoseFit") -> str:
    lines = [
        f"Located. The pose leaves a target's height uncertain by "
        f"{fit.height_uncertainty * 1000:.1f} mm; the worst photo is {fit.errors.max():.1f} px off."
    ]
    names = "x", "y", "z", "roll", "pitch", "yaw"
    for name, value, spread in zip(names, fit.view.pose, fit.uncertainty, strict=True):
        line = f"  {name:<6}{value:7.3f} ± {spread:.3f}"
        lines.append(
            f"{line} m" if name in names[:3] else f"{line} rad ({math.degrees(value):.1f}°)"
        )
    return "\n".join(lines)
