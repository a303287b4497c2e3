"""A plant under a controller, with feedback or without, as the nodes run them."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import SwinglabError
from swinglab.tail.control.execution import Execution, StrayedError
from swinglab.tail.control.handling.following import Follower, commander_for
from swinglab.tail.control.judging import Judge, TrackJudge
from swinglab.tail.control.live import LATENCY, PERIOD, Commander, LiveController, Replan
from swinglab.tail.control.objectives import Objective
from swinglab.tail.control.observer import Observer
from swinglab.tail.control.supervision import Supervisor
from swinglab.tail.settings import ControllerSearchParameters
from swinglab.tail.simulation.plant import Plant
from swinglab.trajectory import Trajectory

TICK = 0.01


class Run(NamedTuple):
    """A row for each tick, from the start, in `tips`.

    `fault` is why the node would have held the tail, if it would. The run goes on regardless.
    """

    tips: Array
    replans: list[Replan]
    seconds: list[float]  # of processor time, for each replan with the filter's updates before it
    controller: Follower | LiveController
    fault: str


def _fault(check: Callable[..., object], *arguments: object) -> str:
    try:
        check(*arguments)
    except SwinglabError as error:
        return str(error)
    return ""


class Link:
    """A plant as a controller has it: its sensors, and what it is sent.

    An `observer` hears of both, on the plant's clock.
    """

    def __init__(self, plant: Plant, observer: Observer | None = None) -> None:
        self._plant, self._observer = plant, observer

    def read(self, now: float, *listeners: Commander | Judge | TrackJudge | None) -> Array:
        """The driven columns. The listeners, whose time is `now`, hear of the tip's sightings."""
        plant, observer = self._plant, self._observer
        measured, rates = plant.read()
        if observer:
            observer.observe(plant.time - plant.age, measured, rates)
        for age, place in plant.sightings():
            for each in filter(None, listeners):
                each.sight(now - age, place)
            if observer:
                observer.sight(plant.time - age, place)
        return measured

    def command(self, command: Trajectory) -> None:
        self._plant.command(command)
        if self._observer:
            self._observer.note_targets(command.shifted(self._plant.time))

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK)):
            self.read(0.0)
            self._plant.advance(TICK)


def run_blind(
    plant: Plant,
    execution: Execution,
    settings: ControllerSearchParameters,
    on_tick: Callable[[float], object] = lambda now: None,
    observer: Observer | None = None,
) -> str:
    """Play a controller without feedback, for its judge. Returns the fault, as in `Run`."""
    link, fault = Link(plant, observer), ""
    link.command(execution.command)
    if observer:
        observer.set_scene(execution.scene, plant.time)
    for tick in range(math.ceil(execution.duration / TICK) + 1):
        now, angles = tick * TICK - plant.age, link.read(tick * TICK, execution.judge)
        on_tick(now)
        execution.judge.observe(now, angles)
        fault = fault or _fault(execution.check, now, angles, settings)
        plant.advance(TICK)
    return fault


def run_live(
    plant: Plant,
    objective: Objective,
    settings: ControllerSearchParameters,
    duration: float,
    on_tick: Callable[[float], object] = lambda now: None,
    judge: Judge | TrackJudge | None = None,
    execution: Execution | None = None,
    targets: Array | None = None,
    observer: Observer | None = None,
) -> Run:
    """`on_tick` may show the objective its target, or push the plant. `judge` hears the angles.

    `targets` are the servos' present ones, if an earlier run has set them. A carry, a release
    or a tail with tendons that meets a fault is stopped, as the node would stop it. Such a tail is
    taken to be hanging, unless an `observer` has followed it.
    """
    link, first = Link(plant, observer), plant.read()[0]
    if settings.tail.tendons.count:
        first = observer.angles if observer else settings.tail.hanging
    if observer:
        observer.set_scene(execution.scene if execution else objective.scene, plant.time + LATENCY)
    live = commander_for(settings.tail, objective, settings.angle_noise, -LATENCY, first, targets)
    if execution and targets is not None:
        execution.lead_in(first, 0 * first, targets)
        live.open_with(execution.command, -LATENCY)
    supervisor, tips, replans, seconds = Supervisor(-LATENCY, execution), [], [], []
    spent, due, correcting, fault = 0.0, None, True, ""
    stopped = False
    for tick in range(-round(LATENCY / TICK), math.ceil(duration / TICK - 1e-6)):
        now, angles = tick * TICK, link.read(tick * TICK, live if correcting else None, judge)
        on_tick(now)
        began = time.thread_time()
        if correcting:
            live.observe(now - plant.age, angles)
        if correcting and (tick + round(LATENCY / TICK)) % round(PERIOD / TICK) == 0:
            try:
                due = live.replan(now + LATENCY)
            except StrayedError as error:
                due, fault = None, fault or str(error)
            if due:
                seconds.append(spent + time.thread_time() - began)
                supervisor.note(due, live.estimator, sent=True)
            else:
                supervisor.leave_alone()
            spent, correcting = 0.0, due is not None
        else:
            spent += time.thread_time() - began
        if judge:
            judge.observe(now - plant.age, angles)
        if not stopped:  # A tail that has been stopped is no longer expected to follow.
            fault = fault or _fault(supervisor.check, now - plant.age, angles, settings)
        if execution and not stopped and (fault or execution.judge.failed_early):
            stop = execution.keeping_grip(now, angles, live.sent.sample(now))
            if stop:
                link.command(stop)
                due, correcting, stopped = None, False, True
        if due and now >= due.start - 1e-9:
            link.command(due.command.shifted(-now))
            live.commit(due)
            if execution:
                execution.judge.note_targets(live.sent)
            replans.append(due)
            due = None
        if tick >= 0:
            tips.append(plant.latest.places[-1, -1])
        plant.advance(TICK)
    return Run(np.array(tips), replans, seconds, live, fault)
