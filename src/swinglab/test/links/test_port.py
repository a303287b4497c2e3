import errno
import os
import time

import pytest
import serial

from swinglab.errors import InputError
from swinglab.links.picaxe import PicaxeDecoder
from swinglab.links.port import SerialLink, explain_open_failure
from swinglab.links.virtual_port import VirtualPort


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def device(tmp_path):
    with VirtualPort(tmp_path / "port") as port:
        yield port


@pytest.fixture
def link(device, clock):
    link = SerialLink(str(device.path), 4800, PicaxeDecoder, clock=clock)
    link.poll()
    yield link
    link.close()


def poll_until(link, done):
    frames, deadline = [], time.monotonic() + 30
    while not done(frames):
        assert time.monotonic() < deadline
        frames += link.poll(0.05)
    return frames


def test_rate_errors_and_silence(device, link, clock):
    assert link.state == "listening"
    for _ in range(100):
        clock.now += 1 / 35
        device.write(b"\nnoise\n1 2 3\n")
        assert poll_until(link, len) == [(1, 2, 3)]
    status = link.status()
    assert (status.state, status.frames, status.rejected) == ("receiving", 100, 100)
    assert status.rate == pytest.approx(35)
    clock.now += 0.6
    assert (link.state, link.status().rate) == ("silent", 0)
    assert "power" in link.status().message
    assert device.read() == b""


def test_replugging_needs_no_restart_and_leaks_nothing(device, link, clock):
    descriptors = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    for cycle in range(20):
        device.write(b"\n548 557 4")
        link.poll(1.0)
        device.unplug()
        poll_until(link, lambda _: link.state == "closed")
        assert not link.write(b"x")
        clock.now += 1
        link.poll()
        assert "there is no port" in link.status().message
        device.plug()
        clock.now += 1
        link.poll()
        device.write(b"9\n%d 2 3\n" % cycle)
        assert poll_until(link, len) == [(cycle, 2, 3)]
    assert link.connections == 21
    assert len(os.listdir("/proc/self/fd")) == descriptors  # noqa: PTH208


def test_bytes_without_frames_point_at_the_baud_rate(device, link, clock):
    device.write(b"\xf8\x00\x80" * 40)
    clock.now += 4
    poll_until(link, lambda _: link.state == "garbled")
    assert "baud rate" in link.status().message


def test_a_busy_port_is_taken_once_it_is_free(device, link, clock):
    second = SerialLink(str(device.path), 4800, PicaxeDecoder, clock=clock)
    second.poll()
    assert "is busy" in second.status().message
    link.close()
    clock.now += 1
    second.poll()
    assert second.state == "listening"
    second.close()


def test_a_denied_port_names_the_group():
    denied = serial.SerialException(errno.EACCES, "could not open port")
    assert "dialout" in explain_open_failure("/dev/ttyACM0", denied)


def test_a_plain_file_is_neither_opened_nor_replaced(tmp_path):
    path = tmp_path / "notes"
    path.write_text("keep")
    link = SerialLink(str(path), 4800, PicaxeDecoder)
    link.poll()
    assert "not a serial port" in link.status().message
    with pytest.raises(InputError, match="exists"):
        VirtualPort(path).plug()
    assert path.read_text() == "keep"


def test_writes_to_a_stuck_device_are_dropped(device, link):
    assert link.write(b"hello")
    assert device.read(30) == b"hello"
    assert not all(link.write(b"x" * 1000) for _ in range(1000))
    assert link.status().unsent == 1


def test_a_dead_devices_link_is_replaced(tmp_path):
    (tmp_path / "port").symlink_to(tmp_path / "gone")
    with VirtualPort(tmp_path / "port") as port:
        assert port.path.is_char_device()
    assert not port.path.is_symlink()
