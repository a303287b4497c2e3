"""The board as a sheet to print."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from swinglab.batter.vision.camera.board import Paper, pattern_cells

_INCH = 0.0254
_A4_DPI = 300
_INK = "0.25"


def board_sheet(paper: Paper) -> Figure:
    """Draw the board true to scale, with its origin mark and a check of that scale.

    Args:
        paper: What it will be printed on.

    Returns:
        A figure of the paper's size.
    """
    width, height = paper.pattern
    zoom = width / Paper.a4.pattern[0]
    figure = Figure(figsize=tuple(paper.sheet / _INCH), dpi=round(_A4_DPI / zoom))
    axes = figure.add_axes((0, 0, 1, 1))
    left, bottom = (paper.pattern - paper.sheet) / 2
    axes.set(xlim=(left, width - left), ylim=(bottom, height - bottom))
    axes.set_axis_off()

    cells = pattern_cells()[::-1]
    square, side = np.asarray(Path.unit_rectangle().vertices), height / len(cells)
    black = [Path((square + at) * side, closed=True) for at in np.argwhere(cells.T == 0)]
    # One path, or a viewer shows seams between the cells.
    axes.add_patch(PathPatch(Path.make_compound_path(*black), color="black", lw=0, snap=False))

    gap, words = 0.006 * zoom, {"color": _INK, "fontsize": 8 * zoom, "va": "center"}
    line = {"color": _INK, "lw": 0.6 * zoom, "shrinkA": 0, "shrinkB": 0}
    ruler = {**line, "arrowstyle": "|-|", "mutation_scale": 3 * zoom}
    label = {**words, "ha": "center", "backgroundcolor": "white"}
    axes.annotate("", (0, height + gap), (width, height + gap), arrowprops=ruler)
    axes.text(width / 2, height + gap, f"top: {width * 1000:g} mm", label)
    axes.annotate("", (width + gap, 0), (width + gap, height), arrowprops=ruler)
    axes.text(width + gap, height / 2, f"{height * 1000:g} mm", label, rotation=90)
    pointer = {**line, "arrowstyle": "-|>", "mutation_scale": 8 * zoom}
    axes.annotate("", (0, 0), (-gap, -gap), arrowprops=pointer)
    axes.text(-0.8 * gap, -1.2 * gap, "origin: this black corner", words)
    advice = (
        f"swinglab batter locate --paper {paper.value}.  Print at 100%.  "
        "If the lengths are not as marked, give them with --size."
    )
    axes.text(width, -1.2 * gap, advice, words, ha="right")
    return figure
