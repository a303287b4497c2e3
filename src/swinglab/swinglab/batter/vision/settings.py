"""The parameters of the target detector."""

from dataclasses import dataclass
from typing import Literal

from swinglab.errors import InputError, brief
from swinglab.parameters import Parameters, parameter

MIN_SIDE = 32
MAX_SIDE = 4096

Method = Literal["new_object", "largest_change"]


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
        """Convert a pixel row to a height.

        Args:
            row: The row, where whole numbers are pixel centres (px).
            rows: The image's height (px).

        Returns:
            The height seen there (m).
        """
        return self.top + (self.bottom - self.top) * (row + 0.5) / rows

    def row(self, height: float, rows: int) -> float:
        """Convert a height to a pixel row.

        Args:
            height: A height in the target's plane (m).
            rows: The image's height (px).

        Returns:
            The row that sees it (px).
        """
        return (height - self.top) / (self.bottom - self.top) * rows - 0.5

    def pixel_size(self, rows: int) -> float:
        """Compute the scale of an image.

        Args:
            rows: The image's height (px).

        Returns:
            What one pixel spans in the target's plane (m).
        """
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
    max_offset: float = parameter(
        0.3,
        "m",
        "With a calibrated camera, what is further from the target's line is ignored",
        above=0,
        live=True,
    )
    greatest_size: float = parameter(
        0.6, "m", "Anything longer is a passer-by, and no target", above=0, live=True
    )
    method: Method = parameter(
        "new_object",
        "",
        "Whether to tell things from light and from passers-by, or to take the largest change",
        live=True,
    )

    def check(self) -> None:
        region = self.region
        if region and not (len(region) == 4 and region[0] < region[2] and region[1] < region[3]):
            raise InputError(
                f"region is {brief(region)}, but must be left, top, right, bottom in pixels, "
                "with left < right and top < bottom"
            )

    def region_in(self, rows: int, columns: int) -> tuple[int, int, int, int]:
        """Place the sensing region in an image.

        Args:
            rows: The image's height (px).
            columns: Its width (px).

        Returns:
            The region's left, top, right and bottom (px).

        Raises:
            InputError: If it does not fit.
        """
        left, top, right, bottom = self.region or (0, 0, columns, rows)
        if right > columns or bottom > rows:
            raise InputError(f"region {brief(self.region)} does not fit a {columns}x{rows} image")
        return left, top, right, bottom
