"""The published covariances, held against the errors that the simulated board truly has."""

import numpy as np
import pytest

from swinglab.snakeboard import State
from swinglab.snakeboard.estimation.covariance import EstimateSpread
from swinglab.snakeboard.model.board import Noise
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.snakeboard.simulation.covariance import OdometrySpread
from swinglab.snakeboard.simulation.engine import TWIST

HIDDEN = {"board.mass": 82.5, "ground.friction": 0.015, "servo.lag": 0.03}
NOISE = {"position": 0.01, "heading": 0.02, "speed": 0.03, "turn_rate": 0.02}


def scaled_errors(drift):
    """For the odometry and for the estimate, rows of six errors in standard deviations."""
    noise = {f"noise.{name}": value for name, value in (NOISE | {"drift": drift}).items()}
    world = SimulatorParameters().updated(HIDDEN | noise)
    loop, rows = ClosedLoop(PlannerParameters(), world), []
    odometry, estimate = OdometrySpread(world.noise), EstimateSpread()
    tick, heard = loop.tick, []
    loop.pilot.estimator.listeners.append(heard.append)

    def record(command):
        tick(command)
        truth = np.r_[loop.plant.state[:3], loop.plant._truth[TWIST]]
        stated = odometry.pose(loop.plant.state), odometry.twist
        estimate.hear(stated[0].diagonal())
        found = loop.pilot.estimator.estimate
        values = np.r_[heard[-1].pose, heard[-1].twist], np.r_[found.pose[:3], found.twist]
        variances = np.diagonal([stated, estimate.of(found)], axis1=2, axis2=3).reshape(2, 6)
        rows.append((values - truth) / np.sqrt(variances))

    loop.tick = record
    loop.run(lambda controller: controller.go_to(State(6, 3, 1)))
    return np.swapaxes(rows, 0, 1)


@pytest.mark.parametrize("drift", [0, -0.02])
def test_the_errors_are_as_large_as_is_stated(drift):
    for errors in scaled_errors(drift):
        assert ((np.abs(errors) < 3).mean(axis=0) > 0.98).all()
        sizes = np.sqrt(np.square(errors).mean(axis=0))
        assert (sizes < 1.15).all()
        assert min(np.hypot(*sizes[:2]), sizes[2]) > 0.4
        assert (sizes[3:] > 0.1).all()


def test_no_variance_is_zero_and_those_of_the_pose_only_grow():
    spread = OdometrySpread(Noise(drift=0.01))
    turns = np.linspace(0, 4 * np.pi, 200)
    circles = [spread.pose(State(3 * np.sin(a), 3 - 3 * np.cos(a), a)).diagonal() for a in turns]
    assert min(*circles[0], *spread.twist.diagonal()) >= 1e-6
    assert (np.diff(circles, axis=0) >= 0).all()
    assert np.sqrt(circles[-1][2]) == pytest.approx(0.01 * 12 * np.pi, rel=0.01)
