from .model.drive import Drive as Drive
from .model.equations import accelerations as accelerations
from .model.scene import Box as Box, Branch as Branch, Floor as Floor, Scene as Scene
from .model.tail import Tail as Tail
from .model.tendons import Tendons as Tendons
from .pictures.plots import (
    film_motion as film_motion,
    plot_comparison as plot_comparison,
    plot_motion as plot_motion,
)
from .planning.catalogue import scaled as scaled
from .planning.controller import Controller as Controller
from .planning.grips import Suspend as Suspend, Wrap as Wrap
from .planning.handling.tasks import Carry as Carry, Release as Release
from .planning.searching import SearchResult as SearchResult, search as search
from .planning.tasks import Custom as Custom, Pose as Pose, Reach as Reach, Strike as Strike
from .settings import (
    ControllerSearchParameters as ControllerSearchParameters,
    SimulatorParameters as SimulatorParameters,
)
from .simulation.motion import Motion as Motion
from .simulation.playback import replay as replay
from .simulation.rollout import simulate as simulate
from .simulation.stepper import Stepper as Stepper
from .studies.comparison import compare_models as compare_models
from .studies.surveys import survey as survey
from .studies.trial import run_trial as run_trial
