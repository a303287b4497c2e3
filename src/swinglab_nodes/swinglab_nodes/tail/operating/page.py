"""The tail's page: place a target or a branch, then search and play, or have the tip follow it."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import viser
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3
from viser.transforms import SE3

from swinglab.arrays import Array
from swinglab.tail.config import CONFIG
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import SimulatorParameters
from swinglab_msgs.action import PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import TailOutcome, TailTask
from swinglab_msgs.srv import PushTail, SetTailScene
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.dashboard.markers import place
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.widgets import GREEN, RED, Plot, Text, move_slider
from swinglab_nodes.operating.remote import Newest
from swinglab_nodes.tail.markers import point
from swinglab_nodes.tail.operating.stopping import TailStopper

PLACES = {"reach": (0.8, 0.3), "strike": (0.5, 1.1), "wrap": (0.85, -0.1), "suspend": (0.5, 0.65)}
"""Where each task's target or branch starts, for the default tail."""
_GRIPS = ("wrap", "suspend")

PLOT_POINTS = 2000
_SMALLEST_COST = 1e-9
_PUSH_TIME = 0.2
_LEAD_SPEED = 0.5
"""Tail lengths a second at which the point to follow runs after a target that has jumped."""


class TailPage(Page):
    camera = ((0.8, -2.2, 1.6), (0.4, 0.0, 1.3))

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        node, settings = self.node, self.load(CONFIG, SimulatorParameters)
        self.stopper = TailStopper(node, node.peers, settings.joint_names)
        self.remote.add_service(SetTailScene, "set_scene")
        self.remote.add_service(PushTail, "push")
        for name, action in (
            ("perform", PerformTail),
            ("track", TrackTail),
            ("search", SearchTail),
        ):
            self.remote.add_action(action, name)
        node.subscribe(TailOutcome, "outcome", self._show_outcome)
        self._targets = node.create_publisher(PointStamped, "target", RELIABLE)
        self._prefix, self._tail = settings.prefix, settings.tail
        self._base = Newest(node, PoseStamped, "base_pose")
        self._found: tuple[TailTask, str] | None = None
        self._lead: Array | None = None
        self._led_at = 0.0

        self.say("Pick a task, drag or click to place it, and search.")
        self._add_task_controls()
        search = self.button("Search", self._search, icon=viser.Icon.SEARCH)
        self._play_at_once = self.gui.add_checkbox("Play when found", True)
        self._live = self.gui.add_checkbox("Feedback", False)
        play = self.button("Play", self._play, moves=True, icon=viser.Icon.PLAYER_PLAY)
        follow = self.button("Follow the target", self._follow, moves=True)
        self.usable_if(partial(self.runs, "controller_search"), search, play, follow)
        self._add_simulator_controls()
        self._verdict, self._progress = Text(self.gui), Text(self.gui)
        self._cost = Plot(self.gui, "Evaluations", "Best cost", PLOT_POINTS, log=True)
        self.on_click(lambda: self._pose("plane"), self._place_at)

    def on_stop(self) -> None:
        self._lead = None
        self._verdict.show("")
        self._progress.show("")

    def update(self) -> None:
        self._cost.draw()
        self._progress.stale = self.lost("controller_search")
        if base := self._base.take():
            place(self.model.frame(self._prefix + "link_0"), base.pose)
        if self.lost("controller_search"):
            self._lead = None
        if self._lead is not None:
            self._lead_on(self._lead)

    def _add_task_controls(self) -> None:
        gui, tail = self.gui, self._tail
        self._size = size = tail.length / Tail().length
        reach, fine = round(tail.length, 2), 0.01 if size > 0.5 else 0.001
        self._kind = gui.add_dropdown("Task", (*PLACES, "pose"))
        self._sliders = [
            gui.add_slider(f"{label} (m)", -reach, reach, fine, round(size * at, 2), marks=())
            for label, at in zip(("Forward", "Up", "Sideways"), (*PLACES["reach"], 0), strict=True)
        ]
        low, usual, high = (round(size * each, 3) for each in (0.04, 0.05, 0.06))
        self._radius = gui.add_slider("Branch radius (m)", low, high, 0.001, usual, marks=())
        self._body = gui.add_number("Body (kg)", 0.0, min=0.0, step=0.01, hint="0 suits the tail")
        self._preset = gui.add_dropdown("Pose", ("rest", "grip", "hang"))
        self._seed = gui.add_number("Seed", 0, min=0, max=2**31, step=1)
        self._handle = self.scene.add_transform_controls(
            f"{self.model.paths[self._prefix + 'plane']}/goal",
            0.3 * size,
            active_axes=(True, True, tail.spatial),
            disable_rotations=True,
            depth_test=False,
        )
        self.scene.add_icosphere(f"{self._handle.name}/ball", 0.024 * size, color=(224, 49, 49))
        self.on_input(self._handle, lambda: self._place_at(*self._handle.position, dragged=True))
        self.on_input(self._kind, self._choose)
        for control in (*self._sliders, self._radius, self._body, self._preset):
            self.on_input(control, self._place)
        self._show_controls()

    def _add_simulator_controls(self) -> None:
        def push() -> None:
            x, y, z = (*map(float, force.value), 0.0)[:3]
            self.remote.call("push", self.tell, force=Vector3(x=x, y=y, z=z), duration=_PUSH_TIME)

        def reset() -> None:
            self.begin()
            self.on_stop()
            self.remote.call("reset", self.tell)

        usual = (round(sum(self._tail.torque_limits[:1]) / self._tail.length, 2) or 1.0, 0.0, 0.0)
        add: Any = self.gui.add_vector3 if self._tail.spatial else self.gui.add_vector2
        force = self.simulator_only(add("Force (N)", usual[: 1 + self._tail.axes], step=0.01))
        self.simulator_only(self.button("Push the tip", push, color="gray"))
        self.simulator_only(self.button("Reset", reset, color="gray"))

    @property
    def _target(self) -> Array:
        return np.array([float(slider.value) for slider in self._sliders])

    def _choose(self) -> None:
        x, y = PLACES.get(self._kind.value, (0.0, 0.0))
        self._place_at(self._size * x, self._size * y)

    def _show_controls(self, dragged: bool = False) -> None:
        self._preset.visible = posing = self._kind.value == "pose"
        for slider, exists in zip(self._sliders, (True, True, self._tail.spatial), strict=True):
            slider.visible = exists and not posing
        self._radius.visible = self._kind.value in _GRIPS
        self._body.visible = self._kind.value == "suspend"
        self._handle.visible = not posing
        if not dragged:
            self._handle.position = self._target

    def _pose(self, link: str) -> SE3:
        return self.model.pose(self._prefix + link)

    def _task(self) -> TailTask:
        task = TailTask(kind=self._kind.value, scaled=True)
        if task.kind == "pose":
            task.preset = self._preset.value
        else:
            task.x, task.y, task.z = self._target.tolist()
            task.branch_radius = float(self._radius.value) if task.kind in _GRIPS else 0.0
            task.body_mass = float(self._body.value) if task.kind == "suspend" else 0.0
        return task

    def _place_at(self, *place: float, dragged: bool = False) -> None:
        for slider, value in zip(self._sliders[: 1 + self._tail.axes], place, strict=False):
            move_slider(slider, round(float(value), 2 if self._size > 0.5 else 3))
        self._place(dragged)

    def _place(self, dragged: bool = False) -> None:
        """What was found, and said, of the last target does not hold for this one."""
        self._show_controls(dragged)
        if self._lead is not None:
            return
        self.begin()
        self.on_stop()
        self._found = None
        self._cost.clear()
        if self.simulated:
            self.remote.call("set_scene", self.current(self.tell), scene=self._task())

    def _from_the_start(self, task: TailTask, action: Callable[[], object]) -> None:
        """Hang a simulated tail beside the task's scene, then do `action`."""
        self.begin()
        self._lead = None
        self._verdict.show("")
        if not self.simulated:
            action()
            return
        act = self.current(lambda answer: self.tell(answer) and action())
        set_scene = self.current(lambda _: self.remote.call("set_scene", act, scene=task))
        self.remote.call("reset", set_scene)

    def _search(self) -> None:
        goal = SearchTail.Goal(task=self._task(), seed=min(max(int(self._seed.value), 0), 2**31))

        def done(result: Any) -> None:
            cost = f"Cost {result.cost:.3g} after {result.evaluations} evaluations."
            self._progress.show(cost if result.evaluations else "")
            if self.tell(result):
                self._found = goal.task, result.controller
                if self._play_at_once.value and self.may_move:
                    self._play()

        def start() -> None:
            self.send("search", goal, done, self._show_cost)
            self.say("Searching…")

        self._cost.clear()
        self._progress.show("")
        self._from_the_start(goal.task, start)

    def _show_cost(self, feedback: Any) -> None:
        for evaluations in (0, feedback.evaluations):  # from 0, so that one point makes a line
            self._cost.add(evaluations, max(feedback.cost, _SMALLEST_COST))
        self._progress.show(f"Cost {feedback.cost:.3g} after {feedback.evaluations} evaluations…")

    def _play(self) -> None:
        if self._found is None:
            self.say("There is nothing to play yet: search first.", good=False)
            return
        task, controller = self._found
        goal = PerformTail.Goal(controller=controller, live=self._live.value)

        def show_time(feedback: Any) -> None:
            self.say(f"Playing: {feedback.time:.1f} of {feedback.duration:.1f} s.")

        self._from_the_start(task, lambda: self.send("perform", goal, self.tell, show_time))

    def _follow(self) -> None:
        def done(result: Any) -> None:
            self._lead = None
            self.tell(result)

        def show(feedback: Any) -> None:
            behind = feedback.distance
            self.say(f"Following, within {100 * behind:.1f} cm. Drag the target, or press Stop.")

        def start() -> None:
            tip = (self._pose("plane").inverse() @ self._pose("tip")).translation()
            self.send("track", TrackTail.Goal(), done, show)
            self._lead, self._led_at = tip * (1, 1, self._tail.spatial), time.monotonic()

        self.begin()
        self.on_stop()
        if self.simulated:
            self.remote.call("set_scene", self.current(lambda _: start()), scene=TailTask())
        else:
            start()

    def _lead_on(self, lead: Array) -> None:
        elapsed, self._led_at = time.monotonic() - self._led_at, time.monotonic()
        way, most = self._target - lead, _LEAD_SPEED * self._tail.length * min(elapsed, 0.1)
        lead += way * min(1.0, most / max(float(np.linalg.norm(way)), 1e-9))
        self._targets.publish(PointStamped(point=point(lead)))

    def _show_outcome(self, outcome: TailOutcome) -> None:
        verdict = "succeeded" if outcome.success else "failed"
        text = f"The {outcome.task.kind} {verdict}.\n" + outcome.message.replace("), ", ")\n")
        self._verdict.show(text, GREEN if outcome.success else RED)
