"""Planners and controllers that go wrong, in the ways that a first attempt might."""

import dataclasses
import itertools
import os
import signal
import sys
import time

import numpy as np

from swinglab import InfeasibleError, Trajectory
from swinglab.snakeboard import Plan, simulate
from swinglab.snakeboard.planning.strokes import plan_strokes

NOT_A_FUNCTION = 3


def raises(_):
    return {}["gain"]


def gives_up(_):
    raise InfeasibleError("too hard")


def exits(_):
    sys.exit(3)


def crashes(_):
    os.kill(os.getpid(), signal.SIGKILL)


def loops(_):
    sum(itertools.repeat(0))  # This loop is in C, where no signal handler runs.


def sleeps(_):
    time.sleep(1000)


def forgets_to_return(_):
    pass


def strokes(request, **changes):
    return plan_strokes(dataclasses.replace(request, **changes)).trajectory


def ignores_the_map(request):
    request.floor.cells[:] = 0
    return strokes(request, floor=None)


def ignores_waypoints(request):
    return strokes(request, via=np.empty((0, 2)))


def lies(request):
    short = strokes(request, goal=request.goal._replace(x=0.5))
    return Plan(short, simulate(strokes(request)))


def swings_too_far(_):
    return Trajectory([0, 5], [[0, 0, 0], [0, 0, 2]], np.zeros((2, 3)))


def starts_elsewhere(_):
    return Trajectory([0, 5], [[1, 0, 0], [0, 0, 0]], np.zeros((2, 3)))


def has_two_joints(_):
    return Trajectory([0, 5], np.zeros((2, 2)), np.zeros((2, 2)))


def has_nan(_):
    return Trajectory([0, 5], np.full((2, 3), np.nan), np.zeros((2, 3)))


def hurries(request):
    print("hurrying")
    joints = strokes(request)
    return Trajectory(joints.times / 10, joints.positions, joints.velocities * 10)


def pumps(task):
    """Gain speed along x as hard as may be, whatever the targets are."""
    phases = 2.5 * (task.time + task.step * np.arange(1, 10))[:, None]
    amplitudes = np.array([0.5, -0.5, 1.1]) / [*[1 + abs(task.state[3])] * 2, 1]
    error = amplitudes * np.sin(2.5 * task.time) - task.state[4:7]
    return 2.5 * amplitudes * np.cos(phases) + 3 * error


def thrashes(task):
    return 1e300 * np.sign(pumps(task)[0])


def later(mistake):
    """A controller that gets the board rolling, and then spoils its argument and goes wrong."""

    def control(task):
        if abs(task.state[3]) < 0.5:
            return pumps(task)
        task.state[:] = task.targets[:] = np.nan
        return mistake(task)

    return control


later_raises, later_crashes, later_loops = map(later, (raises, crashes, loops))
later_nan, later_shape = later(lambda task: task.state[7:]), later(lambda _: [0, 0])
