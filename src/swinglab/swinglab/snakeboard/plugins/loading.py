"""Finding a plug-in by its name, and saying what went wrong inside it."""

import contextlib
import functools
import importlib.util
import sys
import traceback
from pathlib import Path
from typing import Any

from swinglab.errors import InputError, brief, unknown_name


def load(kind: str, name: str) -> Any:
    """What `module:name` or `file.py:name` stands for. `kind` is what an error calls it."""
    source, _, member = name.rpartition(":")
    if not (source and member.isidentifier()):
        raise InputError(f"the {kind} is {brief(name)}, but must be MODULE:NAME or FILE.py:NAME")
    file = Path(source).expanduser().resolve() if source.endswith(".py") else None
    try:
        with contextlib.redirect_stdout(sys.stderr):  # What it prints would spoil `--json`.
            members = _run(file) if file else vars(importlib.import_module(source))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load the {kind} {name}: {described(error)}") from error
    if member not in members:
        known = (each for each, value in members.items() if callable(value))
        raise InputError(f"cannot load the {kind} {name}: {unknown_name('name', member, known)}")
    return members[member]


def described(error: BaseException) -> str:
    """An error's type and text, and the last line of the user's code that led to it."""
    ours = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[2]), "<")
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}{': ' * bool(str(error))}{error}{place}"


@functools.cache
def _run(file: Path) -> dict[str, Any]:
    """A file is run once, and may import the files beside it."""
    sys.path.append(str(file.parent))
    name = f"swinglab_plugin_{file.stem}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)
