from .logs.controls import read_controls as read_controls
from .maps.map_file import read_map as read_map
from .maps.occupancy import Map as Map
from .model.board import (
    Board as Board,
    Ground as Ground,
    Limits as Limits,
    Noise as Noise,
    Offsets as Offsets,
    State as State,
)
from .model.gait import Gait as Gait
from .model.servo import Servo as Servo
from .pictures.films import film_ride as film_ride
from .pictures.plots import plot_overlay as plot_overlay, plot_ride as plot_ride
from .pictures.sweeps import plot_sweep as plot_sweep
from .planning.distance import plan_distance as plan_distance
from .planning.frequency import plan_frequency as plan_frequency
from .planning.plan import Plan as Plan, Planner as Planner, Request as Request
from .planning.planners import plan_move as plan_move
from .plugins.controller import Tracking as Tracking
from .settings import (
    Feedback as Feedback,
    PlannerParameters as PlannerParameters,
    SimulatorParameters as SimulatorParameters,
)
from .simulation.closed_loop import (
    GaveUpError as GaveUpError,
    Trip as Trip,
    drive_to as drive_to,
    follow_path as follow_path,
)
from .simulation.open_loop import simulate as simulate
from .simulation.ride import Ride as Ride
from .simulation.stepper import Stepper as Stepper
from .studies.sweep.engine import run_sweep as run_sweep
from .studies.sweep.result import Sweep as Sweep
from .studies.sweep.scenario import Scenario as Scenario
from .studies.trial import run_trial as run_trial
