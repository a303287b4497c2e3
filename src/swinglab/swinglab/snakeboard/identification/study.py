"""Testing `identify` on worn boards whose true values are known."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.fitting.result import Fit
from swinglab.robots import EngineName
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.identification.fitting import fit_board
from swinglab.snakeboard.identification.simulated import excite
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.scale import Scale, rotor_swing
from swinglab.snakeboard.planning.shaping import ease, sampled
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.snakeboard.studies.trial import draw_case
from swinglab.trajectory import Trajectory

_GAITS, _GAIT_TIME = 4, 5.0
"""A prediction is tested on so many gaits from rest, each this long in the board's own units."""


class Run(NamedTuple):
    """One hidden board. If `identify` failed, `problem` says why, and the stated values count.

    `errors` has each fitted value's distance from the truth, and `sigmas` its σ. `misses` are the
    RMS errors of the predicted place on unseen gaits (m), with the stated and the fitted values,
    by the plant that predicted it. `reach` is how far the board went from its start (m).
    """

    errors: dict[str, float]
    sigmas: dict[str, float]
    misses: dict[EngineName, tuple[float, float]]
    reach: float
    top_speed: float
    problem: str | None = None


def identify_hidden(
    planner: PlannerParameters, world: SimulatorParameters, count: int, seed: int = 0
) -> Iterator[Run]:
    """Identify the boards of `trial --worn` with this seed, one after the other."""
    for number in range(count):
        truth = draw_case(planner, world, None, (seed, number), worn=True).simulator
        loop, fit, problem = ClosedLoop(planner, truth), None, None
        try:
            fit = fit_board([excite(loop)], planner)
        except InfeasibleError as error:
            problem = str(error)
        random = np.random.default_rng((seed, number, 1))
        gaits = [_random_gait(planner, random) for _ in range(_GAITS)]
        misses = _misses(truth, planner, fit, gaits)
        errors = _errors(fit, truth, planner) if fit else {}
        sigmas = {name: fit.sigmas[name] for name in errors} if fit else {}
        ride = loop.ride
        figures = float(np.hypot(ride.x, ride.y).max()), float(ride.speed.max())
        yield Run(errors, sigmas, misses, *figures, problem)


def _misses(
    truth: SimulatorParameters, planner: PlannerParameters, fit: Fit | None, gaits: list[Trajectory]
) -> dict[EngineName, tuple[float, float]]:
    """A twin is simulated with our equations, and also on the plant of the true board."""
    places, misses = _places(truth, gaits), {}
    for plant in dict.fromkeys((truth.plant, SimulatorParameters.plant)):
        stated = SimulatorParameters(
            limits=planner.limits,
            board=planner.board,
            plant=plant,
            servo=planner.servo,
            offsets=planner.offsets,
        )
        twin = fit.fitted_values().applied_to(stated) if fit else stated
        before, after = (np.abs(_places(each, gaits) - places) ** 2 for each in (stated, twin))
        misses[plant] = math.sqrt(before.mean()), math.sqrt(after.mean())
    return misses


def _errors(fit: Fit, truth: SimulatorParameters, stated: PlannerParameters) -> dict[str, float]:
    """An inertia is compared with the true one on a board of the stated mass, which moves alike."""
    values = truth.flat() | {
        "servo.backlash": truth.servo.play,
        "servo.delay": truth.servo.dead_time,
    }
    if geared := truth.servo.geared:
        names = "voltage", "back_emf", "dry_friction", "load_friction"
        values |= {f"servo.{name}": getattr(geared, name) for name in names}
    errors = {}
    for name, each in fit.estimates.items():
        share = stated.board.mass / truth.board.mass if name.endswith("_inertia") else 1.0
        if each.fitted:
            error = each.value - share * values[name]
            errors[name] = math.remainder(error, math.tau) if name == "ground.uphill" else error
    return errors


def _random_gait(planner: PlannerParameters, random: np.random.Generator) -> Trajectory:
    """Sinusoids of about one frequency, with the platforms opposed, so that the board rides off."""
    limits = planner.usable_limits
    unit = Scale.of(planner.board, limits).time
    ranges = np.array([limits.platform_angle, -limits.platform_angle, rotor_swing(limits)])
    sizes = ranges * random.uniform(0.25, 0.45, 3) * (1, 1, random.choice((-1, 1)))
    frequencies = random.uniform(1.4, 1.9) * random.uniform(0.95, 1.05, 3)
    phases = random.uniform(-0.5, 0.5, 3)

    def angles(times: Array) -> Array:
        ages = times[:, None] / unit
        fade = ease(ages) * ease(_GAIT_TIME - ages)
        return np.asarray(fade * sizes * np.sin(frequencies * ages + phases))

    return sampled(angles, np.linspace(0, _GAIT_TIME * unit, 101))


def _places(world: SimulatorParameters, gaits: list[Trajectory]) -> Array:
    """Where the board is along each gait, as x + iy, from rest and without any feedback."""
    plant, places = Plant(dataclasses.replace(world, initial=State())), []
    for gait in gaits:
        plant.reset()
        plant.command(Command(gait))
        ride = plant.ride(plant.time + gait.times)
        places.append(ride.x + 1j * ride.y)
    return np.array(places)
