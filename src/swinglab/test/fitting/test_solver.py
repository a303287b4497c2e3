"""The fitting core, on small problems whose answers are known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from swinglab.arbitration.results import CancelledError
from swinglab.errors import InfeasibleError, InputError
from swinglab.files import to_json
from swinglab.fitting.plot import plot_prediction
from swinglab.fitting.problem import Channel, Problem, Segment, Unknown, split
from swinglab.fitting.result import Estimate, Fit
from swinglab.fitting.solver import fit
from swinglab.fitting.uncertainty import Linearised, gradient_covariances

TIMES = np.arange(0, 16, 0.02)
UNKNOWNS = [Unknown("size", 1.0, 0.3, lower=0), Unknown("lag", 0.0, 0.2), Unknown("zero", 0, 0.2)]
TRUTH = {"size": 1.3, "lag": 0.1, "zero": -0.15}


def wave(values, times):
    return (values["size"] * np.sin(3 * (times - values["lag"])) + values["zero"])[:, None]


def drifting_noise(rng, size=0.03, memory=0.95):
    white = rng.normal(0, size * np.sqrt(1 - memory**2), len(TIMES))
    return lfilter([1], [1, -memory], white)[:, None]


def problem(*logs, unknowns=UNKNOWNS, model=wave):
    segments = [
        Segment(TIMES[rows], log[rows], log=str(number))
        for number, log in enumerate(logs)
        for rows in split(TIMES, 1.0)
    ]

    def predict(values, segments):
        return [model(values, each.times) for each in segments]

    return Problem(unknowns, [Channel("angle", "rad")], segments, predict)


@pytest.fixture
def log():
    return wave(TRUTH, TIMES) + drifting_noise(np.random.default_rng(0))


def test_sigma_is_neither_too_small_nor_too_large_with_autocorrelated_noise():
    rng, scores = np.random.default_rng(1), []
    for _ in range(60):
        truth = {each.name: rng.normal(each.stated, each.spread / 2) for each in UNKNOWNS}
        found = fit(problem(wave(truth, TIMES) + drifting_noise(rng)))
        scores += [(e.value - truth[name]) / e.sigma for name, e in found.estimates.items()]
    assert np.mean(np.abs(scores) < 2) >= 0.93
    assert 0.65 < np.std(scores) < 1.1


def test_the_gradients_covariance_is_that_of_the_plain_formula():
    rng = np.random.default_rng(0)
    residuals, jacobian = rng.normal(size=40).cumsum(), rng.normal(size=(40, 3))
    lags = np.correlate(residuals, residuals, "full")[39:] / 40
    expected = jacobian.T @ toeplitz(lags * np.maximum(1 - np.arange(40) / 10, 0)) @ jacobian
    found = gradient_covariances([Linearised(residuals[:, None], jacobian[:, None])])
    assert found[0] == pytest.approx(expected)


def test_logs_that_disagree_widen_sigma():
    rng = np.random.default_rng(0)
    sizes = [1.2, 1.3, 1.4]
    logs = [wave(TRUTH | {"size": each}, TIMES) + drifting_noise(rng, 0.05, 0) for each in sizes]
    assert fit(problem(logs[0])).sigmas["size"] < 0.01
    assert fit(problem(*logs)).sigmas["size"] > 0.8 * np.std(sizes, ddof=1) / np.sqrt(3)


def test_what_the_motion_does_not_show_is_left_as_stated(log):
    found = fit(problem(log, unknowns=[*UNKNOWNS, Unknown("colour", 0.7, 0.1)]))
    assert found.undetermined == ["colour"]
    assert (found.values["colour"], found.sigmas["colour"]) == (0.7, 0.1)
    assert "left as stated" in next(each for each in str(found).split("\n") if "colour" in each)
    assert set(found.parameters()[0]) == set(TRUTH)


@pytest.mark.parametrize("spread", [0.03, 0.2])
def test_of_two_values_that_only_show_as_a_sum_neither_is_called_sure(log, spread):
    def model(values, times):
        return wave(values, times) + values["offset"]

    found = fit(problem(log, unknowns=[*UNKNOWNS, Unknown("offset", 0, spread)], model=model))
    assert found.values["zero"] + found.values["offset"] == pytest.approx(-0.15, abs=0.02)
    assert found.estimates["offset"].verdict != "fitted"
    assert found.sigmas["zero"] > 0.95 / np.hypot(1 / 0.2, 1 / spread)


def test_held_out_data_test_the_fit_and_do_not_move_it(log):
    clean = problem(log)
    held_out = clean.partition()[1]
    spoilt = [replace(e, measured=e.measured + 5) if e in held_out else e for e in clean.segments]
    good, bad = fit(clean), fit(replace(clean, segments=spoilt))
    assert len(held_out) == 4
    assert good.values == bad.values
    assert good.errors["angle"][1] == pytest.approx(0.03, rel=0.4)
    assert good.improvement > 8
    assert bad.errors["angle"][1] == pytest.approx(5, rel=0.01)


def test_bounds_hold_in_every_prediction_and_a_start_on_one_is_left(log):
    def model(values, times):
        assert 0 <= values["lag"] <= 0.3
        assert values["size"] <= 1.2
        return wave(values, times)

    unknowns = [Unknown("size", 1, 0.3, upper=1.2), Unknown("lag", 0, 0.2, 0, 0.3), UNKNOWNS[2]]
    found = fit(problem(log, unknowns=unknowns, model=model)).values
    assert (found["size"], found["lag"]) == pytest.approx((1.2, 0.1), abs=0.01)


def test_missing_readings_and_exact_data_are_fitted():
    log = wave(TRUTH, TIMES)
    log[::3] = log[100:220] = np.nan
    assert fit(problem(log)).values == pytest.approx(TRUTH, abs=1e-4)


def test_a_model_that_diverges_as_stated_can_start_elsewhere(log):
    def model(values, times):
        return wave(values, times) + (0 if values["size"] > 1.1 else np.inf)

    with pytest.raises(InfeasibleError, match="diverges"):
        fit(problem(log, model=model))
    unknowns = [replace(UNKNOWNS[0], start=1.6), *UNKNOWNS[1:]]
    found = fit(problem(log, unknowns=unknowns, model=model))
    summary = json.loads(to_json(found.summary()))
    assert summary["held_out"]["angle"]["stated"] is None
    assert abs(summary["size"] - 1.3) < 3 * summary["size_sigma"] < 0.1


def test_progress_rises_to_one_and_a_cancel_ends_the_fit_at_once(log):
    shares = []
    fit(problem(log), shares.append)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)

    def cancel_soon(share):
        shares.append(share)
        if len(shares) == 5:
            raise CancelledError("by hand")

    shares.clear()
    with pytest.raises(CancelledError):
        fit(problem(log), cancel_soon)
    assert len(shares) == 5


def test_a_list_is_kept_whole_if_any_of_its_items_is_fitted():
    estimates = {
        "masses[0]": Estimate(1.1, 0.01, 1.0),
        "masses[1]": Estimate(2.0, 0.2, 2.0, fitted=False),
        "zeros[0]": Estimate(0.0, 0.1, 0.0, fitted=False),
    }
    assert Fit(estimates, [], []).parameters() == ({"masses": (1.1, 2.0)}, {"masses": (0.01, 0.2)})


def test_one_segment_is_too_few(log):
    whole = problem(log)
    with pytest.raises(InputError, match="too short"):
        fit(replace(whole, segments=whole.segments[:1]))


def test_no_piece_spans_a_gap():
    times = np.r_[np.arange(0, 2, 0.01), np.arange(5, 8, 0.01), 20, 20.01]
    assert [(e.start, e.stop) for e in split(times, 1.0)] == [
        (k, k + 100) for k in range(0, 500, 100)
    ]


def test_the_plot_shows_the_held_out_readings(log, tmp_path):
    found = fit(problem(log))
    figure = plot_prediction(found, tmp_path / "fit.png")
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(log[150:200, 0])
    assert (tmp_path / "fit.png").stat().st_size > 10_000
