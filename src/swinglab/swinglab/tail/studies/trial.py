"""Random tasks on tails and sensors that the controller does not know."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, cast, get_args

import numpy as np
from scipy.spatial.transform import Rotation

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError, require_known
from swinglab.parallel import map_jobs
from swinglab.parameters import checked
from swinglab.tail.control.execution import Execution, StrayedError
from swinglab.tail.control.judging import Finding, TrackJudge
from swinglab.tail.control.objectives import Objective, Tracking, beyond_feedback, objective_of
from swinglab.tail.control.observer import Observer
from swinglab.tail.control.plans import TorquePlan
from swinglab.tail.control.sensing import TIP_NOISE, require_joint_sensors
from swinglab.tail.identification.simulated import identify
from swinglab.tail.model.scene import Box, Branch, Obstacle, link_gaps
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.catalogue import Scale, scaled
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.handling.staging import found_in_hook
from swinglab.tail.planning.handling.tasks import Carry, Release
from swinglab.tail.planning.poses import PRESETS, pose_task, preset_angles
from swinglab.tail.planning.searching import search
from swinglab.tail.planning.tasks import Pose, Strike, TargetTask, Task
from swinglab.tail.planning.verdict import Criterion, Verdict
from swinglab.tail.planning.winches.holding import holdable_angles
from swinglab.tail.settings import ControllerSearchParameters, Errors, SimulatorParameters
from swinglab.tail.simulation.camera import Camera
from swinglab.tail.simulation.closed_loop import TICK, Link, run_blind, run_live
from swinglab.tail.simulation.plant import Plant
from swinglab.tail.studies.handling import Barrier
from swinglab.tail.studies.surveys import MAX_TARGETS, random_situation
from swinglab.tail.studies.wear import WEAR, misplaced, winch_zeros, worn_tail

Control = Literal["open", "live"]

HIDDEN = Errors(mass=0.2, damping=0.2, torque=0.1, delay=0.01, angle_noise=0.001, rate_noise=0.02)
"""The three shares take each of their eight combinations of signs in turn."""
HIDDEN_SPRINGS, HIDDEN_FRICTION = 0.2, (0.1, 0.2)
"""With tendons, the share by which all springs are wrong, and the range of the guides' friction."""
NEAR = 0.025
"""The miss within which a tendon tail's reaches are also counted, in tail lengths."""
_OUTLIERS = 0.01
_CIRCLE_RADIUS, _CIRCLE_SPEED, _TOLERANCE, _SIGHTING_NOISE = 0.2, 0.3, 0.02, 0.002
_SIGHTING_TICKS = 3
_CATCH_UP, _TRACKED = 3.5, 4.5
_POSE_SPREAD = 0.15
"""How far each joint of a random pose may be from a preset's (rad)."""
_BOX = 0.06
"""The edge of the box that hides a target from the default tail (m)."""
_BEYOND = 1.02, 1.5
"""The range of distances of a target that is too far away, in tail lengths."""
_AWAY = 10.0
"""The factor on its distance that takes a branch out of the scene."""


class Outcome(NamedTuple):
    """`passed`, `measured` and `problem` are the plant's truth. `claimed` and `message` are the
    verdict from the sensors, and `detectable` is whether noise-free ones would show the failure.

    `replan_seconds` is the median processor time of a replan, or 0 without feedback.
    `passed_open_loop` is whether a worn tail, or one with tendons, also does it without feedback
    after the same search. `measured_open_loop` is the truth of that run.
    """

    target: tuple[float, ...]
    errors: dict[str, float]
    passed: bool
    measured: dict[str, float]
    problem: str
    replan_seconds: float
    impossible: bool = False
    claimed: bool = False
    message: str = ""
    detectable: bool = False
    passed_open_loop: bool = False
    measured_open_loop: dict[str, float] | None = None


@dataclass(frozen=True)
class _Job:
    task: Task | None
    control: Control
    settings: ControllerSearchParameters
    world: SimulatorParameters
    impossible: bool
    worn: bool
    sized: bool
    obstacles: tuple[Obstacle, ...]  # which the controller is told of
    releases: bool


