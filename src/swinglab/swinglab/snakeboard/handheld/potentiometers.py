"""From a potentiometer's count to a joint angle."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from swinglab.errors import InputError
from swinglab.links.picaxe import MAX_COUNT, PicaxeFrame
from swinglab.parameters import Parameters, parameter

MIN_SPAN = 20
"""The fewest counts between the two calibration points."""


@dataclass(frozen=True)
class Potentiometer(Parameters):
    """A straight line through two measured points."""

    zero_count: float = parameter(548.0, "", "Count at 0 rad", at_least=0, at_most=MAX_COUNT)
    reference_count: float = parameter(
        776.0, "", "Count at the reference angle", at_least=0, at_most=MAX_COUNT
    )
    reference_angle: float = parameter(
        math.radians(40), "rad", "Anticlockwise, seen from above", at_least=0.1, at_most=math.pi
    )

    def check(self) -> None:
        if abs(self.reference_count - self.zero_count) < MIN_SPAN:
            raise InputError(
                f"reference_count is {self.reference_count:g} and zero_count is "
                f"{self.zero_count:g}, but they must differ by {MIN_SPAN} or more"
            )

    @property
    def radians_per_count(self) -> float:
        return self.reference_angle / (self.reference_count - self.zero_count)

    def angle(self, count: float) -> float:
        return (count - self.zero_count) * self.radians_per_count

    def count(self, angle: float) -> int:
        return min(max(round(self.zero_count + angle / self.radians_per_count), 0), MAX_COUNT)


@dataclass(frozen=True)
class Calibration(Parameters):
    """The three potentiometers. The defaults are those of the thesis's own device."""

    front: Potentiometer = Potentiometer()
    back: Potentiometer = Potentiometer(557, 785)
    rotor: Potentiometer = Potentiometer(420, 570, math.radians(60))

    def __iter__(self) -> Iterator[Potentiometer]:
        return iter((self.front, self.back, self.rotor))

    def angles(self, counts: Sequence[float]) -> list[float]:
        return [pot.angle(count) for pot, count in zip(self, counts, strict=True)]

    def frame(self, angles: Sequence[float]) -> PicaxeFrame:
        return PicaxeFrame(*(pot.count(angle) for pot, angle in zip(self, angles, strict=True)))
