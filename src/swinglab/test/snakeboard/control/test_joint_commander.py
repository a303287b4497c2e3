"""The gait generator's decisions, on the simulated board and a fake clock."""

import numpy as np
import pytest

from swinglab.arbitration.arbiter import Arbiter, State
from swinglab.arbitration.results import CancelledError, Code, Result, UnavailableError
from swinglab.errors import InfeasibleError, InputError
from swinglab.snakeboard import Ride, SimulatorParameters
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.joint_commander import JointCommander
from swinglab.snakeboard.settings import GeneratorParameters
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.trajectory import Trajectory

TICK = 0.05


class Board:
    def __init__(self):
        self.plant, self.sent, self.rides = Plant(SimulatorParameters()), [], []
        self.arbiter = Arbiter("generator", self.now, on_event=lambda *e: self.joints.on_event(*e))
        self.joints = JointCommander(
            GeneratorParameters(), self.arbiter, self.now, lambda at, age: at + age, self.send
        )
        self.run(TICK)

    def now(self):
        return self.plant.time

    def send(self, command):
        self.sent.append(command)
        self.plant.command(command)

    def run(self, seconds, heard=True, running=True):
        for _ in range(round(seconds / TICK)):
            self.rides.append(self.plant.ride(self.plant.time + np.linspace(0, TICK, 6)))
            if running:
                self.arbiter.tick()
                self.joints.tick()
            if running and heard:
                self.joints.hear_joints(self.plant.read().joints)

    def play(self, mode):
        self.joints.play(GeneratorParameters(mode=mode))

    def swing(self):
        self.play("resonance")
        self.run(2.5)
        assert not self.is_still

    def to(self, rotor, within=1.0):
        return Command(Trajectory.holding([0, 0, rotor], self.now() + within), stamped=True)

    def move(self, rotor, within=1.0, braking=False, turn=None):
        turn = turn or self.joints.handover.turn
        self.joints.hear_move(turn, "move", braking, self.to(rotor, within))

    @property
    def rotor(self):
        return self.plant.read().joints.angles[2]

    @property
    def is_still(self):
        return not self.plant.read().joints.rates.any()

    @property
    def fastest(self):
        ride = Ride.joined(self.rides)
        return (np.abs(np.diff(ride.angles, axis=0)).max(axis=1) / np.diff(ride.times)).max()


@pytest.fixture
def board():
    return Board()


def test_among_obstacles_a_trajectory_is_left_to_the_planner_or_refused(board):
    joints = board.joints
    assert joints.takes_trajectories(has_planner=False)
    joints.hear_trajectory(board.to(1.5, within=5))
    board.run(1)
    joints.hear_guard(True)
    board.run(1)
    assert board.is_still
    assert board.rotor < 0.5
    assert not joints.takes_trajectories(has_planner=True)
    with pytest.raises(UnavailableError, match="motion_planner is not there"):
        joints.takes_trajectories(has_planner=False)
    joints.hear_guard(False)
    with pytest.raises(UnavailableError, match="has lost its map"):
        joints.takes_trajectories(has_planner=True)


def test_with_a_map_file_no_trajectory_is_played_before_the_planner_has_started(board):
    settings = GeneratorParameters(map="yard.yaml")
    joints = JointCommander(settings, board.arbiter, board.now, min, board.send)
    with pytest.raises(UnavailableError, match="motion_planner is not there"):
        joints.takes_trajectories(has_planner=False)


def test_among_obstacles_a_gait_does_not_cut_a_braking_short(board):
    board.joints.hear_guard(True)
    board.move(1, braking=True)
    with pytest.raises(InfeasibleError, match="braking among obstacles"):
        board.play("resonance")
    board.joints.hear_move(board.joints.handover.turn, "", False, None)
    board.run(1.5)
    assert board.rotor == pytest.approx(1)
    board.swing()


def test_a_stop_halts_a_gait_and_lets_only_braking_through_until_resume(board):
    board.swing()
    board.arbiter.stop("Stop")
    board.run(1)
    assert (board.is_still, board.joints.mode) == (True, "stop")
    held = board.rotor
    with pytest.raises(CancelledError, match="until `resume`"):
        board.play("resonance")
    with pytest.raises(CancelledError, match="until `resume`"):
        board.joints.hear_trajectory(board.to(-1))
    board.move(-1)
    assert "until `resume`" in board.joints.handover.cause.message
    board.run(2)
    assert (board.rotor, board.joints.mode) == (held, "stop")

    board.move(0.2, braking=True)
    board.run(1.5)
    assert (board.rotor, board.arbiter.state) == (pytest.approx(0.2), State.STOPPED)
    board.joints.hear_move(board.joints.handover.turn, "", False, None)
    board.arbiter.resume()
    board.run(2)
    assert (board.rotor, board.arbiter.state) == (pytest.approx(0.2), State.IDLE)
    board.swing()


@pytest.mark.parametrize("latched", [False, True])
def test_neither_a_stop_nor_the_mode_stop_ends_braking(board, latched):
    board.move(1, braking=True)
    board.run(0.3)
    if latched:
        board.arbiter.stop("Stop")
        assert board.joints.handover.brake
    board.play("stop")
    board.run(1)
    assert board.rotor == pytest.approx(1)


