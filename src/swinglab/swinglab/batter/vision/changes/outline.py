"""One guess at where something new is, and what the evidence says of it."""

import enum
import math
from dataclasses import dataclass

from swinglab.batter.vision.changes.blobs import Blob
from swinglab.batter.vision.changes.comparison import Comparison
from swinglab.batter.vision.changes.evidence import Texture, edge_score, texture
from swinglab.batter.vision.tuning import TUNING


class Kind(enum.Enum):
    """What an outline holds.

    Attributes:
        THING: What light cannot be, since it has another colour or hides the pattern behind it.
        SHADE: A dark patch, which is a thing unless there is another to cast it as a shadow.
        LIGHT: What may as well be a shadow or a sunbeam.
        LIMB: Part of something larger.
    """

    THING = enum.auto()
    SHADE = enum.auto()
    LIGHT = enum.auto()
    LIMB = enum.auto()


@dataclass(frozen=True)
class Outline:
    """A blob that has a new edge.

    Args:
        blob: Its place and shape.
        kind: What it holds.
        edge: How much of it is new and sharp, from 0 to 1.
        merit: Of outlines that overlap, the one with the most is taken.
    """

    blob: Blob
    kind: Kind
    edge: float
    merit: float

    @property
    def clean(self) -> bool:
        """Whether it is convex, and sharp nearly all the way round."""
        return self.edge > TUNING.clean_edge and self.blob.solidity > TUNING.clean_solidity


def judged(blob: Blob, comparison: Comparison) -> Outline | None:
    """Weigh the evidence on a blob. None means that it is light, or nothing new."""
    edge = edge_score(blob, comparison)
    if edge < TUNING.some_edge:
        return None
    pattern = texture(comparison, blob.box, blob.filled)
    recoloured, solid, brighter = map(
        blob.share_of, (comparison.recoloured, comparison.solid, comparison.brighter)
    )
    if pattern is Texture.KEPT and blob.share_of(comparison.painted) < TUNING.painted_share:
        return None
    # In colour, light is told by its colour. In grey, a sharp edge is all that there is to go by.
    fair, good = edge > TUNING.fair_edge, edge > TUNING.good_edge
    bright = brighter > TUNING.brighter_share
    beyond_light = solid > TUNING.solid_share or (comparison.grey and (bright or good))
    gleaming = min(solid, brighter) > TUNING.gleam_share and blob.solidity > TUNING.gleam_solidity
    if recoloured > TUNING.recoloured_share or gleaming or (fair and pattern is Texture.HIDDEN):
        kind = Kind.THING
    elif fair and beyond_light:
        kind = Kind.THING if bright else Kind.SHADE
    else:
        kind = Kind.LIGHT
    unlike_shadow = max(2 * recoloured, 0.8 * brighter, 0.4 * solid)
    merit = edge + 0.5 * blob.solidity + 0.4 * unlike_shadow + 0.15 * math.log(blob.area)
    return Outline(blob, kind, edge, merit)
