"""The three plants give the same meaning to the interface in `swinglab.simulation.plant`."""

from operator import attrgetter, itemgetter

import numpy as np
import pytest

from swinglab import Trajectory, batter, tail
from swinglab.batter.simulation.plant import Plant as BatterPlant
from swinglab.simulation.plant import Plant
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.plant import Plant as BoardPlant
from swinglab.tail.simulation.plant import Plant as TailPlant

ROBOTS = {
    "snakeboard": (
        lambda: BoardPlant(SimulatorParameters()),
        Command(Trajectory.holding([0.3, -0.3, 0.5], 1.0)),
        attrgetter("joints.angles"),
    ),
    "tail": (
        lambda: TailPlant(tail.SimulatorParameters()),
        Trajectory.holding(tail.Tail().hanging + 0.3, 1.0),
        itemgetter(0),
    ),
    "batter": (
        lambda: BatterPlant(batter.SimulationParameters(noisy=False)),
        (1.0, 0.5),
        attrgetter("angles"),
    ),
}
"""How to make each plant without noise, a command that moves it, and the angles in its reading."""


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_plant_keeps_to_the_interface(robot):
    make, command, angles_in = ROBOTS[robot]
    plant, in_pieces = make(), make()
    assert isinstance(plant, Plant)

    def angles(of=plant):
        return np.array(angles_in(of.read()))

    rest = angles()
    for each in (plant, in_pieces):
        each.advance(2.0)
        each.command(command)
    for seconds in (0.0, -1.0):
        plant.advance(seconds)
    assert plant.time == pytest.approx(2.0)
    assert angles() == pytest.approx(rest, abs=1e-9), "it moved before any time had passed"

    plant.advance(0.6)
    for _ in range(6):
        in_pieces.advance(0.1)
    assert abs(angles() - rest).max() > 0.05
    assert angles(in_pieces) == pytest.approx(angles(), abs=1e-6)

    plant.reset()
    assert (plant.time, in_pieces.time) == pytest.approx((2.6, 2.6))
    assert angles() == pytest.approx(rest, abs=1e-9)
    plant.advance(12.0)
    assert plant.time == pytest.approx(14.6)
    assert angles() == pytest.approx(rest, abs=1e-9), "the command outlasted the reset"
