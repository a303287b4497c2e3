"""Three robots that work by swinging something: see `snakeboard`, `tail` and `batter`."""

from typing import TYPE_CHECKING

from swinglab.errors import InfeasibleError, InputError, SwinglabError
from swinglab.exports import lazy_exports

if TYPE_CHECKING:
    from swinglab.trajectory import Trajectory

__all__ = ["InfeasibleError", "InputError", "SwinglabError", "Trajectory"]
__version__ = "0.1.0"

__getattr__ = lazy_exports(__name__, {"trajectory": ["Trajectory"]})
