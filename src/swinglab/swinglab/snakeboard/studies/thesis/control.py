"""Sections 9 to 11: bifurcations, motion planning and the stable resonance gait."""

from functools import partial

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.studies.sweep.engine import steps
from swinglab.snakeboard.studies.sweep.result import Sweep
from swinglab.snakeboard.studies.sweep.scenario import Scenario
from swinglab.snakeboard.studies.thesis import readings
from swinglab.snakeboard.studies.thesis.experiments import (
    BestCycles,
    Convergence,
    Grid,
    Rides,
    Scan,
    TimeToSpeed,
    there_and_stop,
)
from swinglab.snakeboard.studies.thesis.study import Finding, Study

_LONG = Scenario(duration=100)


def _bifurcations(sweep: Sweep) -> list[float]:
    return sorted(readings.reversals(sweep) + readings.jumps(sweep))


def _scan(table: int, parameter: str, *printed: float) -> Scan:
    key, label = parameter.replace(".", "_"), f"Table {table}: bifurcations in {parameter}"
    finding = Finding(key, label, _bifurcations, list(printed), 0.01)
    return Scan(label, _LONG, {parameter: steps(0, 2, 0.01)}, findings=[finding])


def _each_platform(title: str, quantity: str, value: float, *findings: Finding) -> Rides:
    names = (f"front.{quantity}", f"back.{quantity}")
    return Rides(title, {f"{n} {value:g}": _LONG.at({n: value}) for n in names}, findings)


def _braking(test: int, duration: float, printed: float | None) -> list[Rides]:
    run = {"": partial(there_and_stop, 2.0, duration)}
    label = f"Test {test}: final speed after {duration:g} s (m/s)"
    finding = Finding(f"final_speed_{test}", label, readings.final("v"), printed, 5e-4)
    return [
        Rides(f"Figure {72 + 2 * test}: test {test}", run),
        Rides(f"Figure {73 + 2 * test}: test {test}", run, [finding], show="speed"),
    ]


def _time_to_speed(figure: int, parameter: str, values: Array) -> TimeToSpeed:
    findings = [
        Finding(
            f"{parameter.partition('.')[0]}_{end}",
            f"Figure {figure}: time (s) and x (m) at {parameter} {values[row]:g}",
            partial(readings.row, row),
        )
        for end, row in (("lowest", 0), ("highest", -1))
    ]
    return TimeToSpeed(f"Figure {figure}: reaching 0.5 m/s", parameter, values, findings)


def _version_2(step: float, frequency: float, x: float) -> list[Finding]:
    def first_reaching(sweep: Sweep) -> float | None:
        every = round(step / 0.001)
        tempos, reached = sweep.axes["tempo"][::every], sweep.measure("x")[::every] >= 15
        return next(map(float, tempos[reached]), None)

    def x_there(sweep: Sweep) -> float:
        return float(np.interp(frequency, sweep.axes["tempo"], sweep.measure("x")))

    version = f"Version 2, steps of {step:g}"
    return [
        Finding(f"v2_{step:g}", f"{version}: frequency (rad/s)", first_reaching, frequency),
        Finding(f"v2_{step:g}_x", f"{version}: x at {frequency} rad/s (m)", x_there, x, 0.01),
    ]


def _cycle(number: int, printed: float, within: float) -> Finding:
    return Finding(
        f"platforms_{number}",
        f"Platform amplitude in cycle {number} (rad)",
        lambda cycles: float(cycles.amplitudes[number - 1, 0]),
        printed,
        within,
    )


