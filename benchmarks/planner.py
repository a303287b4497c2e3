"""The snakeboard's minimum-time planner against one cold IPOPT solve, on one core.

The peer is the textbook transcription: multiple shooting in CasADi, 120 equal intervals of free
length with one RK4 step each, and limits at the ends of each. Its guess is a cubic curve with a
resonance gait. Only its solve is timed, not the building of its problem. Ours is timed whole:
building, guessing, solving, the final correction and the check between the samples.
"""

import math
import statistics
import time
from typing import Annotated, Any

import casadi as ca
import numpy as np
import typer

from swinglab.arrays import Array
from swinglab.cli.console import note, report, run_app
from swinglab.cli.options import Json
from swinglab.errors import InfeasibleError
from swinglab.snakeboard import Board, Ground, Limits, State, plan_move
from swinglab.snakeboard.model.board import GRAVITY

GOALS = (
    (3, 2, 1.57),
    (0, 0.4, 0),
    (0, 0, 3.1),
    (1.5, 0, 0),
    (10, 0, 0),
    (-5, 4, -1),
    (6, -6, 2.5),
    (-2, -7, 0.5),
    (30, 0, 0),
)
INTERVALS = 120
BOARD, LIMITS = Board(), Limits(speed=100)

app = typer.Typer(add_completion=False)


def dynamics() -> Any:
    """From a state and the joints' accelerations to the state's rates, the torque and the grips."""
    state, push = ca.SX.sym("state", 10), ca.SX.sym("push", 3)
    theta, w, angles, rates = state[2], state[3], state[4:7], state[7:]
    psi1, psi2, inertia = angles[0] - angles[1], angles[0] + angles[1], BOARD.inertia / BOARD.mass
    n = ca.vertcat(ca.cos(psi1) + ca.cos(psi2), ca.sin(psi2), ca.sin(psi1) / BOARD.half_length)
    e = n / ca.sqrt(n[0] ** 2 + n[1] ** 2 + inertia * n[2] ** 2)
    spin = BOARD.rotor_inertia * push[2] + BOARD.platform_inertia * (push[0] + push[1])
    gain = -e[2] * spin / BOARD.mass
    body = gain * e + w * ca.jtimes(e, angles, rates)
    sideways = body[1] + w * w * e[2] * e[0]
    moment = (inertia * body[2] + spin / BOARD.mass) / BOARD.half_length
    loads = ca.vertcat(
        BOARD.rotor_inertia * (body[2] + push[2]) / LIMITS.torque,
        ca.vertcat(sideways + moment, sideways - moment)
        / (ca.cos(angles[:2]) * GRAVITY * Ground().grip),
    )
    cos, sin = ca.cos(theta), ca.sin(theta)
    motion = w * ca.vertcat(e[0] * cos - e[1] * sin, e[0] * sin + e[1] * cos, e[2])
    return ca.Function("f", [state, push], [ca.vertcat(motion, gain, rates, push), loads])


def ipopt() -> Any:
    f = dynamics().map(INTERVALS)
    states, pushes = ca.SX.sym("x", 10, INTERVALS + 1), ca.SX.sym("u", 3, INTERVALS)
    duration = ca.SX.sym("T")
    x, h = states[:, :-1], duration / INTERVALS
    k1, first = f(x, pushes)
    k2, _ = f(x + h / 2 * k1, pushes)
    k3, _ = f(x + h / 2 * k2, pushes)
    k4, _ = f(x + h * k3, pushes)
    _, last = f(states[:, 1:], pushes)
    gaps = x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4) - states[:, 1:]
    problem = {"x": ca.veccat(states, pushes, duration), "f": duration}
    problem["g"] = ca.veccat(gaps, first, last)
    options = {"print_time": False, "ipopt": {"print_level": 0, "sb": "yes", "max_iter": 500}}
    return ca.nlpsol("peer", "ipopt", problem, options)


