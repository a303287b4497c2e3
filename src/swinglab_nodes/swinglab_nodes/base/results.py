"""How an outcome is written into a service's response or an action's result."""

from typing import Any

from swinglab.errors import InfeasibleError, InputError, SwinglabError
from swinglab_msgs.msg import ErrorCode


class UnavailableError(SwinglabError):
    """A node, topic or service is missing or silent."""


class CancelledError(SwinglabError):
    """The robot was told to stop."""


_CODES = {
    CancelledError: ErrorCode.CANCELLED,
    InputError: ErrorCode.INVALID,
    InfeasibleError: ErrorCode.INFEASIBLE,
    UnavailableError: ErrorCode.UNAVAILABLE,
    BaseException: ErrorCode.FAILED,
}


def error_code(error: BaseException | None) -> int:
    codes = (code for kind, code in _CODES.items() if isinstance(error, kind))
    return int(next(codes, ErrorCode.SUCCESS))


def fill_outcome(result: Any, code: int, message: str) -> Any:
    """Set whichever of `success`, `error_code` and `message` the result has."""
    outcome = {"success": code == ErrorCode.SUCCESS, "error_code": code, "message": message}
    for field in outcome.keys() & result.get_fields_and_field_types():
        setattr(result, field, outcome[field])
    return result


def successful(result: Any) -> Any:
    """An action's result, or an InfeasibleError with its message if it is no success."""
    if result.error_code != ErrorCode.SUCCESS:
        raise InfeasibleError(result.message)
    return result
