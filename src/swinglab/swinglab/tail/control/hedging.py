"""The swing with which feedback begins a strike.

A strong tail can ease off later, but a weak one cannot make up for a timid start. So the first plan
is one that would do for a tail that is weaker than its parameters say.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from operator import length_hint

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.control.plans import Outlook, TorquePlan, predicted
from swinglab.tail.control.tuning import FeedbackTuning
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.tail import Tail
from swinglab.tail.planning.controller import Controller
from swinglab.tail.planning.scoring import Problem
from swinglab.tail.planning.splines import best_swing
from swinglab.tail.planning.tasks import Strike
from swinglab.tail.simulation.motion import Motion
from swinglab.tail.simulation.playback import play
from swinglab.tail.simulation.rollout import Rollouts


def hedged(
    controller: Controller,
    end: float,
    period: float,
    residuals: Callable[[Motion, bool], Array],
    tuning: FeedbackTuning,
) -> TorquePlan:
    """Fit the controller's own swing, and then random ones, to ever weaker tails.

    Returns the swing that does for the weakest, or else the nearest miss on the tail itself.
    """
    task, tail, start = controller.task, controller.tail, controller.start
    assert isinstance(task, Strike)
    problem = Problem(tail, task, start, obstacles=controller.obstacles, workers=1)
    random, budget = np.random.default_rng(0), iter(range(tuning.swing_budget))

    def fitted(plan: TorquePlan, weak: Tail) -> tuple[TorquePlan, float]:
        def predict(drives: Drive) -> Motion:
            count = drives.values.shape[2]
            rollouts = Rollouts(weak, start, 0 * start, scene=problem.scene, count=count, workers=1)
            return predicted(rollouts, drives, 0.0, end, period)

        outlook, cost = Outlook(0.0, end, predict, residuals, tuning), math.inf
        plan = replace(plan, tail=weak)
        for left, _ in zip(range(tuning.swing_steps, 0, -1), budget, strict=False):
            with np.errstate(all="ignore"):
                plan, motion = plan.improved(outlook)
                before, cost = cost, outlook.cost(motion)
            # A swing is given up if it would not be good enough even by going on at this rate.
            if cost < tuning.swing_cost or cost * (cost / before) ** left > 2 * tuning.swing_cost:
                break
        return replace(plan, tail=tail), cost

    tails = [tail, *(errors.applied_to(tail) for errors in tuning.weak_tails)]
    best, most_hits, least_cost = None, 0, math.inf
    while best is None or (length_hint(budget) and most_hits < len(tails)):
        drive = controller.drive if best is None else best_swing(problem, task, random)
        motion = play(replace(controller, drive=drive), task.duration).require_stable()
        plan, hits = TorquePlan.of(motion, drive.torque_share), 0
        for weak in tails:
            plan, cost = fitted(plan, weak)
            is_hit = cost <= 2 * tuning.swing_cost
            hits += is_hit
            is_better = best is None or (hits, -cost) > (most_hits, -least_cost)
            if is_better and (is_hit or weak is tail):
                best, most_hits, least_cost = plan, hits, cost
            if not is_hit:
                break
    return best
