"""The snakeboard's Stop."""

from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool

from swinglab_msgs.action import Move
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.stops import Kind
from swinglab_nodes.operating.stopping import Stopper

SET_GAIT = "gait_generator/set_parameters_atomically"


class SnakeboardStopper(Stopper):
    """Only the planner can brake the board. Without it the joints stop, and the board coasts."""

    kind = Kind.CANCEL  # which ends a gait at once, but leaves the joints to the planner
    request = "move"

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.remote.add_action(Move, "move")
        self.remote.add_service(SetParametersAtomically, SET_GAIT)
        self.remote.add_service(SetBool, "hold")

    @property
    def waiting(self) -> bool:
        return super().waiting or self.remote.awaits("move")

    def ask(self) -> None:
        if "picaxe_bridge" in self.peers.names and not self.remote.offers(SET_GAIT):
            held = self.noting("picaxe_bridge")
            self.expect(
                "picaxe_bridge", lambda: self.remote.call("hold", held, data=True), self.hold
            )
            return
        self.expect("motion_planner", self._brake, self._stop_joints)
        if "gait_generator" in self.peers.quiet():
            self._stop_joints()

    def _brake(self) -> None:
        def taken() -> None:
            self.answered("motion_planner", "braking")

        def done(result: Any) -> None:
            self.answers["motion_planner"] = result.message.partition(" (")[0]
            if result.error_code in (ErrorCode.UNAVAILABLE, ErrorCode.FAILED, ErrorCode.INFEASIBLE):
                self.stopped = False
                self._stop_joints()

        self.remote.send("move", Move.Goal(), done, lambda _: None, taken)

    def _stop_joints(self) -> None:
        def answered(answer: Any) -> None:
            words = answer.result.reason or "the joints have stopped, and the board coasts"
            self.answered("gait_generator", words, answer.result.successful)

        mode = [Parameter("mode", value="stop").to_parameter_msg()]
        self.expect(
            "gait_generator",
            lambda: self.remote.call(SET_GAIT, answered, parameters=mode),
            self.hold,
        )
