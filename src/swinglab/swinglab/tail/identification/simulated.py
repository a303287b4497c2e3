"""Identifies a simulated tail, as the node does a running one."""

import numpy as np

from swinglab.tail.identification.excitation import DURATION, Excitation
from swinglab.tail.identification.fitting import TailFit, fit_tail
from swinglab.tail.identification.logs import TailLog
from swinglab.tail.model.tail import Tail
from swinglab.tail.simulation.plant import Plant

_JITTER = 0.2
"""The share of their period by which readings come early or late."""


def excite(
    stated: Tail, plant: Plant, clear_space: float = 0.0, seed: int = 0, rate: float = 50.0
) -> TailLog:
    """Play the excitation on a plant that is at rest, and read its angles `rate` times a second.

    Raises:
        InfeasibleError: If there is no room for it.
        StrayedError: If the tail does not follow it.
    """
    start, random = plant.read()[0], np.random.default_rng(seed)
    excitation = Excitation(stated, start, None, clear_space, plant.scene.obstacles, seed)
    plant.command(excitation.trajectory)
    origin, readings = plant.time - plant.age, []
    while plant.time < origin + DURATION:
        plant.advance(random.uniform(1 - _JITTER, 1 + _JITTER) / rate)
        readings.append((plant.time - plant.age - origin, plant.read()[0]))
        excitation.check(*readings[-1])
    return TailLog.of_readings(readings, excitation.trajectory)


def identify(stated: Tail, plant: Plant, clear_space: float = 0.0, seed: int = 0) -> TailFit:
    """Excite a plant, and fit the stated tail to what its encoders read. It ends near its start."""
    return fit_tail(stated, [excite(stated, plant, clear_space, seed)])
