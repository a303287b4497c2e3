"""The tail's Stop."""

from swinglab_nodes.operating.stopping import Stopper


class TailStopper(Stopper):
    in_charge = ("controller_search",)

    def go_around(self) -> bool:
        """A tail that is still may hang from a branch, and new targets would loosen its grip."""
        if self.joints_are_still:
            self.answers["servos"] = "still already"
            return True
        return self.hold()
