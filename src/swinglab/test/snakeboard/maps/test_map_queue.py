import numpy as np
import pytest

from swinglab.snakeboard.maps.map_queue import PATIENCE, MapQueue

TICK = 0.01


def play(arrivals, preparation, ticks):
    """Maps are named by their ticks. Returns when each was ready, and the ticks of waiting."""
    tick, ready, waits, work = 0, {}, [], None
    queue = MapQueue(lambda: tick * TICK)
    for tick in range(ticks):
        if work and tick == work[1]:
            queue.finish()
            ready[work[0]], work = tick, None
        if tick in arrivals:
            queue.put(tick)
        if (floor := queue.begin()) is not None:
            work = floor, tick + preparation
        waits += [tick] * queue.worth_waiting
    return ready, waits


@pytest.mark.parametrize(("period", "preparation"), [(5, 30), (30, 30), (31, 30), (20, 300)])
def test_a_stream_of_maps_is_used_and_holds_a_goal_back_only_at_first(period, preparation):
    ready, waits = play(range(0, 1000, period), preparation, 2000)
    assert max(when - floor for floor, when in ready.items()) <= 2 * preparation
    assert np.diff(list(ready.values())).max() <= max(period, preparation)
    assert max(ready) == max(range(0, 1000, period))
    assert max(waits) < max(PATIENCE / TICK, preparation)


def test_a_goal_waits_for_the_last_of_a_few_maps_and_again_for_a_later_one():
    ready, waits = play({0, 1, 2, 500}, 30, 600)
    assert ready == {0: 30, 2: 60, 500: 530}
    assert waits == [*range(60), *range(500, 530)]
