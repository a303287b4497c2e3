"""One view of a tail and its scene, at any sample of a motion."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Circle, FancyArrowPatch, Polygon
from scipy.spatial import ConvexHull

from swinglab.arrays import Array
from swinglab.tail.model.scene import Box, Branch, Floor, Obstacle
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.handling.tasks import Carry, Handling
from swinglab.tail.planning.tasks import Pose, TargetTask, Task
from swinglab.tail.simulation.motion import Motion

FUR, JOINT, BARK, STONE = "#c8742c", "#4a2c14", "#5f7d3a", "#8c9199"
TARGET, TRAIL, FLESH = "#d62728", "#7aa6c9", "#f5e2cf"
CABLES = ("#1f4fb4", "#009e8e", "#8e2fb0", "#111111", "#c2185b", "#6b6b00")
FRONT, TOP = [0, 1], [0, 2]
"""The coordinates that a view shows."""
_STROBES = 14
_SLACK = 1e-3
"""The share of its limit below which a cable's tension is drawn as none."""
# As shares of the tail's length.
_ARROW_LENGTH, _BRANCH_LENGTH, _DISC_THICKNESS, _MARGIN = 0.2, 0.4, 0.02, 0.07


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
        self._cables = _Cables(axes, motion, view) if motion.tensions is not None else None
        self._outlines = [_outline(each, tail.length, view) for each in scene.obstacles]
        self._rims = {
            index: _discs(each, tail.length, view)
            for index, each in enumerate(scene.obstacles)
            if isinstance(each, Branch) and each.rim
        }
        self._discs = PolyCollection([], facecolor=to_rgba(BARK, 0.15), edgecolor=BARK, zorder=1.8)
        axes.add_collection(self._discs, autolim=False)
        self._patches = [
            Polygon(outline, **_style(each, view))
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
        if isinstance(task, Carry):
            goal = task.goal[self._view]
            self._axes.add_artist(Circle(tuple(goal), task.rim, color=TARGET, fill=False, ls=":"))
            self._axes.plot(*goal, "+", color=TARGET, ms=10, mew=1.5, label="destination", zorder=7)
            return [goal + task.rim * np.array([[-1, -1], [1, 1]])]
        if isinstance(task, Pose):
            places, style, label = self._motion.tail.places(task.angles), "--", "pose"
        elif isinstance(task, TargetTask) and not isinstance(task, Grip | Handling):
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
            if isinstance(each, Floor):  # of which only the top below the base need be seen
                extent = np.array([[0.0, each.position[1], 0.0]])[:, self._view]
            else:
                parts = self._outlines[index], self._full_arrows[index], *self._rims.get(index, ())
                extent = np.vstack(parts) + each.point[self._view]
            seen.append(np.clip(extent, -1.2 * length, 1.2 * length))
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
        if self._cables:
            self._cables.show(sample)
        discs = []
        for index, each in enumerate(motion.scene.obstacles):
            assert motion.obstacles is not None
            centre = motion.obstacles[sample, index, self._view]
            self._patches[index].set_xy(self._outlines[index] + centre)
            discs += [disc + centre for disc in self._rims.get(index, ())]
            share = np.linalg.norm(each.pull(motion.times[[sample]])) / (each.load or 1)
            tip = centre + share * self._full_arrows[index]
            self._arrows[index].set_positions(tuple(centre), tuple(tip))
            self._arrows[index].set_visible(bool(share > 0.25))
        self._discs.set_verts(discs)


class _Cables:
    """The tendons, on links that have their true width. A slack cable is faint and dotted."""

    def __init__(self, axes: Axes, motion: Motion, view: list[int]) -> None:
        assert motion.tensions is not None
        self._guides = [each[..., view] for each in motion.guides]
        self._taut = motion.tensions > _SLACK * np.array(motion.tail.tendons.tension_limits)
        self._places, self._radii = motion.places[..., view], motion.tail.links.radius
        self._flesh = PolyCollection([], color=FLESH, lw=0, zorder=1.9)
        axes.add_collection(self._flesh, autolim=False)
        self._lines = [
            axes.plot([], [], color=colour, marker="o", markevery=[-1], ms=3, zorder=6)[0]
            for colour, _ in zip(itertools.cycle(CABLES), self._guides)
        ]

    def show(self, sample: int) -> None:
        for line, guides, taut in zip(self._lines, self._guides, self._taut[sample], strict=True):
            line.set_data(*guides[sample].T)
            line.set(ls="-" if taut else ":", lw=1.3 if taut else 1, alpha=1 if taut else 0.55)
        points = self._places[sample] @ (1, 1j)
        half_turn = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 9))
        caps = np.outer(self._radii * np.exp(1j * np.angle(np.diff(points))), half_turn)
        capsules = np.hstack((points[1:, None] + caps, points[:-1, None] - caps))
        self._flesh.set_verts(list(np.stack((capsules.real, capsules.imag), axis=-1)))


def _style(obstacle: Obstacle, view: list[int]) -> dict[str, Any]:
    if isinstance(obstacle, Floor):  # From above, it would only fill the picture.
        return {"color": STONE, "alpha": 0.4, "visible": view == FRONT}
    return {"color": BARK if isinstance(obstacle, Branch) else STONE, "zorder": 2}


def _outline(obstacle: Obstacle, length: float, view: list[int]) -> Array:
    """An obstacle's silhouette around its centre."""
    if isinstance(obstacle, Box):
        corners = np.array(list(itertools.product((-1, 1), repeat=3))) * obstacle.half
        return _silhouette(corners, view)
    assert isinstance(obstacle, Branch)
    half = length * _BRANCH_LENGTH / 2
    return _silhouette(_cylinder(obstacle, obstacle.radius, -half, half), view)


def _discs(branch: Branch, length: float, view: list[int]) -> list[Array]:
    """The silhouettes of the discs at a dumbbell's two ends."""
    half = length * _BRANCH_LENGTH / 2
    ends = ((side * half, side * (half + _DISC_THICKNESS * length)) for side in (-1, 1))
    return [_silhouette(_cylinder(branch, branch.rim, *each), view) for each in ends]


def _cylinder(branch: Branch, radius: float, start: float, end: float) -> Array:
    """Points on the two ends of a cylinder that lies along a branch."""
    _, a, b = np.linalg.svd(branch.direction[None])[2]
    turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    circle = radius * (np.outer(np.cos(turns), a) + np.outer(np.sin(turns), b))
    return np.vstack([circle + along * branch.direction for along in (start, end)])


def _silhouette(points: Array, view: list[int]) -> Array:
    return np.asarray(points[:, view][ConvexHull(points[:, view]).vertices])
