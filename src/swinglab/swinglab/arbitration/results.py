"""How a goal or a request ends."""

import enum
from typing import NamedTuple

from swinglab.errors import InfeasibleError, InputError, SwinglabError


class UnavailableError(SwinglabError):
    """A node, topic or service is missing or silent."""


class CancelledError(SwinglabError):
    """The robot was told to stop."""


class Code(enum.IntEnum):
    """The values of `ErrorCode.msg`, which gives their meanings."""

    SUCCESS = 0
    INVALID = 1
    INFEASIBLE = 2
    CANCELLED = 3
    REPLACED = 4
    UNAVAILABLE = 5
    FAILED = 6


_CODES = {
    CancelledError: Code.CANCELLED,
    InputError: Code.INVALID,
    InfeasibleError: Code.INFEASIBLE,
    UnavailableError: Code.UNAVAILABLE,
    BaseException: Code.FAILED,
}


class Result(NamedTuple):
    """An error code, and the cause in a user's words."""

    code: Code
    message: str

    @classmethod
    def of(cls, error: BaseException) -> "Result":
        code = next(code for kind, code in _CODES.items() if isinstance(error, kind))
        return cls(code, str(error) or repr(error))
