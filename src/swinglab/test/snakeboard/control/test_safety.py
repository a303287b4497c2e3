"""What keeps the board from running away: the braking, the loop's delay, the guard, the lookout."""

import copy
from collections import deque

import numpy as np
import pytest

from swinglab.arbitration.results import Code, Result
from swinglab.errors import InfeasibleError
from swinglab.snakeboard import (
    Board,
    GaveUpError,
    Ground,
    Limits,
    Map,
    Noise,
    PlannerParameters,
    Servo,
    SimulatorParameters,
    State,
)
from swinglab.snakeboard.control.gaits.gait_stream import GaitStream
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.references import Velocity
from swinglab.snakeboard.control.safety.delay import LoopDelay
from swinglab.snakeboard.control.safety.lookout import Lookout
from swinglab.snakeboard.maps.occupancy import with_disc
from swinglab.snakeboard.settings import GeneratorParameters
from swinglab.snakeboard.simulation.closed_loop import ClosedLoop
from swinglab.trajectory import Trajectory

RADIUS, FAR_CORNER = Board().footprint, State(7.3, 3.3)
EXACT = SimulatorParameters(rate=20)
UNKNOWN = SimulatorParameters(
    board=Board(mass=82),
    ground=Ground(0.015),
    servo=Servo(0.03),
    noise=Noise(position=0.01, heading=0.01, speed=0.02, turn_rate=0.02),
    rate=20,
)


class Loop(ClosedLoop):
    """Commands and readings can be late, and `change(loop)` is called before each tick."""

    def __init__(self, world, floor=None, late=(0, 0), change=bool, planner=PlannerParameters()):
        self.late, self.change, self.odometry = late, change, lambda odometry: odometry
        self._commands, self._readings = deque(), deque()
        super().__init__(planner, world, floor)

    def tick(self, command):
        self.change(self)
        self._commands.append((self.plant.time + self.late[0], command))
        arrived = [each for each in self._due(self._commands) if each]
        is_current = arrived and arrived[-1].trajectory.end > self.plant.time + 1e-6
        super().tick(arrived[-1] if is_current else None)

    def _sense(self):
        self._readings.append((self.plant.time + self.late[1], self.plant.read()))
        for reading in self._due(self._readings):
            self.pilot.estimator.hear(reading._replace(odometry=self.odometry(reading.odometry)))

    def _due(self, queue):
        while queue and queue[0][0] <= self.plant.time + 1e-9:
            yield queue.popleft()[1]

    def go_to(self, goal):
        return self.run(lambda controller: controller.go_to(goal), until=60)

    def cruise(self, speed, until):
        velocity = Velocity(self.pilot.scale, self.pilot.thrust, 1.8)
        velocity.speed = speed
        return self.run(lambda controller: controller.cruise(velocity), until=until)


def room(floor, ride):
    return floor.clearance(np.c_[ride.x, ride.y])


def hall(wall_at=None, value=100, gap=0.0):
    """A floor from (-2, -3) to (14, 3), perhaps with a thin wall across it, and a gap in that."""
    cells = np.zeros((120, 320))
    if wall_at:
        rows = np.abs(np.arange(120) - 59.5) > 10 * gap
        cells[rows, round(20 * (wall_at + 2)) : round(20 * (wall_at + 2)) + 3] = value
    return Map(cells, 0.05, State(-2, -3))


@pytest.mark.slow
@pytest.mark.parametrize("world", [EXACT, UNKNOWN], ids=["exact", "unknown"])
def test_every_command_ends_at_rest_clear_of_the_map(yard, world):
    last_rides = []

    def die(loop):
        if round(20 * loop.plant.time) % 10 == 5:
            plant = copy.deepcopy(loop.plant)
            last_rides.append(plant.ride(plant.time + np.linspace(0, 8, 161)))

    loop = Loop(world, yard, change=die)
    assert loop.go_to(FAR_CORNER).done
    assert loop.ride.duration < 15
    assert max(ride.speed[0] for ride in last_rides) > 1.5
    assert min(room(yard, ride).min() for ride in last_rides) >= RADIUS
    assert max(ride.speed[-1] for ride in last_rides) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize(("time", "gap"), [(2.5, 2.3), (3.5, 2.0)])
def test_a_late_obstacle_is_avoided_and_no_narrow_gap_is_forced(yard, time, gap):
    def block(loop):
        if loop.plant.time >= time and loop.pilot.floor is yard:
            ahead = controller.plan.states(np.arange(time, time + 4, 0.02))[:, :2]
            place = ahead[np.argmax(np.hypot(*(ahead - loop.plant.state[:2]).T) > gap + 0.3)]
            loop.pilot.map = with_disc(yard, place, 0.3)

    def job(each):
        nonlocal controller
        (controller := each).go_to(FAR_CORNER)

    loop, controller, problem = Loop(EXACT, yard, change=block), None, ""
    try:
        loop.run(job, until=time + 6)
    except GaveUpError as error:
        problem = str(error)
    assert loop.pilot.floor is not yard
    assert problem == "" or "route is blocked" in problem
    assert room(loop.pilot.floor, loop.ride).min() >= RADIUS