class _Run(NamedTuple):
    truth: Verdict
    finding: Finding
    fault: str
    seconds: list[float]
    unseen: tuple[str, ...] = ()  # the criteria whose failure no angle could have shown
    open_loop: Verdict | None = None


def hidden_errors(scale: float) -> Errors:
    checked("error_scale", scale, at_least=0, at_most=4)
    return Errors().updated({name: scale * value for name, value in HIDDEN.flat().items()})


def trial_camera(world: SimulatorParameters, scale: float) -> Camera:
    """The world's camera, with noise and outliers that grow with the other errors."""
    noise = scale * TIP_NOISE * world.tail.length
    return replace(world.camera, noise=noise, outliers=scale * _OUTLIERS)


def run_trial(
    kind: str,
    count: int,
    control: Control = "live",
    settings: ControllerSearchParameters = ControllerSearchParameters(),
    world: SimulatorParameters | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    error_scale: float = 1.0,
    impossible: float = 0.0,
    worn: bool = False,
    sized: bool = False,
    behind: Barrier | None = None,
) -> Iterator[Outcome]:
    """Do random tasks on tails, and with sensors, that the controller does not know.

    Args:
        kind: One of reach, strike, wrap, suspend, pose, track, release and carry. A release follows
            a wrap, and fails if that does.
        count: How many tasks.
        control: "live" for feedback, or "open" for none. Both get the same tasks.
        settings: All that the controller knows.
        world: The true tail and its `plant`, or None for the controller's tail. The trial sets its
            `errors`, but for the payload, and its camera's noise and outliers.
        seed: The same seed gives the same result.
        scheduler: The address of a Dask cluster, or None for this machine.
        error_scale: A factor on the hidden errors and the noise, up to 4.
        impossible: The share of the branches that are missing, or of the targets that are too far
            away or inside a box that the controller is not told of. In a carry the object is
            missing, or the table at its destination.
        worn: Whether each tail is also worn in ways of its own, and is identified first.
            One with tendons is not identified.
        sized: Whether a strike's share of torque is sized to the identified tail.
        behind: A "wall" or a "shelf" to put in the way of each reach.

    Returns:
        Each outcome as it is done: whether it `passed`, the hidden `errors`, what was
        `measured`, and whether the verdict from the sensors `claimed` that it was done.

    Raises:
        InputError: If the kind or the control is unknown, or a number out of range.
    """
    checked("targets", count, at_least=1, at_most=MAX_TARGETS)
    require_known("control", control, get_args(Control))
    require_known(
        "task", kind, ("reach", "strike", "wrap", "suspend", "pose", "track", "release", "carry")
    )
    if behind and kind != "reach":
        raise InputError(f"only a reach can be behind a {behind}")
    checked("impossible", impossible, at_least=0, at_most=1)
    world, sizes = world or SimulatorParameters(settings.tail), hidden_errors(error_scale)
    settings, payload = replace(settings, send="targets"), world.errors.payload
    random, jobs = np.random.default_rng(seed), []
    spoilt = np.random.default_rng((seed, 1)).permutation(count) < round(impossible * count)
    tendons = bool(settings.tail.tendons.count)
    world = replace(world, camera=trial_camera(world, error_scale))
    if kind == "track":
        require_joint_sensors(settings.tail, kind)
    combinations = itertools.cycle(itertools.product((1, -1), repeat=3 + tendons))
    for is_spoilt, signs in zip(spoilt, combinations, strict=False):
        task, obstacles = _random_scene(kind, behind, settings.tail, random)
        mass, damping, torque = np.multiply(signs[:3], (sizes.mass, sizes.damping, sizes.torque))
        errors = replace(sizes, mass=mass, damping=damping, torque=torque, payload=payload)
        if tendons:
            springs, friction = signs[3] * HIDDEN_SPRINGS, random.uniform(*HIDDEN_FRICTION)
            errors = replace(
                errors, springs=error_scale * springs, tendon_friction=error_scale * friction
            )
        hidden = replace(world, errors=errors, seed=int(random.integers(2**31)))
        if worn:
            hidden = replace(hidden, tail=worn_tail(world.tail, np.random.default_rng(hidden.seed)))
        jobs.append(
            _Job(
                task,
                control,
                settings,
                hidden,
                bool(is_spoilt),
                worn,
                sized,
                obstacles,
                kind == "release",
            )
        )
    return map_jobs(_attempt, jobs, scheduler=scheduler, workers=settings.workers or None)


