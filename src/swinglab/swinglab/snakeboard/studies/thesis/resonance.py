"""Sections 3 and 4: the solver, validation, and the resonance gait."""

import math
from functools import partial

import numpy as np

from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.simulation.open_loop import simulate
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.studies.sweep.engine import steps
from swinglab.snakeboard.studies.sweep.result import Sweep
from swinglab.snakeboard.studies.sweep.scenario import Scenario
from swinglab.snakeboard.studies.thesis import readings
from swinglab.snakeboard.studies.thesis.experiments import ROW_STEP, Grid, Rides, directions
from swinglab.snakeboard.studies.thesis.study import Finding, Laboratory, Study
from swinglab.trajectory import Trajectory


def _sampled_every(step: float, laboratory: Laboratory) -> Ride:
    return laboratory.adopt(Scenario(Gait((0.3, -0.3, 0.3)))).ride(step)


def _validation(first_frequency: float, laboratory: Laboratory) -> Ride:
    """Table 3 gives psi1 and psi2, so each platform plays the sum of two sinusoids."""
    psi = Gait((0.3, 0.2, 0.7), (first_frequency, 1 / 2, 1 / 2))
    to_joints = np.array([[0.5, -0.5, 0], [0.5, 0.5, 0], [0, 0, 1]])
    times = steps(0, 120, 0.05)
    joints = Trajectory(times, psi.sample(times) @ to_joints, psi.sample(times, 1) @ to_joints)
    return simulate(joints, board=laboratory.board, step=ROW_STEP)


def _best_ratio(sweep: Sweep, above: float = 0.0) -> float:
    """The rotor's frequency over the platforms' where x is largest, among ratios `above` this."""
    platforms, rotor = np.meshgrid(*sweep.axes.values(), indexing="ij")
    among = (platforms > 0) & (rotor > above * platforms)
    return float((rotor[among] / platforms[among])[np.nanargmax(sweep.measure("x")[among])])


def _table_9(duration: int, figure: int, platforms: float, x: float) -> Grid:
    row, key, amplitudes = f"Table 9, {duration} s", f"{duration}s", steps(0, 1.5, 0.01)
    platform, rotor = "platforms.amplitude", "rotor.amplitude"
    return Grid(
        f"Figure {figure}: x after {duration} s",
        Scenario(duration=duration),
        {platform: amplitudes, rotor: amplitudes},
        findings=[
            Finding(f"x_{key}", f"{row}: largest x (m)", readings.largest_x, x, 0.01 * x),
            Finding(
                f"platforms_{key}",
                f"{row}: its platform amplitude (rad)",
                readings.best(platform),
                platforms,
                0.01,
            ),
            Finding(f"rotor_{key}", f"{row}: its rotor amplitude (rad)", readings.best(rotor), 1.5),
        ],
    )


TIMESTEP = Study(
    "timestep",
    "3.4",
    "The time step",
    [
        Rides(
            "Appendix I: rows at eight time steps",
            {
                f"{step:g} s": partial(_sampled_every, step)
                for step in (5, 2.5, 1, 0.5, 0.25, 0.1, 0.05, 0.01)
            },
            [
                Finding("x", "Table 2: final x (m)", readings.final("x"), 0.9608, 2e-4),
                Finding(
                    "spread",
                    "Table 2: its spread over the time steps (m)",
                    lambda rides: float(np.ptp([ride.final.x for ride in rides])),
                    1e-4,
                    1e-4,
                ),
            ],
        )
    ],
    ["The gait is the one in the thesis's listing: amplitudes 0.3, -0.3 and 0.3 rad, for 30 s."],
)

VALIDATION = Study(
    "validation",
    "3.6",
    "Validation",
    [
        Rides(
            "Figure 9: out of resonance",
            {"": partial(_validation, 1 / 3)},
            [Finding("x_nonresonant", "Test 1, out of resonance: x (m)", readings.final("x"))],
        ),
        Rides(
            "Figure 10: in resonance",
            {"": partial(_validation, 1 / 2)},
            [Finding("x_resonant", "Test 2, in resonance: x (m)", readings.final("x"))],
        ),
    ],
    [
        "Table 4 repeats Table 3, but its text calls the gait resonant. It was run with psi1 at "
        "1/2 rad/s, like psi2 and the rotor. No duration is given: 120 s was run.",
        "These gaits are given as psi1 and psi2, which only `exact` can run.",
    ],
    models=["exact"],
)

