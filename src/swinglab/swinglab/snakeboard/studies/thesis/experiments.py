"""The kinds of experiment: each is run in a laboratory, and draws its own outcome."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.model.board import Limits
from swinglab.snakeboard.pictures.plots import label_floor
from swinglab.snakeboard.pictures.shapes import JOINT_COLOURS, TRAIL_COLOUR
from swinglab.snakeboard.pictures.sweeps import draw_line, draw_map, parameter_label
from swinglab.snakeboard.planning.frequency import plan_frequency, ride_at
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.studies.sweep.result import Sweep
from swinglab.snakeboard.studies.sweep.scenario import Scenario
from swinglab.snakeboard.studies.thesis.readings import jumps, reversals, sign
from swinglab.snakeboard.studies.thesis.study import Finding, Laboratory

ROW_STEP = 0.02
"""Seconds between the rows of a ride that is drawn."""

_COLOURS = (TRAIL_COLOUR, *JOINT_COLOURS[1:], JOINT_COLOURS[0], "#7d5ba6", "#8c6d4f", "0.6", "k")


@dataclass(frozen=True)
class Grid:
    """A sweep, drawn as a line or a map of one measure."""

    title: str
    scenario: Scenario
    vary: Mapping[str, Array]
    measure: str = "x"
    findings: Sequence[Finding] = ()

    def run(self, laboratory: Laboratory) -> Sweep:
        return laboratory.sweep(self.scenario, self.vary)

    def draw(self, axes: Axes, outcome: Sweep) -> None:
        (draw_line if len(self.vary) == 1 else draw_map)(axes, outcome, self.measure)


@dataclass(frozen=True)
class Scan(Grid):
    """A sweep of one parameter, drawn with its bifurcations marked."""

    def draw(self, axes: Axes, outcome: Sweep) -> None:
        super().draw(axes, outcome)
        for find, style, colour in ((reversals, "--", _COLOURS[1]), (jumps, ":", "k")):
            for index, value in enumerate(find(outcome)):
                label = None if index else find.__name__
                axes.axvline(value, linestyle=style, color=colour, linewidth=1, label=label)
        _legend(axes)


@dataclass(frozen=True)
class Rides:
    """A few runs, each a scenario or a function of the laboratory, drawn as paths or speeds."""

    title: str
    runs: Mapping[str, Scenario | Callable[[Laboratory], Ride]]
    findings: Sequence[Finding] = ()
    show: Literal["path", "speed"] = "path"

    def run(self, laboratory: Laboratory) -> list[Ride]:
        return [
            laboratory.adopt(run).ride(ROW_STEP) if isinstance(run, Scenario) else run(laboratory)
            for run in self.runs.values()
        ]

    def draw(self, axes: Axes, outcome: list[Ride]) -> None:
        for index, (label, ride) in enumerate(zip(self.runs, outcome, strict=True)):
            style: dict[str, Any] = {"label": label, "color": _COLOURS[index], "linewidth": 0.9}
            if self.show == "path":
                axes.plot(ride.x, ride.y, marker="o", markersize=4, markevery=[-1], **style)
            else:
                axes.plot(ride.times, ride.v, **style)
        label_floor(axes)
        if self.show == "speed":
            axes.set(xlabel="time (s)", ylabel="forward speed (m/s)")
        _legend(axes)


@dataclass(frozen=True)
class TimeToSpeed:
    """For each value of a parameter, the time and the x at which the board first reaches a speed.

    The outcome has a row (time, x) for each value, which is NaN if the speed is never reached.
    """

    title: str
    parameter: str
    values: Array
    findings: Sequence[Finding] = ()
    speed: float = 0.5
    longest: float = 1000.0

    def run(self, laboratory: Laboratory) -> Array:
        base = laboratory.adopt(Scenario())
        return np.array([self._arrival(base.at({self.parameter: v})) for v in self.values])

    def draw(self, axes: Axes, outcome: Array) -> None:
        for column, label, colour in zip(outcome.T, ("time (s)", "x (m)"), _COLOURS, strict=False):
            axes.plot(self.values, column, ".-", color=colour, label=label)
        axes.set(xlabel=parameter_label(self.parameter), ylabel="time (s), x (m)")
        axes.grid(alpha=0.3)
        _legend(axes)

    def _arrival(self, scenario: Scenario) -> tuple[float, float]:
        for duration in self.longest / np.array([25, 5, 1]):  # most arrive early
            ride = dataclasses.replace(scenario, duration=duration).ride(ROW_STEP)
            if (fast := np.flatnonzero(ride.v >= self.speed)).size:
                rows = slice(fast[0] - 1, fast[0] + 1)
                time, x = (
                    np.interp(self.speed, ride.v[rows], c[rows]) for c in (ride.times, ride.x)
                )
                return time, x
        return np.nan, np.nan


class Search(NamedTuple):
    """Rows (frequency, x) that the thesis's search tried, its answer, and `plan_frequency`'s."""

    trials: Array
    found: float | None
    planned: tuple[float, Ride] | None


@dataclass(frozen=True)
class Convergence:
    """The planner's third version: step up in frequency, and halve the step on each overshoot."""

    title: str
    findings: Sequence[Finding] = ()
    distance: float = 30.0
    duration: float = 100.0
    accuracy: float = 1e-5
    highest: float = 4.0

    def run(self, laboratory: Laboratory) -> Search:
        trials, found = [], None
        frequency, step = 0.0, 0.5
        while found is None and step > 1e-11 and frequency + step <= self.highest:
            x = there_and_stop(frequency + step, self.duration, laboratory).final.x
            trials.append((frequency + step, x))
            if x <= self.distance:
                frequency += step
            elif x < self.distance + self.accuracy:
                found = frequency + step
            else:
                step /= 2
        return Search(np.array(trials), found, self._planned(laboratory))

    def draw(self, axes: Axes, outcome: Search) -> None:
        misses = np.abs(outcome.trials[:, 1] - self.distance)
        axes.semilogy(np.arange(len(misses)) + 1, misses, ".-", color=TRAIL_COLOUR)
        axes.set(xlabel="iteration", ylabel=f"distance from x = {self.distance:g} m (m)")
        axes.grid(alpha=0.3)

    def _planned(self, laboratory: Laboratory) -> tuple[float, Ride] | None:
        board, model = laboratory.board, laboratory.model
        unlimited = Limits(torque=1e12)  # the thesis has no motors
        try:
            return plan_frequency(
                self.distance, self.duration, board=board, limits=unlimited, model=model
            )
        except InfeasibleError:
            return None


