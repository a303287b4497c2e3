"""Pictures of one simulated shot: the bat's swing and the ball's flight."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from swinglab.arrays import Array
from swinglab.batter.model.constants import errors_by_name
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.model.rig import JOINTS, Rig, RigErrors
from swinglab.batter.planning.plan_cache import PlanCache
from swinglab.batter.planning.table import Plan
from swinglab.batter.settings import SimulationParameters
from swinglab.batter.simulation.closed_loop import Simulation
from swinglab.files import FilePath
from swinglab.pictures import new_figure, save_figure, save_film

_COLOURS = ("#33506b", "#d9822b")
_BALL, _PATH, _TARGET = "#c8dc2b", "#7d9412", "#c0392b"
_FPS, _SLOW_MOTION = 25, 4
_GHOST_PERIOD = 0.04


@dataclass(frozen=True, eq=False)
class ShotRecording:
    """A shot from the opening of the gate until the ball lands. Times count from its release."""

    rig: Rig
    plan: Plan
    outcome: Outcome
    times: Array
    angles: Array
    ball: Array

    @classmethod
    def of(cls, cache: PlanCache, plan: Plan) -> "ShotRecording":
        """Play a plan made from `cache`, without noise, on the rig that it describes."""
        rig, calibration = cache.parameters.rig, cache.calibration
        errors = RigErrors(**errors_by_name(calibration.belief.mean))
        believed = SimulationParameters(rig, errors=errors, noisy=False)
        simulation = Simulation(cache.parameters, believed, calibration)
        plant, rows = simulation.rig.plant, []

        def watch() -> None:
            if simulation.batter.shots:
                rows.append((plant.time, *plant.angles, *plant.ball))

        simulation.watch = watch
        outcome = simulation.shoot(plan.height)
        table = np.array(rows)
        release = table[np.argmax(table[:, 4] < table[0, 4]) - 1, 0]
        return cls(rig, plan, outcome, table[:, 0] - release, table[:, 1:3], table[:, 3:])

    @property
    def joints(self) -> Array:
        """x and y of the shoulder, the elbow and the bat's tip, for each time."""
        turns, lengths = self.angles.cumsum(axis=1), [link.length for link in self.rig.links]
        steps = np.stack((lengths * np.sin(turns), -(lengths * np.cos(turns))), axis=-1)
        shoulder = np.broadcast_to((0.0, self.rig.shoulder_height), (len(turns), 1, 2))
        return np.concatenate((shoulder, steps), axis=1).cumsum(axis=1)

    @property
    def hit(self) -> int:
        """The row at which the ball leaves its straight fall, or the last."""
        moved = np.flatnonzero(self.ball[:, 0] != self.ball[0, 0])
        return int(moved[0]) if moved.size else len(self.times) - 1

    def row_at(self, times: Array) -> list[int]:
        return np.searchsorted(self.times, times).clip(0, len(self.times) - 1).tolist()


def plot_shot(shot: ShotRecording, path: FilePath) -> None:
    """The arm and the ball at even times, beside the joint angles."""
    figure = new_figure(11, 4.8)
    scene, chart = figure.subplots(1, 2, width_ratios=(3, 2))
    _stage(scene, shot)
    joints, hit_time = shot.joints, shot.times[shot.hit]
    for row in shot.row_at(
        np.arange(hit_time, shot.plan.drop_time - _GHOST_PERIOD, -_GHOST_PERIOD)
    ):
        _place(_arm(scene, alpha=1.0 if row == shot.hit else 0.25), joints[row])
    scene.plot(*shot.ball.T, color=_PATH, linewidth=1)
    times = np.arange(hit_time % _GHOST_PERIOD, shot.times[-1], _GHOST_PERIOD)
    for row in [*shot.row_at(times - 1e-9), -1]:
        _ball(scene, shot).center = shot.ball[row]
    scene.set_title(f"{_verdict(shot)} (drawn every {_GHOST_PERIOD * 1e3:.0f} ms)")
    for name, colour, angles in zip(JOINTS, _COLOURS, shot.angles.T, strict=True):
        chart.plot(shot.times, np.degrees(angles), color=colour, label=name)
    chart.axvline(shot.plan.drop_time, color="grey", linestyle=":", label="swing starts")
    chart.axvline(hit_time, color=_PATH, linestyle="--", label="hit")
    chart.set(xlabel="time from the ball's release (s)", ylabel="angle (°)")
    chart.set_title(f"Drop time {shot.plan.drop_time * 1e3:.1f} ms")
    chart.grid(alpha=0.3)
    chart.legend()
    save_figure(figure, path)


def film_shot(shot: ShotRecording, path: FilePath) -> None:
    """The shot in slow motion."""
    figure = new_figure(6.4, 4.8)
    scene = figure.subplots()
    _stage(scene, shot)
    (trail,) = scene.plot([], [], color=_PATH, linewidth=1.2)
    arm, ball, joints = _arm(scene), _ball(scene, shot), shot.joints

    def draw(row: int) -> None:
        _place(arm, joints[row])
        trail.set_data(*shot.ball[: row + 1].T)
        ball.center = shot.ball[row]
        running = f"{max(shot.times[row], 0):.2f} s after the drop, at 1/{_SLOW_MOTION} speed"
        scene.set_title(_verdict(shot) if row == len(shot.times) - 1 else running)

    step = 1 / _FPS / _SLOW_MOTION
    times = np.arange(shot.times[0], shot.times[-1] + _FPS * step, step)
    save_film(figure, draw, shot.row_at(times), path, _FPS)


def _verdict(shot: ShotRecording) -> str:
    return f"Target at {shot.plan.height:.3f} m, ball {shot.outcome}"


def _stage(axes: Axes, shot: ShotRecording) -> None:
    """The floor, the post, the gate and the target."""
    rig, height = shot.rig, shot.plan.height
    points = np.vstack((shot.joints.reshape(-1, 2), shot.ball, [(rig.target_distance, height)]))
    (left, _), (right, top) = points.min(axis=0), points.max(axis=0)
    axes.set(xlim=(left - 0.2, right + 0.2), ylim=(0, top + 0.25), aspect="equal")
    axes.set(xlabel="distance (m)", ylabel="height (m)")
    axes.plot([0, 0], [0, rig.shoulder_height], color="lightgrey", linewidth=8, zorder=1)
    axes.axvline(rig.target_distance, color="lightgrey", linewidth=1, zorder=1)
    x, y = shot.ball[0]
    axes.plot([x - 0.07, x + 0.07], [y + 1.5 * rig.ball.radius] * 2, color="grey", linewidth=3)
    for radius, colour in ((0.1, _TARGET), (0.075, "white"), (0.05, _TARGET)):
        axes.add_patch(Circle((rig.target_distance, height), radius, color=colour, zorder=2))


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


def _ball(axes: Axes, shot: ShotRecording) -> Circle:
    ball = Circle((0, 0), shot.rig.ball.radius, facecolor=_BALL, edgecolor=_PATH, zorder=3)
    axes.add_patch(ball)
    return ball
