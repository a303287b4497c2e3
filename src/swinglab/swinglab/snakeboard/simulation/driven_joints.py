"""The simulated board as the servos on an emulated bus drive it."""

import numpy as np

from swinglab.arrays import Array
from swinglab.servos.dynamixel.control_table import dynamixel_model
from swinglab.servos.presets import geared_servo
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation.engine import SHAFT_ANGLES, SHAFT_RATES
from swinglab.snakeboard.simulation.mujoco_engine import MujocoEngine
from swinglab.snakeboard.simulation.servos import STEP, ServoEngine
from swinglab.trajectory import Trajectory


class DrivenBoard:
    """The `DrivenJoints` of a board on the floor, which starts with its servos centred."""

    def __init__(self, settings: SimulatorParameters) -> None:
        self._servo = servo = settings.servo
        self.model = dynamixel_model("servo.model", servo.model)
        self.motor = geared_servo(servo.model, servo.voltage, servo.gain)
        self.delay = servo.dead_time
        self._zeros, self._time, self._owed = np.array(settings.offsets.zeros), 0.0, 0.0
        self._angles = self._rates = np.zeros(3)
        engine = MujocoEngine if settings.plant == "mujoco" else ServoEngine
        self._engine = engine(settings.board, settings.ground, servo)
        start = State(*settings.initial).checked("initial")
        self._engine.place(start, JointSignal(Trajectory.holding(self._zeros)), 0.0)

    def read(self) -> tuple[Array, Array]:
        return self._angles, self._rates

    def advance(self, seconds: float, targets: Array, gains: Array, powered: Array) -> None:
        self._owed += seconds
        if not (span := STEP * int(self._owed / STEP + 1e-6)):
            return
        servos = self._engine.servos
        servos.gains, servos.torques = gains, np.where(powered, self._servo.torques, 0.0)
        held = JointSignal(Trajectory.holding(targets + self._zeros))
        truth = self._engine.play(held, self._time + np.array([0, span]))[-1]
        self._time, self._owed = self._time + span, self._owed - span
        self._angles, self._rates = truth[SHAFT_ANGLES] - self._zeros, truth[SHAFT_RATES]
