"""ROBOTIS's own SDK talks to the emulated robots through a pseudo-terminal.

The addresses here are the e-manual's, and the forces are worked out without the engines.
"""

import contextlib
import math
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from swinglab import InputError
from swinglab.links.virtual_port import VirtualPort
from swinglab.servos.dynamixel.emulator import Emulator
from swinglab.servos.dynamixel.packets import Packet, encode
from swinglab.servos.presets import PRESETS
from swinglab.snakeboard import Board, Servo, settings as board_settings
from swinglab.snakeboard.simulation.driven_joints import DrivenBoard
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import SimulatorParameters
from swinglab.tail.simulation.driven_joints import DrivenTail

sdk = pytest.importorskip("dynamixel_sdk")

ID, BAUD, DRIVE_MODE, MODE, OFFSET, MAX_POSITION, TORQUE, LED = 7, 8, 10, 11, 20, 48, 64, 65
RETURN_LEVEL, I_GAIN, P_GAIN, GOAL, CURRENT, VELOCITY, POSITION = 68, 82, 84, 116, 126, 128, 132
RESULT_FAIL, INSTRUCTION, CRC, RANGE, LENGTH, LIMIT, ACCESS = range(1, 8)
HANGING, LEVEL, COUNT = 1024, 2048, math.tau / 4096


class PatientPort(sdk.PortHandler):
    """The SDK's port, with its timeout taken off the wall clock, so that load does no harm."""

    def __init__(self, path):
        super().__init__(str(path))
        self.deadline = time.monotonic() + 60

    def isPacketTimeout(self):
        time.sleep(0.001)
        return time.monotonic() > self.deadline


class Bench(sdk.PortHandler):
    """The SDK's port on an emulator that answers in this thread, and whose time stands still."""

    def __init__(self, joints, device):
        super().__init__(str(device.path))
        self.device, self.complaints, self._unread = device, [], 0
        self.emulator = Emulator(joints, self.complaints.append)
        self.protocol = sdk.PacketHandler(2.0)
        assert self.setBaudRate(1000000)

    def writePort(self, packet):
        self.ser.read(self._unread)
        size, received = super().writePort(packet), b""
        while len(received) < size:
            received += self.device.read(10)
        self._unread = self.device.write(self.emulator.exchange(received, self.device.baud))
        return size

    def readPort(self, length):
        self.ser.timeout = 10
        data = super().readPort(min(length, self._unread))
        self._unread -= len(data)
        return data

    def isPacketTimeout(self):
        return not self._unread

    def write(self, servo, address, value, size=1):
        """Return the error number."""
        data = list(value.to_bytes(size, "little", signed=value < 0))
        result, error = self.protocol.writeTxRx(self, servo, address, size, data)
        assert result == sdk.COMM_SUCCESS
        return error

    def read(self, servo, address, size=4):
        data, *outcome = self.protocol.readTxRx(self, servo, address, size)
        assert outcome == [sdk.COMM_SUCCESS, 0]
        return int.from_bytes(bytes(data), "little", signed=True)

    def answers(self, servo):
        return self.protocol.ping(self, servo)[1] == sdk.COMM_SUCCESS

    def settle(self, servo, goal=None, seconds=3.0):
        """Return the position after this long."""
        assert goal is None or self.write(servo, GOAL, goal, 4) == 0
        self.emulator.advance(seconds)
        return self.read(servo, POSITION)


@pytest.fixture
def connect(tmp_path):
    with contextlib.ExitStack() as stack:

        def bench(joints):
            made = Bench(joints, stack.enter_context(VirtualPort(tmp_path / "bus")))
            stack.callback(made.closePort)
            return made

        yield bench


def tail(servo="xl330", links=3, plant="builtin", **others):
    sizes = {"lengths": (0.06,) * links, "masses": (0.025,) * links, **others}
    return DrivenTail(SimulatorParameters(Tail(servo=servo, **sizes), plant=plant))


