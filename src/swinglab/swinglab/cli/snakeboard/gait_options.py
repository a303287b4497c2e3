"""The options that describe a sinusoidal gait and where it starts."""

from typing import Annotated

import typer

from swinglab.cli.options import numbers
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.gait import Gait
from swinglab.snakeboard.settings import SimulatorParameters

_OF_JOINTS = "of front, back and rotor."

Preset = Annotated[
    str | None,
    typer.Option("--gait", metavar="NAME", help="resonance (the default), rotation or parking."),
]
Amplitude = Annotated[
    str | None, typer.Option("--amplitude", metavar="F,B,R", help=f"Amplitudes (rad) {_OF_JOINTS}")
]
Frequency = Annotated[
    str | None,
    typer.Option("--frequency", metavar="F,B,R", help=f"Frequencies (rad/s) {_OF_JOINTS}"),
]
Phase = Annotated[
    str | None, typer.Option("--phase", metavar="F,B,R", help=f"Phases (rad) {_OF_JOINTS}")
]
Initial = Annotated[
    str | None, typer.Option("--initial", metavar="X,Y,THETA,V", help="The state at the start.")
]


def chosen_gait(preset: Preset, amplitude: Amplitude, frequency: Frequency, phase: Phase) -> Gait:
    """The preset, with any of its triples replaced."""
    given = {"amplitude": amplitude, "frequency": frequency, "phase": phase}
    triples = {k: numbers(f"--{k}", text, 3) for k, text in given.items() if text is not None}
    return Gait.named(preset or "resonance").updated(triples)


def chosen_start(initial: Initial, world: SimulatorParameters) -> State:
    return State(*(world.initial if initial is None else numbers("--initial", initial, 4)))
