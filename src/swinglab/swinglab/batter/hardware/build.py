"""Builds the firmware and the emulator into the user's cache, so the sources may be read-only."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from swinglab.batter.hardware.settings import Format
from swinglab.errors import InfeasibleError, InputError

PACKAGES = "make gcc pkg-config gcc-avr avr-libc arduino-core-avr libsimavr-dev libelf-dev"

_FOLDERS = ("batter_uno", "emulator")
_SOURCE_SUFFIXES = (".c", ".cpp", ".h", ".ino")
_LINES_SHOWN = 8


class Programs(NamedTuple):
    emulator: Path
    firmware: Path


def build(format: Format, folder: str = "", beam: bool = False) -> Programs:
    """Both programs, from the firmware folder given or else ours. Unchanged sources build once.

    The firmware gets a `beam` only in the checked format.
    """
    root = Path(folder).expanduser() if folder else _find_firmware()
    if missing := [name for name in _FOLDERS if not (root / name / "Makefile").is_file()]:
        raise InputError(
            f"{root} is no copy of the firmware folder: it lacks {missing[0]}/Makefile"
        )
    sources = {
        path.relative_to(root): path.read_bytes()
        for name in _FOLDERS
        for path in sorted((root / name).iterdir())
        if path.suffix in _SOURCE_SUFFIXES or path.name == "Makefile"
    }
    digest = hashlib.sha256(repr(sources).encode()).hexdigest()[:16]
    beam = beam and format == "checked"
    variant = f"{format}_beam" if beam else format
    home = _cache() / f"uno-{variant}-{digest}"
    if not home.exists():
        _compile(sources, home, f"FORMAT={format}", f"BEAM={beam:d}")
    return Programs(home / "emulator", home / f"batter_uno_{variant}.elf")


def _find_firmware() -> Path:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    beside = [parent / "firmware" for parent in Path(__file__).resolve().parents[5:6]]
    installed = [Path(prefix, "share/swinglab_bringup/firmware") for prefix in prefixes]
    for folder in (*beside, *installed):
        if (folder / "batter_uno").is_dir():
            return folder
    raise InfeasibleError(
        "cannot find the firmware's sources: source the workspace, or set the parameter `firmware` "
        "to the repository's firmware folder"
    )


def _cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    cache = Path(home, "swinglab")
    with contextlib.suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    if not os.access(cache, os.W_OK):
        raise InfeasibleError(f"cannot build in {cache}: set XDG_CACHE_HOME to a writable folder")
    return cache


def _compile(sources: dict[Path, bytes], home: Path, *variables: str) -> None:
    """Builds beside `home` and then renames, so two builds at once do no harm."""
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        for name, content in sources.items():
            Path(scratch, name.parent).mkdir(exist_ok=True)
            Path(scratch, name).write_bytes(content)
        for folder in _FOLDERS:
            _make(Path(scratch, folder), *variables, "BUILD=../built")
        shutil.rmtree(Path(scratch, "built", "core"))
        try:
            Path(scratch, "built").rename(home)
        except OSError:
            if not home.exists():
                raise


def _make(folder: Path, *variables: str) -> None:
    try:
        subprocess.run(["make", "-s", *variables], cwd=folder, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        output = getattr(error, "stderr", b"").decode(errors="replace") or str(error)
        raise InfeasibleError(
            f"cannot build firmware/{folder.name}, which needs `sudo apt install {PACKAGES}`:\n"
            + "\n".join(output.splitlines()[:_LINES_SHOWN])
        ) from None
