"""The parameters of the cameras and of the target detector."""

from dataclasses import dataclass

from swinglab.errors import InputError
from swinglab.parameters import Parameters, parameter

MIN_SIDE = 32
MAX_SIDE = 4096


@dataclass(frozen=True)
class HeightMap(Parameters):
    """The linear map from pixel row to height in the target's plane, at any resolution."""

    top: float = parameter(
        1.8, "m", "Height seen at the image's top edge", at_least=-100, at_most=100, live=True
    )
    bottom: float = parameter(
        0.2, "m", "Height seen at the image's bottom edge", at_least=-100, at_most=100, live=True
    )

    def check(self) -> None:
        if self.top == self.bottom:
            raise InputError(f"the height map's top and bottom must differ; both are {self.top:g}")

    def height(self, row: float, rows: int) -> float:
        """The height seen at `row` of an image of `rows` rows. Whole rows are pixel centres."""
        return self.top + (self.bottom - self.top) * (row + 0.5) / rows

    def row(self, height: float, rows: int) -> float:
        return (height - self.top) / (self.bottom - self.top) * rows - 0.5

    def pixel_size(self, rows: int) -> float:
        """The metres that one pixel spans."""
        return abs(self.top - self.bottom) / rows


@dataclass(frozen=True)
class DetectorSettings(Parameters):
    """How `target_detector` and `batter detect` tell a target from the reference photo."""

    region: tuple[int, ...] = parameter(
        (),
        "px",
        "Sensing region as left, top, right, bottom; empty for the whole image",
        at_least=0,
        at_most=MAX_SIDE,
        live=True,
    )
    threshold: float = parameter(
        14.0,
        "grey levels",
        "Least change that counts; it rises by itself in noisy images",
        above=0,
        below=255,
        live=True,
    )
    least_size: float = parameter(
        0.03, "m", "Changes of a smaller diameter are ignored", at_least=0, live=True
    )
    moved_limit: float = parameter(
        1.5, "px", "Shift of the view, per 480 rows, that is a moved camera", above=0, live=True
    )
    settle_frames: int = parameter(
        8, "", "Frames of steady exposure that make up the reference", at_least=2, at_most=100
    )
    height_map: HeightMap = HeightMap()

    def check(self) -> None:
        region = self.region
        if region and not (len(region) == 4 and region[0] < region[2] and region[1] < region[3]):
            raise InputError(
                f"region is {list(region)}, but must be left, top, right, bottom in pixels, "
                "with left < right and top < bottom"
            )

    def region_in(self, rows: int, columns: int) -> tuple[int, int, int, int]:
        """The sensing region's left, top, right and bottom in an image of this size."""
        left, top, right, bottom = self.region or (0, 0, columns, rows)
        if right > columns or bottom > rows:
            raise InputError(f"region {list(self.region)} does not fit a {columns}x{rows} image")
        return left, top, right, bottom


@dataclass(frozen=True)
class _Stream(Parameters):
    resolution: tuple[int, int] = parameter(
        (640, 480), "px", "Image width and height", at_least=MIN_SIDE, at_most=MAX_SIDE
    )
    frame_rate: float = parameter(10.0, "Hz", "Images published a second", at_least=1, at_most=120)


@dataclass(frozen=True)
class CameraSettings(_Stream):
    """A webcam or a video file."""

    device: str = parameter(
        "0", "", "A webcam's number or path (/dev/v4l/by-id/... is stable), or a video file"
    )
    lock_after: float = parameter(
        2.0,
        "s",
        "Time that a webcam gets to adjust before exposure and white balance are locked",
        at_least=0,
        at_most=60,
    )


@dataclass(frozen=True)
class SimulatedCameraSettings(_Stream):
    """A rendered view of the target's plane."""

    view: HeightMap = HeightMap()
    backdrop: int = parameter(0, "", "Seed of the backdrop and of the pixel noise", at_least=0)
    pixel_noise: float = parameter(
        4.0, "grey levels", "Standard deviation of the sensor's noise", at_least=0, at_most=50
    )
    exposure: float = parameter(
        1.0, "", "Brightness, relative to normal", at_least=0, at_most=4, live=True
    )
