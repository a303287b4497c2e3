"""The base of every robot's node."""

from collections.abc import Callable, Mapping
from typing import Any, Generic

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from swinglab.config import RobotConfig, Wiring
from swinglab.errors import InputError, SwinglabError
from swinglab.parameters import P
from swinglab_nodes.declarations import declare, ros_value, take_overrides
from swinglab_nodes.qos import RELIABLE
from swinglab_nodes.results import error_code, fill_outcome

_REPEAT_PERIOD = 5.0


class RobotNode(Node, Generic[P]):
    """A node whose parameters are the dataclass `settings`; `config` gives its name."""

    def __init__(self, config: RobotConfig, parameters: type[P]) -> None:
        super().__init__(
            config.node_name(parameters),
            namespace=config.robot,
            automatically_declare_parameters_from_overrides=True,
        )
        wiring, overrides = take_overrides(self, config, parameters)
        self.wiring: Wiring = Wiring().updated(wiring)
        self.settings: P = config.load(
            parameters, self.wiring.params_file, namespace=self.get_namespace(), overrides=overrides
        )
        declare(self, self.wiring)
        declare(self, self.settings)
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._last_warning = ("", 0)
        self._finalisers: list[Callable[[], None]] = []

    @property
    def sim_time(self) -> bool:
        return bool(self.get_parameter("use_sim_time").value)

    def now(self) -> float:
        """ROS time in seconds: the wall's, or the simulator's (zero until that is first heard)."""
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def frame(self, name: str) -> str:
        return self.wiring.frame_prefix + name

    def every(self, period: float, callback: Callable[[], object]) -> Any:
        """A timer on steady time, which runs on when ROS time stalls."""
        return self.create_timer(period, lambda: self._guard(callback), clock=self._steady_clock)

    def subscribe(
        self, kind: type, topic: str, callback: Callable[[Any], object], qos: QoSProfile = RELIABLE
    ) -> Any:
        """Subscribe. A SwinglabError from `callback` is logged, and the node carries on."""

        def receive(message: Any) -> None:
            self._guard(lambda: callback(message), f"ignoring a message on {topic}: ")

        return self.create_subscription(kind, topic, receive, qos)

    def serve(self, kind: Any, name: str, callback: Callable[[Any, Any], str | None]) -> Any:
        """Offer a service. `callback(request, response)` returns a message or raises.

        The response's `success`, `error_code` and `message` are filled in from that.
        """

        def respond(request: Any, response: Any) -> Any:
            try:
                message = callback(request, response) or ""
            except SwinglabError as error:
                return fill_outcome(response, error_code(error), str(error))
            return fill_outcome(response, error_code(None), message)

        return self.create_service(kind, name, respond)

    def complain(self, message: str) -> None:
        """Log a warning, but the same one only every few seconds."""
        now = self._steady_clock.now().nanoseconds
        last, then = self._last_warning
        if message != last or now - then > _REPEAT_PERIOD * 1e9:
            self._last_warning = (message, now)
            self.get_logger().warning(message)

    def apply_settings(self, settings: P, changed: set[str]) -> None:
        """Override to act on live parameters before they become `self.settings`.

        Raising a SwinglabError refuses the change.
        """

    def change_settings(self, values: Mapping[str, Any]) -> None:
        """Set live parameters from inside, just as a client would."""
        parameters = [Parameter(name, value=ros_value(value)) for name, value in values.items()]
        result = self.set_parameters_atomically(parameters)
        if not result.successful:
            raise InputError(result.reason)

    def stop(self) -> None:
        """Override to leave the motors off. Called once at the end, after a crash too."""

    def at_exit(self, finaliser: Callable[[], None]) -> None:
        """Have `finaliser` called after `stop`, while the node can still publish."""
        self._finalisers.append(finaliser)

    def finish(self) -> None:
        try:
            self.stop()
        finally:
            while self._finalisers:
                self._finalisers.pop()()

    def _guard(self, callback: Callable[[], object], context: str = "") -> None:
        try:
            callback()
        except SwinglabError as error:
            self.complain(f"{context}{error}")

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        specs = self.settings.specs()
        changes = {each.name: each.value for each in parameters if each.name in specs}
        try:
            if changes:
                settings = self.settings.updated(changes)
                self.apply_settings(settings, set(changes))
                self.settings = settings
        except SwinglabError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
