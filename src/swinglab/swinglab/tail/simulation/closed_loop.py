"""A plant under a controller, with feedback or without, as the nodes run them."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.control.live import LATENCY, PERIOD, LiveController, Replan
from swinglab.tail.control.objectives import Objective
from swinglab.tail.settings import ControllerSearchParameters
from swinglab.tail.simulation.plant import Plant

TICK = 0.01


class Run(NamedTuple):
    """A row for each tick, from the start, in `tips`."""

    tips: Array
    replans: list[Replan]
    seconds: list[float]  # of processor time, for each replan with the filter's updates before it
    controller: LiveController


def run_live(
    plant: Plant,
    objective: Objective,
    settings: ControllerSearchParameters,
    duration: float,
    on_tick: Callable[[float], object] = lambda now: None,
) -> Run:
    """`on_tick` may show the objective its target, or push the plant."""
    live = LiveController(settings.tail, objective, settings.angle_noise, -LATENCY, plant.read()[0])
    tips, replans, seconds = [], [], []
    spent, due = 0.0, None
    for tick in range(-round(LATENCY / TICK), math.ceil(duration / TICK - 1e-6)):
        now, angles = tick * TICK, plant.read()[0]
        on_tick(now)
        began = time.thread_time()
        live.observe(now - plant.age, angles)
        if (tick + round(LATENCY / TICK)) % round(PERIOD / TICK) == 0:
            due = live.replan(now + LATENCY)
            if due:
                seconds.append(spent + time.thread_time() - began)
            spent = 0.0
        else:
            spent += time.thread_time() - began
        if due and now >= due.start - 1e-9:
            plant.command(due.command.shifted(-now))
            live.commit(due)
            replans.append(due)
            due = None
        if tick >= 0:
            tips.append(plant.latest.places[-1, -1])
        plant.advance(TICK)
    return Run(np.array(tips), replans, seconds, live)
