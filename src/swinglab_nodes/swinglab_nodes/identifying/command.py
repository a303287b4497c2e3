"""`operate snakeboard|tail identify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swinglab.cli.console import note, report
from swinglab.cli.options import writable
from swinglab.errors import InfeasibleError, InputError
from swinglab.files import back_up, read_text, write_text
from swinglab.fitting.fit_file import FittedValues, read_fit
from swinglab.parameters import checked
from swinglab_msgs.action import IdentifyRobot
from swinglab_nodes.operating import session

Out = Annotated[
    Path | None, typer.Option(callback=writable, help="Also save the parameter file (YAML) here.")
]


def identify(namespace: str, clear_space: float, out: Path | None, as_json: bool) -> None:
    """Send the goal, show its progress, and print each fitted value with its σ."""
    goal = IdentifyRobot.Goal(clear_space=checked("--clear-space", clear_space, "m", at_least=0))
    with session.connected(namespace) as client:
        result = session.pursue(client, IdentifyRobot, "identify", goal, _progress)
    result.values, result.sigmas = list(result.values), list(result.sigmas)
    fit = FittedValues.from_rows(result.names, result.values, result.sigmas, result.message)
    if result.error_code:
        session.conclude(result, as_json)
    if out:
        _copy(result.file, fit, out)
    report({"success": True, **session.plain(result), **fit.as_json()}, str(fit), as_json)


def _progress(feedback: Any) -> str:
    return f"{feedback.stage}: {10 * int(10 * feedback.progress)}%"


def _copy(kept: str, fit: FittedValues, out: Path) -> None:
    """The node may run on another computer, where the same path is another file."""
    try:
        is_here = read_fit(kept)[0].values == fit.values
    except InputError:
        is_here = False
    if not is_here:
        raise InfeasibleError(
            f"the fit is in use, but {out} was not written: copy {kept} from the robot's computer"
        )
    text = read_text(kept)
    if backup := back_up(out):
        note(f"What {out} held before is in {backup}.")
    write_text(out, text)
