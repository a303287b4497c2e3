"""What every robot's page has: the model, the markers, a stop button and a line of news."""

import abc
import queue
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import viser
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from viser.transforms import SE3
from visualization_msgs.msg import MarkerArray

from swinglab.config import RobotConfig
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.parameters import P
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.dashboard.markers import Markers
from swinglab_nodes.dashboard.remote import Newest, Remote
from swinglab_nodes.dashboard.settings import DashboardSettings
from swinglab_nodes.dashboard.urdf_view import UrdfView
from swinglab_nodes.dashboard.widgets import INK, RED, Text
from swinglab_nodes.health.silence import SilenceWatch

WORLD = "/world"
LOCKED = "Arming or moving a real rig from here needs dashboard_may_move:=true."
_JOINT_TIMEOUT = 2.0

Point = tuple[float, float, float]


class Page(abc.ABC):
    """viser calls back on threads of its own, so its events are queued for the node's `tick`."""

    camera: ClassVar[tuple[Point, Point]]
    """Where the camera starts, and what it looks at."""

    def __init__(
        self, node: RobotNode[DashboardSettings], server: viser.ViserServer, urdf: str
    ) -> None:
        self.node, self.scene, self.gui = node, server.scene, server.gui
        self.remote = Remote(node)
        self.remote.add_service(Trigger, "reset")
        self._events: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._moving_controls: list[Any] = []
        self._simulator_controls: list[Any] = []

        server.initial_camera.position, server.initial_camera.look_at = self.camera
        self.world = self.scene.add_frame(WORLD, show_axes=False)
        self.grid = _add_floor_and_light(self.scene)
        self.model = UrdfView(self.scene, WORLD, urdf)
        self._markers = Markers(self.scene, self._scene_path)
        node.subscribe(MarkerArray, "markers", self._markers.hear)
        self._joints = Newest(node, JointState, "joint_states")
        self._silence = SilenceWatch(node, "joint_states", _JOINT_TIMEOUT)

        self.button("Stop", self.stop, color="red", icon=viser.Icon.HAND_STOP)
        self._warning, self._news = Text(self.gui), Text(self.gui)

    @abc.abstractmethod
    def stop(self) -> None:
        """Stop the robot. This is always allowed."""

    @abc.abstractmethod
    def update(self) -> None:
        """Draw what is the robot's own, once a tick."""

    def load(self, config: RobotConfig, parameters: type[P]) -> P:
        """The parameters that one of the robot's nodes has from the launch's file."""
        file = self.node.launch_settings.params_file
        return config.load(
            parameters, file, namespace=config.namespace_in(file, self.node.get_namespace())
        )

    @property
    def simulated(self) -> bool:
        """The launch must say so, and the graph too: `side:=desk` cannot know what the rig is."""
        return self.node.settings.hardware in ("sim", "emulated") and self.remote.offers("reset")

    @property
    def may_move(self) -> bool:
        return self.node.settings.dashboard_may_move or self.simulated

    def require_may_move(self) -> None:
        if not self.may_move:
            raise InfeasibleError(LOCKED)

    def tick(self) -> None:
        while not self._events.empty():
            self._attempt(self._events.get())
        self._attempt(self.remote.deliver)
        if joints := self._joints.take():
            self._silence.heard()
            self.model.move(joints.name, joints.position)
        self._markers.draw(self.node.now())
        self._attempt(self.update)
        self._show_what_is_allowed()

    def say(self, news: str, good: bool = True) -> None:
        self._news.show(news, INK if good else RED)

    def tell(self, answer: Any) -> bool:
        """Show a response's or a result's message, and say whether it was a success."""
        good = bool(answer.success) if hasattr(answer, "success") else not answer.error_code
        self.say(answer.message, good)
        return good

    def button(
        self, label: str, action: Callable[[], object], moves: bool = False, **look: Any
    ) -> viser.GuiButtonHandle:
        button = self.gui.add_button(label, **look)
        self.on_input(button, action, moves)
        return button

    def on_input(self, control: Any, action: Callable[[], object], moves: bool = False) -> None:
        """Run `action` when a person uses `control`. One that `moves` is locked on a real rig."""
        if moves:
            self._moving_controls.append(control)
        register = control.on_click if hasattr(control, "on_click") else control.on_update
        register(self._queued(lambda _: action(), moves))

    def on_click(
        self,
        plane: Callable[[], SE3],
        action: Callable[[float, float], object],
        moves: bool = False,
    ) -> None:
        """Run `action(x, y)` for a click in the scene, on the x-y plane of a pose in the world."""

        def project(click: viser.SceneClickEvent) -> None:
            inverse = plane().inverse()
            origin = inverse @ (np.array(click.ray_origin) - self.world.position)
            direction = inverse.rotation() @ np.array(click.ray_direction)
            if origin[2] * direction[2] < 0:
                x, y, _ = origin - direction * origin[2] / direction[2]
                action(float(x), float(y))

        self.scene.on_click()(self._queued(project, moves))

    def simulator_only(self, control: Any) -> Any:
        """Have a control hidden unless the robot is simulated."""
        self._simulator_controls.append(control)
        return control

    def _queued(self, handle: Callable[[Any], object], moves: bool) -> Callable[[Any], Any]:
        def run(event: Any) -> None:
            if moves:  # a page can send events for a disabled control
                self.require_may_move()
            handle(event)

        async def enqueue(event: Any) -> None:  # async, since viser's thread pool loses the order
            if event.client is not None:
                self._events.put(lambda: run(event))

        return enqueue

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except SwinglabError as error:
            self.say(str(error), good=False)

    def _show_what_is_allowed(self) -> None:
        simulated, may_move = self.simulated, self.may_move
        for control in self._moving_controls:
            if isinstance(control, viser.GuiButtonGroupHandle):  # viser cannot disable these
                control.visible = may_move
            else:
                control.disabled = not may_move
        for control in self._simulator_controls:
            control.visible = simulated
        peers = self.node.peers
        problems = [*peers.twins().values(), *(peer.fate for peer in peers.gone())]
        if not self._silence.fresh:
            problems.append(self._silence.reason)
        if problems:
            self._warning.show("\n".join(problems), RED)
        else:
            self._warning.show("" if may_move else LOCKED)

    def _scene_path(self, frame: str) -> str:
        return self.model.paths.get(
            frame.removeprefix(self.node.launch_settings.frame_prefix), WORLD
        )


def _add_floor_and_light(scene: viser.SceneApi) -> viser.GridHandle:
    """Plain lights, without shadows or reflections, which a machine without a GPU can draw too."""
    scene.configure_environment_map(None)
    scene.configure_default_lights(enabled=False, cast_shadow=False)
    scene.add_light_hemisphere(
        "/sky", ground_color=(150, 150, 150), intensity=1.8, position=(0, 0, 1)
    )
    scene.add_light_directional("/sun", intensity=1.6, position=(2, -4, 5))
    return scene.add_grid(
        f"{WORLD}/floor",
        width=80,
        height=80,
        cell_color=(215, 215, 215),
        section_color=(160, 160, 160),
        fade_distance=35,
        shadow_opacity=0,
    )
