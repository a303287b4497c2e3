"""A launch or a lone node, run as a child process whose output is kept."""

import contextlib
import ctypes
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence

from swinglab.arbitration.results import UnavailableError

_STOP_TIMEOUT = 20.0
_PR_SET_PDEATHSIG = 1
_STARTED = re.compile(r"\[(\S+)-\d+\]: process started with pid \[(\d+)\]")
_DIED = re.compile(r"\[(\S+)-\d+\]: process has died \[pid \d+, exit code (-?\d+)")


class Process:
    """Runs in a process group of its own, and is told to stop if its parent dies."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._lines: list[str] = []
        self._news = threading.Condition()
        self._ended = False
        prctl = ctypes.CDLL(None).prctl
        self._process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        )
        self.pid = self._process.pid
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def output(self) -> str:
        return "".join(self._lines)

    @property
    def status(self) -> int | None:
        """The exit status, or None while it runs."""
        return self._process.poll()

    @property
    def pids(self) -> dict[str, int]:
        """A launch's newest process of each executable."""
        return {name: int(pid) for name, pid in _STARTED.findall(self.output)}

    @property
    def deaths(self) -> list[tuple[str, int]]:
        """The executables of a launch that ended with an error, and their exit statuses."""
        return [(name, int(status)) for name, status in _DIED.findall(self.output)]

    def wait_for(self, text: str, count: int = 1, timeout: float = 60.0) -> None:
        """Wait until the output has held `text` `count` times."""
        with self._news:
            self._news.wait_for(lambda: self._ended or self.output.count(text) >= count, timeout)
        if self.output.count(text) < count:
            raise UnavailableError(f"'{text}' did not appear in:\n{self.output}")

    def wait(self, timeout: float = 60.0) -> int:
        """Wait for it to end by itself, and return its exit status."""
        status = self._process.wait(timeout)
        self._reader.join(timeout)
        return status

    def stop(self) -> int:
        """Stop it as Ctrl-C would, by force if that fails, and return its exit status."""
        if self.status is None:
            self._process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + _STOP_TIMEOUT
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_TIMEOUT)
        self._reader.join(max(deadline - time.monotonic(), 0))
        if self._reader.is_alive():  # somebody still holds the pipe
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        return self.wait()

    def _read(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as stream:
            for line in stream:
                with self._news:
                    self._lines.append(line)
                    self._news.notify_all()
        with self._news:
            self._ended = True
            self._news.notify_all()
