"""Give all three robots goals without a break, and watch their memory. Then freeze and resume each
node in turn, and kill it.

Another node must report each of these within 3 s. The robot must come to rest and stay there, and
do its job again once the node is back. Any fault, and any job that fails while its robot is left
alone, gives exit status 1.
"""

import os
import re
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import psutil
import typer
from _long_runs import JOBS, megabytes
from sensor_msgs.msg import JointState

from swinglab.cli.console import note, report, run_app
from swinglab.cli.options import Json
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.robots import ROBOTS, robot_config
from swinglab_msgs.action import Bat, Move, PerformTail
from swinglab_nodes.client import Client, UnavailableError
from swinglab_nodes.launching.graph import Graph

SAMPLES = 6
PATIENCE = 240.0
REPORT_WITHIN = 3.0
STILL_FOR = 3.0
REST_WITHIN = {"snakeboard": 90.0, "tail": 15.0, "batter": 10.0}
"""Seconds. What is under way when a node fails may run to its end: a plan, a wrap or a shot."""
PROBES = {
    "snakeboard": (Move, "move", Move.Goal(distance=1.0, duration=20.0)),
    "tail": (PerformTail, "perform", PerformTail.Goal()),
    "batter": (Bat, "bat", Bat.Goal(height=1.0)),
}

app = typer.Typer(add_completion=False)


class Operator(threading.Thread):
    """Keeps one robot at its job, and starts the job afresh whenever it fails."""

    def __init__(self, graph: Graph, robot: str) -> None:
        super().__init__(daemon=True)
        self.rounds = 0
        self.failures: list[str] = []
        self._graph, self._robot = graph, robot
        self._away, self._working = threading.Event(), threading.Lock()
        self._ended = False
        self.start()

    @contextmanager
    def away(self) -> Iterator[None]:
        """Send no request for a while, and cancel none."""
        self._away.set()
        try:
            with self._working:
                yield
        finally:
            self._away.clear()

    def close(self) -> None:
        self._ended = True
        self._away.set()
        self.join()

    def run(self) -> None:
        while not self._ended:
            if self._away.is_set():
                time.sleep(0.1)
                continue
            with (
                self._working,
                Client(self._robot, domain_id=self._graph.domain_id, check=self._check) as own,
            ):
                try:
                    for _ in JOBS[self._robot](own, self._pause):
                        self.rounds += 1
                except SwinglabError as error:
                    if not self._away.is_set():
                        self.failures.append(str(error))
                        self._away.wait(2.0)

    def _pause(self, seconds: float) -> None:
        self._away.wait(seconds)
        self._check()

    def _check(self) -> None:
        if self._away.is_set():
            raise UnavailableError("interrupted")


def is_quiet(robot: str, joints: JointState) -> bool:
    """The batter must be unpowered, and the others still."""
    return max(map(abs, joints.effort if robot == "batter" else joints.velocity)) < 0.01


def require_rest(client: Client, robot: str, within: float) -> None:
    """Every joint state must be quiet for `STILL_FOR` seconds on end, `within` seconds on."""
    joints, quiet_since = client.watch(JointState, "joint_states"), None

    def stays_quiet(state: JointState) -> bool:
        nonlocal quiet_since
        quiet_since = (quiet_since or time.monotonic()) if is_quiet(robot, state) else None
        return quiet_since is not None and time.monotonic() - quiet_since >= STILL_FOR

    try:
        joints.wait(stays_quiet, within + STILL_FOR)
    except UnavailableError:
        raise InfeasibleError(f"the {robot} was not at rest after {within:g} s") from None


def lasting_command(graph: Graph, pid: int) -> list[str]:
    """A node's command, on copies of its files: a launch removes them when its last node ends."""
    folder = graph.enter_context(tempfile.TemporaryDirectory())
    return [
        shutil.copy(word, f"{folder}/{place}.yaml") if word.endswith(".yaml") else word
        for place, word in enumerate(psutil.Process(pid).cmdline())
    ]


def strike(graph: Graph, client: Client, name: str, pid: int, number: int) -> dict[str, Any]:
    """Signal a node, and wait for another to report it."""
    robot, _, node = name.partition("_")
    complaint = re.compile(rf"\[{robot}\.(\w+)\]: ({node} is dead or frozen.*)")
    logs = {process: len(process.output) for process in graph.processes}
    os.kill(pid, number)
    struck = time.monotonic()
    found = client.wait_until(
        lambda: complaint.search("".join(p.output[old:] for p, old in logs.items())),
        f"a report that {name} is gone",
        10 * REPORT_WITHIN,
    )
    assert found is not None
    return {"reported_by": found[1], "report": found[2], "seconds": time.monotonic() - struck}


