"""Say what became of a ball, from a posed camera's sightings of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.model.constants import GRAVITY, build_constants
from swinglab.batter.model.outcome import MAX_HEIGHT, Outcome
from swinglab.batter.model.rig import Rig
from swinglab.batter.vision.ball.arcs import Arc, find_arcs, may_be_shadow_of
from swinglab.batter.vision.ball.flight import Flight, fit_flight
from swinglab.batter.vision.ball.sightings import Sighting
from swinglab.batter.vision.ball.tuning import TUNING
from swinglab.batter.vision.camera.view import CameraView


@dataclass(frozen=True)
class Verdict:
    """What the camera made of a shot.

    Args:
        outcome: What became of the ball, or None if that is unsure.
        message: The same in words, or why it is unsure.
        sightings: The ball's images.
        places: Where those were, as rows of x and height (m).
        path: The fitted flight, likewise.
    """

    outcome: Outcome | None
    message: str
    sightings: Arc = field(default_factory=list)
    places: Array = field(default_factory=lambda: np.empty((0, 2)))
    path: Array = field(default_factory=lambda: np.empty((0, 2)))


@dataclass(frozen=True)
class _Track:
    flight: Flight
    sightings: Arc
    places: Array


def score_shot(
    frames: Sequence[Sequence[Sighting]], view: CameraView, rig: Rig, max_uncertainty: float
) -> Verdict:
    """Judge one shot from the sightings in each of its frames, at the view's `target_distance`."""
    middle = np.array([view.target_distance / 2, 0, rig.shoulder_height]) - view.position
    if abs(middle[1]) < TUNING.least_slant * np.linalg.norm(middle):
        return Verdict(None, "the camera sees the flight end-on: stand it further to the side")
    judge = _Judge(frames, view, rig)
    arcs = find_arcs([[each for each in seen if each in judge.places] for seen in frames])
    tracks = [track for arc in arcs[: TUNING.most_arcs] if (track := judge.follow(arc))]
    tracks = [
        track
        for track in tracks
        if not any(may_be_shadow_of(track.sightings, other.sightings) for other in tracks)
    ]
    if problem := judge.pose_problem(arcs):
        return Verdict(None, problem)
    if missed := next(filter(judge.is_untouched, tracks), None):
        return judge.verdict(missed, Outcome(contact=False))
    hits = sorted(filter(judge.is_hit, tracks), key=lambda track: -len(track.sightings))
    if not hits:
        return Verdict(None, "no flight from the bat was seen")
    best = hits[0]
    if any(_is_rival(best, other) for other in hits[1:]):
        return judge.verdict(best, None, "two things flew from the bat, and either may be the ball")
    return judge.arrival(best, max_uncertainty)


def _is_rival(best: _Track, other: _Track) -> bool:
    """Whether `other` is something else in the air at the same time."""
    first, last = best.sightings[0].time, best.sightings[-1].time
    apart = {each for each in other.sightings if first <= each.time <= last} - {*best.sightings}
    return len(apart) >= max(TUNING.least_sightings, len(best.sightings) / 2)


