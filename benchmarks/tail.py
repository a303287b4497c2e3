"""Rollouts of the `full` model on one core, in float64, against `mujoco.rollout`.

Both sides get the same tail, step and torques, and record every step; their angles must agree to
1e-9 rad. MuJoCo is spared contacts, end stops and constraints. Rates are from CPU time, without
compilation. The sides take turns, and each one's best round counts.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

import numpy as np
import typer

from swinglab.arrays import Array
from swinglab.cli.console import report, run_app
from swinglab.cli.options import Json
from swinglab.errors import InfeasibleError
from swinglab.tail import Drive, Tail, simulate

DURATION = 2.5  # as a reach or a strike
SEGMENTS = 25
BATCH = 96  # as in a search: 24 candidates on 4 cases
AGREEMENT = 1e-9
SIZES = (6, 20, 60, 200, 600)

app = typer.Typer(add_completion=False)


def random_torques(tail: Tail, count: int) -> Drive:
    """Weak enough that no joint meets its end stop."""
    shares = np.random.default_rng(0).uniform(-0.05, 0.05, (SEGMENTS, tail.size, count))
    times = np.linspace(0, DURATION, SEGMENTS, endpoint=False)
    return Drive(times, shares * tail.links.torque[:, None])


def ours(tail: Tail, drive: Drive) -> Array:
    """The angles after each step, by step, joint and rollout."""
    return np.atleast_3d(simulate(tail, drive, DURATION, workers=1).angles[1:])


def in_mujoco(tail: Tail, drive: Drive) -> Callable[[], Array]:
    from swinglab.tail.mujoco_engine import controls, mujoco, mujoco_model

    from mujoco import rollout  # isort: skip

    model = mujoco_model(tail, drive, end_stops=False)
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    times = np.arange(round(DURATION / tail.step), dtype=float) * tail.step
    torques = np.ascontiguousarray(np.atleast_3d(controls(tail, drive, times)).transpose(2, 0, 1))
    start = np.concatenate(([0], tail.hanging, np.zeros(tail.size)))
    data = mujoco.MjData(model)

    def run() -> Array:
        states, _ = rollout.rollout(model, data, start, torques)
        return np.asarray(states[..., 1 : 1 + tail.size].transpose(1, 2, 0))

    return run


def best_seconds(runs: Sequence[Callable[[], object]], rounds: int) -> Array:
    seconds = np.empty((rounds, len(runs)))
    for turn, side in np.ndindex(seconds.shape):
        calls, began = 0, time.process_time()
        while (spent := time.process_time() - began) < 0.1:
            runs[side]()
            calls += 1
        seconds[turn, side] = spent / calls
    return np.asarray(seconds.min(axis=0))


def race(tail: Tail, drive: Drive, rounds: int) -> dict[str, float]:
    sides: list[Callable[[], Array]] = [partial(ours, tail, drive), in_mujoco(tail, drive)]
    angles = sides[0]()
    if not (gap := abs(angles - sides[1]()).max()) <= AGREEMENT:
        raise InfeasibleError(f"the angles differ from MuJoCo's by {gap:.2g} rad")
    own, peer = angles[:, 0].size / best_seconds(sides, rounds)
    return {"swinglab": own, "mujoco": peer, "gap": gap}


def link_step_seconds(rounds: int) -> dict[int, float]:
    """The time of one step of one link, for the default tail cut into ever more links."""
    tails = [Tail((1.4 / size,) * size, (1.0,) * size) for size in SIZES]
    runs = [
        partial(simulate, tail, random_torques(tail, 1).pick(0), 30.0, period=30.0)
        for tail in tails
    ]
    seconds = best_seconds(runs, rounds) * Tail().step / 30.0 / SIZES
    return dict(zip(SIZES, seconds.tolist(), strict=True))


@app.command(help=__doc__)
def main(
    rounds: Annotated[int, typer.Option(min=1, max=100, help="Timings of each side.")] = 5,
    as_json: Json = False,
) -> None:
    tail = Tail()
    batch = random_torques(tail, BATCH)
    races = {"mujoco": race(tail, batch.pick(0), rounds), "mujoco_batch": race(tail, batch, rounds)}
    ratios = {name: each["swinglab"] / each["mujoco"] for name, each in races.items()}
    per_link = link_step_seconds(rounds)
    lines = [f"{'steps/s':14}{'swinglab':>12}{'MuJoCo':>10}{'our speed':>11}{'gap (rad)':>11}"]
    for name, each in races.items():
        cells = "{swinglab:12,.0f}{mujoco:10,.0f}{0:10.1f}x{gap:11.1e}".format(ratios[name], **each)
        lines.append(f"{name:14}{cells}")
    growth = ", ".join(f"{1e9 * each:.0f} ns at {size}" for size, each in per_link.items())
    lines.append(f"one step of one link takes {growth} links")
    figures = {"ratios": ratios, "rates": races, "link_step_seconds": per_link}
    report(figures, "\n".join(lines), as_json)


if __name__ == "__main__":
    run_app(lambda: app, "bench tail")
