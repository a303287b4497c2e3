"""The batter's Stop."""

from typing import Any

from std_srvs.srv import SetBool

from swinglab_nodes.operating.stopping import Stopper


class BatterStopper(Stopper):
    """Without a word from the state machine, the rig is disarmed."""

    in_charge = ("state_machine",)

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self._arm = self.node.create_client(SetBool, "arm")
        self._disarming: Any = None

    def press(self) -> None:
        self._disarming = None
        super().press()

    def go_around(self) -> bool:
        if self._disarming is None and self._arm.service_is_ready():
            self._disarming = self._arm.call_async(SetBool.Request(data=False))
        answer = self._disarming and self._disarming.result()
        self.answers["rig"] = answer.message if answer else "no answer"
        return bool(answer and answer.success)
