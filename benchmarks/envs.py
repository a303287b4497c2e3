"""The Gymnasium environments and the batched board, on one core.

`TailReach`'s vector form races Gymnasium's `SyncVectorEnv` over a plain MuJoCo environment with the
same model, step, batch, observations and rewards. The observations must agree to 1e-4 over an
episode. A timing is of whole episodes, with their resets.

A sweep with friction and slope races SciPy's `solve_ivp` with events, at the same error: each
side must be within 1e-6 of a tight run of the other.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import gymnasium
import mujoco
import numpy as np
import typer
from _timing import best_seconds
from scipy.integrate import solve_ivp

from swinglab.arrays import Array
from swinglab.cli.console import report, run_app
from swinglab.cli.options import Json
from swinglab.envs.tail import PERIOD, reach_reward
from swinglab.errors import InfeasibleError
from swinglab.snakeboard import Ground, Scenario, run_sweep
from swinglab.snakeboard.model.equations import Constants, direction, exact_rates
from swinglab.tail import Scene, Tail
from swinglab.tail.simulation.mjcf import tail_mjcf

EPISODE, AGREEMENT, SWEEP_ERROR = 100, 1e-4, 1e-6
FLOOR = Ground(friction=0.01, slope=0.005, uphill=1.0)
AMPLITUDES = np.linspace(0.05, 1.5, 30)
SAMPLE = 6

app = typer.Typer(add_completion=False)


class MujocoReach(gymnasium.Env[Any, Any]):
    """`TailReach` as one would write it on MuJoCo, with one call to it for each step."""

    action_space = gymnasium.spaces.Box(-1, 1, (6,))
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (16,))

    def __init__(self, goal: Array) -> None:
        tail, self._goal = Tail(), goal
        self._model = mujoco.MjModel.from_xml_string(tail_mjcf(tail, Scene()))
        self._model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        self._data, self._length = mujoco.MjData(self._model), tail.length
        self._steps, self._limits = round(PERIOD / tail.step), tail.joints.upper.copy()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        mujoco.mj_resetDataKeyframe(self._model, self._data, 0)
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        data = self._data
        data.ctrl[:] = (data.qpos + 0.4 * action).clip(-self._limits, self._limits)
        mujoco.mj_step(self._model, data, self._steps)
        seen = self._observe()
        return seen, float(reach_reward(np.hypot(*seen[-2:]) / self._length)), False, False, {}

    def _observe(self) -> Any:
        data, goal = self._data, self._goal
        mujoco.mj_kinematics(self._model, data)
        parts = data.qpos, data.qvel, goal, goal - data.site_xpos[0, :2]
        return np.concatenate(parts, dtype=np.float32)


def episode(envs: Any, actions: Array) -> Array:
    envs.reset(seed=0)
    for action in actions:
        seen, rewards, *_ = envs.step(action)
    return np.column_stack((seen, rewards))


def race_envs(count: int, rounds: int) -> dict[str, float]:
    ours = gymnasium.make_vec("swinglab/TailReach-v0", count)
    goals = ours.reset(seed=0)[0][:, 12:14]
    peer = gymnasium.vector.SyncVectorEnv([partial(MujocoReach, goal) for goal in goals])
    actions = np.random.default_rng(0).uniform(-1, 1, (EPISODE, count, 6))
    sides = [partial(episode, envs, actions) for envs in (ours, peer)]
    if not (gap := abs(sides[0]() - sides[1]()).max()) <= AGREEMENT:
        raise InfeasibleError(f"the observations differ from MuJoCo's by {gap:.2g}")
    own, other = EPISODE * count / best_seconds(sides, rounds)
    return {"swinglab": own, "gymnasium_mujoco": other, "gap": gap}


def by_scipy(scenario: Scenario, tolerance: float) -> Array:
    """x, y and theta at the end. The board rolls until w is 0, and rests until it breaks loose."""
    c, gait = Constants.of(scenario.board, scenario.ground), scenario.gait

    def rates(t: float, state: Array) -> Any:
        return exact_rates(c, *(gait.sample(t, order) for order in range(3)), state[2], 0.0)

    def slopes(t: float, state: Array) -> Any:
        (forward, sideways, turning), _, _ = direction(c, gait.sample(t), np.zeros(3))
        _, _, drive, drag = rates(t, state)
        velocity = state[3] * complex(forward, sideways) * np.exp(1j * state[2])
        return velocity.real, velocity.imag, state[3] * turning, (drive - way * drag) * abs(way)

    def change(t: float, state: Array) -> float:
        _, _, drive, drag = rates(t, state)
        return float(way * state[3] + 1e-14 if way else drag - abs(drive) + 1e-12)

    change.terminal, change.direction = True, -1  # type: ignore[attr-defined]
    t, state = 0.0, np.zeros(4)
    while t < scenario.duration:
        _, _, drive, drag = rates(t, state)
        way, state[3] = math.copysign(abs(drive) > drag, drive), 0.0
        span, accuracy = (t, scenario.duration), {"rtol": tolerance, "atol": tolerance}
        run = solve_ivp(slopes, span, state, events=change, max_step=0.1, **accuracy)
        t, state = run.t[-1], run.y[:, -1]
    return state[:3]


def race_sweeps(rounds: int) -> dict[str, float]:
    scenario = Scenario(ground=FLOOR)
    vary = dict.fromkeys(("platforms.amplitude", "rotor.amplitude"), AMPLITUDES)
    picks = np.random.default_rng(0).integers(len(AMPLITUDES), size=(SAMPLE, 2))
    points = [scenario.at(dict(zip(vary, AMPLITUDES[pick], strict=True))) for pick in picks]

    def ours(tolerance: float = SWEEP_ERROR) -> Array:
        return run_sweep(scenario, vary, tolerance=tolerance, workers=1).states[..., :3]

    def peer(tolerance: float) -> Array:
        return np.array([by_scipy(point, tolerance) for point in points])

    states, tight, sampled = ours(), ours(1e-9), tuple(picks.T)
    error = max(abs(states[sampled] - peer(1e-12)).max(), abs(states - tight).max())
    loose = (10.0**-n for n in range(6, 13))
    fair = next(
        (each for each in loose if abs(peer(each) - tight[sampled]).max() <= SWEEP_ERROR), 0
    )
    if not (error <= SWEEP_ERROR and fair):
        raise InfeasibleError(f"the sweep and SciPy differ by {error:.2g}")
    sides: list[Callable[[], object]] = [ours, partial(peer, fair)]
    own, other = np.array([len(AMPLITUDES) ** 2, SAMPLE]) / best_seconds(sides, rounds)
    return {"swinglab": own, "scipy_friction": other, "error": error}


@app.command(help=__doc__)
def main(
    batch: Annotated[int, typer.Option(min=1, max=4096, help="Environments in a vector.")] = 256,
    rounds: Annotated[int, typer.Option(min=1, max=100, help="Timings of each side.")] = 3,
    as_json: Json = False,
) -> None:
    envs, sweeps = race_envs(batch, rounds), race_sweeps(rounds)
    ratios = {
        "gymnasium_mujoco": envs["swinglab"] / envs["gymnasium_mujoco"],
        "scipy_friction": sweeps["swinglab"] / sweeps["scipy_friction"],
    }
    text = (
        f"TailReach, {batch} at once: {envs['swinglab']:,.0f} steps/s, "
        f"{ratios['gymnasium_mujoco']:.1f} times Gymnasium over MuJoCo "
        f"({envs['gymnasium_mujoco']:,.0f}); they differ by {envs['gap']:.1e}\n"
        f"A sweep with friction and slope: {sweeps['swinglab']:,.0f} runs/s, "
        f"{ratios['scipy_friction']:,.0f} times SciPy ({sweeps['scipy_friction']:.2g}); "
        f"its error is {sweeps['error']:.1e}"
    )
    report({"ratios": ratios, "envs": envs, "sweeps": sweeps}, text, as_json)


if __name__ == "__main__":
    run_app(lambda: app, "bench envs")
