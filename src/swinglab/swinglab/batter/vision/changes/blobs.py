"""The connected patches of a mask, and their shapes."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from swinglab.batter.vision.tuning import TUNING


@dataclass(frozen=True, eq=False)
class Blob:
    """A patch of a shrunk image, given by the corners of its outline as column and row."""

    contour: np.ndarray

    @functools.cached_property
    def area(self) -> float:
        """In pixels."""
        return cv2.contourArea(self.contour)

    @functools.cached_property
    def hull(self) -> np.ndarray:
        """The convex outline, which bridges the parts that match what is behind them."""
        return cv2.convexHull(self.contour).reshape(-1, 2)

    @functools.cached_property
    def box(self) -> tuple[slice, slice]:
        """The rows and columns that it spans."""
        left, top, width, height = cv2.boundingRect(self.contour)
        return np.s_[top : top + height, left : left + width]

    @property
    def corner(self) -> tuple[int, int]:
        """The first column and row of `box`."""
        return self.box[1].start, self.box[0].start

    @functools.cached_property
    def filled(self) -> np.ndarray:
        """The pixels of `box` that it covers."""
        return self.drawn_in(self)

    def drawn_in(self, other: "Blob") -> np.ndarray:
        """The pixels of the other's `box` that it covers."""
        empty = np.zeros([side.stop - side.start for side in other.box], np.uint8)
        return np.asarray(cv2.fillPoly(empty, [self.contour - other.corner], (1,))).view(bool)

    @property
    def solidity(self) -> float:
        """The share of its hull that it fills."""
        return self.area / cv2.contourArea(self.hull)

    @property
    def elongation(self) -> float:
        """Its length over its width."""
        width, length = sorted(cv2.minAreaRect(self.hull)[1])
        return length / width

    def share_of(self, mask: np.ndarray) -> float:
        """The share of its pixels at which a mask of the whole image is not zero."""
        return np.count_nonzero(mask[self.box][self.filled]) / np.count_nonzero(self.filled)

    def touches_edge(self, rows: int, columns: int) -> bool:
        """Whether an image of this size cuts it off."""
        down, across = self.box
        return min(down.start, across.start, rows - down.stop, columns - across.stop) < 1

    def overlaps(self, other: "Blob") -> bool:
        """Whether the hulls share over a quarter of the smaller one."""
        shared = cv2.intersectConvexConvex(np.float32(self.hull), np.float32(other.hull))[0]
        return bool(shared > min(self.area, other.area) / 4)

    def bodies(self) -> list["Blob"]:
        """What is left without thin parts, such as a stand or a string; largest first."""
        shape = cv2.copyMakeBorder(self.filled.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        depth = cv2.distanceTransform(shape, cv2.DIST_L2, 3)
        deepest = float(depth.max())
        thin = max(TUNING.thin_share * deepest, min(deepest / 2, TUNING.stand_radius))
        from_core = cv2.distanceTransform((depth <= thin).view(np.uint8), cv2.DIST_L2, 3)
        return outlined((from_core <= thin + 1)[1:-1, 1:-1] & self.filled, self.corner)


def blobs(mask: np.ndarray, corner: tuple[int, int] = (0, 0)) -> list[Blob]:
    """The patches of a comparison's mask, without specks and narrow gaps; largest first."""
    closed = grown(without_specks(mask), 2)
    # The blur before the comparison has widened each change by about a pixel.
    return outlined(grown(closed, -3), corner)


def outlined(mask: np.ndarray, corner: tuple[int, int] = (0, 0)) -> list[Blob]:
    """The patches of a boolean mask that starts at a column and row; largest first."""
    contours, family = cv2.findContours(
        mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=corner
    )
    outer = (Blob(each.reshape(-1, 2)) for n, each in enumerate(contours) if family[0, n, 3] < 0)
    return sorted((blob for blob in outer if blob.area > 1), key=lambda blob: -blob.area)


def without_specks(mask: np.ndarray) -> np.ndarray:
    """A boolean mask without its pinholes, and then without what is under three pixels wide."""
    return grown(grown(grown(mask, 1), -2), 1)


def bulk(mask: np.ndarray) -> np.ndarray:
    """A boolean mask, with its narrow gaps closed, and without what is as thin as a stand."""
    stand = TUNING.stand_radius
    return grown(grown(grown(without_specks(mask), 3), -3 - stand), stand)


def thick(mask: np.ndarray) -> np.ndarray:
    """A boolean mask, without what is speckled or as thin as a stand."""
    return grown(grown(mask, -TUNING.stand_radius, outside=False), TUNING.stand_radius)


def grown(mask: np.ndarray, pixels: int, outside: bool = True) -> np.ndarray:
    """A boolean mask, wider by so many pixels on every side, or narrower if they are negative.

    It shrinks from its own edges too, unless it is taken to go on `outside` them.
    """
    image, square = mask.view(np.uint8), np.ones((2 * abs(pixels) + 1,) * 2, np.uint8)
    if pixels > 0:
        return np.asarray(cv2.dilate(image, square)).view(bool)
    return np.asarray(cv2.erode(image, square, borderValue=(int(outside),))).view(bool)
