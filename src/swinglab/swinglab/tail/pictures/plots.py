"""Plots and films of the tail."""

from collections.abc import Iterable

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swinglab.errors import InputError
from swinglab.files import FilePath
from swinglab.pictures import Panels, finished, new_figure, panels, save_film
from swinglab.tail.pictures.stage import CABLES, FRONT, TOP, TRAIL, Stage
from swinglab.tail.planning.tasks import Task
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.studies.comparison import Comparison

_FPS = 25
_MAX_FRAMES = 300
_MAX_SAMPLES = 2000
_MAX_LEGEND = 8


def plot_motion(
    motion: Motion, path: FilePath | None = None, task: Task | None = None, *, axes: Panels = None
) -> Figure:
    """Plot a tail at even times, beside its joint angles, its torques and the speed of its tip.

    Tendons' tensions join the torques, or replace them if no joint has a motor.

    Args:
        motion: What to show: one motion, and not a batch.
        path: A file to save it to, ending in .png, .svg or .pdf.
        task: A task whose target or pose to mark.
        axes: Your own axes for the tail and, if there are more, for a spatial tail's view from
            above, the angles, the torques and the speed.

    Returns:
        The figure.

    Raises:
        InputError: If the motion is a batch, or the file cannot be written.
    """
    motion, tail = _drawable(motion), motion.tail
    figure = new_figure(6 + 5 * tail.axes, 5.5)
    layout, widths = ("fTa;fTt;fTs", (1, 1, 1.1)) if tail.spatial else ("fa;ft;fs", (1, 1.1))
    own = figure.subplot_mosaic(layout, width_ratios=widths)
    keys = [key for key in "fTats" if key in own]
    chart = dict(zip(keys, panels(axes, [own[key] for key in keys]), strict=True))
    for key, view in [("f", FRONT), ("T", TOP)][: tail.axes]:
        stage = Stage(chart[key], motion, task, view)
        stage.strobe()
        stage.show(len(motion.times) - 1)
    chart["f"].legend(loc="best", fontsize="small")
    colours = np.repeat(colormaps["viridis"](np.linspace(0, 0.9, tail.size)), tail.axes, axis=0)
    motorised = motion.tensions is None or bool(tail.links.torque.any())
    for key, values in (("a", motion.angles), ("t", motion.torques))[: 1 + motorised]:
        chart[key].set_prop_cycle(color=colours, linestyle=["-", ":"][: tail.axes] * tail.size)
        lines = chart[key].plot(motion.times, values, lw=1.2)
    for key in "at":
        chart[key].tick_params(labelbottom=False)
    if motion.tail.size <= _MAX_LEGEND:
        names = [str(joint + 1) for joint in range(motion.tail.size)]
        chart["a"].legend(
            lines[:: tail.axes],
            names,
            title="joint\n(y dotted)" if tail.spatial else "joint",
            title_fontsize=8,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize=7,
        )
    speeds = np.linalg.norm(motion.tip_velocity.reshape(len(motion.times), -1), axis=1)
    chart["s"].plot(motion.times, speeds, color=TRAIL)
    chart["s"].set_xlabel("time (s)")
    for key, label in (("a", "angle (rad)"), ("t", "torque (N m)"), ("s", "tip speed (m/s)")):
        chart[key].set_ylabel(label)
        chart[key].grid(alpha=0.3)
    if motion.tensions is not None:
        _plot_tensions(chart["t"].twinx() if motorised else chart["t"], motion, motorised)
    return finished(chart["f"], path)


def _plot_tensions(chart: Axes, motion: Motion, dashed: bool) -> None:
    assert motion.tensions is not None
    chart.set_prop_cycle(color=CABLES)
    lines = chart.plot(motion.times, motion.tensions, "--" if dashed else "-", lw=1.2)
    chart.set_ylabel("tension (N)")
    if len(lines) <= _MAX_LEGEND:
        names = [str(number + 1) for number in range(len(lines))]
        chart.legend(lines, names, title="tendon", title_fontsize=8, fontsize=7, ncol=2)


def film_motion(motion: Motion, path: FilePath, task: Task | None = None) -> None:
    """Save a film of a tail, in real time. A long motion is sped up.

    Args:
        motion: What to show: one motion, and not a batch.
        path: The file to write, ending in .gif.
        task: A task whose target or pose to mark.

    Raises:
        InputError: If the motion is a batch, or the file cannot be written.
    """
    motion = _drawable(motion)
    views = [FRONT, TOP][: motion.tail.axes]
    figure = new_figure(4.8 * len(views), 4.4)
    sides = figure.subplots(1, len(views), squeeze=False)[0]
    stages = [Stage(axes, motion, task, view) for axes, view in zip(sides, views, strict=True)]

    def draw(sample: int) -> None:
        for stage in stages:
            stage.show(sample)
        time, scene = motion.times[sample], motion.scene
        title = f"{task.kind + ', ' if task else ''}t = {time:.2f} s"
        if task and task.branch and task.branch.load:
            title += f", pull {np.linalg.norm(task.branch.pull([time])):.1f} N"
        if scene.body_mass:
            title += f", {scene.body_mass:g} kg {'held' if time < scene.released_at else 'let go'}"
        sides[0].set_title(title, loc="left", fontsize="medium")

    count = int(np.clip(motion.times[-1] * _FPS, 1, _MAX_FRAMES))
    frames = np.linspace(0, len(motion.times) - 1, count, endpoint=False).astype(int)
    save_film(figure, draw, frames, path, _FPS)


def plot_comparison(
    rows: Iterable[Comparison], path: FilePath | None = None, *, axes: Panels = None
) -> Figure:
    """Plot how far the diagonal model is from the full one, over the damping.

    Args:
        rows: What `compare_models` gave.
        path: A file to save it to, ending in .png, .svg or .pdf.
        axes: Your own axes for the tips' gaps and, if there are two, for the controllers.

    Returns:
        The figure.
    """
    rows = list(rows)
    gaps, carried = panels(axes, new_figure(10, 4).subplots(1, 2, sharex=True))
    dampings = [row.damping for row in rows]
    gaps.loglog(dampings, [row.largest_gap for row in rows], "o--", label="worst")
    gaps.loglog(dampings, [row.median_gap for row in rows], "o-", label="median")
    gaps.set(title="Same random torques on both models", ylabel="largest gap between tips (m)")
    for kind, marker in zip(rows[0].found, "osD", strict=True):
        shares = [100 * row.carried_over[kind] / (row.found[kind] or np.nan) for row in rows]
        carried.plot(dampings, shares, marker=marker, label=kind)
    carried.set(
        title="Controllers found on diagonal", ylabel="also pass on full (%)", ylim=(-5, 105)
    )
    for chart in (gaps, carried):
        chart.set_xlabel("damping over torque limit (s/rad)")
        chart.grid(alpha=0.3)
        chart.legend()
    return finished(gaps, path)


def _drawable(motion: Motion) -> Motion:
    if motion.batch is motion:
        raise InputError("the motion is a batch: choose one rollout with its `pick`")
    return motion.thinned(_MAX_SAMPLES)
