"""Options that the tail's commands share, and what they stand for."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from swinglab import tail as library
from swinglab.robots import EngineName
from swinglab.tail.config import CONFIG
from swinglab.tail.model.scene import Obstacle, obstacle_class
from swinglab.tail.model.tail import ModelName
from swinglab.tail.settings import ControllerSearchParameters, SimulatorParameters

if TYPE_CHECKING:
    from swinglab.tail.planning.tasks import Task
    from swinglab.tail.simulation.motion import Motion


ModelOption = Annotated[
    ModelName | None, typer.Option("--model", help="The exact dynamics (default), or the diagonal.")
]
Engine = Annotated[EngineName, typer.Option("--engine", help="What replays a controller.")]
Behind = Annotated[
    Literal["wall", "shelf"] | None, typer.Option(help="Put this in the way of each reach.")
]
Targets = Annotated[int, typer.Option("--targets", help="How many random targets for each task.")]


def simulator_settings(config: Path | None, model: ModelName | None) -> SimulatorParameters:
    overrides = {"model": model} if model else {}
    return CONFIG.load(SimulatorParameters, config, overrides=overrides)


def search_settings(config: Path | None, model: ModelName | None) -> ControllerSearchParameters:
    overrides = {"search_model": model} if model else {}
    return CONFIG.load(ControllerSearchParameters, config, overrides=overrides)


def draw(motion: "Motion", task: "Task | None", plot: Path | None, film: Path | None) -> None:
    """Save the pictures that --plot and --film ask for."""
    if plot:
        library.plot_motion(motion, plot, task)
    if film:
        library.film_motion(motion, film, task)


def parse_obstacle(text: str) -> Obstacle:
    """Read the text of an `--obstacle` option."""
    kind, *words = text.split() or [""]
    pairs = (word.partition("=") for word in words)
    return obstacle_class(kind)().updated({k: v.split(",") if "," in v else v for k, _, v in pairs})
