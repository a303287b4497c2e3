"""Standard ROS messages to and from the library's types."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Pose, TransformStamped
from numpy.typing import ArrayLike, NDArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from swinglab.arbitration.results import Code, Result
from swinglab.errors import InfeasibleError, InputError, brief


def to_seconds(stamp: Time | Duration) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def to_stamp(seconds: float, kind: Any = Time) -> Any:
    """A Time, or a Duration if that is the `kind`."""
    whole, fraction = divmod(seconds, 1)
    carry, nanoseconds = divmod(round(fraction * 1e9), 10**9)
    return kind(sec=int(whole) + carry, nanosec=nanoseconds)


def header(seconds: float, frame: str = "") -> Header:
    return Header(stamp=to_stamp(seconds), frame_id=frame)


def transform_of(parent: Header, child: str, pose: Pose) -> TransformStamped:
    stamped = TransformStamped(header=parent, child_frame_id=child)
    shift, place = stamped.transform.translation, pose.position
    shift.x, shift.y, shift.z = place.x, place.y, place.z
    stamped.transform.rotation = pose.orientation
    return stamped


def floats(values: ArrayLike) -> list[float]:
    """Plain floats, as a message's fields demand."""
    return list(np.asarray(values, dtype=float).tolist())


def joint_order(names: Sequence[str], joints: Sequence[str]) -> list[int]:
    """Where each of our `joints` stands among a message's `names`."""
    if missing := [joint for joint in joints if joint not in names]:
        raise InputError(f"it has the joints {brief(names)}, and lacks {missing}")
    return [list(names).index(joint) for joint in joints]


def joint_state_message(
    seconds: float,
    joints: Sequence[str],
    positions: ArrayLike,
    velocities: ArrayLike = (),
    efforts: ArrayLike = (),
) -> JointState:
    return JointState(
        header=header(seconds),
        name=list(joints),
        position=floats(positions),
        velocity=floats(velocities),
        effort=floats(efforts),
    )


def without_rates(message: JointState) -> JointState:
    """What ros2_control's broadcaster says of servos that measure only their positions."""
    message.velocity = message.effort = [np.nan] * len(message.name)
    return message


def read_joint_state(
    message: JointState, joints: Sequence[str]
) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
    """Positions and velocities of `joints`; None if it is about other joints.

    A velocity that the hardware lacks is NaN, as ros2_control gives it.
    """
    if not set(joints) & set(message.name):
        return None
    order = joint_order(message.name, joints)
    velocities = message.velocity or [np.nan] * len(message.name)
    if not len(message.name) == len(message.position) == len(velocities):
        raise InputError("it must have a position for each joint, and a velocity for each or none")
    state = np.array([message.position, velocities])[:, order]
    if np.isinf(state).any() or np.isnan(state[0]).any():
        raise InputError(
            f"positions and velocities must be finite, but are {brief(state.tolist())}"
        )
    return state[0], state[1]


def fill_result(message: Any, result: Result) -> Any:
    """Set whichever of `success`, `error_code`, `message` and Nav2's `error_msg` it has."""
    code = int(result.code)
    values = {"success": code == Code.SUCCESS, "error_code": code, "message": result.message}
    values["error_msg"] = result.message if code else ""
    for field in values.keys() & message.get_fields_and_field_types():
        setattr(message, field, values[field])
    return message


def successful(result: Any) -> Any:
    """An action's result, or an InfeasibleError with its message if it is no success."""
    if result.error_code != Code.SUCCESS:
        raise InfeasibleError(message_of(result))
    return result


def message_of(result: Any) -> str:
    """The words of one of our results, or of one of Nav2's, which has them only for an error."""
    if hasattr(result, "message"):
        return str(result.message)
    return str(getattr(result, "error_msg", f"its error_code is {result.error_code}"))
