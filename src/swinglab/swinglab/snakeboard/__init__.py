"""The snakeboard: its dynamics, gaits, planners and controllers."""

from typing import TYPE_CHECKING

from swinglab.exports import lazy_exports

if TYPE_CHECKING:
    from swinglab.snakeboard.board import Board, Ground, Limits, Noise, State
    from swinglab.snakeboard.closed_loop import Trip, drive_to, follow_path
    from swinglab.snakeboard.controls import read_controls
    from swinglab.snakeboard.frequency_planner import plan_frequency
    from swinglab.snakeboard.gait import Gait
    from swinglab.snakeboard.gait_planner import plan_distance
    from swinglab.snakeboard.pictures.films import film_ride
    from swinglab.snakeboard.pictures.plots import plot_overlay, plot_ride
    from swinglab.snakeboard.pictures.sweeps import plot_sweep
    from swinglab.snakeboard.plan import Plan
    from swinglab.snakeboard.pose_planner import plan_pose
    from swinglab.snakeboard.ride import Ride
    from swinglab.snakeboard.settings import Feedback, PlannerParameters, SimulatorParameters
    from swinglab.snakeboard.simulation import simulate
    from swinglab.snakeboard.sweep.engine import run_sweep
    from swinglab.snakeboard.sweep.result import Sweep
    from swinglab.snakeboard.sweep.scenario import Scenario

__all__ = [
    "Board",
    "Feedback",
    "Gait",
    "Ground",
    "Limits",
    "Noise",
    "Plan",
    "PlannerParameters",
    "Ride",
    "Scenario",
    "SimulatorParameters",
    "State",
    "Sweep",
    "Trip",
    "drive_to",
    "film_ride",
    "follow_path",
    "plan_distance",
    "plan_frequency",
    "plan_pose",
    "plot_overlay",
    "plot_ride",
    "plot_sweep",
    "read_controls",
    "run_sweep",
    "simulate",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "board": ("Board", "Ground", "Limits", "Noise", "State"),
        "closed_loop": ("Trip", "drive_to", "follow_path"),
        "controls": ("read_controls",),
        "frequency_planner": ("plan_frequency",),
        "gait": ("Gait",),
        "gait_planner": ("plan_distance",),
        "pictures.films": ("film_ride",),
        "pictures.plots": ("plot_overlay", "plot_ride"),
        "pictures.sweeps": ("plot_sweep",),
        "plan": ("Plan",),
        "pose_planner": ("plan_pose",),
        "ride": ("Ride",),
        "settings": ("Feedback", "PlannerParameters", "SimulatorParameters"),
        "simulation": ("simulate",),
        "sweep.engine": ("run_sweep",),
        "sweep.result": ("Sweep",),
        "sweep.scenario": ("Scenario",),
    },
)
