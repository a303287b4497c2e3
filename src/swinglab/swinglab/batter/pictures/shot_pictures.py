"""Pictures of one simulated shot: the bat's swing and the ball's flight."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from swinglab.arrays import Array
from swinglab.batter.model.rig import JOINTS, Pair, Rig
from swinglab.batter.simulation.recording import ShotRecording
from swinglab.files import FilePath
from swinglab.pictures import Panels, finished, new_figure, panels, save_film

_COLOURS = ("#33506b", "#d9822b")
_BALL, _PATH, _TARGET = "#c8dc2b", "#7d9412", "#c0392b"
_FPS, _SLOW_MOTION = 25, 4
_GHOST_PERIOD = 0.04


def plot_shot(shot: ShotRecording, path: FilePath | None = None, *, axes: Panels = None) -> Figure:
    """Plot the arm and the ball at even times, beside the joint angles.

    Args:
        shot: What `record_shot` gave.
        path: A file to save it to, ending in .png, .svg or .pdf.
        axes: Your own axes for the scene and, if there are two, for the angles.

    Returns:
        The figure.

    Raises:
        InputError: If the file cannot be written.
    """
    scene, chart = panels(axes, new_figure(11, 4.8).subplots(1, 2, width_ratios=(3, 2)))
    _stage(scene, shot)
    joints, hit_time = shot.joints, shot.times[shot.hit]
    for row in shot.row_at(
        np.arange(hit_time, shot.plan.drop_time - _GHOST_PERIOD, -_GHOST_PERIOD)
    ):
        _place(_arm(scene, alpha=1.0 if row == shot.hit else 0.25), joints[row])
    scene.plot(*shot.ball.T, color=_PATH, linewidth=1)
    times = np.arange(hit_time % _GHOST_PERIOD, shot.times[-1], _GHOST_PERIOD)
    for row in [*shot.row_at(times - 1e-9), -1]:
        _ball(scene, shot.rig).center = shot.ball[row]
    scene.set_title(f"{_verdict(shot)} (drawn every {_GHOST_PERIOD * 1e3:.0f} ms)")
    for name, colour, angles in zip(JOINTS, _COLOURS, shot.angles.T, strict=True):
        chart.plot(shot.times, np.degrees(angles), color=colour, label=name)
    chart.axvline(shot.plan.drop_time, color="grey", linestyle=":", label="swing starts")
    chart.axvline(hit_time, color=_PATH, linestyle="--", label="hit")
    chart.set(xlabel="time from the ball's release (s)", ylabel="angle (°)")
    chart.set_title(f"Drop time {shot.plan.drop_time * 1e3:.1f} ms")
    chart.grid(alpha=0.3)
    chart.legend()
    return finished(scene, path)


def film_shot(shot: ShotRecording, path: FilePath) -> None:
    """Save a film of a shot, in slow motion.

    Args:
        shot: What `record_shot` gave.
        path: The file to write, ending in .gif.

    Raises:
        InputError: If the file cannot be written.
    """
    figure = new_figure(6.4, 4.8)
    scene = figure.subplots()
    _stage(scene, shot)
    (trail,) = scene.plot([], [], color=_PATH, linewidth=1.2)
    arm, ball, joints = _arm(scene), _ball(scene, shot.rig), shot.joints

    def draw(row: int) -> None:
        _place(arm, joints[row])
        trail.set_data(*shot.ball[: row + 1].T)
        ball.center = shot.ball[row]
        running = f"{max(shot.times[row], 0):.2f} s after the drop, at 1/{_SLOW_MOTION} speed"
        scene.set_title(_verdict(shot) if row == len(shot.times) - 1 else running)

    step = 1 / _FPS / _SLOW_MOTION
    times = np.arange(shot.times[0], shot.times[-1] + _FPS * step, step)
    save_film(figure, draw, shot.row_at(times), path, _FPS)


def draw_moment(axes: Axes, rig: Rig, height: float, angles: Array, ball: Array) -> None:
    """The rig and its target, in a view that does not depend on the moment."""
    reach = sum(link.length for link in rig.links)
    corner = -reach, max(rig.shoulder_height + reach, rig.drop_point[1])
    _furnish(axes, rig, (rig.target_distance, height), np.array([corner]), rig.drop_point)
    _place(_arm(axes), rig.places(angles))
    _ball(axes, rig).center = tuple(ball)


def _verdict(shot: ShotRecording) -> str:
    return f"Target at {shot.plan.height:.3f} m, ball {shot.outcome}"


def _stage(axes: Axes, shot: ShotRecording) -> None:
    target = shot.plan.distance, shot.plan.height
    _furnish(axes, shot.rig, target, np.vstack((*shot.joints, shot.ball)), shot.ball[0])


def _furnish(axes: Axes, rig: Rig, target: Pair, seen: Array, drop_point: Any) -> None:
    """The floor, the post, the gate and the target, in a view that also holds the points `seen`."""
    points = np.vstack((seen, target))
    (left, _), (right, top) = points.min(axis=0), points.max(axis=0)
    axes.set(xlim=(left - 0.2, right + 0.2), ylim=(0, top + 0.25), aspect="equal")
    axes.set(xlabel="distance (m)", ylabel="height (m)")
    axes.plot([0, 0], [0, rig.shoulder_height], color="lightgrey", linewidth=8, zorder=1)
    axes.axvline(target[0], color="lightgrey", linewidth=1, zorder=1)
    x, y = drop_point
    axes.plot([x - 0.07, x + 0.07], [y + 1.5 * rig.ball.radius] * 2, color="grey", linewidth=3)
    for radius, colour in ((0.1, _TARGET), (0.075, "white"), (0.05, _TARGET)):
        axes.add_patch(Circle(target, radius, color=colour, zorder=2))


def _arm(axes: Axes, alpha: float = 1.0) -> list[Line2D]:
    look: dict[str, Any] = {
        "linewidth": 4,
        "marker": "o",
        "markevery": [0],
        "solid_capstyle": "round",
    }
    return [axes.plot([], [], color=colour, alpha=alpha, **look)[0] for colour in _COLOURS]


def _place(arm: list[Line2D], joints: Array) -> None:
    for index, link in enumerate(arm):
        link.set_data(*joints[index : index + 2].T)


def _ball(axes: Axes, rig: Rig) -> Circle:
    ball = Circle((0, 0), rig.ball.radius, facecolor=_BALL, edgecolor=_PATH, zorder=3)
    axes.add_patch(ball)
    return ball
