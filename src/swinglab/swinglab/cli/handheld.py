"""`swinglab snakeboard handheld`: calibrate a hand controller, or do without one."""

import math
import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from swinglab.cli.config_template import updated_file
from swinglab.cli.console import note, report
from swinglab.cli.options import Config, Json, writable
from swinglab.errors import InputError
from swinglab.files import write_text
from swinglab.links.picaxe import PicaxeDecoder
from swinglab.links.port import SerialLink
from swinglab.links.virtual_port import VirtualPort
from swinglab.parameters import checked
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.handheld import calibrating, virtual
from swinglab.snakeboard.handheld.settings import VIRTUAL_PORT, PicaxeBridgeParameters

app = typer.Typer(no_args_is_help=True, help="The PICAXE hand controller, real or virtual.")


KnobPattern = Literal["resonance", "validation", "keys"]


@app.command()
def calibrate(
    out: Annotated[
        Path,
        typer.Option(callback=writable, help="Parameter file to write, with --config's values."),
    ],
    port: Annotated[str | None, typer.Option(help="Serial port, such as /dev/ttyUSB0.")] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Measure your own potentiometers, step by step."""
    overrides = {"port": port} if port else {}
    bridge = CONFIG.load(PicaxeBridgeParameters, config, overrides=overrides)
    if out.exists() and not (config and out.samefile(config)):
        raise InputError(f"{out} exists: give it as --config too, to update it and keep its values")
    link = SerialLink(bridge.port, bridge.baud, PicaxeDecoder, startup=1.0)
    with closing(link):
        calibration = calibrating.calibrate(link, bridge.calibration, _ask)
    measured = {f"calibration.{name}": value for name, value in calibration.flat().items()}
    write_text(out, updated_file(config, "picaxe_bridge", measured))
    lines = [
        f"{knob}: {pot.zero_count:g} at 0°, {pot.reference_count:g} at "
        f"{math.degrees(pot.reference_angle):.0f}°"
        for knob, pot in zip(calibrating.KNOBS, calibration, strict=True)
    ]
    text = "\n".join([*lines, f"Saved. Ride with input:=handheld params_file:={out}"])
    report({"calibration": calibration.flat(), "out": out}, text, as_json)


@app.command("virtual")
def run_virtual(
    motion: Annotated[
        KnobPattern, typer.Option(help="A gait, the thesis's validation test, or your keyboard.")
    ] = "resonance",
    port: Annotated[Path, typer.Option(help="Where its port appears.")] = Path(VIRTUAL_PORT),
    duration: Annotated[float | None, typer.Option(help="Seconds; else until Ctrl-C.")] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Be a hand controller, on a pseudo-terminal that `input:=handheld` reads."""
    bridge = CONFIG.load(PicaxeBridgeParameters, config)
    seconds = math.inf if duration is None else checked("--duration", duration, "s", above=0)
    with ExitStack() as stack:
        hands: virtual.Hands
        if motion == "keys":
            hands = virtual.KeyboardHands(stack.enter_context(_keyboard()), bridge.limits)
            note(virtual.KEY_HELP)
        else:
            hands = virtual.resonance if motion == "resonance" else virtual.validation
        device = stack.enter_context(VirtualPort(port))
        note(f"The virtual controller is on {port}. Ctrl-C unplugs it.")
        lines = virtual.transmit(device, hands, bridge.calibration, seconds)
    report({"port": port, "lines": lines}, f"Sent {lines} lines.", as_json)


def _ask(instruction: str) -> None:
    note(f"{instruction}. Hold still and press Enter.")
    if not sys.stdin.readline():
        raise InputError("the input ended before the calibration did; nothing was saved")


@contextmanager
def _keyboard() -> Iterator[Callable[[], str]]:
    """Yield a function that gives the keys typed since its last call, without waiting for Enter."""
    if not sys.stdin.isatty():
        raise InputError("--motion keys needs a terminal")
    terminal = sys.stdin.fileno()

    def typed() -> str:
        waiting = select.select([terminal], [], [], 0)[0]
        return os.read(terminal, 256).decode(errors="ignore") if waiting else ""

    settings = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal)
        yield typed
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, settings)
