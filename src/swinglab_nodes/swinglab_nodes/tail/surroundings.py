"""The controller's memory of the scene, which follows `scene` and outlasts a restart."""

import contextlib
import time
from collections.abc import Callable

from swinglab.arbitration.arbiter import DDS_DELAY
from swinglab.errors import SwinglabError
from swinglab.files import read_text, write_text
from swinglab.tail.control.handling.memory import SceneMemory, things_of
from swinglab.tail.planning.tasks import Task
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_msgs.msg import TailTask
from swinglab_nodes.base.arbitration import launch_file
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import LATCHED
from swinglab_nodes.tail.messages import read_obstacles, read_task


class Surroundings:
    """`memory` is kept in a file, so that a respawned node still knows what the tail bears.

    Attributes:
        is_stated: Whether a scene has been heard.
        staged: That scene's task, if it has one.
    """

    def __init__(
        self, node: RobotNode[ControllerSearchParameters], on_new_scene: Callable[[], object]
    ) -> None:
        self._on_new_scene = on_new_scene
        self._node, self._file = node, launch_file(node, "scene")
        self.memory = SceneMemory(node.settings.tail, self._keep)
        self.is_stated = False
        self.staged: Task | None = None
        self._started_at = time.monotonic()
        node.at_start(self._restore)
        node.subscribe(TailTask, "scene", self._hear, LATCHED)

    def _restore(self) -> None:
        self._started_at = time.monotonic()
        if self._file.exists():
            self.memory.restore(read_text(self._file))
            self._on_new_scene()

    def _hear(self, scene: TailTask) -> None:
        tail = self._node.settings.tail
        task = read_task(scene, tail) if scene.kind else None
        things = things_of(tail, task, read_obstacles(scene.obstacles))
        # A node that starts is sent the latched scene, which may be older than its memory.
        is_latched = not self.is_stated and time.monotonic() < self._started_at + 2 * DDS_DELAY
        self.is_stated, self.staged = True, task
        if not (is_latched and things == self.memory.stated):
            self.memory.set_scene(things)
            self._on_new_scene()

    def _keep(self) -> None:
        try:
            if text := self.memory.to_json():
                write_text(self._file, text)
            else:
                with contextlib.suppress(OSError):
                    self._file.unlink()
        except SwinglabError as error:
            self._node.complain(f"what is known of the scene may not survive a restart: {error}")