def tally(outcomes: Sequence[Outcome]) -> dict[str, int]:
    """Count how the verdicts from the sensors compare with the plant's truth."""
    false = [each for each in outcomes if each.claimed and not each.passed]
    return {
        "impossible": sum(each.impossible for each in outcomes),
        "successes": sum(each.claimed for each in outcomes),
        "false_successes": len(false),
        "detectable_false_successes": sum(each.detectable for each in false),
        "false_failures": sum(each.passed and not each.claimed for each in outcomes),
    }


def _random_scene(
    kind: str, behind: Barrier | None, tail: Tail, random: np.random.Generator
) -> tuple[Task | None, tuple[Obstacle, ...]]:
    if kind == "pose":
        return _random_pose(tail, random), ()
    return (None, ()) if kind == "track" else random_situation(kind, behind, tail, random)


def _random_pose(tail: Tail, random: np.random.Generator) -> Task:
    angles = np.array(preset_angles(random.choice(list(PRESETS)), tail))
    angles += random.uniform(-_POSE_SPREAD, _POSE_SPREAD, tail.dof)
    angles = holdable_angles(tail, angles) if tail.tendons.count else angles
    return pose_task(tail, tail.within_stops(angles).tolist(), None, "spline", sized=True)


def _attempt(job: _Job) -> Outcome:
    random, errors = np.random.default_rng(job.world.seed), job.world.errors.flat()
    centre, circle = _random_circle(job, random)
    target = tuple(centre.tolist())
    try:
        job = _identified(job) if job.worn and not job.settings.tail.tendons.count else job
        if job.task:
            told, true, obstacles = _staged(job, random)
            target = told.angles if isinstance(told, Pose) else told.target
            run = _perform(job, told, true, obstacles)
        else:
            run = _track(job, circle, random)
    except (InfeasibleError, StrayedError) as error:
        return Outcome(
            target, errors, False, {}, str(error), 0.0, job.impossible, False, str(error)
        )
    missed = [each for each in run.truth.criteria if each.excess > 0]
    return Outcome(
        target,
        errors,
        run.truth.success,
        run.truth.values,
        "; ".join(map(str, missed)),
        statistics.median(run.seconds or [0.0]),
        job.impossible,
        run.finding.success and not run.fault,
        run.fault or run.finding.result.message,
        any(each.name not in run.unseen for each in missed),
        bool(run.open_loop and run.open_loop.success),
        run.open_loop.values if run.open_loop else None,
    )


def _identified(job: _Job) -> _Job:
    """The same job, for a controller that has measured its tail."""
    tail, task = identify(job.settings.tail, Plant(job.world)).tail, job.task
    if job.sized and isinstance(task, Strike):
        task = replace(task, torque_share=scaled(Strike(), tail).torque_share)
    return replace(job, task=task, settings=replace(job.settings, tail=tail))


def _staged(
    job: _Job, random: np.random.Generator
) -> tuple[TargetTask | Pose, Task, tuple[Obstacle, ...]]:
    """The task that the controller is told, and the task and the obstacles that the plant has."""
    task, tail = job.task, job.settings.tail
    assert isinstance(task, TargetTask | Pose)
    if isinstance(task, Carry):
        return task, *_true_carry(job, task, random)
    if not job.impossible:
        moved = job.worn and isinstance(task, Grip)
        return (
            task,
            misplaced(cast(Grip, task), job.world.tail, random) if moved else task,
            job.obstacles,
        )
    if isinstance(task, Grip):
        return task, task.updated({"target": _AWAY * np.array(task.target)}), ()
    place = tail.places(task.angles)[-1] if isinstance(task, Pose) else task.point
    size = [_BOX * Scale.of(tail).length] * (tail.axes + 1)
    box = Box().updated({"position": place[: tail.axes + 1], "size": size})
    if link_gaps(box, tail, tail.hanging).min() > 0 and random.random() < 2 / 3:
        return task, task, (*job.obstacles, box)
    if isinstance(task, Pose):
        task = task.updated({"angles": (*task.angles[:-1], tail.joints.upper[-1] + 0.23)})
    else:
        far = place * random.uniform(*_BEYOND) * tail.length / np.linalg.norm(place)
        task = task.updated({"target": far[: tail.axes + 1]})
    return task, task, job.obstacles