def arguments(goal: State, way: int) -> dict[str, Array]:
    """The guess and the bounds. `way` is 1 for forwards and -1 for backwards."""
    end = complex(goal.x, goal.y)
    duration = 4 + 2.2 * math.sqrt(abs(end))
    t = np.linspace(0, duration, INTERVALS + 1)
    s = (1 - np.cos(np.pi * t / duration)) / 2
    leaving, arriving = way * max(abs(end), 0.1) * np.exp([0, 1j * goal.theta])
    curve = s * (1 - s) ** 2 * leaving + s * s * (3 - 2 * s) * end - s * s * (1 - s) * arriving
    velocity = np.gradient(curve, t)
    theta = np.unwrap(np.angle(way * velocity))
    wave = np.sin(2 * np.pi * t / 2.5)
    angles = np.c_[0.5 * wave, -0.5 * wave, 0.6 * way * np.sign(duration / 2 - t) * wave]
    rates = np.gradient(angles, t, axis=0).clip(-LIMITS.rate, LIMITS.rate)
    states = np.c_[curve.real, curve.imag, theta, way * abs(velocity), angles, rates]
    high = np.tile([*[np.inf] * 4, *LIMITS.angles, *[LIMITS.rate] * 3], (INTERVALS + 1, 1))
    low, pushes = -high, np.tile([LIMITS.platform_acceleration] * 2 + [np.inf], INTERVALS)
    heading = theta[-1] + math.remainder(goal.theta - theta[-1], math.tau)
    for bound in (low, high):
        bound[[0, -1]] = 0
        bound[-1, :3] = goal.x, goal.y, heading
    limits = np.r_[np.zeros(10 * INTERVALS), np.ones(6 * INTERVALS)]
    return {
        "x0": np.r_[states.ravel(), np.zeros(3 * INTERVALS), duration],
        "lbx": np.r_[low.ravel(), -pushes, 0.1],
        "ubx": np.r_[high.ravel(), pushes, np.inf],
        "lbg": -limits,
        "ubg": limits,
    }


def compare(peer: Any, goal: State) -> dict[str, float]:
    """The peer solves once forwards and once backwards. Its time is their mean."""
    began = time.perf_counter()
    plan = plan_move(goal, limits=LIMITS)
    ours, seconds, durations = time.perf_counter() - began, [], []
    if plan.notice or np.abs(plan.ride.final.seen_from(goal)).max() > 1e-3:
        raise InfeasibleError(f"the optimiser's plan does not reach {goal[:3]}")
    for way in (1, -1):
        given, began = arguments(goal, way), time.perf_counter()
        found = peer(**given)
        if peer.stats()["success"]:
            seconds.append(time.perf_counter() - began)
            durations.append(float(found["f"]))
    if not seconds:
        raise InfeasibleError(f"IPOPT found no way to {goal[:3]}")
    return {
        "seconds": ours,
        "ipopt_seconds": statistics.mean(seconds),
        "duration": plan.ride.duration,
        "ipopt_duration": min(durations),
    }


@app.command()
def main(
    goals: Annotated[
        int, typer.Option(min=1, max=1000, help="How many. Past nine, they are random within 10 m.")
    ] = len(GOALS),
    as_json: Json = False,
) -> None:
    """Time the planner against IPOPT, and compare their rides' durations."""
    random = np.random.default_rng(0).random((goals, 3))
    places = 10 * np.sqrt(random[:, 0]) * np.exp(2j * np.pi * random[:, 1])
    poses = [*GOALS, *np.c_[places.real, places.imag, 6 * random[:, 2] - 3].round(2).tolist()]
    note("building the peer's problem")
    peer = ipopt()
    plan_move(State(0.3, 0.1))  # loads the compiled integrator, and differentiates one stage
    rows = {tuple(pose): compare(peer, State(*pose)) for pose in poses[:goals]}
    ratio = statistics.median(row["ipopt_seconds"] / row["seconds"] for row in rows.values())
    seconds = statistics.median(row["seconds"] for row in rows.values())
    longer = [row["duration"] / row["ipopt_duration"] for row in rows.values()]
    lines = [f"{'goal':22}{'planned in':>11}{'IPOPT':>8}{'ride':>9}{'IPOPT':>8}"]
    for pose, row in rows.items():
        lines.append("{:22}{:9.2f} s{:6.2f} s{:7.2f} s{:6.2f} s".format(str(pose), *row.values()))
    lines.append(
        f"In the median a plan takes {seconds:.2f} s, which is {ratio:.1f} times as fast. Its ride "
        f"lasts {statistics.median(longer):.2f} times IPOPT's, and at worst {max(longer):.2f}."
    )
    figures = {
        "ratios": {"ipopt": ratio},
        "median_seconds": seconds,
        "duration_ratios": {"median": statistics.median(longer), "worst": max(longer)},
        "goals": [{"goal": pose, **row} for pose, row in rows.items()],
    }
    report(figures, "\n".join(lines), as_json)


if __name__ == "__main__":
    run_app(lambda: app, "bench planner")