class _Judge:
    """Knows the rig, and the place in the ball's plane of each sighting of a plausible size."""

    def __init__(self, frames: Sequence[Sequence[Sighting]], view: CameraView, rig: Rig) -> None:
        self._rig, self._radius, self._distance = rig, rig.ball.radius, view.target_distance
        self._drag = float(build_constants(rig).drag)
        self._reach = rig.shoulder.length + rig.elbow.length + self._radius
        self.places: dict[Sighting, Array] = {}
        if sightings := [each for seen in frames for each in seen]:
            table = np.array(sightings)
            rays = view.rays(table[:, 1:3])
            depths = -view.position[1] / np.where(rays[:, 1], rays[:, 1], np.nan)
            places = (view.position + depths[:, None] * rays)[:, ::2]
            sizes = table[:, 3] * depths / view.lens.focal[1] / (2 * self._radius)
            plausible = np.flatnonzero((TUNING.sizes[0] < sizes) & (sizes < TUNING.sizes[1]))
            self.places = {sightings[n]: places[n] for n in plausible}

    def follow(self, arc: Arc) -> _Track | None:
        """Fit an arc, and fit again with all that lies on its path. None if it is no ball's."""
        everything = list(self.places)
        times = np.array([each.time for each in everything])
        places = np.array(list(self.places.values()))
        path = self._fit(arc).flight.at(times)
        misses = np.linalg.norm(path[:, :2] - places, axis=1)
        in_play = (path[:, 0] < self._distance) & (path[:, 1] > self._radius)
        near = np.flatnonzero(in_play & (misses < self._radius + 0.004 * abs(path[:, 2:]).max(1)))
        nearest = {times[n]: everything[n] for n in sorted(near, key=lambda n: -misses[n])}
        if len(nearest) < TUNING.least_sightings:
            return None
        track = self._fit(sorted(nearest.values()))
        return track if track.flight.oddness < TUNING.most_oddness else None

    def pose_problem(self, arcs: list[Arc]) -> str:
        """Why the camera cannot be where it is said to be, or empty text.

        Every ball starts from rest at the gate, so its fall shows a knock that no reference does.
        """
        offsets = [offset for arc in arcs if (offset := self._start_offset(arc)) is not None]
        if not offsets or min(offsets) < TUNING.most_offset:
            return ""
        return (
            f"the ball seems to fall from {min(offsets):.2f} m away from rig.drop_point: check "
            "that, and find camera_pose again with `batter locate`"
        )

    def _start_offset(self, arc: Arc) -> float | None:
        """How far from the gate an upright fall starts (m). None for any other arc."""
        times = np.array([each.time - arc[0].time for each in arc])
        x, height = np.transpose([self.places[each] for each in arc])
        forward, start = np.polyfit(times, x, 1)
        upward, first = np.polyfit(times, height + GRAVITY * times**2 / 2, 1)
        offset = math.dist((start, first + upward**2 / (2 * GRAVITY)), self._rig.drop_point)
        is_upright = abs(forward) < 2 * TUNING.drop_drift
        starts_high = first > self._rig.drop_point[1] - TUNING.drop_search
        return offset if is_upright and starts_high and offset < TUNING.drop_search else None

    def is_untouched(self, track: _Track) -> bool:
        """Whether it falls from the gate until the arm can no longer reach it."""
        x, height = track.places[-1]
        below = height < self._rig.shoulder_height
        return bool(self._is_drop(track) and below and self._from_shoulder(x, height) > self._reach)

    def is_hit(self, track: _Track) -> bool:
        """Whether it comes from a place under the gate that the arm can reach."""
        times = track.flight.times
        x, height = track.flight.at(times[times <= track.sightings[1].time])[:, :2].T
        gate_x, gate_height = self._rig.drop_point
        under_gate = (abs(x - gate_x) < self._radius + TUNING.slack) & (height < gate_height)
        in_reach = self._from_shoulder(x, height) < self._reach + TUNING.slack
        return bool((under_gate & in_reach).any()) and not self._is_drop(track)

    def arrival(self, track: _Track, max_uncertainty: float) -> Verdict:
        crossing = track.flight.crossing(self._distance)
        if crossing is None or crossing[0] + 3 * crossing[1] < self._radius:
            if track.flight.at(np.array([track.sightings[-1].time]))[0, 3] < 0:
                return self.verdict(track, Outcome(contact=True))
            return self.verdict(track, None, "the ball was lost on its way up")
        height, deviation = crossing
        if not self._radius < height < MAX_HEIGHT:
            return self.verdict(track, None, "the ball may have met the floor before the target")
        if deviation > max_uncertainty:
            doubt = f"{len(track.sightings)} sightings give its height only to ±{deviation:.2f} m"
            return self.verdict(track, None, doubt)
        return self.verdict(track, Outcome(height=height, uncertainty=deviation))

    def verdict(self, track: _Track, outcome: Outcome | None, doubt: str = "") -> Verdict:
        times = track.flight.times
        path = track.flight.at(times[times >= track.flight.start][::3])[:, :2]
        path = path[(path[:, 0] <= self._distance) & (path[:, 1] >= self._radius)]
        return Verdict(outcome, doubt or str(outcome), track.sightings, track.places, path)

    def _fit(self, arc: Arc) -> _Track:
        times = np.array([each.time for each in arc])
        places = np.array([self.places[each] for each in arc])
        sigma = TUNING.centre_sigma * 2 * self._radius
        return _Track(fit_flight(times, places, sigma, self._drag), arc, places)

    def _is_drop(self, track: _Track) -> bool:
        x, height, forward, upward = track.flight.at(np.array([track.sightings[2].time]))[0]
        gate_x, gate_height = self._rig.drop_point
        fall = upward**2 / (2 * GRAVITY)
        under_gate = abs(x - gate_x) < self._radius + TUNING.slack
        is_upright = under_gate and abs(forward) < TUNING.drop_drift
        return bool(is_upright and abs(height + fall - gate_height) < TUNING.slack + 0.25 * fall)

    def _from_shoulder(self, x: Array, height: Array) -> Array:
        return np.asarray(np.hypot(x, height - self._rig.shoulder_height))
