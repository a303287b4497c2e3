"""Searches for controllers from the measured joint angles, and moves the tail."""

from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.tail.config import CONFIG
from swinglab.tail.control.execution import Execution
from swinglab.tail.control.objectives import objective_of
from swinglab.tail.planning.controller import Controller
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_msgs.action import PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.joint_feed import JointFeed, Joints
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.base.stops import Stops
from swinglab_nodes.health.silence import SilenceWatch
from swinglab_nodes.tail.perform_runner import PerformRunner
from swinglab_nodes.tail.players import Chase, Feedback, OpenLoop, Player
from swinglab_nodes.tail.search_runner import SearchRunner
from swinglab_nodes.tail.target_feed import TargetFeed

_MAX_RATE = 500.0
"""In rad/s: a radian in each of the default tail's steps."""
_RATE_WINDOW = 0.3
"""Seconds over which missing rates are estimated. They only tell whether the tail is at rest."""


class ControllerSearch(RobotNode[ControllerSearchParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, ControllerSearchParameters)
        self._search_runner, self._perform_runner = SearchRunner(self), PerformRunner(self)
        self._watch = SilenceWatch(
            self, "joint_states", self.settings.state_timeout, self._on_silence
        )
        self._stops = Stops(self, self._perform_runner.on_stop)
        JointFeed(self, self.settings.joint_names, _MAX_RATE, self._on_state, window=_RATE_WINDOW)
        JobServer(self, self._stops, SearchTail, "search", self._search, self._search_runner.cancel)
        cancel, self._targets = self._perform_runner.cancel, TargetFeed(self)
        JobServer(self, self._stops, PerformTail, "perform", self._perform, cancel)
        JobServer(self, self._stops, TrackTail, "track", self._track, cancel)

    def stop(self) -> None:
        self._perform_runner.abort("controller_search is shutting down")
        self._search_runner.stop(ErrorCode.UNAVAILABLE, "controller_search is shutting down")

    def _search(self, job: Job) -> None:
        self._refuse_if_silent()
        self._stops.admit()
        self._search_runner.start(job)

    def _perform(self, job: Job) -> None:
        self._refuse_if_silent()
        ticket, settings = self._stops.admit(), self.settings
        if not (text := job.request.controller or self._search_runner.found):
            raise InputError("there is no controller: give one, or search first")

        def prepare() -> Player:
            execution = Execution(controller := Controller.from_json(text), settings)
            if job.request.live:
                return Feedback(objective_of(controller), settings, execution)
            return OpenLoop(execution, settings)

        self._perform_runner.start(job, ticket, prepare)

    def _track(self, job: Job) -> None:
        self._refuse_if_silent()
        duration, settings = (
            checked("duration", job.request.duration, "s", at_least=0),
            self.settings,
        )
        self._perform_runner.start(
            job, self._stops.admit(), lambda: Chase(duration, settings, self._targets)
        )

    def _refuse_if_silent(self) -> None:
        """Until the first state is overdue, a goal waits for it."""
        if self._watch.silent:
            self._watch.require_fresh()

    def _on_state(self, joints: Joints) -> None:
        self._stops.check_for_stall()
        now, limit = self.now(), self.settings.state_timeout * self.launch_settings.speed
        if now - joints.stamp > limit:
            raise InputError(f"it is stale: its stamp is over {limit:g} s old")
        self._watch.heard()
        if now:  # simulated time is zero until /clock is heard
            self._search_runner.on_state(joints.angles)
            self._perform_runner.on_state(joints)

    def _on_silence(self, reason: str) -> None:
        self._search_runner.on_silence(reason)
        self._perform_runner.abort(reason)


def main() -> None:
    run_node(ControllerSearch)
