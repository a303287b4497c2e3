"""The device's end of a pseudo-terminal, for virtual devices."""

import os
import re
import select
import termios
import tty
from pathlib import Path

from swinglab.errors import InputError
from swinglab.files import FilePath

_READ_SIZE = 4096
_BAUDS = {getattr(termios, name): int(name[1:]) for name in dir(termios) if re.match(r"B\d", name)}
_UNSET_SPEED = termios.B50


class VirtualPort:
    """A serial port at `path` that a bridge opens like any other. It is plugged in by `with`.

    The path is a link through /proc, so that it leads nowhere once this process is gone. A link
    to /dev/pts would lead to whichever terminal next got that number.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).expanduser()
        self._ends: tuple[int, int] | None = None

    def __enter__(self) -> "VirtualPort":
        self.plug()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def plug(self) -> None:
        device, host = os.openpty()
        tty.setraw(host)
        _unset_speed(host)
        os.set_blocking(device, False)
        try:
            if self.path.is_symlink() and not self.path.exists():
                self.path.unlink()
            self.path.symlink_to(f"/proc/{os.getpid()}/fd/{host}")
        except OSError as error:
            os.close(device)
            os.close(host)
            raise InputError(f"cannot make the port {self.path}: {error.strerror}") from None
        self._ends = device, host

    def unplug(self) -> None:
        if self._ends is not None:
            self.path.unlink(missing_ok=True)
            for end in self._ends:
                os.close(end)
            self._ends = None

    @property
    def baud(self) -> int:
        """The baud rate that a program has set, or 0 for one that has no standard name."""
        return _BAUDS.get(termios.tcgetattr(self._ends[1])[5], 0) if self._ends else 0

    def opened_at(self) -> int | None:
        """The baud rate of a program that has opened the port since the last call, if one has.

        A pseudo-terminal has no DTR line, but opening shows in that it sets a speed. One that has
        no standard name is given as 0.
        """
        if self._ends is None or (speed := termios.tcgetattr(self._ends[1])[5]) == _UNSET_SPEED:
            return None
        _unset_speed(self._ends[1])
        return _BAUDS.get(speed, 0)

    def write(self, data: bytes) -> int:
        """Send what fits and say how much that was. As on a wire, the rest is lost."""
        try:
            return os.write(self._ends[0], data) if self._ends else 0
        except BlockingIOError:
            return 0

    def read(self, wait: float = 0.0) -> bytes:
        """What the bridge has sent, waiting up to `wait` seconds for a byte."""
        ready, _, _ = select.select(self._ends[:1] if self._ends else (), [], [], wait)
        return os.read(ready[0], _READ_SIZE) if ready else b""


def _unset_speed(terminal: int) -> None:
    attributes = termios.tcgetattr(terminal)
    attributes[4:6] = _UNSET_SPEED, _UNSET_SPEED
    termios.tcsetattr(terminal, termios.TCSANOW, attributes)


def is_virtual(port: str) -> bool:
    """Whether a port is a pseudo-terminal, and so has no real device behind it."""
    return Path(port).expanduser().resolve().parent == Path("/dev/pts")
