"""The stop that lasts until `resume`, of which each of a robot's nodes keeps a copy."""

from collections.abc import Callable


class StopLatch:
    """Counts stops and resumes. The count is odd while the robot is stopped.

    The nodes tell each other their counts, and the highest wins. So a node that starts again learns
    of the stop from any other, in whatever order the messages arrive, and no clock is needed.
    `listeners` are called, in order, after each change.
    """

    def __init__(self) -> None:
        self.count, self.reason = 0, ""
        self.listeners: list[Callable[[], object]] = []
        self._has_merged = False

    @property
    def stopped(self) -> bool:
        return self.count % 2 == 1

    def stop(self, reason: str) -> None:
        """A second stop counts too, so that it outranks a resume that is made at the same time."""
        self._set(self.count + (2 if self.stopped else 1), reason)

    def resume(self) -> None:
        if self.stopped:
            self._set(self.count + 1, "")

    def merge(self, count: int, reason: str) -> None:
        """Take another node's copy."""
        is_first, self._has_merged = not self._has_merged, True
        if count <= self.count:
            return
        if is_first and self.stopped and count % 2 == 0:
            # This copy was stopped before it knew of the others, so their resume came earlier.
            self._set(count + 1, self.reason)
        else:
            self._set(count, reason)

    def _set(self, count: int, reason: str) -> None:
        self.count, self.reason = count, reason
        for listener in self.listeners:
            listener()
