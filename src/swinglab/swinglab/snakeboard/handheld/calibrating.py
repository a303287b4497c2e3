"""The guided calibration: what the user is asked, and what is made of the answers."""

import math
import time
from collections.abc import Callable

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.links.picaxe import MAX_COUNT, PicaxeFrame
from swinglab.links.port import SerialLink
from swinglab.snakeboard.handheld.potentiometers import MIN_SPAN, Calibration

KNOBS = PicaxeFrame._fields
SAMPLES = 15
MAX_WOBBLE = 10
TIMEOUT = 5.0
_POLL_WAIT = 0.05


def calibrate(
    link: SerialLink[PicaxeFrame], start: Calibration, ask: Callable[[str], object]
) -> Calibration:
    """Measure each knob at zero and at its reference angle. `ask` waits for the user."""
    _listen(link, 1)
    ask("Point both platforms and the rotor straight ahead")
    zeros = _steady_counts(link)
    values: dict[str, float] = {}
    for index, (knob, pot) in enumerate(zip(KNOBS, start, strict=True)):
        degrees = math.degrees(pot.reference_angle)
        ask(f"Turn the {knob} knob to {degrees:.0f}° anticlockwise, seen from above")
        counts = _steady_counts(link)
        _check_turn(index, zeros, counts)
        values |= {f"{knob}.zero_count": zeros[index], f"{knob}.reference_count": counts[index]}
    return start.updated(values)


def _listen(link: SerialLink[PicaxeFrame], count: int) -> list[PicaxeFrame]:
    """The next `count` frames. Older ones would show where the knobs were, not where they are."""
    link.close()
    frames: list[PicaxeFrame] = []
    deadline = time.monotonic() + TIMEOUT
    while len(frames) < count:
        if fresh := link.poll(_POLL_WAIT):
            frames += fresh
            deadline = time.monotonic() + TIMEOUT
        elif time.monotonic() > deadline:
            raise InfeasibleError(link.status().message)
    return frames


def _steady_counts(link: SerialLink[PicaxeFrame]) -> Array:
    low, middle, high = np.percentile(_listen(link, SAMPLES), [10, 50, 90], axis=0)
    for knob, wobble in zip(KNOBS, high - low, strict=True):
        if wobble > MAX_WOBBLE:
            raise InfeasibleError(
                f"the {knob} knob wandered by {wobble:.0f} counts, more than {MAX_WOBBLE}: "
                "hold it still, or check its wiper's wire"
            )
    return np.asarray(middle)


def _check_turn(index: int, zeros: Array, counts: Array) -> None:
    knob, moved = KNOBS[index], np.abs(counts - zeros)
    if moved[index] < MIN_SPAN:
        raise InfeasibleError(
            f"the {knob} knob's count moved by {moved[index]:.0f}, less than {MIN_SPAN}: turn it, "
            "or check that front, back and rotor are wired to ADC pins 1, 2 and 4"
        )
    if {zeros[index], counts[index]} & {0, MAX_COUNT}:
        raise InfeasibleError(
            f"the {knob} knob is at the end of its track: refit it so that 0° is near the middle"
        )