def _true_carry(
    job: _Job, task: Carry, random: np.random.Generator
) -> tuple[Carry, tuple[Obstacle, ...]]:
    """The object's mass is as wrong as the tail's, either way. In a worn scene its place is too."""
    heavier, aside = random.choice((-1, 1), 2)
    mass = task.object_mass * (1 + heavier * abs(job.world.errors.mass))
    x, y = task.target
    task = replace(task, object_mass=mass, target=(x + aside * WEAR.branch_offset * job.worn, y))
    if not job.impossible:
        return task, job.obstacles
    # The object, or its destination, is far away with its table.
    tables, end, far = list(job.obstacles), random.integers(2), (_AWAY * job.world.tail.length, 0)
    name = ("target", "destination")[end]
    tables[end] = tables[end].updated({"position": np.add(tables[end].position, far)})
    return task.updated({name: np.add(getattr(task, name), far)}), tuple(tables)


def _found(job: _Job, task: Task, **situation: Any) -> Controller:
    found = search(task, job.settings.tail, seed=job.world.seed, workers=1, **situation)
    if not found.success:
        raise InfeasibleError(found.message)
    return found.controller


def _perform(job: _Job, task: Task, true: Task, obstacles: tuple[Obstacle, ...]) -> _Run:
    tail, controller = job.settings.tail, _found(job, task, obstacles=job.obstacles)
    zeros = job.worn * winch_zeros(tail, np.random.default_rng((job.world.seed, 1)))

    def played(controller: Controller, objective: Objective | None) -> _Run:
        plant = Plant(job.world, zeros)
        plant.set_scene(true, obstacles)
        observer = Observer(tail) if job.releases and tail.tendons.count else None
        run, targets = _play(job, plant, controller, objective, observer)
        if job.releases and run.truth.success:
            return _let_go(job, plant, cast(Grip, task), targets, objective is not None, observer)
        return run

    if job.control == "open" or beyond_feedback(tail, task):
        return played(controller, None)
    compared = job.worn or bool(tail.tendons.count)
    objective, swings = objective_of(controller), [controller] * compared
    if job.worn and isinstance(plan := objective.plan, TorquePlan):
        # Feedback begins a strike with a swing of its own, so open loop gets that one too.
        swings.append(replace(controller, drive=plan.drive(0.0).pick(0)))
    blind = None
    for each in swings:
        if (blind := played(each, None).truth).success:
            break
    return played(controller, objective)._replace(open_loop=blind)


def _let_go(
    job: _Job, plant: Plant, wrap: Grip, targets: Array, live: bool, observer: Observer | None
) -> _Run:
    """The controller finds the branch from the hook's shape, as the node does."""
    tail, release = job.settings.tail, scaled(Release(), job.settings.tail)
    if observer:
        Link(plant, observer).wait(wrap.duration / 2)
        angles, (branch, *_) = observer.angles, observer.things or ()
        assert isinstance(branch, Branch)
    else:
        plant.advance(wrap.duration / 2)
        angles = plant.read()[0]
        branch = found_in_hook(tail, angles, wrap.branch)
    controller = _found(job, release.of(branch), start=angles, targets=targets)
    plant.set_task(release)
    objective = objective_of(controller) if live else None
    return _play(job, plant, controller, objective, observer, targets)[0]


