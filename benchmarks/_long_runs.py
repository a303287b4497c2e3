"""Endless work for each robot, and the memory that its nodes hold meanwhile.

A job yields after each round that succeeds, and raises a SwinglabError at the first that does not.
`pause(seconds)` lets the robot's own time pass.
"""

import itertools
import math
import random
from collections.abc import Callable, Iterator

import psutil
from nav_msgs.msg import Odometry
from std_srvs.srv import Trigger

from swinglab.errors import InfeasibleError
from swinglab.snakeboard import State
from swinglab_msgs.action import Move, PerformTail, SearchTail
from swinglab_msgs.msg import TailOutcome
from swinglab_msgs.srv import ReportHit, SetBatterScene, SetTailScene
from swinglab_nodes.base.conversions import successful
from swinglab_nodes.batter.demo import Range
from swinglab_nodes.client import RELIABLE, Client
from swinglab_nodes.snakeboard.poses import stamped_pose
from swinglab_nodes.tail.demo import TASK

TIMEOUT = 600.0
_ANSWER = 45.0
"""A new client's first call can go unanswered on a busy machine, so calls give up sooner."""

Pause = Callable[[float], object]


def ride(client: Client, pause: Pause) -> Iterator[None]:
    """Go from one random pose to the next."""
    odometry = client.watch(Odometry, "odom")
    while True:
        pose = State(*(random.uniform(-most, most) for most in (4, 4, math.pi)))
        goal = Move.Goal(pose=stamped_pose(pose, odometry.wait(timeout=TIMEOUT).header))
        successful(client.send(Move, "move", goal, timeout=TIMEOUT).result(TIMEOUT))
        pause(1.0)
        yield


def wrap(client: Client, pause: Pause) -> Iterator[None]:
    """Wrap the branch again and again, with a new search each fifth time."""
    outcomes = client.watch(TailOutcome, "outcome", RELIABLE)
    for turn in itertools.count():
        client.call(Trigger, "reset", timeout=_ANSWER)
        client.call(SetTailScene, "set_scene", SetTailScene.Request(scene=TASK), _ANSWER)
        pause(2.0)
        if turn % 5 == 0:
            goal = SearchTail.Goal(task=TASK, seed=turn)
            successful(client.send(SearchTail, "search", goal, timeout=TIMEOUT).result(TIMEOUT))
        outcomes.messages.clear()
        successful(client.send(PerformTail, "perform", PerformTail.Goal()).result(TIMEOUT))
        if not (outcome := outcomes.wait(timeout=TIMEOUT)).success:
            raise InfeasibleError(outcome.message)
        pause(5.0)
        yield


def bat(client: Client, pause: Pause) -> Iterator[None]:
    """Make the rig ready, then shoot and report, at one target after another."""
    client.call(SetBatterScene, "set_scene", timeout=_ANSWER)
    for service in ("reset", "take_reference", "clear_fault"):
        pause(1.0)
        client.call(Trigger, service, timeout=_ANSWER)
    pause(2.0)
    place = Range(client)
    for height in itertools.cycle((0.9, 1.1, 1.3)):
        place.place_target(height)
        outcome, _ = place.shoot()
        request = ReportHit.Request(outcome=outcome, confirm=True)
        if not (answer := client.call(ReportHit, "report_hit", request)).success:
            raise InfeasibleError(answer.message)
        pause(10.0)
        yield


JOBS = {"snakeboard": ride, "tail": wrap, "batter": bat}


def megabytes(pid: int) -> float:
    """A node's resident memory, less the mapped files that the kernel may drop at any time."""
    memory = psutil.Process(pid).memory_info()
    return round((memory.rss - memory.shared) / 1e6, 1)
