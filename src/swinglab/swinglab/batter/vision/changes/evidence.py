"""What tells a thing from a patch of light: its edge, and what shows through it."""

import enum
import math

import cv2
import numpy as np

from swinglab.batter.vision.changes.blobs import Blob, grown
from swinglab.batter.vision.changes.comparison import UNIT, Comparison
from swinglab.batter.vision.tuning import TUNING

_PROBES = (np.arange(40) + 0.5) / 40
_BEFORE, _AFTER = (np.roll(np.arange(len(_PROBES)), step) for step in (1, -1))
_ACROSS = np.arange(-6, 8, dtype=np.float32)[:, None] - 0.5
"""Pixels along the outline's normal."""
_AROUND = np.ones((3, 3), np.uint8)


class Texture(enum.Enum):
    """What has become of the reference's pattern within a blob."""

    KEPT = enum.auto()
    HIDDEN = enum.auto()
    PLAIN = enum.auto()


def edge_score(blob: Blob, comparison: Comparison) -> float:
    """How much of the convex outline is a sharp edge that the reference did not have, from 0 to 1.

    A soft shadow scores little. The trace of something that has left scores 0, and so does an old
    thing whose shade has changed.
    """
    probes = _probes(blob.hull)
    now, then = _sampled(comparison.now, *probes), _sampled(comparison.then, *probes)
    new, old = now[:, 6:-3] - now[:, 3:-6], then[:, 6:-3] - then[:, 3:-6]
    if _is_old(new, old):
        return 0.0
    seen = np.abs(new).max(axis=0)
    change = now - then
    near, far = np.abs(new - old).max(axis=0), np.abs(change[:, 9:] - change[:, :-9]).max(axis=0)
    sharpness = np.minimum(near, TUNING.edge_growth * seen) / (far + 1)
    sharpness[np.minimum(near, seen) < TUNING.least_change * UNIT] = 0
    return float(np.interp(sharpness.max(axis=0), TUNING.sharpness, (0, 1)).sum()) / len(_PROBES)


def _is_old(new: np.ndarray, old: np.ndarray) -> bool:
    """Whether the steps across an outline are the reference's, or were there and have gone."""
    if np.vdot(new, old) > TUNING.same_edge * math.sqrt(np.vdot(new, new) * np.vdot(old, old)):
        return True
    # Along an outline, the steps of a pattern cancel, and those of a thing's edge add up.
    after, before = (steps.sum(axis=2) for steps in (new, old))
    sizes = [np.abs(each).max() + 2 * np.ptp(each, axis=0).max() for each in (after, before)]
    weaker = np.abs(new).max(axis=(0, 1)).sum() < np.abs(old).max(axis=(0, 1)).sum()
    return bool(weaker and sizes[0] < sizes[1])


def _sampled(planes: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    border = cv2.BORDER_REPLICATE
    return np.array(
        [cv2.remap(p, u, v, cv2.INTER_LINEAR, borderMode=border) for p in planes], np.float32
    )


def _probes(hull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns and rows of short lines across an outline, at even intervals."""
    corners = hull[:, 0] + 1j * hull[:, 1]
    loop = np.append(corners, corners[0])
    lengths = np.append(0, np.abs(np.diff(loop)).cumsum())
    points = np.interp(_PROBES * lengths[-1], lengths, loop)
    along = points[_BEFORE] - points[_AFTER]
    places = points + _ACROSS * 1j * along / np.abs(along)
    return places.real.astype(np.float32), places.imag.astype(np.float32)


def new_edges(comparison: Comparison, box: tuple[slice, slice]) -> np.ndarray:
    """The pixels of `box` that are on an edge which the reference did not have."""
    after, before = (
        np.max([cv2.morphologyEx(plane[box], cv2.MORPH_GRADIENT, _AROUND) for plane in image], 0)
        for image in (comparison.now, comparison.then)
    )
    return np.asarray(after > TUNING.edge_growth * before + TUNING.least_change * UNIT)


def texture(comparison: Comparison, box: tuple[slice, slice], mask: np.ndarray) -> Texture:
    """Whether the reference shows through the pixels of `box` that are in `mask`."""
    inside = grown(mask & ~comparison.glare[box], -2, outside=False)
    if np.count_nonzero(inside) < TUNING.least_texture:
        return Texture.PLAIN
    green = len(comparison.now) // 2
    now, then = comparison.now[green][box], comparison.pattern[box]
    down, across = inside[3:] & inside[:-3], inside[:, 3:] & inside[:, :-3]
    new, old = (
        np.concatenate(((each[3:] - each[:-3])[down], (each[:, 3:] - each[:, :-3])[across]))
        for each in (now, then)
    )
    dimmest = min(then[inside].mean(), comparison.then[green][box][inside].mean())
    marked = np.abs(old) > UNIT * (0.02 + 3.5 * comparison.noise / math.exp(dimmest / UNIT))
    if np.count_nonzero(marked) < max(10, 0.05 * len(old)):
        return Texture.PLAIN
    contrast = new[marked] / old[marked]
    if np.mean(np.abs(contrast - 1) < 0.5) > TUNING.kept_share:
        return Texture.KEPT
    return Texture.HIDDEN if np.mean(contrast < 0.4) > TUNING.hidden_share else Texture.PLAIN
