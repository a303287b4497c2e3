"""Plans, checked by shooting them on a simulated rig."""

import math

import numpy as np
import pytest

from swinglab import InfeasibleError
from swinglab.batter import Batter, BatterParameters, Simulation, SimulationParameters, State
from swinglab.batter.calibration import Calibration
from swinglab.batter.joint_log import JointLog
from swinglab.batter.knowledge import Knowledge

QUIET = SimulationParameters(noisy=False)
LONGER = {"rig.shoulder.length": 0.34, "rig.elbow.length": 0.31, "rig.elbow.centre_of_mass": 0.18}


@pytest.mark.parametrize("timing", ["rig", "computer"])
def test_the_table_covers_half_a_metre_to_one_and_a_half(timing):
    simulation = Simulation(BatterParameters(timing=timing), QUIET)
    for height in np.linspace(0.5, 1.5, 6):
        assert simulation.shoot(height).height == pytest.approx(height, abs=0.04)


def test_mujoco_lands_where_the_model_does():
    pytest.importorskip("mujoco")
    simulation = Simulation(BatterParameters(), QUIET.updated({"plant": "mujoco"}))
    for height in (0.95, 1.3):
        assert simulation.shoot(height).height == pytest.approx(height, abs=0.1)


def test_another_rig_gets_its_own_poses():
    simulation = Simulation(BatterParameters().updated(LONGER), QUIET.updated(LONGER))
    low, high = simulation.batter.reach
    for height in (max(low, 0.5), high - 0.1):
        assert simulation.shoot(height).height == pytest.approx(height, abs=0.05)
    with pytest.raises(InfeasibleError, match=f"in reach is .* to {math.floor(high * 100) / 100}"):
        simulation.batter.prepare(high + 0.01)


def test_a_pose_serves_a_target_that_is_seen_a_little_off():
    parameters = BatterParameters()
    table = Knowledge.of(parameters, Calibration.of(parameters)).tables["rig"]
    for height in np.arange(0.5, 1.5, 0.002):
        stroke = table.plan(height).stroke
        assert table.plan(height + 0.01, stroke).drop_time < table.plan(height, stroke).drop_time


def test_a_swing_that_would_coast_out_of_the_travel_is_refused():
    short = {"rig.shoulder.travel": (-1.2, 1.3), "start_poses": (0.0, 0.26)}
    with pytest.raises(InfeasibleError, match="coast would leave the joints' travel"):
        Batter(BatterParameters().updated(short))


def test_logged_swings_plan_for_motors_that_are_not_as_stated(tmp_path):
    strong = QUIET.updated({"errors.torque": (0.3, 0.3)})
    controller = BatterParameters(start_poses=(0.0, math.radians(15)))
    empty = Simulation(controller, strong.updated({"rig.drop_point": (1.5, 1.3)}))
    readings, step = [], empty.batter.step

    def record(reading):
        if empty.batter.state is State.BATTING:
            readings.append(reading)
        return step(reading)

    empty.batter.step = record
    assert not empty.shoot(1.3).contact
    JointLog.of(readings).save(tmp_path / "swing-1.csv")

    from_logs = Simulation(BatterParameters(swing_logs=str(tmp_path)), strong)
    assert from_logs.shoot(1.3).height == pytest.approx(1.3, abs=0.06)
    assert Simulation(controller, strong).shoot(1.3).height != pytest.approx(1.3, abs=0.15)


def see(simulation, height, size=0.2, seconds=0.4):
    for _ in range(round(seconds * 500)):
        simulation.batter.see_target(height, size)
        simulation.step()


def test_a_target_must_be_steady_and_plausible_and_is_frozen_at_fire():
    simulation = Simulation(BatterParameters(), QUIET)
    batter = simulation.batter
    for sighting, cause in [((None,), "no target"), ((1, 2.0), "size"), ((1, 0.2, 0.1), "steady")]:
        see(simulation, *sighting)
        with pytest.raises(InfeasibleError, match=cause):
            batter.prepare()
    see(simulation, 1.0)
    assert batter.state is State.IDLE
    pose = batter.prepare().stroke.pose
    simulation.run_until(State.WAITING_FOR_DROP)
    see(simulation, 1.05, seconds=1)
    assert batter.fire().stroke.pose == pose
    see(simulation, 0.6, seconds=3)
    assert batter.state is State.DONE
    assert simulation.rig.plant.outcome.height == pytest.approx(1.05, abs=0.04)
