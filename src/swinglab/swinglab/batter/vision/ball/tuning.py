"""The fixed thresholds of the ball's tracker. What a user may change is in `settings`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerTuning:
    """The tracker's thresholds, in the order of its stages. Diameters are the ball's own."""

    # These find the sightings in each frame.
    working_rows: int = 400  # A frame is shrunk by a whole factor, to no fewer rows (px).
    background_frames: int = 7  # The background is the median of so many frames.
    stretch: int = 60  # So many frames of a video share one; its last stretch may have double.
    threshold: int = 14  # A smaller difference from the background is ignored (grey levels).
    noise_margin: float = 4.0  # So is one below this many times the median difference.
    darkest_shadow: float = 0.4  # A shadow leaves more than this share of the light.
    shadow_tint: float = 0.1  # That share differs by less than this between its channels.
    most_undimmed: float = 0.3  # A blob with less that is unlike a shadow is a dim one (share).
    least_area: int = 8  # A smaller blob is noise (px²).
    largest_share: float = 0.35  # A ball's diameter is below this share of the image's height.
    longest_streak: float = 7.0  # A blurred ball is shorter than this (diameters).
    most_in_a_frame: int = 12  # Only so many of the most ball-like blobs are kept.

    # These find the repeated frames of a video that was saved at a higher rate than it was filmed.
    repeat_threshold: int = 10  # A repeat differs nowhere by this much (grey levels).
    repeat_share: float = 0.3  # Or it differs by less than this share of the last change.
    longest_hold: float = 0.15  # A picture that lasts longer shows a still scene (s).

    # These link the sightings into arcs.
    least_sightings: int = 5  # A flight has at least so many.
    memory: int = 8  # The next is predicted from only so many, which allows for distortion.
    longest_gap: int = 4  # An arc ends when its ball is unseen for longer (frames).
    first_step: tuple[float, float] = (0.15, 12.0)  # It starts at such a speed (diameters a frame).
    size_ratio: float = 2.0  # Its sightings differ in size by less than this factor.
    gate: float = 0.4  # A sighting may be this far from its prediction (diameters).
    gate_per_gap: float = 0.1  # Each frame without one adds this (diameters).
    gate_per_step: float = 0.15  # So does this share of the last step's length.
    usual_gravity: float = 100.0  # The first few are predicted with this (diameters/s²).
    least_sag: float = 0.25  # Gravity must bend or hasten a flight by this (diameters).
    gravity: tuple[float, float] = (20.0, 1500.0)  # That on balls of 49 to 0.7 cm (diameters/s²).
    most_roughness: float = (
        0.1  # A flight strays from its parabola by less (RMS, share of its sag).
    )
    most_revisited: float = 0.5  # A flight has no larger share of places where blobs keep coming.
    most_arcs: int = 6  # Only so many of the longest arcs are fitted.

    # These fit a flight. Spin, a tilted camera and leaving the plane cause its extra forces.
    centre_sigma: float = 0.12  # A sighting's place has this deviation (diameters).
    stamp_sigma: float = 0.002  # A frame's time has this deviation (s).
    force_sigmas: tuple[float, ...] = (0.3, 1.0, 0.4)  # Extra x, height (m/s²) and drag (share).
    most_oddness: float = 3.0  # A flight with larger extra forces is no ball's (deviations).
    integration_step: float = 0.04  # The flight is integrated in steps of this length (s).
    span: tuple[float, float] = (-0.6, 1.6)  # It is known so long around its first sighting (s).

    # These judge the flight.
    least_slant: float = 0.3  # The camera's rays meet the ball's plane at this sine or more.
    sizes: tuple[float, float] = (0.4, 2.5)  # A sighting's size is between these (diameters).
    slack: float = 0.06  # A flight may start this much more than a radius out of place (m).
    drop_search: float = 0.4  # The ball's fall is sought this near the gate (m).
    most_offset: float = 0.08  # A fall that starts further from it shows a wrong camera pose (m).
    drop_drift: float = 0.15  # A ball that was not touched moves sideways more slowly (m/s).


TUNING = TrackerTuning()