BIFURCATION = Study(
    "bifurcation",
    "9",
    "Bifurcations",
    [
        _scan(27, "rotor.phase", 1.58),
        Rides("Figure 65: rotor.phase 1.58", {"": _LONG.at({"rotor.phase": 1.58})}),
        _scan(28, "front.phase"),
        _scan(29, "back.phase"),
        _each_platform(
            "Figures 66 and 67",
            "phase",
            0.69,
            Finding(
                "front_over_back",
                "x with a front phase of 0.69, over x with that back phase",
                lambda rides: rides[0].final.x / rides[1].final.x,
                0.5,
                0.1,
            ),
        ),
        _scan(30, "rotor.frequency"),
        _scan(31, "front.frequency", 0.01),
        _scan(32, "back.frequency", 0.01),
        _each_platform("Figures 68 and 69", "frequency", 0.01),
        _each_platform("Figures 70 and 71", "frequency", 0),
        _each_platform("Figures 72 and 73", "frequency", 1.21),
    ],
    [
        "Section 9.1.1 has 1.5 rad in its text and 1.58 in its caption: 1.58 is compared.",
        "Section 9.1.2 has 0.69 rad in its text and 0.069 in its captions. 0.69 was run, since it "
        "is on the grid, and halves the distance as the text says.",
    ],
)

BRAKING = Study(
    "braking",
    "10.1",
    "Speeding up and slowing down",
    [*_braking(1, 60, None), *_braking(2, 120, 0.0135)],
)

ACCELERATION = Study(
    "acceleration",
    "10.2",
    "Time to 0.5 m/s",
    [
        _time_to_speed(78, "rotor.amplitude", steps(0.2, 1.5, 0.1)),
        _time_to_speed(79, "platforms.amplitude", steps(0.2, 1, 0.1)),
        _time_to_speed(80, "tempo", steps(0.8, 2, 0.1)),
    ],
    ["Figure 79 gives no step: 0.1 rad was run, as in Figure 78."],
)

PLANNER = Study(
    "planner",
    "10.3",
    "The planner's convergence",
    [
        Rides(
            "Version 1: its answer, up to half time",
            {"": Scenario(Gait(frequency=(1.62, 1.62, 1.62)), 49)},
            [Finding("v1_x", "Version 1: x at 1.62 rad/s (m)", readings.final("x"), 15.4, 0.1)],
        ),
        Grid(
            "Version 2: x at half time",
            Scenario(duration=50),
            {"tempo": steps(0, 2, 0.001)},
            findings=[*_version_2(0.01, 1.57, 15.02), *_version_2(0.001, 1.569, 15.0042)],
        ),
        Convergence(
            "Figure 84: version 3, for 30 m in 100 s",
            [
                Finding("v3", "Version 3: frequency (rad/s)", lambda s: s.found, 1.556035, 1e-3),
                Finding("v3_runs", "Version 3: runs", lambda s: float(len(s.trials))),
                Finding(
                    "frequency",
                    "`plan --method frequency`: frequency (rad/s)",
                    lambda search: search.planned and search.planned[0],
                    1.556035,
                    1e-3,
                ),
                Finding(
                    "final_speed",
                    "`plan --method frequency`: final speed (m/s)",
                    lambda search: search.planned and search.planned[1].final.v,
                ),
            ],
        ),
    ],
    [
        "Table 39 gives both platforms the same sign, which moves nothing. The listing's 0.3, -0.3 "
        "and 0.7 rad were run, with the rotor flipped at half time.",
        "Versions 1 and 2 print about 15 m for a goal of 30 m: that is x at half time. Version 1's "
        "steps are not given, so only its answer was run.",
    ],
)

STABLE = Study(
    "stable",
    "11",
    "The stable resonance gait",
    [
        BestCycles(
            "Figures 87 and 89: the best amplitudes, cycle by cycle",
            {name: steps(0, 0.7, 0.001) for name in ("platforms.amplitude", "rotor.amplitude")},
            [
                _cycle(1, 0.5, 0.05),
                _cycle(2, 0.02, 0.005),
                _cycle(3, 0.029, 0.005),
                Finding(
                    "rotor",
                    "Smallest rotor amplitude chosen (rad)",
                    lambda cycles: float(cycles.amplitudes[:, 1].min()),
                    0.7,
                ),
                Finding("x", "x after six cycles (m)", lambda cycles: cycles.ride.final.x),
                Finding("y", "y after six cycles (m)", lambda cycles: cycles.ride.final.y),
            ],
        ),
    ],
    [
        "The text's grid of 701 by 701 amplitudes was searched in each cycle. The listing has "
        "another: platforms to 0.8 rad, and the rotor in steps of 0.1."
    ],
)
