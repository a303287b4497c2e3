"""How every command talks: results on standard output, all else on standard error."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

import typer
from rich.console import Console
from rich.progress import Progress

from swinglab.errors import InputError, SwinglabError
from swinglab.files import to_json

INTERRUPTED = 130


def report(result: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print the result: one JSON object for programs, or `text` for people."""
    print(to_json(result) if as_json else text)


def note(message: str) -> None:
    """Print a remark or a warning that is no part of the result."""
    print(message, file=sys.stderr, flush=True)


def reserve_stdout() -> None:
    """Send what C libraries print, as Fast DDS does its errors, to standard error instead."""
    sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, encoding=sys.stdout.encoding)
    os.dup2(2, 1)


@contextmanager
def progress(label: str) -> Iterator[Callable[..., None]]:
    """Show a progress bar on a terminal. Yields `update(done, total, detail="")`."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)

        def update(done: float, total: float, detail: str = "") -> None:
            bar.update(task, completed=done, total=total, description=f"{label} {detail}")

        yield update


def _skip_collection() -> None:
    """Spare Python the search of all that is imported for garbage. OMPL would report leaks."""
    if "ompl" not in sys.modules:
        gc.freeze()


def run_app(build: Callable[[], typer.Typer], name: str) -> NoReturn:
    """Run a command, and turn its errors and signals into one line and an exit status.

    Ctrl-C and SIGTERM both raise KeyboardInterrupt, once: a second one cannot cut the clean-up.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
    atexit.register(_skip_collection)
    try:
        typer.main.get_command(build()).main(prog_name=name)
    except SwinglabError as error:
        note(f"error: {error}")
        if "--json" in sys.argv:
            print(to_json({"success": False, "error": str(error)}))
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    sys.exit(0)


def _interrupt(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
