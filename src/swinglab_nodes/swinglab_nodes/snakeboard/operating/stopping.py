"""The snakeboard's Stop."""

from typing import Any

from nav_msgs.msg import Odometry

from swinglab_nodes.operating.stopping import Stopper, fresh_messages, mean_rate

_PLANNER = "motion_planner"
_STILL = 0.01
"""A board whose odometry changes by fewer m/s is at rest."""


class SnakeboardStopper(Stopper):
    """Only the planner can brake the board. Without it the joints stop, and the board coasts."""

    in_charge = ("gait_generator", "picaxe_bridge")

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self._odometry = fresh_messages(self.node, Odometry, "odom")
        self._held = False

    def press(self) -> None:
        self._held = False
        super().press()

    def conclude(self) -> None:
        if planner := self.confirmation(_PLANNER):
            self.waiting = bool(planner.commander)
            self.stopped = self.waiting or not planner.error_code
            self.answers = {_PLANNER: "braking" if self.waiting else planner.message.split(" (")[0]}
        else:
            self.answers = dict.fromkeys(self.answers, "the joints have stopped")
            self.stopped = self._is_at_rest()
            self.waiting = not self.gave_up_on(_PLANNER)

    def go_around(self) -> bool:
        self._held = self._held or self.hold()
        return self._is_at_rest() and self._held and self.joints_are_still

    def _is_at_rest(self) -> bool:
        rows = [(at, _pose(each)) for at, each in self._odometry()]
        at_rest = mean_rate(rows) < _STILL
        unbraked = "nothing brakes it, so it " + ("coasts" if rows else "may coast")
        self.answers["the board"] = "at rest" if at_rest else unbraked
        return at_rest


def _pose(odometry: Odometry) -> tuple[float, ...]:
    place, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
    return place.x, place.y, turn.z, turn.w
