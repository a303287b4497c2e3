"""A log to identify the arm from: a table, or the sweep in a bag of a run."""

import numpy as np

from swinglab.arrays import Array
from swinglab.bags.reading import Bag, is_bag, open_bag, stamp_of
from swinglab.bags.tables import joint_table, joint_topic
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.model.rig import JOINTS, Rig
from swinglab.errors import InputError
from swinglab.files import FilePath

_HALF_TURNS = 4
"""An arm without stops may go over the top, or count its angles from 0 to 2π."""


def read_log(path: FilePath, rig: Rig) -> JointLog:
    """A CSV file, or a bag's last sweep with the currents that were commanded in it.

    A bag without `drive` is taken whole, and its efforts stand for the currents.
    """
    if not is_bag(path):
        return JointLog.load(path, rig, _HALF_TURNS)
    with open_bag(path) as bag:
        namespace = joint_topic(bag, JOINTS).rpartition("/")[0]
        if not (drives := list(bag.messages(f"{namespace}/drive", stamped=False))):
            return JointLog.load(path, rig, _HALF_TURNS)
        table, (start, end) = joint_table(bag, JOINTS, ()), _last_sweep(bag, f"{namespace}/state")
    rows = np.array([(t, stamp_of(d), d.shoulder_current, d.elbow_current) for t, d in drives])
    answers = rows[_powered(rows, start, end), 1:]
    times, states, drives_at = np.intersect1d(table["t"], answers[:, 0], return_indices=True)
    if not len(times):
        raise InputError(f"{path} has no joint state that a current answers")
    angles = np.column_stack([table[joint][states] for joint in JOINTS])
    return JointLog(times - times[0], angles, answers[drives_at, 1:])


def _powered(rows: Array, start: float, end: float) -> slice:
    """From the motors' switching on to their switching off, which `state` times only roughly."""
    on = np.abs(rows[:, 2:]).max(axis=1) > 0
    within = np.flatnonzero(on & (start <= rows[:, 0]) & (rows[:, 0] <= end))
    if not len(within):
        return slice(0)
    off = np.r_[-1, np.flatnonzero(~on), len(rows)]
    return slice(off[off < within[0]][-1] + 1, off[off > within[-1]][0])


def _last_sweep(bag: Bag, topic: str) -> tuple[float, float]:
    """By the recorder's clock, since a rig's stamps may have another."""
    span, before = None, ""
    for time, message in bag.messages(topic, stamped=False):
        if message.state == "SWEEPING" != before:
            span = time, np.inf
        elif span and before == "SWEEPING" != message.state:
            span = span[0], time
        before = message.state
    if before and not span:
        raise InputError(f"{bag.path} has no sweep: the batter was never told to identify")
    return span or (-np.inf, np.inf)
