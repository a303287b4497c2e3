"""The `ball_tracker` node: says what became of each ball, from the camera's images."""

import time
from collections import deque
from dataclasses import dataclass, field, replace

import cv2

from swinglab.batter.config import CONFIG
from swinglab.batter.simulation.camera_settings import placed
from swinglab.batter.vision.ball.scoring import Verdict, score_shot
from swinglab.batter.vision.ball.settings import TrackerSettings
from swinglab.batter.vision.ball.sightings import Frame, find_sightings
from swinglab.errors import InputError
from swinglab_msgs.msg import BatterState, Flight
from swinglab_nodes.base.conversions import header, to_seconds
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.base.spinning import run_node
from swinglab_nodes.base.worker import Worker
from swinglab_nodes.batter.messages.camera import ViewFeed
from swinglab_nodes.batter.messages.image_feed import AnyImage, ImageFeed
from swinglab_nodes.batter.messages.images import image_from
from swinglab_nodes.batter.messages.markers import MarkerPublisher, flight_markers
from swinglab_nodes.batter.messages.shots import flight_message
from swinglab_nodes.health.silence import SilenceWatch

_IMAGE_PATIENCE = 2.0
_QUEUE = 30
_LEAD_IN = 6
"""Images from before a shot is heard of, since `state` may come late."""
_SHORTEST_PERIOD = 1 / 70
"""Of a faster camera's images only some are kept, which bounds the memory."""


@dataclass
class _Recording:
    shot: int
    distance: float
    frames: list[Frame] = field(default_factory=list)
    shape: tuple[int, ...] = ()
    grew_at: float = field(default_factory=time.monotonic)

    def add(self, message: AnyImage) -> None:
        stamp = to_seconds(message.header.stamp)
        if self.frames and stamp < self.frames[-1].time + _SHORTEST_PERIOD:
            return
        image = image_from(message)
        if self.frames and image.shape != self.shape:
            raise InputError("the images' format changed during the shot")
        self.frames.append(Frame.of(stamp, image))
        self.shape, self.grew_at = image.shape, time.monotonic()


class BallTracker(RobotNode[TrackerSettings]):
    def __init__(self) -> None:
        super().__init__(CONFIG, TrackerSettings)
        self.settings = placed(self.settings)
        if not self.settings.camera_pose:
            raise InputError("scoring by camera needs camera_pose: find it with `batter locate`")
        cv2.setNumThreads(1)
        self._worker = Worker(self)
        self._recent: deque[AnyImage] = deque(maxlen=_LEAD_IN)
        self._recording: _Recording | None = None
        self._batting = False
        self._flights = self.create_publisher(Flight, "flight", RELIABLE)
        self._markers = MarkerPublisher(self)
        self._images = SilenceWatch(self, "image_raw", _IMAGE_PATIENCE)
        self._views = ViewFeed(self)
        ImageFeed(self, "image_raw", self._on_image, _QUEUE)
        self.subscribe(BatterState, "state", self._on_state, RELIABLE)
        self.every(_IMAGE_PATIENCE / 4, self._check_images)

    def _on_state(self, state: BatterState) -> None:
        was_batting, self._batting = self._batting, state.state == state.BATTING
        if self._batting and not was_batting and state.shots:
            self._conclude()
            shot, usual = state.shots[-1], self.settings.rig.target_distance
            self._recording = _Recording(shot.number, shot.plan.distance or usual)
            while self._recent:
                self._record(self._recent.popleft())

    def _on_image(self, message: AnyImage) -> None:
        self._images.heard()
        if self._recording:
            self._record(message)
        else:
            self._recent.append(message)

    def _record(self, message: AnyImage) -> None:
        if not (recording := self._recording):
            return
        try:
            recording.add(message)
        except InputError as error:
            self._conclude(str(error))
            return
        if recording.frames[-1].time - recording.frames[0].time >= self.settings.watch_time:
            self._conclude()

    def _check_images(self) -> None:
        if self._images.silent:
            self._recent.clear()
        if self._recording and time.monotonic() > self._recording.grew_at + _IMAGE_PATIENCE:
            self._conclude()

    def _conclude(self, problem: str = "") -> None:
        """Score the shot that is being recorded, if there is one."""
        recording, self._recording = self._recording, None
        if recording is None:
            return
        try:
            if problem or not recording.frames:
                raise InputError(problem or "the camera gave no images")
            view, settings = self._views.view(recording.shape), self.settings
        except InputError as error:
            self._publish(recording, Verdict(None, str(error)))
            return

        def score() -> Verdict:
            assert view is not None
            sightings = find_sightings(recording.frames)
            aimed = replace(view, target_distance=recording.distance)
            return score_shot(sightings, aimed, settings.rig, settings.max_uncertainty)

        self._worker.submit(score, lambda done: self._publish(recording, done.result()))

    def _publish(self, recording: _Recording, verdict: Verdict) -> None:
        stamp = recording.frames[-1].time if recording.frames else self.now()
        flight = flight_message(verdict, recording.shot, header(stamp, self.frame("base_link")))
        self._flights.publish(flight)
        self._markers.publish(flight_markers(flight))
        if not flight.sure:
            self.get_logger().warning(f"shot {recording.shot} is not scored: {verdict.message}")


def main() -> None:
    run_node(BallTracker)
