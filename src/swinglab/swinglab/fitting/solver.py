"""Least squares with a prior, which fits what the data determine and leaves the rest as stated."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.fitting import uncertainty
from swinglab.fitting.problem import Problem, Segment
from swinglab.fitting.result import Estimate, Fit, Prediction
from swinglab.fitting.uncertainty import Linearised

_UNDETERMINED, _WEAK = 0.9, 0.5
"""A value is fitted, and is fitted well, if its σ is under these shares of its spread."""
_MOST_ROUNDS, _MOST_STEPS = 5, 15
_SETTLED = 1.3
"""The rounds end when no weight has changed by more than this factor."""
_FIRST_READINGS = 300
"""At first each channel of a log counts for at most this many independent readings."""
_SMALL_GAIN = 0.05
"""A step that lowers the cost by less has moved the fit by a small part of its σ."""
_USUAL_JACOBIANS = 8
_DIVERGED = 1e30


def fit(problem: Problem, progress: Callable[[float], object] = lambda share: None) -> Fit:
    """Fit a problem's unknowns, and test the result on the segments that are held out.

    Args:
        problem: The unknowns, the data and the prediction.
        progress: Is told the share of the work that is done, from 0 to 1, before each prediction.
            It may raise, to cancel the fit.

    Raises:
        InputError: If there are too few segments.
        InfeasibleError: If the prediction diverges at the first guess.
    """
    training, held_out = problem.partition()
    model = _Model(problem, training, progress)
    search = _Search(model)
    for _ in range(_MOST_ROUNDS):
        search.descend()
        if search.reweight() < _SETTLED:
            break
    search.pin_undetermined()
    search.descend()
    values = model.values(search.point)
    estimates = {}
    for each, free, share in zip(problem.unknowns, search.free, search.sigmas(), strict=True):
        sigma = math.hypot(share * each.spread, each.floor if free else 0.0)
        weak = sigma > _WEAK * each.spread
        estimates[each.name] = Estimate(
            values[each.name], sigma, each.stated, each.unit, bool(free), weak
        )
    stated, fitted = (model.predict(at, held_out) for at in (0 * search.point, search.point))
    predictions = list(map(Prediction, held_out, stated, fitted))
    progress(1.0)
    return Fit(estimates, problem.channels, predictions)


class _Model:
    """The residuals as a function of a point, which counts each unknown in spreads from stated."""

    def __init__(
        self,
        problem: Problem,
        segments: Sequence[Segment],
        progress: Callable[[float], object],
    ) -> None:
        self.problem, self._segments = problem, segments
        self._progress, self._calls = progress, 0
        unknowns = problem.unknowns
        self.lower = np.array([(each.lower - each.stated) / each.spread for each in unknowns])
        self.upper = np.array([(each.upper - each.stated) / each.spread for each in unknowns])
        guesses = [0 if e.start is None else (e.start - e.stated) / e.spread for e in unknowns]
        self.start = np.clip(np.array(guesses, float), self.lower, self.upper)
        self._measured = np.vstack([each.measured for each in segments])
        self.present = np.isfinite(self._measured)
        self.logs: dict[str, list[slice]] = {}
        """The rows of each segment, by its log."""
        ends = np.cumsum([len(each.measured) for each in segments])
        for each, end in zip(segments, ends, strict=True):
            self.logs.setdefault(each.log, []).append(slice(end - len(each.measured), end))
        self._residuals: tuple[Array, Array] | None = None
        self._jacobian: tuple[Array, Array] | None = None

    def values(self, point: Array) -> dict[str, float]:
        return {
            each.name: float(min(max(each.stated + offset * each.spread, each.lower), each.upper))
            for each, offset in zip(self.problem.unknowns, point, strict=True)
        }

    def predict(self, point: Array, segments: Sequence[Segment]) -> list[Array]:
        """Each segment's prediction. It is copied, since a model may reuse its arrays."""
        # The number of calls is not known beforehand, so the share only approaches 1.
        self._progress(1 - math.exp(-self._calls / (_USUAL_JACOBIANS * (len(point) + 1))))
        self._calls += 1
        return [np.array(each) for each in self.problem.predict(self.values(point), segments)]

    def residuals(self, point: Array) -> Array:
        """By row and channel: 0 where a reading is missing, and NaN where the model diverges."""
        if self._residuals is None or not _same(self._residuals[0], point):
            self._residuals = point.copy(), self._errors(point)
        return self._residuals[1]

    def jacobian(self, point: Array) -> Array:
        """By row, channel and unknown."""
        if self._jacobian is None or not _same(self._jacobian[0], point):
            columns = [self._derivative(point, index) for index in range(len(point))]
            self._jacobian = point.copy(), np.stack(columns, axis=-1)
        return self._jacobian[1]

    def _errors(self, point: Array) -> Array:
        errors = np.vstack(self.predict(point, self._segments)) - self._measured
        return np.where(self.present, np.where(abs(errors) < _DIVERGED, errors, np.nan), 0.0)

    def _derivative(self, point: Array, index: int) -> Array:
        """A forward difference, or a backward one where a bound or a divergence is in the way."""
        here = self.residuals(point)
        size = min(self.problem.step, (self.upper[index] - self.lower[index]) / 2)
        for step in (size, -size):
            moved = point + step * (np.arange(len(point)) == index)
            is_allowed = self.lower[index] <= moved[index] <= self.upper[index]
            if is_allowed and np.isfinite(change := self._errors(moved) - here).all():
                return np.asarray(change / step)
        return np.zeros_like(here)


