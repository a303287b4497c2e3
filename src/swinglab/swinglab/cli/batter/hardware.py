"""`batter commission` and `batter emulate`."""

import contextlib
import math
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from swinglab.batter.config import CONFIG
from swinglab.batter.contract import rehearsal_path
from swinglab.batter.hardware import commission as commissioning
from swinglab.batter.hardware.bridge import LEGACY_WARNING
from swinglab.batter.hardware.settings import BridgeSettings, EmulatorSettings
from swinglab.batter.hardware.wiring import Wiring, is_rehearsal
from swinglab.batter.model.rig import Rig
from swinglab.cli.console import note, report
from swinglab.cli.options import Config, Json
from swinglab.errors import InfeasibleError
from swinglab.files import check_writable
from swinglab.parameters import P

Format = Annotated[
    str | None, typer.Option("--format", metavar="checked|legacy", help="Wire format.")
]


def commission(
    port: Annotated[str | None, typer.Option(help="The Uno's serial port.")] = None,
    wire_format: Format = None,
    out: Annotated[
        Path | None, typer.Option(help="Where to save, if not in the bridge's commission_file.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Find and save a real rig's zeros and signs with weak pulses; check gate, beam and scale."""
    settings = _load(BridgeSettings, config, port=port, format=wire_format, commission_file=out)
    check_writable(settings.commission_file)
    if settings.format == "legacy":
        note(f"warning: {LEGACY_WARNING}")
    wiring = commissioning.commission(settings, _ask, note)
    file = settings.commission_file
    if is_rehearsal(settings) and not out:
        file = rehearsal_path(file)
        note("This was a rehearsal, whose result no real rig will use.")
    wiring.save(file)
    text = f"Saved in {file}."
    if settings.format == "legacy":
        text += f" Put these in firmware/batter_uno/config.h:\n{_defines(wiring, settings.rig)}"
    report({"success": True, "file": file, **asdict(wiring)}, text, as_json)


def emulate(
    port: Annotated[str, typer.Option(help="Where the pseudo-terminal is to appear.")],
    wire_format: Format = None,
    lockstep: Annotated[
        bool, typer.Option("--lockstep", help="Wait for each command, as a busy machine needs.")
    ] = False,
    config: Config = None,
) -> None:
    """Run the compiled firmware and a simulated arm behind a pseudo-terminal, until Ctrl-C.

    It prints what the arm, the gate and the ball do.
    """
    from swinglab.batter.hardware.emulator import Emulator  # Numba is slow to load
    from swinglab.batter.hardware.narrator import Narrator

    settings = _load(
        EmulatorSettings, config, emulated_port=port, format=wire_format, lockstep=lockstep
    )
    with contextlib.closing(Emulator(settings)) as emulator:
        note(f"An emulated Uno speaks the {settings.format} format on {port}.")
        narrator = Narrator(plant := emulator.rig.plant)
        while True:
            emulator.keep_pace()
            for event in narrator.events():
                print(f"{plant.time:7.2f} s  {event}", flush=True)
            time.sleep(0.001)


def _load(cls: type[P], config: Path | None, **options: str | Path | bool | None) -> P:
    given = {name: str(value) for name, value in options.items() if value}
    return CONFIG.load(cls, config, overrides=given)


def _ask(question: str) -> bool:
    while True:
        print(question, "[y/n] ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise InfeasibleError("commissioning needs someone at the rig to answer its questions")
        if (answer := line.strip().lower()) in ("y", "yes", "n", "no"):
            return answer.startswith("y")


def _defines(wiring: Wiring, rig: Rig) -> str:
    """The limits for the legacy firmware, whose format cannot carry them."""
    lines = []
    for name, ranges in (("TRAVEL", wiring.travel(rig)), ("STOP", wiring.stops(rig))):
        pairs = (f"{{{math.degrees(low):.0f}, {math.degrees(high):.0f}}}" for low, high in ranges)
        lines.append(f"#define LEGACY_{name}_DEG {{{', '.join(pairs)}}}")
    return "\n".join(lines)
