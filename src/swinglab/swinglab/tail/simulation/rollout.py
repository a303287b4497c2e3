"""Run one tail or a batch of them through the kernel."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parallel import core_count, map_jobs
from swinglab.parameters import checked
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.equations import checked_model
from swinglab.tail.model.kernel import layout, stepping
from swinglab.tail.model.scene import Box, Branch, Scene, footprint
from swinglab.tail.model.tail import ModelName, Tail
from swinglab.tail.simulation.motion import Motion, recorded

LANES = {1: 16, 2: 8}
"""By the joints' axes. The planar kernel is short of work that does not wait on other work."""
MAX_DURATION = 3600.0
MAX_RECORDED = 50_000_000
"""The most joint states (samples times joints times rollouts) in one motion: 1.2 GB."""
MAX_STEPS = 20_000_000

_BLOCKS_PER_JOB = 8  # few enough for their state to stay in the processor's first cache
_WORK_PER_THREAD = 500_000  # link steps, below which starting a thread costs more than it saves
_CACHE = 2_000_000  # bytes
_NEVER = 2**62
_OBSTACLE = np.dtype(
    [(name, np.float64) for name in ("radius", "rim", "stiffness", "damping")]
    + [(name, np.float64) for name in ("mass", "drag", "pull_ramp")]
    + [(name, np.int64) for name in ("box", "falls", "free_from", "pulled_until")]
    + [(name, np.float64, 3) for name in ("axis", "half", "pull")]  # type: ignore[misc]
)
_WINCH = np.dtype(
    [(name, np.int64) for name in ("first", "end")]
    + [(name, np.float64) for name in ("straight", "limit", "radius")]
    + [(name, np.float64) for name in ("cable_stiffness", "servo_stiffness")]
)
_SPAN = np.dtype([("before", np.float64, 3), ("after", np.float64, 3), ("compliance", np.float64)])
_MOST_TENDON_FRICTION = 2.0  # up to which the kernel's exponential is exact


@dataclass(frozen=True)
class Variation:
    """How the rollouts of a batch differ from the nominal case: one column for each.

    Args:
        start: Added to the joint angles (rad).
        strength: A factor on the motors' and the winches' torques.
        friction: A factor on the friction.
        shift: Added to the obstacles' centres (m).
        mass: A factor on the links' masses.
        damping: A factor on the joints' damping and back-EMF.
        payload: Added to the mass at the tip (kg).
        torques: Added to the joints' (N m).
        gain: A factor on the servos' stiffness.
        dry_friction: Added to the joints' dry friction, as a share of their torque limits.
        springs: A factor on the joints' springs.
        tendon_friction: Added to the coefficient of friction in the tendons' guides.
    """

    start: Array | float = 0.0
    strength: Array | float = 1.0
    friction: Array | float = 1.0
    shift: Array | float = 0.0
    mass: Array | float = 1.0
    damping: Array | float = 1.0
    payload: Array | float = 0.0
    torques: Array | float = 0.0
    gain: Array | float = 1.0
    dry_friction: Array | float = 0.0
    springs: Array | float = 1.0
    tendon_friction: Array | float = 0.0


def step_size(tail: Tail, scene: Scene) -> float:
    return tail.step / 2 if scene.obstacles else tail.step


def _obstacle_table(tail: Tail, scene: Scene, step: float) -> NDArray[np.void]:
    table = np.zeros(len(scene.obstacles), _OBSTACLE)
    for row, each in zip(table, scene.obstacles, strict=True):
        if isinstance(each, Branch):
            row["radius"], row["axis"] = each.radius, each.direction
        elif isinstance(each, Box):
            row["box"] = 1
            row["radius"] = np.linalg.norm(each.half[: tail.axes + 1])
        row["stiffness"] = each.hardness * tail.contact_stiffness
        row["damping"] = each.hardness * tail.contact_damping
        row["half"], row["rim"] = footprint(each)
        row["mass"], row["falls"] = each.mass, each.falls(tail)
        row["drag"] = 0.0 if row["falls"] else each.drag
        row["pull"], row["pull_ramp"] = each.full_pull, each.load_ramp
        row["free_from"] = round(each.freed_at / step) if each.mass else _NEVER
        row["pulled_until"] = round(each.loaded_until / step)
    return table


