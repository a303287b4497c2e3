"""The streams `cmd_vel` and `joy`, which drive the board for as long as they keep coming."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import Joy

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.commanders import Commander, Stream
from swinglab.errors import InfeasibleError, InputError, brief
from swinglab.parameters import checked
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Velocity
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import SENSOR
from swinglab_nodes.health.rivals import converter, publishers
from swinglab_nodes.snakeboard.goals.orders import Order
from swinglab_nodes.snakeboard.second_type import SecondType

_UNUSED = ("linear.y", "linear.z", "angular.x", "angular.y")
_PUSHED = 0.5
"""A stick that is further from its centre than this has been pushed on purpose."""
_KEYBOARD = "teleop_twist_keyboard"
"""This node sends one message for each key press, and none in between."""


class Teleop:
    """`commander(name, order)` makes what carries an order out. The joystick outranks `cmd_vel`."""

    def __init__(
        self,
        node: RobotNode[PlannerParameters],
        pilot: Pilot,
        arbiter: Arbiter,
        commander: Callable[[str, Order], Commander],
    ) -> None:
        self._node, self._arbiter, timeout = node, arbiter, node.settings.cmd_vel_timeout
        self._top_speed = 0.9 * node.settings.limits.speed
        self.rescale(pilot)
        self._angles = np.zeros(3)
        cruise = Order(lambda controller: controller.cruise(self._velocity))
        obey = Order(lambda controller: controller.obey(self._angles))
        self._cmd_vel = Stream("cmd_vel", timeout, lambda: commander("cmd_vel", cruise))
        self._joy = Stream("joy", timeout, lambda: commander("joy", obey), priority=1)
        self.streams = self._cmd_vel, self._joy
        self._unstopped: Commander | None = None
        """What was driving when a zero came on `cmd_vel`, and so drove on."""
        stamped = node.settings.stamped_cmd_vel
        first, second = (TwistStamped, Twist) if stamped else (Twist, TwistStamped)
        node.subscribe(first, "cmd_vel", self._on_twist, SENSOR)
        SecondType(node, second, "cmd_vel", self._on_twist, SENSOR)
        node.diagnostics.warnings.append(self._zero_problem)
        node.subscribe(Joy, "joy", self._on_joy, SENSOR)

    def rescale(self, pilot: Pilot) -> None:
        """Take the board's size and thrust from the pilot's model. No stream may be driving."""
        self._velocity = Velocity(pilot.scale, pilot.thrust, self._top_speed)

    def _on_twist(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        speed = checked("linear.x", twist.linear.x, "m/s")
        turning = checked("angular.z", twist.angular.z, "rad/s")
        report = self._node.diagnostics.report
        if unused := [name for name in _UNUSED if attrgetter(name)(twist)]:
            report("axes", f"cmd_vel's {unused[0]} is ignored: only linear.x and angular.z count")
        if abs(speed) > self._top_speed:
            text = f"cmd_vel's linear.x is held to {self._top_speed:.3g} m/s by limits.speed"
            report("speed", text, warning=False)
        if speed or turning:
            self._drive(speed, turning)
        else:
            self._pause()

    def _drive(self, speed: float, turning: float) -> None:
        self._velocity.speed, self._velocity.turning, self._unstopped = speed, turning, None
        is_typed = _KEYBOARD in publishers(self._node, "cmd_vel")
        self._cmd_vel.key_timeout = self._node.settings.key_timeout if is_typed else 0.0
        try:
            self._arbiter.hear(self._cmd_vel)
        except InfeasibleError as error:
            if not (self._arbiter.commander and self._arbiter.commander.name == self._joy.name):
                raise
            button = self._node.settings.joy.dead_man
            raise InfeasibleError(f"{error} while button {button} (joy.dead_man) is held") from None

    def _pause(self) -> None:
        self._arbiter.pause(self._cmd_vel, "cmd_vel is zero")
        before, self._unstopped = self._unstopped, self._arbiter.commander
        if before is not self._unstopped and (problem := self._zero_problem()):
            self._node.complain(problem)

    def _zero_problem(self) -> str:
        commander = self._arbiter.commander
        if commander is None or commander is not self._unstopped or self._arbiter.braking:
            return ""
        return f"a zero on cmd_vel does not end {commander.name}: the service stop does"

    def _on_joy(self, message: Joy) -> None:
        """Beside a node such as teleop_twist_joy, the same stick must not also turn the joints."""
        if other := converter(self._node, "joy", "cmd_vel"):
            text = f"joy is left to {other}, which turns it into cmd_vel"
            self._node.diagnostics.report("joy", text, warning=False)
            return
        settings = self._node.settings
        axes, button = settings.joy.axes, settings.joy.dead_man
        if len(message.axes) <= max(axes) or len(message.buttons) <= button:
            raise InputError(
                f"it has {len(message.axes)} axes and {len(message.buttons)} buttons, but joy.axes "
                f"is {brief(axes)} and joy.dead_man is {button}"
            )
        if message.buttons[button]:
            sticks = [checked("an axis", message.axes[axis]) for axis in axes]
            self._angles[:] = np.clip(sticks, -1, 1) * settings.limits.angles
            self._arbiter.hear(self._joy)
        else:
            self._arbiter.pause(self._joy, "the dead-man button was released")
            if any(abs(message.axes[axis]) > _PUSHED for axis in axes):
                text = f"joy is not used while button {button} (joy.dead_man) is released"
                self._node.diagnostics.report("joy", text, warning=False)
