"""An image against the reference, pixel by pixel, with the light and the tone curve taken out.

Light multiplies, so everything is in logarithms, as 16-bit thousandths for speed. Noise and
clipping make each pixel's change a range, and only what holds for all of that range counts.
"""

import math

import cv2
import numpy as np

from swinglab.arrays import Array
from swinglab.batter.vision.changes.blobs import grown
from swinglab.batter.vision.changes.light import Lighting, middle
from swinglab.batter.vision.changes.tone import BLACK, CLIPPED, LOG_LEVELS, ToneCurve
from swinglab.batter.vision.detection import Image
from swinglab.batter.vision.tuning import TUNING

UNIT = 1000
_UNBOUNDED = 12.0
"""The logarithm of the most light that a clipped pixel may stand for."""


class Reference:
    """A shrunk reference photo, ready for comparisons."""

    def __init__(self, photo: Image) -> None:
        self.planes = _planes(photo)
        self.tone = ToneCurve(self.planes)
        self.white = self.planes.min(axis=0) >= CLIPPED


class Comparison:
    """How a shrunk image differs from the reference.

    Args:
        image: Grey or colour, as the reference is.
        reference: The empty scene.
        watched: Not zero for the pixels whose majority is taken to be unchanged.
        threshold: The least change that counts (grey levels).

    Attributes:
        grey: Whether there is one channel, and not three.
        now: The image's logarithm, as channels by rows by columns.
        then: The same of the reference, in the image's light and tone.
        pattern: Its green or grey, in its own light.
        noise: That of the difference (grey levels).
        gain: How many times brighter the image is, on the whole.
        glare: The pixels that are clipped in the image.
        changed: Those that differ by more than smooth light explains, as sharp shadows do too.
        brighter: Those of them that are brighter, away from any glare.
        recoloured: Those that have another colour.
        painted: Those of them that have lost some of a colour, which no lamp can cause.
        solid: Those that differ as light seldom does: in colour, or by very much.
    """

    def __init__(
        self, image: Image, reference: Reference, watched: Image, threshold: float
    ) -> None:
        new, old = _planes(image), reference.planes
        curve = LOG_LEVELS + reference.tone.fit(new)
        self.grey, self.glare = len(new) == 1, new.max(axis=0) >= CLIPPED
        self.now, unlit = _looked_up(new, LOG_LEVELS), _looked_up(old, curve)
        self.pattern = unlit[len(new) // 2]

        change, levels = _halved(self.now - unlit), _halved(np.minimum(new, old))
        clipped = _halved(np.maximum(new, old)) >= CLIPPED - 3
        blur = (TUNING.edge_blur,) * 2
        ripple = np.array([cv2.absdiff(plane, cv2.blur(plane, blur)) for plane in change])
        self.noise = _noise(ripple, levels, clipped)
        slack = max(threshold / 3, TUNING.noise_margin * self.noise)
        edges = ripple > _looked_up(levels, slack / (np.arange(256) + BLACK))
        light = _light(change, edges, clipped, watched)
        self.then = unlit + light
        some = np.s_[:, ::8, ::8]
        self.gain = math.exp(middle(self.then[some] / UNIT - LOG_LEVELS[old[some]]))

        rise = (self.now - light - _looked_up(old, _ceiling(curve, slack))).max(axis=0)
        fall = (self.then - _looked_up(new, _ceiling(LOG_LEVELS, slack))).max(axis=0)
        strongest = np.maximum(rise, fall)
        self.brighter = (rise > _fixed(TUNING.least_change)) & ~grown(self.glare, 4)
        self.recoloured = rise + fall > _fixed(TUNING.least_recolouring) + strongest // TUNING.tint
        if reference.white.any() and not self.grey:
            tinted = self.now.max(axis=0) - self.now.min(axis=0) > _fixed(TUNING.strong_colour)
            self.recoloured |= reference.white & tinted
        self.painted = self.recoloured & (fall > _fixed(TUNING.least_recolouring))
        self.solid = self.recoloured | (strongest > _fixed(TUNING.beyond_light))
        self.changed = self.solid | (strongest > _fixed(TUNING.least_change))

    def pattern_is_gone(self) -> bool:
        """Whether most of a soft pattern has vanished, which would otherwise pass for light."""
        now, then = (_relief(each) for each in (self.now[len(self.now) // 2], self.pattern))
        glare = _cells(self.glare.view(np.uint8))
        marked = (np.abs(then) > _fixed(TUNING.least_relief)) & (glare == 0)
        return bool(marked.mean() > 0.25 and middle(now[marked] / then[marked]) < 0.3)

    def greys(self) -> tuple[Image, Image]:
        """The image and the reference in the same light, as 8-bit images of one channel."""
        green = len(self.now) // 2
        now, then = (
            cv2.convertScaleAbs(cv2.exp(each[green] * np.float32(1 / UNIT)), beta=-BLACK)
            for each in (self.now, self.then)
        )
        return now, then


def _fixed(logarithm: float) -> int:
    return round(logarithm * UNIT)


def _planes(image: Image) -> Image:
    return np.array(cv2.split(cv2.blur(image, (3, 3))))


def _looked_up(planes: Image, logarithms: Array) -> np.ndarray:
    table = (UNIT * logarithms).round().astype(np.int16)
    return cv2.LUT(planes.reshape(-1, planes.shape[2]), table).reshape(planes.shape)


def _halved(planes: np.ndarray) -> np.ndarray:
    """Every other row and column, which is enough for the light: the blur has mixed them."""
    return np.array(
        [cv2.resize(p, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST) for p in planes]
    )


def _cells(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane, TUNING.relief_cells, interpolation=cv2.INTER_AREA)


def _relief(plane: np.ndarray) -> np.ndarray:
    """How far each cell of a coarse grid stands out from those around it.

    What a whole row shares is left out, since a flickering lamp draws such bands.
    """
    cells = _cells(plane)
    cells -= cells.mean(axis=1, keepdims=True).astype(cells.dtype)
    return np.asarray(cells - cv2.blur(cells, (5, 5)))


def _noise(ripple: np.ndarray, levels: Image, clipped: np.ndarray) -> float:
    some = np.s_[:, ::4, ::4]
    usable = (ripple[some] * (levels[some] + float(BLACK)))[~clipped[some]]
    return middle(usable) / UNIT if usable.size > ripple[some].size / 10 else 0.0


def _ceiling(curve: Array, slack: float) -> Array:
    """The most that each grey level may stand for."""
    levels = np.arange(256)
    return np.where(levels < CLIPPED, np.interp(levels + slack, levels, curve), _UNBOUNDED)


def _light(
    change: np.ndarray, edges: np.ndarray, clipped: np.ndarray, watched: Image
) -> np.ndarray:
    """The light at the size of `watched`, from halved planes."""
    size = watched.shape[::-1]
    cells = size[0] // TUNING.light_cell, size[1] // TUNING.light_cell

    def coarse(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, cells, interpolation=cv2.INTER_AREA)

    def without(mask: np.ndarray) -> np.ndarray:
        return coarse(mask.view(np.uint8) * np.uint8(255)) == 0

    lighting = Lighting(without(edges.max(axis=0)), ~without(watched[::2, ::2]))
    lights = (
        lighting.light_in(coarse(plane) * np.float32(1 / UNIT), without(white))
        for plane, white in zip(change, clipped, strict=True)
    )
    return np.array([cv2.resize((UNIT * light).astype(np.int16), size) for light in lights])
