"""What a person who stood by the emulated rig would see, in words."""

import math
from collections.abc import Iterator

from swinglab.batter.simulation.plant import Plant

_LINKS = ("upper arm", "bat")
_VISIBLE_TURN = math.radians(1.5)
_STILL_RATE, _STILL_TIME = 0.03, 0.3


class Narrator:
    """Tells of each link's first move after a rest, and of the gate and the ball."""

    def __init__(self, plant: Plant) -> None:
        self._plant, self._rest = plant, plant.angles
        self._moved: set[int] = set()
        self._moved_at, self._gate, self._outcomes = plant.time, False, plant.outcomes

    def events(self) -> Iterator[str]:
        """What has happened since the last call. Call it every few milliseconds."""
        plant = self._plant
        yield from self._arm()
        if plant.gate != self._gate:
            self._gate = plant.gate
            yield "the gate opens, and a ball drops" if plant.gate else "the gate closes"
        if plant.outcomes != self._outcomes:
            self._outcomes = plant.outcomes
            yield f"the ball: {plant.landed}"

    def _arm(self) -> Iterator[str]:
        plant = self._plant
        for joint, link in enumerate(_LINKS):
            turn = plant.angles[joint] - self._rest[joint]
            if abs(turn) > _VISIBLE_TURN and joint not in self._moved:
                self._moved.add(joint)
                yield f"the {link} moves {'toward' if turn > 0 else 'away from'} the target"
        if max(map(abs, plant.rates)) > _STILL_RATE:
            self._moved_at = plant.time
        elif self._moved and plant.time > self._moved_at + _STILL_TIME:
            self._moved, self._rest = set(), plant.angles
            shoulder, elbow = (round(math.degrees(angle)) for angle in plant.angles)
            yield f"the arm is still, with the shoulder at {shoulder}° and the elbow at {elbow}°"
