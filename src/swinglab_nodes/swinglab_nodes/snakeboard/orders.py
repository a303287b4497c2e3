"""The planner's requests, checked and turned into jobs for a pilot. This may take a moment."""

from collections.abc import Callable
from typing import Any, NamedTuple

from geometry_msgs.msg import PoseStamped

from swinglab.errors import InputError
from swinglab.snakeboard.board import State
from swinglab.snakeboard.course import Course
from swinglab.snakeboard.follower import Follower
from swinglab.snakeboard.gait_planner import plan_distance
from swinglab.snakeboard.pilot import Job, Pilot
from swinglab.snakeboard.plan import Plan
from swinglab.snakeboard.pose_planner import plan_pose
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_msgs.action import FollowPath
from swinglab_nodes.snakeboard.poses import read_pose
from swinglab_nodes.snakeboard.tracking import Frames


class Situation(NamedTuple):
    """What a request is read against."""

    settings: PlannerParameters
    state: State
    frames: Frames


class Order(NamedTuple):
    job: Callable[[Pilot], Job]
    plan: Plan | None = None
    follower: Follower | None = None


def read_order(request: Any, situation: Situation) -> Order:
    """The order that a FollowPath goal, a Move goal or a PlanMove request gives."""
    if isinstance(request, FollowPath.Goal):
        return _follow(request, situation)
    board, limits = situation.settings.board, situation.settings.limits
    has_pose = request.pose != PoseStamped()
    if request.distance or request.duration:
        if has_pose:
            raise InputError("give a distance and a duration, or a pose, but not both")
        plan = plan_distance(request.distance, request.duration, board=board, limits=limits)
        return Order(lambda pilot: pilot.go(plan), plan)
    if not has_pose:
        return Order(Pilot.stop)
    origin = situation.frames[request.pose.header.frame_id]
    goal = origin.then(read_pose(request.pose.pose, "the goal's"))
    preview = plan_pose(goal.seen_from(situation.state), board=board, limits=limits)
    return Order(lambda pilot: pilot.go_to(goal), preview)


def _follow(request: FollowPath.Goal, situation: Situation) -> Order:
    frame, frames = request.path.header.frame_id, situation.frames
    points = [
        frames[frame or each.header.frame_id].then(State(p.x, p.y))[:2]
        for each in request.path.poses
        for p in [each.pose.position]
    ]
    settings = situation.settings
    follower = Follower(Course(points), request.speed, settings.board, settings.limits)
    return Order(lambda pilot: pilot.follow(follower), follower=follower)