@pytest.mark.slow
@pytest.mark.parametrize("gap", [0.0, 0.5])
def test_a_contact_that_cannot_be_avoided_is_braked_and_fails_the_goal(gap):
    def block(loop):
        if loop.plant.state.x >= 5.0 and not speeds:
            speeds.append(loop.ride.speed[-1])
            loop.pilot.map = hall(loop.plant.state.x + 1.6, gap=gap)

    loop, speeds = Loop(EXACT, hall(), change=block), []
    with pytest.raises(GaveUpError, match=r"touched an obstacle near \(6\.\d, "):
        loop.go_to(State(12))
    touching = room(loop.pilot.floor, loop.ride) < RADIUS
    assert loop.ride.speed[touching].max() < speeds[0]
    assert loop.ride.x.max() < 6.5
    assert loop.ride.speed[-1] < 0.005


@pytest.mark.parametrize(("value", "words"), [(100, "an obstacle"), (-1, "unknown cells")])
def test_a_stream_is_held_back_by_the_map_and_says_by_what(value, words):
    loop = Loop(EXACT.updated({"rate": 10}), hall(2.5, value))
    assert loop.cruise(0.5, until=0.5).hindrance == ""
    assert words in loop.cruise(0.5, until=6).hindrance
    assert room(loop.pilot.floor, loop.ride).min() >= RADIUS


@pytest.mark.slow
@pytest.mark.parametrize("late", [(0.8, 0), (0, 0.6)], ids=["commands", "states"])
def test_a_long_delay_is_measured_and_the_board_arrives_slowly(yard, late):
    reports = set()
    loop = Loop(UNKNOWN, yard, late, lambda loop: reports.add(loop.pilot.tracker.delay.report))
    assert loop.go_to(goal := State(3.4, 2.5, -1)).done
    assert loop.plant.state[:2] == pytest.approx(goal[:2], abs=0.05)
    assert loop.ride.speed.max() < 1.1
    assert room(yard, loop.ride).min() >= RADIUS
    assert any("s late, as on a slow computer" in report for report in reports)


@pytest.mark.slow
def test_a_delay_that_is_too_long_is_named_and_the_board_is_braked(yard):
    loop = Loop(UNKNOWN, yard, late=(1.5, 0))
    with pytest.raises(GaveUpError, match="late, as on a slow computer") as caught:
        loop.go_to(FAR_CORNER)
    assert "floor" not in str(caught.value)
    assert loop.ride.duration < 15
    assert loop.ride.speed[-1] < 0.01
    assert room(yard, loop.ride).min() >= RADIUS


@pytest.mark.slow
@pytest.mark.parametrize("stall_at", [2.0, 6.0])
def test_a_command_that_a_stall_has_made_late_is_not_sent(yard, stall_at):
    class StalledLoop(Loop):
        def tick(self, command):
            if command and self.plant.time >= stall_at:
                self.wait(1.8)
                if self.pilot.tracker.withdraw_if_late(1.8):
                    command = None
            super().tick(command)

    loop = StalledLoop(UNKNOWN, yard)
    with pytest.raises(GaveUpError, match=r"^the computer or its link is too slow[^,]*$"):
        loop.go_to(FAR_CORNER)
    assert loop.ride.speed[-1] < 0.01
    assert room(yard, loop.ride).min() >= RADIUS


def test_a_reset_forgets_the_servos_lag_with_all_else_that_was_learned():
    loop = Loop(UNKNOWN)
    loop.cruise(0.5, until=3)
    assert loop.pilot.tracker.lag == pytest.approx(0.03, abs=0.01)
    loop.pilot.forget()
    assert loop.pilot.tracker.lag == 0


class SlowStart(Loop):
    """Until the time `busy_until`, each command takes 1.6 s to make."""

    def tick(self, command):
        if command and self.plant.time < self.busy_until:
            self.wait(1.6)
        super().tick(command)


def test_a_board_that_stands_waits_out_a_moment_of_load_and_then_arrives():
    loop = SlowStart(UNKNOWN)
    loop.busy_until = 0.5
    assert loop.go_to(State(1)).done
    assert loop.plant.state[:2] == pytest.approx((1, 0), abs=0.05)
    assert loop.ride.speed[loop.ride.times < 3.5].max() == 0


def test_a_board_that_stands_waits_no_longer_than_15_s_and_names_the_computer():
    def never_catch_up(loop):
        delay = loop.pilot.tracker.delay
        delay.note_command(loop.plant.time - 1.6, Trajectory.holding(np.zeros(3)))

    loop = Loop(UNKNOWN, change=never_catch_up)
    with pytest.raises(GaveUpError, match=r"^the computer or its link is too slow[^,]*$"):
        loop.go_to(State(1))
    assert 15 < loop.ride.duration < 22
    assert loop.ride.speed.max() == 0


