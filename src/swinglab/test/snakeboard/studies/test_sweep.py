"""The sweep's kernel against `simulate`, and the engine and command around it."""

import tracemalloc

import numpy as np
import pytest

from swinglab import InputError
from swinglab.snakeboard import Board, Gait, Ground, Noise, Scenario, State, run_sweep
from swinglab.snakeboard.studies.sweep.engine import steps
from swinglab.snakeboard.studies.sweep.scenario import UNITS
from swinglab.tables import read_table

UNEVEN = Scenario(Gait((0.4, -0.2, 0.6), (1, 1.3, 0.9), (0.2, 0.5, 1)), 10, initial=State(v=0.1))


@pytest.mark.slow
@pytest.mark.parametrize(("model", "widest"), [("exact", 1.2), ("jamieson2012", 0.6)])
def test_random_gaits_end_where_simulate_ends(model, widest):
    random = np.random.default_rng(0)
    for _ in range(30):
        scenario = Scenario(
            Gait(*(tuple(random.uniform(-most, most, 3)) for most in (widest, 3, 3))),
            random.uniform(1, 30),
            Board(*(random.uniform(0.7, 1.3, 5) * list(Board().flat().values())[:5])),
            State(*random.uniform(-1, 1, 4)),
            model,
        )
        (final,) = run_sweep(scenario, {"tempo": [1]}).states
        assert final == pytest.approx(scenario.ride().final, abs=1e-6)


def test_random_gaits_on_random_floors_end_where_simulate_ends():
    random = np.random.default_rng(0)
    for case in range(60):
        gait = Gait(*(tuple(random.uniform(-most, most, 3)) for most in (1.4, 3, 3)))
        ground = Ground(10 ** random.uniform(-3, -1), random.uniform(0, 0.02), random.uniform(0, 6))
        start, noise = State(v=case % 2), Noise(0.02 * (case % 5 == 0), seed=case)
        scenario = Scenario(gait, 10, initial=start, ground=ground, noise=noise)
        (final,) = run_sweep(scenario, {"tempo": [1]}).states
        assert final == pytest.approx(scenario.ride().final, abs=1e-6)


def test_a_board_on_the_edge_of_rolling_is_resolved():
    scenario = Scenario(Gait((0.1, -0.1, 0.1)), ground=Ground(0.01, 0.01))
    (final,) = run_sweep(scenario, {"tempo": [1]}).states
    assert final == pytest.approx(scenario.ride().final, abs=1e-6)


@pytest.mark.parametrize("name", UNITS)
def test_every_parameter_can_be_varied(name):
    scenario = Scenario(UNEVEN.gait, 5, ground=Ground(slope=0.01 * (name == "ground.uphill")))
    values = {"ground.friction": [0.002, 0.003], "board.mass": [60, 90]}.get(name, [0.2, 0.3])
    first, second = run_sweep(scenario, {name: values}).states
    assert second == pytest.approx(scenario.at({name: values[1]}).ride().final, abs=1e-6)
    assert abs(second - first).max() > 1e-6


def test_a_grid_is_indexed_by_its_axes_whatever_the_cores():
    vary = {"platforms.amplitude": steps(0, 1, 0.01), "board.mass": steps(40, 100, 1)}
    done = []
    sweep = run_sweep(UNEVEN, vary, workers=2, progress=lambda *news: done.append(news))
    gait = UNEVEN.gait.updated({"amplitude": (0.7, -0.7, 0.6)})
    alone = Scenario(gait, 10, Board(mass=43), UNEVEN.initial).ride().final
    assert sweep.states[70, 3] == pytest.approx(alone, abs=1e-6)
    assert (sweep.states == run_sweep(UNEVEN, vary, workers=1).states).all()
    assert done == [(4096, 6161), (6161, 6161)]


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6])
def test_the_tolerance_holds_on_violent_gaits_too(tolerance):
    vary = dict.fromkeys(("platforms.amplitude", "rotor.amplitude"), steps(0, 1.5, 0.05))
    loose, tight = (run_sweep(Scenario(), vary, tolerance=t).states for t in (tolerance, 1e-9))
    assert abs(loose - tight).max() <= tolerance


def test_a_large_sweep_needs_little_more_memory_than_its_results():
    vary = dict.fromkeys(("platforms.amplitude", "rotor.amplitude"), np.linspace(0, 1, 700))
    run_sweep(Scenario(duration=1), {"tempo": [1]})  # it compiles
    tracemalloc.start()
    results = run_sweep(Scenario(duration=1), vary, workers=2).states.nbytes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < results + 4e6


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({}, "one or two"),
        ({"rotor.amplitud": [1]}, "'rotor.amplitude'"),
        ({"board.mass": [50, -1]}, "mass is -1"),
        ({"tempo": [np.nan]}, "finite"),
        ({"tempo": [1], "rotor.frequency": [1]}, "would both set"),
        ({"tempo": np.ones(4000), "duration": np.ones(4000)}, "limit of 10,000,000"),
    ],
)
def test_a_bad_grid_is_refused(vary, cause):
    with pytest.raises(InputError, match=cause):
        run_sweep(Scenario(), vary)


@pytest.mark.parametrize("second", ["", "--vary rotor.amplitude=1,1.5"])
def test_the_command_saves_and_draws_a_line_or_a_surface(command, tmp_path, second):
    first = "--vary platforms.amplitude=0:0.5:0.01 --amplitude 0,0,1.5"
    status, result, _ = command(f"snakeboard sweep {first} {second} --out a.csv --plot a.svg")
    assert (status, result["largest"]["parameters"]["platforms.amplitude"]) == (0, 0.16)
    table = read_table(tmp_path / "a.csv", {"platforms.amplitude": "rad", "x": "m"})
    assert len(table["x"]) == result["points"]
    assert table["x"].max() == pytest.approx(27.79, abs=0.005)
    assert "final x (m)" in (tmp_path / "a.svg").read_text()
