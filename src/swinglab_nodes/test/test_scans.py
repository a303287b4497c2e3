"""`LaserScan` messages, as drivers send them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from swinglab.errors import InputError
from swinglab_nodes.snakeboard.lidar.scans import read_scan, scan_message

RANGES = [1.5, math.inf, -math.inf, math.nan, 0.0]
GOOD = {"angle_min": 1.0, "angle_increment": -0.5, "range_max": 8.0, "ranges": RANGES}
FIELDS = ("angle_min", "angle_increment", "time_increment", "range_min", "range_max")


def test_a_clockwise_scan_keeps_its_special_ranges_there_and_back():
    first = read_scan(LaserScan(**GOOD, time_increment=0.01), 2.0, np.eye(4))
    scan = read_scan(scan_message(first, Header(), 0.1), 2.0, np.eye(4))
    np.testing.assert_array_equal(scan.ranges, RANGES)
    assert scan.angles == pytest.approx([1, 0.5, 0, -0.5, -1])
    assert (scan.range_max, scan.beam_time) == pytest.approx((8, 0.01))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"ranges": []}, "number of its ranges"),
        ({"angle_increment": 0.0}, "0 rad apart"),
        ({"angle_increment": 1.0, "ranges": [1.0] * 360}, "about one turn"),
        ({"range_max": 0.0}, "range_max"),
        ({"time_increment": 100.0}, "time_increment"),
    ],
)
def test_a_malformed_scan_is_refused_with_the_cause(fault, words):
    with pytest.raises(InputError, match=words):
        read_scan(LaserScan(**GOOD | fault), 0.0, np.eye(4))


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(FIELDS), st.floats(width=32), max_size=2))
def test_any_numbers_give_a_sound_scan_or_a_refusal(values):
    try:
        scan = read_scan(LaserScan(**GOOD | values), 0.0, np.eye(4))
    except InputError:
        return
    assert np.isfinite([*scan.angles, scan.beam_time, scan.range_max]).all()
    assert 0 <= scan.range_min < scan.range_max
