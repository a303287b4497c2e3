import numpy as np
import pytest

from swinglab import InfeasibleError, InputError
from swinglab.tail import Box, Branch, Drive, Floor, Scene, Tail
from swinglab.tail.simulation.engine import make_engine

ENGINES = pytest.mark.parametrize("engine", ["builtin", "mujoco"])
TABLE = Box((0.8, -0.6), size=(0.4, 0.2))


def centres(engine, seconds, *things, tail=Tail(), velocity=0.0):
    plant = make_engine(engine, tail, Scene(things), tail.hanging, 0 * tail.hanging)
    state = plant.save()
    state[2 * tail.dof + 13 + 3] = velocity
    plant.load(state, 0)
    return plant.advance(Drive.constant(0 * tail.hanging), round(seconds / plant.step)).obstacles


@ENGINES
def test_a_free_thing_falls_by_galileos_law_unless_it_is_weightless(engine):
    things = (
        Branch((0.8, 0), mass=0.1),
        Box((-0.8, 0), mass=3),
        Box((2, 0), mass=1, weightless=True),
    )
    heights = centres(engine, 0.5, *things)[-1, :, 1]
    assert heights == pytest.approx([-9.81 / 8, -9.81 / 8, 0], abs=0.003)
    level = centres(engine, 0.5, things[0], tail=Tail(plane="horizontal"))
    assert level[-1, 0, :2] == pytest.approx((0.8, 0))


@ENGINES
def test_things_come_to_rest_on_a_box_on_the_floor_and_on_each_other(engine):
    things = (
        Branch((0.8, 0), mass=0.1, radius=0.03, rim=0.1),
        Branch((1.3, 0), mass=20),
        Box((-0.8, -1.0), mass=0.5, size=(0.3, 0.2)),
        Box((-0.8, -0.5), mass=0.1),
    )
    last = centres(engine, 2.0, *things, TABLE, Floor((0, -1.5)))[-1, :4]
    assert last[:, 0] == pytest.approx([0.8, 1.3, -0.8, -0.8], abs=0.001)
    assert last[:, 1] == pytest.approx([-0.4, -1.45, -1.4, -1.25], abs=0.001)
    assert abs(last[:, 3:]).max() < 0.001


@ENGINES
def test_a_sliding_thing_stops_where_coulombs_law_says(engine):
    thing = Branch((0.65, -0.45), mass=0.1)
    path = centres(engine, 0.5, thing, TABLE, velocity=1.5)[:, 0, 0]
    assert path[-1] - path[0] == pytest.approx(1.5**2 / (2 * 0.8 * 9.81), rel=0.05)
    assert np.ptp(path[-100:]) < 1e-4


def test_a_thing_that_starts_inside_a_box_and_a_free_floor_are_refused():
    with pytest.raises(InfeasibleError, match=r"free branch is 0\.05 m inside a box"):
        Scene((Branch((0.8, -0.5), mass=0.1), TABLE)).require_fit(Tail(), Tail().hanging)
    with pytest.raises(InputError, match="floor is fixed"):
        Floor(mass=1)
