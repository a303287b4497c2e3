"""A simulated tail that takes commands as they come, and judges the first against its task."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InfeasibleError, InputError
from swinglab.parameters import checked
from swinglab.tail.control.sensing import in_all_columns, narrowed, readings, widened
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.equations import checked_model
from swinglab.tail.model.scene import Obstacle, Scene
from swinglab.tail.planning.grips import Grip
from swinglab.tail.planning.handling.staging import is_among, left_behind, same_thing, staged
from swinglab.tail.planning.handling.tasks import Carry, Handling
from swinglab.tail.planning.tasks import Pose, Task
from swinglab.tail.planning.verdict import Verdict
from swinglab.tail.settings import SimulatorParameters
from swinglab.tail.simulation.camera import Frames, Sighting
from swinglab.tail.simulation.engine import Engine, make_engine
from swinglab.tail.simulation.motion import BASE_NAMES, Motion
from swinglab.trajectory import Trajectory

_LONGEST_PUSH = 60.0
_AFTERMATH = 1.0
"""Seconds after a task in which its controller may still be measuring how it ended."""


class Torques(NamedTuple):
    """Each row of `values` (N m) is applied until the next one's time. The last marks the end."""

    times: Array
    values: Array


class Plant:
    """The simulated tail, whose servos hold the tail hanging until the first command.

    `tail` is the true tail, and `latest` is its last stretch of motion. `verdict` is None until the
    task's time has run out, and again after a reset or a new scene. While it is `stopped`, no
    command starts that time. `winch_zeros` are the winches' true angles where they read 0 (rad).
    """

    latest: Motion
    _engine: Engine

    def __init__(self, settings: SimulatorParameters, winch_zeros: Array | float = 0.0) -> None:
        self._settings, self.tail = settings, settings.errors.applied_to(settings.tail)
        self._zeros = np.zeros(self.tail.inputs)
        self._zeros[self.tail.dof :] = winch_zeros
        self._random = np.random.default_rng(settings.seed)
        self._frames = Frames(settings.camera, self.tail.length, settings.seed)
        self._placed: tuple[Task | None, Scene] = None, Scene()
        self.time, self.stopped = 0.0, False
        self.reset()

    def reset(self) -> None:
        """Hang the tail at rest, and put the scene back. One that is in the way is taken away."""
        hanging = self.tail.hanging
        self.task, self.scene = self._placed
        try:
            self.scene.require_fit(self.tail, hanging)
        except InfeasibleError:
            self.task, self.scene = self._placed = None, Scene()
        self._events: list[tuple[float, Callable[[], None]]] = []
        self._force, self._push_ends, self._torques_end = np.zeros(3), math.inf, math.inf
        targets = self.tail.holding_targets(hanging) + self._zeros
        self._drive = Drive.following(Trajectory.holding(targets))
        self._since = self._origin = self.time  # when the drive, and the engine's time, began
        self._has_moved = False
        self._stage(self.scene.waiting, hanging, np.zeros(self.tail.dof))

    def set_scene(self, task: Task | None, obstacles: tuple[Obstacle, ...] = ()) -> None:
        """Replace all that stands around the tail. The task's time starts with the next command."""
        if isinstance(task, Handling):
            task, obstacles = staged(task, self.tail, self.angles, obstacles)
        self._set(task, (task.scene if task else Scene()).with_obstacles(obstacles))
        self._placed = self.task, self.scene

    def set_task(self, task: Task, obstacles: tuple[Obstacle, ...] = ()) -> None:
        """Judge the next command against a task, and leave each thing where it is now.

        The task's own branch, and these obstacles, are added unless they are there already.
        """
        if self.latest.base is not None:
            raise InfeasibleError("the body hangs by the tail, so no task can follow until a reset")
        present, placed = self.things, self._placed[1].obstacles
        things = (
            *present,
            *(each for each in obstacles if not is_among(each, (*present, *placed))),
        )
        is_there = same_thing(task.branch, things)
        if is_there and isinstance(task, Grip | Carry):
            task = task.updated({"target": is_there.position, "radius": is_there.radius})
        if is_there and is_there.mass and isinstance(task, Carry):
            task = replace(task, object_mass=is_there.mass, rim=is_there.rim or task.rim)
        task, others = staged(task, self.tail, self.angles, things)
        self._set(task, task.scene.with_obstacles(others))
        new = tuple(each for each in others if each not in present)
        if task.branch and not same_thing(task.branch, things):  # A reset puts it back too.
            self._placed = task, task.scene.with_obstacles((*placed, *new))
        elif new:
            self._placed = self._placed[0], self._placed[1].with_obstacles(new)

    @property
    def things(self) -> tuple[Obstacle, ...]:
        """All that stands around the tail, where it is now."""
        return left_behind(self.latest)

    def _set(self, task: Task | None, scene: Scene) -> None:
        scene.require_fit(self.tail, self.angles)
        checked_model(self._settings.model, self.tail, scene.body_mass > 0)
        if isinstance(task, Pose):
            self.tail.per_joint("angles", task.angles)
        self.task, self.scene, self._origin = task, scene, self._simulated
        self._stage(scene.waiting, self.angles, self.rates)

    def _stage(self, scene: Scene, angles: Array, rates: Array, moved: bool = False) -> None:
        """With `moved`, the free things go on from where they have got to."""
        settings, spans = self._settings, sum(self.tail.tendons.ends)
        before = self._engine.save() if spans and self._has_moved else None
        self._engine = make_engine(settings.plant, self.tail, scene, angles, rates, settings.model)
        if moved and (things := self.latest.obstacles) is not None:
            state = self._engine.save()
            state[2 * self.tail.dof + len(BASE_NAMES) :][: things[-1].size, 0] = things[-1].ravel()
            self._engine.load(state, 0)
        if before is not None:  # The guides' friction holds the cables as they were.
            state = self._engine.save()
            state[-spans:] = before[-spans:]
            self._engine.load(state, 0)
        self._engine.push(self._force)
        self._begun, self._begins, self._called_off = False, math.inf, False
        self.verdict: Verdict | None = None
        self._pieces: list[Motion] = []
        self.latest = self._engine.advance(self._drive, 0, since=self._since - self._origin)

    @property
    def _simulated(self) -> float:
        return self._origin + self._engine.taken * self._engine.step

    @property
    def age(self) -> float:
        """How long ago the last step ended, which is less than a step."""
        return max(0.0, self.time - self._simulated)

    @property
    def angles(self) -> Array:
        return self.latest.angles[-1]

    @property
    def rates(self) -> Array:
        return self.latest.rates[-1]

    def read(self) -> tuple[Array, Array]:
        """The driven columns' angles and rates `age` ago, with the sensors' noise and steps."""
        errors, driven = self._settings.errors, self.tail.driven
        a, b = self._random.standard_normal((2, len(driven)))
        angles = (
            readings(self.latest, slice(-1, None))[0] - self._zeros[driven] + errors.angle_noise * a
        )
        if count := self.tail.encoder_step:
            angles = count * np.rint(angles / count)
        return angles, self._state[1][driven] + errors.rate_noise * b

    @property
    def _state(self) -> tuple[Array, Array]:
        """The true angles and rates of all the columns. A winch's rate is a recent mean."""
        if (winches := self.latest.winches) is None:
            return self.angles, self.rates
        times = self.latest.times
        rates = (winches[-1] - winches[0]) / (times[-1] - times[0] or 1.0)
        return np.append(self.angles, winches[-1]), np.append(self.rates, rates)

    @property
    def efforts(self) -> Array:
        """The torques of the driven columns' motors (N m)."""
        tensions = np.zeros(0) if self.latest.tensions is None else self.latest.tensions[-1]
        torques = np.append(self.latest.torques[-1], tensions * self.tail.tendons.spool_radius)
        return np.asarray(torques[self.tail.driven])

    def sightings(self) -> list[Sighting]:
        """The camera's sightings of the tip that have arrived since the last call."""
        return self._frames.arrived(self.time)

    @property
    def playing(self) -> Trajectory:
        """The driven columns' targets, timed from now; or their angles, under torques."""
        if (targets := self._drive.trajectory) is None:
            targets = Trajectory.holding(self._state[0])
        else:
            targets = targets.shifted(self._since - self._simulated)
        return narrowed(self.tail, replace(targets, positions=targets.positions - self._zeros))

    def command(self, command: Trajectory | Torques, lead: float = 0.0) -> None:
        """Track servo targets or apply torques, and then hold still. Times count from now.

        If this is the task's first command, the task's time starts after `lead` seconds. It has
        the driven columns, or else all the columns of a `Drive` in that class's units.
        """
        delay = self.tail.servo_delay + self._settings.errors.delay
        if isinstance(command, Torques):
            start = partial(self._play, self._torque_drive(*command))
        else:
            command = widened(self.tail, command)
            command = replace(command, positions=command.positions + self._zeros)
            command.require_rest_at_end()
            command.entered(0, *self._state)  # which refuses one that is over
            start = partial(self._follow, command, self.time + delay)
        if not (self._begun or self.stopped) and self._begins == math.inf:
            self._begins = self._simulated + lead
        self._events.append((self._simulated + delay, start))
        self._do_what_is_due()

    def call_off(self) -> None:
        """Give no verdict on what is under way. Unless something was let go, it can be redone."""
        scene, elapsed = self.scene, self._simulated - self._origin
        releases = [each.freed_at for each in scene.obstacles if each.mass]
        releases += [scene.released_at] * bool(scene.body_mass)
        if self._begun and elapsed >= min(releases, default=math.inf):
            self._called_off = True
        elif self.task and not self.verdict:
            self._origin = self._simulated
            self._stage(scene.waiting, self.angles, self.rates, moved=True)

    def _follow(self, trajectory: Trajectory, now: float) -> None:
        """Targets that lie ahead are joined to the present ones."""
        if trajectory.times[0] > 0:
            old, time = self._drive.trajectory, self._simulated - self._since
            present = (old.sample(time), old.sample(time, 1)) if old else self._state
            trajectory = trajectory.entered(0, *present)
        first = float(trajectory.times[0])
        self._play(Drive.following(trajectory.shifted(-first)), now + first if first else None)

    def _torque_drive(self, times: Array, torques: Array) -> Drive:
        if not (np.diff(times) > 0).all() or not times[-1] > 0:
            raise InputError("the times of effort points must increase, and end in the future")
        tail, past = self.tail, np.count_nonzero(times <= 0)
        if torques.shape[1] == len(tail.driven):
            levers = np.where(tail.driven < tail.dof, 1.0, tail.tendons.spool_radius)
            torques = in_all_columns(tail, torques / levers)
        present = torques[past - 1] if past else np.zeros(tail.inputs)
        return Drive(np.append(0, times[past:]), np.vstack((present, torques[past:])))

    def push(self, force: Array, seconds: float) -> None:
        """Push the tip with a force (x, y, z), in place of any earlier push."""
        checked("duration", seconds, "s", above=0, at_most=_LONGEST_PUSH)
        checked("force", np.abs(force).max(), "N", at_most=1e6)
        if force[2] and not self.tail.spatial:
            raise InputError("a planar tail cannot be pushed along z")
        self._force, self._push_ends = force, self._simulated + seconds
        self._engine.push(force)

    def _play(self, drive: Drive, since: float | None = None) -> None:
        self._drive, self._since = drive, self._simulated if since is None else since
        self._torques_end = self._since + drive.times[-1] if drive.rates is None else math.inf

    def _steps_until(self, time: float) -> float:
        return float(np.rint((time - self._simulated) / self._engine.step))

    def _do_what_is_due(self) -> None:
        if self._steps_until(self._begins) <= 0:
            self._origin = self._simulated
            self._stage(self.scene, self.angles, self.rates, moved=True)
            self._begun = True
        while self._events and self._steps_until(self._events[0][0]) <= 0:
            self._events.pop(0)[1]()
        if self._steps_until(self._torques_end) <= 0:
            self._play(Drive.following(Trajectory.holding(self.tail.holding_targets(self.angles))))
        if self._steps_until(self._push_ends) <= 0:
            self._force, self._push_ends = np.zeros(3), math.inf
            self._engine.push(self._force)

    def advance(self, seconds: float) -> None:
        """Let this long pass, and judge the task if its time runs out meanwhile."""
        self.time += max(seconds, 0.0)
        while (steps := math.floor(self.age / self._engine.step + 1e-6)) > 0:
            judging = self.task if self._begun else None
            left = self._steps_until(self._origin + judging.duration) if judging else 0
            due = min(self._begins, self._torques_end, self._push_ends)
            due = min([due, *(time for time, _ in self._events[:1])])
            steps = int(min(steps, left if left > 0 else math.inf, max(1, self._steps_until(due))))
            self._run(steps, self.task if left > 0 else None)
            if self.task and steps == left:
                motion, self._pieces = Motion.joined(self._pieces), []
                self.verdict = None if self._called_off else self.task.judge(motion)
            self._do_what_is_due()
        if self.tail.tendons.count:
            self._frames.expose(self._simulated, self.tail.places(self.angles)[-1])

    def _run(self, steps: int, judged: Task | None) -> None:
        """While a task is being judged, the motors have only its share of their torque."""
        drive, since = self._drive, self._since - self._origin
        if judged and judged.torque_share < drive.torque_share:
            drive = replace(drive, torque_share=judged.torque_share)
        stride = 1 if judged else steps
        self.latest = self._engine.advance(drive, steps, stride, since).require_stable()
        self._has_moved = True
        if judged:
            self._pieces.append(self.latest)

    @property
    def fallen(self) -> bool:
        """Whether the body has dropped far out of the scene, and its task is well over."""
        end = self._origin + (self.task.duration if self.task else 0.0) + _AFTERMATH
        if self.latest.base is None or self._simulated < end:
            return False
        return math.hypot(*self.latest.base[-1, :3]) > 5 * self.tail.length
