"""Plans, checked by shooting them on a simulated rig."""

import math
from dataclasses import replace

import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.batter import (
    Batter,
    BatterParameters,
    Outcome,
    Simulation,
    SimulationParameters,
    State,
)
from swinglab.batter.contract import BEAM_DEBOUNCE
from swinglab.batter.estimation.belief import Belief
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.planning.plan_cache import PlanCache

QUIET = SimulationParameters(noisy=False)
LONGER = {"rig.shoulder.length": 0.34, "rig.elbow.length": 0.31, "rig.elbow.centre_of_mass": 0.18}
BEAM = {"rig.beam_drop": 0.1}
STRONG = {
    "rig.shoulder_height": 1.3, "rig.drop_point": (0.52, 1.8), "rig.target_distance": 4.0,
    "rig.shoulder.length": 0.45, "rig.elbow.length": 0.5,
    "rig.shoulder.mass": 1.5, "rig.elbow.mass": 0.7,
    "rig.shoulder.belt_ratio": 15.0, "rig.elbow.belt_ratio": 6.0,
    "rig.shoulder.current_limit": 15.0, "rig.elbow.current_limit": 12.0,
    "rig.shoulder.torque_constant": 0.1, "rig.elbow.torque_constant": 0.1,
    "rig.shoulder.rotor_inertia": 6e-5, "rig.elbow.rotor_inertia": 6e-5,
    "rig.shoulder.viscous_friction": 0.3, "rig.elbow.viscous_friction": 0.1,
    "rig.shoulder.dry_friction": 0.3, "rig.elbow.dry_friction": 0.1, "rig.elbow.thickness": 0.04,
    "rig.ball.mass": 0.145, "rig.ball.radius": 0.037, "rig.ball.restitution": 0.55,
    "rig.ball.contact_time": 0.001, "rig.ball.inertia_ratio": 0.4,
    "rig.ball.drag_coefficient": 0.35,
}  # fmt: skip


def table_of(parameters):
    return PlanCache(parameters, Belief.of_new_rig(parameters.tolerances)).table()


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


def test_mujoco_repeats_a_shot_with_a_hard_ball():
    pytest.importorskip("mujoco")
    rig = QUIET.updated(STRONG | {"plant": "mujoco"})
    simulation = Simulation(BatterParameters().updated(STRONG), rig)
    assert np.ptp([simulation.shoot(1.1).height for _ in range(6)]) < 0.03


def test_another_rig_gets_its_own_poses():
    simulation = Simulation(BatterParameters().updated(LONGER), QUIET.updated(LONGER))
    low, high = simulation.batter.reach
    for height in (max(low, 0.5), high - 0.1):
        assert simulation.shoot(height).height == pytest.approx(height, abs=0.05)
    with pytest.raises(InfeasibleError, match=f"in reach is .* to {math.floor(high * 100) / 100}"):
        simulation.batter.prepare(high + 0.01)


def test_a_pose_serves_a_target_that_is_seen_a_little_off():
    table = table_of(BatterParameters())
    for height in np.arange(0.5, 1.5, 0.002):
        stroke = table.plan(height).stroke
        assert table.plan(height + 0.01, stroke=stroke).drop_time < table.plan(height).drop_time


def test_a_swing_that_would_coast_out_of_the_travel_is_refused():
    short = {"rig.shoulder.travel": (-1.2, 1.3), "start_poses": (0.0, 0.26)}
    with pytest.raises(InfeasibleError, match="coast would leave the joints' travel"):
        Batter(BatterParameters(swing_power=1.0).updated(short))
    free = BatterParameters().updated(short)
    assert table_of(free).rows[0].stroke.power < 1


@pytest.mark.parametrize("scales_swings", [True, False])
def test_a_rig_too_strong_for_its_travel_hits_with_gentler_swings(scales_swings):
    simulation = Simulation(
        BatterParameters(heights=(0.7, 1.7), swing_method="full_torque").updated(STRONG),
        QUIET.updated(STRONG),
    )
    simulation.rig.status = replace(simulation.rig.status, scales_swings=scales_swings)
    currents = []
    simulation.watch = lambda: currents.append(np.abs(simulation.rig.plant.currents))
    simulation.step()
    for height in (0.8, 1.6):
        assert simulation.shoot(height).height == pytest.approx(height, abs=0.06)
    shot = simulation.batter.shots[-1]
    assert shot.timing == ("rig" if scales_swings else "computer")
    assert shot.plan.stroke.power == 0.7
    assert np.max(currents, axis=0) == pytest.approx((0.7 * 15, 0.7 * 12))


def test_a_beam_makes_a_late_gate_harmless():
    late = QUIET.updated(BEAM | {"errors.release_delay": 0.04})
    simulation = Simulation(BatterParameters().updated(BEAM), late)
    for height in (0.5, 1.0, 1.5):
        assert simulation.shoot(height).height == pytest.approx(height, abs=0.03)
    assert simulation.batter.shots[-1].timing == "beam"
    without = Simulation(BatterParameters().updated(BEAM), late.updated({"rig.beam_drop": 0.0}))
    assert without.shoot(1.0).height != pytest.approx(1.0, abs=0.15)
    assert without.batter.shots[-1].timing == "rig"


def test_no_plan_asks_for_a_swing_before_the_beam_is_debounced():
    low = BatterParameters().updated({"rig.beam_drop": 0.2})
    table = table_of(low)
    assert table.plan(table.ranges()[-1][1]).delay == pytest.approx(BEAM_DEBOUNCE)


def test_a_ball_that_misses_the_beams_time_gets_no_swing():
    stuck = QUIET.updated(BEAM | {"errors.release_delay": 0.9})
    simulation = Simulation(BatterParameters().updated(BEAM), stuck)
    currents = []
    simulation.watch = lambda: currents.append(max(np.abs(simulation.rig.plant.currents)))
    with pytest.raises(InfeasibleError, match="the beam saw no ball pass"):
        simulation.shoot(1.0)
    for _ in range(250):
        simulation.step()
    assert max(currents) <= 0.4 * 5
    assert currents[-1] < 1e-6
    with pytest.raises(InfeasibleError, match="no full swing"):
        simulation.batter.report_hit(Outcome(height=1.0))


def log_a_swing(controller, rig, folder):
    empty = Simulation(controller, rig.updated({"rig.drop_point": (1.5, 1.3)}))
    readings, step = [], empty.batter.step

    def record(reading):
        if empty.batter.state is State.BATTING:
            readings.append(reading)
        return step(reading)

    empty.batter.step = record
    assert not empty.shoot(1.3).contact
    JointLog.of(readings).save(folder / "swing-1.csv")


def test_the_log_of_a_corrected_swing_is_refused(tmp_path):
    log_a_swing(BatterParameters(), QUIET, tmp_path)
    with pytest.raises(InputError, match="log swings with swing_method set to full_torque"):
        Simulation(BatterParameters(swing_logs=str(tmp_path)), QUIET)


def test_logged_swings_plan_for_motors_that_are_not_as_stated(tmp_path):
    strong = QUIET.updated({"errors.torque": (0.3, 0.3)})
    controller = BatterParameters(start_poses=(0.0, math.radians(15)), swing_method="full_torque")
    log_a_swing(controller, strong, tmp_path)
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
