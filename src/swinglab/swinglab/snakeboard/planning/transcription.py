"""The minimum-time problem by multiple shooting, built for Fatrop, which solves it stage by stage.

A stage's variables are the state of `model.step`, the step's length and the joints' accelerations.
CasADi differentiates one stage, once. A problem of any length then repeats that stage.
"""

import functools
import threading
import warnings
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.model.equations import Constants
from swinglab.snakeboard.model.step import ANGLES, RATES, STATES, at_end, step

DT, PUSH = STATES, slice(STATES + 1, STATES + 4)
WIDTH = PUSH.stop
TORQUES, GRIPS, PEAKS, CLEARANCE = slice(0, 2), slice(2, 6), slice(6, 9), 9
LIMITS = CLEARANCE + 1
"""A stage's limited quantities. A joint's peak is where its tangents meet, which bounds it."""

_CARRIED = STATES + 1
_SOFTNESS = 0.1
_SMOOTHING = (2e-4, 2e-4, 5e-4)
"""The price of each joint's squared acceleration, beside 1 for time. It makes one optimum."""
_OPTIONS = {"print_level": 0, "tolerance": 1e-3, "mu_init": 0.01, "max_iter": 150}
_BUILDING = threading.Lock()


class Field(NamedTuple):
    """Distances to the obstacles, as the control points of a cubic B-spline on an even grid."""

    values: Array
    corner: Array
    spacing: float


class Problem:
    """The problem of `count` steps, on an open floor or among obstacles."""

    def __init__(self, count: int, ideal: bool, field: Field | None = None) -> None:
        with _BUILDING:
            self._count, self._solver = count, _solver(count, ideal, field)

    def solve(self, c: Constants, guess: Array, bounds: Array, limits: Array) -> Array | None:
        """A row for each knot, if it converges. The last row's accelerations mean nothing.

        `bounds` holds the lowest and highest rows of stages, and `limits` those of limits.
        """
        size = self._count * WIDTH + _CARRIED
        low, high = (np.c_[np.zeros((self._count, _CARRIED)), each].ravel() for each in limits)
        x0, lbx, ubx = (each.ravel()[:size] for each in (guess, *bounds))
        found = self._solver(x0=x0, p=list(c), lbx=lbx, ubx=ubx, lbg=low, ubg=high)
        stages = np.append(found["x"].full(), np.zeros(3)).reshape(-1, WIDTH)
        return stages if self._solver.stats()["success"] else None


open_floor = functools.lru_cache(maxsize=16)(Problem)


def prepare() -> None:
    """Differentiate the stages and load the solver now, so that the first plan is quick."""
    for ideal in (True, False):
        open_floor(1, ideal)


def sensitivity(c: Constants, stages: Array) -> Array:
    """The derivatives of the last state by every step's accelerations."""
    count = len(stages) - 1
    with _BUILDING:
        _, jacobian = _stage(True)[1].map(count)(stages[:-1].T, list(c), np.zeros(5))
    blocks = -jacobian.full()[:STATES].reshape(STATES, count, WIDTH)
    carried, columns = np.eye(STATES), []
    for block in blocks.transpose(1, 0, 2)[::-1]:
        columns.append(carried @ block[:, PUSH])
        carried = carried @ block[:, :STATES]
    return np.hstack(columns[::-1])


@functools.cache
def _stage(ideal: bool) -> tuple[Any, Any, Any, Any]:
    """One stage's constraints, their Jacobian, its Lagrangian's derivatives, and its cost."""
    z, constants = ca.SX.sym("z", WIDTH), ca.SX.sym("c", len(Constants._fields))
    near = ca.SX.sym("near", 5)  # a place, the distance to the obstacles there, and its gradient
    c = Constants(*ca.vertsplit(constants))._replace(half_track=0)  # Feedback allows for that.
    if ideal:  # which leaves far less to differentiate
        c = c._replace(gravity_x=0, gravity_y=0, friction=0, front_zero=0, back_zero=0)
    cost = z[DT] * (1 + ca.dot(ca.DM(_SMOOTHING), z[PUSH] ** 2))
    g = _constraints(c, z, near)
    weight, multipliers = ca.SX.sym("weight"), ca.SX.sym("multipliers", g.numel())
    hessian, gradient = ca.hessian(weight * cost + ca.dot(multipliers, g), z)
    inputs, options = [z, constants, near], {"cse": True}
    return (
        ca.Function("g", inputs, [g]),
        ca.Function("jacobian", inputs, [g, ca.jacobian(g, z)], options),
        ca.Function("hessian", [*inputs, weight, multipliers], [gradient, hessian], options),
        ca.Function("cost", [z], [cost]),
    )