@pytest.mark.parametrize(
    ("servo", "number"), [("xl330", 1200), ("xh430", 1000), ("mx64", 311), ("mx106", 321)]
)
def test_each_joint_has_a_servo_of_the_stated_model(connect, servo, number):
    bench = connect(tail(servo))
    assert bench.protocol.ping(bench, 3) == (number, sdk.COMM_SUCCESS, 0)
    assert not bench.answers(4)
    assert [bench.read(each, POSITION) for each in (1, 2, 3)] == [HANGING, LEVEL, LEVEL]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"servo": "sts3215"}, "tail.servo is 'sts3215', but a Dynamixel bus needs one of xl330"),
        ({"servo": "none", "torque_limits": (1, 1, 1)}, "tail.servo is 'none'"),
        ({"axes": 2}, "only a planar tail"),
        ({"links": 253}, "up to 252 servos"),
    ],
)
def test_a_tail_that_no_such_bus_can_drive_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Emulator(tail(**arguments), print)


@pytest.mark.parametrize("plant", ["builtin", "mujoco"])
def test_a_link_sags_by_its_gain_and_falls_without_torque(connect, plant):
    smooth = {"dry_frictions": (0.0,), "load_frictions": (0.0,), "backlashes": (0.0,)}
    bench = connect(tail(links=1, plant=plant, lengths=(0.2,), masses=(0.1,), **smooth))
    assert bench.settle(1, LEVEL) == HANGING
    bench.write(1, TORQUE, 1)
    assert bench.settle(1) == HANGING
    motor = PRESETS["xl330"]
    for gain in (400, 1200):
        bench.write(1, P_GAIN, gain, 2)
        sag = (LEVEL - bench.settle(1, LEVEL)) * COUNT
        load = 0.1 * 9.81 * 0.1 * math.cos(sag)
        assert motor.stall_torque * gain * 0.00288 * sag == pytest.approx(load, rel=0.02)
        assert bench.read(1, CURRENT, 2) / 1000 == pytest.approx(load / 0.366, rel=0.02)
    bench.write(1, TORQUE, 0)
    # With the motor still braking it, the link would creep down and never swing past the bottom.
    assert min(bench.settle(1, seconds=0.05) for _ in range(20)) < HANGING - 200
    assert bench.settle(1, seconds=10) == pytest.approx(HANGING, abs=2)


@pytest.mark.parametrize("plant", ["builtin", "mujoco"])
def test_a_boards_rotor_stops_short_by_its_gain_and_coasts_without_torque(connect, plant):
    small, motor = Board(1.0, 0.1, 0.002, 0.004, 0.0001), PRESETS["xl330"]
    parameters = board_settings.SimulatorParameters(board=small, plant=plant)
    with pytest.raises(InputError, match=r"servo\.model is 'none'"):
        DrivenBoard(parameters)
    bench = connect(DrivenBoard(replace(parameters, servo=Servo(model="xl330"))))
    assert bench.settle(3, LEVEL + 500, 0.2) == LEVEL
    bench.write(3, TORQUE, 1)
    bench.write(3, P_GAIN, 40, 2)
    # So soft a servo creeps up to where its torque is no more than its friction.
    short = (LEVEL + 500 - bench.settle(3, LEVEL + 500, 4)) * COUNT
    assert 0.1 * motor.stiffness * short == pytest.approx(0.0094 / (1 - 0.27), rel=0.1)
    assert bench.read(1, POSITION) == pytest.approx(LEVEL, abs=3)
    bench.write(3, P_GAIN, 400, 2)
    bench.settle(3, 0, 0.2)
    bench.write(3, TORQUE, 0)
    start, rate = bench.settle(3, seconds=0.02), -bench.read(3, VELOCITY) * 0.229 * math.tau / 60
    # Only the gears' dry and viscous friction slow the rotor and the motor's own inertia.
    coast = 0.0058 / 0.0054 * (rate - 0.0094 / 0.0054 * math.log1p(0.0054 * rate / 0.0094))
    assert (start - bench.settle(3, seconds=1.5)) * COUNT == pytest.approx(coast, rel=0.1)


def test_a_goal_acts_after_the_delay(connect):
    bench = connect(tail(delay=0.1))
    bench.write(1, TORQUE, 1)
    assert bench.settle(1, LEVEL, 0.099) == HANGING
    before = bench.settle(1, seconds=0.1)
    rate = bench.read(1, VELOCITY) * 0.229 * math.tau / 60
    assert (bench.settle(1, seconds=0.01) - before) * COUNT / 0.01 == pytest.approx(rate, rel=0.1)
    assert rate > 2