LOSSES = {
    "the planner's death": lambda board: board.joints.lose_planner(),
    "a stop": lambda board: board.arbiter.stop("Stop"),
    "a stall": lambda board: board.arbiter.fault(Result(Code.UNAVAILABLE, "a stall")),
    "silence": lambda board: board.joints.lose_joints("silence"),
    "the move's end": lambda board: board.joints.hear_move(
        board.joints.handover.turn, "", False, None
    ),
    "a shutdown": lambda board: board.joints.shut_down(),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_nothing_cuts_off_the_braking_that_ends_the_planner_s_command(board, loss):
    board.move(1, within=2)
    board.run(0.5)
    LOSSES[loss](board)
    board.run(2)
    assert (board.rotor, board.arbiter.commander) == (pytest.approx(1), None)


def test_a_gait_ends_when_the_planner_that_watches_it_dies(board):
    board.swing()
    board.joints.lose_lookout("motion_planner is dead")
    board.run(1)
    assert (board.is_still, board.joints.mode) == (True, "stop")


INTERRUPTIONS = {
    "gait": lambda board: (board.play("resonance"), board.play("stop")),
    "mode stop": lambda board: board.play("stop"),
    "stop": lambda board: (board.arbiter.stop("Stop"), board.arbiter.resume()),
    "reset": lambda board: board.joints.reset(Result(Code.CANCELLED, "reset")),
    "trajectory": lambda board: board.joints.hear_trajectory(board.to(0)),
    "silence": lambda board: board.joints.lose_joints("silence"),
}


@pytest.mark.parametrize("braking", [False, True])
@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_a_command_from_before_an_interruption_is_dropped(board, interruption, braking):
    turn = board.joints.handover.turn
    INTERRUPTIONS[interruption](board)
    board.move(1, braking=braking, turn=turn)
    board.run(2)
    assert board.rotor == 0
    board.move(-0.5, braking=braking)
    board.run(2)
    assert board.rotor == pytest.approx(-0.5)


def test_a_new_generator_does_not_take_up_a_move_that_another_began(board):
    board.move(1, turn=Board().joints.handover.turn)
    assert not board.sent


def test_a_gait_and_a_move_replace_each_other(board):
    board.move(1, within=9)
    assert board.joints.mode == "plan"
    board.swing()
    _, cause, brake = board.joints.handover
    assert (cause, brake) == ((Code.REPLACED, "gait_generator's mode became resonance"), False)
    board.move(0.3)
    board.run(3)
    assert (board.rotor, board.joints.playing.mode) == (pytest.approx(0.3), "stop")


def test_a_stream_of_trajectories_must_pause_after_the_mode_stop(board):
    board.joints.hear_trajectory(board.to(1))
    board.play("stop")
    for _ in range(9):
        board.run(0.1)
        with pytest.raises(CancelledError, match="must pause"):
            board.joints.hear_trajectory(board.to(1))
    board.joints.hear_trajectory(None)
    board.joints.hear_trajectory(board.to(1, within=3))
    board.run(4)
    assert (board.rotor, board.arbiter.state) == (pytest.approx(1), State.IDLE)


def test_an_empty_trajectory_stops_the_one_before_it(board):
    board.joints.hear_trajectory(board.to(1, within=9))
    board.run(2)
    board.joints.hear_trajectory(None)
    board.run(1)
    assert board.is_still


@pytest.mark.parametrize("within", [0.002, 0.5])
def test_the_way_to_the_first_point_keeps_to_the_rate_limit(board, within):
    asked = board.now()
    board.joints.hear_trajectory(board.to(1.5, within))
    board.run(2)
    assert board.rotor == pytest.approx(1.5)
    assert 1 < board.fastest <= 3.05
    (sent,) = (command.trajectory for command in board.sent)  # A real controller gets only this.
    played = sent.entered(asked, np.zeros(3), np.zeros(3))
    assert sent.times[0] > asked + 0.5
    assert np.abs(played.sample(np.linspace(asked, played.end), 1)).max() <= 3.05


def test_only_the_planner_s_command_may_be_as_fast_as_a_lead_in(board):
    def peaking_at(rate):
        times = board.now() + np.array([0.1, 0.1 + 1.5 / rate])
        return Command(Trajectory(times, np.array([[0, 0, 0], [0, 0, 1]]), np.zeros((2, 3))), True)

    turn = board.joints.handover.turn
    with pytest.raises(InputError, match=r"rate reaches 3\.03"):
        board.joints.hear_trajectory(peaking_at(3.03))
    with pytest.raises(InputError, match=r"rate reaches 3\.2"):
        board.joints.hear_move(turn, "move", False, peaking_at(3.2))
    board.joints.hear_move(turn, "move", False, peaking_at(3.03))
    board.run(1)
    assert board.rotor == pytest.approx(1)


def test_a_trajectory_past_the_limits_is_refused_and_the_gait_plays_on(board):
    board.swing()
    with pytest.raises(InputError, match="angle"):
        board.joints.hear_trajectory(board.to(3))
    assert board.joints.mode == "resonance"


def test_after_a_freeze_the_joints_come_to_rest_gently_and_what_waited_is_refused(board):
    board.swing()
    old = board.plant.read().joints
    board.run(3, running=False)
    with pytest.raises(UnavailableError, match=r"stalled for 3\.0 s"):
        board.play("rotation")
    board.joints.hear_joints(old)
    board.run(1.5)
    assert (board.is_still, board.joints.mode) == (True, "stop")
    assert board.fastest < 1.5  # That is the gait's own rate, as it fades in.
    board.run(2.5)
    board.swing()


def test_joints_that_are_not_heard_are_halted_where_they_should_be(board):
    board.swing()
    board.run(3, heard=False)
    board.joints.lose_joints("joint_states has been silent")
    board.run(1.5, heard=False)
    assert board.is_still
    assert board.fastest < 1.5


def test_a_reset_leaves_the_joints_centred_although_a_command_was_on_its_way(board):
    board.swing()
    board.plant.reset()
    board.plant.command(board.sent[-1])
    board.joints.reset(Result(Code.CANCELLED, "reset"))
    board.play("stop")
    board.run(2)
    assert (board.rotor, board.is_still) == (0, True)
