"""The base of every robot's node."""

import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any, Generic

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from swinglab.arbitration.results import Code, Result
from swinglab.config import LaunchSettings, RobotConfig
from swinglab.errors import InputError, SwinglabError
from swinglab.parameters import P
from swinglab_nodes.base.conversions import fill_result
from swinglab_nodes.base.declarations import declare, ros_value, take_overrides
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.health.diagnostics import PERIOD, Diagnostics
from swinglab_nodes.health.presence import BEAT_PERIOD, Beacon, Peers

_REPEAT_PERIOD = 5.0


class RobotNode(Node, Generic[P]):
    """A node whose parameters are the dataclass `settings`; `config` gives its name.

    `complete(settings, launch_settings, namespace)` may change them before they are declared.
    """

    def __init__(
        self,
        config: RobotConfig,
        parameters: type[P],
        complete: Callable[[P, LaunchSettings, str], P] = lambda settings, *_: settings,
    ) -> None:
        super().__init__(
            config.node_name(parameters),
            namespace=config.robot,
            automatically_declare_parameters_from_overrides=True,
        )
        launch, overrides = take_overrides(self, config, parameters)
        self.launch_settings: LaunchSettings = LaunchSettings().updated(launch)
        file, namespace = self.launch_settings.params_file, self.get_namespace()
        stated = config.load(parameters, file, namespace=namespace, overrides=overrides)
        self.settings: P = complete(stated, self.launch_settings, namespace)
        declare(self, self.launch_settings)
        declare(self, self.settings)
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self._warned_at: dict[str, float] = {}
        self._finalisers: list[Callable[[], None]] = []
        self._starters: list[Callable[[], object]] = []
        self._deferred: set[Callable[[], object]] = set()
        self.peers = Peers(self)
        self.beacon = Beacon(self, self.peers.latch)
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
        # Each has its own clock, since the events executor warns of one that has many timers.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        return self.create_timer(period, lambda: self._guard(callback), clock=clock)

    def after_messages(self, callback: Callable[[], object]) -> None:
        """Call `callback` once the messages that are waiting have been handled.

        However often this is asked meanwhile, it is called once, and so acts on the newest of them.
        """

        def run() -> None:
            self._deferred.discard(callback)
            self._guard(callback)

        if callback not in self._deferred and self.executor:
            self._deferred.add(callback)
            self.executor.create_task(run)

    def subscribe(
        self, kind: type, topic: str, callback: Callable[[Any], object], qos: QoSProfile = RELIABLE
    ) -> Any:
        """Subscribe, so that each message goes through `receive`."""
        return self.create_subscription(
            kind, topic, lambda message: self.receive(topic, callback, message), qos
        )

    def receive(self, topic: str, callback: Callable[[Any], object], message: Any) -> None:
        """A SwinglabError from `callback` goes to the log and the status, and the node goes on."""
        self._guard(lambda: callback(message), f"ignoring a message on {topic}: ")

    def serve(self, kind: Any, name: str, callback: Callable[[Any, Any], str | None]) -> Any:
        """Offer a service. `callback(request, response)` returns a message, or raises.

        The response's `success`, `error_code` and `message` are filled in from that.
        """

        def respond(request: Any, response: Any) -> Any:
            try:
                result = Result(Code.SUCCESS, callback(request, response) or "")
            except SwinglabError as error:
                result = Result.of(error)
            return fill_result(response, result)

        return self.create_service(kind, name, respond)

    def complain(self, message: str) -> None:
        """Log a warning, but the same one only every few seconds."""
        now = time.monotonic()
        self._warned_at = {k: at for k, at in self._warned_at.items() if now < at + _REPEAT_PERIOD}
        if message not in self._warned_at:
            self._warned_at[message] = now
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

    def at_start(self, starter: Callable[[], object]) -> None:
        """Have `starter` called once the node is complete, before any message is handled."""
        self._starters.append(starter)

    def at_exit(self, finaliser: Callable[[], None]) -> None:
        """Have `finaliser` called after `stop`, while the node can still publish."""
        self._finalisers.append(finaliser)

    def start(self) -> None:
        for starter in self._starters:
            self._guard(starter)
        self.beacon.start()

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
            if context:
                self.diagnostics.show(context, f"{context}{error}")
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
