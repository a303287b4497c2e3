"""Images of more than 8 bits."""

import cv2
import numpy as np

from swinglab.batter.vision.detection import Image

_SENSOR_BITS = (10, 12, 16)


def eight_bit(image: np.ndarray) -> Image:
    """Scale a 16-bit image to 8 bits.

    Cameras put 10 or 12 bits in the low end of each word, and do not say so. The brightest pixel
    tells how many there are.
    """
    used = int(image.max()).bit_length()
    bits = next(each for each in _SENSOR_BITS if each >= used)
    return np.asarray(cv2.convertScaleAbs(image, alpha=255 / (2**bits - 1)))
