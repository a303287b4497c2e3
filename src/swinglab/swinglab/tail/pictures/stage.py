"""One view of a tail and its scene, at any sample of a motion."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle, FancyArrowPatch, Polygon
from scipy.spatial import ConvexHull

from swinglab.arrays import Array
from swinglab.tail.model.scene import Box, Branch, Obstacle
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.tasks import Pose, TargetTask, Task
from swinglab.tail.simulation.motion import Motion

FUR, JOINT, BARK, STONE = "#c8742c", "#4a2c14", "#5f7d3a", "#8c9199"
TARGET, TRAIL = "#d62728", "#7aa6c9"
FRONT, TOP = [0, 1], [0, 2]
"""The coordinates that a view shows."""
_STROBES = 14
# As shares of the tail's length.
_ARROW_LENGTH, _BRANCH_LENGTH, _MARGIN = 0.2, 0.4, 0.07


class Stage:
    """Draws what stands still at once, framed for the whole motion. `show` places the rest."""

    def __init__(self, axes: Axes, motion: Motion, task: Task | None, view: list[int]) -> None:
        self._axes, self._motion, self._view = axes, motion, view
        self._places, scene, tail = motion.places[..., view], motion.scene, motion.tail
        axes.set(xlabel="x (m)", ylabel=f"{'xyz'[view[1]]} (m)", aspect="equal")
        axes.grid(alpha=0.3)
        axes.plot(0, 0, "s", color="0.35", ms=13, alpha=0.25 if scene.body_mass else 1)
        self._body = Circle((0, 0), scene.body_radius, color=JOINT, zorder=6)
        widths: Any = np.linspace(7, 3.5, tail.size)
        self._links = LineCollection([], linewidths=widths, color=FUR, capstyle="round", zorder=4)
        axes.add_collection(self._links, autolim=False)
        (self._joints,) = axes.plot([], [], "o", color=JOINT, ms=2.5, zorder=5)
        label = f"path of the {'body' if scene.body_mass else 'tip'}"
        (self._trail,) = axes.plot([], [], color=TRAIL, lw=1, label=label)
        self._outlines = [_outline(each, tail.length, view) for each in scene.obstacles]
        self._patches = [
            Polygon(outline, color=BARK if isinstance(each, Branch) else STONE, zorder=2)
            for each, outline in zip(scene.obstacles, self._outlines, strict=True)
        ]
        self._full_arrows = [
            _ARROW_LENGTH * tail.length * each.full_pull[view] / (each.load or 1)
            for each in scene.obstacles
        ]
        self._arrows = [
            FancyArrowPatch((0, 0), (0, 0), color=TARGET, mutation_scale=14) for _ in self._patches
        ]
        for patch in (self._body, *self._patches, *self._arrows):
            axes.add_artist(patch)
        self._frame([self._places.reshape(-1, 2), *self._draw_task(task)])

    def _draw_task(self, task: Task | None) -> list[Array]:
        if isinstance(task, Pose):
            places, style, label = self._motion.tail.places(task.angles), "--", "pose"
        elif isinstance(task, TargetTask) and not isinstance(task, Grip):
            places, style, label = task.point[None], "+", "target"
        else:
            return []
        places = places[:, self._view]
        self._axes.plot(*places.T, style, color=TARGET, lw=1, ms=14, mew=2, label=label, zorder=7)
        return [places]

    def _frame(self, seen: list[Array]) -> None:
        """Fit the view to these places, and to the obstacles with their arrows."""
        length = self._motion.tail.length
        for index, each in enumerate(self._motion.scene.obstacles):
            extent = np.vstack((self._outlines[index], self._full_arrows[index]))
            seen.append(np.clip(extent + each.point[self._view], -1.2 * length, 1.2 * length))
        points = np.clip(np.vstack(seen), -2 * length, 2 * length)  # a body may fall for ever
        x, y = (points.min(axis=0) + points.max(axis=0)) / 2
        half = np.ptp(points, axis=0).max() / 2 + _MARGIN * length
        self._axes.set(xlim=(x - half, x + half), ylim=(y - half, y + half))
        if self._view == TOP:
            self._axes.invert_yaxis()  # as seen from above

    def strobe(self) -> None:
        """Draw the tail faintly at even times."""
        for sample in np.linspace(0, len(self._places) - 1, _STROBES).astype(int)[:-1]:
            self._axes.plot(*self._places[sample].T, color=FUR, lw=1.5, alpha=0.25)

    def show(self, sample: int) -> None:
        motion, places = self._motion, self._places[sample]
        self._links.set_segments(list(np.stack((places[:-1], places[1:]), axis=1)))
        self._joints.set_data(*places[:-1].T)
        self._trail.set_data(*self._places[: sample + 1, 0 if motion.scene.body_mass else -1].T)
        self._body.set_center(tuple(places[0]))
        for index, each in enumerate(motion.scene.obstacles):
            assert motion.obstacles is not None
            centre = motion.obstacles[sample, index, self._view]
            self._patches[index].set_xy(self._outlines[index] + centre)
            share = np.linalg.norm(each.pull(motion.times[[sample]])) / (each.load or 1)
            tip = centre + share * self._full_arrows[index]
            self._arrows[index].set_positions(tuple(centre), tuple(tip))
            self._arrows[index].set_visible(bool(share > 0.25))


def _outline(obstacle: Obstacle, length: float, view: list[int]) -> Array:
    """An obstacle's silhouette around its centre."""
    if isinstance(obstacle, Box):
        corners = np.array(list(itertools.product((-1, 1), repeat=3))) * obstacle.half
    else:
        assert isinstance(obstacle, Branch)
        _, a, b = np.linalg.svd(obstacle.direction[None])[2]
        turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        rim = obstacle.radius * (np.outer(np.cos(turns), a) + np.outer(np.sin(turns), b))
        corners = np.vstack(
            [rim + end * length * _BRANCH_LENGTH * obstacle.direction for end in (-0.5, 0.5)]
        )
    return np.asarray(corners[:, view][ConvexHull(corners[:, view]).vertices])
