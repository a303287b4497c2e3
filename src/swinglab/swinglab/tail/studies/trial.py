"""Random tasks on tails and sensors that the controller does not know."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy.spatial.transform import Rotation

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, require_known
from swinglab.parallel import map_jobs
from swinglab.parameters import checked
from swinglab.tail.control.execution import Execution
from swinglab.tail.control.objectives import Tracking, objective_of
from swinglab.tail.planning.catalogue import Scale
from swinglab.tail.planning.searching import search
from swinglab.tail.planning.tasks import TargetTask
from swinglab.tail.planning.verdict import Criterion, Verdict
from swinglab.tail.settings import ControllerSearchParameters, Errors, SimulatorParameters
from swinglab.tail.simulation.closed_loop import TICK, run_live
from swinglab.tail.simulation.plant import Plant
from swinglab.tail.studies.surveys import MAX_TARGETS, random_task

Control = Literal["open", "live"]

HIDDEN = Errors(mass=0.2, damping=0.2, torque=0.1, delay=0.01, angle_noise=0.001, rate_noise=0.02)
"""The three shares take each of their eight combinations of signs in turn."""
_CIRCLE_RADIUS, _CIRCLE_SPEED, _TOLERANCE, _SIGHTING_NOISE = 0.2, 0.3, 0.02, 0.002
_SIGHTING_TICKS = 3
_CATCH_UP, _TRACKED = 3.5, 4.5


class Outcome(NamedTuple):
    """`replan_seconds` is the median processor time of a replan, or 0 without feedback."""

    target: tuple[float, ...]
    errors: dict[str, float]
    passed: bool
    measured: dict[str, float]
    problem: str
    replan_seconds: float


@dataclass(frozen=True)
class _Job:
    task: TargetTask | None
    control: Control
    settings: ControllerSearchParameters
    world: SimulatorParameters


def run_trial(
    kind: str,
    count: int,
    control: Control = "live",
    settings: ControllerSearchParameters = ControllerSearchParameters(),
    world: SimulatorParameters | None = None,
    seed: int = 0,
    scheduler: str | None = None,
) -> Iterator[Outcome]:
    """Do random tasks on tails, and with sensors, that the controller does not know.

    Args:
        kind: One of reach, strike, wrap, suspend and track.
        count: How many tasks.
        control: "live" for feedback, or "open" for none. Both get the same tasks.
        settings: All that the controller knows.
        world: The true tail and its `plant`, or None for the controller's tail. The trial sets its
            `errors`, but for the payload.
        seed: The same seed gives the same result.
        scheduler: The address of a Dask cluster, or None for this machine.

    Returns:
        Each outcome as it is done: whether it `passed`, the hidden `errors`, and what was
        `measured`.

    Raises:
        InputError: If the kind or the control is unknown, or the count out of range.
    """
    checked("targets", count, at_least=1, at_most=MAX_TARGETS)
    require_known("control", control, get_args(Control))
    world = world or SimulatorParameters(settings.tail)
    settings, payload = replace(settings, send="targets"), world.errors.payload
    random, jobs = np.random.default_rng(seed), []
    for signs in itertools.islice(itertools.cycle(itertools.product((1, -1), repeat=3)), count):
        task = None if kind == "track" else random_task(kind, settings.tail, random)
        mass, damping, torque = np.multiply(signs, (HIDDEN.mass, HIDDEN.damping, HIDDEN.torque))
        errors = replace(HIDDEN, mass=mass, damping=damping, torque=torque, payload=payload)
        hidden = replace(world, errors=errors, seed=int(random.integers(2**31)))
        jobs.append(_Job(task, control, settings, hidden))
    return map_jobs(_attempt, jobs, scheduler=scheduler, workers=settings.workers or None)


def _attempt(job: _Job) -> Outcome:
    random, errors = np.random.default_rng(job.world.seed), job.world.errors.flat()
    centre, circle = _random_circle(job.settings, random)
    target = job.task.target if job.task else tuple(centre.tolist())
    try:
        verdict, seconds = _perform(job, job.task) if job.task else _track(job, circle, random)
    except InfeasibleError as error:
        return Outcome(target, errors, False, {}, str(error), 0.0)
    problem = "; ".join(str(each) for each in verdict.criteria if each.excess > 0)
    median = statistics.median(seconds or [0.0])
    return Outcome(target, errors, verdict.success, verdict.values, problem, median)


def _perform(job: _Job, task: TargetTask) -> tuple[Verdict, list[float]]:
    found = search(task, job.settings.tail, seed=job.world.seed, workers=1)
    if not found.success:
        raise InfeasibleError(found.message)
    plant, seconds = Plant(job.world), list[float]()
    plant.set_scene(task)
    if job.control == "live":
        objective = objective_of(found.controller)
        seconds = run_live(plant, objective, job.settings, task.duration + TICK).seconds
    else:
        command = Execution(found.controller, job.settings).command.trajectory
        assert command is not None
        plant.command(command)
        while not plant.verdict:
            plant.advance(1.0)
    assert plant.verdict is not None
    return plant.verdict, seconds


def _random_circle(
    settings: ControllerSearchParameters, random: np.random.Generator
) -> tuple[Array, Callable[[float], Array]]:
    """Its centre, in any direction, and the target at each time. In space it has any tilt."""
    tail, scale = settings.tail, Scale.of(settings.tail)
    bearing, roll, first, second = random.uniform(0, math.tau, 4)
    turn, tilt = Rotation.from_euler("z", bearing), Rotation.from_euler("z", roll)
    if tail.spatial:
        turn = Rotation.from_euler("y", first) * turn
        tilt = Rotation.from_euler("zxy", (roll, first, second))
    centre = turn.apply((scale.length * random.uniform(0.7, 1.05), 0, 0))
    radius = _CIRCLE_RADIUS * scale.length
    rate = random.choice((-1, 1)) * _CIRCLE_SPEED * scale.speed / radius
    x, y, _ = radius * tilt.as_matrix().T
    return centre, lambda time: centre + math.cos(rate * time) * x + math.sin(rate * time) * y


def _track(
    job: _Job, circle: Callable[[float], Array], random: np.random.Generator
) -> tuple[Verdict, list[float]]:
    """Without feedback, the plant is sent what would have tracked it on the tail as described."""
    scale, objective = Scale.of(job.settings.tail), Tracking(job.settings.tail)
    begin, end = scale.time * _CATCH_UP, scale.time * (_CATCH_UP + _TRACKED)

    def sight(now: float) -> None:
        if round(now / TICK) % _SIGHTING_TICKS == 0:
            noise = random.normal(0, _SIGHTING_NOISE * scale.length, 3)
            objective.target.see(now, circle(now) + noise)

    if job.control == "live":
        tips, _, seconds, _ = run_live(Plant(job.world), objective, job.settings, end, sight)
    else:
        nominal = Plant(replace(job.world, errors=Errors(), plant="builtin"))
        tips, replans, *_ = run_live(nominal, objective, job.settings, end, sight)
        plant, seconds = Plant(job.world), []
        commands = {round(each.start / TICK): each.command for each in replans}
        for tick in range(len(tips)):
            if tick in commands:
                plant.command(commands[tick].shifted(-tick * TICK))
            tips[tick] = plant.latest.places[-1, -1]
            plant.advance(TICK)
    errors = [tips[tick] - circle(tick * TICK) for tick in range(round(begin / TICK), len(tips))]
    rms, most = math.sqrt(3 * np.mean(np.square(errors))), _TOLERANCE * scale.length
    return Verdict((Criterion("rms_error", rms, most, most, "m"),)), seconds
