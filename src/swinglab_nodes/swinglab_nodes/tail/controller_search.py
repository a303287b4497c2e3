"""Searches for controllers from the measured joint angles, and plays them."""

from sensor_msgs.msg import JointState

from swinglab.errors import InputError
from swinglab.tail.config import CONFIG, ControllerSearchParameters
from swinglab_msgs.action import PerformTail, SearchTail
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.conversions import read_joint_state, to_seconds
from swinglab_nodes.jobs import Job, JobServer
from swinglab_nodes.node import RobotNode
from swinglab_nodes.qos import SENSOR
from swinglab_nodes.silence import SilenceWatch
from swinglab_nodes.spinning import run_node
from swinglab_nodes.tail.performer import Performer
from swinglab_nodes.tail.searcher import Searcher


class ControllerSearch(RobotNode[ControllerSearchParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, ControllerSearchParameters)
        self._joints = self.settings.joint_names
        self._searcher, self._performer = Searcher(self), Performer(self)
        self._watch = SilenceWatch(
            self, "joint_states", self.settings.state_timeout, self._on_silence
        )
        self.subscribe(JointState, "joint_states", self._on_state, SENSOR)
        JobServer(self, SearchTail, "search", self._search, self._searcher.cancel)
        JobServer(self, PerformTail, "perform", self._perform, self._performer.cancel)

    def stop(self) -> None:
        self._performer.abort("controller_search is shutting down")
        self._searcher.stop(ErrorCode.UNAVAILABLE, "controller_search is shutting down")

    def _search(self, job: Job) -> None:
        self._refuse_if_silent()
        self._searcher.start(job)

    def _perform(self, job: Job) -> None:
        self._refuse_if_silent()
        self._performer.start(job, job.request.controller or self._searcher.found)

    def _refuse_if_silent(self) -> None:
        """Until the first state is overdue, a goal waits for it."""
        if self._watch.silent:
            self._watch.require_fresh()

    def _on_state(self, message: JointState) -> None:
        if (state := read_joint_state(message, self._joints)) is None:
            return
        now, limit = self.now(), self.settings.state_timeout * self.wiring.speed
        stamp = to_seconds(message.header.stamp) or now
        if now - stamp > limit:
            raise InputError(f"it is stale: its stamp is over {limit:g} s old")
        self._watch.heard()
        if now:  # simulated time is zero until /clock is heard
            self._searcher.on_state(state[0])
            self._performer.on_state(stamp, *state)

    def _on_silence(self, reason: str) -> None:
        self._searcher.on_silence(reason)
        self._performer.abort(reason)


def main() -> None:
    run_node(ControllerSearch)
