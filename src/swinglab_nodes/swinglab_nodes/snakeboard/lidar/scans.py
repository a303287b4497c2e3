"""Scans, to and from `sensor_msgs/LaserScan`."""

import array
import math

import numpy as np
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.snakeboard.contract import Scan

_MOST_BEAMS = 100_000
_WIDEST = 1.25 * math.tau
"""Some lidars' turns overlap a little. A wider scan most likely has its angles in degrees."""
_LONGEST_SWEEP = 2.0


def read_scan(message: LaserScan, time: float, mount: Array) -> Scan:
    """A checked scan. As in laser_geometry, `angle_max` is not read: drivers disagree about it."""
    count = len(message.ranges)
    checked("the number of its ranges", count, at_least=2, at_most=_MOST_BEAMS)
    first = checked("its angle_min", message.angle_min, "rad", at_least=-_WIDEST, at_most=_WIDEST)
    step = checked("its angle_increment", message.angle_increment, "rad")
    if not 0 < abs(step) * (count - 1) <= _WIDEST:
        raise InputError(
            f"its {count} beams are {step:g} rad apart, but must span more than nothing and at "
            "most about one turn"
        )
    nearest = checked("its range_min", message.range_min, "m", at_least=0)
    furthest = checked("its range_max", message.range_max, "m", above=nearest)
    slowest = _LONGEST_SWEEP / count
    beam_time = checked(
        "its time_increment", message.time_increment, "s", at_least=-slowest, at_most=slowest
    )
    with np.errstate(invalid="ignore"):  # Some drivers send signalling NaNs.
        ranges = np.array(message.ranges, dtype=float)
    return Scan(time, first + step * np.arange(count), ranges, nearest, furthest, mount, beam_time)


def scan_message(scan: Scan, header: Header, period: float) -> LaserScan:
    """The message of a scan whose beams are evenly spaced, and which comes every `period` s."""
    first, last = float(scan.angles[0]), float(scan.angles[-1])
    return LaserScan(
        header=header,
        angle_min=first,
        angle_max=last,
        angle_increment=(last - first) / (len(scan.angles) - 1),
        time_increment=float(scan.beam_time),
        scan_time=period,
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=array.array("f", scan.ranges.astype(np.float32).tobytes()),
    )
