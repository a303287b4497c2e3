"""All that the controller knows of what is around the board."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.snakeboard.contract import Scan
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.perception.alignment import NO_FIT, align
from swinglab.snakeboard.perception.fields import distances, is_occupied
from swinglab.snakeboard.perception.layer import Layer
from swinglab.snakeboard.perception.movers import NOBODY
from swinglab.snakeboard.perception.open_floor import OpenFloor
from swinglab.snakeboard.perception.shapes import outline
from swinglab.snakeboard.perception.sight import Sight
from swinglab.snakeboard.perception.sweep import Indices, Sweep, beam_times, place_scan
from swinglab.snakeboard.perception.tracking import Tracking
from swinglab.snakeboard.perception.tuning import TUNING


class Surroundings:
    """The given map, and what the lidar adds to it. Everything is in the odometry's frame.

    Args:
        estimator: Tells where the board was at each beam's time.
        radius: The board's radius (m).

    Attributes:
        floor: The map, with what the lidar has added and cleared. Without a map it holds what has
            been seen, and is None until a scan has come.
        movers: The things that move, and those of a person's size that might.
        sight: What the last scans show to be free. It is None until a scan has come.
        heard_at: When the last usable scan ended.
        period: The usual time between two scans (s).
        problem: Why the last scan was not usable, or empty text.
    """

    def __init__(self, estimator: Estimator, radius: float) -> None:
        self._estimator, self._radius = estimator, radius
        self.floor: Map | None = None
        self.sight: Sight | None = None
        self.heard_at: float | None = None
        self.period, self.problem = 0.1, ""
        self._map: Map | None = None
        self._open_floor = OpenFloor(radius)
        self._waiting: deque[Scan] = deque(maxlen=10)
        self._intervals: deque[float] = deque(maxlen=9)
        self._gives_infinity = False
        self._forget()

    def _forget(self) -> None:
        """Drop all that has been seen, since it may not be where it seemed."""
        self._starts, self.movers = self._estimator.starts, NOBODY
        self._tracking = Tracking(self._radius)
        self._last: Sweep | None = None
        self._start_layer()

    def _start_layer(self) -> None:
        given, self._fit, self._fits = self._map, NO_FIT, 0
        self._layer = Layer(given, self._radius, given.origin) if given else None
        self._show()

    @property
    def map(self) -> Map | None:
        """The map that was given."""
        return self._map

    @map.setter
    def map(self, given: Map | None) -> None:
        before, layer, self._map = self._map, self._layer, given
        if given is before:
            return
        if not (given and layer and self._last):
            self._start_layer()
            self._reach(self._last)
            return
        if not before or given.cells is not before.cells:
            frame = layer.frame.then(given.origin.seen_from(before.origin)) if before else None
            self._layer = Layer(given, self._radius, frame or given.origin)
            self._layer.inherit(layer)
        elif _is_far(self._offset(before.origin, given.origin, self._last.centre)):
            self._start_layer()
        self._show()

    def cover(self, points: Array) -> None:
        """Without a map, make `floor` reach these rows of x and y."""
        self._open_floor.cover(points)
        self._reach(self._last)

    def hear(self, scan: Scan) -> None:
        """Take a scan. It is used as soon as the board's pose at its end is known."""
        self._waiting.append(scan)
        self.catch_up()

    def catch_up(self) -> None:
        """Use the scans that were waiting for their poses."""
        estimator = self._estimator
        if self._starts != estimator.starts:
            self._forget()
        while self._waiting and estimator.ready:
            scan, now = self._waiting[0], estimator.estimate.time
            ahead = scan.time + max(scan.beam_time * (len(scan.ranges) - 1), 0) - now
            if TUNING.extrapolation < ahead <= TUNING.oldest:
                return
            self._waiting.popleft()
            try:
                sweep, self.problem = self._place(scan, ahead), ""
            except InputError as error:
                self.problem = str(error)
            else:
                if self._last is None or sweep.time > self._last.time:
                    self._see(sweep)

    def _place(self, scan: Scan, ahead: float) -> Sweep:
        if not abs(ahead) <= TUNING.oldest:
            side = "after" if ahead > 0 else "before"
            raise InputError(f"the scan is stamped {abs(ahead):.1f} s {side} the joints' state")
        if not 2 <= len(scan.ranges) == len(scan.angles):
            raise InputError(f"the scan has {len(scan.ranges)} ranges at {len(scan.angles)} angles")
        self._gives_infinity |= bool(np.isposinf(scan.ranges).any())
        poses = self._estimator.poses_at(beam_times(scan))
        sweep = place_scan(scan, poses, self._radius, self._gives_infinity)
        if not sweep.hit.any() and sweep.unsure.any() and (last := self._last):
            near = last.hit & (last.free < sweep.free.max())
            if near.sum() * last.step > TUNING.fallen_silent:
                raise InputError("the scan has suddenly lost all of its returns")
        return sweep

    def _see(self, sweep: Sweep) -> None:
        if self._last:
            self._intervals.append(sweep.time - self._last.time)
            self.period = sorted(self._intervals)[(len(self._intervals) - 1) // 2]
        self._reach(sweep)
        layer = self._layer
        assert layer is not None
        sweep = self._aligned(self._doubted(sweep), layer)
        layer.board = sweep.centre
        if self._map:
            layer.open(sweep)
        foreign, room = sweep.hit.copy(), np.zeros(len(sweep.hit))
        room[foreign] = distances(layer.bare, sweep.ends[foreign])[0] / sweep.tolerances[foreign]
        foreign &= room > 1
        if layer.has_marks:
            gaps = distances(layer.floor, sweep.ends[foreign])[0]
            room[foreign] = gaps / sweep.tolerances[foreign]
        large = self._tracking.update(sweep, foreign, room, layer.floor)
        layer.clear(sweep)
        urgent = self._stamp_tracks(layer, room) | self._mark_large(layer, sweep, large, room)
        layer.draw(sweep.time, urgent)
        passing = np.zeros(len(room), bool)
        for track in self._tracking.tracks:
            passing[track.beams] = track.is_person
        passing |= sweep.lost & (np.roll(passing, 1) | np.roll(passing, -1))
        before = self.sight if self._last else None
        self.sight = Sight(sweep, passing, layer.floor, self._radius, before)
        self.movers = self._tracking.movers(sweep.time)
        self._last, self.heard_at = sweep, sweep.time
        self._show()

    def _doubted(self, sweep: Sweep) -> Sweep:
        """Beams of 0 or NaN that should have met a mapped wall are blind, not free."""
        if not (self._map and sweep.unsure.any()):
            return sweep
        beams = np.flatnonzero(sweep.unsure)
        stride = math.ceil(TUNING.dropout[1] / 2 / sweep.step)
        ranges = np.arange(0, sweep.free[beams].max(), max(0.7 * self._map.resolution, 0.02))
        tried = beams[::stride, None]
        along = sweep.origins[tried] + sweep.directions[tried] * ranges
        blind = is_occupied(self._map, along).any(axis=1).repeat(stride)[: len(beams)]
        free = sweep.free.copy()
        free[beams[blind]] = 0
        return replace(sweep, free=free)

    def _aligned(self, sweep: Sweep, layer: Layer) -> Sweep:
        """Share the misfit between the sweep and the layer's frame, which takes what lasts."""
        usable = sweep.hit & ~self._tracking.near_people(sweep)
        self._fit = motion, slack, _ = align(sweep, usable, layer.floor, self._fit.score)
        self._fits += 1
        share = min(max(self.period / TUNING.settling_time, 1 / self._fits), 1)
        frame, centre = _moved(layer.frame, -share * motion, sweep.centre), sweep.centre
        if self._map:
            offset = self._offset(frame, self._map.origin, centre)
            bounds = np.array(TUNING.largest_offset)[[0, 0, 1]]
            frame = _moved(
                frame, offset - np.clip(offset - slack @ offset, -bounds, bounds), centre
            )
        layer.frame, (x, y, turn) = frame, (1 - share) * motion
        return sweep.moved(complex(x, y), turn)

    def _mark_large(self, layer: Layer, sweep: Sweep, runs: list[Indices], room: Array) -> bool:
        """Mark what is new of them, and say whether that is urgent."""
        urgent = False
        for run in runs:
            if len(new := np.flatnonzero(room[run] > 1)):
                for part in np.split(new, np.flatnonzero(np.diff(new) > 1) + 1):
                    joined = run[max(part[0] - 1, 0) : part[-1] + 2]
                    layer.mark(outline(sweep, joined, layer.base.resolution))
                beams = run[new]
                gaps = room[beams] * sweep.tolerances[beams]
                urgent |= sweep.free[beams].min() < TUNING.urgent_range
                urgent |= gaps.max() > TUNING.person_width
        return bool(urgent)

    def _stamp_tracks(self, layer: Layer, room: Array) -> bool:
        """Put what stands into the floor, and take out what has left. Say if either was done."""
        changed = False
        for track in self._tracking.dropped:
            stood = track.seen_at - track.still_since
            if len(track.beams):
                continue
            if track.is_person and (track.misses or stood < TUNING.settled_time):
                layer.erase_discs(track.stamp)
                changed |= bool(track.stamp)
            elif not (track.misses or track.stamp) and stood > TUNING.standing_time / 2:
                layer.mark(track.returns)
                changed = True
        for track in self._tracking.tracks:
            stands = track.seen_at >= track.still_since + TUNING.standing_time
            is_marked = len(track.beams) and room[track.beams].max() <= 1
            if track.stamp and track.has_moved and not stands:
                layer.erase_discs(track.stamp)
                track.stamp.clear()
                changed = True
            elif track.sightings == 1 and (track.is_part or is_marked) and not track.stamp:
                track.stamp_here()
            elif stands and len(track.beams) and not (is_marked and track.stamp):
                track.stamp_here()
                layer.mark(track.returns)
                if track.is_person:
                    layer.mark_disc(track.place, track.radius)
                changed = True
        return changed

    def _reach(self, sweep: Sweep | None) -> None:
        """Without a map, keep the layer on an empty one that reaches all that it must."""
        old = self._layer
        if self._map or not sweep:
            return
        if empty := self._open_floor.refitted(old.floor if old else None, sweep.centre):
            self._layer = Layer(empty, self._radius, empty.origin)
            if old:
                self._layer.inherit(old)
            self._show()

    def _show(self) -> None:
        """A given map stays where it was given, since it may forbid more than the lidar sees."""
        given, layer = self._map, self._layer
        if not layer:
            self.floor = None
        elif not given:
            self.floor = layer.floor
        else:
            is_plain = layer.drawn.cells is given.cells
            self.floor = given if is_plain else layer.drawn.placed(given.origin)

    @staticmethod
    def _offset(frame: State, other: State, centre: complex) -> Array:
        """The shift, and the turn about the centre, that take one frame to the other."""
        x, y, turn, _ = other.then(State(centre.real, centre.imag).seen_from(frame))
        return np.array([x - centre.real, y - centre.imag, math.remainder(turn, math.tau)])


def _moved(frame: State, motion: Array, centre: complex) -> State:
    x, y, turn = motion.tolist()
    pivot = State(centre.real, centre.imag)
    return State(pivot.x + x, pivot.y + y, turn).then(frame.seen_from(pivot))


def _is_far(offset: Array) -> bool:
    distance, angle = TUNING.largest_offset
    return bool(math.hypot(*offset[:2]) > distance or abs(offset[2]) > angle)
