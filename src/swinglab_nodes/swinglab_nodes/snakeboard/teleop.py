"""The streams `cmd_vel` and `joy`, which drive the board for as long as they keep coming."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import Joy

from swinglab.arbitration.arbiter import Arbiter
from swinglab.arbitration.commanders import Commander, Stream
from swinglab.errors import InputError, brief
from swinglab.parameters import checked
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Velocity
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import SENSOR
from swinglab_nodes.snakeboard.orders import Order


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
        self._velocity = Velocity(pilot.scale, pilot.thrust, 0.9 * node.settings.limits.speed)
        self._angles = np.zeros(3)
        cruise = Order(lambda controller: controller.cruise(self._velocity))
        obey = Order(lambda controller: controller.obey(self._angles))
        self._cmd_vel = Stream("cmd_vel", timeout, lambda: commander("cmd_vel", cruise))
        self._joy = Stream("joy", timeout, lambda: commander("joy", obey), priority=1)
        self.streams = self._cmd_vel, self._joy
        kind = TwistStamped if node.settings.stamped_cmd_vel else Twist
        node.subscribe(kind, "cmd_vel", self._on_twist, SENSOR)
        node.subscribe(Joy, "joy", self._on_joy, SENSOR)

    def _on_twist(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        speed = checked("linear.x", twist.linear.x, "m/s")
        turning = checked("angular.z", twist.angular.z, "rad/s")
        if twist.linear.y:
            self._node.complain(
                "cmd_vel's linear.y is ignored: the board cannot hold a sideways speed"
            )
        if speed or turning:
            self._velocity.speed, self._velocity.turning = speed, turning
            self._arbiter.hear(self._cmd_vel)
        else:
            self._arbiter.pause(self._cmd_vel, "cmd_vel is zero")

    def _on_joy(self, message: Joy) -> None:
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
