"""The `swinglab link` commands."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from swinglab.batter.config import CONFIG
from swinglab.batter.hardware.settings import BridgeSettings
from swinglab.cli.console import note, report
from swinglab.cli.options import Config, Json
from swinglab.errors import InfeasibleError
from swinglab.files import read_bytes
from swinglab.links import (
    CheckedDecoder,
    CheckedFrame,
    LegacyDecoder,
    LegacyFormat,
    LegacyFrame,
    PicaxeDecoder,
    PicaxeFrame,
)
from swinglab.links.uno_checked import COUNTS_PER_TURN, BeamFrame

MAX_CAPTURE_BYTES = 20_000_000
_STAMP = re.compile(rb"^\[?\d\d:\d\d:\d\d[.:]\d+\]?(?: ->)? ", re.MULTILINE)

app = typer.Typer(no_args_is_help=True)
app.callback(help="Read what a serial device sent.")(lambda: None)


Protocol = Literal["picaxe", "uno-legacy", "uno-checked"]


@app.command()
def decode(
    file: Annotated[
        Path, typer.Argument(help="The bytes that the device sent, or a serial monitor's text.")
    ],
    protocol: Annotated[Protocol, typer.Option(help="The format that they are in.")],
    config: Config = None,
    as_json: Json = False,
) -> None:
    """List the frames in a capture, and count what had to be rejected.

    The legacy format's assumptions come from the batter's parameter file.
    """
    data = read_bytes(file, MAX_CAPTURE_BYTES)
    legacy = LegacyFormat()
    if protocol == "uno-legacy":
        legacy = CONFIG.load(BridgeSettings, config).legacy
    decoders: dict[Protocol, Callable[[], PicaxeDecoder | LegacyDecoder | CheckedDecoder]] = {
        "picaxe": PicaxeDecoder,
        "uno-legacy": lambda: LegacyDecoder(legacy),
        "uno-checked": CheckedDecoder,
    }
    for form, sent in _readings(data):
        decoder = decoders[protocol]()
        if frames := [_fields(frame) for frame in decoder.feed(sent)]:
            if form:
                note(f"read {file} as {form}")
            break
    else:
        fitting = [
            name
            for name, make in decoders.items()
            for _, sent in _readings(data)
            if make().feed(sent)
        ]
        hint = f"try --protocol {fitting[0]}" if fitting else "check the capture's baud rate"
        raise InfeasibleError(f"{file} holds no {protocol} frame in its {len(data)} bytes: {hint}")
    text = "" if as_json else _table(frames) + f"{len(frames)} frames, {decoder.rejected} rejected"
    report({"frames": frames, "rejected": decoder.rejected}, text, as_json)


def _readings(data: bytes) -> Iterator[tuple[str, bytes]]:
    """What the device may have sent, by how a serial monitor would have changed it."""
    yield "", data
    text = _STAMP.sub(b"", data)
    yield "text with time stamps or tabs", text.replace(b"\t", b" ")
    with contextlib.suppress(ValueError):
        yield "hexadecimal", bytes.fromhex(re.sub(rb"0[xX]|,", b" ", text).decode("ascii"))


def _fields(frame: PicaxeFrame | LegacyFrame | CheckedFrame) -> dict[str, Any]:
    if not isinstance(frame, CheckedFrame):
        return frame._asdict()
    return {
        "sequence": frame.sequence,
        "microseconds": frame.microseconds,
        "shoulder_angle": round(frame.angles[0] * math.tau / COUNTS_PER_TURN, 5),
        "elbow_angle": round(frame.angles[1] * math.tau / COUNTS_PER_TURN, 5),
        "shoulder_current": frame.milliamps[0] / 1000,
        "elbow_current": frame.milliamps[1] / 1000,
        "shot": frame.shot,
        "phase": frame.phase,
        "blocked": frame.blocked,
        "mode": frame.mode.name.lower(),
        **({"beam_broken": frame.beam_broken} if isinstance(frame, BeamFrame) else {}),
    }


def _table(frames: list[dict[str, Any]]) -> str:
    rows = [list(frames[0]), *([str(value) for value in frame.values()] for frame in frames)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.rjust, row, widths)) + "\n" for row in rows)