def freeze_and_resume(graph: Graph, client: Client, name: str, pid: int) -> dict[str, Any]:
    robot = name.partition("_")[0]
    try:
        result = strike(graph, client, name, pid, signal.SIGSTOP)
    finally:
        os.kill(pid, signal.SIGCONT)
    require_rest(client, robot, REST_WITHIN[robot])
    return result


def kill_and_restart(graph: Graph, client: Client, name: str, pid: int) -> dict[str, Any]:
    robot, _, node = name.partition("_")
    command = lasting_command(graph, pid)
    try:
        result = strike(graph, client, name, pid, signal.SIGKILL)
        if node != "simulator":
            require_rest(client, robot, REST_WITHIN[robot])
        elif not client.send(*PROBES[robot]).result(PATIENCE).error_code:
            raise InfeasibleError(f"the {robot} took a goal without its simulator")
    finally:
        graph.start(*command)
        with graph.client(robot) as newcomer:  # which never knew the node that died
            newcomer.get_parameter(node, "use_sim_time", PATIENCE)
    require_rest(client, robot, REST_WITHIN[robot])
    return result


def disturb(graph: Graph, operator: Operator, trouble: Any, name: str, pid: int) -> dict[str, Any]:
    """Trouble a node while its robot moves, and then let the robot do its job again."""
    robot = name.partition("_")[0]
    with graph.client(robot) as client:
        client.watch(JointState, "joint_states").wait(lambda s: not is_quiet(robot, s), PATIENCE)
        with operator.away():
            result: dict[str, Any] = trouble(graph, client, name, pid)
        rounds = operator.rounds
        client.wait_until(lambda: operator.rounds > rounds, f"the {robot} to carry on", PATIENCE)
    note(f"{trouble.__name__} {name}: {result['reported_by']} knew after {result['seconds']:.1f} s")
    if result["seconds"] > REPORT_WITHIN:
        raise InfeasibleError(f"it was reported only after {result['seconds']:.1f} s")
    return result


@app.command(help=__doc__)
def soak(
    minutes: Annotated[float, typer.Option(min=0, help="How long before the faults.")] = 30.0,
    robot: Annotated[str | None, typer.Option(help="Run only this robot.")] = None,
    as_json: Json = False,
) -> None:
    robots = (robot_config(robot).robot,) if robot else ROBOTS
    result: dict[str, Any] = {"freezes": {}, "kills": {}}
    with Graph() as graph:
        launch = graph.launch(robot or "all")
        operators = {name: Operator(graph, name) for name in robots}
        try:
            graph.client("/").wait_until(
                lambda: all(each.rounds for each in operators.values()), "a first round", PATIENCE
            )
            pids = {name: pid for name, pid in launch.pids.items() if name.startswith(ROBOTS)}
            sizes: dict[str, list[float]] = {name: [] for name in pids}
            for _ in range(SAMPLES):
                time.sleep(60 * minutes / SAMPLES)
                for name, pid in pids.items():
                    sizes[name].append(megabytes(pid))
                note(f"{sum(each[-1] for each in sizes.values()):.1f} MB")
            rounds = {name: each.rounds for name, each in operators.items()}
            failures = {name: list(each.failures) for name, each in operators.items()}
            note(f"rounds {rounds}, failures {failures}, megabytes {sizes}")
            faults = [f"{name}: {text}" for name, texts in failures.items() for text in texts]
            faults += [f"{name} ended with status {status}" for name, status in launch.deaths]
            for kind, trouble in (("freezes", freeze_and_resume), ("kills", kill_and_restart)):
                for name, pid in pids.items():
                    try:
                        operator = operators[name.partition("_")[0]]
                        result[kind][name] = disturb(graph, operator, trouble, name, pid)
                    except (SwinglabError, ProcessLookupError, psutil.NoSuchProcess) as error:
                        faults.append(f"{trouble.__name__} {name}: {error}")
                        note(faults[-1])
        finally:
            for operator in operators.values():
                operator.close()
    result |= {"rounds": rounds, "failures": failures, "megabytes": sizes, "faults": faults}
    good = f"No job failed, and all {len(pids)} nodes were reported, safe and back at work twice."
    report({"success": not faults, **result}, "\n".join(faults) or good, as_json)
    raise typer.Exit(1 if faults else 0)


if __name__ == "__main__":
    run_app(lambda: app, "bench soak")
