"""The base of every robot's node."""

import inspect
import time
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, Generic

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from swinglab.config import LaunchSettings, RobotConfig
from swinglab.errors import InputError, SwinglabError
from swinglab.parameters import P
from swinglab_nodes.base.declarations import declare, ros_value, take_overrides
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.base.results import error_code, fill_outcome
from swinglab_nodes.health.diagnostics import PERIOD, Diagnostics
from swinglab_nodes.health.presence import BEAT_PERIOD, Beacon, Peers

Answer = str | Future[str] | None

_REPEAT_PERIOD = 5.0
_WITH_MESSAGE_INFO = inspect.signature(lambda message, info: None)
"""rclpy gives a message's time of sending only to a callback that seems to need it."""


class RobotNode(Node, Generic[P]):
    """A node whose parameters are the dataclass `settings`; `config` gives its name.

    In a callback, `sent` is the wall time at which its message or request was sent.
    """

    def __init__(self, config: RobotConfig, parameters: type[P]) -> None:
        super().__init__(
            config.node_name(parameters),
            namespace=config.robot,
            automatically_declare_parameters_from_overrides=True,
        )
        launch, overrides = take_overrides(self, config, parameters)
        self.launch_settings: LaunchSettings = LaunchSettings().updated(launch)
        self.settings: P = config.load(
            parameters,
            self.launch_settings.params_file,
            namespace=self.get_namespace(),
            overrides=overrides,
        )
        declare(self, self.launch_settings)
        declare(self, self.settings)
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self._last_warning = ("", 0.0)
        self._finalisers: list[Callable[[], None]] = []
        self.sent = time.time()
        self.beacon, self.peers = Beacon(self), Peers(self)
        self.peers.on_death.append(lambda peer: self.get_logger().error(peer.fate))
        self.diagnostics = Diagnostics(self, self.peers)
        self.every(BEAT_PERIOD / 2, self.peers.check)
        self.every(PERIOD, self.diagnostics.publish)

    @property
    def sim_time(self) -> bool:
        return bool(self.get_parameter("use_sim_time").value)

    def now(self) -> float:
        """ROS time in seconds: the wall's, or the simulator's (zero until that is first heard)."""
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def frame(self, name: str) -> str:
        return self.launch_settings.frame_prefix + name

    def every(self, period: float, callback: Callable[[], object]) -> Any:
        """A timer on steady time, which runs on when ROS time stalls."""

        def tick() -> None:
            self.sent = time.time()
            self._guard(callback)

        # A clock each, since the events executor warns of one that has many timers.
        return self.create_timer(period, tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def subscribe(
        self, kind: type, topic: str, callback: Callable[[Any], object], qos: QoSProfile = RELIABLE
    ) -> Any:
        """Subscribe. A SwinglabError from `callback` is logged, and the node carries on."""

        def receive(*taken: Any) -> None:
            message, info = taken if len(taken) == 2 else taken[0]  # the events executor's form
            self.sent = info["source_timestamp"] * 1e-9 or time.time()
            self._guard(lambda: callback(message), f"ignoring a message on {topic}: ")

        receive.__signature__ = _WITH_MESSAGE_INFO  # type: ignore[attr-defined]
        return self.create_subscription(kind, topic, receive, qos)

    def serve(self, kind: Any, name: str, callback: Callable[[Any, Any], Answer]) -> Any:
        """Offer a service. `callback(request, response)` returns a message, or raises.

        The response's `success`, `error_code` and `message` are filled in from that. To answer
        later it returns a future of either, as `Worker.promise` gives.
        """

        def respond(request: Any, response: Any, send: Callable[[Any], None]) -> None:
            def conclude(message: str | None, error: BaseException | None = None) -> None:
                send(fill_outcome(response, error_code(error), str(error or message or "")))

            try:
                answer = callback(request, response)
            except SwinglabError as error:
                conclude(None, error)
                return
            if isinstance(answer, Future):
                answer.add_done_callback(
                    lambda done: conclude(
                        None if done.exception() else done.result(), done.exception()
                    )
                )
            else:
                conclude(answer)

        return self.take_requests(kind, name, respond)

    def create_service(self, srv_type: Any, srv_name: str, callback: Any, **options: Any) -> Any:
        """As rclpy's, but with `sent`, which the parameter services get in this way too."""

        def respond(request: Any, response: Any, send: Callable[[Any], None]) -> None:
            send(callback(request, response))

        return self.take_requests(srv_type, srv_name, respond, **options)

    def take_requests(
        self, kind: Any, name: str, respond: Callable[..., None], **options: Any
    ) -> Any:
        """A service whose `respond(request, response, send)` may answer now, later or never.

        rclpy shows a request's header only to `send_response`, so the work is done from there.
        """
        service = super().create_service(kind, name, lambda *pair: pair, **options)
        send = service.send_response

        def handle(pair: tuple[Any, Any], header: Any) -> None:
            self.sent = header.source_timestamp * 1e-9 or time.time()
            respond(*pair, lambda response: send(response, header))

        service.send_response = handle
        return service

    def complain(self, message: str) -> None:
        """Log a warning, but the same one only every few seconds."""
        now = time.monotonic()
        last, then = self._last_warning
        if message != last or now - then > _REPEAT_PERIOD:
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
        except Exception:  # which ends the node; the events executor would lose its traceback
            self.get_logger().fatal(f"a bug in swinglab: {traceback.format_exc()}")
            raise

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        specs = self.settings.specs()
        changes = {each.name: each.value for each in parameters if each.name in specs}
        try:
            if any(p.name == "use_sim_time" and p.value != self.sim_time for p in parameters):
                raise InputError("use_sim_time cannot change while running: launch again with it")
            if changes:
                settings = self.settings.updated(changes)
                self.apply_settings(settings, set(changes))
                self.settings = settings
        except SwinglabError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
