"""Searches for controllers from the measured state, and moves the tail."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from rclpy.qos import QoSProfile, ReliabilityPolicy

from swinglab.arbitration.arbiter import Event
from swinglab.arbitration.results import Code, Result
from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab.tail.config import CONFIG
from swinglab.tail.control.judging import TrackJudge
from swinglab.tail.identification.fitting import HIDDEN, MODEL
from swinglab.tail.model.scene import Scene
from swinglab.tail.planning.controller import Controller
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_msgs.action import CarryTail, IdentifyRobot, PerformTail, SearchTail, TrackTail
from swinglab_nodes.base.arbitration import NodeArbiter, on_reset
from swinglab_nodes.base.jobs import Job, JobServer
from swinglab_nodes.base.joint_feed import JointFeed, Joints
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.health.silence import SilenceWatch
from swinglab_nodes.identifying.keeper import FitKeeper
from swinglab_nodes.tail.carrying import Carrying
from swinglab_nodes.tail.identifying import TailIdentification
from swinglab_nodes.tail.performance import Performance
from swinglab_nodes.tail.players import Chase, Player, player_for
from swinglab_nodes.tail.search_runner import SearchRunner
from swinglab_nodes.tail.sensing.base_watch import Anchor
from swinglab_nodes.tail.sensing.link_estimates import LinkEstimates
from swinglab_nodes.tail.sensing.target_feed import TargetFeed
from swinglab_nodes.tail.servo_link import ServoLink
from swinglab_nodes.tail.surroundings import Surroundings

_MAX_RATE = 500.0
"""In rad/s: a radian in each of the default tail's steps."""
_RATE_WINDOW = 0.3
"""Seconds over which missing rates are estimated. They only tell whether the tail is at rest."""
_STATES = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
"""A verdict needs the joint states that came while this node was busy."""
_NEW_GOAL = 0.2
"""Seconds after its start in which the simulator may not yet have heard of a goal."""


