"""The thesis's two searches: for a frequency (section 10.3), and for the best cycles (11)."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.model.board import Limits
from swinglab.snakeboard.pictures.plots import label_floor
from swinglab.snakeboard.pictures.shapes import TRAIL_COLOUR
from swinglab.snakeboard.planning.frequency import plan_frequency, ride_at
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.studies.sweep.scenario import Scenario
from swinglab.snakeboard.studies.thesis.experiments import ROW_STEP
from swinglab.snakeboard.studies.thesis.study import Finding, Laboratory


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