@pytest.mark.parametrize(
    ("age", "busy", "seconds", "too_long"),
    [(0, 0.02, 0.02, False), (0.5, 0.1, 0.6, False), (0, 1.4, 1.4, True), (99, 0.02, 0.02, False)],
)
def test_the_turnaround_is_a_state_s_age_and_its_command_s_making(age, busy, seconds, too_long):
    delay = LoopDelay(1.0)
    delay.age = age
    delay.note_command(5.0, Trajectory.holding(np.zeros(3)))
    delay.note_state(5.0 + busy)
    assert (delay.seconds, delay.too_long) == (pytest.approx(seconds), too_long)
    assert ("too slow" in delay.report, delay.speed_share < 0.6) == (seconds > 0.5,) * 2
    assert delay.allowance == pytest.approx(seconds + 0.3 * (seconds > 0.5))
    delay.age = 0
    delay.note_state(9.0)
    assert (delay.seconds, delay.report, delay.speed_share) == (0, "", 1)


@pytest.mark.parametrize("offset", [0.0, 0.6, -40.0], ids=["prompt", "slow link", "other clock"])
def test_joint_states_that_waited_out_a_stall_are_told_from_new_ones(offset):
    delay = LoopDelay(1.0)
    delay.age = offset
    assert not delay.has_waited(5.0)
    delay.note_stall(7.0 + offset)
    assert [delay.has_waited(time) for time in (5.1, 6.7, 6.9, 7.1)] == [True, True, False, False]


def test_without_odometry_the_board_brakes_within_a_second(yard):
    def go_blind(loop):
        if loop.plant.time > 3.5:
            loop.odometry = lambda odometry: []

    loop = Loop(UNKNOWN, yard, change=go_blind)
    with pytest.raises(GaveUpError, match=r"odometry is 0\.\d s old.* rest is unconfirmed"):
        loop.go_to(FAR_CORNER)
    ride = loop.ride
    after = ride.times > 3.5
    assert np.abs(np.diff((ride.x + 1j * ride.y)[after])).sum() < 5.5
    assert ride.speed[after][0] > 1.5
    assert ride.speed[-1] < 0.03
    assert room(yard, ride).min() >= RADIUS


def test_after_a_jump_the_board_brakes_clear_of_the_real_walls(yard):
    def jump(loop):
        if loop.plant.time > 3.5:
            loop.odometry = lambda poses: [o._replace(pose=o.pose + np.eye(3)[1]) for o in poses]

    loop = Loop(UNKNOWN, yard, change=jump)
    with pytest.raises(GaveUpError, match=r"^the odometry jumped by [^,]*$") as caught:
        loop.go_to(FAR_CORNER)
    assert Result.of(caught.value.__context__).code is Code.UNAVAILABLE
    assert loop.ride.speed[-1] < 0.01
    assert room(yard, loop.ride).min() >= RADIUS


def test_a_board_that_is_measured_too_fast_is_braked_whatever_the_model_says():
    def double(odometry):
        """Past 5 m, the poses move twice as fast as the model has learned that they do."""
        return [
            each._replace(pose=each.pose + np.eye(3)[0] * max(each.pose[0] - 5, 0), twist=None)
            for each in odometry
        ]

    loop = Loop(UNKNOWN, planner=PlannerParameters(limits=Limits(speed=0.8)))
    loop.odometry = double
    with pytest.raises(GaveUpError, match=r"measured at .* past limits.speed of 0\.8"):
        loop.go_to(State(15))
    assert loop.ride.speed.max() < 1
    assert loop.ride.speed[-1] < 0.02


@pytest.mark.slow
def test_a_board_that_keeps_getting_further_away_is_braked_and_the_floor_is_not_blamed():
    def mirrored(odometry):
        return [each._replace(pose=each.pose * (-1, -1, 1), twist=None) for each in odometry]

    loop = Loop(UNKNOWN)
    loop.odometry = mirrored
    with pytest.raises(GaveUpError, match=r"further from the goal.*the cause is unknown"):
        loop.go_to(State(4))
    assert np.hypot(loop.ride.x, loop.ride.y).max() < 6
    left_at = loop.plant.state
    loop.wait(5)
    assert loop.plant.state[:2] == pytest.approx(left_at[:2], abs=0.2)


@pytest.mark.parametrize(
    ("floor", "limit", "reason"),
    [(hall(4.0), 2.0, r"heading for an obstacle near \(4\.0, "), (None, 0.3, "past limits.speed")],
    ids=["wall", "speed"],
)
def test_a_gait_is_braked_before_a_wall_and_past_the_speed_limit(floor, limit, reason):
    loop = Loop(EXACT, floor, planner=PlannerParameters(limits=Limits(speed=limit)))
    gait, lookout = GaitStream(GeneratorParameters(mode="resonance")), Lookout(loop.pilot)

    def play():
        while loop.plant.time < 30:
            if command := gait.step(*loop.plant.read().joints, (0.0, State())):
                loop.pilot.tracker.assume(command.trajectory)
            lookout.step()
            loop.tick(command)

    with pytest.raises(InfeasibleError, match=reason):
        play()
    assert loop.ride.x[-1] > 0.5
    loop.run(GoalController.stop)
    assert loop.ride.speed[-1] < 0.005
    assert room(floor, loop.ride).min() >= RADIUS if floor else loop.ride.speed.max() < 0.65
