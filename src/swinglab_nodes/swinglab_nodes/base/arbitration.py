"""A node's arbiter, and its wiring to the robot's stop."""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from std_srvs.srv import Trigger

from swinglab.arbitration.arbiter import Arbiter, Event
from swinglab.arbitration.results import Code, Result
from swinglab.errors import SwinglabError
from swinglab.files import read_text, write_text
from swinglab.lifetime import parent_start
from swinglab_msgs.msg import Alive, Stop
from swinglab_nodes.base.conversions import to_seconds, to_stamp
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED_EVERY, RELIABLE

_TICK = 0.1


def launch_file(node: RobotNode[Any], what: str) -> Path:
    """A file that a respawned node finds again, but the nodes of another launch do not."""
    robot = f"{node.context.get_domain_id()}{node.get_namespace().replace('/', '-')}"
    launch = f"{os.getppid()}-{parent_start():.0f}"
    return Path(tempfile.gettempdir(), f"swinglab-{what}-{robot}-{launch}")


class NodeArbiter(Arbiter):
    """Follows the robot's stop, refuses motion while the node runs twice, and shows on `alive`.

    The stop is also kept in a file for as long as the launch lasts, since a node that is the only
    one of ours, as under ros2_control, has no peer to tell it when it starts again.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        veto: Callable[[], str] = str,
        on_event: Callable[[Event, Result], object] = lambda event, cause: None,
    ) -> None:
        def dispatch(event: Event, cause: Result) -> None:
            if event is Event.STALL:
                node.get_logger().warning(cause.message)
            on_event(event, cause)
            node.beacon.show(self)

        name = node.get_name()
        super().__init__(
            name,
            time.monotonic,
            lambda: node.peers.duplicates().get(name) or veto(),
            dispatch,
            time.process_time,
        )
        self._node, self._latch = node, node.peers.latch
        self._file = launch_file(node, "stop")
        self._latch.listeners.insert(0, self._follow_latch)  # before `alive` confirms the stop
        node.at_start(self._restore)
        node.every(_TICK, self.tick)
        self._was_recovering = False

    def tick(self) -> None:
        super().tick()
        if self.recovering != self._was_recovering:
            self._was_recovering = self.recovering
            self._node.beacon.show(self)
            if not self.recovering:
                self._node.get_logger().info("it takes requests again after its stall")

    def serve_stop(self, describe: Callable[[], str]) -> None:
        """Offer `stop` and `resume`. `describe` says what a stop has done to the robot."""
        node, latch = self._node, self._latch
        stops = node.create_publisher(Stop, "stops", RELIABLE)

        def stop(*_: Any) -> str:
            latch.stop("the service stop was called")
            stops.publish(Stop(stamp=to_stamp(node.now()), reason=latch.reason, count=latch.count))
            return f"stopped until resume; {describe()}"

        def resume(*_: Any) -> str:
            was_stopped = latch.stopped
            latch.resume()
            return "resumed; nothing moves until it is told to" if was_stopped else "not stopped"

        node.serve(Trigger, "stop", stop)
        node.serve(Trigger, "resume", resume)

    def _restore(self) -> None:
        if self._file.exists():
            self._latch.stop(read_text(self._file))
        self._node.beacon.show(self)

    def _follow_latch(self) -> None:
        if self._latch.stopped:
            self.stop(self._latch.reason)
            self._node.get_logger().warning(f"stopped until resume: {self._latch.reason}")
        else:
            self.resume()
        try:
            if self._latch.stopped:
                write_text(self._file, self._latch.reason)
            else:
                with contextlib.suppress(OSError):
                    self._file.unlink()
        except SwinglabError as error:
            self._node.complain(f"the stop may not survive a restart: {error}")


def on_reset(node: RobotNode[Any], callback: Callable[[Result, float], object]) -> None:
    """Have `callback(cause, stamp)` hear of each reset. A new simulator is one, with no stamp."""

    def hear(stop: Stop) -> None:
        if stop.kind == Stop.RESET:
            callback(Result(Code.CANCELLED, stop.reason), to_seconds(stop.stamp))

    def notice(name: str) -> None:
        if name == "simulator":
            callback(Result(Code.CANCELLED, "simulator was started again"), 0.0)

    node.subscribe(Stop, "stops", hear)
    node.peers.on_restart.append(notice)


class ResetAnnouncer:
    """Tells of a simulator's resets. `commanders` are the nodes that may be sending it commands."""

    def __init__(self, node: RobotNode[Any], *commanders: str) -> None:
        self._peers, self._commanders = node.peers, commanders
        self._stops = node.create_publisher(Stop, "stops", RELIABLE)
        self._unaware: set[str] = set()
        if commanders:
            node.subscribe(Alive, "alive", self._on_alive, LATCHED_EVERY)

    @property
    def is_unheard(self) -> bool:
        """Whether a node has yet to end the motion that it was commanding at the last reset."""
        return any(map(self._peers.sign, self._unaware))

    def announce(self, moment: float) -> None:
        signs = filter(None, map(self._peers.sign, self._commanders))
        self._unaware = {sign.node for sign in signs if sign.commander}
        reason = "the simulator was reset"
        self._stops.publish(Stop(kind=Stop.RESET, stamp=to_stamp(moment), reason=reason))

    def _on_alive(self, sign: Alive) -> None:
        if not sign.commander:
            self._unaware.discard(sign.node)
