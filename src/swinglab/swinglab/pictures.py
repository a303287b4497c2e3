"""Figures and films, drawn without a display and saved atomically."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from swinglab.errors import InputError
from swinglab.files import FilePath, atomic_path, check_writable

Frame = TypeVar("Frame")

STILL_FORMATS = (".png", ".svg", ".pdf")
FILM_FORMATS = (".gif",)


def check_picture_path(path: FilePath, formats: tuple[str, ...] = STILL_FORMATS) -> None:
    """Refuse a path that a picture cannot be saved to."""
    if Path(path).suffix.lower() not in formats:
        raise InputError(f"cannot draw {path}: the name must end in {' or '.join(formats)}")
    check_writable(path)


def new_figure(width: float = 9.0, height: float = 5.0) -> Figure:
    """An empty figure, sized in inches, that is independent of pyplot."""
    return Figure(figsize=(width, height), dpi=100, layout="constrained")


def save_figure(figure: Figure, path: FilePath) -> None:
    check_picture_path(path)
    with atomic_path(path) as scratch:
        figure.savefig(scratch)


def save_film(
    figure: Figure,
    draw: Callable[[Frame], object],
    frames: Iterable[Frame],
    path: FilePath,
    fps: float = 20.0,
) -> None:
    """Save a looping GIF; `draw(frame)` updates the figure's artists for each frame."""
    check_picture_path(path, FILM_FORMATS)
    canvas = FigureCanvasAgg(figure)
    images = []
    for frame in frames:
        draw(frame)
        canvas.draw()
        figure.set_layout_engine("none")  # keep the first frame's layout, so the axes stay put
        images.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    # One palette for all frames lets the encoder store only what changes.
    samples = np.vstack([np.asarray(image) for image in images[:: max(1, len(images) // 8)]])
    palette = Image.fromarray(samples).quantize(96, Image.Quantize.MAXCOVERAGE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    with atomic_path(path) as scratch:
        first.save(scratch, save_all=True, append_images=rest, duration=1000 / fps, loop=0)
