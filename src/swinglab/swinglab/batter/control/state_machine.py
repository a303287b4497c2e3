"""The states of a shot, and every rule about when the motors may have current."""

import enum
import math

from swinglab.batter.contract import (
    BEAM_TIMEOUT,
    MAX_SHOT_ID,
    Drive,
    Reading,
    RigStatus,
    Swing,
    SwingPhase,
)
from swinglab.batter.control.hold import JOINT_FILTER, Gains, HoldController, JointFilter, Setpoint
from swinglab.batter.control.setpoints import Approach, FrequencySweep, Profile
from swinglab.batter.model.constants import Constants
from swinglab.batter.model.rig import JOINTS, Pair
from swinglab.batter.planning.plan import Plan
from swinglab.batter.settings import Ability, BatterParameters, Trigger
from swinglab.errors import InfeasibleError

Command = tuple[Drive, Swing | None]

_NO_BALL = (
    "the beam saw no ball pass, so the swing was called off: load one, keep the beam clear, and "
    "check its wires"
)
_MAX_ANGLE = 1000.0
_SAME_STAMP = 1e-7
_MAX_REPEATS = 100
"""This many readings in a row with one stamp are stale data."""


class State(enum.Enum):
    """The state of the batter's controller. The arm has no power in IDLE, DONE and FAULT.

    Attributes:
        IDLE: Waiting for a request.
        SET_START_ANGLE: Moving to the start pose.
        WAITING_FOR_DROP: Holding that pose until `fire`.
        WAITING_FOR_POS: Settling before the drop.
        BATTING: Dropping the ball and swinging.
        DONE: The swing or the sweep is over.
        FAULT: Stopped by a fault, until `clear_fault`.
        SWEEPING: Rocking the joints, to identify them.
    """

    IDLE = enum.auto()
    SET_START_ANGLE = enum.auto()
    WAITING_FOR_DROP = enum.auto()
    WAITING_FOR_POS = enum.auto()
    BATTING = enum.auto()
    DONE = enum.auto()
    FAULT = enum.auto()
    SWEEPING = enum.auto()


_AT_REST = (State.IDLE, State.DONE)
UNPOWERED = (*_AT_REST, State.FAULT)


