"""The corrected swing, on rigs whose motors are not as they are believed to be."""

from dataclasses import replace

import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.batter import BatterParameters, Simulation, SimulationParameters, State
from swinglab.batter.contract import Swing
from swinglab.batter.model.rig import Belts

QUIET = SimulationParameters(noisy=False)


def first_miss(method, errors, plant="builtin"):
    rig = QUIET.updated({f"errors.{name}": value for name, value in errors.items()})
    simulation = Simulation(BatterParameters(swing_method=method), replace(rig, plant=plant))
    return simulation.shoot(1.1).height - 1.1


@pytest.mark.parametrize("plant", ["builtin", "mujoco"])
def test_a_correction_undoes_most_of_what_unknown_motors_do(plant):
    def worst(method):
        torques = [(0.0, 0.0), (-0.08, -0.08), (0.08, 0.08), (-0.08, 0.04)]
        usual, *misses = (first_miss(method, {"torque": each}, plant) for each in torques)
        return max(abs(miss - usual) for miss in misses)

    assert worst("corrected") < min(0.035, worst("full_torque") / 3)


@pytest.mark.parametrize("torque", [-0.25, 0.25])
def test_the_current_stays_within_its_reserve(torque):
    rig = SimulationParameters().updated({"errors.torque": (torque, torque)})
    simulation, currents = Simulation(BatterParameters(), rig), []
    simulation.watch = lambda: currents.append(np.abs(simulation.rig.plant.currents) / (4, 5))
    simulation.batter.prepare(1.1)
    simulation.run_until(State.WAITING_FOR_DROP)
    simulation.batter.fire()
    while simulation.batter.state not in (State.DONE, State.FAULT):
        simulation.step()
    shares = np.array(currents)
    swing = shares[np.argmax(shares.min(axis=1) > 0.89) :][:100]
    assert (swing.max() if torque < 0 else swing.min()) == pytest.approx(
        0.9 - 0.4 * torque, abs=0.01
    )
    assert 0.8 - 1e-9 <= swing.min() <= shares.max() <= 1 + 1e-9


def test_a_rig_that_cannot_correct_gets_the_full_torque_swing():
    simulation = Simulation(BatterParameters(), QUIET)
    simulation.rig.status = replace(simulation.rig.status, corrects_swings=False)
    simulation.step()
    assert simulation.shoot(1.1).height == pytest.approx(1.1, abs=0.03)
    stroke = simulation.batter.plan.stroke
    assert (stroke.power, stroke.correction) == (1.0, None)


def test_a_rig_that_stops_correcting_after_the_plan_drops_no_ball():
    simulation = Simulation(BatterParameters(), QUIET)
    simulation.batter.prepare(1.1)
    simulation.run_until(State.WAITING_FOR_DROP)
    simulation.batter.fire()
    simulation.rig.status = replace(simulation.rig.status, corrects_swings=False)
    with pytest.raises(InfeasibleError, match="planned for a rig that corrects its swing"):
        simulation.run_until(State.DONE)
    assert simulation.rig.plant.drops == 0


@pytest.mark.parametrize(
    "spoiled",
    [{"room": 0.2}, {"room": -0.1}, {"gains": (np.nan,) * 5}, {"path": (0.0,)}, {"duration": 0.0}],
)
def test_a_correction_that_could_pass_a_limit_makes_the_swing_invalid(spoiled):
    stroke = Simulation(BatterParameters(), QUIET).batter.prepare(1.1).stroke
    swing = Swing(1, 0.2, (1, 1), (0.8, 1.0), 0.6, stroke.power, correction=stroke.correction)
    assert swing.is_valid
    assert not replace(swing, correction=stroke.correction._replace(**spoiled)).is_valid


def test_one_plan_serves_each_distance():
    simulation = Simulation(BatterParameters(), QUIET)
    for distance, height in [(1.5, 0.6), (1.5, 1.4), (2.4, 1.0), (3.0, 0.6), (3.0, 1.4)]:
        assert simulation.shoot(height, distance).height == pytest.approx(height, abs=0.04)
        assert simulation.rig.plant.ball[0] == distance
    with pytest.raises(InfeasibleError, match=r"at a distance of 12\.00 m: in reach is no height"):
        simulation.shoot(1.0, 12.0)
    for distance in (0.3, -2.0, np.nan, 21.0):
        with pytest.raises(InputError, match="distance"):
            simulation.shoot(1.0, distance)


def test_belts_give_way_by_their_stretch_and_their_play():
    plant = Simulation(
        BatterParameters(), replace(QUIET, plant="mujoco", belts=Belts(0.02, 0.01))
    ).rig.plant
    plant.command((0.4, 0.0))
    for _ in range(1500):
        plant.advance(0.005)
    angles = plant._engine._data.qpos
    assert angles[5] - angles[0] == pytest.approx(0.02 * 0.4 / 4 + 0.01 / 2, abs=5e-4)
    with pytest.raises(InputError, match="need the plant mujoco"):
        replace(QUIET, belts=Belts(0.02, 0.01))