def test_drive_mode_and_homing_offset_change_the_counts(connect):
    bench = connect(tail(links=1, plane="horizontal"))
    bench.write(1, DRIVE_MODE, 1)
    bench.write(1, OFFSET, 2000, 4)  # which is too large for one turn, and is ignored
    assert bench.read(1, POSITION) == 3072
    bench.write(1, OFFSET, -100, 4)
    assert bench.read(1, POSITION) == 2972
    bench.write(1, TORQUE, 1)
    assert bench.settle(1, 1948 - 512) == pytest.approx(1948 - 512, abs=15)
    assert bench.emulator.joints.read()[0][0] == pytest.approx(math.pi / 4, abs=0.03)


def test_only_extended_position_mode_passes_one_turn(connect):
    bench = connect(tail(links=1, plane="horizontal"))
    assert bench.write(1, GOAL, -1000, 4) == LIMIT
    bench.write(1, MODE, 4)
    bench.write(1, TORQUE, 1)
    assert bench.settle(1, -1000) == pytest.approx(-1000, abs=15)
    assert bench.protocol.reboot(bench, 1) == (sdk.COMM_SUCCESS, 0)
    assert bench.read(1, POSITION) == pytest.approx(4096 - 1000, abs=15)
    assert (bench.read(1, TORQUE, 1), bench.read(1, MODE, 1)) == (0, 4)


@pytest.mark.parametrize(
    ("address", "value", "size", "error", "reason"),
    [
        (DRIVE_MODE, 1, 1, ACCESS, "needs the torque to be off"),
        (POSITION, 5, 4, ACCESS, "can only be read"),
        (LED, 0x0101, 2, ACCESS, "no item at the address 66"),
        (LED, 2, 1, RANGE, "LED cannot be 2"),
        (GOAL, 5, 2, LENGTH, "all of its 4 bytes"),
        (GOAL, 3001, 4, LIMIT, "from 0 to 3000"),
        (I_GAIN, 100 + (800 << 16), 4, RESULT_FAIL, "I Gain is emulated only at 0"),
    ],
)
def test_a_refused_write_changes_nothing(connect, address, value, size, error, reason):
    bench = connect(tail())
    assert bench.write(1, MAX_POSITION, 3000, 4) == bench.write(1, TORQUE, 1) == 0
    before = bench.read(1, 0, 147)
    assert bench.write(1, address, value, size) == error
    assert bench.read(1, 0, 147) == before
    assert reason in bench.complaints[0]


def test_damaged_and_unknown_instructions_get_their_errors(connect):
    bench = connect(tail())
    assert bench.protocol.clearMultiTurn(bench, 1) == (sdk.COMM_SUCCESS, INSTRUCTION)
    bench.writePort(bytes.fromhex("fffffd00 01 0300 01 194f"))
    assert bench.protocol.rxPacket(bench, False)[0][sdk.PKT_ERROR] == CRC


def test_an_answer_that_the_computer_has_given_up_on_is_not_sent(connect):
    bench = connect(tail())
    bench.writePort(encode(Packet(1, sdk.INST_WRITE, bytes([LED, 0, 1]))) + encode(Packet(2, 1)))
    assert bench.protocol.rxPacket(bench, False)[0][sdk.PKT_ID] == 2
    assert bench.read(1, LED, 1) == 1


def test_data_that_looks_like_a_header_is_stuffed_both_ways(connect):
    bench, header = connect(tail()), [0xFF, 0xFF, 0xFD, 0]
    # The SDK for Python forgets to send the packet that it has stuffed, so it is stuffed first.
    packet = bench.protocol.addStuffing([*header, 1, 9, 0, sdk.INST_WRITE, 208, 0, *header, 0, 0])
    assert bench.protocol.txRxPacket(bench, packet)[1:] == (sdk.COMM_SUCCESS, 0)
    assert bench.protocol.readTxRx(bench, 1, 208, 4) == (header, sdk.COMM_SUCCESS, 0)


