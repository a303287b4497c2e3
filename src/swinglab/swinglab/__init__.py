"""Three robots that work by swinging something: see `snakeboard`, `tail` and `batter`."""

from swinglab.errors import InfeasibleError, InputError, SwinglabError

__all__ = ["InfeasibleError", "InputError", "SwinglabError"]
__version__ = "0.1.0"
