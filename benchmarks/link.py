"""The loop of bridge, state machine and bridge, against a paced device on a pseudo-terminal.

The device sends checked frames at the firmware's rate, and moves a simulated arm by the drives that
come back. The state machine holds a pose, and all the while learns from a shot, takes that back,
and plans its poses and tables anew. A frame counts once the drive made from it returns.
"""

import os
import struct
import tempfile
import threading
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from std_srvs.srv import SetBool, Trigger

from swinglab.batter.contract import rehearsal_path
from swinglab.batter.hardware.wiring import Wiring
from swinglab.batter.settings import SimulationParameters
from swinglab.batter.simulation.plant import Plant
from swinglab.cli.console import note, report, run_app
from swinglab.cli.options import Json
from swinglab.errors import InfeasibleError
from swinglab.files import write_text
from swinglab.links import uno_checked
from swinglab.links.uno_checked import FRAME_PERIOD, SEQUENCE_NUMBERS, CheckedFrame, Kind, Mode
from swinglab.links.virtual_port import VirtualPort
from swinglab.parameters import checked
from swinglab_msgs.action import Bat
from swinglab_msgs.msg import BatterState, ShotOutcome
from swinglab_msgs.srv import PrepareShot, ReportHit
from swinglab_nodes.base.conversions import successful
from swinglab_nodes.client import LATCHED, Client, Watch
from swinglab_nodes.launching.graph import Graph

NODES = ("arduino_bridge", "state_machine")
START_UP_TIMEOUT = 180.0

app = typer.Typer(add_completion=False)


class PacedDevice(threading.Thread):
    """`delays` has the round trip of each frame that was answered, and `sent` counts the frames."""

    def __init__(self, port: VirtualPort) -> None:
        super().__init__(daemon=True)
        self.sent = 0
        self.delays: list[float] = []
        self.stopping = threading.Event()
        self._port, self._plant = port, Plant(SimulationParameters())
        self._mode, self._currents = Mode.RESTARTED, (0.0, 0.0)
        self._unanswered: dict[int, float] = {}

    def run(self) -> None:
        due, partial = time.monotonic(), b""
        while not self.stopping.is_set():
            received = self._port.read(max(due - time.monotonic(), 0))
            *chunks, partial = (partial + received).split(b"\0")
            for body in filter(None, map(uno_checked.unwrap, chunks)):
                self._obey(body)
            if time.monotonic() >= due:
                self._send()
                due += FRAME_PERIOD

    def _send(self) -> None:
        self.sent += 1
        sequence, microseconds = self.sent % SEQUENCE_NUMBERS, round(self.sent * FRAME_PERIOD * 1e6)
        turns = np.array(self._plant.read().angles) / (2 * np.pi) + 0.5
        shoulder, elbow = (turns * uno_checked.COUNTS_PER_TURN).astype(int).tolist()
        frame = CheckedFrame(sequence, microseconds % 2**32, (shoulder, elbow), (0, 0), self._mode)
        self._unanswered[sequence] = time.monotonic()
        self._port.write(uno_checked.encode_state(frame))
        self._plant.command(self._currents)
        self._plant.advance(FRAME_PERIOD)

    def _obey(self, body: bytes) -> None:
        if body[0] == Kind.DRIVE:
            shoulder, elbow = struct.unpack_from("<2h", body, 2)
            self._currents = shoulder / 1000, elbow / 1000
            # No current at all is the bridge's own answer, or that of a state machine in FAULT.
            if any(self._currents) and (sent_at := self._unanswered.pop(body[1], None)):
                self.delays.append(time.monotonic() - sent_at)
        else:
            self._mode = Mode.ARMED if body[0] == Kind.ARM else Mode.DISARMED
            self._currents = 0.0, 0.0


