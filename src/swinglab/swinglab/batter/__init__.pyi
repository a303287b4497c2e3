from .contract import Drive as Drive, Reading as Reading
from .control.state_machine import State as State
from .estimation.identification import identify as identify
from .model.outcome import Outcome as Outcome
from .model.rig import Rig as Rig
from .pictures.bode_plot import plot_bode as plot_bode
from .pictures.shot_pictures import film_shot as film_shot, plot_shot as plot_shot
from .planning.plan import Plan as Plan
from .robot import Batter as Batter
from .settings import (
    BatterParameters as BatterParameters,
    SimulationParameters as SimulationParameters,
)
from .simulation.closed_loop import Simulation as Simulation
from .simulation.recording import record_shot as record_shot
from .simulation.stepper import Stepper as Stepper
from .studies.detector_survey import survey as survey
from .studies.trial import Trial as Trial, run_trial as run_trial
from .vision.detection import Detection as Detection, Sight as Sight
from .vision.detector import Detector as Detector
from .vision.settings import DetectorSettings as DetectorSettings, HeightMap as HeightMap
