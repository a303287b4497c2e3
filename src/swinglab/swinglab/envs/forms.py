"""Any task as one Gymnasium environment, or as a vector of them that steps as one batch."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.spaces import Box
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from swinglab.arrays import Array
from swinglab.envs.episodes import Episodes
from swinglab.errors import InputError, brief, unknown_name
from swinglab.pictures import new_figure, pixels

_METADATA: dict[str, Any] = {"render_modes": ["rgb_array"]}
_LARGEST = 1e6
"""No observation comes near this. Gymnasium asks for finite bounds."""

Observation = NDArray[np.float32]


class _Form:
    """What both forms make of a task, which is named as `module:class`."""

    metadata: dict[str, Any] = _METADATA

    def __init__(self, task: str, count: int, render_mode: str | None, options: Any) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(unknown_name("render_mode", str(render_mode), ["rgb_array"]))
        self.episodes: Episodes = load_env_creator(task)(count, **options)  # type: ignore
        self.stepper, self.render_mode = self.episodes.stepper, render_mode
        self.metadata = type(self).metadata | {"render_fps": round(1 / self.stepper.period)}
        self._actions = Box(-1, 1, (len(self.stepper.action_names),), np.float32)
        self._observations = Box(-_LARGEST, _LARGEST, self.episodes.observe().shape[1:], np.float32)

    def _clipped(self, action: ArrayLike, shape: tuple[int, ...] | None) -> Array:
        values = np.asarray(action, dtype=np.float64)
        if values.shape != shape or not np.isfinite(values).all():
            raise InputError(f"the action is {brief(values)}, but must be finite, of shape {shape}")
        return values.clip(-1, 1).reshape(-1, values.shape[-1])

    def _picture(self, row: int) -> NDArray[np.uint8]:
        figure = new_figure(4.8, 4.8)
        self.episodes.draw(figure.subplots(), row)
        return pixels(figure)


def _goal_in(options: dict[str, Any] | None, *others: str) -> Any:
    for name in (options or {}).keys() - {"goal", *others}:
        raise InputError(unknown_name("option of reset", name, ["goal", *others]))
    return (options or {}).get("goal")


class SingleEnv(_Form, gymnasium.Env[Observation, Any]):
    def __init__(self, task: str, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(task, 1, render_mode, options)
        self.action_space, self.observation_space = self._actions, self._observations

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.episodes.begin(self.np_random, np.ones(1, bool), _goal_in(options))
        return self.episodes.observe()[0].astype(np.float32), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        seen, rewards, ended, info = self.episodes.advance(
            self._clipped(action, self._actions.shape)
        )
        news = {name: values.item() for name, values in info.items()}
        return seen[0].astype(np.float32), rewards.item(), ended.item(), False, news

    def render(self) -> Any:
        return self._picture(0) if self.render_mode else None


class BatchEnv(_Form, VectorEnv[Observation, Any, Any]):
    """A robot whose episode is over starts its next on the following step."""

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        task: str,
        num_envs: int,
        max_episode_steps: int,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(task, num_envs, render_mode, options)
        self.num_envs, self._most_steps = num_envs, max_episode_steps
        self.single_action_space, self.single_observation_space = self._actions, self._observations
        self.action_space = batch_space(self._actions, num_envs)
        self.observation_space = batch_space(self._observations, num_envs)
        self._steps, self._over = np.full(num_envs, -1), np.zeros(num_envs, bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """With a seed for each, a robot's first episode is that of a lone one with its seed."""
        rows = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        goal = _goal_in(options, "reset_mask")
        if seed is None or isinstance(seed, int):
            super().reset(seed=seed)
            self.episodes.begin(self.np_random, rows, goal)
        else:
            self._begin_each(list(seed), rows, goal)
        self._steps[rows], self._over[rows] = 0, False
        return self.episodes.observe().astype(np.float32), {}

    def _begin_each(self, seeds: list[int | None], rows: NDArray[np.bool_], goal: Any) -> None:
        if len(seeds) != self.num_envs:
            raise InputError(f"there are {len(seeds)} seeds for {self.num_envs} environments")
        own = {row: np_random(int(s))[0] for row, s in enumerate(seeds) if s is not None}
        if own:  # The later episodes are drawn together.
            self.np_random = np.random.default_rng([int(s) for s in seeds if s is not None])
        for row in np.flatnonzero(rows).tolist():
            self.episodes.begin(own.get(row, self.np_random), np.arange(len(rows)) == row, goal)

    def step(self, actions: Any) -> tuple[Observation, Any, Any, Any, dict[str, Any]]:
        if self._steps.min() < 0:
            raise gymnasium.error.ResetNeeded("call reset before step")
        clipped = self._clipped(actions, self.action_space.shape)
        (seen, rewards, ended, info), fresh = self.episodes.advance(clipped), self._over
        self._steps += 1
        if fresh.any():
            self.episodes.begin(self.np_random, fresh)
            seen = self.episodes.observe()
            rewards[fresh], ended[fresh], self._steps[fresh] = 0.0, False, 0
            for values in info.values():
                values[fresh] = 0
        truncated = self._steps >= self._most_steps
        self._over = ended | truncated
        masks = {f"_{name}": ~fresh for name in info}
        return seen.astype(np.float32), rewards, ended, truncated, info | masks

    def render(self) -> Any:
        return tuple(map(self._picture, range(self.num_envs))) if self.render_mode else None