@app.command()
def main(
    seconds: Annotated[float, typer.Option(help="How long to measure.")] = 60.0,
    as_json: Json = False,
) -> None:
    """Measure the control loop's rate, delay and processor use."""
    checked("--seconds", seconds, "s", at_least=1, at_most=3600)
    with tempfile.TemporaryDirectory() as folder, VirtualPort(Path(folder, "uno")) as port:
        Wiring().save(Path(folder, "commission.json"))
        device = PacedDevice(port)
        device.start()
        try:
            result = _measure(device, Path(folder), seconds)
        finally:
            device.stopping.set()
            device.join()
    cpu = " and ".join(f"{share:.0%} for {node}" for node, share in result["cpu"].items())
    text = (
        f"{result['rate']:.1f} Hz for {seconds:g} s, through {result['replans']} replans: "
        f"{result['ratios']['device']:.2%} of the "
        f"device's frames got their own drive.\nDelay: median {result['median_delay'] * 1e3:.2f} "
        f"ms, 99th percentile {result['p99_delay'] * 1e3:.2f} ms.\nOf one core: {cpu}."
    )
    report(result, text, as_json)


def _measure(device: PacedDevice, folder: Path, seconds: float) -> dict[str, Any]:
    with Graph() as graph:
        files = {"port": folder / "uno", "commission_file": folder / "commission.json"}
        bridge = graph.node("batter_arduino_bridge", **files)
        machine = graph.node(
            "batter_state_machine",
            log_folder=folder,
            calibration_file=folder / "rig.json",
            timing="computer",
        )
        client = graph.client("batter")
        states = _hold_a_pose(client)
        note(f"Holding a pose and learning for {seconds:g} s ...")
        pids = (bridge.pid, machine.pid)
        cpu, sent, answered = _cpu_seconds(pids), device.sent, len(device.delays)
        start = time.monotonic()
        replans = _learn_until(client, Path(rehearsal_path(f"{folder}/rig.json")), start + seconds)
        delays, sent = device.delays[answered:], device.sent - sent
        elapsed = time.monotonic() - start
        shares = (_cpu_seconds(pids) - cpu) / elapsed
        states.messages.clear()
        state = states.wait()
    if not delays:
        raise InfeasibleError(f"no frame was answered: {state.message}")
    if state.state != "WAITING_FOR_DROP":
        raise InfeasibleError(f"the state machine ended in {state.state}: {state.message}")
    return {
        "rate": len(delays) / elapsed,
        "ratios": {"device": len(delays) / sent},
        "seconds": elapsed,
        "replans": replans,
        "median_delay": np.median(delays),
        "p99_delay": np.percentile(delays, 99),
        "cpu": dict(zip(NODES, shares.tolist(), strict=True)),
        "state": state.state,
    }


def _hold_a_pose(client: Client) -> Watch:
    state = client.watch(BatterState, "state", LATCHED)
    arm, prepare = SetBool.Request(data=True), PrepareShot.Request(height=0.95)
    client.wait_until(lambda: client.call(SetBool, "arm", arm).success, "the bridge to arm")
    state.wait(lambda state: state.armed, START_UP_TIMEOUT)
    successful(client.send(Bat, "bat", Bat.Goal(height=0.95)).result(START_UP_TIMEOUT))
    if not (answer := client.call(PrepareShot, "prepare", prepare)).success:
        raise InfeasibleError(answer.message)
    state.wait(lambda state: state.state in ("WAITING_FOR_DROP", "FAULT"))
    return state


def _learn_until(client: Client, calibration: Path, end: float) -> int:
    """Report on the one shot and undo that, without a break. Returns how often it replanned."""
    replans = 0
    while time.monotonic() < end:
        outcome = ShotOutcome(height=0.8 + 0.05 * (replans % 7))
        request = ReportHit.Request(outcome=outcome, confirm=True)
        for call in ((ReportHit, "report_hit", request), (Trigger, "undo_report", None)):
            if not (answer := client.call(*call)).success:
                raise InfeasibleError(answer.message)
            replans += 1
        # It takes a changed file for a new fit, and searches for its start poses again.
        write_text(calibration, calibration.read_text() + "\n")
    return replans


def _cpu_seconds(pids: tuple[int, ...]) -> Any:
    """User and system time of each process, over all its threads."""
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return np.array([int(each[11]) + int(each[12]) for each in fields]) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    run_app(lambda: app, "bench link")
