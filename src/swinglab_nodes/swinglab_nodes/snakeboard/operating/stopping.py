"""The snakeboard's Stop."""

from typing import Any

from nav_msgs.msg import Odometry

from swinglab.snakeboard.contract import OWN_COMMANDERS
from swinglab_nodes.operating.stopping import Stopper, fresh_messages, mean_rate

_PLANNER, _GENERATOR = "motion_planner", "gait_generator"
_LAST_COMMAND = "braking by the planner's last command"
_STILL = 0.01
"""A board whose odometry changes by fewer m/s is at rest."""


class SnakeboardStopper(Stopper):
    """Only the planner's commands brake the board. After a gait without it, the board coasts."""

    in_charge = (_GENERATOR, "picaxe_bridge")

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
        elif (generator := self.confirmation(_GENERATOR)) and generator.commander:
            self.answers, self.stopped = {_GENERATOR: _LAST_COMMAND}, True
        else:
            self.answers = dict.fromkeys(self.answers, "the joints have stopped")
            self.stopped = self._is_at_rest()
            self.waiting = not self.gave_up_on(_PLANNER)

    def go_around(self) -> bool:
        if self._last_command_brakes and not self.joints_are_still:
            self.answers["the board"] = _LAST_COMMAND
            return True
        self._held = self._held or self.hold()
        return self._is_at_rest() and self._held and self.joints_are_still

    @property
    def _last_command_brakes(self) -> bool:
        """Whether the generator fell silent in a move. To hold the joints would end its braking."""
        peers = *self.peers.gone(), *self.peers.living(_GENERATOR)
        signs = [peer.sign for peer in peers if peer.sign.node == _GENERATOR]
        return bool(signs) and signs[-1].commander not in ("", *OWN_COMMANDERS)

    def _is_at_rest(self) -> bool:
        rows = [(at, _pose(each)) for at, each in self._odometry()]
        at_rest = mean_rate(rows) < _STILL
        unbraked = "nothing brakes it, so it " + ("coasts" if rows else "may coast")
        self.answers["the board"] = "at rest" if at_rest else unbraked
        return at_rest


def _pose(odometry: Odometry) -> tuple[float, ...]:
    place, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
    return place.x, place.y, turn.z, turn.w
