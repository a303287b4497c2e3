"""The simulated tail as the servos on an emulated bus drive it."""

import math
from dataclasses import replace

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.servos.dynamixel.control_table import dynamixel_model
from swinglab.servos.presets import geared_servo
from swinglab.tail.model.drive import Drive
from swinglab.tail.model.scene import Scene
from swinglab.tail.settings import SimulatorParameters
from swinglab.tail.simulation.engine import Engine, make_engine


class DrivenTail:
    """The `DrivenJoints` of a tail that starts hanging at rest, with its hidden errors."""

    def __init__(self, settings: SimulatorParameters) -> None:
        stated = settings.tail
        if stated.tendons.count:
            raise InputError("the tail has tendons, but only servos at its joints can be emulated")
        self.model = dynamixel_model("tail.servo", stated.servo)
        self.motor = geared_servo(stated.servo, stated.servo_voltage, stated.servo_gain)
        if stated.spatial:
            raise InputError("tail.axes is 2, but only a planar tail can be emulated")
        self._settings, self._tail = settings, settings.errors.applied_to(stated)
        self.delay = stated.servo_delay + settings.errors.delay
        self._random = np.random.default_rng(settings.seed)
        self._angles, self._rates = self._tail.hanging, np.zeros(stated.dof)
        self._owed = 0.0
        self._motors = np.zeros((2, stated.dof))
        self._engine = self._make_engine()

    def read(self) -> tuple[Array, Array]:
        errors, (a, b) = self._settings.errors, self._random.standard_normal((2, self._tail.dof))
        return self._angles + errors.angle_noise * a, self._rates + errors.rate_noise * b

    def advance(self, seconds: float, targets: Array, gains: Array, powered: Array) -> None:
        self._owed += seconds
        if not (steps := math.floor(self._owed / self._engine.step + 1e-6)):
            return
        if not np.array_equal((gains, powered), self._motors):
            self._motors = np.array((gains, powered))
            self._engine = self._make_engine()
        self._owed -= steps * self._engine.step
        drive = Drive(np.zeros(1), targets[None], np.zeros((1, len(targets))))
        motion = self._engine.advance(drive, steps, steps).require_stable()
        self._angles, self._rates = motion.angles[-1], motion.rates[-1]

    def _make_engine(self) -> Engine:
        """No current flows in a motor that is off, so only its gears hold it back."""
        settings, links, (gains, powered) = self._settings, self._tail.links, self._motors
        tail = replace(
            self._tail,
            stiffnesses=tuple(gains * links.kp),
            back_emfs=tuple(powered * links.back_emf),
        )
        return make_engine(settings.plant, tail, Scene(), self._angles, self._rates, settings.model)
