"""The fixed thresholds of the target detector. What a user may change is in `settings`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectorTuning:
    """The detector's thresholds, in the order of its stages.

    Pixels (px) are those of the shrunk image. A change of brightness (ln) is the natural logarithm
    of its ratio. An edge score runs from 0 to 1. Other values without a unit are shares or ratios.
    """

    # These say what may be a target at all.
    working_rows: int = 240  # Images are shrunk to about this height, which averages noise (px).
    least_share_inside: float = 0.6  # More than this of a target lies in the watched region.
    most_elongation: float = 3.0  # A target's length is at most this many widths.
    rim: float = 0.7  # A thing's true edge lies this far outside its outline (px).

    # These fit the camera's tone curve and the smooth light.
    tone_span: int = 6  # The two samples across an edge are this far apart (px).
    tone_step: int = 16  # They must differ by more than this (grey levels).
    tone_pairs: tuple[int, int] = (30, 900)  # The fit needs and takes so many such pairs.
    tone_outliers: tuple[float, ...] = (0.15, 0.06, 0.03)  # The robust scale of each round (ln).
    gammas: tuple[float, float] = (0.4, 2.5)  # A gamma outside these is no tone curve.
    light_cell: int = 4  # The light is found on a grid with cells of this side (px).
    light_bridge: int = 5  # Its slope at an edge is the mean over a square this wide (cells).
    most_drift: float = 0.2  # A larger residual is a thing, and no error of the light (ln).
    edge_blur: int = 5  # What a blur of this width removes is an edge (half-size px).

    # These say which pixels have changed.
    noise_margin: float = 5.0  # A change must exceed the median noise by this factor.
    plain_noise_margin: float = 3.5  # The method `largest_change` uses this factor.
    least_change: float = 0.06  # A smaller change, or step at an edge, is ignored (ln).
    least_recolouring: float = 0.1  # The channels must change this differently for a colour (ln).
    tint: int = 4  # Light shifts the colour by up to one part in so many of its own change.
    strong_colour: float = 0.45  # A shadow on clipped white seldom has more colour (ln).
    beyond_light: float = 0.58  # A larger sharp change is seldom a shadow or a sunbeam (ln).

    # These say that the camera is covered.
    gains: tuple[float, float] = (0.25, 4.0)  # Exposure explains a brightness between these.
    most_changed: float = 0.5  # No more of the watched region may change.
    relief_cells: tuple[int, int] = (32, 24)  # A soft pattern is sought in such columns and rows.
    least_relief: float = 0.012  # A cell of it stands out from its neighbours by this (ln).

    # These group and outline the changed pixels.
    group_gap: int = 4  # Changes up to twice this far apart form one group (px).
    most_groups: int = 12  # Only so many of the largest groups are examined.
    most_parts: int = 3  # Only so many of the largest blobs in a group are outlined.
    least_layer: int = 12  # Fewer changed pixels are not outlined (px²).
    least_part: int = 40  # A part that only an edge separates must be larger (px²).
    thin_share: float = 0.3  # A part below this share of its blob's thickness is cut off.
    stand_radius: int = 3  # A target's stand is up to twice this wide (px).

    # These score an outline's edge and what shows through it.
    edge_growth: float = 1.5  # A new edge is this many times as strong as the reference's.
    same_edge: float = 0.93  # Edges that correlate so well with the reference's are old.
    sharpness: tuple[float, float] = (0.5, 0.8)  # A soft and a sharp edge's step, in 3 px of 9.
    some_edge: float = 0.35  # An outline with a lower edge score is dropped.
    fair_edge: float = 0.6  # With a higher score, a hidden pattern or a strong change is no light.
    good_edge: float = 0.68  # In grey, a higher score alone shows that it is no light.
    clean_edge: float = 0.8  # With a higher score, a convex outline is clean.
    clean_solidity: float = 0.85  # For that, it must fill more than this of its convex hull.
    conclusive_edge: float = 0.88  # With this score, no other outline need be tried.
    least_texture: int = 16  # The pattern within a smaller blob is not judged (px²).
    kept_share: float = 0.55  # It is kept if a larger share of its edges keep their contrast.
    hidden_share: float = 0.65  # It is hidden if a larger share have lost most of it.

    # These tell a thing from light, by the share of its pixels that changed in each way.
    recoloured_share: float = 0.15  # With more of another colour, it is a thing.
    painted_share: float = 0.6  # Where the pattern is kept, so many must have lost some colour.
    solid_share: float = 0.4  # With more changed beyond what light does, it is no light.
    brighter_share: float = 0.2  # With more that are brighter, it is no shadow.
    gleam_share: float = 0.5  # With more of both, a convex blob is a thing.
    gleam_solidity: float = 0.9  # For that, it must fill more than this of its convex hull.

    # These tell a target from a person.
    person_reach: int = 8  # A person extends this far into what may be only shadow (px).
    touching: int = 6  # A change this near to an outline belongs to the same body (px).
    beside: int = 20  # That body's pattern is judged this far from the outline (px).
    torso: float = 1.2  # A torso's height is over this many widths.
    oval: float = 1.25  # The height of a head or a hanging hand is over this many widths.
    small_blob: int = 45  # The shape of a blob up to this area says little (px²).
    nearby: int = 25  # Such a blob is a scrap of a larger change within this distance (px).
    least_solidity: float = 0.8  # A blob that fills less of its convex hull is ragged.

    # These choose among the candidates.
    rival_share: float = 0.4  # One with this share of the largest's diameter may be the target.
    frames_still: int = 5  # One that was in place in most of so many frames stands still.


TUNING = DetectorTuning()
