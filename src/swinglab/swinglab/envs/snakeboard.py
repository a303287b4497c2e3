"""The snakeboard's task: ride to a place."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Circle

from swinglab.arrays import Array
from swinglab.envs.episodes import Episodes, Progress
from swinglab.robots import EngineName
from swinglab.snakeboard.model.board import Board, Ground, Limits
from swinglab.snakeboard.model.equations import world_values
from swinglab.snakeboard.model.step import ANGLES, SPEED, STATES
from swinglab.snakeboard.pictures.plots import label_floor
from swinglab.snakeboard.pictures.shapes import TRAIL_COLOUR, board_parts
from swinglab.snakeboard.simulation.stepper import Stepper

# For the default board. They grow with another's length.
_NEAREST, _FURTHEST, _TOLERANCE = 1.0, 3.0, 0.25
_BONUS = 10.0


class SnakeboardGoal(Episodes):
    def __init__(
        self,
        count: int,
        board: Board = Board(),
        ground: Ground = Ground(),
        limits: Limits = Limits(),
        engine: EngineName = "builtin",
        randomise: bool = False,
    ) -> None:
        self._board, self._rate = board, limits.rate
        spreads = {name: (0.9 * v, 1.1 * v) for name, v in world_values(board, ground).items()}
        spreads["ground.friction"] = ground.friction, ground.friction + 0.02
        spreads["ground.slope"] = ground.slope, ground.slope + 0.01
        spreads["ground.uphill"] = -math.pi, math.pi
        stepper = Stepper(board, ground, limits, period=0.05, count=count, engine=engine)
        super().__init__(stepper, 2, spreads if randomise else {})

    def observe(self) -> Array:
        states = self.stepper.state
        x, y, theta = states[:, :SPEED].T
        goals = (self.goals @ (1, 1j) - (x + 1j * y)) * np.exp(-1j * theta)
        return np.column_stack((goals.real, goals.imag, states[:, SPEED:STATES]))

    def advance(self, actions: Array) -> Progress:
        before, size = np.hypot(*(self.goals - self.stepper.state[:, :2]).T), self._board.size
        self.stepper.step(self._rate * actions)
        seen = self.observe()
        distances = np.hypot(*seen[:, :2].T)
        there = distances <= _TOLERANCE * size
        rewards = (before - distances) / size + _BONUS * there
        return Progress(seen, rewards, there, {"distance": distances, "is_success": there.copy()})

    def draw(self, axes: Axes, row: int) -> None:
        state, goal, board = self.stepper.state[row], self.goals[row], self._board
        parts = board_parts(board.half_length, *state[:SPEED], *state[ANGLES])
        outlines, colours = [part.outline for part in parts], [part.colour for part in parts]
        axes.add_collection(PolyCollection(outlines, facecolors=colours, zorder=2))
        axes.add_patch(Circle(tuple(goal), _TOLERANCE * board.size, color=TRAIL_COLOUR, alpha=0.5))
        half = max(_FURTHEST * board.size, *abs(goal), *abs(state[:2])) + board.footprint
        axes.set(xlim=(-half, half), ylim=(-half, half), aspect="equal")
        label_floor(axes)

    def _draw_goals(self, random: np.random.Generator, count: int) -> Array:
        distances, bearings = random.uniform((_NEAREST, 0), (_FURTHEST, math.tau), (count, 2)).T
        return np.transpose(self._board.size * distances * (np.cos(bearings), np.sin(bearings)))