class StateMachine:
    """Answers each reading with a command. A request that it refuses raises and changes nothing.

    `message` is the cause of a fault. `model` and `gains` take effect at the next move.
    `wants_disarming` says that the rig is still armed, though nobody came to fire its held pose.
    """

    def __init__(self, parameters: BatterParameters, model: Constants, gains: Gains) -> None:
        self.state, self.message = State.IDLE, ""
        self.model, self.gains = model, gains
        self.rig_status = RigStatus()
        self.plan: Plan | None = None
        self.wants_disarming = False
        self._parameters = parameters
        self._joints = JointFilter(Reading(0.0, (0.0, 0.0)))
        self._problem = "no joint data has arrived"
        self._has_data = False
        self._repeats = 0
        self._period = 0.0
        self._entered = self._last_fast = self._last_astray = self._last_near = -math.inf
        self._controller = HoldController(model, gains, parameters.hold.current_share)
        self._goal: Pair = (0.0, 0.0)
        self._move: Profile | None = None
        self._move_start = 0.0
        self._swing = Swing(0, 0.0, (1, 1), (0.0, 0.0), 0.0)
        self.swing_timing: Trigger = "computer"

    @property
    def now(self) -> float:
        """The newest reading's stamp."""
        return self._joints.stamp

    @property
    def angles(self) -> Pair:
        """The joints' angles with the noise smoothed away, good while the arm is still."""
        return self._joints.smoothed[0], self._joints.smoothed[1]

    def ability(self, power: float) -> Ability:
        """The best that the rig can do for a swing of this power."""
        status, best = self.rig_status, Ability.best(self._parameters)
        if not (status.times_swings and (power == 1 or status.scales_swings)):
            return Ability("computer")
        timing = best.timing if status.has_beam else self._parameters.timing
        return Ability(timing, best.corrects and status.corrects_swings and status.scales_swings)

    def prepare(self, plan: Plan) -> None:
        """Go to the plan's pose."""
        self.require("prepare", State.SET_START_ANGLE, State.WAITING_FOR_DROP, *_AT_REST)
        self._power_up(State.SET_START_ANGLE, plan.stroke.pose)
        self.plan = plan

    def fire(self, plan: Plan) -> None:
        """Drop the ball once the arm has settled. `plan` must start from the pose being held."""
        self.require("fire", State.WAITING_FOR_DROP)
        if plan.stroke.pose != self._goal:
            raise InfeasibleError("cannot fire: the plan starts from another pose")
        self.plan = plan
        self._enter(State.WAITING_FOR_POS)

    def sweep(self) -> None:
        """Rock each joint at a range of frequencies."""
        self.require("sweep", *_AT_REST)
        self._power_up(State.SWEEPING, (0.0, 0.0))

    def stop(self) -> None:
        """Cut the power and close the gate. A fault stays latched."""
        if self.state is not State.FAULT:
            self._enter(State.IDLE)

    def fail(self, cause: str) -> None:
        """Latch a fault. The first cause is kept."""
        if self.state is not State.FAULT:
            self._enter(State.FAULT)
            self.message = cause

    def clear_fault(self) -> None:
        if self.state is State.FAULT:
            if cause := self._problem or self._rig_fault():
                raise InfeasibleError(f"cannot clear the fault: {cause}")
            self._enter(State.IDLE)

    def require(self, request: str, *states: State) -> None:
        """Refuse `request` outside `states`."""
        if self.state not in states:
            cause = f" ({self.message})" if self.message else ""
            raise InfeasibleError(f"cannot {request} in state {self.state.name}{cause}")

    def see_rig(self, status: RigStatus) -> None:
        self.rig_status = status
        self.wants_disarming &= status.armed
        if self.state not in UNPOWERED and (status.fault or not status.armed):
            self.fail(self._rig_fault() or "the rig was disarmed")

    def silent_for(self, seconds: float) -> None:
        """Tell the machine how long ago, by a steady clock, the last reading came."""
        if seconds > self._parameters.timeouts.reading:
            self._distrust(f"the joint data is stale: none for {seconds:.2f} s")

    def step(self, reading: Reading) -> Command:
        if not (math.isfinite(reading.stamp) and all(abs(a) < _MAX_ANGLE for a in reading.angles)):
            self._distrust("a joint reading is not finite, or is absurdly large")
            return Drive(reading.stamp if math.isfinite(reading.stamp) else self.now), None
        dt = self._take(reading)
        currents = (0.0, 0.0)
        if self.state not in (*UNPOWERED, State.BATTING):
            currents, dt = self._go(dt), 0.0
        if self.state is State.BATTING:
            return self._bat(reading, dt)
        return Drive(reading.stamp, (0.0, 0.0) if self.state in UNPOWERED else currents), None

    def _enter(self, state: State) -> None:
        self.state, self.message, self._entered = state, "", self.now

    def _rig_fault(self) -> str:
        return self.rig_status.fault and f"the rig reports: {self.rig_status.fault}"

    def _power_up(self, state: State, goal: Pair) -> None:
        if cause := self._problem or self._rig_fault():
            raise InfeasibleError(f"cannot move: {cause}")
        if not self.rig_status.armed:
            raise InfeasibleError("cannot move: the rig is not armed")
        share = self._parameters.hold.current_share
        self._controller = HoldController(self.model, self.gains, share)
        self._goal, self._move, self.wants_disarming = goal, None, False
        self._enter(state)

    def _distrust(self, problem: str) -> None:
        """Bad joint data is a fault under power. Otherwise it only keeps the power off."""
        self._problem, self._has_data = problem, False
        if self.state not in UNPOWERED:
            self.fail(problem)

    def _take(self, reading: Reading) -> float:
        """Check a reading and filter it. Returns the time since the last."""
        dt = reading.stamp - self.now
        self._repeats = self._repeats + 1 if 0 <= dt <= _SAME_STAMP else 0
        if self._repeats >= _MAX_REPEATS:
            self._distrust("the joint data is stale: its stamp stands still")
            return 0.0
        if self._has_data and not 0 <= dt <= self._parameters.timeouts.reading:
            self._distrust(f"the joint data is stale: its stamp jumped by {dt:.3f} s")
        if not self._has_data:
            self._joints, self._has_data, dt = JointFilter(reading), True, 0.0
            self._last_fast = -math.inf
        elif dt > _SAME_STAMP:
            self._joints.update(reading)
            self._period += 0.1 * (dt - self._period)
        noise = JOINT_FILTER.rate_noise * self._parameters.noise.encoder
        if max(map(abs, self._joints.rates)) > JOINT_FILTER.quiet_rate + noise:
            self._last_fast = self.now
        self._problem = self._parameters.rig.travel_violation(reading.angles)
        if self._problem:
            self.fail(self._problem)
        return dt

    def _go(self, dt: float) -> Pair:
        """Brake a swinging arm, take it to the goal and keep it there; move on when it is."""
        self._check_time()
        if self._move is None:
            if self.now - self._last_fast < JOINT_FILTER.quiet_time:
                return self._controller.brake(self._joints)
            start = self._joints.angles[0], self._joints.angles[1]
            self._begin(Approach(start, self._goal, self._parameters.hold.speed))
        assert self._move is not None
        setpoint = self._move.at(self.now - self._move_start)
        near = self._watch(setpoint)
        currents = self._controller.follow(setpoint, self._joints, dt)
        if self.now - self._move_start < self._move.duration:
            self._last_astray = self.now
        elif near:
            self._move_on()
        return currents

    def _begin(self, move: Profile) -> None:
        self._move = move
        self._move_start = self._last_near = self._last_astray = self.now

    def _check_time(self) -> None:
        limit = self._parameters.timeouts.pose
        since = max(
            self._entered, self._move_start + self._move.duration if self._move else -math.inf
        )
        if self.state is not State.WAITING_FOR_DROP and self.now - since > limit:
            task = "settle" if self.state is State.WAITING_FOR_POS else "reach its pose"
            self.fail(f"timed out: the arm did not {task} within {limit:g} s")
        idle = self._parameters.timeouts.idle
        is_left = self.state is State.WAITING_FOR_DROP and self.now - self._entered > idle
        if is_left and not self.rig_status.loads_itself:
            self.fail(f"timed out: no `fire` came within {idle:g} s, so the rig is being disarmed")
            self.wants_disarming = True

    def _watch(self, setpoint: Setpoint) -> bool:
        """Whether both joints are within the gate. Also notes settling, and stalls."""
        hold = self._parameters.hold
        errors = [abs(a - b) for a, b in zip(setpoint.angles, self._joints.angles, strict=True)]
        offsets = (abs(a - b) for a, b in zip(setpoint.angles, self._joints.smoothed, strict=True))
        if max(offsets) > hold.settle_angle:
            self._last_astray = self.now
        if max(errors) <= hold.gate:
            self._last_near = self.now
            return True
        if self.now - self._last_near > self._parameters.timeouts.stall:
            joint = JOINTS[errors.index(max(errors))]
            self.fail(f"stalled: the {joint} stays {max(errors):.2f} rad from where it should be")
        return False

    def _move_on(self) -> None:
        parameters = self._parameters
        if self.state is State.SET_START_ANGLE:
            self._enter(State.WAITING_FOR_DROP)
        elif self.state is State.WAITING_FOR_POS:
            if self.now - self._last_astray >= parameters.hold.settle_time:
                self._drop()
        elif self.state is State.SWEEPING:
            if isinstance(self._move, FrequencySweep):
                self._enter(State.DONE)
            else:
                self._begin(FrequencySweep(parameters.rig, self.model, parameters.hold))

    def _drop(self) -> None:
        assert self.plan is not None
        shot = self._swing.shot % MAX_SHOT_ID + 1
        if shot == self.rig_status.shot:  # the rig would take it for a repeat
            shot = shot % MAX_SHOT_ID + 1
        plan, stroke = self.plan, self.plan.stroke
        ends = self._parameters.rig.stop_angles(stroke.directions), self._parameters.timeouts.swing
        self._swing = Swing(
            shot,
            plan.delay,
            stroke.directions,
            *ends,
            stroke.power,
            plan.from_beam,
            stroke.correction,
        )
        self.swing_timing, corrects = self.ability(stroke.power)
        if plan.from_beam != (self.swing_timing == "beam"):
            self.fail("the rig's beam came or went after the shot was planned")
        elif stroke.correction and not corrects:
            self.fail("the shot was planned for a rig that corrects its swing, unlike this one")
        else:
            self._enter(State.BATTING)

    def _bat(self, reading: Reading, dt: float) -> Command:
        assert self._move is not None
        swing, rig = self._swing, self._parameters.rig
        # The reading nearest to the moment wins, hence the half period.
        stopwatch = self.now - self._entered + self._period / 2 - rig.servo_frame / 2 - swing.delay
        if swing.is_past_stop(reading.angles):
            self._enter(State.DONE)
        elif (self.rig_status.shot, self.rig_status.phase) == (swing.shot, SwingPhase.NO_BALL):
            self.fail(_NO_BALL)
        elif stopwatch > swing.timeout + swing.from_beam * BEAM_TIMEOUT:
            self.fail(f"timed out: the swing reached no stop angle within {swing.timeout:g} s")
        if self.state is not State.BATTING:
            return Drive(reading.stamp), None
        if self.swing_timing == "computer" and stopwatch >= 0:
            currents = rig.full_currents(swing.directions, swing.power)
        else:
            currents = self._controller.follow(self._move.at(math.inf), self._joints, dt)
        if self.swing_timing == "computer":
            return Drive(reading.stamp, currents, gate=True), None
        unconfirmed = self.rig_status.shot != swing.shot
        return Drive(reading.stamp, currents, True, swing.shot), swing if unconfirmed else None
