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
from swinglab.dashboard.referee import Referee
from swinglab.errors import InfeasibleError
from swinglab.tail.config import CONFIG
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import SimulatorParameters
from swinglab_msgs.action import PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import Stop, TailOutcome, TailTask
from swinglab_msgs.srv import PushTail, SetTailScene
from swinglab_nodes.base.qos import LATCHED, RELIABLE
from swinglab_nodes.dashboard.markers import place
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.widgets import GREEN, RED, NumberField, Plot, Text, move_slider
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
    arbiters = ("controller_search",)
    doings = {"perform": "Playing", "track": "Following the target"}  # noqa: RUF012

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        node, settings = self.node, self.load(CONFIG, SimulatorParameters)
        self.stopper = TailStopper(node, node.peers, settings.joint_names)
        self.remote.add_service(SetTailScene, "set_scene")
        self.remote.add_service(PushTail, "push")
        self.remote.add_action(SearchTail, "search")
        self.add_action(PerformTail, "perform", lambda f: f"{f.time:.1f} of {f.duration:.1f} s")
        self.add_action(TrackTail, "track", lambda f: f"within {100 * f.distance:.1f} cm")
        self._referee = Referee(self.activity)
        self._outcome: TailOutcome | None = None
        node.subscribe(TailOutcome, "outcome", partial(setattr, self, "_outcome"))
        node.subscribe(TailTask, "scene", self._on_new_scene, LATCHED)
        node.subscribe(Stop, "stops", self._hear_stop)
        self._targets = node.create_publisher(PointStamped, "target", RELIABLE)
        self._prefix, self._tail = settings.prefix, settings.tail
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
        follow = self.button("Follow the target", self._follow, moves=True)
        self.usable_if(partial(self.runs, "controller_search"), search, play, follow)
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
            self._on_new_scene(stop)

    def _on_new_scene(self, _: Any) -> None:
        self._outcome = None
        self._referee.see_new_scene()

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
        self.on_input(self._handle, lambda: self._place_at(*self._handle.position, dragged=True))
        self.on_input(self._kind, self._choose)
        for control in (*self._sliders, self._radius, self._body.control, self._preset):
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

    def _choose(self) -> None:
        x, y = PLACES.get(self._kind.value, (0.0, 0.0))
        self._place_at(self._size * x, self._size * y)

    def _show_controls(self, dragged: bool = False) -> None:
        self._preset.visible = posing = self._kind.value == "pose"
        for slider, exists in zip(self._sliders, (True, True, self._tail.spatial), strict=True):
            slider.visible = exists and not posing
        self._radius.visible = self._kind.value in _GRIPS
        self._body.control.visible = self._kind.value == "suspend"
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
            task.body_mass = self._body.read() if task.kind == "suspend" else 0.0
        return task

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
        if self.simulated and not self._following:
            self.remote.call("set_scene", self.current(self.tell), scene=self._task())
        else:
            self.say("")

    def _from_the_start(self, task: TailTask, action: Callable[[], object]) -> None:
        """Hang a simulated tail beside the task's scene, then do `action`."""
        self.begin()
        if not self.simulated:
            action()
            return
        act = self.current(lambda answer: self.tell(answer) and action())
        set_scene = self.current(lambda _: self.remote.call("set_scene", act, scene=task))
        self.remote.call("reset", set_scene)

    def _search(self) -> None:
        goal = SearchTail.Goal(task=self._task(), seed=round(self._seed.read()))

        def done(result: Any) -> None:
            cost = f"Cost {result.cost:.3g} after {result.evaluations} evaluations."
            self._progress.show(cost if result.evaluations else "")
            if self.tell(result):
                self._found = goal.task, result.controller
                if self._play_at_once.value and self.may_move:
                    self._play()

        def start() -> None:
            self.remote.send("search", goal, self.current(done), self.current(self._show_cost))
            self.say("Searching…")

        self._cost.clear()
        self._progress.show("")
        self._from_the_start(goal.task, start)

    def _show_cost(self, feedback: Any) -> None:
        for evaluations in (0, feedback.evaluations):  # from 0, so that one point makes a line
            self._cost.add(evaluations, max(feedback.cost, _SMALLEST_COST))
        self._progress.show(f"Cost {feedback.cost:.3g} after {feedback.evaluations} evaluations…")

    def _play(self) -> None:
        if self._found is None or self._found[0] != self._task():
            raise InfeasibleError("There is nothing to play for this task yet: search first.")
        task, controller = self._found
        goal = PerformTail.Goal(controller=controller, live=self._live.value)
        self._from_the_start(task, lambda: self.send("perform", goal))

    def _follow(self) -> None:
        def start() -> None:
            tip = (self._pose("plane").inverse() @ self._pose("tip")).translation()
            self.send("track", TrackTail.Goal())
            self._lead, self._led_at = tip * (1, 1, self._tail.spatial), time.monotonic()

        self.begin()
        self._progress.show("")
        if self.simulated:
            self.remote.call("set_scene", self.current(lambda _: start()), scene=TailTask())
        else:
            start()

    def _lead_on(self) -> None:
        elapsed, self._led_at, lead = time.monotonic() - self._led_at, time.monotonic(), self._lead
        way, most = self._target - lead, _LEAD_SPEED * self._tail.length * min(elapsed, 0.1)
        lead += way * min(1.0, most / max(float(np.linalg.norm(way)), 1e-9))
        self._targets.publish(PointStamped(point=point(lead)))


def _headline(outcome: TailOutcome) -> str:
    return (
        f"In the simulator, the {outcome.task.kind} {'succeeded' if outcome.success else 'failed'}."
    )
