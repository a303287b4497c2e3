"""Sorts the returns that are not of the map into movers and things that stand."""

import math
from collections import deque

import numpy as np

from swinglab.arrays import Array
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.perception.fields import distances
from swinglab.snakeboard.perception.movers import Movers
from swinglab.snakeboard.perception.shapes import View, segments, side_by_side, width
from swinglab.snakeboard.perception.sweep import Indices, Mask, Sweep, as_rows
from swinglab.snakeboard.perception.track import Track
from swinglab.snakeboard.perception.tuning import TUNING

_GATES = (0.15, 2.5, 0.8)
"""Returns may be a track's within so many metres plus standard deviations, up to so many metres."""
_SIGHTINGS = 3
"""A track is confirmed by so many sightings. Until then it is dropped as soon as it is missed."""


class Tracking:
    """Tracks with nearest-neighbour association, return by return where things touch.

    Args:
        radius: The board's radius (m), within which returns are taken for its own body.

    Attributes:
        tracks: Those that are alive.
        dropped: Those that the last sweep has ended.
    """

    def __init__(self, radius: float) -> None:
        self._radius = radius
        self._body: Mask = np.zeros(0, bool)
        """The beams that showed nothing outside the board when nobody was beside it."""
        self._intruder: Track | None = None
        self.tracks: list[Track] = []
        self.dropped: list[Track] = []
        self._past: deque[Sweep] = deque()

    def movers(self, time: float) -> Movers:
        """A box that is in the floor is left out, since its circle would close gaps beside it."""
        tracks = [each for each in self.tracks if each.is_person or each.is_part or not each.stamp]
        radii = [max(each.cover, TUNING.person_radius * each.has_moved) for each in tracks]
        return Movers(
            time,
            as_rows(np.array([each.place_at(time) for each in tracks], complex)),
            as_rows(np.array([each.velocity for each in tracks], complex)),
            np.array(radii, float),
            np.array([max(each.speed_error(time), each.doubt) for each in tracks], float),
            np.array([0.0 if len(each.beams) else time - each.seen_at for each in tracks]),
            np.array([each.has_moved for each in tracks], bool),
        )

    def near_people(self, sweep: Sweep) -> Mask:
        """Which beams end where a person is expected."""
        places = np.array([each.place_at(sweep.time) for each in self.tracks if each.is_person])
        near: Mask = (np.abs(sweep.ends - places[:, None]) < 2 * TUNING.person_radius).any(axis=0)
        return near

    def update(self, sweep: Sweep, foreign: Mask, room: Array, floor: Map) -> list[Indices]:
        """Take in a sweep.

        Args:
            sweep: The sweep.
            foreign: Which of its beams end on something that is not on the map.
            room: How far each of them ends from the floor's obstacles, in tolerances.
            floor: The map with the things that are known to stand.

        Returns:
            The runs of beams that end on large things, or on parts of them.
        """
        while len(self._past) > 1 and self._past[1].time <= sweep.time - TUNING.look_back:
            self._past.popleft()
        costs = self._costs(sweep, foreign)
        claims: list[list[Indices]] = [[] for _ in self.tracks]
        small: list[Indices] = []
        large: list[Indices] = []
        for run in segments(sweep, np.flatnonzero(foreign)):
            for rest in self._share(sweep, run, costs, room, claims):
                if width(sweep.ends[rest]) <= TUNING.person_width:
                    small.append(rest)
                elif people := side_by_side(sweep, rest):
                    small += people
                else:
                    large.append(rest)
        strangers: list[Indices] = []
        for run in sorted(small, key=len, reverse=True):
            if not self._assign(sweep, run, costs, room, claims):
                (large if self._is_fragment(sweep, run, room) else strangers).append(run)
        for track, runs in zip(self.tracks, claims, strict=True):
            if not runs:
                track.beams = track.beams[:0]
            elif not track.confirm(sweep, beams := np.concatenate(runs)):
                track.update(sweep, beams)
        self._follow_intruder(sweep)
        self._drop(sweep, floor, large)
        self.tracks += [Track(sweep, beams) for beams in _paired(sweep, strangers)]
        for run in large:
            self.tracks += self._moving_parts(sweep, run[room[run] > 1])
        self._past.append(sweep)
        return large

    def _costs(self, sweep: Sweep, foreign: Mask) -> Array:
        """How badly each return suits each track: tracks by beams, infinite outside the gate."""
        costs = np.full((len(self.tracks), len(foreign)), np.inf)
        if self.tracks:
            rows = [
                (
                    each.place_at(sweep.time),
                    each.velocity,
                    each.radius,
                    each.place_error(sweep.time),
                )
                for each in self.tracks
            ]
            places, velocities, radii, errors = np.array(rows).T[..., None]
            expected = places + velocities * (sweep.times[foreign] - sweep.time)
            spokes = np.abs(sweep.ends[foreign] - expected)
            gates = np.minimum(_GATES[0] + _GATES[1] * errors.real, _GATES[2])
            inside = spokes < np.maximum(radii.real, TUNING.person_radius) + gates
            costs[:, foreign] = np.where(
                inside, np.abs(spokes - radii.real) + errors.real / 2, np.inf
            )
        return costs

    def _share(
        self, sweep: Sweep, run: Indices, costs: Array, room: Array, claims: list[list[Indices]]
    ) -> list[Indices]:
        """Give people their parts of a run that is too wide for one, and return the rest of it."""
        size = width(sweep.ends[run])
        if size <= 2 * TUNING.person_radius + _GATES[0] / 2 or not self.tracks:
            return [run]
        near = np.flatnonzero(costs[:, run].min(axis=1) < 2 * _GATES[0])
        people = [i for i in near if self.tracks[i].is_person or self.tracks[i].is_part]
        if len(people) < (2 if size <= TUNING.person_width else 1):
            return [run]
        # What was there before is no part of a person who walks, or a track would slide along it.
        is_old = self._past[0].gaps(sweep.ends[run]) < sweep.tolerances[run] / 2
        own = costs[np.ix_(people, run)]
        for costs_of_one, track in zip(own, (self.tracks[i] for i in people), strict=True):
            if track.is_round:
                costs_of_one[is_old & (costs_of_one > _GATES[0])] = np.inf
            elif track.is_part or not track.stamp:
                costs_of_one[is_old] = np.inf
            if not track.stamp:
                costs_of_one[room[run] <= 1] = np.inf
        owners = np.where(own.min(axis=0) < 1.5 * _GATES[0], own.argmin(axis=0), -1)
        for number, index in enumerate(people):
            if (owners == number).any():
                claims[index].append(run[owners == number])
        rest = np.flatnonzero(owners < 0)
        return np.split(run[rest], np.flatnonzero(np.diff(rest) > 1) + 1) if len(rest) else []

    def _assign(
        self, sweep: Sweep, run: Indices, costs: Array, room: Array, claims: list[list[Indices]]
    ) -> bool:
        """Give a small run to the track that it suits best, if there is one with room for it."""
        own, is_marked = costs[:, run], (room[run] <= 1).all()
        gated = np.flatnonzero(2 * np.isfinite(own).sum(axis=1) > len(run))
        for index in gated[np.argsort(np.minimum(own[gated], _GATES[2]).sum(axis=1))]:
            track, runs = self.tracks[index], claims[index]
            if is_marked and track.has_moved and not track.stamp and not track.is_part:
                continue
            is_disc = track.is_round and track.roundness > 0.9
            most = 2 * track.radius + _GATES[0] if is_disc else TUNING.person_width
            if not runs or width(sweep.ends[np.concatenate([*runs, run])]) <= most:
                runs.append(run)
                return True
        return False

    def _is_fragment(self, sweep: Sweep, run: Indices, room: Array) -> bool:
        """Whether a small run is a glimpse of a known obstacle, or a bump on one."""
        excess = ((room[run] - 1) * sweep.tolerances[run]).max()
        if excess > TUNING.bump:
            return False
        if excess <= 0 and width(sweep.ends[run]) < TUNING.person_radius:
            return True
        if all((view := View(sweep, run)).open_ends):
            return False
        if excess <= 0:
            return True
        if len(run) < _SIGHTINGS or view.circle(TUNING.person_radius).is_round:
            return False
        return not self._have_entered(sweep, run).any()

    def _have_entered(self, sweep: Sweep, beams: Indices) -> Mask:
        """Which of these beams end where there was free space a moment ago."""
        if not self._past:
            return np.zeros(len(beams), bool)
        margin = float(sweep.tolerances[beams].max())
        return self._past[0].sees_through(sweep.ends[beams], margin / 2, margin)

    def _follow_intruder(self, sweep: Sweep) -> None:
        """Somebody who steps into the board's circle shows only as beams that are newly blind."""
        blind, contact = sweep.free == 0, self._radius + TUNING.person_radius
        gaps = {
            each: abs(each.place_at(sweep.time) - sweep.centre) - contact for each in self.tracks
        }
        beside = [
            each for each, gap in gaps.items() if each.has_moved and gap < TUNING.person_radius
        ]
        before, self._intruder = self._intruder, None
        if not beside or len(blind) != len(self._body):
            self._body = blind
            return
        covered = sweep.directions[blind & ~self._body]
        if len(covered) * sweep.step > TUNING.intrusion:
            track, toward = min(beside, key=gaps.__getitem__), covered.sum()
            is_hidden = len(track.beams) < len(covered) / 2
            # The little that is seen of them may let their track drift out of the circle.
            if is_hidden or (before and gaps[track] > 0):
                track.hold(sweep.centre + self._radius * toward / (abs(toward) + 1e-9), sweep.time)
            self._intruder = track if is_hidden or before else None

    def _drop(self, sweep: Sweep, floor: Map, large: list[Indices]) -> None:
        """End the tracks that are seen not to be there, or have been out of sight for too long.

        Those that have turned out to be furniture end too, and their beams are added to `large`.
        """
        now, missing = sweep.time, [each for each in self.tracks if not len(each.beams)]
        self.dropped = [
            each
            for each in self.tracks
            if each.is_part and now > max(each.born_at, each.moved_at) + 2 * TUNING.look_back
        ]
        if missing:
            places = np.array([each.place_at(now) for each in missing])
            seen_through = sweep.sees_through(places, TUNING.tolerance[0], 0.0)
            in_walls = distances(floor, places)[0] < 0
            standing = sweep.ends[np.concatenate(large)] if large else np.zeros(0, complex)
            absorbed = (np.abs(standing - places[:, None]) < 2 * TUNING.person_radius).any(axis=1)
            for i, track in enumerate(missing):
                track.misses += bool(seen_through[i])
                confirmed = track.sightings >= _SIGHTINGS
                if (
                    track.misses >= (TUNING.clearing_scans if confirmed else 1)
                    or now - track.seen_at > TUNING.occlusion_time / (1 if confirmed else 3)
                    or (absorbed[i] and not track.velocity)
                ):
                    self.dropped.append(track)
                elif in_walls[i] and track.velocity:
                    track.halt(self._past[-1].time)
        self.dropped += [each for each in self.tracks if _is_furniture(each)]
        self.tracks = [each for each in self.tracks if each not in self.dropped]
        large += [each.beams for each in self.dropped if len(each.beams)]
        merged = _merge_duplicates([each for each in self.tracks if len(each.beams)])
        self.tracks = [each for each in self.tracks if each not in merged]

    def _moving_parts(self, sweep: Sweep, beams: Indices) -> list[Track]:
        """Tracks along the new returns of a large thing, if it has come into free space."""
        if len(beams) >= _SIGHTINGS:
            beams = beams[self._have_entered(sweep, beams)]
        if len(beams) < _SIGHTINGS:
            return []
        along = np.append(0, np.abs(np.diff(sweep.ends[beams])).cumsum())
        length = along[-1] / math.ceil(along[-1] / (2 * TUNING.person_radius) + 1e-9) + 1e-6
        parts = np.split(beams, np.flatnonzero(np.diff(along // length)) + 1)
        return [Track(sweep, each, is_part=True) for each in parts if len(each) >= _SIGHTINGS]


def _is_furniture(track: Track) -> bool:
    """Whether it is in the floor, and is too thin to be a person or is part of something else."""
    if not track.stamp or track.is_person or track.is_part:
        return False
    return track.cover < TUNING.person_radius / 2 or not track.stands_free


def _paired(sweep: Sweep, runs: list[Indices]) -> list[Indices]:
    """The same runs, with those that look like the legs of one thing joined."""
    things: list[Indices] = []
    legs: list[Indices] = []
    for run in runs:
        if width(sweep.ends[run]) > TUNING.leg_width:
            things.append(run)
            continue
        for i, other in enumerate(legs):
            if width(sweep.ends[both := np.concatenate((other, run))]) <= TUNING.person_width:
                legs[i] = both
                break
        else:
            legs.append(run)
    return things + legs


def _merge_duplicates(tracks: list[Track]) -> list[Track]:
    """Of two that are nearer together than two people can be, the older absorbs the younger."""
    kept: list[tuple[complex, Track]] = []
    merged = []
    for track in tracks:
        place = track.place
        for other_place, older in kept:
            if abs(place - other_place) < 1.6 * TUNING.person_radius and _are_one(older, track):
                older.absorb(track)
                merged.append(track)
                break
        else:
            kept.append((place, track))
    return merged


def _are_one(older: Track, younger: Track) -> bool:
    are_people = older.is_round and younger.is_round and younger.sightings > _SIGHTINGS
    size = width(np.append(older.returns, younger.returns))
    return not (are_people or older.is_part or younger.is_part) and size <= TUNING.person_width