def _play(
    job: _Job,
    plant: Plant,
    controller: Controller,
    objective: Objective | None,
    observer: Observer | None,
    targets: Array | None = None,
) -> tuple[_Run, Array]:
    """Play a controller, with feedback if there is an objective.

    `targets` are the servos' after an earlier controller. Those after this one are returned too.
    """
    task, execution, before_load = (
        controller.task,
        Execution(controller, job.settings),
        [plant.angles],
    )

    def note(now: float) -> None:
        if isinstance(task, Grip) and now < task.ready_time:
            before_load[0] = plant.angles

    if objective:
        end = execution.duration + TICK
        run = run_live(
            plant, objective, job.settings, end, note, execution.judge, execution, targets, observer
        )
        fault, seconds, sent = run.fault, run.seconds, run.controller.sent
    else:
        if targets is not None:
            execution.lead_in(controller.start, controller.start_rates, targets)
        fault, seconds = run_blind(plant, execution, job.settings, note, observer), []
        sent = execution.command
    assert plant.verdict is not None
    assert plant.task is not None
    finding = execution.judge.finding(sent.sample(task.duration))
    unseen = _unseen(plant.task, plant.tail, before_load[0])
    return _Run(plant.verdict, finding, fault, seconds, unseen), sent.positions[-1]


def _unseen(task: Task, tail: Tail, before_load: Array) -> tuple[str, ...]:
    """What noise-free angles cannot show: that a grip which began in place slid along its branch.

    Any other failure counts as one that they show, even if it takes a model of the contacts.
    """
    if isinstance(task, Grip) and tail.spatial:
        places = (tail.places(before_load) - task.point)[None, ..., None]
        if task.grip_offset(tail, places).excess[0] <= 0:
            return ("grip_offset",)
    return ()


def _random_circle(
    job: _Job, random: np.random.Generator
) -> tuple[Array, Callable[[float], Array]]:
    """Its centre, in any direction, and the target at each time. In space it has any tilt."""
    tail, scale = job.settings.tail, Scale.of(job.settings.tail)
    bearing, roll, first, second = random.uniform(0, math.tau, 4)
    turn, tilt = Rotation.from_euler("z", bearing), Rotation.from_euler("z", roll)
    if tail.spatial:
        turn = Rotation.from_euler("y", first) * turn
        tilt = Rotation.from_euler("zxy", (roll, first, second))
    centre = turn.apply((scale.length * random.uniform(0.7, 1.05), 0, 0))
    if job.impossible:
        centre *= random.uniform(*_BEYOND) * tail.length / np.linalg.norm(centre)
    radius = _CIRCLE_RADIUS * scale.length
    rate = random.choice((-1, 1)) * _CIRCLE_SPEED * scale.speed / radius
    x, y, _ = radius * tilt.as_matrix().T
    return centre, lambda time: centre + math.cos(rate * time) * x + math.sin(rate * time) * y


def _track(job: _Job, circle: Callable[[float], Array], random: np.random.Generator) -> _Run:
    """Without feedback, the plant is sent what would have tracked it on the tail as described."""
    scale, objective = Scale.of(job.settings.tail), Tracking(job.settings.tail)
    begin, end = scale.time * _CATCH_UP, scale.time * (_CATCH_UP + _TRACKED)
    judge, plant = TrackJudge(job.settings.tail, end), Plant(job.world)
    blur = _SIGHTING_NOISE * scale.length * job.world.errors.angle_noise / HIDDEN.angle_noise

    def sight(now: float) -> None:
        if round(now / TICK) % _SIGHTING_TICKS == 0:
            seen = circle(now) + random.normal(0, blur, 3)
            objective.target.see(now, seen)
            judge.see(now, seen)

    if job.control == "live":
        tips, _, seconds, _, fault = run_live(plant, objective, job.settings, end, sight, judge)
    else:
        nominal = Plant(SimulatorParameters(job.settings.tail, seed=job.world.seed))
        tips, replans, *_ = run_live(nominal, objective, job.settings, end, sight)
        commands, seconds, fault = (
            {round(each.start / TICK): each.command for each in replans},
            [],
            "",
        )
        for tick in range(len(tips)):
            if tick in commands:
                plant.command(commands[tick].shifted(-tick * TICK))
            tips[tick] = plant.latest.places[-1, -1]
            judge.observe(tick * TICK - plant.age, plant.read()[0])
            plant.advance(TICK)
    errors = [tips[tick] - circle(tick * TICK) for tick in range(round(begin / TICK), len(tips))]
    rms, most = math.sqrt(3 * np.mean(np.square(errors))), _TOLERANCE * scale.length
    truth = Verdict((Criterion("rms_error", rms, most, most, "m"),))
    return _Run(truth, judge.finding(), fault, seconds)
