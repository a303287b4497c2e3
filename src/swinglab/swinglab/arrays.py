"""The array type that the library computes with."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
