"""Line and surface plots of a sweep."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.files import FilePath
from swinglab.pictures import Panels, finished, new_figure, panels
from swinglab.snakeboard.pictures.shapes import TRAIL_COLOUR
from swinglab.snakeboard.studies.sweep.result import Sweep
from swinglab.snakeboard.studies.sweep.scenario import UNITS

_MAX_LINE_POINTS = 20_000
_MAX_MAP_SIDE = 400
_MAX_SURFACE_SIDE = 80


def plot_sweep(
    sweep: Sweep, path: FilePath | None = None, measure: str = "x", *, axes: Panels = None
) -> Figure:
    """Plot a sweep: a line for one parameter, a surface and a map for two.

    Args:
        sweep: What to show.
        path: A file to save it to, ending in .png, .svg or .pdf.
        measure: Which of the final x, y, theta and v to draw.
        axes: Your own axes for the line or the map and, if there are two, 3D ones for the surface.

    Returns:
        The figure.

    Raises:
        InputError: If the measure is unknown, or the file cannot be written.
    """
    wide = [name for name, values in sweep.axes.items() if len(values) > 1]
    if len(wide) == 2:
        figure = new_figure(11, 4.8)
        own = figure.add_subplot(1, 2, 2), figure.add_subplot(1, 2, 1, projection="3d")
        flat, surface = panels(axes, own)
        if surface.name != "3d":
            raise InputError('the second of axes must be made with projection="3d"')
        _draw_surface(surface, sweep, measure)
        draw_map(flat, sweep, measure)
    else:
        (flat,) = panels(axes, [new_figure(8, 4.5).subplots()])
        name = (wide or list(sweep.axes))[0]
        values = Sweep({name: sweep.axes[name]}, sweep.states.reshape(-1, 4))
        draw_line(flat, values, measure)
    return finished(flat, path)


def parameter_label(name: str) -> str:
    return f"{name} ({UNITS[name]})" if UNITS[name] else name


def draw_line(axes: Axes, sweep: Sweep, measure: str) -> None:
    (along,), values = _thinned(sweep, measure, _MAX_LINE_POINTS)
    axes.plot(along, values, ".-" if len(along) <= 50 else "-", color=TRAIL_COLOUR)
    axes.set(xlabel=parameter_label(*sweep.axes), ylabel=_measure_label(measure))
    axes.grid(alpha=0.3)


def draw_map(axes: Axes, sweep: Sweep, measure: str) -> None:
    (first, second), values = _thinned(sweep, measure, _MAX_MAP_SIDE)
    mesh = axes.pcolormesh(first, second, values.T, shading="nearest", rasterized=True)
    axes.figure.colorbar(mesh, ax=axes, label=_measure_label(measure))
    where, _ = sweep.largest(measure)
    axes.plot(*where.values(), "*", color=TRAIL_COLOUR, mec="w", ms=13, clip_on=False, zorder=5)
    xlabel, ylabel = map(parameter_label, sweep.axes)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.set_title("★ largest", loc="right", fontsize="small", color=TRAIL_COLOUR)


def _draw_surface(axes: Any, sweep: Sweep, measure: str) -> None:
    grid, values = _thinned(sweep, measure, _MAX_SURFACE_SIDE)
    first, second = np.meshgrid(*grid, indexing="ij")
    axes.plot_surface(first, second, values, rstride=1, cstride=1, cmap="viridis", rasterized=True)
    xlabel, ylabel = map(parameter_label, sweep.axes)
    axes.set(xlabel=xlabel, ylabel=ylabel, zlabel=_measure_label(measure))
    axes.set_box_aspect(None, zoom=0.88)
    axes.locator_params(nbins=5)


def _measure_label(measure: str) -> str:
    return f"final {measure} ({UNITS[f'initial.{measure}']})"


def _thinned(sweep: Sweep, measure: str, most: int) -> tuple[list[Array], Array]:
    """The axes in rising order with at most `most` values each, and the measure over them."""
    picks = []
    for values in sweep.axes.values():
        kept = np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)
        picks.append(kept[np.argsort(values[kept])])
    axes = [values[pick] for values, pick in zip(sweep.axes.values(), picks, strict=True)]
    return axes, sweep.measure(measure)[np.ix_(*picks)]
