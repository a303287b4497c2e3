"""Plots and films of the tail."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps

from swinglab.files import FilePath
from swinglab.pictures import new_figure, save_figure, save_film
from swinglab.tail.pictures.stage import FRONT, TOP, TRAIL, Stage
from swinglab.tail.planning.tasks import Task
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.studies.comparison import Comparison

_FPS = 25
_MAX_FRAMES = 300
_MAX_SAMPLES = 2000
_MAX_LEGEND = 8


def plot_motion(motion: Motion, path: FilePath, task: Task | None = None) -> None:
    """The tail at even times, beside its joint angles, its torques and the speed of its tip."""
    motion, tail = motion.thinned(_MAX_SAMPLES), motion.tail
    figure = new_figure(6 + 5 * tail.axes, 5.5)
    layout, widths = ("fTa;fTt;fTs", (1, 1, 1.1)) if tail.spatial else ("fa;ft;fs", (1, 1.1))
    axes = figure.subplot_mosaic(layout, width_ratios=widths)
    for key, view in [("f", FRONT), ("T", TOP)][: tail.axes]:
        stage = Stage(axes[key], motion, task, view)
        stage.strobe()
        stage.show(len(motion.times) - 1)
    axes["f"].legend(loc="best", fontsize="small")
    colours = np.repeat(colormaps["viridis"](np.linspace(0, 0.9, tail.size)), tail.axes, axis=0)
    for key, values in (("a", motion.angles), ("t", motion.torques)):
        axes[key].set_prop_cycle(color=colours, linestyle=["-", ":"][: tail.axes] * tail.size)
        lines = axes[key].plot(motion.times, values, lw=1.2)
        axes[key].tick_params(labelbottom=False)
    if motion.tail.size <= _MAX_LEGEND:
        names = [str(joint + 1) for joint in range(motion.tail.size)]
        axes["a"].legend(
            lines[:: tail.axes],
            names,
            title="joint\n(y dotted)" if tail.spatial else "joint",
            title_fontsize=8,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize=7,
        )
    speeds = np.linalg.norm(motion.tip_velocity.reshape(len(motion.times), -1), axis=1)
    axes["s"].plot(motion.times, speeds, color=TRAIL)
    axes["s"].set_xlabel("time (s)")
    for key, label in (("a", "angle (rad)"), ("t", "torque (N m)"), ("s", "tip speed (m/s)")):
        axes[key].set_ylabel(label)
        axes[key].grid(alpha=0.3)
    save_figure(figure, path)


def film_motion(motion: Motion, path: FilePath, task: Task | None = None) -> None:
    """A film in real time; a long motion is sped up."""
    motion = motion.thinned(_MAX_SAMPLES)
    views = [FRONT, TOP][: motion.tail.axes]
    figure = new_figure(4.8 * len(views), 4.4)
    panels = figure.subplots(1, len(views), squeeze=False)[0]
    stages = [Stage(axes, motion, task, view) for axes, view in zip(panels, views, strict=True)]

    def draw(sample: int) -> None:
        for stage in stages:
            stage.show(sample)
        time, scene = motion.times[sample], motion.scene
        title = f"{task.kind + ', ' if task else ''}t = {time:.2f} s"
        if task and task.branch and task.branch.load:
            title += f", pull {np.linalg.norm(task.branch.pull([time])):.1f} N"
        if scene.body_mass:
            title += f", {scene.body_mass:g} kg {'held' if time < scene.released_at else 'let go'}"
        panels[0].set_title(title, loc="left", fontsize="medium")

    count = int(np.clip(motion.times[-1] * _FPS, 1, _MAX_FRAMES))
    frames = np.linspace(0, len(motion.times) - 1, count, endpoint=False).astype(int)
    save_film(figure, draw, frames, path, _FPS)


def plot_comparison(rows: Sequence[Comparison], path: FilePath) -> None:
    figure = new_figure(10, 4)
    gaps, carried = figure.subplots(1, 2, sharex=True)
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
    for axes in (gaps, carried):
        axes.set_xlabel("damping over torque limit (s/rad)")
        axes.grid(alpha=0.3)
        axes.legend()
    save_figure(figure, path)
