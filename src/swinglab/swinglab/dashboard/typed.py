"""Numbers as people type them."""

import re
from typing import Any

from swinglab.errors import InputError, brief
from swinglab.parameters import checked

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")


def typed_number(label: str, text: str, **bounds: Any) -> float:
    """Read a field, which may have a decimal comma. `bounds` are those of `checked`.

    Raises:
        InputError: If it is empty, is no number or is out of bounds.
    """
    if not (text := text.strip().replace("\N{MINUS SIGN}", "-")):
        raise InputError(f"{label} is empty: type a number")
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{label} is {brief(text)}, but must be a number")
    return checked(label, float(text.replace(",", ".")), **bounds)
