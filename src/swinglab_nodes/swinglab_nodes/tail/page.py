"""The tail's page: place a target or a branch, search, and play what was found."""

from collections.abc import Callable
from typing import Any

import viser
from geometry_msgs.msg import PoseStamped
from viser.transforms import SE3

from swinglab.tail.config import CONFIG
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import SimulatorParameters
from swinglab_msgs.action import PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import TailOutcome, TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.dashboard.markers import place
from swinglab_nodes.dashboard.page import Page
from swinglab_nodes.dashboard.remote import Newest
from swinglab_nodes.dashboard.widgets import GREEN, RED, Plot, Text, move_slider

PLACES = {"reach": (0.8, 0.3), "strike": (0.5, 1.1), "wrap": (0.85, -0.1), "suspend": (0.5, 0.65)}
"""Where each task's target or branch starts, for the default tail."""
_GRIPS = ("wrap", "suspend")

PLOT_POINTS = 2000
_SMALLEST_COST = 1e-9


class TailPage(Page):
    camera = ((0.9, -2.4, 1.8), (0.55, 0.0, 1.45))

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.remote.add_service(SetTailScene, "set_scene")
        self.remote.add_action(SearchTail, "search")
        self.remote.add_action(PerformTail, "perform")
        self.remote.add_action(TrackTail, "track")
        self.node.subscribe(TailOutcome, "outcome", self._show_outcome)
        settings = self.load(CONFIG, SimulatorParameters)
        self._prefix, self._tail = settings.prefix, settings.tail
        self._base = Newest(self.node, PoseStamped, "base_pose")
        self._round = 0
        self._found: tuple[TailTask, str] | None = None

        self.say("Pick a task, click beside the tail to place it, and search.")
        self._add_task_controls()
        self.button("Search", self._search, icon=viser.Icon.SEARCH)
        self._play_at_once = self.gui.add_checkbox("Play when found", True)
        self._live = self.gui.add_checkbox("Feedback", False)
        self._cost = Plot(self.gui, "Evaluations", "Best cost", PLOT_POINTS, log=True)
        self._progress = Text(self.gui)
        self.button("Play", self._play, moves=True, icon=viser.Icon.PLAYER_PLAY)
        self._verdict = Text(self.gui)
        self.on_click(lambda: self._pose("plane"), self._place_at)

    def stop(self) -> None:
        self._round += 1
        self.remote.cancel_all("perform", lambda _: self.say("Stopped."))
        for action in ("track", "search"):
            self.remote.cancel_all(action, lambda _: None)

    def update(self) -> None:
        self._cost.draw()
        if base := self._base.take():
            place(self.model.frame(self._prefix + "link_0"), base.pose)

    def _add_task_controls(self) -> None:
        self._size = size = self._tail.length / Tail().length
        reach, fine = round(self._tail.length, 2), 0.01 if size > 0.5 else 0.001
        self._kind = self.gui.add_dropdown("Task", (*PLACES, "pose"))
        self._x, self._y, self._z = (
            self.gui.add_slider(f"{label} (m)", -reach, reach, fine, round(size * at, 2), marks=())
            for label, at in zip(("Forward", "Up", "Sideways"), (*PLACES["reach"], 0), strict=True)
        )
        low, usual, high = (round(size * each, 3) for each in (0.04, 0.05, 0.06))
        self._radius = self.gui.add_slider("Branch radius (m)", low, high, 0.001, usual, marks=())
        self._preset = self.gui.add_dropdown("Pose", ("rest", "grip", "hang"))
        self._seed = self.gui.add_number("Seed", 0, min=0, max=2**31, step=1)
        self.on_input(self._kind, self._choose)
        for control in (self._x, self._y, self._z, self._radius, self._preset):
            self.on_input(control, self._place)
        self._show_controls()

    def _choose(self) -> None:
        x, y = PLACES.get(self._kind.value, (0.0, 0.0))
        self._place_at(self._size * x, self._size * y)

    def _show_controls(self) -> None:
        self._preset.visible = posing = self._kind.value == "pose"
        self._x.visible = self._y.visible = not posing
        self._z.visible = self._tail.spatial and not posing
        self._radius.visible = self._kind.value in _GRIPS

    def _pose(self, link: str) -> SE3:
        return self.model.pose(self._prefix + link)

    def _task(self) -> TailTask:
        task = TailTask(kind=self._kind.value, scaled=True)
        if task.kind == "pose":
            task.preset = self._preset.value
        else:
            task.x, task.y, task.z = (float(each.value) for each in (self._x, self._y, self._z))
            task.branch_radius = float(self._radius.value) if task.kind in _GRIPS else 0.0
        return task

    def _place_at(self, x: float, y: float) -> None:
        move_slider(self._x, round(x, 2))
        move_slider(self._y, round(y, 2))
        self._place()

    def _place(self) -> None:
        self._show_controls()
        if self.simulated:
            self.remote.call("set_scene", self.tell, scene=self._task())

    def _from_the_start(self, task: TailTask, action: Callable[[], object]) -> None:
        """Hang a simulated tail beside the task's scene, then do `action`.

        Stop, or a newer request, starts another round, and what is left of this one lapses.
        """
        self._round += 1
        self._verdict.show("")
        if not self.simulated:
            action()
            return
        act = self._if_current(lambda answer: self.tell(answer) and action())
        set_scene = self._if_current(lambda _: self.remote.call("set_scene", act, scene=task))
        self.remote.call("reset", set_scene)

    def _if_current(self, handle: Callable[[Any], object]) -> Callable[[Any], object]:
        this_round = self._round
        return lambda answer: self._round == this_round and handle(answer)

    def _search(self) -> None:
        goal = SearchTail.Goal(task=self._task(), seed=min(max(int(self._seed.value), 0), 2**31))

        def done(result: Any) -> None:
            self._progress.show(f"Cost {result.cost:.3g} after {result.evaluations} evaluations.")
            if self.tell(result):
                self._found = goal.task, result.controller
                if self._play_at_once.value and self.may_move:
                    self._play()

        def start() -> None:
            self._cost.clear()
            self.remote.send("search", goal, *map(self._if_current, (done, self._show_cost)))
            self.say("Searching…")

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

        def show_time(feedback: Any) -> None:
            self.say(f"Playing: {feedback.time:.1f} of {feedback.duration:.1f} s.")

        def start() -> None:
            handlers = map(self._if_current, (self.tell, show_time))
            self.remote.send(
                "perform", PerformTail.Goal(controller=controller, live=self._live.value), *handlers
            )

        self._from_the_start(task, start)

    def _show_outcome(self, outcome: TailOutcome) -> None:
        verdict = "succeeded" if outcome.success else "failed"
        text = f"The {outcome.task.kind} {verdict}.\n{outcome.message}"
        self._verdict.show(text, GREEN if outcome.success else RED)
