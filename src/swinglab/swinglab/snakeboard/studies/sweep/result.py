"""What a sweep returns."""

from dataclasses import dataclass

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError, unknown_name
from swinglab.files import FilePath
from swinglab.snakeboard.model.board import State
from swinglab.tables import write_table


@dataclass(frozen=True, eq=False)
class Sweep:
    """The final states of a scenario over a grid of parameters.

    Args:
        axes: The values of each varied parameter, by its name.
        states: At `[i, j]`, the final (x, y, theta, v) for the axes' values i and j (m, m, rad,
            m/s). It is NaN where the tolerance was out of reach.
    """

    axes: dict[str, Array]
    states: Array

    def measure(self, name: str) -> Array:
        """Pick one part of the final state.

        Args:
            name: One of x, y, theta and v.

        Returns:
            Its values over the grid.
        """
        if name not in State._fields:
            raise InputError(unknown_name("measure", name, State._fields))
        return self.states[..., State._fields.index(name)]

    @property
    def unresolved(self) -> int:
        """How many points are NaN."""
        return int(np.count_nonzero(np.isnan(self.measure("x"))))

    def largest(self, name: str) -> tuple[dict[str, float], State]:
        """Find where a part of the final state is largest.

        Args:
            name: One of x, y, theta and v.

        Returns:
            The parameters' values there, and the final state.

        Raises:
            InfeasibleError: If every point is NaN.
        """
        return self._point(name, np.fmax)

    def smallest(self, name: str) -> tuple[dict[str, float], State]:
        """Find where a part of the final state is smallest.

        Args:
            name: One of x, y, theta and v.

        Returns:
            The parameters' values there, and the final state.

        Raises:
            InfeasibleError: If every point is NaN.
        """
        return self._point(name, np.fmin)

    def columns(self) -> dict[str, Array]:
        """Lay the sweep out as a table, as for `pandas.DataFrame`. The last axis varies fastest.

        Returns:
            Each varied parameter, and the final x, y, theta and v, by name.
        """
        return {name: grid.ravel() for name, grid in self._grids().items()}

    def save(self, path: FilePath) -> None:
        """Write a CSV file with one row for each point; the last axis varies fastest.

        Args:
            path: The file to write.

        Raises:
            InputError: If it cannot be written.
        """
        write_table(path, self._grids())

    def _grids(self) -> dict[str, Array]:
        grids = np.meshgrid(*self.axes.values(), indexing="ij", copy=False)
        columns = dict(zip(self.axes, grids, strict=True))
        return columns | {name: self.measure(name) for name in State._fields}

    def _point(self, name: str, better: np.ufunc) -> tuple[dict[str, float], State]:
        values = self.measure(name)
        best = better.reduce(values, axis=None)  # unlike nanargmax, this copies nothing
        if np.isnan(best):
            raise InfeasibleError("no point of the sweep could be integrated to the tolerance")
        index = np.unravel_index(np.argmax(values == best), values.shape)
        where = zip(self.axes.items(), index, strict=True)
        state = State(*self.states[index].tolist())
        return {key: float(axis[i]) for (key, axis), i in where}, state
