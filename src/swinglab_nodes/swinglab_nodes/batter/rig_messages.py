"""The rig's contract (`swinglab.batter.contract`) as ROS messages, in both directions."""

import math
from collections.abc import Sequence

from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from swinglab.batter.contract import Drive, Reading, RigStatus, Swing, SwingPhase
from swinglab.batter.rig import Rig
from swinglab.errors import InputError
from swinglab_msgs import msg


def joint_state_message(
    reading: Reading, stamp: Time, rig: Rig, names: Sequence[str]
) -> JointState:
    """Efforts are the measured currents, as torques at the joints."""
    torques = [
        amps * link.torque_per_amp for amps, link in zip(reading.currents, rig.links, strict=True)
    ]
    message = JointState(name=names, position=list(reading.angles), effort=torques)
    message.header.stamp = stamp
    return message


def reading_from(message: JointState, rig: Rig, names: Sequence[str]) -> Reading:
    """The named joints may come in any order, among others, and without efforts."""
    if not set(names) <= set(message.name[: len(message.position)]):
        raise InputError(
            f"joint_states has positions of {list(message.name)}, not of {list(names)}"
        )
    first, second = (message.name.index(name) for name in names)
    angles = message.position[first], message.position[second]
    efforts = (
        message.effort if len(message.effort) == len(message.name) else [0.0] * len(message.name)
    )
    currents = (
        efforts[first] / rig.shoulder.torque_per_amp,
        efforts[second] / rig.elbow.torque_per_amp,
    )
    if not all(map(math.isfinite, angles)):
        raise InputError(f"joint_states has the positions {list(angles)}, which must be finite")
    return Reading(_seconds(message.header.stamp), angles, currents)


def drive_message(drive: Drive, stamp: Time) -> msg.Drive:
    """`stamp` is the joint state's own, since a float cannot hold its every digit."""
    shoulder, elbow = map(float, drive.currents)
    return msg.Drive(
        stamp=stamp,
        shoulder_current=shoulder,
        elbow_current=elbow,
        gate=bool(drive.gate),
        shot=drive.shot,
    )


def drive_from(message: msg.Drive) -> Drive:
    currents = message.shoulder_current, message.elbow_current
    return Drive(_seconds(message.stamp), currents, message.gate, message.shot)


def swing_message(swing: Swing) -> msg.Swing:
    return msg.Swing(
        shot=swing.shot,
        delay=float(swing.delay),
        shoulder_direction=int(swing.directions[0]),
        elbow_direction=int(swing.directions[1]),
        shoulder_stop_angle=float(swing.stop_angles[0]),
        elbow_stop_angle=float(swing.stop_angles[1]),
        timeout=float(swing.timeout),
    )


def swing_from(message: msg.Swing) -> Swing:
    directions = message.shoulder_direction, message.elbow_direction
    stop_angles = message.shoulder_stop_angle, message.elbow_stop_angle
    return Swing(message.shot, message.delay, directions, stop_angles, message.timeout)


def status_message(status: RigStatus) -> msg.RigStatus:
    return msg.RigStatus(
        armed=status.armed,
        fault=status.fault,
        times_swings=status.times_swings,
        shot=status.shot,
        phase=int(status.phase),
    )


def status_from(message: msg.RigStatus) -> RigStatus:
    phase = SwingPhase(min(message.phase, SwingPhase.ENDED))
    return RigStatus(message.armed, message.fault, message.times_swings, message.shot, phase)


def _seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)
