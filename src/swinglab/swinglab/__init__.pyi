from .errors import (
    InfeasibleError as InfeasibleError,
    InputError as InputError,
    SwinglabError as SwinglabError,
)
from .trajectory import Trajectory as Trajectory

__version__: str
