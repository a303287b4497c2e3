"""Rollouts of the `full` model on one core, in float64, against `mujoco.rollout`.

Both sides get the same tail, step and commands. Under torques they record every step, their angles
must agree to 1e-9 rad, and MuJoCo is spared contacts, end stops and constraints. The same holds
for the 16-link tail of config/tail-tendons.yaml under random tensions. The contact case is one
generation of a wrap's search until the branch is freed: servos, end stops, a fixed branch and, on
our side, a sample each 20 ms. Each side has its own contacts, so there the median rollout's angles
must agree to 0.05 rad. Rates are from CPU time, without compilation. The sides take turns, and each
one's best round counts.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from _timing import best_seconds

from swinglab.arrays import Array
from swinglab.cli.console import report, run_app
from swinglab.cli.options import Json
from swinglab.errors import InfeasibleError
from swinglab.tail import Drive, Scene, Tail, Wrap, simulate
from swinglab.tail.config import CONFIG
from swinglab.tail.planning.guesses import guess
from swinglab.tail.planning.scoring import PERIOD
from swinglab.tail.settings import SimulatorParameters
from swinglab.tail.simulation.rollout import step_size

DURATION = 2.5  # as a reach or a strike
SEGMENTS = 25
BATCH = 96  # as in a search: 24 candidates on 4 cases
AGREEMENT, CONTACT_AGREEMENT = 1e-9, 0.05
SIZES = (6, 20, 60, 200, 600)
TENDON_TAIL = Path(__file__).parents[1] / "config" / "tail-tendons.yaml"

app = typer.Typer(add_completion=False)


class Case(NamedTuple):
    tail: Tail
    drive: Drive
    scene: Scene = Scene()
    duration: float = DURATION
    period: float | None = None


def random_torques(tail: Tail, count: int) -> Drive:
    """Weak enough that no joint meets its end stop."""
    shares = np.random.default_rng(0).uniform(-0.05, 0.05, (SEGMENTS, tail.inputs, count))
    shares[:, tail.dof :] += 0.05  # A tendon can only pull.
    times = np.linspace(0, DURATION, SEGMENTS, endpoint=False)
    return Drive(times, shares * tail.motors.torque[:, None])


def wraps(tail: Tail) -> Case:
    task = Wrap((0.85, -0.1))
    first = guess(task, tail, tail.hanging, 0)
    targets = np.vstack((tail.hanging, first.targets))[..., None].repeat(BATCH, axis=2)
    targets[1:] += np.random.default_rng(0).normal(0, first.spread, targets[1:].shape)
    drive = Drive(np.append(0, task.knot_times), targets, 0 * targets)
    return Case(tail, drive, task.scene.frozen, task.ready_time, PERIOD)


def ours(case: Case) -> Array:
    """The last angles, by joint and rollout."""
    motion = simulate(
        case.tail, case.drive, case.duration, period=case.period, scene=case.scene, workers=1
    )
    return np.atleast_3d(motion.angles)[-1]


def in_mujoco(case: Case) -> Callable[[], Array]:
    from swinglab.tail.simulation.mujoco_engine import controls, mujoco, mujoco_model, set_motors

    from mujoco import rollout  # isort: skip

    tail, drive, scene = case[:3]
    model = mujoco_model(tail, scene, end_stops=bool(scene.obstacles))
    set_motors(model, tail, drive)
    if not scene.obstacles:
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    times = np.arange(steps(case), dtype=float) * model.opt.timestep
    drives = [drive]
    if drive.values.ndim == 3:
        drives = [drive.pick(each) for each in range(drive.values.shape[2])]
    inputs = np.array([controls(tail, each, times) for each in drives])
    start = np.concatenate(([0], tail.hanging, np.zeros(tail.dof)))
    data = mujoco.MjData(model)

    def run() -> Array:
        states, _ = rollout.rollout(model, data, start, inputs)
        return np.asarray(states[:, -1, 1 : 1 + tail.dof].T)

    return run


def steps(case: Case) -> int:
    return round(case.duration / step_size(case.tail, case.scene))


def race(case: Case, rounds: int) -> dict[str, float]:
    sides: list[Callable[[], Array]] = [partial(ours, case), in_mujoco(case)]
    gaps = abs(sides[0]() - sides[1]()).max(axis=0)
    gap = np.median(gaps) if case.scene.obstacles else gaps.max()
    most = CONTACT_AGREEMENT if case.scene.obstacles else AGREEMENT
    if not gap <= most:
        raise InfeasibleError(f"the angles differ from MuJoCo's by {gap:.2g} rad")
    own, peer = len(gaps) * steps(case) / best_seconds(sides, rounds)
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
    tail, spatial = Tail(), Tail(axes=2)
    tendons = CONFIG.load(SimulatorParameters, TENDON_TAIL).tail
    batch = random_torques(tail, BATCH)
    cases = {
        "mujoco": Case(tail, batch.pick(0)),
        "mujoco_batch": Case(tail, batch),
        "mujoco_contact": wraps(tail),
        "mujoco_spatial": Case(spatial, random_torques(spatial, BATCH)),
        "mujoco_tendons": Case(tendons, random_torques(tendons, BATCH)),
    }
    races = {name: race(case, rounds) for name, case in cases.items()}
    ratios = {name: each["swinglab"] / each["mujoco"] for name, each in races.items()}
    per_link = link_step_seconds(rounds)
    lines = [f"{'steps/s':15}{'swinglab':>12}{'MuJoCo':>10}{'our speed':>11}{'gap (rad)':>11}"]
    for name, each in races.items():
        cells = "{swinglab:12,.0f}{mujoco:10,.0f}{0:10.1f}x{gap:11.1e}".format(ratios[name], **each)
        lines.append(f"{name:15}{cells}")
    growth = ", ".join(f"{1e9 * each:.0f} ns at {size}" for size, each in per_link.items())
    lines.append(f"one step of one link takes {growth} links")
    figures = {"ratios": ratios, "rates": races, "link_step_seconds": per_link}
    report(figures, "\n".join(lines), as_json)


if __name__ == "__main__":
    run_app(lambda: app, "bench tail")