def _same(point: Array, other: Array) -> bool:
    """Whether two points differ by no more than the solver's rounding and its gap to a bound."""
    return bool(abs(point - other).max() < 1e-9)


class _Search:
    """The best point so far, the weight of each reading, and which unknowns are free to move."""

    def __init__(self, model: _Model) -> None:
        self._model, self.point = model, model.start
        self.free = np.ones(len(self.point), bool)
        if not np.isfinite(model.residuals(self.point)).all():
            raise InfeasibleError("the model diverges on these logs: check the stated parameters")
        self._rows = [np.r_[tuple(segments)] for segments in model.logs.values()]
        self._readings = np.array([model.present[rows].sum(axis=0) for rows in self._rows])
        redundancy = np.maximum(self._readings / _FIRST_READINGS, 1)
        squares = model.residuals(self.point) ** 2
        noise = self._noise(np.array([squares[rows].sum(axis=0) for rows in self._rows]))
        self._weights = 1 / (noise * np.sqrt(redundancy))
        """By log and channel."""

    def descend(self) -> None:
        """Minimise the cost at the present weights."""
        model, free, origin = self._model, self.free, self.point
        if not free.any():
            return
        weights, prior = self._row_weights(), np.eye(free.sum())

        def point(moves: Array) -> Array:
            # SciPy's first trust region is as large as its start, so the moves start from 1.
            moved = origin.copy()
            moved[free] += moves - 1
            return moved

        def residuals(moves: Array) -> Array:
            at = point(moves)
            return np.concatenate(((weights * model.residuals(at)).ravel(), at[free]))

        def jacobian(moves: Array) -> Array:
            data = weights[..., None] * model.jacobian(point(moves))[..., free]
            return np.vstack((data.reshape(-1, len(prior)), prior))

        start = np.ones(len(prior))
        bounds = [(bound - origin)[free] + 1 for bound in (model.lower, model.upper)]
        cost = np.sum(residuals(start) ** 2) / 2
        tolerance = _SMALL_GAIN / max(cost, 100 * _SMALL_GAIN)
        found = least_squares(
            residuals, start, jacobian, bounds, ftol=tolerance, xtol=1e-4, max_nfev=_MOST_STEPS
        )
        self.point = np.clip(point(found.x), model.lower, model.upper)

    def reweight(self) -> float:
        """Weight each channel of each log by its noise, and by how far its readings repeat it.

        Returns:
            The largest factor by which a weight has changed.
        """
        before, logs = self._weights, self._linearised(self.free)
        own = self._variances([uncertainty.fitted_alone(log) for log in logs])
        # What the logs disagree on is shared among them, as in a random-effects model. Otherwise
        # one that differs from the rest would pass for noisy, and lose its say.
        excess = np.maximum(self._variances(logs) - own, 0)
        shared = excess.sum(axis=0) / np.maximum((self._readings > 0).sum(axis=0), 1)
        self._weights = 1 / np.sqrt(own + shared)
        return float(np.exp(abs(np.log(self._weights / before))[self._readings > 0].max()))

    def pin_undetermined(self) -> None:
        """Put back each value that the data neither narrow nor move, the least determined first.

        They are taken one at a time, since fixing one can make another determined.
        """
        while self.free.any():
            sigmas = np.sqrt(uncertainty.variances(self._linearised(self.free)))
            sigmas[abs(self.point[self.free]) > 1] = 0
            if sigmas.max() < _UNDETERMINED:
                break
            self.free[np.flatnonzero(self.free)[sigmas.argmax()]] = False
        pinned = np.where(self.free, self.point, 0.0)
        if np.isfinite(self._model.residuals(pinned)).all():
            self.point = pinned
        else:
            self.free[:] = True

    def sigmas(self) -> Array:
        """Each unknown's σ in spreads, with the error that it takes on from the pinned ones."""
        free, sigmas = self.free, np.ones(len(self.free))
        if free.any():
            total = uncertainty.information(self._linearised(np.ones_like(free)))
            inherited = np.linalg.solve(total[np.ix_(free, free)], total[np.ix_(free, ~free)])
            own = uncertainty.variances(self._linearised(free))
            sigmas[free] = np.sqrt(own + (inherited**2).sum(axis=1))
        return sigmas

    def _variances(self, logs: Sequence[uncertainty.Log]) -> Array:
        """For each log and channel, the variance of one reading, raised for its autocorrelation."""
        squares = np.array([sum((each.residuals**2).sum(axis=0) for each in log) for log in logs])
        effective = uncertainty.effective_variances(logs) / self._weights**2
        return np.asarray(np.maximum(effective, self._noise(squares / self._weights**2) ** 2))

    def _noise(self, sums: Array) -> Array:
        """The RMS of each log and channel from its sum of squares, but at least its resolution."""
        least = [channel.resolution for channel in self._model.problem.channels]
        return np.asarray(np.maximum(np.sqrt(sums / np.maximum(self._readings, 1)), least))

    def _row_weights(self) -> Array:
        weights = np.empty(self._model.present.shape)
        for rows, weight in zip(self._rows, self._weights, strict=True):
            weights[rows] = weight
        return weights

    def _linearised(self, unknowns: NDArray[np.bool_]) -> list[list[Linearised]]:
        model, weights = self._model, self._row_weights()
        residuals = weights * model.residuals(self.point)
        jacobian = weights[..., None] * model.jacobian(self.point)[..., unknowns]
        return [
            [Linearised(residuals[rows], jacobian[rows]) for rows in segments]
            for segments in model.logs.values()
        ]
