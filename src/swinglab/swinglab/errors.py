"""The exceptions that swinglab raises on purpose."""

import difflib
import importlib
from collections.abc import Collection, Iterable, Mapping
from types import ModuleType
from typing import Any

_SHOWN_ITEMS, _SHOWN_LETTERS = 12, 160


class SwinglabError(Exception):
    """The base of all swinglab's errors, whose messages name the cause in a user's words."""


class InputError(SwinglabError, ValueError):
    """A value, file or request is malformed or past a stated limit (exit status 2)."""


class InfeasibleError(SwinglabError):
    """The request is well formed, but the job cannot be done (exit status 1)."""


def brief(value: Any) -> str:
    """A value as an error shows it: a long one is cut short, and a table gives only its shape."""
    if len(shape := getattr(value, "shape", ())) > 1:
        return f"an array of shape {tuple(shape)}"
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        text = repr(str(value)) if isinstance(value, str) else str(value)
    elif getattr(value, "ndim", 1) == 0:
        text = str(value)
    else:
        items = list(value)
        shown = (each if isinstance(each, str) else brief(each) for each in items[:_SHOWN_ITEMS])
        rest = f", and {len(items) - _SHOWN_ITEMS} more" * (len(items) > _SHOWN_ITEMS)
        return f"[{_cut(', '.join(shown))}{rest}]"
    return _cut(text)


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN_LETTERS else text[:_SHOWN_LETTERS] + "..."


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, and which valid name is nearest."""
    names = sorted(set(valid))
    same_leaf = [each for each in names if each.split(".")[-1] == name.lower().split(".")[-1]]
    nearest = difflib.get_close_matches(name.lower(), same_leaf or names, n=1, cutoff=0.0)
    hint = f"; the nearest valid name is '{nearest[0]}'" if nearest else ""
    return f"unknown {kind} '{_cut(name)}'{hint}"


def require_known(kind: str, name: str, valid: Collection[str]) -> None:
    """Refuse a name that is not among the valid ones."""
    if name not in valid:
        raise InputError(unknown_name(kind, name, valid))


def import_optional(module: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InfeasibleError(f"{purpose} needs {module}: pip install {module}") from error
