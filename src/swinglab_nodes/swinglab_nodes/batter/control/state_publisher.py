"""Publishes the batter's `state` and its markers."""

import time
from typing import Any

from swinglab.batter.control.state_machine import State
from swinglab.batter.logs.shots import Shot
from swinglab.batter.planning.plan import Plan
from swinglab.batter.robot import Batter
from swinglab_msgs import msg
from swinglab_nodes.base.conversions import to_stamp
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.batter.messages.markers import MarkerPublisher, state_markers
from swinglab_nodes.batter.messages.shots import plan_message, shot_message

_SHOTS_SHOWN = 20
_REPEAT_PERIOD = 0.5
_TARGET_DIGITS = 3


class StatePublisher:
    """Publishes each change, and repeats itself so that others can tell that it is alive."""

    def __init__(self, node: RobotNode[Any], batter: Batter) -> None:
        self._node, self._batter = node, batter
        self._publisher = node.create_publisher(msg.BatterState, "state", LATCHED)
        self._markers = MarkerPublisher(node)
        self._fields: dict[str, Any] = {}
        self._repeat_at = 0.0
        self._plan: Plan | None = None
        self._flight: list[list[float]] = []
        self._shots: list[Shot] = []
        self._shot_messages: list[msg.Shot] = []

    def update(self, armed: bool, problem: str) -> None:
        """`problem` is shown in place of the news, unless there is a fault to show."""
        batter = self._batter
        target, (lowest, highest) = batter.target, batter.reach
        self._refresh()
        fields = {
            "state": batter.state.name,
            "message": problem if problem and batter.state is not State.FAULT else batter.message,
            "armed": armed,
            "busy": batter.busy,
            "has_target": target is not None,
            "target_height": round(target or 0.0, _TARGET_DIGITS),
            "target_distance": round(batter.target_distance, _TARGET_DIGITS),
            "lowest_height": float(lowest),
            "highest_height": float(highest),
            "has_plan": batter.plan is not None,
            "plan": plan_message(batter.plan) if batter.plan else msg.BattingPlan(),
            "shots": self._shot_messages,
        }
        if fields != self._fields or time.monotonic() > self._repeat_at:
            self._log(fields)
            self._fields, self._repeat_at = fields, time.monotonic() + _REPEAT_PERIOD
            self._publish(msg.BatterState(stamp=to_stamp(self._node.now()), **fields))

    def _refresh(self) -> None:
        if (shots := self._batter.shots[-_SHOTS_SHOWN:]) != self._shots:
            self._shots, self._shot_messages = shots, [shot_message(shot) for shot in shots]

    def _publish(self, state: msg.BatterState) -> None:
        self._publisher.publish(state)
        if self._markers.wanted and self._batter.state is not State.BATTING:  # no time to spare
            if self._batter.plan is not self._plan:
                self._plan = self._batter.plan
                self._flight = self._batter.predicted_flight().tolist()
            self._markers.publish(state_markers(self._node.settings.rig, state, self._flight))

    def _log(self, fields: dict[str, Any]) -> None:
        if fields["state"] != self._fields.get("state"):
            if self._batter.state is State.FAULT:
                self._node.get_logger().error(f"FAULT: {fields['message']}")
            else:
                self._node.get_logger().info(fields["state"])
        elif self._batter.message == fields["message"] not in ("", self._fields["message"]):
            self._node.get_logger().info(fields["message"])
