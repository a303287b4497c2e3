"""The planner's requests, checked and turned into jobs for a controller."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from geometry_msgs.msg import PoseStamped

from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard.control.checks import require_clear
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.planning.distance import plan_distance
from swinglab.snakeboard.planning.path import ReferencePath
from swinglab.snakeboard.planning.plan import Plan
from swinglab.snakeboard.planning.planners import chosen_planner, plan_move, require_way
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_msgs.action import FollowPath, Move
from swinglab_nodes.snakeboard.frames import Frames

AT_REST = "the board is at rest"


class Situation(NamedTuple):
    """What a request is read against. The pose and the map are in the odometry's frame."""

    settings: PlannerParameters
    pose: State
    floor: Map | None


class Order(NamedTuple):
    """`preview` makes its plan from rest. `done` is what to say at the end, if it has no goal."""

    job: Callable[[GoalController], None]
    preview: Callable[[], Plan] | None = None
    follower: PathFollower | None = None
    done: str = AT_REST


BRAKE = Order(GoalController.stop)
EMPTY_GOAL = BRAKE._replace(
    done=f"{AT_REST} (the goal was empty, so it was read as a stop; to go to (0, 0), name a frame)"
)


def is_empty(request: Any) -> bool:
    """Whether this is the empty goal, which only brings the board to rest."""
    return bool(request == Move.Goal())


def read_order(request: Any, situation: Situation, frames: Frames) -> Callable[[], Order]:
    """Place a FollowPath goal, a Move goal or a PlanMove request by the frames as they are now.

    The function that this returns does the checks that may take a moment.
    """
    if isinstance(request, FollowPath.Goal):
        return partial(_follow, *frames.points(request.path), request.speed, situation)
    has_pose = request.pose != PoseStamped()
    if request.distance or request.duration:
        if has_pose:
            raise InputError("give a distance and a duration, or a pose, but not both")
        is_goal = isinstance(request, Move.Goal)
        return partial(_go, request.distance, request.duration, situation.settings, is_goal)
    if not has_pose:
        raise InputError("give a distance and a duration, or a pose")
    goal, frame = frames.locate(request.pose.pose, request.pose.header.frame_id, "the goal's")
    return partial(_go_to, goal, frame, situation)


def _go(distance: float, duration: float, settings: PlannerParameters, is_goal: bool) -> Order:
    plan = plan_distance(distance, duration, board=settings.board, limits=settings.usable_limits)
    if is_goal and (speed := plan.ride.speed.max()) > settings.limits.speed:
        raise InfeasibleError(
            f"cannot go {distance:g} m in {duration:g} s: it would reach {speed:.3g} m/s, and "
            f"limits.speed is {settings.limits.speed:g}"
        )
    return Order(lambda controller: controller.go(plan), lambda: plan)


def _go_to(goal: State, frame: Frame, situation: Situation) -> Order:
    settings, pose, floor = situation
    require_way(pose, frame().then(goal), settings.board, floor)
    preview = partial(
        plan_move,
        frame().then(goal).seen_from(pose),
        board=settings.board,
        limits=settings.usable_limits,
        grip=settings.ground.grip,
        floor=floor and floor.placed(State().seen_from(pose)),
        method=chosen_planner(settings),
    )
    return Order(lambda controller: controller.go_to(goal, frame), preview)


def _follow(points: Any, frame: Frame, speed: float, situation: Situation) -> Order:
    board, limits = situation.settings.board, situation.settings.usable_limits
    follower = PathFollower(ReferencePath(points), speed, board, limits, frame)
    require_clear(follower, situation.floor, board.footprint)
    return Order(lambda controller: controller.follow(follower), follower=follower)
