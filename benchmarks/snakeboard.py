"""Table 9's 30 s grid under `exact`, on one core: the sweep against SciPy and heyoka.

Each side must stay within 1e-6 m of a reference at every point that it runs. A peer gets the
loosest tolerance that does so, and the same well-conditioned form of the equations. Rates are from
CPU time, without compilation. The sides take turns, and each one's best round counts.
"""

import math
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from _timing import best_seconds
from scipy.integrate import solve_ivp

from swinglab.arrays import Array
from swinglab.cli.console import note, report, run_app
from swinglab.cli.options import Json
from swinglab.errors import InfeasibleError, import_optional
from swinglab.snakeboard import Board, Scenario, Sweep, run_sweep

DURATION = 30.0
SIDE = 151
ACCURACY = 1e-6
PEER_TOLERANCES = 10 ** -np.arange(6, 13.1, 0.5)
BOARD = Board()

app = typer.Typer(add_completion=False)


class Side(NamedTuple):
    """`run` gives the final (x, y) of the grid's points that `rows` picks."""

    run: Callable[[], Array]
    rows: Any
    setting: str


def rates_of_change(t: Any, state: Any, amplitudes: Any, frequencies: Any, maths: Any) -> list[Any]:
    """The rates of (x, y, theta, w), in floats or in heyoka's expressions."""
    angles = [a * maths.sin(w * t) for a, w in zip(amplitudes, frequencies, strict=True)]
    front, back, rotor = (w * w * angle for w, angle in zip(frequencies, angles, strict=True))
    push = (BOARD.rotor_inertia * rotor + BOARD.platform_inertia * (front + back)) / BOARD.mass
    psi1, psi2 = angles[0] - angles[1], angles[0] + angles[1]
    n1, n2 = maths.cos(psi1) + maths.cos(psi2), maths.sin(psi2)
    n3 = maths.sin(psi1) * (1 / BOARD.half_length)
    scale = (n1**2 + n2**2 + BOARD.inertia / BOARD.mass * n3**2) ** -0.5
    cos, sin, w = maths.cos(state[2]), maths.sin(state[2]), state[3] * scale
    return [w * (n1 * cos - n2 * sin), w * (n1 * sin + n2 * cos), w * n3, n3 * scale * push]


def sweep(side: int = SIDE) -> Sweep:
    values = np.linspace(0, 1.5, side)
    vary = {"platforms.amplitude": values, "rotor.amplitude": values}
    return run_sweep(Scenario(duration=DURATION), vary, tolerance=ACCURACY, workers=1)


def scipy_solver(method: str, amplitudes: Array, tolerance: float) -> Callable[[], Array]:
    def rates(t: float, state: Array, amplitude: list[float]) -> list[float]:
        return rates_of_change(t, state.tolist(), amplitude, (1.0, 1.0, 1.0), math)

    solve = partial(solve_ivp, rates, (0, DURATION), np.zeros(4), method)
    return lambda: np.array(
        [solve(args=(a,), rtol=tolerance, atol=tolerance).y[:2, -1] for a in amplitudes.tolist()]
    )


