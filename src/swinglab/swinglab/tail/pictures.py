"""Plots and films of the tail."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle, FancyArrowPatch

from swinglab.files import FilePath
from swinglab.pictures import new_figure, save_figure, save_film
from swinglab.tail.branch import PULL
from swinglab.tail.comparison import Comparison
from swinglab.tail.motion import Motion, Points
from swinglab.tail.tasks import Pose, TargetTask, Task, Wrap

FUR, JOINT, BARK, TARGET, TRAIL = "#c8742c", "#4a2c14", "#5f7d3a", "#d62728", "#7aa6c9"
_FPS = 25
_MAX_FRAMES = 300
_MAX_SAMPLES = 2000
_MAX_LEGEND = 8
_STROBES = 14


def plot_motion(motion: Motion, path: FilePath, task: Task | None = None) -> None:
    """The tail at even times, beside its joint angles, its torques and the speed of its tip."""
    motion = motion.thinned(_MAX_SAMPLES)
    figure = new_figure(11, 5.5)
    axes = figure.subplot_mosaic("pa;pt;ps", width_ratios=(1, 1.1))
    branch = _stage(axes["p"], motion, task)
    axes["p"].plot(motion.tip.real, motion.tip.imag, color=TRAIL, lw=1, label="path of the tip")
    for sample in np.linspace(0, len(motion.times) - 1, _STROBES).astype(int)[:-1]:
        points = motion.points[sample]
        axes["p"].plot(points.real, points.imag, color=FUR, lw=1.5, alpha=0.25)
    _Body(axes["p"], motion).show(motion.points[-1])
    if branch and motion.branch is not None:
        branch.set_center(_xy(motion.branch[-1]))
    axes["p"].legend(loc="best", fontsize="small")
    colours = colormaps["viridis"](np.linspace(0, 0.9, motion.tail.size))
    for key, values in (("a", motion.angles), ("t", motion.torques)):
        axes[key].set_prop_cycle(color=colours)
        lines = axes[key].plot(motion.times, values, lw=1.2)
        axes[key].tick_params(labelbottom=False)
    if motion.tail.size <= _MAX_LEGEND:
        names = [str(joint + 1) for joint in range(motion.tail.size)]
        axes["a"].legend(
            lines, names, title="joint", loc="upper left", bbox_to_anchor=(1, 1), fontsize=7
        )
    axes["s"].plot(motion.times, abs(motion.tip_velocity), color=TRAIL)
    axes["s"].set_xlabel("time (s)")
    for key, label in (("a", "angle (rad)"), ("t", "torque (N m)"), ("s", "tip speed (m/s)")):
        axes[key].set_ylabel(label)
        axes[key].grid(alpha=0.3)
    save_figure(figure, path)


def film_motion(motion: Motion, path: FilePath, task: Task | None = None) -> None:
    """A film in real time; a long motion is sped up."""
    motion = motion.thinned(_MAX_SAMPLES)
    figure = new_figure(4.8, 4.4)
    axes = figure.subplots()
    branch = _stage(axes, motion, task)
    (trail,) = axes.plot([], [], color=TRAIL, lw=1)
    body = _Body(axes, motion)
    arrow = FancyArrowPatch((0, 0), (0, 0), color=TARGET, mutation_scale=14, visible=False)
    axes.add_artist(arrow)

    def draw(sample: int) -> None:
        body.show(motion.points[sample])
        trail.set_data(motion.tip[: sample + 1].real, motion.tip[: sample + 1].imag)
        title = f"{task.kind + ', ' if task else ''}t = {motion.times[sample]:.2f} s"
        if isinstance(task, Wrap) and branch and motion.branch is not None:
            centre = motion.branch[sample]
            pull = complex(*task.branch.pull(motion.times[[sample]])[0])
            branch.set_center(_xy(centre))
            arrow.set_positions(_xy(centre), _xy(centre + 0.2 * motion.tail.length * pull / PULL))
            arrow.set_visible(abs(pull) > PULL / 4)
            title += f", pull {abs(pull):.1f} N"
        axes.set_title(title, loc="left", fontsize="medium")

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


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _stage(axes: Axes, motion: Motion, task: Task | None) -> Circle | None:
    """Draw all that stands still, and frame the whole motion. Returns the branch, if any."""
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    axes.grid(alpha=0.3)
    axes.plot(0, 0, "s", color="0.35", ms=13)
    seen, branch = [motion.points.ravel()], None
    if isinstance(task, Wrap):
        branch = Circle(task.target, task.radius, color=BARK, label="branch", zorder=2)
        axes.add_patch(branch)
        seen.append(np.array([task.place * (1 + 0.2 * motion.tail.length / abs(task.place))]))
    elif isinstance(task, TargetTask):
        axes.plot(*task.target, "+", color=TARGET, ms=14, mew=2, label="target", zorder=6)
        seen.append(np.array([task.place]))
    elif isinstance(task, Pose):
        seen.append(motion.tail.points(task.angles))
        axes.plot(seen[-1].real, seen[-1].imag, "--", color=TARGET, lw=1, label="pose", zorder=6)
    points = np.concatenate(seen)
    half = max(np.ptp(points.real), np.ptp(points.imag)) / 2 + 0.06 * motion.tail.length
    for values, limit in ((points.real, axes.set_xlim), (points.imag, axes.set_ylim)):
        middle = (values.min() + values.max()) / 2
        limit(middle - half, middle + half)
    return branch


class _Body:
    """Links that taper to the tip, and their joints."""

    def __init__(self, axes: Axes, motion: Motion) -> None:
        widths: Any = np.linspace(7, 3.5, motion.tail.size)
        self._links = LineCollection([], linewidths=widths, color=FUR, capstyle="round", zorder=4)
        axes.add_collection(self._links, autolim=False)
        (self._joints,) = axes.plot([], [], "o", color=JOINT, ms=2.5, zorder=5)

    def show(self, points: Points) -> None:
        xy = np.column_stack((points.real, points.imag))
        self._links.set_segments(list(np.stack((xy[:-1], xy[1:]), axis=1)))
        self._joints.set_data(*xy[:-1].T)
