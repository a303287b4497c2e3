from .contract import Drive as Drive, Reading as Reading
from .control.state_machine import State as State
from .model.outcome import Outcome as Outcome
from .model.rig import Rig as Rig
from .planning.table import Plan as Plan
from .robot import Batter as Batter
from .settings import (
    BatterParameters as BatterParameters,
    SimulationParameters as SimulationParameters,
)
from .simulation.closed_loop import Simulation as Simulation
from .vision.detection import Detection as Detection, Sight as Sight
from .vision.detector import Detector as Detector
from .vision.settings import DetectorSettings as DetectorSettings, HeightMap as HeightMap