class ControllerSearch(RobotNode[ControllerSearchParameters]):
    def __init__(self) -> None:
        super().__init__(CONFIG, ControllerSearchParameters)
        self._fits = FitKeeper(self, CONFIG, MODEL, HIDDEN)
        self._fits.listeners.append(self._on_fit)
        self._surroundings = Surroundings(self, self._on_new_scene)
        self._memory = memory = self._surroundings.memory
        self._link, self._worker = ServoLink(self, memory), Worker(self)
        self._searches = SearchRunner(self._link, memory)
        self._targets = TargetFeed(self, self._link.base)
        self._watch = SilenceWatch(
            self, "joint_states", self.settings.state_timeout, self._on_silence
        )
        self._arbiter = NodeArbiter(self, lambda: self._watch.problem, self._on_event)
        self._arbiter.serve_stop(lambda: "the tail is held")
        on_reset(self, self._on_reset)
        names = self._link.names
        self._feed = JointFeed(self, names, _MAX_RATE, self._on_state, _STATES, _RATE_WINDOW)
        self._estimates: LinkEstimates | None = None
        if self.settings.tail.tendons.count:
            self._estimates = LinkEstimates(self)
            TargetFeed(self, self._link.base, "tip", self._on_tip)
        JobServer(self, SearchTail, "search", self._search)
        JobServer(self, PerformTail, "perform", self._perform)
        JobServer(self, TrackTail, "track", self._track)
        JobServer(self, IdentifyRobot, "identify", self._identify)
        JobServer(self, CarryTail, "carry", self._carry)
        self._slow_worker = Worker(self)
        """For the slow work of the goal that is in charge."""

    def stop(self) -> None:
        cause = Result(Code.UNAVAILABLE, "controller_search is shutting down")
        self._arbiter.fault(cause)
        self._searches.stop(cause)

    def _search(self, job: Job) -> None:
        """A search moves nothing, so the arbiter has no say. It waits for the first joint state."""
        if self._watch.silent:
            self._watch.require_fresh()
        self._searches.start(job)

    def _perform(self, job: Job) -> None:
        job.result.miss = math.nan
        self._arbiter.require_may_move()
        settings = self.settings
        if not (text := job.request.controller or self._searches.found):
            raise InputError(f"there is no controller: {self._searches.lack}")
        self._propose(
            job,
            lambda: player_for(Controller.from_json(text), settings, job.request.live),
            self._searches.anchor_of(text),
        )

    def _carry(self, job: Job) -> None:
        self._arbiter.propose(
            Carrying(job, self._arbiter, self._link, self._memory, self._slow_worker)
        )

    def _track(self, job: Job) -> None:
        job.result.miss = math.nan
        duration = checked("duration", job.request.duration, "s", at_least=0)
        tolerance = checked("tolerance", job.request.tolerance, "m", at_least=0)
        self._memory.require_may_move(None, self._link.joints.angles)
        judge = TrackJudge(self.settings.tail, duration or math.inf, tolerance)
        self._propose(job, partial(Chase, judge, self.settings, self._targets))

    def _identify(self, job: Job) -> None:
        """If no scene has been stated, the last search says what stands around the tail."""
        angles, known = self._link.joints.angles, self._surroundings
        self._memory.require_may_move(None, angles)
        scene = self._searches.scene if not known.is_stated else Scene()
        body_mass = known.staged.scene.body_mass if known.staged else scene.body_mass
        scene = Scene((*self._memory.things(angles), *scene.obstacles), body_mass)
        parts = self._arbiter, self._fits, self._slow_worker, self._link
        self._arbiter.propose(TailIdentification(job, *parts, scene, known.staged))

    def _on_fit(self) -> None:
        """What was searched or prepared on the older model would be played wrongly."""
        cause = Result(Code.REPLACED, "the tail was identified anew")
        self._memory.tail = self.settings.tail
        self._searches.forget(cause)
        if pending := self._arbiter.pending:
            self._arbiter.cancel(pending, cause)

    def _propose(
        self, job: Job, prepare: Callable[[], Player], anchor: Anchor | None = None
    ) -> None:
        goal = Performance(job, self._arbiter, self._link, self._memory, anchor)

        def conclude(player: Future[Player]) -> None:
            if error := player.exception():
                self._arbiter.finish(goal, Result.of(error))
            else:
                goal.take_player(player.result())

        self._arbiter.propose(goal)
        self._worker.submit(prepare, conclude)

    def _on_state(self, joints: Joints) -> None:
        self._arbiter.tick()
        now, limit = self.now(), self.settings.state_timeout * self.launch_settings.speed
        if now - joints.stamp > limit:
            raise InputError(f"it is stale: its stamp is over {limit:g} s old")
        if now and joints.stamp - now > limit:
            raise InputError(f"its stamp is over {limit:g} s ahead of this computer's clock")
        self._watch.heard()
        if not now:  # Simulated time is zero until /clock is heard.
            return
        self._link.observe(joints)
        if isinstance(playing := self._arbiter.commander, Performance | TailIdentification):
            playing.watch()
        self.after_messages(self._act)

    def _on_tip(self, stamp: float, place: Array) -> None:
        self._link.sight(stamp, place)
        if isinstance(playing := self._arbiter.commander, Performance):
            playing.sight(stamp, place)

    def _on_new_scene(self) -> None:
        self._link.note_scene(Scene(self._memory.things(self._link.joints.angles)).frozen)

    def _act(self) -> None:
        self._link.catch_up()
        if self._estimates:
            self._estimates.show(self._link.joints, self._feed.given)
        self._searches.on_state()
        if isinstance(playing := self._arbiter.commander, Performance):
            playing.steer()
        if isinstance(pending := self._arbiter.pending, Performance | TailIdentification):
            pending.try_to_start()

    def _on_event(self, event: Event, cause: Result) -> None:
        if event is Event.STOP:
            self._searches.stop(cause)
            self._link.hold_if_driven_by_another()

    def _on_reset(self, cause: Result, stamp: float) -> None:
        """The simulator drops the commands of a goal that it knew of, but not of a newer one."""
        playing = self._arbiter.commander
        self._memory.reset()
        self._arbiter.lose(cause)
        self._link.reset()
        self._on_new_scene()
        if (
            isinstance(playing, Performance | TailIdentification)
            and stamp < playing.origin + _NEW_GOAL
        ):
            self._link.hold(self.settings.tail.hanging)

    def _on_silence(self, reason: str) -> None:
        self._searches.on_silence(cause := Result(Code.UNAVAILABLE, reason))
        self._arbiter.fault(cause)


def main() -> None:
    run_node(ControllerSearch)
