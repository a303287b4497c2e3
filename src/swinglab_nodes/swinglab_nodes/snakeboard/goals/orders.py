"""The planner's requests, checked and turned into jobs for a controller."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard.control.checks import require_clear
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.references import Frame
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import State, placed
from swinglab.snakeboard.planning.distance import plan_distance
from swinglab.snakeboard.planning.path import ReferencePath
from swinglab.snakeboard.planning.plan import Plan
from swinglab.snakeboard.planning.planners import chosen_planner, plan_move, require_way
from swinglab.snakeboard.planning.waypoints import MAX_WAYPOINTS, checked_via
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_msgs.action import FollowPath, Move
from swinglab_nodes.base.transforms import frame_name
from swinglab_nodes.snakeboard.frames import Frames

T = TypeVar("T")

AT_REST = "the board is at rest"


class Situation(NamedTuple):
    """What a request is read against, in the odometry's frame.

    `floor` is the given map, and `seen` is that with what the lidar has added and cleared.
    """

    settings: PlannerParameters
    pose: State
    floor: Map | None
    seen: Map | None = None

    def checked(self, check: Callable[[Map | None], T]) -> tuple[T, Map | None]:
        """What a check gives, and on which map.

        The given map comes first, since somebody who is in the way now may soon have gone. But
        the lidar may have shown a way through cells that it has as unknown.
        """
        try:
            return check(self.floor), self.floor
        except InfeasibleError as error:
            if self.seen is None:
                raise
            try:
                return check(self.seen), self.seen
            except InfeasibleError:
                raise error from None


class Order(NamedTuple):
    """`preview` makes its plan from rest. `done` is what to say at the end, if it has no goal.

    One to a pose has the `route` that its check found, and the `frame` that the pose moves with.
    """

    job: Callable[[GoalController], None]
    preview: Callable[[], Plan] | None = None
    follower: PathFollower | None = None
    done: str = AT_REST
    route: Array = np.empty((0, 2))
    frame: Frame = State
    frame_name: str = ""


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
    return read_poses([request.pose], situation, frames)


def read_poses(
    poses: list[PoseStamped], situation: Situation, frames: Frames
) -> Callable[[], Order]:
    """The same for waypoints, whose orientations are not read, and the goal after them."""
    if not 0 < len(poses) <= MAX_WAYPOINTS + 1:
        raise InputError(f"there are {len(poses)} poses, but must be 1 to {MAX_WAYPOINTS + 1:,}")
    if (last := poses[-1]) == PoseStamped():
        raise InputError("the goal's pose is empty; to go to (0, 0), name a frame")
    goal, frame = frames.locate(last.pose, last.header.frame_id, "the goal's")
    checked_via([(each.pose.position.x, each.pose.position.y) for each in poses[:-1]])
    via = frames.points(Path(poses=poses))[0][:-1] if poses[1:] else np.empty((0, 2))
    name = frames.odom if frame is State else frame_name(last.header.frame_id)
    return partial(_go_to, goal, via, frame, frame(), name, situation)


def _go(distance: float, duration: float, settings: PlannerParameters, is_goal: bool) -> Order:
    plan = plan_distance(distance, duration, board=settings.board, limits=settings.usable_limits)
    if is_goal and (speed := plan.ride.speed.max()) > settings.limits.speed:
        raise InfeasibleError(
            f"cannot go {distance:g} m in {duration:g} s: it would reach {speed:.3g} m/s, and "
            f"limits.speed is {settings.limits.speed:g}"
        )
    return Order(lambda controller: controller.go(plan), lambda: plan)


def _go_to(
    goal: State, via: Array, frame: Frame, anchor: State, name: str, situation: Situation
) -> Order:
    """`anchor` is where the frame was, which only the node's own thread may look up."""
    settings, pose = situation.settings, situation.pose
    end, stops = anchor.then(goal), placed(via, anchor)
    route, floor = situation.checked(lambda on: require_way(pose, end, settings.board, on, stops))
    preview = partial(
        plan_move,
        end.seen_from(pose),
        board=settings.board,
        limits=settings.usable_limits,
        grip=settings.ground.grip,
        floor=floor and floor.placed(State().seen_from(pose)),
        method=chosen_planner(settings),
    )
    job = partial(GoalController.go_to, goal=goal, frame=frame, via=via)
    return Order(job, preview, route=route, frame=frame, frame_name=name)


def _follow(points: Any, frame: Frame, speed: float, situation: Situation) -> Order:
    board, limits = situation.settings.board, situation.settings.usable_limits
    follower = PathFollower(ReferencePath(points), speed, board, limits, frame)
    situation.checked(lambda floor: require_clear(follower, floor, board.footprint))
    return Order(lambda controller: controller.follow(follower), follower=follower)
