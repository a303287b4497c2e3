"""The tail's page: place a target, a branch or an object, and search, play, carry or follow."""

import time
from functools import partial
from typing import Any

import numpy as np
import viser
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3
from viser.transforms import SE3

from swinglab.arbitration.results import Code
from swinglab.arrays import Array
from swinglab.dashboard.referee import Referee
from swinglab.errors import InfeasibleError
from swinglab.tail.config import CONFIG
from swinglab.tail.control.sensing import driven_names
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import SimulatorParameters
from swinglab_msgs.action import CarryTail, PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import Stop, TailOutcome, TailTask
from swinglab_msgs.srv import PushTail, SetTailScene
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.dashboard.markers import place
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.widgets import GREEN, RED, NumberField, Plot, Text, move_slider
from swinglab_nodes.operating.remote import Handler, Newest
from swinglab_nodes.tail.markers import point
from swinglab_nodes.tail.messages import obstacle_message, read_task
from swinglab_nodes.tail.operating.stopping import TailStopper

PLACES = {"reach": (0.8, 0.3), "strike": (0.5, 1.1), "wrap": (0.85, -0.1), "suspend": (0.5, 0.65)}
PLACES["carry"] = (0.45, -0.6)
"""Where each task's target, branch or object starts, for the default tail."""
_TENDON_PLACES = {"reach": (0.7, -0.95), "wrap": (0.35, -0.7)}
"""The same for a tail with tendons, which cannot reach as far."""
_DESTINATION = (0.75, -0.3)
_GRIPS = ("wrap", "suspend")
_WITHOUT_TARGET = ("pose", "release")

PLOT_POINTS = 2000
_SMALLEST_COST = 1e-9
_PUSH_TIME = 0.2
_LEAD_SPEED = 0.5
"""Tail lengths a second at which the point to follow runs after a target that has jumped."""


