"""No request that was sent before a stop starts anything after it.

DDS does not order separate topics and services, so a stop can overtake an older request. Each
carries the time at which it was sent, though, and a robot's nodes tell each other of their stops.
"""

import enum
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rclpy.node import Node

from swinglab_msgs import msg
from swinglab_nodes.base.conversions import to_seconds, to_stamp
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.base.results import CancelledError, UnavailableError
from swinglab_nodes.health.presence import BEAT_PERIOD, DEATH_TIMEOUT, PROCESS

STALL = 1.0
"""A node that has not run for this many seconds refuses what waited for it."""
MEMORY = 5.0
"""Seconds for which a stop refuses requests. DDS resends a lost one within 3 s, and a sender whose
clock is behind must not be refused for ever."""

_CHECK_PERIOD = 0.1
_FREEZE = DEATH_TIMEOUT - 2 * BEAT_PERIOD
"""Silence counts from the last sign of life that arrived, and on a busy machine one may be late."""


class Kind(enum.IntEnum):
    STOP = msg.Stop.STOP
    CANCEL = msg.Stop.CANCEL
    DISARM = msg.Stop.DISARM
    RESET = msg.Stop.RESET
    STALL = -1
    """Of this node alone."""
    FREEZE = -2
    """A stall so long that its clients may have given it up for dead."""


class Stop(NamedTuple):
    """`time` is the wall time at which it was asked for, or at which a stall ended."""

    kind: Kind
    time: float
    reason: str

    @property
    def ends_goals(self) -> bool:
        """Whether what is already under way ends too, and not only what has yet to start."""
        return self.kind not in (Kind.CANCEL, Kind.STALL)

    @property
    def error(self) -> CancelledError | UnavailableError:
        return CancelledError(self.reason) if self.kind >= 0 else UnavailableError(self.reason)


@dataclass(eq=False)
class Ticket:
    """Goes with a request for as long as it lasts. `stop` is the latest that was sent after it."""

    sent: float
    stop: Stop | None = None

    def require_valid(self) -> None:
        """Call this when a request that had to wait is about to start."""
        if self.stop:
            error = self.stop.error
            raise type(error)(f"not started, since it was sent before this: {error}")


class Announcer:
    """Publishes on `stops`, and again for each listener that DDS links to it within `MEMORY`.

    A message reaches only those that are linked, and that can take seconds if either end is new.
    """

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(msg.Stop, "stops", RELIABLE)
        self._recent: deque[tuple[float, msg.Stop]] = deque(maxlen=RELIABLE.depth)
        self._listeners = 0

    def publish(self, stop: Stop) -> None:
        kind, stamp = int(stop.kind), to_stamp(stop.time)
        message = msg.Stop(kind=kind, stamp=stamp, reason=stop.reason, process=PROCESS)
        self.tell_newcomers()
        self._recent.append((time.monotonic(), message))
        self._publisher.publish(message)

    def tell_newcomers(self) -> None:
        """Call this often."""
        before, self._listeners = self._listeners, self._publisher.get_subscription_count()
        if self._listeners > before:
            for sent, message in self._recent:
                if time.monotonic() < sent + MEMORY:
                    self._publisher.publish(message)


class Stops:
    """`on_stop` hears of each stop, this node's own too, once the tickets have been marked."""

    def __init__(
        self, node: RobotNode[Any], on_stop: Callable[[Stop], object] = lambda stop: None
    ) -> None:
        self._node, self._on_stop = node, on_stop
        self._recent: dict[Stop, float] = {}
        self._tickets: weakref.WeakSet[Ticket] = weakref.WeakSet()
        self._ran: float | None = None
        self._announcer = Announcer(node)
        node.subscribe(msg.Stop, "stops", self._hear)
        node.peers.on_restart.append(self._on_restart)
        self._heard: deque[Stop] = deque(maxlen=100)
        node.every(_CHECK_PERIOD, self.check_for_stall)
        node.every(_CHECK_PERIOD / 2, self._announcer.tell_newcomers)

    def announce(self, kind: Kind, reason: str) -> None:
        """Call this while handling the request to stop."""
        stop = Stop(kind, self._node.sent, reason)
        self._take(stop)
        self._announcer.publish(stop)

    def admit(self) -> Ticket:
        """A ticket for the request that is being handled, or an error if it may start nothing."""
        if twins := self._node.peers.twins().get(self._node.get_name()):
            raise UnavailableError(twins)
        self.require_after(*Kind)
        return self.issue()

    def issue(self) -> Ticket:
        """A ticket for a request that is carried out whatever came after it."""
        self._tickets.add(ticket := Ticket(self._node.sent))
        return ticket

    def require_after(self, *kinds: Kind) -> None:
        """Refuse the message that is being handled, if it was sent before a stop of these kinds."""
        Ticket(self._node.sent, self._overtaken_by(self._node.sent, kinds)).require_valid()

    def waited_out_a_stall(self) -> bool:
        """Whether the message that is being handled was sent before this node's stall ended."""
        return self._overtaken_by(self._node.sent, (Kind.STALL, Kind.FREEZE)) is not None

    def _overtaken_by(self, sent: float, kinds: Iterable[Kind]) -> Stop | None:
        self.check_for_stall()
        for stop, heard in reversed(self._recent.items()):
            # A sender whose clock is ahead hides how long its request has waited.
            hidden = stop.kind < 0 and sent > time.time() and time.monotonic() < heard + STALL
            if (sent <= stop.time or hidden) and stop.kind in kinds:
                return stop
        return None

    def check_for_stall(self) -> None:
        now = time.monotonic()
        idle, self._ran = now - (self._ran or now), now
        self._recent = {stop: heard for stop, heard in self._recent.items() if now < heard + MEMORY}
        if idle > STALL:
            kind = Kind.FREEZE if idle > _FREEZE else Kind.STALL
            reason = f"{self._node.get_name()} was stalled for {idle:.1f} s"
            self._node.get_logger().warning(reason)
            self._take(Stop(kind, time.time(), reason))

    def _hear(self, message: msg.Stop) -> None:
        if message.process != PROCESS:
            kind = Kind(message.kind) if message.kind <= Kind.RESET else Kind.STOP
            stop = Stop(kind, to_seconds(message.stamp) or self._node.sent, message.reason)
            if stop not in self._heard:
                self._heard.append(stop)
                self._take(stop)

    def _on_restart(self, node: str) -> None:
        if node == "simulator":
            self._take(Stop(Kind.RESET, time.time(), "simulator was started again"))

    def _take(self, stop: Stop) -> None:
        self._recent[stop] = time.monotonic()
        for ticket in self._tickets:
            if ticket.sent <= stop.time or stop.kind < 0:
                ticket.stop = stop
        self._on_stop(stop)
