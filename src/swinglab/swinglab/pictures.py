"""Figures and films, drawn without a display and saved atomically."""

import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from swinglab.errors import InputError, brief
from swinglab.files import FilePath, atomic_path, check_writable

Frame = TypeVar("Frame")
Panels = Axes | Sequence[Axes] | NDArray[Any] | None

STILL_FORMATS = (".png", ".svg", ".pdf")
FILM_FORMATS = (".gif",)


class _ShownFigure(Figure):
    """A notebook shows it, even if pyplot has never been imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def check_picture_path(path: FilePath, formats: tuple[str, ...] = STILL_FORMATS) -> None:
    """Refuse a path that a picture cannot be saved to."""
    if Path(path).suffix.lower() not in formats:
        raise InputError(f"cannot draw {path}: the name must end in {' or '.join(formats)}")
    check_writable(path)


def new_figure(width: float = 9.0, height: float = 5.0) -> Figure:
    """An empty figure, sized in inches, that is independent of pyplot."""
    return _ShownFigure(figsize=(width, height), dpi=100, layout="constrained")


def panels(given: Panels, own: Sequence[Any]) -> list[Any]:
    """The axes to draw in: the caller's, and for any that are left over a plot's `own`."""
    axes = [] if given is None else list(np.ravel(np.array(given, dtype=object)))
    if len(axes) > len(own) or not all(isinstance(each, Axes) for each in axes):
        raise InputError(f"axes is {brief(given)}, but must be up to {len(own)} Matplotlib axes")
    return [*axes, *own[len(axes) :]]


def finished(axes: Any, path: FilePath | None) -> Figure:
    """The figure that these axes are in, which is saved if there is a path."""
    figure: Figure = axes.figure.figure  # past any subfigure
    if path is not None:
        save_figure(figure, path)
    return figure


def pixels(figure: Figure) -> NDArray[np.uint8]:
    """Rows of red, green and blue."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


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