class TailPage(Page):
    camera = ((0.8, -2.2, 1.6), (0.4, 0.0, 1.3))
    stopper: TailStopper
    arbiters = ("controller_search",)
    doings = {"perform": "Playing", "track": "Following the target", "carry": "Carry"}  # noqa: RUF012

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        node, settings = self.node, self.load(CONFIG, SimulatorParameters)
        self.stopper = TailStopper(node, node.peers, driven_names(settings))
        self.remote.add_service(SetTailScene, "set_scene", "set_task")
        self.remote.add_service(PushTail, "push")
        self.remote.add_action(SearchTail, "search")
        self.add_action(PerformTail, "perform", lambda f: f"{f.time:.1f} of {f.duration:.1f} s")
        self.add_action(TrackTail, "track", lambda f: f"within {100 * f.distance:.1f} cm")
        self.add_action(CarryTail, "carry", lambda f: str(f.phase))
        self._referee = Referee(self.activity)
        self._outcome: TailOutcome | None = None
        node.subscribe(TailOutcome, "outcome", self._hear_outcome)
        node.subscribe(TailTask, "found", self._hear_found, LATCHED)
        node.subscribe(TailTask, "scene", self._on_new_scene, LATCHED)
        node.subscribe(Stop, "stops", self._hear_stop)
        self._targets = node.create_publisher(PointStamped, "target", RELIABLE)
        self._prefix, self._tail = settings.prefix, settings.tail
        self._size = self._tail.length / Tail().length
        view = parts[1].initial_camera
        view.position, view.look_at = self._size * np.array(self.camera)
        self._base = Newest(node, PoseStamped, "base_pose")
        self._found: tuple[TailTask, str] | None = None
        self._lead = np.zeros(3)
        """The point that is sent on `target` while a `track` goal of this page's lasts."""
        self._led_at = 0.0

        self.say("Pick a task, drag or click to place it, and search.")
        self._add_task_controls()
        search = self.button("Search", self._search, icon=viser.Icon.SEARCH)
        self._play_at_once = self.gui.add_checkbox("Play when found", True)
        self._live = self.gui.add_checkbox("Feedback", True)
        play = self.button("Play", self._play, moves=True, icon=viser.Icon.PLAYER_PLAY)
        carry = self.button("Carry", self._carry, moves=True)
        follow = self.button("Follow the target", self._follow, moves=True)
        self.usable_if(partial(self.runs, "controller_search"), search, play, carry, follow)
        self.usable_if(lambda: self._kind.value == "carry", carry)
        carry.visible = follow.visible = not self._tail.tendons.count
        self._add_simulator_controls()
        self._verdict, self._progress = Text(self.gui), Text(self.gui)
        self._cost = Plot(self.gui, "Evaluations", "Best cost", PLOT_POINTS, log=True)
        self.on_click(lambda: self._pose("plane"), self._place_at)

    def on_stop(self) -> None:
        self._referee.see_stop()
        self._progress.show("")

    def describe_activity(self) -> tuple[str, bool]:
        """The node judges by its sensors. The simulator knows the truth, and may differ."""
        words, good = super().describe_activity()
        if truth := self._truth:
            return f"{_headline(truth)} {words}", good and truth.success
        return words, good

    def update(self) -> None:
        sign = self.node.peers.sign("controller_search")
        if sign and not self.lost("controller_search"):  # A dead node's last command plays on.
            self.stopper.overhear(bool(sign.commander))
        self._cost.draw()
        self._progress.stale = self.lost("controller_search")
        if truth := self._truth:
            criteria = truth.message.replace("), ", ")\n")
            self._verdict.show(f"{_headline(truth)}\n{criteria}", GREEN if truth.success else RED)
        else:
            self._verdict.show("")
        if base := self._base.take():
            place(self.model.frame(self._prefix + "link_0"), base.pose)
        if self._following:
            self._lead_on()

    @property
    def _truth(self) -> TailOutcome | None:
        return self._outcome if self._referee.verdict_counts else None

    @property
    def _following(self) -> bool:
        return self.remote.awaits("track")

    def _hear_stop(self, stop: Stop) -> None:
        if stop.kind == Stop.RESET:
            self.stopper.overhear(False)
            self._on_new_scene(stop)

    def _hear_outcome(self, outcome: TailOutcome) -> None:
        self._outcome = outcome
        self._referee.see_verdict(outcome.task.kind)

    def _hear_found(self, task: TailTask) -> None:
        """Whoever has searched, the next `perform` is likely to be judged."""
        if task.kind:
            self._on_new_scene(task)

    def _on_new_scene(self, _: Any) -> None:
        self._outcome = None
        self._referee.see_new_scene()

    def _add_task_controls(self) -> None:
        gui, tail = self.gui, self._tail
        size = self._size
        reach, fine = round(tail.length, 2), 0.01 if size > 0.5 else 0.001
        self._places = _TENDON_PLACES if tail.tendons.count else PLACES
        self._kind = gui.add_dropdown("Task", (*self._places, *_WITHOUT_TARGET))
        self._sliders = [
            gui.add_slider(f"{label} (m)", -reach, reach, fine, round(size * at, 2), marks=())
            for label, at in zip(
                ("Forward", "Up", "Sideways"), (*self._places["reach"], 0), strict=True
            )
        ]
        self._destination = [
            gui.add_slider(f"{label} (m)", -reach, reach, fine, round(size * at, 2), marks=())
            for label, at in zip(("To forward", "To up"), _DESTINATION, strict=True)
        ]
        low, usual, high = (round(size * each, 3) for each in (0.04, 0.05, 0.06))
        self._radius = gui.add_slider("Branch radius (m)", low, high, 0.001, usual, marks=())
        self._body = NumberField(gui, "Body (kg)", 0, "0 suits the tail", at_least=0)
        self._preset = gui.add_dropdown("Pose", ("rest", "grip", "hang"))
        self._seed = NumberField(gui, "Seed", 0, at_least=0, at_most=2**31)
        self._handle = self.scene.add_transform_controls(
            f"{self.model.paths[self._prefix + 'plane']}/goal",
            0.3 * size,
            active_axes=(True, True, tail.spatial),
            disable_rotations=True,
            depth_test=False,
        )
        self.scene.add_icosphere(f"{self._handle.name}/ball", 0.024 * size, color=(224, 49, 49))
        self._ghost = self.scene.add_icosphere(
            f"{self.model.paths[self._prefix + 'plane']}/place", 0.024 * size, color=(43, 138, 62)
        )
        self.on_input(self._handle, lambda: self._place_at(*self._handle.position, dragged=True))
        self.on_input(self._kind, self._choose)
        others = self._radius, self._body.control, self._preset
        for control in (*self._sliders, *self._destination, *others):
            self.on_input(control, self._place)
        self._show_controls()

    def _add_simulator_controls(self) -> None:
        def push() -> None:
            x, y, z = (*(field.read() for field in force), 0.0)[:3]
            self.remote.call("push", self.tell, force=Vector3(x=x, y=y, z=z), duration=_PUSH_TIME)

        def reset() -> None:
            self.begin()
            self._progress.show("")
            self.remote.call("reset", self.tell)

        def set_scene(scene: TailTask) -> None:
            self.begin()
            self._found = None
            self.remote.call("set_scene", self.current(self.tell), scene=scene)

        set_up = self.button("Set up the scene", lambda: set_scene(self._scene()), color="gray")
        self.usable_if(lambda: self._kind.value in (*_GRIPS, "carry"), self.simulator_only(set_up))
        clear = self.button("Clear the scene", lambda: set_scene(TailTask()), color="gray")
        self.simulator_only(clear)
        usual = (round(float(self._tail.links.torque[0]) / self._tail.length, 2) or 1.0, 0.0, 0.0)
        labels = ("Push forward (N)", "Push up (N)", "Push sideways (N)")[: 1 + self._tail.axes]
        force = [NumberField(self.gui, *each) for each in zip(labels, usual, strict=False)]
        for field in force:
            self.simulator_only(field.control)
        self.simulator_only(self.button("Push the tip", push, color="gray"))
        self.simulator_only(self.button("Reset", reset, color="gray"))

    @property
    def _target(self) -> Array:
        return np.array([float(slider.value) for slider in self._sliders])

    @property
    def _seed_value(self) -> int:
        return round(self._seed.read())

    def _choose(self) -> None:
        x, y = self._places.get(self._kind.value, (0.0, 0.0))
        self._place_at(self._size * x, self._size * y)

    def _show_controls(self, dragged: bool = False) -> None:
        self._preset.visible, is_aimed = self._kind.value == "pose", self._kind.value in PLACES
        forward, up = self._destination
        forward.visible = up.visible = self._ghost.visible = self._kind.value == "carry"
        self._ghost.position = (forward.value, up.value, 0.0)
        for slider, exists in zip(self._sliders, (True, True, self._tail.spatial), strict=True):
            slider.visible = exists and is_aimed
        self._radius.visible = self._kind.value in _GRIPS
        self._body.control.visible = self._kind.value == "suspend"
        self._handle.visible = is_aimed
        if not dragged:
            self._handle.position = self._target

    def _pose(self, link: str) -> SE3:
        return self.model.pose(self._prefix + link)

    def _task(self) -> TailTask:
        task = TailTask(kind=self._kind.value, scaled=True)
        if task.kind == "pose":
            task.preset = self._preset.value
        elif task.kind in PLACES:
            task.x, task.y, task.z = self._target.tolist()
            task.branch_radius = float(self._radius.value) if task.kind in _GRIPS else 0.0
            task.body_mass = self._body.read() if task.kind == "suspend" else 0.0
        if task.kind == "carry":
            task.place.x, task.place.y = (float(slider.value) for slider in self._destination)
        return task

    def _scene(self) -> TailTask:
        """A carry brings its object and two stands. A branch stays fixed until a task frees it."""
        if (task := self._task()).kind == "carry":
            return task
        return TailTask(
            obstacles=[obstacle_message(*read_task(task, self._tail).scene.frozen.obstacles)]
        )

    def _place_at(self, *place: float, dragged: bool = False) -> None:
        for slider, value in zip(self._sliders[: 1 + self._tail.axes], place, strict=False):
            move_slider(slider, round(float(value), 2 if self._size > 0.5 else 3))
        self._place(dragged)

    def _place(self, dragged: bool = False) -> None:
        """What was found, and said, of the last target does not hold for this one."""
        self._show_controls(dragged)
        self.begin()
        self._found = None
        self._cost.clear()
        self._progress.show("")
        self.say("")

    def _judge(self, task: TailTask, then: Handler = bool) -> None:
        """Tell a simulator the task of the next trajectory. An empty one takes the last back."""
        self.remote.call("set_task", then, scene=task)

    def _withdraw_task(self, result: Any) -> None:
        """A goal that was refused must not leave its task to the next motion."""
        if self.simulated and result.error_code not in (Code.SUCCESS, Code.REPLACED):
            self._judge(TailTask())

    def _search(self) -> None:
        goal = SearchTail.Goal(task=self._task(), seed=self._seed_value)

        def done(result: Any) -> None:
            cost = f"Cost {result.cost:.3g} after {result.evaluations} evaluations."
            self._progress.show(cost if result.evaluations else "")
            if self.tell(result):
                self._found = goal.task, result.controller
                if self._play_at_once.value and self.may_move:
                    self._play()

        self.begin()
        self._cost.clear()
        self._progress.show("")
        self.remote.send("search", goal, self.current(done), self.current(self._show_cost))
        self.say("Searching…")

    def _show_cost(self, feedback: Any) -> None:
        for evaluations in (0, feedback.evaluations):  # from 0, so that one point makes a line
            self._cost.add(evaluations, max(feedback.cost, _SMALLEST_COST))
        self._progress.show(f"Cost {feedback.cost:.3g} after {feedback.evaluations} evaluations…")

    def _play(self) -> None:
        if self._found is None or self._found[0] != self._task():
            raise InfeasibleError("There is nothing to play for this task yet: search first.")
        task, controller = self._found
        goal = PerformTail.Goal(controller=controller, live=self._live.value)

        def start(answer: Any = None) -> None:
            if answer is None or self.tell(answer):
                self._on_new_scene(task)
                self.send("perform", goal, self._withdraw_task)

        self.begin()
        if self.simulated:
            self._judge(task, self.current(start))
        else:
            start()

    def _carry(self) -> None:
        task = self._task()
        untold = [task] if self.simulated else []

        def tell_simulator(_: Any) -> None:
            if untold:  # By now an earlier goal sends nothing more, and this one has yet to.
                self._judge(untold.pop(), lambda answer: answer.success or self.tell(answer))

        def done(result: Any) -> None:
            self._withdraw_task(result)
            if not result.error_code and self._task() == task:  # The next press carries it back.
                sliders = (*self._sliders[:2], *self._destination)
                for slider, value in zip(
                    sliders, (task.place.x, task.place.y, task.x, task.y), strict=True
                ):
                    move_slider(slider, value)
                self._show_controls()

        self._cost.clear()
        self._progress.show("")
        self._on_new_scene(task)
        self.send("carry", CarryTail.Goal(task=task, seed=self._seed_value), done, tell_simulator)

    def _follow(self) -> None:
        tip = (self._pose("plane").inverse() @ self._pose("tip")).translation()
        self._progress.show("")
        self.send("track", TrackTail.Goal())
        self._lead, self._led_at = tip * (1, 1, self._tail.spatial), time.monotonic()

    def _lead_on(self) -> None:
        elapsed, self._led_at, lead = time.monotonic() - self._led_at, time.monotonic(), self._lead
        way, most = self._target - lead, _LEAD_SPEED * self._tail.length * min(elapsed, 0.1)
        lead += way * min(1.0, most / max(float(np.linalg.norm(way)), 1e-9))
        self._targets.publish(PointStamped(point=point(lead)))


def _headline(outcome: TailOutcome) -> str:
    return (
        f"In the simulator, the {outcome.task.kind} {'succeeded' if outcome.success else 'failed'}."
    )
