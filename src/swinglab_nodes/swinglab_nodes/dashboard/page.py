"""What every robot's page has: the model, the markers, and the bar with Stop and the news."""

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
from swinglab.dashboard.activity import NO_FAULT, Activity
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.parameters import P
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.dashboard.markers import Markers
from swinglab_nodes.dashboard.server import PrivateServer
from swinglab_nodes.dashboard.settings import DashboardSettings
from swinglab_nodes.dashboard.urdf_view import UrdfView
from swinglab_nodes.health.silence import SilenceWatch
from swinglab_nodes.operating.overview import Health, Overview
from swinglab_nodes.operating.remote import Handler, Newest, Remote
from swinglab_nodes.operating.stopping import Stopper

WORLD = "/world"
LOCKED = "Arming, moving or resuming a real rig from here needs dashboard_may_move:=true."
_JOINT_TIMEOUT = 1.5
_ONLY_AT_PRESS = 1e-5
"""viser calls back as a button goes down, and then at a given rate (Hz). This one is never due."""

Point = tuple[float, float, float]


class Page(abc.ABC):
    """viser calls back on threads of its own, so its events are queued for the node's `tick`.

    What the robot is doing comes from its arbiters, as `activity`. The news is only the answer to
    the last press. A robot's page sets `stopper`.
    """

    camera: ClassVar[tuple[Point, Point]]
    """Where the camera starts, and what it looks at."""
    arbiters: ClassVar[tuple[str, ...]]
    """The nodes that command the robot, as `Activity` takes them."""
    doings: ClassVar[dict[str, str]]
    """What to call the work of each of their commanders."""
    stopper: Stopper

    def __init__(
        self, node: RobotNode[DashboardSettings], server: PrivateServer, urdf: str
    ) -> None:
        self.node, self.scene, self.gui, self._bar = node, server.scene, server.gui, server.bar
        self.remote = Remote(node, node.peers)
        self.remote.add_service(Trigger, "reset")
        self._overview = Overview(node, node.peers)
        self._health: dict[str, Health] = {}
        self.activity = Activity(self.arbiters, self.doings)
        self._feedback: dict[str, tuple[Newest, Callable[[Any], str]]] = {}
        self._events: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._conditions: dict[int, tuple[Any, list[Callable[[], object]]]] = {}
        self._simulator_controls: list[Any] = []
        self._was_simulated = False
        self._round, self._stop_round, self._stop_news = 0, -1, ""
        self._stop_count = 0
        self._holders: set[int | None] = set()
        """The browsers that have pressed a button to hold since the last stop, resume or reset."""

        server.initial_camera.position, server.initial_camera.look_at = self.camera
        self.gui.main_panel.dock_right()
        self.world = self.scene.add_frame(WORLD, show_axes=False)
        self.grid = _add_floor_and_light(self.scene)
        self.model = UrdfView(self.scene, WORLD, urdf)
        self._markers = Markers(self.scene, self._scene_path)
        node.subscribe(MarkerArray, "markers", self._markers.hear)
        self._joints = Newest(node, JointState, "joint_states")
        self.joint_watch = SilenceWatch(node, "joint_states", _JOINT_TIMEOUT)

    def on_stop(self) -> None:  # noqa: B027
        """Override to forget what the page was about to do when the robot was stopped."""

    def describe_activity(self) -> tuple[str, bool]:
        """The bar's first line, and whether it tells of no fault."""
        return self.activity.words, self.activity.good

    @abc.abstractmethod
    def update(self) -> None:
        """Draw what is the robot's own, once a tick."""

    def load(self, config: RobotConfig, parameters: type[P]) -> P:
        """The parameters that one of the robot's nodes has from the launch's file."""
        file = self.node.launch_settings.params_file
        return config.load_for(self.node.get_namespace(), parameters, file)

    @property
    def simulated(self) -> bool:
        """The launch must say so, and the graph too: `side:=desk` cannot know what the rig is."""
        hardware = self.node.launch_settings.hardware
        return hardware in ("sim", "emulated") and self.remote.offers("reset")

    @property
    def may_move(self) -> bool:
        return self.node.settings.dashboard_may_move or self.simulated

    def require_unlocked(self) -> None:
        if not self.may_move:
            raise InfeasibleError(LOCKED)

    def require_may_move(self) -> None:
        self.require_unlocked()
        if (latch := self.node.peers.latch).stopped:
            raise InfeasibleError(f"Press Resume first. The robot is stopped: {latch.reason}.")

    def runs(self, node: str) -> bool:
        return node in self._health and not self.lost(node)

    def lost(self, node: str) -> bool:
        """Whether a node was heard, and is no longer, so that what it last said is stale."""
        return node in self._health and self._health[node].level == "dead"

    def tick(self) -> None:
        self._health = self._overview.nodes()
        self._follow_latch()
        self._follow_arbiters()
        presses = self._bar.take_presses()
        if stopping := "stop" in presses:
            self._stop()
        elif presses:
            self._attempt(lambda: self._resume(presses["resume"]))
        while not self._events.empty():
            event = self._events.get()
            if not stopping:  # it may have been meant for before the stop
                self._attempt(event)
        self._attempt(self.remote.deliver)
        self._follow_stop()
        if joints := self._joints.take():
            self.joint_watch.heard()
            self.model.move(joints.name, joints.position)
        self._markers.draw(self.node.now())
        self._attempt(self.update)
        self._show_what_is_allowed()

    def say(self, news: str, good: bool = True) -> None:
        self._bar.say(news, good)

    def tell(self, answer: Any) -> bool:
        """Show a response's or a result's message, and say whether it was a success."""
        good = bool(answer.success) if hasattr(answer, "success") else not answer.error_code
        self.say(answer.message, good or getattr(answer, "error_code", None) in NO_FAULT)
        return good

    def begin(self) -> None:
        """Start another round, as Stop does too: the steps that are left of the last one lapse."""
        self._round += 1

    def current(self, handle: Handler) -> Handler:
        """`handle`, for as long as this round lasts."""
        this_round = self._round
        return lambda answer: self._round == this_round and handle(answer)

    def add_action(
        self, kind: Any, name: str, describe: Callable[[Any], str] | None = None
    ) -> None:
        """Use one of an arbiter's actions. `describe` words the feedback of anybody's goal."""
        self.remote.add_action(kind, name)
        if describe:
            topic = Newest(self.node, kind.Impl.FeedbackMessage, f"{name}/_action/feedback")
            self._feedback[name] = topic, describe

    def send(self, name: str, goal: Any, then: Handler = bool, on_feedback: Handler = bool) -> None:
        """Send a goal to an arbiter, and show its answer unless a later press has had one."""
        self.begin()
        tell = self.current(self.tell)

        def conclude(result: Any) -> None:
            tell(result)
            then(result)

        self.remote.send(name, goal, conclude, on_feedback)
        self.say("Checking the goal…")

    def button(
        self, label: str, action: Callable[[], object], moves: bool = False, **look: Any
    ) -> viser.GuiButtonHandle:
        button = self.gui.add_button(label, **look)
        self.on_input(button, action, moves)
        return button

    def on_input(self, control: Any, action: Callable[[], object], moves: bool = False) -> None:
        """Run `action` when a person uses `control`. One that `moves` is locked on a real rig."""
        if moves:
            self.usable_if(lambda: self.may_move, control)
        pressed = isinstance(control, viser.GuiButtonHandle | viser.GuiButtonGroupHandle)
        register = control.on_click if pressed else control.on_update
        register(self._queued(lambda _: action(), moves))

    def on_hold(
        self,
        button: viser.GuiButtonHandle,
        first: Callable[[], object],
        action: Callable[[], object],
    ) -> None:
        """Run `first` as `button` goes down, and `action`, which moves the robot, while it is held.

        After a stop it must be pressed anew. A pause proves nothing, as a browser can stutter.
        """

        def hold(event: Any) -> None:
            if event.client_id not in self._holders:
                raise InfeasibleError(f"Let go of {button.label}, and press it again.")
            action()

        self.usable_if(lambda: self.may_move, button)

        def press(event: Any) -> None:
            self._holders.add(event.client_id)
            first()

        button.on_hold(callback_hz=_ONLY_AT_PRESS)(self._queued(press, moves=True))
        button.on_hold(self._queued(hold, moves=True))

    def end_holds(self) -> None:
        """Ignore each button that is held down, until it is pressed again."""
        self._holders.clear()

    def on_click(self, plane: Callable[[], SE3], action: Callable[[float, float], object]) -> None:
        """Run `action(x, y)` for a click in the scene, on the x-y plane of a pose in the world."""

        def project(click: viser.SceneClickEvent) -> None:
            inverse = plane().inverse()
            origin = inverse @ (np.array(click.ray_origin) - self.world.position)
            direction = inverse.rotation() @ np.array(click.ray_direction)
            if origin[2] * direction[2] < 0:
                x, y, _ = origin - direction * origin[2] / direction[2]
                action(float(x), float(y))

        self.scene.on_click()(self._queued(project, moves=False))

    def usable_if(self, condition: Callable[[], object], *controls: Any) -> None:
        """Have controls greyed out, in their place, unless all of their conditions hold."""
        for control in controls:
            self._conditions.setdefault(id(control), (control, []))[1].append(condition)

    def simulator_only(self, control: Any) -> Any:
        """Have a control hidden unless the robot is simulated."""
        self._simulator_controls.append(control)
        return control

    def _stop(self) -> None:
        self.stopper.press()
        self._follow_latch()
        self._stop_round, self._stop_news = self._round, ""

    def _resume(self, shown_count: str) -> None:
        """This node's `alive` tells the others. A service's request could overtake a later Stop."""
        self.require_unlocked()
        latch = self.node.peers.latch
        if latch.stopped and shown_count != str(latch.count):
            raise InfeasibleError("It was stopped again meanwhile: press Resume once more.")
        latch.resume()
        self._follow_latch()

    def _follow_arbiters(self) -> None:
        """A new job makes the last answer stale, except for that of Stop, which goes on."""
        activity, peers = self.activity, self.node.peers
        starts, signs = activity.starts, {node: peers.sign(node) for node in self.arbiters}
        activity.silent = {node for node, sign in signs.items() if not sign or self.lost(node)}
        for sign in filter(None, signs.values()):
            activity.hear(sign)
        if activity.starts != starts and not peers.latch.stopped:
            self.say("")
        for name, (topic, describe) in self._feedback.items():
            if activity.commander == name and (message := topic.take()):
                activity.hear_progress(name, describe(message.feedback))

    def _follow_latch(self) -> None:
        """Act on a stop or a resume, whether it was made here or elsewhere."""
        latch = self.node.peers.latch
        if latch.count == self._stop_count:
            return
        self._stop_count = latch.count
        self.end_holds()
        if latch.stopped:
            self.begin()
            self.on_stop()
            self.say(f"Stopped until Resume: {latch.reason}.")
        else:
            self._stop_round = -1
            self.say("Resumed. Nothing moves until it is told to.")

    def _follow_stop(self) -> None:
        self._attempt(self.stopper.tick)
        if self._round == self._stop_round:
            answers = "; ".join(f"{name}: {words}" for name, words in self.stopper.answers.items())
            good = self.stopper.stopped or self.stopper.waiting
            news = f"Stop. {answers}" if good else f"The robot may not be stopping. {answers}"
            if news != self._stop_news:
                self._stop_news = news
                self.say(news, good)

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
        for control, conditions in self._conditions.values():
            control.disabled = not all(condition() for condition in conditions)
        if self.simulated:  # they stay if the simulator dies, so that nothing shifts
            self._was_simulated = True
        for control in self._simulator_controls:
            control.visible = self._was_simulated
        said: dict[str, list[str]] = {level: [] for level in ("dead", "error", "warning", "ok")}
        for name, (level, message) in self._health.items():
            said[level].append(message if name in message else f"{name}: {message}")
        silence = [] if self.joint_watch.fresh else [self.joint_watch.reason]
        remarks = said["warning"] + ([] if self.may_move else [LOCKED])
        problems = said["dead"] + said["error"] + silence
        latch = self.node.peers.latch
        self._bar.show(
            problems,
            remarks,
            self.describe_activity(),
            robot="stopped" if latch.stopped else self.activity.state,
            nodes=self._health,
            stop_count=latch.count,
            stop_reason=latch.reason,
            locked=not self.may_move,
        )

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
