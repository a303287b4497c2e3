"""Slow work, done off the node's thread."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from swinglab_nodes.node import RobotNode

T = TypeVar("T")

_POLL_PERIOD = 0.02


class Worker:
    """Runs functions in order on one background thread, which never delays the node's exit."""

    def __init__(self, node: RobotNode[Any]) -> None:
        self._waiting: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = (
            queue.SimpleQueue()
        )
        self._watched: list[tuple[Future[Any], Callable[[Future[Any]], object]]] = []
        self._timer = node.every(_POLL_PERIOD, self._deliver)
        self._timer.cancel()
        threading.Thread(target=self._work, name="worker", daemon=True).start()

    def submit(
        self, function: Callable[[], T], then: Callable[[Future[T]], object] | None = None
    ) -> Future[T]:
        """Queue `function`. `then(future)` is called on the node's thread once it has ended."""
        future: Future[T] = Future()
        if then is not None:
            self._watched.append((future, then))
            if self._timer.is_canceled():
                self._timer.reset()
        self._waiting.put((function, future))
        return future

    def _work(self) -> None:
        while True:
            function, future = self._waiting.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except Exception as error:
                    future.set_exception(error)

    def _deliver(self) -> None:
        while self._watched and self._watched[0][0].done():
            future, then = self._watched.pop(0)
            then(future)
        if not self._watched:
            self._timer.cancel()
