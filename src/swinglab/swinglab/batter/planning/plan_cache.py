"""The tables that follow from what is known of a rig."""

import contextlib
from typing import NamedTuple

from swinglab.batter.estimation.belief import Belief
from swinglab.batter.model.constants import build_constants
from swinglab.batter.planning.stroke import Stroke
from swinglab.batter.planning.stroke_search import choose_strokes
from swinglab.batter.planning.table import Table
from swinglab.batter.settings import Ability, BatterParameters
from swinglab.errors import InfeasibleError

_WORSE = 1.1
"""Strokes are searched anew once their scatter has grown by this factor."""


class _Strokes(NamedTuple):
    """Those without room for a correction, and those with. `scatter` is the least since then."""

    plain: tuple[Stroke, ...]
    corrected: tuple[Stroke, ...]
    scatter: float = float("inf")

    def including(self, more: tuple[Stroke, ...]) -> "_Strokes":
        every = dict.fromkeys((*self.plain, *self.corrected, *more))
        plain = tuple(each for each in every if not each.room and each.power == self.plain[0].power)
        return _Strokes(plain, tuple(each for each in every if each.room))


class PlanCache:
    """Its plans never change, so a worker can make the next while the control loop reads this one.

    Raises an InfeasibleError if no stroke is of use.
    """

    def __init__(
        self,
        parameters: BatterParameters,
        belief: Belief,
        roughness: float = 1.0,
        strokes: _Strokes | None = None,
    ) -> None:
        self.parameters, self.belief, self._roughness = parameters, belief, roughness
        self.model = build_constants(parameters.rig, belief.mean)
        self._strokes = strokes or self._chosen()
        self._tables: dict[Ability, Table] = {}

    @property
    def plain_power(self) -> float:
        """The power of the swings that no rig corrects."""
        return self._strokes.plain[0].power

    def table(self, ability: Ability | None = None) -> Table:
        """That for a rig with this ability or, without one, with the best."""
        ability = ability or Ability.best(self.parameters)
        if ability not in self._tables:
            strokes = self._strokes.corrected * ability.corrects + self._strokes.plain
            self._tables[ability] = Table(
                self.parameters, self.belief, strokes, ability, self._roughness
            )
        return self._tables[ability]

    def knowing(self, belief: Belief, roughness: float, ability: Ability) -> "PlanCache":
        """That for another belief, with its table for an ability ready.

        If the strokes now scatter more or reach less, they are searched anew. Those in use are
        kept, since the reports have taught most about them.
        """
        least = min(self._strokes.scatter, self.table(ability).scatter)
        new = PlanCache(self.parameters, belief, roughness, self._strokes._replace(scatter=least))
        if (table := new.table(ability)).scatter > _WORSE * least:
            with contextlib.suppress(InfeasibleError):
                strokes = new._chosen().including(table.favourites)
                new = PlanCache(self.parameters, belief, roughness, strokes)
            new._strokes = new._strokes._replace(scatter=new.table(ability).scatter)
        return new

    def _chosen(self) -> _Strokes:
        parameters, errors = self.parameters, self.belief.mean
        plain = choose_strokes(parameters, errors, corrects=False)
        if Ability.best(parameters).corrects:
            with contextlib.suppress(InfeasibleError):  # A weak rig needs all of its current.
                return _Strokes(plain, choose_strokes(parameters, errors, corrects=True))
        return _Strokes(plain, ())
