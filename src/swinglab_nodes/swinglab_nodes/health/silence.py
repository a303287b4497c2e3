"""Noticing that a topic has gone quiet."""

import time
from collections.abc import Callable
from typing import Any

from swinglab.arbitration.results import UnavailableError
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.health.presence import START_UP_TIMEOUT

_CHECKS_PER_TIMEOUT = 4


class SilenceWatch:
    """Logs, and calls `on_silence`, when `heard` has not been called for `timeout` seconds.

    Time is steady time, but a stall of this node itself is not held against its peer.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        topic: str,
        timeout: float,
        on_silence: Callable[[str], object] = lambda reason: None,
    ) -> None:
        self.silent = False
        self.ever_heard = False
        self._node = node
        self._topic = node.resolve_topic_name(topic)
        self.timeout = timeout
        self._on_silence = on_silence
        self._quiet_for, self._refusal = 0.0, ""
        self._checked = time.monotonic()
        self._period = timeout / _CHECKS_PER_TIMEOUT
        node.every(self._period, self._check)
        node.diagnostics.warnings.append(lambda: self.problem)

    @property
    def fresh(self) -> bool:
        return self.ever_heard and not self.silent

    @property
    def reason(self) -> str:
        if self._refusal:
            return f"the messages on {self._topic} cannot be used: {self._refusal}"
        if self.ever_heard:
            return f"{self._topic} has been silent for over {self.timeout:g} s"
        return f"nothing has been heard on {self._topic}; is its publisher running?"

    @property
    def problem(self) -> str:
        """The reason if it is silent, and empty text if it is heard or may still be starting."""
        return self.reason if self.silent else ""

    def heard(self) -> None:
        if self.silent:
            self._node.get_logger().info(f"{self._topic} is back")
        self.silent, self.ever_heard, self._refusal = False, True, ""
        self._quiet_for, self._checked = 0.0, time.monotonic()

    def refused(self, cause: str) -> None:
        """A message has come but is of no use. If none is, that is the reason and not silence."""
        if not (self.ever_heard or self._refusal):
            self._quiet_for = 0.0
        self._refusal = cause

    def require_fresh(self) -> None:
        if not self.fresh:
            raise UnavailableError(self.reason)

    def _check(self) -> None:
        now = time.monotonic()
        self._quiet_for += min(now - self._checked, 2 * self._period)
        self._checked = now
        started = self.ever_heard or self._refusal
        limit = self.timeout if started else max(self.timeout, START_UP_TIMEOUT)
        if self._quiet_for > limit and not self.silent:
            self.silent = True
            self._node.get_logger().warning(self.reason)
            self._on_silence(self.reason)
