"""Give both robots of playground.launch.xml a job, through swinglab's client."""

import sys
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from swinglab import SwinglabError
from swinglab_msgs.action import Move, PerformTail, SearchTail
from swinglab_msgs.msg import TailTask
from swinglab_nodes.client import Client, Goal

TIMEOUT = 240.0
"""Long enough for the first run, which compiles the dynamics."""


def finish(goal: Goal) -> Any:
    result = goal.result(TIMEOUT)
    if result.error_code:
        sys.exit(f"failed: {result.message}")
    return result


def ride() -> None:
    with Client("my_board") as board:
        board.watch(Odometry, "odom").wait(timeout=TIMEOUT)
        near = Move.Goal(distance=0.5, duration=10.0)
        result = finish(board.send(Move, "move", near, timeout=TIMEOUT))
        print(f"the board stopped at x = {result.pose.position.x:.3f} m")

        speeds: list[float] = []
        far = Move.Goal(distance=10.0, duration=50.0)
        goal = board.send(Move, "move", far, on_feedback=lambda news: speeds.append(news.speed))
        board.wait_until(lambda: any(speed > 0.02 for speed in speeds), "the board to roll")
        print(f"we changed our mind: {goal.cancel(TIMEOUT).message}")


def reach() -> None:
    with Client("monkey") as monkey:
        monkey.watch(JointState, "joint_states").wait(timeout=TIMEOUT)
        task = TailTask(kind="reach", x=0.6, y=-0.8)
        found = finish(
            monkey.send(SearchTail, "search", SearchTail.Goal(task=task), timeout=TIMEOUT)
        )
        request = PerformTail.Goal(controller=found.controller)
        print(f"the tail: {finish(monkey.send(PerformTail, 'perform', request)).message}")


def main() -> None:
    try:
        ride()
        reach()
    except SwinglabError as error:
        sys.exit(str(error))
