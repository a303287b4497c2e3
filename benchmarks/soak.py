"""Give all three robots goals without a break, and watch their memory. Then kill each node in turn.

After each kill another node must report it, the robot must come to rest or refuse to move, and it
must do its job again once the node is back.
"""

import os
import re
import shutil
import signal
import tempfile
import threading
import time
from typing import Annotated, Any

import psutil
import typer
from _long_runs import JOBS, megabytes
from sensor_msgs.msg import JointState

from swinglab.cli.console import note, report, run_app
from swinglab.cli.options import Json
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.robots import ROBOTS
from swinglab_msgs.action import Bat, Move, PerformTail
from swinglab_nodes.client import Client, UnavailableError
from swinglab_nodes.graph import Graph

SAMPLES = 6
PATIENCE = 240.0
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
        self._afresh, self._ended = threading.Event(), False
        self.start()

    def start_afresh(self) -> None:
        """A request to a node that has died is never answered."""
        self._afresh.set()

    def close(self) -> None:
        self._ended = True
        self._afresh.set()
        self.join()

    def run(self) -> None:
        while not self._ended:
            self._afresh.clear()
            try:
                with Client(self._robot, domain_id=self._graph.domain_id, check=self._check) as own:
                    for _ in JOBS[self._robot](own, self._afresh.wait):
                        self.rounds += 1
            except SwinglabError as error:
                self.failures.append(str(error))
                self._afresh.wait(2.0)

    def _check(self) -> None:
        if self._ended or self._afresh.is_set():
            raise UnavailableError("interrupted")


def is_quiet(robot: str, joints: JointState) -> bool:
    """The batter must be unpowered, and the others still."""
    return max(map(abs, joints.effort if robot == "batter" else joints.velocity)) < 0.01


def lasting_command(graph: Graph, pid: int) -> list[str]:
    """A node's command, on copies of its files: a launch removes them when its last node ends."""
    folder = graph.enter_context(tempfile.TemporaryDirectory())
    return [
        shutil.copy(word, f"{folder}/{place}.yaml") if word.endswith(".yaml") else word
        for place, word in enumerate(psutil.Process(pid).cmdline())
    ]


def kill_and_restart(graph: Graph, name: str, pid: int, operator: Operator) -> dict[str, Any]:
    robot, _, node = name.partition("_")
    command = lasting_command(graph, pid)
    complaint = re.compile(rf"\[(?:WARN|ERROR)\] \S+ \[{robot}\.(\w+)\]: (.*(?:silent|no node).*)")
    with graph.client(robot) as client:
        joints = client.watch(JointState, "joint_states")
        joints.wait(lambda state: not is_quiet(robot, state), PATIENCE)
        logs = {process: len(process.output) for process in graph.processes}
        os.kill(pid, signal.SIGKILL)
        killed = time.monotonic()
        found = client.wait_until(
            lambda: complaint.search("".join(p.output[old:] for p, old in logs.items())),
            f"a report that {name} is gone",
            PATIENCE,
        )
        assert found is not None
        seconds = time.monotonic() - killed
        if node != "simulator":
            joints.messages.clear()
            joints.wait(lambda state: is_quiet(robot, state), PATIENCE)
        elif not client.send(*PROBES[robot]).result(PATIENCE).error_code:
            raise InfeasibleError(f"the {robot} took a goal without its simulator")
    again = graph.start(*command)

    def require_running() -> None:
        if again.status is not None:
            raise InfeasibleError(f"{name} ended with status {again.status}:\n{again.output}")

    with graph.client(robot, require_running) as client:  # which never knew the node that died
        client.get_parameter(node, "use_sim_time", PATIENCE)
        operator.start_afresh()
        goal = operator.rounds + 2  # the first may have begun before the kill
        client.wait_until(lambda: operator.rounds >= goal, f"the {robot} to carry on", PATIENCE)
    note(f"{name}: after {seconds:.1f} s, {found[1]} said '{found[2]}'; it carries on")
    return {"reported_by": found[1], "report": found[2], "seconds": seconds}


@app.command(help=__doc__)
def soak(
    minutes: Annotated[float, typer.Option(min=0, help="How long before the kills.")] = 30.0,
    as_json: Json = False,
) -> None:
    with Graph() as graph:
        launch = graph.launch("all")
        operators = {robot: Operator(graph, robot) for robot in ROBOTS}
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
            rounds = {robot: each.rounds for robot, each in operators.items()}
            failures = {robot: list(each.failures) for robot, each in operators.items()}
            note(f"rounds {rounds}, failures {failures}, megabytes {sizes}")
            kills = {
                name: kill_and_restart(graph, name, pid, operators[name.partition("_")[0]])
                for name, pid in pids.items()
            }
        finally:
            for operator in operators.values():
                operator.close()
    result = {"rounds": rounds, "failures": failures, "megabytes": sizes, "kills": kills}
    report(result, f"All {len(kills)} kills were reported, safe and survived.", as_json)


if __name__ == "__main__":
    run_app(lambda: app, "bench soak")
