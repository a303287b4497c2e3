"""The tail's Stop."""

from typing import Any

from swinglab_msgs.action import PerformTail, SearchTail, TrackTail
from swinglab_nodes.operating.stopping import Stopper

ACTIONS = {"perform": PerformTail, "track": TrackTail, "search": SearchTail}


class TailStopper(Stopper):
    request = "perform"

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        for name, action in ACTIONS.items():
            self.remote.add_action(action, name)

    def ask(self) -> None:
        self.expect("controller_search", self._cancel, self._hold_if_moving)

    def _cancel(self) -> None:
        for name in ACTIONS:
            self.remote.cancel_all(name, lambda _: self.answered("controller_search", "stopped"))

    def _hold_if_moving(self) -> None:
        """A tail that is still may hang from a branch, and new targets would loosen its grip."""
        if self.joints_are_still:
            self.answered("servos", "still already")
        else:
            self.hold()
