"""A plug-in in a process of its own, where it can neither change nor hang what called it."""

import gc
import multiprocessing
import os
import signal
import sys
import time
import warnings
import weakref
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.plugins.loading import described

_POLL_PERIOD = 0.05
_GRACE = 1.0
"""A call that is this many seconds overdue ends its own process, in case the caller has died."""


class PluginError(InfeasibleError):
    """A plug-in has failed. The message names it."""


class PluginProcess:
    """Calls `function` in a fork of this process, which lasts until `close` or a failure.

    Args:
        label: What an error calls the plug-in.
        function: Its arguments and its result must be fit for `pickle`.
        timeout: The longest that one call may take (s).
        setting: The name of the parameter that has this time.
    """

    def __init__(
        self, label: str, function: Callable[..., Any], timeout: float, setting: str
    ) -> None:
        self._label, self._timeout, self._setting = label, timeout, setting
        self._pipe, theirs = multiprocessing.Pipe()
        with warnings.catch_warnings():  # If another thread holds a lock, the call times out.
            warnings.simplefilter("ignore", DeprecationWarning)
            child = os.fork()
        if not child:
            self._pipe.close()
            _serve(function, theirs, timeout)
        theirs.close()
        self.close = weakref.finalize(self, _end, child, self._pipe, os.getpid())

    def call(self, *arguments: Any, cancelled: Callable[[], bool] = bool) -> Any:
        """The function's result. Any failure ends the process, and raises a PluginError."""
        deadline = time.monotonic() + self._timeout
        try:
            self._pipe.send(arguments)
            while not self._pipe.poll(min(_POLL_PERIOD, self._timeout)):
                if cancelled():
                    self._fail("was cancelled")
                if time.monotonic() > deadline:
                    self._fail(f"gave no answer in {self._timeout:g} s, which is {self._setting}")
            problem, result = self._pipe.recv()
        except (EOFError, OSError):
            status = self.close() or 0
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            self._fail(f"ended its process ({how})")
        if problem:
            self._fail(problem)
        return result

    def _fail(self, problem: str) -> NoReturn:
        self.close()
        raise PluginError(f"{self._label} {problem}") from None


def _serve(function: Callable[..., Any], pipe: Connection, timeout: float) -> NoReturn:
    try:
        gc.freeze()  # The parent's objects, such as those of ROS, must not be finalised here.
        signal.pthread_sigmask(signal.SIG_SETMASK, (signal.SIGINT, signal.SIGTERM))
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        os.dup2(2, 1)  # What it prints would spoil `--json`.
        sys.stdout = sys.stderr = open(2, "w", buffering=1, closefd=False)  # noqa: SIM115
        while True:
            arguments = pipe.recv()
            signal.setitimer(signal.ITIMER_REAL, timeout + _GRACE)
            try:
                answer = "", function(*arguments)
            except PluginError as error:
                answer = str(error), None
            except InfeasibleError as error:
                answer = f"gave up: {error}", None
            except BaseException as error:
                answer = f"raised {described(error)}", None
            signal.setitimer(signal.ITIMER_REAL, 0)
            pipe.send(answer)
    finally:
        os._exit(0)


def _end(child: int, pipe: Connection, parent: int) -> int:
    """Returns the exit status, or minus the signal that ended it."""
    if os.getpid() != parent:  # A later fork has a copy of this finaliser.
        return 0
    os.kill(child, signal.SIGKILL)
    pipe.close()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