def heyoka_solver(lanes: int, amplitudes: Array, tolerance: float) -> Callable[[], Array]:
    """Batch mode, compiled for this board and these frequencies with the amplitudes left open."""
    heyoka = import_optional("heyoka", "this benchmark")
    state = heyoka.make_vars("x", "y", "theta", "w")
    parameters = [heyoka.par[joint] for joint in range(3)]
    rates = rates_of_change(heyoka.time, state, parameters, (1.0, 1.0, 1.0), heyoka)
    solver = heyoka.taylor_adaptive_batch(
        list(zip(state, rates, strict=True)), np.zeros((4, lanes)), tol=tolerance, fast_math=True
    )
    batches = np.resize(amplitudes, (-(-len(amplitudes) // lanes), lanes, 3)).transpose(0, 2, 1)
    states, values = solver.state, solver.pars

    def run() -> Array:
        ends = np.empty((len(batches), 2, lanes))
        for batch, end in zip(batches, ends, strict=True):
            solver.set_time(0.0)
            states[:], values[:] = 0, batch
            solver.propagate_until(DURATION)
            end[:] = states[:2]
        return ends.transpose(0, 2, 1).reshape(-1, 2)[: len(amplitudes)]

    return run


def error(side: Side, reference: Array) -> float:
    return float(np.linalg.norm(side.run() - reference[side.rows], axis=1).max())


def loosest(
    solver: Callable[[Array, float], Callable[[], Array]], grid: Array, rows: Any, reference: Array
) -> Side:
    for tolerance in PEER_TOLERANCES:
        side = Side(solver(grid[rows], tolerance), rows, f"tolerance {tolerance:.1g}")
        if error(side, reference) <= ACCURACY:
            return side
    raise InfeasibleError(f"a peer never came within {ACCURACY:g} m")


def scaling(rounds: int) -> dict[str, float]:
    """Time and memory for a grid of ten times the points, over the same ranges."""
    side = round(SIDE * math.sqrt(10))
    small, large = best_seconds([sweep, partial(sweep, side)], rounds)
    tracemalloc.start()
    result_bytes = sweep(side).states.nbytes
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {
        "size_ratio": (side / SIDE) ** 2,
        "time_ratio": large / small,
        "result_bytes": result_bytes,
        "peak_bytes": peak_bytes,
    }


@app.command()
def main(
    sample: Annotated[int, typer.Option(min=1, max=1000, help="Points that SciPy runs.")] = 40,
    rounds: Annotated[int, typer.Option(min=1, max=100, help="Timings of each side.")] = 3,
    as_json: Json = False,
) -> None:
    """Time the sweep against its peers, at a checked error of 1e-6 m."""
    platforms, rotor = np.meshgrid(*sweep().axes.values(), indexing="ij")
    grid = np.stack((platforms, -platforms, rotor), axis=-1).reshape(-1, 3)
    everything, some = slice(None), np.random.default_rng(0).choice(len(grid), sample, False)
    lanes = import_optional("heyoka", "this benchmark").recommended_simd_size()

    note("computing the reference, and finding each peer's loosest tolerance")
    reference = heyoka_solver(lanes, grid, 1e-15)()
    widths = [
        loosest(partial(heyoka_solver, n * lanes), grid, everything, reference) for n in (1, 2)
    ]
    sides = {
        "swinglab": Side(
            lambda: sweep().states[..., :2].reshape(-1, 2), everything, f"tolerance {ACCURACY:g}"
        ),
        "heyoka": min(widths, key=lambda side: best_seconds([side.run], 1)[0]),
        "scipy": loosest(partial(scipy_solver, "RK45"), grid, some, reference),
        "scipy_dop853": loosest(partial(scipy_solver, "DOP853"), grid, some, reference),
    }
    errors = {name: error(side, reference) for name, side in sides.items()}
    if not errors["swinglab"] <= ACCURACY:
        raise InfeasibleError(f"the sweep errs by {errors['swinglab']:.2g} m")

    note("timing")
    seconds = best_seconds([side.run for side in sides.values()], rounds)
    rates = {
        name: len(grid[side.rows]) / took
        for (name, side), took in zip(sides.items(), seconds, strict=True)
    }
    ratios = {name: rates["swinglab"] / rate for name, rate in rates.items() if name != "swinglab"}
    larger = scaling(rounds)

    lines = [f"{'':14}{'runs/s':>10}{'error (m)':>11}{'our speed':>11}"]
    for name, side in sides.items():
        cells = f"{rates[name]:10,.0f}{errors[name]:11.1e}{ratios.get(name, 1):10,.1f}x"
        lines.append(f"{name:14}{cells}  {side.setting}")
    lines.append(
        "{size_ratio:.1f} times the points take {time_ratio:.1f} times as long, and a peak of "
        "{peak_bytes:,} bytes for {result_bytes:,} of results".format(**larger)
    )
    figures = {"ratios": ratios, "rates": rates, "errors": errors, "scaling": larger}
    report(figures, "\n".join(lines), as_json)


if __name__ == "__main__":
    run_app(lambda: app, "bench snakeboard")
