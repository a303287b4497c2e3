"""How a result is written into a service's response or an action's result."""

from typing import Any

from swinglab.arbitration.results import Code, Result
from swinglab.errors import InfeasibleError


def fill_result(message: Any, result: Result) -> Any:
    """Set whichever of `success`, `error_code` and `message` the message has."""
    code = int(result.code)
    values = {"success": code == Code.SUCCESS, "error_code": code, "message": result.message}
    for field in values.keys() & message.get_fields_and_field_types():
        setattr(message, field, values[field])
    return message


def successful(result: Any) -> Any:
    """An action's result, or an InfeasibleError with its message if it is no success."""
    if result.error_code != Code.SUCCESS:
        raise InfeasibleError(result.message)
    return result
