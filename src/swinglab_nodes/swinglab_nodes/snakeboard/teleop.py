"""Driving by `cmd_vel` or `joy`, for as long as their messages keep coming."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import Joy

from swinglab.errors import InputError, brief
from swinglab.parameters import checked
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.references import Velocity
from swinglab.snakeboard.settings import PlannerParameters
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import SENSOR
from swinglab_nodes.snakeboard.orders import Order

_CHECK_PERIOD = 0.05


class Teleop:
    """`drive(order)` keeps an order running, and `let_go(order, reason)` brakes if it is."""

    def __init__(
        self,
        node: RobotNode[PlannerParameters],
        pilot: Pilot,
        drive: Callable[[Order], None],
        let_go: Callable[[Order, str], None],
    ) -> None:
        self._node, self._drive, self._let_go = node, drive, let_go
        self._velocity = Velocity(pilot.scale, pilot.thrust, 0.9 * node.settings.limits.speed)
        self._angles = np.zeros(3)
        self._orders = {
            "cmd_vel": Order(lambda controller: controller.cruise(self._velocity)),
            "joy": Order(lambda controller: controller.obey(self._angles)),
        }
        self._heard = dict.fromkeys(self._orders, -math.inf)
        self._barred: set[str] = set()
        kind = TwistStamped if node.settings.stamped_cmd_vel else Twist
        node.subscribe(kind, "cmd_vel", self._on_twist, SENSOR)
        node.subscribe(Joy, "joy", self._on_joy, SENSOR)
        node.every(_CHECK_PERIOD, self._check)

    def bar(self, order: Order) -> None:
        """After a stop, the stream that was driving must pause before it may drive again."""
        for topic, own in self._orders.items():
            if own is order:
                self._barred.add(topic)
                self._let_go(order, "it was told to stop")

    def _on_twist(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        speed = checked("linear.x", twist.linear.x, "m/s")
        turning = checked("angular.z", twist.angular.z, "rad/s")
        if twist.linear.y:
            self._node.complain(
                "cmd_vel's linear.y is ignored: the board cannot hold a sideways speed"
            )
        if not (speed or turning):
            self._pause("cmd_vel", "cmd_vel is zero")
        elif time.monotonic() > self._heard["joy"] + self._node.settings.cmd_vel_timeout:
            self._velocity.speed, self._velocity.turning = speed, turning
            self._keep("cmd_vel")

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
            self._keep("joy")
        else:
            self._pause("joy", "the dead-man button was released")

    def _keep(self, topic: str) -> None:
        self._heard[topic] = time.monotonic()
        if topic in self._barred:
            raise InputError("the board was stopped, so it must be zero or silent before it drives")
        self._drive(self._orders[topic])

    def _pause(self, topic: str, reason: str) -> None:
        self._barred.discard(topic)
        self._let_go(self._orders[topic], reason)

    def _check(self) -> None:
        for topic, heard in self._heard.items():
            if time.monotonic() > heard + self._node.settings.cmd_vel_timeout:
                self._pause(topic, f"{topic} has fallen silent")
