"""Which of a robot's nodes are alive, and whether it is stopped, from their signs of life."""

import os
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from rclpy.node import Node

from swinglab.arbitration.arbiter import DDS_DELAY, Arbiter
from swinglab.arbitration.latch import StopLatch
from swinglab_msgs.msg import Alive, Stop
from swinglab_nodes.base.qos import LATCHED, LATCHED_EVERY, RELIABLE

PROCESS = f"{socket.gethostname()}:{os.getpid()}"
BEAT_PERIOD = 0.25
DEATH_TIMEOUT = 2.0
"""Seconds of silence after which a node counts as dead."""
START_UP_TIMEOUT = 20.0
"""Seconds that a peer may take to start, before its absence is reported."""

_DDS_LEASE = 20.0
_MAY_REPEAT = ("dashboard", "operator_link", "recorder")


class Beacon:
    """Beats from a thread of its own, so that a node which is only busy does not pass for dead."""

    def __init__(self, node: Node, latch: StopLatch) -> None:
        self.also_serves: list[str] = []
        self._node, self._latch = node, latch
        self._publisher = node.create_publisher(Alive, "alive", LATCHED)
        self._message = Alive(node=node.get_name(), process=PROCESS)
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._beat, name="beacon", daemon=True)
        latch.listeners.append(self._update)

    def start(self) -> None:
        """Call this once the node has all its services."""
        self._update(serves=[each.service_name for each in self._node.services] + self.also_serves)
        self._thread.start()

    def show(self, arbiter: Arbiter) -> None:
        code, message = arbiter.result
        commander = arbiter.commander.name if arbiter.commander else ""
        state: dict[str, object] = {"state": arbiter.state.value, "recovering": arbiter.recovering}
        state |= {"starts": arbiter.starts, "ended": arbiter.ended}
        state |= {"verdict_code": int(arbiter.verdict.code), "verdict": arbiter.verdict.message}
        self._update(**state, commander=commander, error_code=int(code), message=message)

    def end(self) -> None:
        self._ended.set()
        self._thread.join()
        self._message.leaving = True
        self._publisher.publish(self._message)

    def _update(self, **fields: object) -> None:
        fields |= {"stop_count": self._latch.count, "stop_reason": self._latch.reason}
        with self._lock:
            changed = {k: v for k, v in fields.items() if getattr(self._message, k) != v}
            for name, value in changed.items():
                setattr(self._message, name, value)
            if changed and self._message.serves:
                self._publisher.publish(self._message)

    def _beat(self) -> None:
        while not self._ended.wait(BEAT_PERIOD):
            with self._lock:
                self._publisher.publish(self._message)


@dataclass(eq=False)
class Peer:
    """One process of one node. Times are those of `Peers`, and `sign` is its latest message."""

    sign: Alive
    first_heard: float
    last_heard: float
    silent: bool = False

    @property
    def fate(self) -> str:
        if self.sign.leaving:
            return f"{self.sign.node} has exited"
        return (
            f"{self.sign.node} is dead or frozen: it has been silent for over {DEATH_TIMEOUT:g} s"
        )


class Peers:
    """The nodes in a namespace. Call `check` often: only the time spent listening counts.

    `on_restart` hears of a node's new process, which can come before the old one is missed.
    `latch` is this process's copy of the robot's stop.
    """

    def __init__(self, node: Node) -> None:
        self.on_death: list[Callable[[Peer], object]] = []
        self.on_restart: list[Callable[[str], object]] = []
        self._peers: dict[tuple[str, str], Peer] = {}
        self._time, self._checked = 0.0, time.monotonic()
        self._node, self.latch, self._heard_another = node, StopLatch(), False
        node.create_subscription(Alive, "alive", self._hear, LATCHED_EVERY)
        node.create_subscription(Stop, "stops", self._hear_stop, RELIABLE)

    def check(self) -> None:
        now = time.monotonic()
        self._time += min(now - self._checked, 2 * BEAT_PERIOD)
        self._checked = now
        for key, peer in list(self._peers.items()):
            if not peer.silent and self._time - peer.last_heard > DEATH_TIMEOUT:
                peer.silent = True
                if not peer.sign.leaving:
                    for callback in self.on_death:
                        callback(peer)
            if peer.silent and self.living(peer.sign.node):
                del self._peers[key]

    @property
    def count(self) -> int:
        """How many processes have been heard."""
        return len(self._peers)

    @property
    def names(self) -> set[str]:
        """Of the nodes that have been heard."""
        return {node for node, _ in self._peers}

    @property
    def knows_stop(self) -> bool:
        """Whether a new node has had the chance to learn of a stop that is older than itself."""
        return (
            self._heard_another
            or self._time > DDS_DELAY
            or self._node.count_publishers("alive") <= 1
        )

    def sign(self, node: str) -> Alive | None:
        """The latest sign of a node that is alive."""
        return next((p.sign for p in reversed(self.living(node)) if not p.sign.leaving), None)

    def absence(self, node: str) -> str:
        """Why a node is not there, or empty text if it is, or may still be starting."""
        if self.sign(node):
            return ""
        if known := [peer for peer in self._peers.values() if peer.sign.node == node]:
            return known[-1].fate
        return f"{node} is not running" if self._time > START_UP_TIMEOUT else ""

    def living(self, node: str) -> list[Peer]:
        return [p for p in self._peers.values() if p.sign.node == node and not p.silent]

    def gone(self) -> list[Peer]:
        """The nodes that have died or exited, and have not been started again."""
        return [peer for peer in self._peers.values() if peer.silent]

    def quiet(self) -> set[str]:
        """The nodes that have missed several signs of life, and so may be dead."""
        recent = self._time - DEATH_TIMEOUT / 2
        return self.names - {p.sign.node for p in self._peers.values() if p.last_heard > recent}

    def servers(self, service: str) -> list[Peer]:
        """Who offers a service; or else who did until a death that DDS has yet to notice."""
        known = [p for p in self._peers.values() if service in p.sign.serves and not p.sign.leaving]
        living = [peer for peer in known if not peer.silent]
        return living or [peer for peer in known if self._time - peer.last_heard < _DDS_LEASE]

    def duplicates(self) -> dict[str, str]:
        """For each node that runs twice, a message that says so."""
        found = {}
        for node in self.names.difference(_MAY_REPEAT):
            copies = [peer for peer in self.living(node) if not peer.sign.leaving]
            newest = max((peer.first_heard for peer in copies), default=0.0)
            # One that died and was started again at once is not heard after its successor.
            if sum(peer.last_heard > newest + BEAT_PERIOD for peer in copies) > 1:
                found[node] = (
                    f"two copies of {node} run in one namespace, as "
                    f"{' and '.join(peer.sign.process for peer in copies)}: "
                    "end one, or give each robot its own namespace"
                )
        return found

    def _hear_stop(self, stop: Stop) -> None:
        if stop.kind == Stop.RESET:
            return
        if stop.count % 2:
            self.latch.merge(stop.count, stop.reason)
        else:
            self.latch.stop(stop.reason or "a message on stops")

    def _hear(self, sign: Alive) -> None:
        if (sign.node, sign.process) != (self._node.get_name(), PROCESS):
            self._heard_another = True
            self.latch.merge(sign.stop_count, sign.stop_reason)
        key = sign.node, sign.process
        restarted = key not in self._peers and sign.node in self.names
        peer = self._peers.setdefault(key, Peer(sign, self._time, 0.0))
        peer.sign, peer.last_heard, peer.silent = sign, self._time, False
        if restarted:
            for callback in self.on_restart:
                callback(sign.node)