@functools.lru_cache(maxsize=16)
def _constants(tail: Tail, scene: Scene, step: float) -> tuple[Any, Any]:
    """The kernel's tables, and the opposite of gravity."""
    scene.require_fit(tail)
    tables = tail.links.view(np.ndarray), tail.joints.view(np.ndarray)
    return (*tables, _obstacle_table(tail, scene, step)), tuple(tail.lift.tolist())


@functools.lru_cache(maxsize=16)
def _tendon_tables(tail: Tail) -> tuple[NDArray[np.void], NDArray[np.void], Array]:
    """The kernel's records of the winches and of all their spans, and the friction's armatures."""
    tendons, cables = tail.tendons, tail.cables
    winches, spans = np.zeros(tendons.count, _WINCH), np.zeros(sum(tendons.ends), _SPAN)
    winches["first"], winches["end"] = np.cumsum(tendons.ends) - tendons.ends, tendons.ends
    winches["straight"], winches["limit"] = cables.straight, tendons.tension_limits
    winches["radius"], winches["cable_stiffness"] = tendons.spool_radius, tendons.cable_stiffness
    winches["servo_stiffness"] = tendons.winch_stiffness
    spans["before"], spans["after"] = cables.before[cables.crosses], cables.after[cables.crosses]
    spans["compliance"] = cables.compliances[cables.crosses]
    return winches, spans, cables.friction_armatures


def _aligned(*shape: int) -> Array:
    """An uninitialised array whose lanes do not straddle cache lines."""
    if shape[-1] == 1:
        return np.empty(shape)
    raw = np.empty(math.prod(shape) + 8)
    return raw[-raw.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)


