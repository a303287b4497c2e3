"""What a study is made of, and how it is run."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import ArrayLike

from swinglab.snakeboard.model.board import MODELS, Board, ModelName
from swinglab.snakeboard.studies.sweep.engine import run_sweep
from swinglab.snakeboard.studies.sweep.result import Sweep
from swinglab.snakeboard.studies.sweep.scenario import Scenario

Value = float | str | list[float] | None
"""A number, a word, several numbers, or None where there is no answer."""


@dataclass(frozen=True)
class Laboratory:
    """The model and the board on which experiments run, and where their sweeps go."""

    model: ModelName
    board: Board
    scheduler: str | None

    def adopt(self, scenario: Scenario) -> Scenario:
        return dataclasses.replace(scenario, model=self.model, board=self.board)

    def sweep(self, scenario: Scenario, vary: Mapping[str, ArrayLike]) -> Sweep:
        return run_sweep(self.adopt(scenario), vary, scheduler=self.scheduler)


@dataclass(frozen=True)
class Finding:
    """One row of the report: what `read` takes from an experiment's outcome, and what was printed.

    A number counts as reproduced if it is `within` this much of the printed one.
    """

    key: str
    label: str
    read: Callable[[Any], Value]
    printed: Value = None
    within: float = 0.0

    def agrees(self, value: Value) -> bool | None:
        """Whether `value` reproduces the thesis, or None if the thesis prints nothing."""

        def same(ours: Any, theirs: Any) -> bool:
            if isinstance(ours, list) and isinstance(theirs, list):
                return len(ours) == len(theirs) and all(map(same, ours, theirs))
            if isinstance(ours, float) and isinstance(theirs, float):
                return abs(ours - theirs) <= self.within + 1e-12
            return bool(ours == theirs)

        return None if self.printed is None else same(value, self.printed)


class Experiment(Protocol):
    """Something to run that gives one plot. `experiments` has the kinds."""

    @property
    def title(self) -> str: ...

    @property
    def findings(self) -> Sequence[Finding]: ...

    def run(self, laboratory: Laboratory) -> Any: ...

    def draw(self, axes: Any, outcome: Any) -> None: ...


@dataclass(frozen=True)
class Study:
    """A section of the thesis. `notes` say what was run where it is unclear."""

    name: str
    section: str
    title: str
    experiments: Sequence[Experiment]
    notes: Sequence[str] = ()
    models: Sequence[ModelName] = MODELS


@dataclass(frozen=True)
class Result:
    """For each model that ran: an outcome for each experiment, and a value for each finding."""

    study: Study
    board: Board
    outcomes: dict[ModelName, list[Any]]
    values: dict[ModelName, dict[str, Value]]

    @property
    def findings(self) -> list[Finding]:
        return [finding for each in self.study.experiments for finding in each.findings]

    def reproduced(self, finding: Finding) -> bool | None:
        """Whether `jamieson2012` gives the printed value, or None if that was not tried."""
        if "jamieson2012" not in self.values or self.board != Board():
            return None
        return finding.agrees(self.values["jamieson2012"][finding.key])


def run_studies(
    studies: Sequence[Study],
    models: Sequence[ModelName],
    board: Board,
    scheduler: str | None,
    progress: Callable[[int, int, str], object],
) -> list[Result]:
    """Run each study under those of `models` that can run it."""
    results = []
    for done, study in enumerate(studies):
        progress(done, len(studies), study.name)
        result = Result(study, board, {}, {})
        for model in reversed(MODELS):
            if model in models and model in study.models:
                laboratory = Laboratory(model, board, scheduler)
                result.outcomes[model] = [each.run(laboratory) for each in study.experiments]
                result.values[model] = {
                    finding.key: finding.read(outcome)
                    for each, outcome in zip(study.experiments, result.outcomes[model], strict=True)
                    for finding in each.findings
                }
        results.append(result)
    return results
