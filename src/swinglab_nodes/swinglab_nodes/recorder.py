"""`recorder`: writes a namespace's topics to a rosbag2 in MCAP, with or without rosbag2 itself."""

import importlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from swinglab.bags.writing import BagWriter
from swinglab.config import RobotConfig
from swinglab.errors import InfeasibleError, InputError
from swinglab.parameters import Parameters, parameter
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.spinning import run_node

_SHARED = ("/clock", "/diagnostics", "/rosout", "/tf", "/tf_static")
_IMAGES = re.compile(r"Image$|_image_transport")
_SEARCH_PERIOD, _FLUSH_PERIOD = 0.1, 1.0
_DEPTH, _IMAGE_DEPTH = 1000, 30


@dataclass(frozen=True)
class RecorderSettings(Parameters):
    bag: str = parameter("bag", "", "The folder to make; if it is taken, FOLDER-2 and so on")
    bag_images: bool = parameter(False, "", "Whether to record images too, raw or compressed")
    bag_skips: str = parameter(
        "debug_image|alive|pace", "", "A regular expression for the topics to leave out"
    )

    def skips(self, topic: str) -> bool:
        """Whether `bag_skips` matches the topic's whole name, or all that follows a slash in it."""
        ends = [topic, *(topic[slash.end() :] for slash in re.finditer("/", topic))]
        return any(re.fullmatch(self.bag_skips, end) for end in ends)

    def check(self) -> None:
        try:
            re.compile(self.bag_skips)
        except re.error as error:
            raise InputError(f"bag_skips is '{self.bag_skips}': {error}") from None


class Recorder(RobotNode[RecorderSettings]):
    def __init__(self) -> None:
        super().__init__(RobotConfig("/", {"recorder": RecorderSettings}), RecorderSettings)
        self._bag = BagWriter(self.settings.bag, _definition)
        self._seen: set[str] = set()
        self._problem = ""
        self.every(_SEARCH_PERIOD, self._find_topics)
        self.every(_FLUSH_PERIOD, lambda: self._attempt(self._bag.flush))
        self.diagnostics.describe("bag", str(self._bag.folder), self._diagnose)
        self.get_logger().info(f"recording in {self._bag.folder}")

    def stop(self) -> None:
        if not self._problem:
            self._finish("it has ended")

    def _finish(self, reason: str) -> None:
        self._problem = reason
        try:
            self._bag.close()
        except OSError as error:
            raise InfeasibleError(f"cannot finish {self._bag.folder}: {error.strerror}") from None
        self.get_logger().info(f"saved {self._bag.count} messages in {self._bag.folder}")

    def _find_topics(self) -> None:
        if self._problem:
            return
        own = self.get_namespace().rstrip("/") + "/"
        for topic, kinds in self.get_topic_names_and_types():
            if topic in self._seen or not (topic.startswith(own) or topic in _SHARED):
                continue
            if "/_" in topic or self.settings.skips(topic):
                self._seen.add(topic)
            elif _IMAGES.search(kinds[0]) and not self.settings.bag_images:
                self._seen.add(topic)
                self.get_logger().info(f"leaving out {topic}; bag_images:=true records images")
            elif offers := [each.qos_profile for each in self.get_publishers_info_by_topic(topic)]:
                self._seen.add(topic)
                self._record(topic, kinds[0], offers)

    def _record(self, topic: str, kind: str, offers: list[QoSProfile]) -> None:
        """Ask for the best service that every publisher offers."""
        qos = QoSProfile(depth=_IMAGE_DEPTH if _IMAGES.search(kind) else _DEPTH)
        if any(offer.reliability != ReliabilityPolicy.RELIABLE for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if latched := all(o.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        module, _, name = kind.rpartition("/")
        try:
            message_type = getattr(importlib.import_module(module.replace("/", ".")), name)
            channel = self._bag.add_topic(topic, kind, latched)
        except (ImportError, AttributeError, LookupError, OSError, InputError) as error:
            raise InputError(f"{topic} is not recorded, as {kind} is unknown: {error}") from None
        self.create_subscription(
            message_type, topic, lambda data: self._write(channel, data), qos, raw=True
        )

    def _write(self, channel: Any, data: bytes) -> None:
        now = self.get_clock().now().nanoseconds if self.sim_time else time.time_ns()
        self._attempt(lambda: self._bag.write(channel, now, data))

    def _attempt(self, writing: Callable[[], None]) -> None:
        """The first failure to write ends the recording, but not the node, which reports it."""
        if self._problem:
            return
        try:
            writing()
        except OSError as error:
            reason = f"the recording has stopped: {error.strerror}"
            self.get_logger().error(reason)
            self._finish(reason)

    def _diagnose(self) -> Any:
        level = DiagnosticStatus.ERROR if self._problem else DiagnosticStatus.OK
        return level, self._problem or "recording", {"messages": self._bag.count}


def _definition(kind: str) -> str:
    package, _, name = kind.partition("/")
    return Path(get_package_share_directory(package), f"{name}.msg").read_text(encoding="utf-8")


def main() -> None:
    run_node(Recorder)
