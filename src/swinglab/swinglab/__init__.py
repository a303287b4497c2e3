"""Three robots that work by swinging something: see `snakeboard`, `tail` and `batter`.

The public names are listed in `__init__.pyi`, and each is loaded when it is first used.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
