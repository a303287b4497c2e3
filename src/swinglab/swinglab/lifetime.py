"""Tie a process's life to its parent's, so that nothing is left running."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

_POLL_PERIOD = 0.2


def on_parent_death(action: Callable[[], None]) -> None:
    """Call `action`, from a background thread, once this process has lost its parent."""
    spawner = multiprocessing.parent_process()
    parent = spawner.pid if spawner else os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_PERIOD)
        action()

    threading.Thread(target=watch, name="parent watch", daemon=True).start()


def become_worker() -> None:
    """Leave Ctrl-C to the parent, and exit when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    on_parent_death(lambda: os._exit(1))


def parent_start() -> float:
    """When the process that started this one did, in seconds since the boot; 0 if unknown."""
    try:
        fields = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return 0.0
    return int(fields[19]) / os.sysconf("SC_CLK_TCK")
