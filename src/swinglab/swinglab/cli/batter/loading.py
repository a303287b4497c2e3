"""The options and parameters that the batting commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swinglab.batter.config import CONFIG
from swinglab.batter.settings import (
    BatterParameters,
    SimulationParameters,
    SimulatorSettings,
    StateMachineSettings,
)
from swinglab.cli.options import writable
from swinglab.errors import InputError
from swinglab.robots import EngineName

PlantOption = Annotated[
    EngineName | None, typer.Option("--plant", help="Physics engine; by default the config's.")
]
CalibrationOption = Annotated[
    Path | None,
    typer.Option("--calibration", help="Calibration to load; by default the config's, if any."),
]


def output(help: str) -> Any:
    """An option that names a file to write."""
    return typer.Option(callback=writable, help=help)


def controller_parameters(config: Path | None, calibration: Path | None = None) -> BatterParameters:
    if calibration and not calibration.expanduser().exists():
        raise InputError(f"cannot read {calibration}: No such file or directory")
    overrides = {"calibration_file": str(calibration)} if calibration else {}
    return CONFIG.load(StateMachineSettings, config, overrides=overrides)


def simulator_parameters(config: Path | None, plant: EngineName | None) -> SimulationParameters:
    return CONFIG.load(SimulatorSettings, config, overrides={"plant": plant} if plant else {})
