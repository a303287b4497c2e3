"""A simulated board that takes commands as time goes by."""

import numpy as np

from swinglab.arrays import Array
from swinglab.errors import InputError
from swinglab.snakeboard.contract import Command, Reading
from swinglab.snakeboard.control.lead_in import lead_in, with_past
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import OVERSPEED, State
from swinglab.snakeboard.model.joint_signal import JointSignal
from swinglab.snakeboard.planning.shaping import CENTRED, TICK, between_knots
from swinglab.snakeboard.settings import SimulatorParameters
from swinglab.snakeboard.simulation import engine
from swinglab.snakeboard.simulation.mujoco_engine import MujocoEngine
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.simulation.sensors import Sensors
from swinglab.snakeboard.simulation.servos import ServoEngine
from swinglab.snakeboard.simulation.world.crowd import Crowd
from swinglab.snakeboard.simulation.world.world import World
from swinglab.trajectory import Trajectory

_SLACK = (1.01, OVERSPEED)
"""The simulated joints follow up to these multiples of the angle and rate limits."""
_CATCH_UP_TIMES = TICK * 1.3 ** np.arange(15)


class Plant:
    """The simulated board, whose joints follow their trajectory and hold at its end.

    Attributes:
        world: What truly surrounds it. `floor` is the map that its lidar and its people meet.
    """

    def __init__(self, parameters: SimulatorParameters, floor: Map | None = None) -> None:
        self.world = World(parameters, floor)
        self._parameters = parameters
        self._engine = _engine(parameters)
        self._sensors = Sensors(parameters)
        self.time = 0.0
        self.reset()

    def reset(self, state: State | None = None) -> None:
        """Go to `state`, or back to the initial one, with the joints centred. Time runs on."""
        state = State(*(state or self._parameters.initial)).checked("initial")
        self.world.place(self.time, state)
        self.playing = Trajectory.holding(np.zeros(3))
        """What the servos are told, in their own angles."""
        self._motion = JointSignal.of(self._as_acted_on(self.playing), self._parameters.noise)
        self._engine.place(state, self._motion, self.time)
        self._sensors.reset()
        self._play(np.array([self.time]))

    def _as_acted_on(self, told: Trajectory) -> Trajectory:
        """The joints' true targets, which have the servos' delay and the steering's zeros."""
        delay, zeros = self._parameters.servo.dead_time, self._parameters.offsets.zeros
        return Trajectory(told.times + delay, told.positions + zeros, told.velocities)

    def command(self, command: Command) -> float:
        """Play a trajectory from the present angles on, or refuse it and carry on as before.

        Only a first point that is still to come is led in to. Otherwise the command jumps onto the
        trajectory, and the joints catch up as fast as they may. Returns that jump (rad).
        """
        trajectory = command.trajectory
        trajectory.require_rest_at_end()
        if not command.stamped:
            trajectory = trajectory.shifted(self.time)
        times, parameters = between_knots(trajectory), self._parameters
        asked = trajectory.sample(times), trajectory.sample(times, 1)
        if excess := parameters.limits.excess(*asked, slack=_SLACK):
            raise InputError(excess)
        state, jump = (self.playing.sample(self.time), self.playing.sample(self.time, 1)), 0.0
        if trajectory.times[0] <= self.time:
            jump = float(np.abs(trajectory.sample(self.time) - state[0]).max())
        if jump > CENTRED:
            trajectory = _with_knots(trajectory, self.time + _CATCH_UP_TIMES)
        entered = lead_in(trajectory, self.time, *state, parameters.limits, parameters.board)
        self.playing, targets = entered, self._as_acted_on(entered)
        if parameters.servo.dead_time:
            targets = with_past(self._motion.trajectory, targets)
        self._motion = JointSignal(targets, self._motion.waves)
        return jump

    def advance(self, seconds: float) -> None:
        """Let this long pass under the last command."""
        if seconds > 1e-6:
            self._play(np.array([self.time, self.time + seconds]))

    def ride(self, times: Array) -> Ride:
        """Advance to the last of `times`, which start now, and keep a row for each."""
        truth = self._play(times)
        x, y, theta, v = truth[:, :4].T
        joints = truth[:, engine.ANGLES], truth[:, engine.RATES]
        loads = truth[:, engine.TORQUES][:, 2], truth[:, engine.GRIP]
        return Ride(self._parameters.board, times, x, y, theta, v, *joints, *loads)

    def _play(self, times: Array) -> Array:
        truth = self._engine.play(self._motion, times)
        self._sensors.witness(times, truth)
        self.world.witness(times, truth)
        self.time, self._truth = float(times[-1]), truth[-1]
        return truth

    @property
    def state(self) -> State:
        """The truth, which no controller may see."""
        return State(*self._truth[:4].tolist())

    @property
    def crowd(self) -> Crowd:
        """The true people, whom no controller may see either."""
        return self.world.crowd

    def loads(self) -> tuple[Array, float]:
        """Each motor's torque now, and the grip that the wheels need."""
        return self._truth[engine.TORQUES], float(self._truth[engine.GRIP])

    def read(self) -> Reading:
        """What the sensors say now."""
        return self._sensors.read(self.time, self._truth)._replace(scan=self.world.scan(self.time))


def _with_knots(trajectory: Trajectory, wanted: Array) -> Trajectory:
    """The same motion, with more knots where it has none nearby."""
    apart = np.abs(wanted[:, None] - trajectory.times).min(axis=1) > TICK / 2
    times = np.union1d(trajectory.times, wanted[apart & (wanted < trajectory.end)])
    return Trajectory(times, trajectory.sample(times), trajectory.sample(times, 1))


def _engine(parameters: SimulatorParameters) -> engine.Engine:
    board, ground, servo = parameters.board, parameters.ground, parameters.servo
    if parameters.plant == "mujoco":
        return MujocoEngine(board, ground, servo)
    if not (servo.lag or servo.torque or servo.platform_torque or servo.geared or servo.play):
        return engine.ExactEngine(board, ground)
    return ServoEngine(board, ground, servo)
