"""The swing with which feedback begins a strike.

A strong tail can ease off later, but a weak one cannot make up for a timid start. So the first plan
is one that would do for a tail that is weaker than its parameters say.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from swinglab.arrays import Array
from swinglab.tail.control.plans import Outlook, TorquePlan, predicted
from swinglab.tail.control.tuning import FeedbackTuning
from swinglab.tail.model.drive import Drive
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
    """Improve the controller's own swing on the weak tail and, while that is short, random ones."""
    task, start, drive = controller.task, controller.start, controller.drive
    assert isinstance(task, Strike)
    weak, random = tuning.weak_tail.applied_to(controller.tail), np.random.default_rng(0)
    problem = Problem(weak, task, start, obstacles=controller.obstacles, workers=1)

    def predict(drives: Drive) -> Motion:
        count = drives.values.shape[2]
        rollouts = Rollouts(weak, start, 0 * start, scene=problem.scene, count=count, workers=1)
        return predicted(rollouts, drives, 0.0, end, period)

    outlook, spent, least = Outlook(0.0, end, predict, residuals, tuning), 0, math.inf
    while spent < tuning.swing_budget and least > 2 * tuning.swing_cost:
        motion = play(replace(controller, tail=weak, drive=drive), task.duration).require_stable()
        plan, cost = TorquePlan.of(motion, drive.torque_share), math.inf
        for left in range(tuning.swing_steps, 0, -1):
            with np.errstate(all="ignore"):
                plan, motion = plan.improved(outlook)
                before, cost, spent = cost, outlook.cost(motion), spent + 1
            improving = tuning.swing_cost < cost < (1 - tuning.swing_least_gain) * before
            # A swing is given up if it would not beat the best even by going on at this rate.
            if not improving or cost * (cost / before) ** left > least:
                break
        if not cost > least:
            best, least = plan, cost
        drive = best_swing(problem, task, random)
    return replace(best, tail=controller.tail)
