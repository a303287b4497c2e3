"""The detector on a stream of frames, from which it takes its own reference."""

from swinglab.batter.vision.detection import Detection, Image, Sight
from swinglab.batter.vision.detector import Detector, check_image
from swinglab.batter.vision.exposure import Settler
from swinglab.batter.vision.settings import DetectorSettings


class Lookout:
    """Takes a reference at the start and on request, and looks for the target after that."""

    def __init__(self) -> None:
        self._settler: Settler | None = None
        self._detector: Detector | None = None

    def take_reference(self) -> None:
        """Forget the reference. The next steady frames become the new one."""
        self._settler = self._detector = None

    def look(self, image: Image, settings: DetectorSettings) -> Detection:
        if self._detector is None:
            check_image(image)
            settler = self._settler = self._settler or Settler(settings.settle_frames)
            reference = settler.add(image)
            if reference is None:
                return Detection(
                    Sight.SETTLING, f"no reference yet: waiting for {settler.waiting_for}"
                )
            self._settler, self._detector = None, Detector(reference)
        return self._detector.detect(image, settings)
