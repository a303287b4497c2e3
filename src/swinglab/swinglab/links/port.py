"""A serial link that never blocks and never gives up: it reconnects, and says what is wrong."""

import contextlib
import errno
import os
import select
import termios
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeVar

import serial

Frame = TypeVar("Frame")
LinkState = Literal["closed", "listening", "silent", "garbled", "receiving"]

RETRY_PERIOD = 0.1
RATE_WINDOW = 2.0
_READ_SIZE = 4096
_MAX_READS = 64
_MAX_UNSENT = 64
_LONGEST_BACKLOG = 0.02
"""Seconds for which writes may stay in flight. Linux's USB serial driver counts 1280 bytes for
each, however short, so a count alone does not show that the device has stopped reading."""
_DRAIN_TIMEOUT = 0.25
_GARBLED_BYTES = 64


class Decoder(Protocol[Frame]):
    """Turns a byte stream, split anywhere, into frames, and counts what it had to reject."""

    rejected: int

    def feed(self, data: bytes) -> list[Frame]: ...


@dataclass(frozen=True)
class LinkStatus:
    """How a link is doing. The counts cover all its connections."""

    port: str
    baud: int
    state: LinkState
    message: str
    rate: float
    frames: int
    rejected: int
    unsent: int
    connections: int


class SerialLink(Generic[Frame]):
    """Frames from a device that may be absent, unplugged, restarting or talking nonsense.

    Each connection gets a fresh decoder. It has `startup` seconds for its first frame, and counts
    as silent once no frame has come for `timeout` seconds. Times are steady, not simulated.
    """

    def __init__(
        self,
        port: str,
        baud: int,
        new_decoder: Callable[[], Decoder[Frame]],
        *,
        timeout: float = 0.5,
        startup: float = 3.0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.port, self.baud = port, baud
        self.decoder = new_decoder()
        self.connections = 0
        self._new_decoder, self._clock = new_decoder, clock
        self._timeout, self._startup = timeout, startup
        self._serial: serial.Serial | None = None
        self._problem = f"{port} has not been opened yet"
        self._retry_at = self._deadline = clock()
        self._heard = False
        self._busy_since: float | None = None
        self._arrivals: deque[tuple[float, int]] = deque()
        self._frames = self._rejected_before = self._unsent = self._bytes_since_frame = 0

    @property
    def state(self) -> LinkState:
        if self._serial is None:
            return "closed"
        if self._clock() < self._deadline:
            return "receiving" if self._heard else "listening"
        return "garbled" if self._bytes_since_frame >= _GARBLED_BYTES else "silent"

    def poll(self, wait: float = 0.0) -> list[Frame]:
        """Every frame that has arrived, oldest first, waiting up to `wait` seconds for a byte."""
        if self._serial is None and self._clock() >= self._retry_at:
            self._open()
        if self._serial is None:
            time.sleep(min(wait, RETRY_PERIOD))
            return []
        if self._busy_since is not None:
            self._is_backed_up()  # which may see it drained, between two writes
        data = self._read(self._serial.fileno(), wait)
        frames = self.decoder.feed(data) if data else []
        self._bytes_since_frame += len(data)
        if frames:
            self._count(len(frames))
        return frames

    def write(self, data: bytes, urgent: bool = False) -> bool:
        """Send `data` now or never, and say which: a queue would deliver stale commands.

        What is `urgent` is sent whatever the backlog, and in place of it if there is no room.
        """
        sent = (urgent or not self._is_backed_up()) and self._send(data)
        if urgent and not sent and self._serial is not None:
            with contextlib.suppress(OSError, termios.error):
                self._serial.reset_output_buffer()
            sent = self._send(b"\0" + data)  # in both formats, a zero ends the frame that was cut
        self._unsent += not sent
        return sent

    def drain(self) -> None:
        """Wait a moment for what has been written to leave."""
        deadline = time.monotonic() + _DRAIN_TIMEOUT
        while self._waiting() and time.monotonic() < deadline:
            time.sleep(0.001)

    def _send(self, data: bytes) -> bool:
        try:  # not through pyserial, which spins on a full buffer
            return self._serial is not None and os.write(self._serial.fileno(), data) == len(data)
        except BlockingIOError:
            pass
        except OSError:
            self._lose()
        return False

    def _waiting(self) -> int:
        try:
            return self._serial.out_waiting if self._serial is not None else 0
        except OSError:  # the next read or write finds the port gone
            return 0

    def _is_backed_up(self) -> bool:
        if self._waiting() <= _MAX_UNSENT:
            self._busy_since = None
        elif self._busy_since is None:
            self._busy_since = self._clock()
        return self._busy_since is not None and self._clock() > self._busy_since + _LONGEST_BACKLOG

    def status(self) -> LinkStatus:
        state = self.state
        rejected = self._rejected_before + self.decoder.rejected
        counts = (self._frames, rejected, self._unsent, self.connections)
        return LinkStatus(self.port, self.baud, state, self._describe(state), self._rate(), *counts)

    def close(self) -> None:
        """Release the port. A later `poll` opens it again."""
        if self._serial is not None:
            self._serial.close()
            self._serial = None
            self._problem = f"{self.port} is closed"

    def _open(self) -> None:
        self._retry_at = self._clock() + RETRY_PERIOD
        try:
            path = str(Path(self.port).expanduser())
            self._serial = serial.Serial(path, self.baud, timeout=0, exclusive=True)
        except (OSError, termios.error) as error:
            self._problem = explain_open_failure(self.port, error)
        except ValueError:
            self._problem = f"{self.port} cannot run at {self.baud} baud: set another baud rate"
        else:
            self.connections += 1
            self._rejected_before += self.decoder.rejected
            self.decoder = self._new_decoder()
            self._deadline = self._clock() + self._startup
            self._heard, self._bytes_since_frame = False, 0

    def _read(self, descriptor: int, wait: float) -> bytes:
        data = b""
        for _ in range(_MAX_READS):
            if not select.select([descriptor], [], [], 0.0 if data else wait)[0]:
                break
            try:
                chunk = os.read(descriptor, _READ_SIZE)
            except BlockingIOError:
                break
            except OSError:
                chunk = b""
            if not chunk:
                self._lose()
                return b""  # what a vanished device last said is no longer true
            data += chunk
        return data

    def _lose(self) -> None:
        self.close()
        self._retry_at = self._clock() + RETRY_PERIOD
        self._problem = f"{self.port} was unplugged, or another program reads it; reconnecting"

    def _count(self, frames: int) -> None:
        now = self._clock()
        self._frames += frames
        self._heard, self._bytes_since_frame, self._deadline = True, 0, now + self._timeout
        self._arrivals.append((now, self._frames))
        while self._arrivals[0][0] < now - RATE_WINDOW:
            self._arrivals.popleft()

    def _rate(self) -> float:
        if self.state != "receiving":
            return 0.0
        (start, before), (end, after) = self._arrivals[0], self._arrivals[-1]
        return (after - before) / (end - start) if end > start else 0.0

    def _describe(self, state: LinkState) -> str:
        return {
            "closed": self._problem,
            "listening": f"listening on {self.port} at {self.baud} baud",
            "receiving": f"receiving on {self.port}",
            "silent": f"{self.port} is open but silent: check the device's power, cable and "
            "firmware, and that this is its port",
            "garbled": f"{self.port} gives bytes but no valid frame at {self.baud} baud: set the "
            "baud rate that the firmware uses, and check that this is its port",
        }[state]


def explain_open_failure(port: str, error: Exception) -> str:
    """Why a port did not open, and what to do about it."""
    number = getattr(error, "errno", None)
    if number in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return (
            f"there is no port {port}: plug the device in, or name its port "
            "(`ls /dev/serial/by-id` lists them)"
        )
    if number in (errno.EACCES, errno.EPERM):
        return (
            f"no permission to open {port}: run `sudo usermod -aG dialout $USER`, "
            "then log out and in again"
        )
    if number in (errno.EBUSY, errno.EAGAIN):
        return (
            f"{port} is busy: close the serial monitor or other bridge that has it "
            f"(`fuser -v {port}` names it)"
        )
    reason = os.strerror(number) if number else "it is not a serial port"
    return f"cannot use {port}: {reason}"
