"""The batter's Stop."""

from typing import Any

from std_srvs.srv import SetBool, Trigger

from swinglab_nodes.operating.stopping import Stopper


class BatterStopper(Stopper):
    """Without an answer from the state machine, the rig is disarmed."""

    request = "stop"

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.remote.add_service(Trigger, "stop")
        self.remote.add_service(SetBool, "arm")

    def ask(self) -> None:
        answered = self.noting("state_machine")
        self.expect("state_machine", lambda: self.remote.call("stop", answered), self._disarm)

    def _disarm(self) -> None:
        self.expect("rig", lambda: self.remote.call("arm", self.noting("rig"), data=False))
