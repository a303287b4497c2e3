"""Changes that touch each other: a target with its stand and its shadow, say, or a person."""

import dataclasses
import functools
from collections.abc import Iterator

import cv2
import numpy as np

from swinglab.batter.vision.changes.blobs import Blob, blobs, bulk, grown, outlined, thick
from swinglab.batter.vision.changes.comparison import Comparison
from swinglab.batter.vision.changes.evidence import Texture, new_edges, texture
from swinglab.batter.vision.changes.outline import Kind, Outline, judged
from swinglab.batter.vision.field import Field
from swinglab.batter.vision.tuning import TUNING


class Group:
    """Outlines the things in one group of changes. Its masks cover only the group's box.

    Args:
        blob: The group's outline.
        area: The pixels of its box that belong to it.
        comparison: What has changed.
        field: Where a target may be, and how large.
    """

    def __init__(self, blob: Blob, area: np.ndarray, comparison: Comparison, field: Field) -> None:
        self._blob, self._area, self._comparison, self._field = blob, area, comparison, field
        self._recoloured = comparison.recoloured[blob.box] & area
        self._solid = comparison.solid[blob.box] & area
        self._brighter = comparison.brighter[blob.box] & area
        self._changed = comparison.changed[blob.box] & area
        self._opaque = self._solid | self._brighter

    def outlines(self) -> list[Outline]:
        """The best of the outlines that do not overlap."""
        crowded = self._field.exceeded_by(self._blob) and self._sprawls(self._bulk)
        attempts = self._attempts(self._without_people() if crowded else self._area)
        chosen: list[Outline] = []
        for each in sorted(attempts, key=lambda each: -each.merit):
            if not any(each.blob.overlaps(other.blob) for other in chosen):
                limb = crowded and self._is_limb(each)
                chosen.append(dataclasses.replace(each, kind=Kind.LIMB) if limb else each)
        return chosen

    def _attempts(self, free: np.ndarray) -> Iterator[Outline]:
        """Outline each layer's `free` pixels, until an outline leaves nothing to explain."""
        last = 0
        for layer in self._layers():
            count = int(np.count_nonzero(pixels := layer & free))
            if count < TUNING.least_layer or abs(count - last) <= count / 20:
                continue
            last = count
            for outline in self._outlines_of(pixels):
                yield outline
                if self._explains(outline, free):
                    return
        if self._comparison.grey:
            yield from self._between_edges(self._changed & free)

    def _between_edges(self, pixels: np.ndarray) -> Iterator[Outline]:
        """Where only an edge parts a thing from its shadow."""
        inner = grown(grown(pixels & ~new_edges(self._comparison, self._blob.box), -1), 1)
        for part in outlined(inner, self._blob.corner)[: TUNING.most_parts]:
            found = self._outlines_of(grown(part.drawn_in(self._blob), 2) & grown(pixels, 1))
            yield from (each for each in found if each.clean and each.blob.area > TUNING.least_part)

    def _explains(self, outline: Outline, free: np.ndarray) -> bool:
        grey = self._comparison.grey
        if outline.edge < TUNING.conclusive_edge or not (grey or outline.kind is Kind.THING):
            return False
        others = self._changed & (grey | self._opaque | self._comparison.glare[self._blob.box])
        return not grown(others & free & ~grown(outline.blob.drawn_in(self._blob), 2), -1).any()

    def _layers(self) -> Iterator[np.ndarray]:
        """Sets of pixels that may be a thing without its shadow, from the surest on."""
        comparison, changed = self._comparison, self._changed
        yield from (self._recoloured, self._solid, self._opaque, changed)
        if comparison.grey and changed.any():
            yield self._brighter
            now, then = comparison.now[0][self._blob.box], comparison.then[0][self._blob.box]
            for values in (now - then, now):
                levels = cv2.normalize(values, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
                dark = levels <= cv2.threshold(levels[changed], 0, 1, cv2.THRESH_OTSU)[0]
                yield from (changed & dark, changed & ~dark)

    def _outlines_of(self, pixels: np.ndarray) -> Iterator[Outline]:
        for blob in blobs(pixels, self._blob.corner)[: TUNING.most_parts]:
            for body in blob.bodies()[:2]:
                if self._field.admits(body) and (outline := judged(body, self._comparison)):
                    yield outline

    @functools.cached_property
    def _bulk(self) -> np.ndarray:
        return bulk(self._changed)

    def _sprawls(self, mask: np.ndarray) -> bool:
        """Whether these pixels are too far apart for one target, or are cut off."""
        parts = [part.contour for part in outlined(mask, self._blob.corner)]
        return bool(parts) and self._field.exceeded_by(Blob(np.concatenate(parts)))

    def _without_people(self) -> np.ndarray:
        """The group's area, less what is surely no light and is too large for a target."""
        sure, free = bulk(self._opaque if self._comparison.grey else self._solid), self._area
        for cluster in outlined(grown(sure, TUNING.person_reach) & self._area, self._blob.corner):
            inside = cluster.drawn_in(self._blob)
            if self._sprawls(sure & inside):
                free = free & ~inside
        return free

    def _is_limb(self, outline: Outline) -> bool:
        """Whether what sprawls beside an outline may be a body, and is not just light."""
        comparison, box = self._comparison, self._blob.box
        own = outline.blob.drawn_in(self._blob)
        # Grey hides more of a person, so there the pieces need not touch.
        crowd = self._bulk if comparison.grey else self._bulk_touching(own)
        if not self._sprawls(crowd):
            return False
        rows, columns = outline.blob.box
        if rows.stop - rows.start > TUNING.torso * (columns.stop - columns.start):
            return True
        rest = crowd & ~grown(own, 3)
        beside = rest & grown(own, TUNING.beside)
        if np.count_nonzero(beside) < min(60, outline.blob.area / 4):
            return comparison.grey and not outline.clean
        pattern = texture(comparison, box, beside)
        if pattern is Texture.HIDDEN or not outline.clean:
            return pattern is not Texture.KEPT
        rim = beside & ~grown(crowd, -1)
        soft = rim.any() and grown(new_edges(comparison, box), 1)[rim].mean() < 0.4
        more = int(np.count_nonzero(thick(self._opaque) & rest)) > outline.blob.area / 5
        return pattern is Texture.PLAIN and not soft and (comparison.grey or more)

    def _bulk_touching(self, mask: np.ndarray) -> np.ndarray:
        labels = cv2.connectedComponents(self._bulk.view(np.uint8))[1]
        return np.isin(labels, np.unique(labels[grown(mask, TUNING.touching)])) & self._bulk
