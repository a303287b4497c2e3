"""The exceptions that swinglab raises on purpose."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class SwinglabError(Exception):
    """The base of all swinglab's errors, whose messages name the cause in a user's words."""


class InputError(SwinglabError, ValueError):
    """A value, file or request is malformed or past a stated limit (exit status 2)."""


class InfeasibleError(SwinglabError):
    """The request is well formed, but the job cannot be done (exit status 1)."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, and which valid name is nearest."""
    names = sorted(set(valid))
    same_leaf = [each for each in names if each.split(".")[-1] == name.lower().split(".")[-1]]
    nearest = difflib.get_close_matches(name.lower(), same_leaf or names, n=1, cutoff=0.0)
    hint = f"; the nearest valid name is '{nearest[0]}'" if nearest else ""
    return f"unknown {kind} '{name}'{hint}"


def import_optional(module: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InfeasibleError(f"{purpose} needs {module}: pip install {module}") from error
