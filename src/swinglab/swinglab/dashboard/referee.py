"""Whether the tail simulator's verdict is about anything."""

from swinglab.arbitration.results import Code
from swinglab.dashboard.activity import Activity

_PERFORM = "perform"


class Referee:
    """The simulator judges the first motion after a reset or a new scene, whatever that is.

    That counts only if the motion was a `perform` which ran to its end, and nothing has run since.
    """

    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._starts: int | None = activity.starts

    def see_new_scene(self) -> None:
        """Call this for a reset too."""
        self._starts = self._activity.starts

    def see_stop(self) -> None:
        self._starts = None

    @property
    def verdict_counts(self) -> bool:
        activity, ending = self._activity, self._activity.ending
        if ending is None or self._starts != activity.starts - 1:
            return False
        return ending.commander == _PERFORM and ending.code in (Code.SUCCESS, Code.FAILED)
