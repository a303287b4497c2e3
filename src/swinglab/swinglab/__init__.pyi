from .errors import (
    InfeasibleError as InfeasibleError,
    InputError as InputError,
    SwinglabError as SwinglabError,
)
from .tables.records import to_columns as to_columns
from .trajectory import Trajectory as Trajectory

__version__: str
