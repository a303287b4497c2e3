"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from swinglab.errors import InputError
from swinglab.files import check_writable
from swinglab.parameters import checked


def writable(path: Path | None) -> Path | None:
    """An option's callback that refuses an unwritable output before the work starts."""
    if path is not None:
        check_writable(path)
    return path


def still(path: Path | None) -> Path | None:
    """An option's callback that refuses a path that a picture cannot be saved to."""
    if path is not None:
        from swinglab import pictures  # Matplotlib is slow to load

        pictures.check_picture_path(path)
    return path


def _film(path: Path | None) -> Path | None:
    if path is not None:
        from swinglab import pictures

        pictures.check_picture_path(path, pictures.FILM_FORMATS)
    return path


ErrorScale = Annotated[float, typer.Option(help="Factor on the hidden errors.")]
Impossible = Annotated[
    float,
    typer.Option(metavar="SHARE", help="Share of the tasks that are made impossible."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Config = Annotated[
    Path | None, typer.Option("--config", help="A parameter file, as the nodes read it.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Use a Dask cluster, not the local cores."),
]
Plot = Annotated[
    Path | None, typer.Option("--plot", callback=still, help="Save a picture: PNG, SVG or PDF.")
]
Film = Annotated[Path | None, typer.Option("--film", callback=_film, help="Save a film: GIF.")]


def numbers(option: str, text: str, count: int | None = None) -> tuple[float, ...]:
    """Parse a comma-separated list of finite numbers, such as `0.3,-0.3,0.7`."""
    items = text.split(",")
    if count not in (None, len(items)):
        raise InputError(f"{option} is '{text}', but must be {count} comma-separated numbers")
    return tuple(checked(option, item) for item in items)
