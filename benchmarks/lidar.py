"""What is made of the scans, against the simulated truth, on the trial's rides among five people.

A person is in view if three or more beams end on them, and is found if a mover is within 0.4 m.
"""

import contextlib
import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from swinglab.arrays import Array
from swinglab.cli.console import report, run_app
from swinglab.cli.options import Json
from swinglab.errors import InfeasibleError
from swinglab.snakeboard import PlannerParameters, SimulatorParameters
from swinglab.snakeboard.contract import Command, Scan
from swinglab.snakeboard.maps.map_file import read_map
from swinglab.snakeboard.maps.occupancy import outline
from swinglab.snakeboard.perception.sweep import beam_times
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.snakeboard.studies.trial import Case, draw_case

PEOPLE, DURATION = 5, 20.0
FOUND, ON_PERSON, ON_WALL = 0.4, 0.29, 0.2
"""Distances within which a mover is a person, a return is theirs, and a cell is a wall's (m)."""

app = typer.Typer(add_completion=False)


class ScoredLoop(ClosedLoop):
    """Adds a sample to each of `samples` at each scan, or for each person in view."""

    def __init__(self, case: Case, has_map: bool, samples: dict[str, list[float]]) -> None:
        super().__init__(case.planner, case.simulator, case.floor)
        self.pilot.map = case.floor if has_map else None
        self._floor, self._samples = case.floor, samples
        self._truth: list[Array] = []
        self._first_seen, self._last_seen = np.zeros(PEOPLE), np.full(PEOPLE, -np.inf)
        self._scans: list[Scan] = []
        hear = self.pilot.hear_scan

        def timed(scan: Scan) -> None:
            began = time.process_time()
            hear(scan)
            samples["milliseconds"].append(1000 * (time.process_time() - began))
            self._scans.append(scan)

        self.pilot.hear_scan = timed  # type: ignore[method-assign]

    def tick(self, command: Command | None) -> None:
        super().tick(command)
        plant, crowd = self.plant, self.plant.crowd
        self._truth.append(
            np.hstack((plant.time, plant.state[:3], *crowd.places, *crowd.velocities))
        )
        if self._scans:
            self._score(self._scans.pop())

    def _true_at(self, times: Array) -> tuple[Array, Array, Array]:
        """The board's poses, and the people's places and velocities as complex numbers."""
        past = np.array(self._truth[-50:])
        rows = np.column_stack([np.interp(times, past[:, 0], each) for each in past.T[1:]])
        people = rows[:, 3::2] + 1j * rows[:, 4::2]
        return rows[:, :3], people[:, :PEOPLE], people[:, PEOPLE:]

    def _score(self, scan: Scan) -> None:
        seen, samples = self.pilot.surroundings, self._samples
        movers, now = seen.movers, seen.movers.time
        poses, people, _ = self._true_at(beam_times(scan))
        ranges = np.where(np.isfinite(scan.ranges), scan.ranges, 1e3)
        ends = poses[:, :2] @ (1, 1j) + ranges * np.exp(1j * (poses[:, 2] + scan.angles))
        in_view = (np.abs(ends[:, None] - people) < ON_PERSON).sum(axis=0) >= 3
        _, (places,), (velocities,) = self._true_at(np.array([now]))
        gaps = np.abs(places[:, None] - movers.places @ (1, 1j))
        self._first_seen[in_view & (now > self._last_seen + 3)] = now
        self._last_seen[in_view] = now
        for person in np.flatnonzero(in_view):
            age, found = now - self._first_seen[person], gaps[person].min(initial=1) < FOUND
            samples["found"].append(found)
            if age == 0:
                samples["found_at_first_sight"].append(found)
            if found:
                row = gaps[person].argmin()
                error = abs(movers.velocities[row] @ (1, 1j) - velocities[person])
                samples["place_error"].append(gaps[person, row])
                samples["past_three_sigma"].append(error > 3 * movers.speed_errors[row])
                if age > 0.25:
                    samples["velocity_error" if age > 0.35 else "early_velocity_error"].append(
                        error
                    )
        false = (
            (gaps.min(axis=0) > 2 * FOUND) & (movers.unseen == 0) & movers.velocities.any(axis=1)
        )
        samples["false_movers"].append(false.sum())
        assert self._floor is not None
        if seen.floor and len(samples["false_movers"]) % 10 == 0:
            cells = outline(seen.floor)
            cells = cells[np.hypot(*(cells - poses[-1, :2]).T) < scan.range_max]
            cells = cells[self._floor.clearance(cells) > ON_WALL] @ (1, 1j)
            samples["false_cells"].append(
                (np.abs(cells[:, None] - places).min(axis=1) > FOUND).sum()
            )


@app.command(help=__doc__)
def main(
    map_file: Annotated[Path, typer.Argument(help="The true world")],
    rides: Annotated[int, typer.Option(min=1, help=f"How many rides of {DURATION:g} s")] = 6,
    worn: Annotated[bool, typer.Option(help="Add the trial's wear")] = False,
    has_map: Annotated[bool, typer.Option("--map/--no-map", help="Give the pilot the map")] = True,
    as_json: Json = False,
) -> None:
    floor, samples = read_map(map_file), defaultdict[str, list[float]](list)
    world = SimulatorParameters().updated({"lidar.enabled": True, "people.count": PEOPLE})
    for ride in range(rides):
        case = draw_case(PlannerParameters(), world, floor, (0, ride), worn=worn)
        loop = ScoredLoop(case, has_map, samples)
        with contextlib.suppress(InfeasibleError):
            loop.run(lambda controller: controller.go_to(case.goal), DURATION)  # noqa: B023
        loop.wait(DURATION - loop.plant.time)
    figures = {
        name: {"count": len(values), "mean": float(np.mean(values))}
        | {f"p{share}": float(np.percentile(np.array(values, float), share)) for share in (50, 95)}
        for name, values in sorted(samples.items())
    }
    lines = [f"{'':22}{'samples':>8}{'mean':>8}{'median':>8}{'95%':>8}"] + [
        "{:22}{count:8}{mean:8.3f}{p50:8.3f}{p95:8.3f}".format(name, **row)
        for name, row in figures.items()
    ]
    report(figures, "\n".join(lines), as_json)


if __name__ == "__main__":
    run_app(lambda: app, "bench lidar")
