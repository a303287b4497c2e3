"""The detector on a stream of frames, from which it takes its own reference."""

from collections import deque

from swinglab.batter.vision.camera.view import CameraView
from swinglab.batter.vision.detection import Candidate, Detection, Image, Sight
from swinglab.batter.vision.detector import Detector, check_image, verdict
from swinglab.batter.vision.exposure import Settler
from swinglab.batter.vision.field import field_of
from swinglab.batter.vision.settings import DetectorSettings
from swinglab.batter.vision.tuning import TUNING

_POSE_LOST = Detection(
    Sight.CAMERA_MOVED,
    "the camera has moved from its camera_pose, or is covered: put it back, or find the pose with "
    "`batter locate` and launch again",
)


class Lookout:
    """Takes a reference at the start and on request, and looks for the target after that.

    A target stays where it is, so something that moves is no rival to something that does not.
    A camera with a pose must be where it was for the first reference, since a new one would hide
    that the pose, and so every height, is wrong.
    """

    def __init__(self) -> None:
        self._settler: Settler | None = None
        self._detector: Detector | None = None
        self._last: Detector | None = None
        """The detector of the last reference that was accepted."""
        self._earlier: deque[tuple[Candidate, ...]] = deque(maxlen=TUNING.frames_still)

    def take_reference(self) -> None:
        """Forget the reference. The next steady frames become the new one."""
        self._settler = self._detector = None
        self._earlier.clear()

    def look(
        self, image: Image, settings: DetectorSettings, view: CameraView | None = None
    ) -> Detection:
        """Take the next frame, with the arguments of `Detector.detect`."""
        if self._detector is None:
            check_image(image)
            settler = self._settler = self._settler or Settler(settings.settle_frames)
            reference = settler.add(image, field_of(image.shape[:2], settings, view).watched)
            if reference is None:
                return Detection(
                    Sight.SETTLING, f"no reference yet: waiting for {settler.waiting_for}"
                )
            if not (self._last and view and _has_moved(self._last, reference, settings, view)):
                self._last = Detector(reference)
            self._settler, self._detector = None, self._last
        seen = self._detector.detect(image, settings, view)
        if view and (
            seen.sight is Sight.CAMERA_MOVED or self._detector.has_shifted(image, settings)
        ):
            seen = _POSE_LOST
        still = [each for each in seen.candidates if not each.doubt and self._is_still(each)]
        self._earlier.append(seen.candidates)
        return verdict(still) if still else seen

    def _is_still(self, candidate: Candidate) -> bool:
        """Whether it was in the same place in most of the last frames."""
        times = sum(any(candidate.is_at(other) for other in frame) for frame in self._earlier)
        return times > TUNING.frames_still / 2


def _has_moved(old: Detector, image: Image, settings: DetectorSettings, view: CameraView) -> bool:
    """New light can hide the landmarks too, so their loss counts only if `detect` agrees."""
    looks_moved = old.detect(image, settings, view).sight is Sight.CAMERA_MOVED
    return old.has_shifted(image, settings, or_gone=looks_moved)
