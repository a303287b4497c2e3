"""The rig's contract (`swinglab.batter.contract`) as ROS messages, in both directions."""

from collections.abc import Sequence

from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from swinglab.batter.contract import Correction, Drive, Reading, RigStatus, Swing, SwingPhase
from swinglab.batter.model.rig import Rig
from swinglab_msgs import msg
from swinglab_nodes.base.conversions import floats, joint_order, to_seconds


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


def reading_from(message: JointState, rig: Rig, names: Sequence[str]) -> Reading | None:
    """None for a message about other joints. Ours may come in any order, and without efforts."""
    if not set(names) & set(message.name):
        return None
    first, second = joint_order(message.name[: len(message.position)], names)
    currents = 0.0, 0.0
    if len(efforts := message.effort) == len(message.name):
        currents = (
            efforts[first] / rig.shoulder.torque_per_amp,
            efforts[second] / rig.elbow.torque_per_amp,
        )
    angles = message.position[first], message.position[second]
    return Reading(to_seconds(message.header.stamp), angles, currents)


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
    return Drive(to_seconds(message.stamp), currents, message.gate, message.shot)


def swing_message(swing: Swing) -> msg.Swing:
    return msg.Swing(
        shot=swing.shot,
        delay=float(swing.delay),
        shoulder_direction=int(swing.directions[0]),
        elbow_direction=int(swing.directions[1]),
        shoulder_stop_angle=float(swing.stop_angles[0]),
        elbow_stop_angle=float(swing.stop_angles[1]),
        timeout=float(swing.timeout),
        power=float(swing.power),
        from_beam=bool(swing.from_beam),
        correction=msg.SwingCorrection(**(swing.correction._asdict() if swing.correction else {})),
    )


def swing_from(message: msg.Swing) -> Swing:
    directions = message.shoulder_direction, message.elbow_direction
    stop_angles = message.shoulder_stop_angle, message.elbow_stop_angle
    return Swing(
        shot=message.shot,
        delay=message.delay,
        directions=directions,
        stop_angles=stop_angles,
        timeout=message.timeout,
        power=message.power,
        from_beam=message.from_beam,
        correction=_correction_from(message.correction) if message.correction.duration else None,
    )


def _correction_from(message: msg.SwingCorrection) -> Correction:
    lists = (tuple(floats(each)) for each in (message.path, message.inertia, message.gains))
    return Correction(message.duration, message.quiet, message.room, *lists)


def status_message(status: RigStatus) -> msg.RigStatus:
    return msg.RigStatus(
        armed=status.armed,
        fault=status.fault,
        times_swings=status.times_swings,
        shot=status.shot,
        phase=int(status.phase),
        rehearsal=status.rehearsal,
        scales_swings=status.scales_swings,
        has_beam=status.has_beam,
        loads_itself=status.loads_itself,
        corrects_swings=status.corrects_swings,
    )


def status_from(message: msg.RigStatus) -> RigStatus:
    """A phase that we do not know counts as ENDED."""
    is_known = message.phase <= max(SwingPhase)
    return RigStatus(
        armed=message.armed,
        fault=message.fault,
        times_swings=message.times_swings,
        shot=message.shot,
        phase=SwingPhase(message.phase) if is_known else SwingPhase.ENDED,
        rehearsal=message.rehearsal,
        scales_swings=message.scales_swings,
        has_beam=message.has_beam,
        loads_itself=message.loads_itself,
        corrects_swings=message.corrects_swings,
    )
