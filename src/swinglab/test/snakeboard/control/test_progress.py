"""The way that is left along a route, and whether a board may ride on the scans that it has."""

import numpy as np
import pytest

from swinglab.snakeboard.control.progress import RouteProgress
from swinglab.snakeboard.control.safety.scan_watch import ScanWatch
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop


@pytest.mark.parametrize("step", [0.1, 1.5])
def test_a_weaving_board_is_followed_along_a_route_that_crosses_and_retraces_itself(step):
    route = np.array([(0, 0), (6, 0), (6, 3), (3, 3), (3, -3), (3, 3)], float)
    marks, progress = [0, 6, 9, 12, 18, 24], RouteProgress(route, reach=1.0)
    for along in np.arange(0, 24, step):
        place = [np.interp(along, marks, axis) + 0.15 * np.sin(3 * along) for axis in route.T]
        assert progress.remaining(tuple(place)) == pytest.approx(24 - along, abs=0.7)
    assert progress.remaining((3, 3)) == pytest.approx(0, abs=0.02)


def test_the_way_to_a_route_counts_even_if_the_route_has_no_length():
    assert RouteProgress(np.array([(2.0, 0), (5, 0)]), 1.0).remaining((0, 0)) == pytest.approx(5)
    assert RouteProgress(np.ones((2, 2)), 1.0).remaining((4, 5)) == pytest.approx(5)


class Rig:
    """A standing board, whose scans can be passed on, refused or dropped."""

    def __init__(self):
        world = SimulatorParameters().updated({"lidar.enabled": True, "lidar.beams": 90})
        self.loop = loop = ClosedLoop(PlannerParameters(), world)
        loop.pilot.forget()
        self.watch = ScanWatch(loop.pilot, "scan", 1.0, lambda: loop.plant.time)
        self._hear_scan = loop.pilot.hear_scan

    def use(self, scan):
        self._hear_scan(scan)
        self.watch.hear()

    def refuse(self, scan):
        self.watch.refuse("it is bent")

    def wait(self, seconds, on_scan=bool):
        self.loop.pilot.hear_scan = on_scan
        for _ in range(round(10 * seconds)):
            self.loop.wait(0.1)
            self.watch.tick()


def test_a_lidar_is_needed_only_once_it_is_expected_and_is_then_given_time_to_start():
    watch = (rig := Rig()).watch
    rig.wait(1.5)
    assert (watch.problem, watch.worth_waiting) == ("", False)
    watch.is_expected = True
    rig.wait(0.5)
    assert (watch.worth_waiting, watch.fault) == (True, "")
    assert "no usable scan" in watch.problem
    rig.wait(0.7)
    assert (watch.worth_waiting, watch.fault) == (False, watch.problem)
    rig.wait(0.2, rig.use)
    assert watch.is_flowing


def test_one_bad_scan_is_borne_but_not_a_run_of_them_or_a_silence():
    watch = (rig := Rig()).watch
    rig.wait(0.2, rig.refuse)
    assert watch.worth_waiting
    assert watch.fault == "the messages on scan cannot be used: it is bent"
    rig.wait(0.3, rig.use)
    rig.wait(0.1, rig.refuse)
    assert not watch.problem
    rig.wait(0.4, rig.refuse)
    assert "it is bent" in watch.fault
    rig.wait(0.2, rig.use)
    rig.wait(1.2)
    assert "no usable scan for over 1 s" in watch.problem
    rig.loop.pilot.forget()  # A reset does not make the lidar unneeded.
    rig.wait(1.5)
    assert "no usable scan has come" in watch.fault
