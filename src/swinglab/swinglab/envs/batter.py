"""The batter's task: drop the ball, and hit it to a height."""

import numpy as np
from matplotlib.axes import Axes

from swinglab.arrays import Array
from swinglab.batter.model.rig import Rig, Tolerances
from swinglab.batter.pictures.shot_pictures import draw_moment
from swinglab.batter.settings import BatterParameters
from swinglab.batter.simulation.plant import landing
from swinglab.batter.simulation.stepper import BALL, Stepper
from swinglab.envs.episodes import Episodes, Progress
from swinglab.robots import EngineName

_TOLERANCE, _WARM = 0.1, 0.5
"""In m."""
_CONTACT, _FAULT = 0.1, -1.0


class Batter(Episodes):
    def __init__(
        self,
        count: int,
        rig: Rig = Rig(),
        heights: tuple[float, float] = BatterParameters.heights,
        engine: EngineName = "builtin",
        randomise: bool = False,
    ) -> None:
        self._rig, self._heights = rig, BatterParameters(heights=heights).heights
        stepper = Stepper(rig, period=0.01, count=count, engine=engine)
        sigmas = {
            name: getattr(Tolerances, name.removeprefix("errors.").partition("[")[0], 0.0)
            for name in stepper.parameters
        }
        spreads = {name: (-2 * sigma, 2 * sigma) for name, sigma in sigmas.items()}
        super().__init__(stepper, 1, spreads if randomise else {})

    def observe(self) -> Array:
        return np.hstack((self.stepper.state, self.goals))

    def advance(self, actions: Array) -> Progress:
        states = self.stepper.step(actions * (*self._rig.full_currents((1, 1)), 1))
        rewards, ended = np.zeros(len(states)), np.zeros(len(states), bool)
        misses, distance = np.full(len(states), np.inf), self._rig.target_distance
        for row, state in enumerate(states.tolist()):
            if self._rig.travel_violation(state[:2]):
                rewards[row], ended[row] = _FAULT, True
            elif outcome := landing(self._rig, state[BALL], any(state[BALL][2::2]), distance):
                rewards[row], ended[row] = _CONTACT * outcome.contact, True
                if outcome.height is not None:
                    misses[row] = abs(outcome.height - self.goals[row, 0])
        rewards += np.exp(-misses / _WARM)
        info = {"miss": misses, "is_success": misses <= _TOLERANCE}
        return Progress(self.observe(), rewards, ended, info)

    def draw(self, axes: Axes, row: int) -> None:
        state = self.stepper.state[row]
        draw_moment(axes, self._rig, self.goals[row, 0], state[:2], state[BALL][:2])
        axes.set_ylim(top=max(axes.get_ylim()[1], self._heights[1] + 0.25))

    def _draw_goals(self, random: np.random.Generator, count: int) -> Array:
        return random.uniform(*self._heights, (count, 1))
