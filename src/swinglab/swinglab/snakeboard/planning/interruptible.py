"""A call into compiled code that can be cancelled, and that cannot run for ever."""

import os
import pickle
import select
import signal
import warnings
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_POLL_PERIOD = 0.05


def interruptibly(
    function: Callable[[], T], seconds: float, cancelled: Callable[[], bool]
) -> T | None:
    """The function's result, or None if it is cancelled, fails or uses up its processor time.

    It runs in a fork of this process, since no thread can be stopped from outside.
    """
    reading, writing = os.pipe()
    with warnings.catch_warnings():  # of the other threads' locks, which the fork does not touch
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if not child:
        try:
            signal.pthread_sigmask(signal.SIG_SETMASK, (signal.SIGINT, signal.SIGTERM))
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            os.close(reading)
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(function(), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as answer:
            while not select.select([answer], [], [], _POLL_PERIOD)[0]:
                if cancelled():
                    return None
            result: T = pickle.load(answer)
            return result
    except (EOFError, pickle.UnpicklingError):
        return None
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
