"""Keep a robot busy for an hour of simulated time, and watch each node's memory.

A websocket client stands where the browser would, so that the dashboard has to send everything.
"""

import contextlib
import re
import threading
from collections.abc import Iterator
from typing import Annotated, Any

import typer
import viser
from _long_runs import JOBS, TIMEOUT, megabytes
from rosgraph_msgs.msg import Clock
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.typing import Subprotocol

from swinglab.cli.console import note, report, run_app
from swinglab.cli.options import Config, Json
from swinglab.robots import ROBOT_CHOICES, robot_config
from swinglab_nodes.launching.graph import Graph
from swinglab_nodes.launching.processes import Process

SAMPLES = 6

app = typer.Typer(add_completion=False)


@contextlib.contextmanager
def viewer(launch: Process) -> Iterator[list[int]]:
    """Read all that the dashboard sends. The list holds the number of bytes so far."""
    launch.wait_for("dashboard is at", timeout=TIMEOUT)
    address = re.findall(r"dashboard is at http(://[\d.:]+)", launch.output)[0]
    protocols = [Subprotocol(f"viser-v{viser.__version__}")]
    received = [0]

    def read() -> None:
        with contextlib.suppress(ConnectionClosed):
            for message in socket:
                received[0] += len(message)

    with connect(f"ws{address}", subprotocols=protocols, max_size=None, proxy=None) as socket:
        threading.Thread(target=read, daemon=True).start()
        yield received


@app.command(help=__doc__)
def memory(
    robot: Annotated[str, typer.Argument(help=ROBOT_CHOICES)],
    duration: Annotated[float, typer.Option(min=60, help="Simulated seconds.")] = 3600.0,
    speed: Annotated[float, typer.Option(min=1, help="Simulated seconds a second.")] = 15.0,
    config: Config = None,
    as_json: Json = False,
) -> None:
    robot_config(robot)
    arguments: dict[str, Any] = {"lockstep": True} if robot == "batter" else {}
    arguments |= {"params_file": config} if config else {}
    nodes: dict[str, list[float]] = {}
    with Graph() as graph:
        launch = graph.launch(
            robot, use_sim_time=True, speed=speed, dashboard=True, dashboard_port=0, **arguments
        )
        received = graph.enter_context(viewer(launch))
        client = graph.client(robot)
        clock = client.watch(Clock, "/clock")

        def now() -> float:
            return float(clock.wait(timeout=TIMEOUT).clock.sec)

        def pause(seconds: float) -> None:
            end = now() + seconds
            clock.wait(lambda tick: tick.clock.sec >= end, TIMEOUT)

        job = JOBS[robot](client, pause)
        next(job)
        start, rounds = now(), 0
        for sample in range(1, SAMPLES + 1):
            while now() < start + duration * sample / SAMPLES:
                next(job)
                rounds += 1
            for name, pid in launch.pids.items():
                nodes.setdefault(name, []).append(megabytes(pid))
            note(f"{now() - start:.0f} s: {sum(sizes[-1] for sizes in nodes.values()):.1f} MB")
    lines = [f"{name}: {', '.join(map(str, sizes))} MB" for name, sizes in nodes.items()]
    result = {"duration": duration, "rounds": rounds, "sent": received[0], "megabytes": nodes}
    report(result, "\n".join(lines), as_json)


if __name__ == "__main__":
    run_app(lambda: app, "memory")