class Cycles(NamedTuple):
    """A row (platforms, rotor) of amplitudes for each cycle, and the whole ride."""

    amplitudes: Array
    ride: Ride


@dataclass(frozen=True)
class BestCycles:
    """For each cycle in turn, the amplitudes on a grid that gain most x."""

    title: str
    vary: Mapping[str, Array]
    findings: Sequence[Finding] = ()
    cycles: int = 6

    def run(self, laboratory: Laboratory) -> Cycles:
        scenario = laboratory.adopt(Scenario(duration=math.tau))
        amplitudes, rides = [], []
        for cycle in range(self.cycles):
            best, state = laboratory.sweep(scenario, self.vary).largest("x")
            ride = scenario.at(best).ride(ROW_STEP)
            rides.append(dataclasses.replace(ride, times=ride.times + cycle * math.tau))
            amplitudes.append(list(best.values()))
            scenario = dataclasses.replace(scenario, initial=state)
        return Cycles(np.array(amplitudes), Ride.joined(rides))

    def draw(self, axes: Axes, outcome: Cycles) -> None:
        ride = outcome.ride
        borders = np.arange(self.cycles + 1) * math.tau
        x, y = (np.interp(borders, ride.times, column) for column in (ride.x, ride.y))
        axes.plot(ride.x, ride.y, color=TRAIL_COLOUR, linewidth=1.1)
        axes.plot(x, y, "o", color="k", markersize=3, label="end of a cycle")
        rows = (f"{n}: {p:.3f}, {r:.3f}" for n, (p, r) in enumerate(outcome.amplitudes, 1))
        axes.legend(title="\n".join(("platforms, rotor (rad)", *rows)), fontsize="small")
        label_floor(axes)


def there_and_stop(frequency: float, duration: float, laboratory: Laboratory) -> Ride:
    """Speed up for half the time, then brake by flipping the rotor."""
    board, model = laboratory.board, laboratory.model
    return ride_at(frequency, duration, board=board, model=model, step=ROW_STEP)


def directions(
    figures: str, table: str, base: Scenario, measure: str, words: tuple[str, str], printed: str
) -> Rides:
    """The thesis's test of four signs of amplitude. `printed` has a + or a - for each."""
    amplitudes = ((0.3, -0.3, -0.7), (0.3, -0.3, 0.7), (-0.3, 0.3, 0.7), (-0.3, 0.3, -0.7))
    runs = {
        ", ".join(map(str, each)): dataclasses.replace(
            base, gait=base.gait.updated({"amplitude": each})
        )
        for each in amplitudes
    }
    findings = [
        Finding(
            f"direction_{run + 1}",
            f"{table}: {measure} for amplitudes {label}",
            sign(measure, run, words),
            words["+-".index(printed[run])],
        )
        for run, label in enumerate(runs)
    ]
    return Rides(f"{figures}: four signs of amplitude", runs, findings)


def _legend(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
