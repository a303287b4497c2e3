"""Tails that move a step at a time, for a controller of your own."""

import math
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError, require_known
from swinglab.robots import EngineName
from swinglab.stepping import BaseStepper
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Scene
from swinglab.tail.model.tail import Tail
from swinglab.tail.settings import Errors
from swinglab.tail.simulation.engine import Engine, make_engine
from swinglab.tail.simulation.motion import BASE_NAMES, OBSTACLE_NAMES
from swinglab.tail.simulation.rollout import Rollouts, Variation, step_size

Control = Literal["torques", "targets"]

_ERRORS = ("mass", "damping", "torque", "payload")
_TENDON_ERRORS = ("springs", "tendon_friction")
_OUT_OF_PLANE = ("z", "vz", "wx", "wy", "qx", "qy")


class Stepper(BaseStepper):
    """A tail, or a batch of them, that moves a step at a time. It starts hanging.

    The state is the joints' angles (rad) and then their rates (rad/s). A scene adds its body and
    its obstacles as a `Motion` has them, the stretch of our own contacts' friction (N), and the
    `time` if anything is ever let go, which a batch must share. The action is held for the step.
    The push is a force on the tip (N). `vary` takes `tail.friction`, and the simulator's
    `errors.mass`, `errors.damping`, `errors.torque` and `errors.payload`.

    With tendons, an action ends with each winch's tension (N) or target (rad). The state also has
    the tension in each span of each cable (N), and `vary` also takes `errors.springs` and
    `errors.tendon_friction`. `tail.cables.measured_angles` gives the winches' angles.

    Args:
        tail: The tail.
        scene: What stands around it, and the body that it carries.
        control: Whether an action is the motors' "torques" (N m) or their servos' "targets" (rad).
        period: The length of a step (s). The tail's own `step` is shortened to divide it.
        count: How many tails, or None for a single one. A batch runs on one core.
        engine: "builtin" or "mujoco".

    Attributes:
        state_names: The name of each number in a state.
        action_names: Likewise in an action.
        push_names: Likewise in a push.
    """

    def __init__(
        self,
        tail: Tail = Tail(),
        scene: Scene = Scene(),
        control: Control = "torques",
        *,
        period: float = 0.02,
        count: int | None = None,
        engine: EngineName = "builtin",
    ) -> None:
        super().__init__(tail, scene, control, period=period, count=count, engine=engine)
        require_known("control", control, get_args(Control))
        parts = self.period / step_size(tail, scene)
        self._steps = math.ceil(parts - 1e-9)
        self._tail = tail.updated({"step": tail.step * round(parts / self._steps, 12)})
        self._scene, self._servo = scene, control == "targets"
        self._timed = bool(scene.body_mass) or any(each.mass for each in scene.obstacles)
        self._batch = Rollouts(
            self._tail, tail.hanging, np.zeros(tail.dof), scene=scene, count=self.count, workers=1
        )
        self._engines: dict[int, Engine] = {}
        self.action_names = tail.input_names
        self.push_names = ("force_x", "force_y", "force_z")[: tail.axes + 1]
        names = self._row_names()
        self._kept = np.flatnonzero([bool(name) for name in names])
        self._blank = self._batch.save()[: len(names)]
        self.state_names = (*filter(None, names), *["time"] * self._timed)
        self._start = np.append(self._blank[self._kept, 0], [0.0] * self._timed)
        self._errors = (*_ERRORS, *_TENDON_ERRORS) if tail.tendons.count else _ERRORS
        self._specs = {f"errors.{name}": Errors.specs()[name] for name in self._errors}
        self._specs["tail.friction"] = Tail.specs()["friction"]
        self._begin(dict.fromkeys(self._specs, 0.0) | {"tail.friction": tail.friction})

    def _row_names(self) -> list[str]:
        """For each row of an engine's state; empty for one that this tail or scene cannot use."""
        tail, scene, joints = self._tail, self._scene, self._tail.joint_names

        def named(owner: str, parts: Sequence[str], present: bool = True) -> list[str]:
            used = (present and (tail.spatial or part not in _OUT_OF_PLANE) for part in parts)
            return [f"{owner}_{part}" * each for part, each in zip(parts, used, strict=True)]

        names = [*joints, *(f"{joint}_rate" for joint in joints)]
        names += named("body", BASE_NAMES, bool(scene.body_mass))
        numbers = range(1, len(scene.obstacles) + 1)
        for number in numbers:
            names += named(f"obstacle_{number}", OBSTACLE_NAMES)
        for number in numbers if self._engine == "builtin" else ():
            for link in range(1, tail.size + 1):
                names += named(f"obstacle_{number}_link_{link}_friction", "xyz")
        for number, end in enumerate(tail.tendons.ends, 1):
            names += [f"tendon_{number}_span_{span}_tension" for span in range(1, end + 1)]
        return names

    def _tune(self, rows: Sequence[int]) -> None:
        errors = {name: self._values[f"errors.{name}"] for name in self._errors}
        friction = self._values["tail.friction"]
        if self._engine == "builtin":
            variation = Variation(
                strength=1 + errors["torque"],
                mass=1 + errors["mass"],
                damping=1 + errors["damping"],
                payload=errors["payload"],
                springs=1 + errors.get("springs", 0.0),
                tendon_friction=errors.get("tendon_friction", 0.0),
            )
            self._batch.vary(variation, friction)
            return
        for row in rows:
            own = Errors().updated({name: values[row] for name, values in errors.items()})
            tail = own.applied_to(self._tail).updated({"friction": friction[row]})
            rest = tail.hanging, np.zeros(tail.dof)
            self._engines[row] = make_engine("mujoco", tail, self._scene, *rest)

    def _check(self, states: Array) -> None:
        if self._timed and (np.ptp(states[:, -1]) or states[0, -1] < 0):
            raise InputError("time must be 0 or more, and the same for the whole batch")

    def _advance(self, states: Array, actions: Array, pushes: Array) -> Array:
        whole, forces = self._blank.copy(), np.zeros((3, self._rows))
        whole[self._kept] = states[:, : len(self._kept)].T
        forces[: len(self.push_names)] = pushes.T
        step = self._batch.step
        taken = round(states[0, -1] / step) if self._timed else 0
        if self._engines:
            if not self._servo:  # the servos' gains have this error already
                actions = actions * (1 + self._values["errors.torque"][:, None])
            for row, engine in self._engines.items():
                state = whole[:, [row]]
                whole[:, [row]] = self._run(engine, state, taken, actions[row], forces[:, row])
        else:
            whole = self._run(self._batch, whole, taken, actions.T, forces)
        after = np.full_like(states, (taken + self._steps) * step)
        after[:, : len(self._kept)] = whole[self._kept].T
        return after

    def _run(self, engine: Engine, state: Array, taken: int, action: Array, force: Array) -> Array:
        engine.load(state, taken)
        engine.push(force)
        drive = Drive(np.zeros(1), action[None], 0 * action[None] if self._servo else None)
        engine.advance(drive, self._steps, self._steps).require_stable()
        return engine.save()
