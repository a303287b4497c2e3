"""The minimum-time problem by multiple shooting, built for Fatrop, which solves it stage by stage.

A stage's variables are the state of `model.step`, the step's length and the joints' accelerations.
CasADi differentiates one stage, once. A problem of any length then repeats that stage.
The step's length is carried from stage to stage. It may change at the knot of a waypoint, so that
the optimiser is free to choose when the board gets there.
"""

import functools
import threading
import warnings
from typing import Any, NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from swinglab.arrays import Array
from swinglab.snakeboard.model.equations import Constants
from swinglab.snakeboard.model.step import ANGLES, RATES, SPEED, STATES, at_end, step

DT, PUSH = STATES, slice(STATES + 1, STATES + 4)
WIDTH = PUSH.stop
TORQUES, GRIPS, PEAKS, CLEARANCE, LEEWAY = slice(0, 2), slice(2, 6), slice(6, 9), 9, 10
LIMITS = LEEWAY + 1
"""A stage's limited quantities. A joint's peak is where its tangents meet, which bounds it."""
STRAYING = 0.065
"""The leeway is the clearance, less this times the squared speed: about as far as the board may
stray while it brakes. A plan that keeps its leeway slows down where room is short."""

_CARRIED = STATES + 1
_NEAR = 9
"""A stage is also told a place, the distance to the obstacles there, its gradient and its Hessian.
Without the Hessian, the solver would jump from side to side of a narrow gap."""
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
    is_tight: bool = False
    """Whether the route has a narrow gap, for which the solver needs the Hessian and more time."""


class Problem:
    """The problem of `count` steps, on an open floor or among obstacles.

    The step's length may change at the knots `breaks`.
    """

    def __init__(
        self, count: int, ideal: bool, field: Field | None = None, breaks: tuple[int, ...] = ()
    ) -> None:
        self._count, self._breaks = count, np.array(breaks, dtype=int)
        with _BUILDING:
            self._solver = _solver(count, ideal, field, self._breaks)

    def solve(self, c: Constants, guess: Array, bounds: Array, limits: Array) -> Array | None:
        """A row for each knot, if it converges. The last row's accelerations mean nothing.

        `bounds` holds the lowest and highest rows of stages, and `limits` those of limits.
        """
        size, breaks = self._count * WIDTH + _CARRIED, self._breaks
        low, high = (np.c_[np.zeros((self._count, _CARRIED)), each].ravel() for each in limits)
        changes = guess[breaks, DT] - guess[breaks - 1, DT], -np.inf, np.inf
        x0, lbx, ubx = (
            np.insert(each.ravel()[:size], breaks * WIDTH, change)
            for each, change in zip((guess, *bounds), changes, strict=True)
        )
        found = self._solver(x0=x0, p=list(c), lbx=lbx, ubx=ubx, lbg=low, ubg=high)
        x = np.delete(found["x"].full(), breaks * WIDTH + np.arange(len(breaks)))
        stages = np.append(x, np.zeros(3)).reshape(-1, WIDTH)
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
        _, jacobian = _stage(True)[1].map(count)(stages[:-1].T, list(c), np.zeros(_NEAR))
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
    near = ca.SX.sym("near", _NEAR)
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
    offset = z[:2] - near[:2]
    clearance = near[2] + ca.dot(near[3:5] + ca.reshape(near[5:], 2, 2) @ offset / 2, offset)
    leeway = clearance - STRAYING * z[SPEED] ** 2
    return ca.cse(ca.vertcat(-ca.vertcat(*after, dt), *loads, peaks, clearance, leeway))


def _solver(count: int, ideal: bool, field: Field | None, breaks: NDArray[np.intp]) -> Any:
    """The stage before each break has one more variable, which is the change of the step."""
    constraints, jacobian, hessian, cost = (each.map(count) for each in _stage(ideal))
    extras = np.isin(np.arange(1, count + 1), breaks).astype(int)
    firsts = np.append(0, np.cumsum(WIDTH + extras))
    size, rows = int(firsts[-1]) + _CARRIED, _CARRIED + LIMITS
    own = (firsts[:-1, None] + np.arange(WIDTH)).ravel().tolist()
    x, p = ca.MX.sym("x", size), ca.MX.sym("p", len(Constants._fields))
    weight, multipliers = ca.MX.sym("weight"), ca.MX.sym("multipliers", count * rows)
    stages = ca.reshape(x[own], WIDTH, count)
    near = _nearness(field).map(count)(stages[:2, :]) if field else ca.DM.eye(_NEAR)[:, 2]

    # Each step's gap is the next stage's state, which this matrix picks out, less its prediction.
    k, i = np.divmod(np.arange(count * _CARRIED), _CARRIED)
    places = (k * rows + i).tolist(), (firsts[k + 1] + i).tolist()
    following = ca.DM(ca.Sparsity.triplet(count * rows, size, *places), 1)
    places = ((breaks - 1) * rows + DT).tolist(), (firsts[breaks] - 1).tolist()
    following -= ca.DM(ca.Sparsity.triplet(count * rows, size, *places), 1)

    def diagonal(blocks: Any, is_square: bool) -> Any:
        """The stages' blocks, with an empty column for each variable that is in no stage."""
        block, parts = blocks[:, :WIDTH].sparsity(), []
        for extra in (*extras[:-1].tolist(), _CARRIED):
            parts += [block, ca.Sparsity(extra * is_square, extra)]
        return ca.sparsity_cast(blocks, ca.diagcat(*parts))

    g, blocks = jacobian(stages, p, near)
    slopes = [ca.vec(g) + following @ x, diagonal(blocks, False) + following]
    gradient, blocks = hessian(stages, p, near, weight, ca.reshape(multipliers, rows, count))
    spread = ca.sparsity_cast(
        ca.densify(gradient), ca.Sparsity.triplet(size, 1, own, [0] * len(own))
    )
    curvatures = [ca.densify(spread) + following.T @ multipliers, diagonal(blocks, True)]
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
        "nu": [*(3 + extras).tolist(), 0],
        "ng": [LIMITS] * count + [0],
        "equality": ([True] * _CARRIED + [False] * LIMITS) * count,
        "cache": derivatives,
        "calc_lam_p": False,
        "print_time": False,
        "show_eval_warnings": False,
        "fatrop": _OPTIONS | ({"max_iter": 400} if field and field.is_tight else {}),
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
    hessian, gradient = ca.hessian(distance, place)
    if not field.is_tight:
        hessian = ca.DM.zeros(2, 2)
    return ca.Function("near", [place], [ca.vertcat(place, distance, gradient, ca.vec(hessian))])
