"""Which of the changes in an image could be the target.

Changes that nearly touch form a group. Each group is outlined in several ways, and the outlines
that best follow new, sharp edges are the candidates.
"""

import numpy as np

from swinglab.batter.vision.changes.blobs import Blob, grown, outlined, thick, without_specks
from swinglab.batter.vision.changes.comparison import Comparison
from swinglab.batter.vision.changes.group import Group
from swinglab.batter.vision.changes.outline import Kind, Outline
from swinglab.batter.vision.detection import Candidate
from swinglab.batter.vision.field import Field
from swinglab.batter.vision.tuning import TUNING


def candidates(comparison: Comparison, field: Field) -> list[Candidate]:
    """Everything new that has a target's size and shape, with any doubt about it."""
    joined = grown(without_specks(comparison.changed), TUNING.group_gap)
    near = [blob for blob in outlined(joined) if field.watched[blob.box].any()]
    outlines = [
        outline
        for blob in near[: TUNING.most_groups]
        for outline in Group(blob, joined[blob.box] & blob.filled, comparison, field).outlines()
    ]
    people = [each for each in outlines if _is_of_someone(each, comparison)]
    heads = [each.blob for each in people if each.clean and each.blob.area > TUNING.small_blob]
    people += [each for each in outlines if any(_is_under(each.blob, head) for head in heads)]
    # What is left of someone in clothes like the wall is a ragged piece, and smaller ones.
    ragged = [each.blob for each in outlines if _is_ragged(each, comparison)]
    casts = any(
        each.kind is Kind.THING and each not in people and each.blob not in ragged
        for each in outlines
    )

    def doubt(outline: Outline) -> str:
        if outline in people:
            return "it may be part of someone"
        if outline.kind is Kind.LIGHT or (outline.kind is Kind.SHADE and casts):
            return "it may be a shadow or a patch of light"
        if any(_goes_with(outline.blob, each) for each in ragged):
            return "it has no target's shape"
        return ""

    return [field.candidate(each.blob.hull, doubt(each)) for each in outlines]


def _is_of_someone(outline: Outline, comparison: Comparison) -> bool:
    blob = outline.blob
    return (
        outline.kind is Kind.LIMB or _is_scrap(blob, comparison) or _is_over_legs(blob, comparison)
    )


def _is_under(body: Blob, head: Blob) -> bool:
    (rows, columns), (head_rows, head_columns) = body.box, head.box
    middle = (head_columns.start + head_columns.stop) / 2
    return (
        columns.start < middle < columns.stop
        and rows.stop > head_rows.stop
        and body.area > head.area
    )


def _goes_with(blob: Blob, larger: Blob) -> bool:
    """Whether a blob is no larger than the other, and in its columns or close beside them."""
    own, other = blob.box[1], larger.box[1]
    gap = max(own.start - other.stop, other.start - own.stop)
    return blob.area <= larger.area and gap < 2 * TUNING.group_gap


def _is_scrap(blob: Blob, comparison: Comparison) -> bool:
    """Whether a blob is small, and much more has changed to its left and right."""
    if blob.area > TUNING.small_blob:
        return False
    rows, columns = blob.box
    changed = comparison.changed if comparison.grey else comparison.solid
    band = changed[max(0, rows.start - TUNING.nearby) : rows.stop + TUNING.nearby]
    counts = np.count_nonzero(band, axis=0)
    beyond = (
        np.abs(np.arange(len(counts)) - blob.hull[:, 0].mean()) - (columns.stop - columns.start) / 2
    )
    return bool(counts[(beyond > 2) & (beyond < TUNING.nearby)].sum() > 2.5 * blob.area)


def _is_over_legs(blob: Blob, comparison: Comparison) -> bool:
    """Whether something tall, and thicker than a stand, is new straight below or above a blob.

    A shirt may match the wall, and leave the head and the hands hanging in the air.
    """
    rows, columns = blob.box
    width, height = columns.stop - columns.start, rows.stop - rows.start
    oval = height > TUNING.oval * width
    margin = width if oval else width // 4
    strip = np.s_[:, max(0, columns.start - margin) : columns.stop + margin]

    def heights_of(mask: np.ndarray) -> float:
        filled = thick(mask).max(axis=1)
        return float(filled.sum() - filled[rows].sum()) / height

    if heights_of(comparison.solid[strip] | comparison.brighter[strip]) > (1 if oval else 1.5):
        return True
    return oval and heights_of(comparison.changed[strip]) > (2.5 if comparison.grey else 3)


def _is_ragged(outline: Outline, comparison: Comparison) -> bool:
    blob = outline.blob
    odd = blob.solidity < TUNING.least_solidity or (comparison.grey and blob.elongation > 2)
    return odd and outline.kind is not Kind.LIGHT