DIRECTION = Study(
    "direction",
    "4.1",
    "Resonance: direction of travel",
    [
        Rides(
            "Figure 15: the gait of Table 5",
            {"": Scenario()},
            [Finding("x", "Table 5: x after 30 s (m)", readings.final("x"))],
        ),
        directions(
            "Figures 17 to 20", "Table 7", Scenario(), "x", ("positive", "negative"), "-+-+"
        ),
    ],
    ["No duration is given: 30 s was run."],
)

AMPLITUDE = Study(
    "amplitude",
    "4.2",
    "Resonance: amplitude",
    [
        _table_9(10, 21, 0.53, 0.69),
        _table_9(30, 22, 0.50, 5.80),
        _table_9(70, 23, 0.37, 25.4),
        _table_9(120, 24, 0.29, 60.27),
        Rides("Figure 25: wide platforms", {"": Scenario(Gait((0.8, -0.8, 1.5)), 120)}),
    ],
    ["Figure 25 gives no parameters: amplitudes of 0.8, -0.8 and 1.5 rad were run for 120 s."],
)

FREQUENCY = Study(
    "frequency",
    "4.3",
    "Resonance: frequency",
    [
        Grid(
            "Figure 26: x after 200 s",
            Scenario(duration=200),
            {"platforms.frequency": steps(0, 2, 0.05), "rotor.frequency": steps(0, 2, 0.05)},
            findings=[
                Finding(
                    "best_ratio",
                    "Rotor over platform frequency, at the largest x",
                    _best_ratio,
                    1.0,
                ),
                Finding(
                    "hump_ratio",
                    "The same at the largest hump, away from 1:1:1",
                    partial(_best_ratio, above=1.5),
                    2.0,
                    0.1,
                ),
            ],
        ),
        Grid(
            "Figure 27: x after 200 s, at 1:1:1",
            Scenario(duration=200),
            {"tempo": steps(0, 3, 0.05)},
            findings=[
                Finding("first_peak", "x stops growing at (rad/s)", readings.first_peak, 2.25, 0.1)
            ],
        ),
    ],
    ["Figure 27 gives no grid: 0 to 3 rad/s was run, in the steps of Figure 26."],
)

PHASE = Study(
    "phase",
    "4.4",
    "Resonance: phase",
    [
        Grid(
            "Figure 28: x after 50 s",
            Scenario(duration=50),
            {name: steps(0, 4 * math.pi, 0.05) for name in ("back.phase", "rotor.phase")},
            findings=[Finding("largest_x", "Largest x (m)", readings.largest_x)],
        ),
        Rides(
            "The rotor's phase at 0, π and 2π",
            {
                label: Scenario(Gait(phase=(0, 0, turns * math.pi)), 50)
                for turns, label in enumerate(("0", "π", "2π"))
            },
            [
                Finding(
                    "x_shifted",
                    "x with a rotor phase of 0, π and 2π (m)",
                    lambda rides: [ride.final.x for ride in rides],
                )
            ],
        ),
    ],
    [
        "The text says that a shift of 2π reverses an amplitude. Both π and 2π were run: π "
        "reverses it, and 2π changes nothing."
    ],
)

INSTABILITY = Study(
    "instability",
    "4.5",
    "Resonance: instability",
    [
        Rides(
            "Figure 29: 500 s of the gait of Table 5",
            {"": Scenario(duration=500)},
            [
                Finding(
                    "doubles_back",
                    "The board doubles back",
                    lambda rides: "no" if readings.doubles_back(rides) is None else "yes",
                    "yes",
                ),
                Finding("onset", "It first does so at (s)", readings.doubles_back),
            ],
        )
    ],
    ["The duration is the one in the thesis's general listing."],
)
