"""Points without rates or with accelerations, against SciPy's own interpolation of each piece."""

import numpy as np
import pytest
from scipy.interpolate import BPoly

from swinglab import InputError
from swinglab.differences import RateEstimator
from swinglab.trajectory import Trajectory
from swinglab.waypoints import CORNER, Waypoints

NAN = np.full((1, 1), np.nan)


@pytest.mark.parametrize("seed", range(30))
def test_each_piece_has_the_degree_that_both_of_its_points_allow(seed):
    random = np.random.default_rng(seed)
    times, orders = np.cumsum(random.uniform(0.2, 1, 6)), random.integers(1, 4, 6)
    values = random.normal(size=(3, 6, 2))
    values[1, -1] = 0
    given = np.where(np.arange(3)[:, None, None] < orders[:, None], values, np.nan)
    played = Waypoints(times, *given).trajectory()
    for i in range(5):
        ends = values[: min(orders[i : i + 2]), i : i + 2].swapaxes(0, 1)
        piece = BPoly.from_derivatives(times[i : i + 2], ends)
        inside = np.linspace(times[i] + CORNER, times[i + 1] - CORNER, 40)
        assert played.sample(inside) == pytest.approx(piece(inside), abs=1e-4)
        assert played.sample(inside, 1) == pytest.approx(piece(inside, 1), abs=0.02)
    assert played.positions[-1] == pytest.approx(values[0, -1])
    played.require_rest_at_end()


def test_only_a_point_that_is_still_to_come_and_within_the_rate_is_led_in_to():
    point, playing = Waypoints(np.array([2.0]), np.ones((1, 1)), NAN, NAN), Trajectory.holding([0])
    assert point.led_in(1.0, playing).trajectory().sample(1.25, 0) == pytest.approx(0.25)
    assert point.led_in(2.0, playing) is point
    assert point.led_in(1.9, playing, max_rate=3) is point


def test_accelerations_without_rates_are_refused():
    with pytest.raises(InputError, match="needs velocities"):
        Waypoints(np.ones(1), np.ones((1, 1)), NAN, np.zeros((1, 1))).trajectory()


def test_rates_come_from_a_12_bit_encoder_with_uneven_stamps_and_ignore_a_reset():
    times = np.cumsum(np.random.default_rng(0).uniform(0.008, 0.012, 300))
    count = 2 * np.pi / 4096
    angles, estimator = np.round(np.sin(3 * times) / count) * count, RateEstimator(6.0)
    rates = [estimator.rates(t, np.array([a]))[0] for t, a in zip(times, angles, strict=True)]
    assert rates[10:] == pytest.approx(3 * np.cos(3 * times[10:]), abs=0.1)
    assert estimator.rates(times[-1] + 0.01, angles[-1:] + 0.3) == 0
