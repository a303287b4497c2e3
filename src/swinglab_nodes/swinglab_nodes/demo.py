"""Launch a robot in simulation, give it its job over ROS, and report.

Each robot's `demo` module has `ARGUMENTS` for its launch file, and `perform(client, out)`, which
returns a dictionary with at least `success` and `summary`, and saves its pictures in `out`.
"""

import importlib
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from swinglab.arbitration.results import UnavailableError
from swinglab.cli.console import note, report, reserve_stdout, run_app
from swinglab.cli.options import Config, Json
from swinglab.errors import SwinglabError
from swinglab.files import check_writable
from swinglab.robots import ROBOT_CHOICES, ROBOTS, robot_config
from swinglab_nodes.launching.graph import Graph
from swinglab_nodes.launching.processes import Process

app = typer.Typer(add_completion=False)

_LOG_LINES_SHOWN = 20


@app.command()
def demo(
    robot: Annotated[str | None, typer.Argument(help=ROBOT_CHOICES)] = None,
    out: Annotated[Path, typer.Option(help="Folder for the pictures.")] = Path("results"),
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Launch a robot in simulation and give it its job; without a name, each in turn."""
    robots = ROBOTS if robot is None else [robot]
    for name in robots:
        settings = robot_config(name)
        settings.load(next(iter(settings.nodes.values())), config, namespace=f"/{name}")
    check_writable(out / "picture.png")
    results = {}
    for name in robots:
        results[name] = result = _run(name, out, config)
        if not as_json:
            print(f"{name}: {'done' if result['success'] else 'FAILED'}. {result['summary']}")
    success = all(result["success"] for result in results.values())
    if as_json:
        report(results[robot] if robot else {"success": success, **results}, "", as_json)
    raise typer.Exit(0 if success else 1)


def _run(robot: str, out: Path, config: Path | None) -> dict[str, Any]:
    job = importlib.import_module(f"swinglab_nodes.{robot}.demo")
    arguments = job.ARGUMENTS | ({"params_file": config.absolute()} if config else {})
    note(f"launching the {robot}")
    started = time.monotonic()
    with Graph() as graph:
        launch = graph.launch(robot, **arguments)
        try:
            result = job.perform(graph.client(robot, lambda: _require_running(launch)), out)
        except SwinglabError as error:
            note("\n".join(launch.output.splitlines()[-_LOG_LINES_SHOWN:]))
            result = {"success": False, "summary": str(error)}
    return {**result, "wall_time": time.monotonic() - started}


def _require_running(launch: Process) -> None:
    if deaths := launch.deaths:
        raise UnavailableError("{} ended with status {}".format(*deaths[0]))
    if launch.status is not None:
        raise UnavailableError(f"the launch ended with status {launch.status}")


def main() -> None:
    reserve_stdout()
    run_app(lambda: app, "demo")


if __name__ == "__main__":
    main()