def test_a_registered_write_waits_for_its_action(connect):
    bench = connect(tail())
    for servo in (1, 3):
        assert bench.protocol.regWriteTxRx(bench, servo, LED, 1, [1]) == (sdk.COMM_SUCCESS, 0)
    assert (bench.read(1, LED, 1), bench.read(1, 69, 1)) == (0, 1)
    bench.protocol.action(bench, sdk.BROADCAST_ID)
    assert [bench.read(each, LED, 1) for each in (1, 2, 3)] == [1, 0, 1]


@pytest.mark.parametrize(("servo", "pointers", "data"), [("xl330", 168, 208), ("xh430", 578, 634)])
def test_group_reads_and_writes_follow_indirect_addresses(connect, servo, pointers, data):
    bench = connect(tail(servo))
    writer = sdk.GroupSyncWrite(bench, bench.protocol, data, 4)
    reader = sdk.GroupSyncRead(bench, bench.protocol, data, 8)
    for each in (3, 1, 2):
        for i, address in enumerate([*range(GOAL, GOAL + 4), *range(POSITION, POSITION + 4)]):
            assert bench.write(each, pointers + 2 * i, address, 2) == 0
        writer.addParam(each, [each, 8, 0, 0])
        reader.addParam(each)
    assert writer.txPacket() == sdk.COMM_SUCCESS
    for read in (reader.fastSyncRead, reader.txRxPacket):
        assert read() == sdk.COMM_SUCCESS
        values = [reader.getData(each, at, 4) for each in (1, 3) for at in (data, data + 4)]
        assert values == [2049, HANGING, 2051, LEVEL]

    writer = sdk.GroupBulkWrite(bench, bench.protocol)
    reader = sdk.GroupBulkRead(bench, bench.protocol)
    for each, address, values in ((3, LED, [1]), (1, P_GAIN, [0, 2])):
        writer.addParam(each, address, len(values), values)
        reader.addParam(each, address, len(values))
    assert writer.txPacket() == sdk.COMM_SUCCESS
    for read in (reader.fastBulkRead, reader.txRxPacket):
        assert read() == sdk.COMM_SUCCESS
        assert (reader.getData(3, LED, 1), reader.getData(1, P_GAIN, 2)) == (1, 512)
    assert not bench.complaints


def test_a_servo_is_silent_as_a_real_one_would_be(connect):
    bench = connect(tail())
    bench.write(1, RETURN_LEVEL, 1)
    assert bench.protocol.write1ByteTxRx(bench, 1, LED, 1)[0] == sdk.COMM_RX_TIMEOUT
    assert bench.read(1, LED, 1) == 1
    bench.write(2, ID, 3)
    assert [bench.answers(each) for each in (1, 2, 3)] == [True, False, False]
    bench.protocol.write1ByteTxOnly(bench, 1, BAUD, 1)
    assert not bench.answers(1)
    bench.setBaudRate(57600)
    assert bench.answers(1)


def test_the_command_serves_in_real_time_until_it_is_interrupted(tmp_path):
    (file := tmp_path / "tail.yaml").write_text(
        "/**: {ros__parameters: {tail: {servo: xl330, lengths: [0.06], masses: [0.025]}}}"
    )
    words = ["tail", "emulate", "--config", file, "--port", path := tmp_path / "bus"]
    command = [sys.executable, "-m", "swinglab", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "XL330-M288 servos with the IDs 1 to 1" in process.stderr.readline()
            port, protocol = PatientPort(path), sdk.PacketHandler(2.0)
            assert port.setBaudRate(1000000)
            assert protocol.write1ByteTxRx(port, 1, MODE, 1) == (sdk.COMM_SUCCESS, RESULT_FAIL)
            assert "Operating Mode is emulated only at 3 or 4" in process.stderr.readline()
            protocol.write1ByteTxRx(port, 1, TORQUE, 1)
            protocol.write4ByteTxRx(port, 1, GOAL, LEVEL)
            while protocol.read4ByteTxRx(port, 1, POSITION)[0] < LEVEL - 50:
                assert time.monotonic() < port.deadline
            port.closePort()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert not path.is_symlink()
