"""A camera's pose, from its photos of the board at measured places."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import optimize, stats
from scipy.spatial.transform import Rotation

from swinglab.arrays import Array
from swinglab.batter.vision.camera.board import Stand
from swinglab.batter.vision.camera.lens import Lens
from swinglab.batter.vision.camera.view import OPTICAL_AXES, CameraView
from swinglab.errors import InfeasibleError

_PIXEL_ERROR = 0.2
"""A found corner's standard deviation (px)."""
_STAND_ERRORS = np.array([0.002] * 3 + [0.02] * 3)
"""Those of a board's place (m) and turn (rad): what a tape measure and a good eye achieve."""
_LENS_ERROR = 0.001
"""That of the direction in which a calibrated lens sees a board (rad)."""
_LEAST_CHANCE = 1e-4
"""Of a misfit as large, if those errors are all there is."""
_DISTINCT_TURN, _DECISIVE = 0.1, 9.0
"""A pose that differs by so much (rad) must fit worse by so much, in chi-squared."""
_HEIGHTS = np.linspace(0.2, 1.8, 17)
_MOST_HEIGHT_ERROR, _MOST_PLACE_ERROR = 0.01, 0.05
_ADVICE = "add photos with the board far from its other places: high and low, near and far"


@dataclass(frozen=True)
class Sighting:
    """One photo of the board.

    Args:
        name: What to call it in messages.
        stand: Where the board stood.
        corners: The pattern's corners in the photo (px), in the order of `Stand.corners`.
    """

    name: str
    stand: Stand
    corners: Array


@dataclass(frozen=True)
class PoseFit:
    """Where a camera stands. An uncertainty is one standard deviation.

    Args:
        view: The camera, at that pose.
        uncertainty: Of each of the pose's six numbers (m, rad).
        height_uncertainty: What that does to a target's height, at the worst height in view (m).
        errors: For each photo, the RMS distance of its corners from their expected places (px).
    """

    view: CameraView
    uncertainty: Array
    height_uncertainty: float
    errors: Array


def fit_pose(sightings: Sequence[Sighting], lens: Lens, target_distance: float) -> PoseFit:
    """Fit the pose, allowing for each board's standing a little off its measured place.

    Args:
        sightings: One or more photos, between which the camera has not moved.
        lens: The calibration, at their resolution.
        target_distance: The x of the target (m).

    Returns:
        The pose and its uncertainty.

    Raises:
        InfeasibleError: If the photos contradict their places, leave the pose in doubt, or put
            the camera where it cannot work.
    """
    fits = _fits(sightings, lens)
    best = fits[0]
    if not _plausible(best):
        raise InfeasibleError(_contradiction(sightings, lens))
    pose = np.array([*best.x[:3], *_turn(best).as_euler("xyz")])
    view = CameraView(lens, tuple(pose.tolist()), target_distance)
    for other in fits[1:]:
        distinct = (_turn(other) * _turn(best).inv()).magnitude() > _DISTINCT_TURN
        if distinct and 2 * (other.cost - best.cost) < _DECISIVE:
            raise InfeasibleError(f"the pose and its flipped twin fit equally well: {_ADVICE}")
    if view.axes[2, 1] > 0 and len({each.stand.origin for each in sightings}) == 1:
        raise InfeasibleError(f"either the board or the camera is upside down: {_ADVICE}")
    if pose[2] < 0:
        raise InfeasibleError(
            f"the camera comes out {-pose[2]:.2f} m below the floor: check the boards' places"
        )
    covariance = np.linalg.pinv(best.jac.T @ best.jac)
    covariance *= max(1.0, 2 * best.cost / (best.fun.size - 6))
    uncertainty = np.sqrt(covariance.diagonal())
    height_uncertainty = _height_uncertainty(view, covariance)
    if height_uncertainty > _MOST_HEIGHT_ERROR or uncertainty[:3].max() > _MOST_PLACE_ERROR:
        raise InfeasibleError(
            f"the camera's place is uncertain by {uncertainty[:3].max() * 100:.1f} cm (at most "
            f"{_MOST_PLACE_ERROR * 100:g}) and a target's height by {height_uncertainty * 100:.1f} "
            f"cm (at most {_MOST_HEIGHT_ERROR * 100:g}): {_ADVICE}"
        )
    misses = np.array([view.pixels(each.stand.corners) - each.corners for each in sightings])
    errors = np.sqrt((misses**2).sum(axis=2).mean(axis=1))
    return PoseFit(view, uncertainty, height_uncertainty, errors)


