"""Set-up steps that run only when their inputs have changed, and recover from interruption."""

import fcntl
import hashlib
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from workspace.layout import ROOT, STATE, environment

_LOG_LINES_SHOWN = 30


class SetupError(Exception):
    """Set-up cannot go on; the message says why."""


def say(message: str) -> None:
    print(f"[run] {message}", file=sys.stderr, flush=True)


def fingerprint(texts: Iterable[str], files: Iterable[Path] = ()) -> str:
    """A digest of some texts, and of the names and contents of some files."""
    digest = hashlib.sha256("\0".join(texts).encode())
    for file in sorted(files):
        digest.update(str(file).encode() + b"\0" + file.read_bytes())
    return digest.hexdigest()


def refresh(stamp: Path, inputs: str, action: Callable[[], None]) -> None:
    """Run `action` unless `stamp` records that it has run to its end on these inputs."""

    def current() -> bool:
        return stamp.is_file() and stamp.read_text() == inputs

    if not current():
        with _only_one_setup():
            if not current():
                stamp.unlink(missing_ok=True)
                action()
                stamp.write_text(inputs)


@contextmanager
def _only_one_setup() -> Iterator[None]:
    STATE.mkdir(parents=True, exist_ok=True)
    with (STATE / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("waiting for another ./run to finish its set-up")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def call(*command: object, **variables: str) -> str:
    """Run a set-up command quietly and return its output, whose end is shown if it fails."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=ROOT,
        env=environment() | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        log = STATE / "failure.log"
        log.write_text(done.stdout)
        print(*done.stdout.splitlines()[-_LOG_LINES_SHOWN:], sep="\n", file=sys.stderr)
        raise SetupError(f"Set-up failed as shown above; the whole output is in {log}.")
    return done.stdout
