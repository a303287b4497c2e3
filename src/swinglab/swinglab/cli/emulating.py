"""What `tail emulate` and `snakeboard emulate` share."""

import functools
from typing import TYPE_CHECKING, Annotated

import typer

from swinglab.cli.console import note

if TYPE_CHECKING:
    from swinglab.servos.dynamixel.emulator import DrivenJoints

Port = Annotated[str, typer.Option(help="Where the pseudo-terminal is to appear.")]


def serve(joints: "DrivenJoints", path: str) -> None:
    """Run the emulator until Ctrl-C, and print what the servos refuse."""
    from swinglab.links.virtual_port import VirtualPort
    from swinglab.servos.dynamixel.emulator import Emulator

    # A driver repeats its packets a hundred times a second, so each complaint is printed once.
    emulator = Emulator(joints, functools.lru_cache(maxsize=1024)(note))
    servos = emulator.bus.servos
    with VirtualPort(path) as port:
        note(
            f"Emulated {joints.model.title} servos with the IDs 1 to {len(servos)} "
            f"listen at {servos[0].baud} baud on {path}."
        )
        emulator.serve(port)
