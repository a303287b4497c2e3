"""Run one tail or a batch of them through the kernel."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.parallel import core_count, map_jobs
from swinglab.parameters import checked
from swinglab.tail import kernel
from swinglab.tail.branch import DRAG, MASS, Branch
from swinglab.tail.drive import Drive
from swinglab.tail.equations import checked_model
from swinglab.tail.model import Model, Tail
from swinglab.tail.motion import Motion

LANES = 8
MAX_DURATION = 3600.0
MAX_RECORDED = 50_000_000
"""The most joint states (samples times joints times rollouts) in one motion: 1.2 GB."""
MAX_STEPS = 20_000_000

_BLOCKS_PER_JOB = 16  # few enough for their state to stay in the processor's first cache
_WORK_PER_THREAD = 500_000  # link steps, below which starting a thread costs more than it saves


@dataclass(frozen=True)
class Variation:
    """How the rollouts of a batch differ from the nominal case: one column for each."""

    start: ArrayLike = 0.0
    strength: ArrayLike = 1.0
    friction: ArrayLike = 1.0
    branch: ArrayLike = 0j


def step_size(tail: Tail, branch: Branch | None) -> float:
    return tail.step / 2 if branch else tail.step


def _aligned(*shape: int) -> Array:
    """An uninitialised array whose lanes do not straddle cache lines."""
    if shape[-1] % LANES:
        return np.empty(shape)
    raw = np.empty(math.prod(shape) + 8)
    return raw[-raw.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)


class Rollouts:
    """Tails in motion, which can be advanced piece by piece. A `count` of None is a single one."""

    def __init__(
        self,
        tail: Tail,
        angles: Array,
        rates: Array,
        *,
        model: Model = "full",
        branch: Branch | None = None,
        count: int | None = None,
        variation: Variation = Variation(),
    ) -> None:
        self.tail, self.model, self.branch = tail, checked_model(model), branch
        self.step = step_size(tail, branch)
        self._count = count
        self._width = 1 if count is None else LANES
        self._columns = -(-(count or 1) // self._width) * self._width
        self.angles = self._spread(np.add(angles[:, None], variation.start))
        self.rates = self._spread(rates[:, None])
        self._shear = self._spread(np.zeros((tail.size, 1)))
        centre = np.atleast_1d(np.add(branch.centre if branch else 0j, variation.branch))
        self._branch = self._spread([centre.real, centre.imag, 0 * centre.real, 0 * centre.real])
        self._strength = self._spread(np.atleast_1d(variation.strength))
        self._friction = self._spread(tail.friction * np.atleast_1d(variation.friction))

    def _spread(self, values: ArrayLike) -> Array:
        """One column per lane; lanes beyond the batch repeat its last rollout."""
        if self._count is None:
            return np.array(values, dtype=np.float64)
        given = np.asarray(values)
        array = _aligned(*given.shape[:-1], self._columns)
        array[..., : given.shape[-1]] = given
        array[..., given.shape[-1] :] = given[..., -1:]
        return array

    def _signal(self, values: Array) -> Array:
        columns = np.atleast_3d(values)
        return columns if self._count is None else self._spread(columns)

    def advance(
        self, drive: Drive, first: int, last: int, stride: int = 1, workers: int | None = None
    ) -> Motion:
        """Go from step `first` of the drive to `last`, recording both and each `stride`-th."""
        size = self.tail.size
        if drive.values.shape[1] != size:
            raise InputError(f"the drive has {drive.values.shape[1]} joints, the tail {size}")
        check_size(last - first, stride, size * self._columns)
        samples = np.minimum(np.arange(first, last + stride, stride), last)
        record = (
            *(_aligned(len(samples), size, self._columns) for _ in range(3)),
            _aligned(len(samples) if self.branch else 0, 4, self._columns),
        )
        values = self._signal(drive.values)
        slopes = values if drive.rates is None else self._signal(drive.rates)
        pull = (
            self.branch.pull(np.arange(first, last, dtype=float) * self.step)
            if self.branch
            else None
        )
        shared = (
            (first, last, stride),
            self.tail.links.view(np.ndarray),
            self._settings(drive),
            drive.times,
            np.empty((0, 2)) if pull is None else pull,
            (values, slopes, self._strength, self._friction),
            (self.angles, self.rates, self._shear, self._branch),
            record,
        )

        def run(blocks: tuple[int, int]) -> None:
            scratch = _aligned(size, kernel.SCRATCH * self._width)
            kernel.advance((0,) * self._width, blocks, *shared, scratch)

        blocks, work = self._columns // self._width, self._columns * size * (last - first)
        threads = max(1, min(workers or core_count(), blocks, work // _WORK_PER_THREAD))
        jobs = threads * math.ceil(blocks / threads / _BLOCKS_PER_JOB)
        edges = [blocks * job // jobs for job in range(jobs + 1)]
        list(map_jobs(run, itertools.pairwise(edges), workers=threads, threads=True))
        return self._motion(samples * self.step, record)

    def _settings(self, drive: Drive) -> kernel.Settings:
        tail, branch = self.tail, self.branch
        return kernel.Settings(
            full=self.model == "full",
            servo=drive.rates is not None,
            step=self.step,
            mount_angle=tail.mount_angle,
            gravity=tail.plane_gravity,
            torque_share=drive.torque_share,
            touch_distance=branch.radius + tail.link_radius if branch else 0.0,
            contact_stiffness=tail.contact_stiffness,
            contact_damping=tail.contact_damping,
            branch_mass=MASS,
            branch_drag=DRAG,
            free_from=round(min(branch.freed_at / self.step, 2.0**62)) if branch else 0,
        )

    def _motion(self, times: Array, record: tuple[Array, ...]) -> Motion:
        wanted = 0 if self._count is None else slice(self._count)
        angles, rates, torques, branch = (array[..., wanted] for array in record)
        if not self.branch:
            return Motion(self.tail, self.step, times, angles, rates, torques)
        place, velocity = branch[:, 0] + 1j * branch[:, 1], branch[:, 2] + 1j * branch[:, 3]
        return Motion(self.tail, self.step, times, angles, rates, torques, place, velocity)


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
    model: Model = "full",
    period: float | None = None,
    workers: int | None = None,
) -> Motion:
    """Move a tail from `angles` and `rates`, or else from hanging at rest.

    A batch of drives runs on `workers` cores (all by default) and marks in `Motion.diverged` the
    rollouts that diverged; a single one raises InfeasibleError. A sample is kept every `period`
    seconds, or at every step. The duration is rounded to a whole number of steps.
    """
    steps = round(checked("duration", duration, "s", at_least=0, at_most=MAX_DURATION) / tail.step)
    stride = round(checked("period", period or tail.step, "s", above=0) / tail.step)
    count = drive.values.shape[2] if drive.values.ndim == 3 else None
    rollouts = Rollouts(
        tail,
        tail.hanging if angles is None else tail.per_joint("angles", angles),
        np.zeros(tail.size) if rates is None else tail.per_joint("rates", rates),
        model=model,
        count=count,
    )
    motion = rollouts.advance(drive, 0, steps, max(1, min(stride, steps)), workers)
    return motion if count else motion.require_stable()
