"""A hand controller without hands or hardware: it speaks on a pseudo-terminal."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from swinglab.links.picaxe import encode_picaxe
from swinglab.links.virtual_port import VirtualPort
from swinglab.snakeboard.handheld.potentiometers import Calibration
from swinglab.snakeboard.model.board import Limits
from swinglab.snakeboard.model.gait import Gait

Hands = Callable[[float], Sequence[float]]
"""The front, back and rotor angles at a time."""

LINE_RATE = 35.0
KEY_STEP = 0.1
_KEYS = {
    "q": (1, 0, 0),
    "a": (-1, 0, 0),
    "w": (0, 1, 0),
    "s": (0, -1, 0),
    "e": (0, 0, 1),
    "d": (0, 0, -1),
    "r": (1, -1, 0),
    "f": (-1, 1, 0),
}
KEY_HELP = "q/a front, w/s back, e/d rotor, r/f both platforms opposed, space all to zero"


def resonance(t: float) -> Sequence[float]:
    """The thesis's resonance gait, which drives the board forward."""
    return list(Gait.named("resonance").sample(t))


def validation(t: float) -> Sequence[float]:
    """The thesis's section 7.3.1: oppose the platforms, turn the rotor clockwise fast, undo it."""
    platform = float(np.interp(t % 10, [0, 1, 9, 10], [0, 0.7, 0.7, 0]))
    return platform, -platform, float(np.interp(t % 10, [2, 2.5, 4, 8], [0, -1, -1, 0]))


class KeyboardHands:
    """Knobs that turn a step for each key that `typed` has seen since it was last called."""

    def __init__(self, typed: Callable[[], str], limits: Limits) -> None:
        self._typed = typed
        self._clamps = np.array(limits.angles)
        self._angles = np.zeros(3)

    def __call__(self, _: float) -> Sequence[float]:
        for key in self._typed().lower():
            turned = self._angles + KEY_STEP * np.array(_KEYS.get(key, 0))
            self._angles = np.clip(turned, -self._clamps, self._clamps) * (key != " ")
        return list(self._angles)


def transmit(
    port: VirtualPort, hands: Hands, calibration: Calibration, duration: float = math.inf
) -> int:
    """Send lines at the real device's pace, with its count of noise. Returns how many."""
    noise = np.random.default_rng(0)
    per_count = np.array([pot.radians_per_count for pot in calibration])
    start, lines = time.monotonic(), 0
    while (t := time.monotonic() - start) < duration:
        lines += 1
        angles = hands(t) + noise.normal(0, 0.5, 3) * per_count
        port.write(encode_picaxe(calibration.frame(list(angles))))
        time.sleep(-(time.monotonic() - start) % (1 / LINE_RATE))
    return lines
