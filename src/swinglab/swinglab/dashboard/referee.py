"""Whether the tail simulator's verdict is about anything."""

from swinglab.arbitration.results import Code
from swinglab.dashboard.activity import Activity

_JUDGED = ("perform", "carry")


class Referee:
    """The simulator judges the first motion after a reset, a new scene or a new task.

    That counts only if it was a `perform` or a `carry` which ran to its end, and nothing has run
    since.
    """

    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._starts: int | None = activity.starts

    def see_new_scene(self) -> None:
        """Call this for a reset too, and for a task that a `perform` is about to play."""
        self._starts = self._activity.starts

    def see_verdict(self, kind: str) -> None:
        """The goal `carry` is in charge before it moves, so its task is set after its start."""
        activity, ending = self._activity, self._activity.ending
        if kind == "carry" == (ending.commander if ending else activity.commander):
            self._starts = activity.starts - 1

    def see_stop(self) -> None:
        self._starts = None

    @property
    def verdict_counts(self) -> bool:
        activity, ending = self._activity, self._activity.ending
        if ending is None or self._starts != activity.starts - 1:
            return False
        return ending.commander in _JUDGED and ending.code in (Code.SUCCESS, Code.FAILED)