def _fits(sightings: Sequence[Sighting], lens: Lens) -> list[optimize.OptimizeResult]:
    """The least-squares pose from each start, the best first."""
    fits = []
    for start in _starts(sightings, lens):
        for _ in range(2):  # the weights depend on the pose
            weights = [_weights(each, CameraView(lens, tuple(start), 0.0)) for each in sightings]
            fit = optimize.least_squares(
                _misfit, start, args=(sightings, lens, weights), max_nfev=30
            )
            start = fit.x
        fits.append(fit)
    if not fits:
        raise InfeasibleError("no pose fits the photos: check the boards' places")
    return sorted(fits, key=lambda fit: fit.cost)


def _misfit(
    pose: Array, sightings: Sequence[Sighting], lens: Lens, weights: Sequence[Array]
) -> Array:
    view = CameraView(lens, tuple(pose), 0.0)
    misses = [(view.pixels(each.stand.corners) - each.corners).ravel() for each in sightings]
    return np.concatenate([weight @ miss for weight, miss in zip(weights, misses, strict=True)])


def _weights(sighting: Sighting, view: CameraView) -> Array:
    """The matrix that makes one photo's eight errors independent, each of unit variance."""
    corners = sighting.stand.corners

    def seen(slip: Array) -> Array:
        return view.pixels(corners + slip[:3] + np.cross(slip[3:], corners - corners[3])).ravel()

    slips = optimize.approx_fprime(np.zeros(6), seen) * _STAND_ERRORS
    shifts = np.tile(np.diag(view.lens.focal), (4, 1)) * _LENS_ERROR
    directions, sizes, _ = np.linalg.svd(np.hstack((slips, shifts)))
    return np.asarray((directions / np.hypot(sizes, _PIXEL_ERROR)).T)


def _starts(sightings: Sequence[Sighting], lens: Lens) -> Iterator[Array]:
    """The pose from all corners at once, and the two that a flat board alone allows."""
    for chosen, method in ((sightings, cv2.SOLVEPNP_SQPNP), (sightings[:1], cv2.SOLVEPNP_IPPE)):
        points = np.vstack([each.stand.corners for each in chosen])
        rays = lens.rays([each.corners for each in chosen])[:, :2].copy()
        try:
            _, turns, shifts, _ = cv2.solvePnPGeneric(points, rays, np.eye(3), None, flags=method)
        except cv2.error:  # the corners are too close together for this method
            continue
        for turn, shift in zip(turns, shifts, strict=True):
            if np.isfinite([turn, shift]).all():
                axes = cv2.Rodrigues(turn)[0].T
                angles = Rotation.from_matrix(axes @ OPTICAL_AXES.T).as_euler("xyz")
                yield np.array([*-axes @ shift.ravel(), *angles])


def _turn(fit: optimize.OptimizeResult) -> Rotation:
    return Rotation.from_euler("xyz", fit.x[3:])


def _plausible(fit: optimize.OptimizeResult) -> bool:
    return bool(stats.chi2.sf(2 * fit.cost, fit.fun.size - 6) > _LEAST_CHANCE)


def _contradiction(sightings: Sequence[Sighting], lens: Lens) -> str:
    """Name the photo without which the others agree, if there is just one."""
    odd = [
        each.name
        for index, each in enumerate(sightings)
        if len(sightings) > 2
        and _plausible(_fits([*sightings[:index], *sightings[index + 1 :]], lens)[0])
    ]
    if len(odd) == 1:
        return f"{odd[0]} contradicts the other photos: check its place and which way it faces"
    return (
        "no pose fits the photos: check the boards' places and their order, which way they face, "
        "the printed size and the calibration, and that the camera has not moved"
    )


def _height_uncertainty(view: CameraView, covariance: Array) -> float:
    points = np.array([(view.target_distance, 0, height) for height in _HEIGHTS])
    pixels = view.pixels(points)
    framed = ((pixels > 0) & (pixels < view.lens.size)).all(axis=1)
    # A distortion model also folds points from behind and far aside into the image.
    visible = framed & (np.abs(view.at_target(pixels)[:, 1] - _HEIGHTS) < 0.01)
    visible &= (points - view.position) @ view.axes[:, 2] > 0
    if not visible.any():
        raise InfeasibleError(
            f"the camera comes out looking away from the target at x = {view.target_distance:g} m: "
            "check rig.target_distance, and which way the boards face"
        )

    def heights(pose: Array) -> Array:
        moved = CameraView(view.lens, tuple(pose), view.target_distance)
        return moved.at_target(pixels[visible])[:, 1]

    slopes = optimize.approx_fprime(np.array(view.pose), heights).reshape(-1, 6)
    return float(np.sqrt((slopes @ covariance * slopes).sum(axis=1).max()))
