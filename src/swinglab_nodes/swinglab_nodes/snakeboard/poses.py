"""Poses, paths, odometry and maps on the floor, to and from their messages."""

import array
import math
from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TransformStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from swinglab.errors import InputError
from swinglab.snakeboard.estimation.covariance import UNMEASURED
from swinglab.snakeboard.maps.occupancy import Map, require_size
from swinglab.snakeboard.model.board import Board, State
from swinglab.snakeboard.simulation.ride import Ride
from swinglab_nodes.base.conversions import to_seconds, transform_of


def pose_message(state: State) -> Pose:
    half = state.theta / 2
    return Pose(
        position=Point(x=float(state.x), y=float(state.y)),
        orientation=Quaternion(z=math.sin(half), w=math.cos(half)),
    )


def stamped_pose(state: State, header: Header) -> PoseStamped:
    return PoseStamped(header=header, pose=pose_message(state))


def path_message(states: Iterable[State], header: Header) -> Path:
    return Path(header=header, poses=[stamped_pose(state, header) for state in states])


def heading(q: Quaternion) -> float:
    """The yaw of a quaternion of any length."""
    sin, cos = 2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z
    if not 0 < math.hypot(sin, cos) < math.inf:
        raise InputError(f"the quaternion ({q.x}, {q.y}, {q.z}, {q.w}) gives no heading")
    return math.atan2(sin, cos)


def read_pose(pose: Pose, name: str, v: float = 0.0) -> State:
    """A checked state, which an error calls `name`."""
    return State(pose.position.x, pose.position.y, heading(pose.orientation), v).checked(name)


def odometry_message(header: Header, body: str, pose: State, twist: Iterable[float]) -> Odometry:
    """`twist` is the forward, sideways and turning speed."""
    message = Odometry(header=header, child_frame_id=body)
    message.pose.pose, speeds = pose_message(pose), message.twist.twist
    speeds.linear.x, speeds.linear.y, speeds.angular.z = map(float, twist)
    return message


def covariance_message(planar: np.ndarray) -> np.ndarray:
    """From the 3 × 3 of x, y and yaw to the 36 values of all six axes. The others are unknown."""
    whole = UNMEASURED * np.eye(6)
    whole[np.ix_((0, 1, 5), (0, 1, 5))] = planar
    return whole.ravel()


def transform_message(odometry: Odometry) -> TransformStamped:
    return transform_of(odometry.header, odometry.child_frame_id, odometry.pose.pose)


def grid_message(floor: Map, header: Header) -> OccupancyGrid:
    grid = OccupancyGrid(header=header, data=array.array("b", floor.cells.tobytes()))
    grid.info.height, grid.info.width = floor.cells.shape
    grid.info.resolution, grid.info.origin = floor.resolution, pose_message(floor.origin)
    return grid


def read_grid(grid: OccupancyGrid) -> Map:
    info = grid.info
    require_size(info.width, info.height)
    if len(grid.data) != info.width * info.height:
        raise InputError(f"the map has {len(grid.data)} cells, not {info.width} × {info.height}")
    cells = np.frombuffer(grid.data, np.int8).reshape(info.height, info.width)
    return Map(cells, info.resolution, read_pose(info.origin, "the map's origin's"))


def read_ride(odometry: list[Odometry], joints: list[JointState]) -> tuple[Ride, float]:
    """The ride as the simulator told it, without the grip, and the stamp of its start."""
    times, joint_times = (
        np.array([to_seconds(each.header.stamp) for each in messages])
        for messages in (odometry, joints)
    )
    states = [read_pose(each.pose.pose, "odometry", each.twist.twist.linear.x) for each in odometry]
    x, y, theta, v = np.array(states).T
    nearest = np.searchsorted(joint_times, times).clip(max=len(joints) - 1)
    angles, rates, efforts = np.stack(
        [(joints[i].position, joints[i].velocity, joints[i].effort) for i in nearest], axis=1
    )
    columns = (x, y, np.unwrap(theta), v, angles, rates, efforts[:, 2], np.full(len(x), np.nan))
    return Ride(Board(), times - times[0], *columns), float(times[0])
