"""Numba's cache, which does not notice an edit to a file that a compiled function only imports."""

import re
from functools import partial
from pathlib import Path

from workspace.steps import fingerprint, refresh

_IMPORT = re.compile(r"^from (swinglab[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def clear_stale_kernels(source: Path) -> None:
    """Drop the compiled code of each module under `source` whose imports have changed."""
    for module in source.glob("swinglab/**/*.py"):
        if b"cache=True" in module.read_bytes():
            stamp = module.parent / "__pycache__" / f"{module.stem}.sources"
            refresh(stamp, fingerprint([], _sources(module, source)), partial(_clear, stamp))


def _sources(module: Path, source: Path) -> set[Path]:
    """The module, and all of the library that it imports, directly or not."""
    found, waiting = set(), [module]
    while waiting:
        if (file := waiting.pop()) not in found and file.is_file():
            found.add(file)
            for name, members in _IMPORT.findall(file.read_text(encoding="utf-8")):
                path = source.joinpath(*name.split("."))
                waiting.append(path.with_suffix(".py"))
                waiting += [path / f"{member}.py" for member in re.findall(r"\w+", members)]
    return found


def _clear(stamp: Path) -> None:
    stamp.parent.mkdir(exist_ok=True)
    for file in stamp.parent.glob(f"{stamp.stem}.*.nb[ci]"):
        file.unlink()