def _constraints(c: Constants, z: Any, near: Any) -> Any:
    state, dt, push = ca.vertsplit(z[:STATES]), z[DT], ca.vertsplit(z[PUSH])
    with warnings.catch_warnings():  # CasADi is changing NumPy's functions, but not on scalars
        warnings.simplefilter("ignore", FutureWarning)
        after, early, late = step(c, state, push, dt, _SOFTNESS)
    loads = [at_end(*pair) for a, b in zip(early, late, strict=True) for pair in ((a, b), (b, a))]
    peaks = z[ANGLES] + z[RATES] * dt / 2
    clearance = near[2] + ca.dot(near[3:], z[:2] - near[:2])
    return ca.cse(ca.vertcat(-ca.vertcat(*after, dt), *loads, peaks, clearance))


def _solver(count: int, ideal: bool, field: Field | None) -> Any:
    constraints, jacobian, hessian, cost = (each.map(count) for each in _stage(ideal))
    size, rows = count * WIDTH + _CARRIED, _CARRIED + LIMITS
    x, p = ca.MX.sym("x", size), ca.MX.sym("p", len(Constants._fields))
    weight, multipliers = ca.MX.sym("weight"), ca.MX.sym("multipliers", count * rows)
    stages = ca.reshape(x[: count * WIDTH], WIDTH, count)
    near = _nearness(field).map(count)(stages[:2, :]) if field else ca.DM([0, 0, 1, 0, 0])

    # Each step's gap is the next stage's state, which this matrix picks out, less its prediction.
    k, i = np.divmod(np.arange(count * _CARRIED), _CARRIED)
    places = (k * rows + i).tolist(), ((k + 1) * WIDTH + i).tolist()
    following = ca.DM(ca.Sparsity.triplet(count * rows, size, *places), 1)

    def diagonal(blocks: Any, corner: ca.Sparsity) -> Any:
        pattern = ca.diagcat(*[blocks[:, :WIDTH].sparsity()] * count, corner)
        return ca.sparsity_cast(blocks, pattern)

    g, blocks = jacobian(stages, p, near)
    slopes = [ca.vec(g) + following @ x, diagonal(blocks, ca.Sparsity(0, _CARRIED)) + following]
    gradient, blocks = hessian(stages, p, near, weight, ca.reshape(multipliers, rows, count))
    curvatures = [
        ca.densify(ca.vertcat(ca.vec(gradient), ca.DM(_CARRIED, 1))) + following.T @ multipliers,
        diagonal(blocks, ca.Sparsity(_CARRIED, _CARRIED)),
    ]
    g = ca.vec(constraints(stages, p, near)) + following @ x
    derivatives = {
        "nlp_jac_g": ca.Function("nlp_jac_g", [x, p], slopes, ["x", "p"], ["g", "jac_g_x"]),
        "nlp_hess_l": ca.Function(
            "nlp_hess_l",
            [x, p, weight, multipliers],
            curvatures,
            ["x", "p", "lam_f", "lam_g"],
            ["grad_gamma_x", "hess_gamma_x_x"],
        ),
    }
    options = {
        "structure_detection": "manual",
        "N": count,
        "nx": [_CARRIED] * (count + 1),
        "nu": [3] * count + [0],
        "ng": [LIMITS] * count + [0],
        "equality": ([True] * _CARRIED + [False] * LIMITS) * count,
        "cache": derivatives,
        "calc_lam_p": False,
        "print_time": False,
        "show_eval_warnings": False,
        "fatrop": _OPTIONS,
    }
    problem = {"x": x, "p": p, "f": ca.sum2(cost(stages)), "g": g}
    return ca.nlpsol("fastest", "fatrop", problem, options)


def _nearness(field: Field) -> Any:
    """From a place to a stage's `near`."""
    place = ca.MX.sym("place", 2)
    shape = np.array(field.values.shape[::-1])
    knots = [list(np.arange(-2.0, size + 2)) for size in shape]
    cell = ca.fmin(ca.fmax((place - field.corner) / field.spacing, 1), shape - 2.001)
    distance = ca.bspline(cell, ca.DM(field.values.ravel()), knots, [3, 3], 1, {})
    return ca.Function("near", [place], [ca.vertcat(place, distance, ca.gradient(distance, place))])