class Rollouts:
    """Tails in motion, which can be advanced piece by piece. A `count` of None is a single one.

    `angles` and `rates` may have a column for each rollout.
    """

    def __init__(
        self,
        tail: Tail,
        angles: Array,
        rates: Array,
        *,
        model: ModelName = "full",
        scene: Scene = Scene(),
        count: int | None = None,
        variation: Variation = Variation(),
        step: float | None = None,
        workers: int | None = None,
    ) -> None:
        self.tail, self.scene = tail, scene
        self.model = checked_model(model, tail, scene.body_mass > 0)
        self.step, self.taken = step or step_size(tail, scene), 0
        self._count, self._workers = count, workers
        # A second width would take as long again to compile, and a lone spatial tail gains little.
        self._width = 1 if count is None and not tail.spatial else LANES[tail.axes]
        self._columns = -(-(count or 1) // self._width) * self._width
        self._tables, self._lift = _constants(tail, scene, self.step)
        dof, obstacles = tail.dof, len(scene.obstacles)
        state_rows = dof, dof, layout.BASE_ROWS, 6 * obstacles, 3 * tail.size * obstacles
        rows = *state_rows, sum(tail.tendons.ends), layout.PUSH + 3, dof
        lanes, edges = _aligned(sum(rows), self._columns), itertools.accumulate(rows, initial=0)
        lanes.fill(0.0)
        *state, self._spans, self._traits, self._added = (
            lanes[a:b] for a, b in itertools.pairwise(edges)
        )
        self._state = tuple(state)
        self._whole = lanes[: sum(state_rows) + len(self._spans)]
        self._put(state[0], angles.reshape(dof, -1) + variation.start)
        self._put(state[1], rates.reshape(dof, -1))
        state[2][layout.TURN] = tail.spatial
        bodies = state[3].reshape(-1, 6, self._columns)
        for body, obstacle in zip(bodies, scene.obstacles, strict=True):
            self._put(body[:3], obstacle.point[:, None] + variation.shift)
        self.vary(variation, tail.friction)

    def vary(self, variation: Variation, friction: Array | float) -> None:
        """Take on all of a variation but its `start` and `shift`, with this nominal friction."""
        traits, self._geared = (
            self._traits,
            self.tail.geared or bool(np.any(variation.dry_friction)),
        )
        self._put(traits[layout.STRENGTH], variation.strength)
        self._put(traits[layout.FRICTION], friction * variation.friction)
        self._put(traits[layout.LIGHTNESS], 1 / variation.mass)
        self._put(traits[layout.DAMPING], variation.damping)
        self._put(traits[layout.PAYLOAD], variation.payload / variation.mass)
        self._put(traits[layout.GAIN], variation.gain)
        self._put(traits[layout.DRY_FRICTION], variation.dry_friction)
        self._put(traits[layout.SPRINGS], variation.springs)
        self._put(self._added, variation.torques)
        self._rubbing = False
        if self.tail.tendons.count:
            rubbing = self.tail.tendons.friction + variation.tendon_friction
            self._put(traits[layout.TENDON_FRICTION], np.clip(rubbing, 0.0, _MOST_TENDON_FRICTION))
            self._rubbing = bool(traits[layout.TENDON_FRICTION].any())

    def _put(self, lanes: Array, values: Array | float) -> Array:
        """One column per lane; lanes beyond the batch repeat its last rollout."""
        if isinstance(values, float) or values.shape[-1] in (1, self._columns):
            lanes[...] = values
        else:
            lanes[..., : self._count], lanes[..., self._count :] = values, values[..., -1:]
        return lanes

    def _in_lanes(self, knots: Array) -> Array:
        return self._put(_aligned(*knots.shape[:2], self._columns), np.atleast_3d(knots))

    def push(self, force: Array) -> None:
        """Keep this force (x, y, z), or a column for each rollout, on the tips from now on."""
        pushes = self._put(self._traits[layout.PUSH :], force.reshape(3, -1))
        pushes *= self._traits[layout.LIGHTNESS]

    def save(self) -> Array:
        """As an `Engine` does, with the stretch of each contact's friction before the tensions."""
        state = self._whole[:, : self._count or 1].copy()
        self._to_quaternion(state[2 * self.tail.dof :])
        return state

    def load(self, state: Array, taken: int) -> None:
        self._put(self._whole, state)
        self.taken, turn = taken, self._state[2][layout.TURN :]
        if self._turns_in_plane:
            turn[0], turn[3] = 2 * np.arctan2(turn[3], turn[0]), 0.0

    @property
    def _turns_in_plane(self) -> bool:
        """Whether the kernel has an angle for the base, in place of a quaternion."""
        return bool(self.scene.body_mass) and not self.tail.spatial

    def _to_quaternion(self, base: Array) -> None:
        if self._turns_in_plane:
            half = base[layout.TURN] / 2
            base[layout.TURN], base[layout.TURN + 3] = np.cos(half), np.sin(half)

    def advance(self, drive: Drive, steps: int, stride: int = 1, since: float = 0.0) -> Motion:
        """Take steps under a drive that began at the time `since`, as an `Engine` does."""
        dof, first, last = self.tail.dof, self.taken, self.taken + steps
        check_columns(self.tail, drive)
        check_size(steps, stride, dof * self._columns)
        samples = np.minimum(np.arange(first, last + stride, stride), last)
        rows = dof, layout.BASE_ROWS * bool(self.scene.body_mass), len(self._state[3])
        # Two pieces of these sizes are what the C library keeps for the next batch. Fresh pages
        # would cost as much as the steps.
        rest = [_aligned(len(samples), count, self._columns) for count in rows]
        record = (*_aligned(2, len(samples), dof, self._columns), *rest)
        cables, wound = None, ()
        if count := self.tail.tendons.count:
            wound = tuple(_aligned(2, len(samples), count, self._columns))
            cables = (_tendon_tables(self.tail), self._spans, *wound)
        values = self._in_lanes(drive.values)
        slopes = values if drive.rates is None else self._in_lanes(drive.rates)
        shared = (
            (first, last, stride),
            self._tables,
            self._settings(drive, since, record[0].nbytes > _CACHE and self._width > 1),
            drive.times,
            (values, slopes, self._traits, self._added),
            self._state,
            record,
            cables,
        )

        def run(blocks: tuple[int, int]) -> None:
            scratch = _aligned(dof, layout.WORK_ROWS * self._width)
            scratch.fill(0.0)  # a planar tail never writes its z
            stepping.advance(
                (0,) * self._width, self.tail.spatial or None, blocks, *shared, scratch
            )

        if self._columns == self._width:
            run((0, 1))
        else:
            self._share_out(run, steps)
        self.taken = last
        return self._motion(samples * self.step, record, wound)

    def _share_out(self, run: Callable[[tuple[int, int]], None], steps: int) -> None:
        """Run ranges of blocks, on as many threads as pay."""
        blocks, work = self._columns // self._width, self._columns * self.tail.dof * steps
        threads = max(1, min(self._workers or core_count(), blocks, work // _WORK_PER_THREAD))
        jobs = threads * math.ceil(blocks / threads / _BLOCKS_PER_JOB)
        edges = [blocks * job // jobs for job in range(jobs + 1)]
        list(map_jobs(run, itertools.pairwise(edges), workers=threads, threads=True))

    def _settings(self, drive: Drive, since: float, large_record: bool) -> layout.Settings:
        tail, scene = self.tail, self.scene
        return layout.Settings(
            full=self.model == "full",
            servo=drive.rates is not None,
            geared=self._geared,
            rubbing=self._rubbing,
            step=float(self.step),
            drive_start=float(since),
            mount_angle=tail.mount_angle,
            lift=self._lift,
            torque_share=drive.torque_share,
            speed_limit=tail.speed_limit,
            body_mass=float(scene.body_mass),
            body_inertia=scene.body_inertia,
            free_from=round(scene.released_at / self.step) if scene.body_mass else _NEVER,
            large_record=large_record,
        )

    def _motion(self, times: Array, record: tuple[Array, ...], wound: tuple[Array, ...]) -> Motion:
        *joints, base, bodies = record
        self._to_quaternion(base.swapaxes(0, 1))
        bodies = bodies.reshape(len(times), len(self.scene.obstacles), 6, self._columns)
        wanted = 0 if self._count is None else slice(self._count)
        *joints, base, bodies = (array[..., wanted] for array in (*joints, base, bodies))
        tendons = [array[..., wanted] for array in wound]
        return recorded(self.tail, self.scene, self.step, times, joints, base, bodies, tendons)


def check_columns(tail: Tail, drive: Drive) -> None:
    if (columns := drive.values.shape[1]) == tail.inputs:
        return
    if tail.tendons.count:
        raise InputError(
            f"the drive has {columns} columns, but the tail needs {tail.inputs}: "
            f"{tail.dof} for its joints and then {tail.tendons.count} for its winches"
        )
    raise InputError(f"the drive has {columns} joints, the tail {tail.dof}")


def check_size(steps: int, stride: int, joints: int) -> None:
    if steps > MAX_STEPS:
        raise InputError(f"that takes {steps:,} steps, but the limit is {MAX_STEPS:,}")
    if (states := (steps // stride + 1) * joints) > MAX_RECORDED:
        raise InputError(
            f"that would record {states:,} joint states, but the limit is {MAX_RECORDED:,}"
        )


def simulate(
    tail: Tail,
    drive: Drive,
    duration: float,
    *,
    angles: ArrayLike | None = None,
    rates: ArrayLike | None = None,
    model: ModelName = "full",
    period: float | None = None,
    workers: int | None = None,
    scene: Scene = Scene(),
) -> Motion:
    """Simulate a tail under one drive, or under each of a batch.

    Args:
        tail: The tail.
        drive: The motors' commands.
        duration: How long to simulate, rounded to whole steps (s).
        angles: The joint angles at the start (rad), or None for hanging.
        rates: Their rates (rad/s), or None for rest.
        model: "full" for the exact dynamics, or "diagonal" for the MIT project's approximation.
        period: The time between samples (s), or None for every step.
        workers: How many cores a batch may use, or None for all.
        scene: What stands around the tail, and the body that it carries.

    Returns:
        The motion. In a batch, its `diverged` marks the rollouts that did.

    Raises:
        InputError: If an argument is out of range, or the record would be too large.
        InfeasibleError: If a single rollout diverges.
    """
    step = step_size(tail, scene)
    steps = round(checked("duration", duration, "s", at_least=0, at_most=MAX_DURATION) / step)
    stride = round(checked("period", period, "s", above=0) / step) if period else 1
    count = drive.values.shape[2] if drive.values.ndim == 3 else None
    rollouts = Rollouts(
        tail,
        tail.hanging if angles is None else tail.per_joint("angles", angles),
        np.zeros(tail.dof) if rates is None else tail.per_joint("rates", rates),
        model=model,
        scene=scene,
        count=count,
        workers=workers,
    )
    motion = rollouts.advance(drive, steps, max(1, min(stride, steps)))
    return motion if count else motion.require_stable()
