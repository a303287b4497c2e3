"""What the board's joints are told: a gait, the planner's move, or a user's trajectory."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swinglab.arbitration.arbiter import Arbiter, Event, State
from swinglab.arbitration.commanders import Stream
from swinglab.arbitration.results import Code, Result, UnavailableError
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.snakeboard.contract import OWN_COMMANDERS, TRAJECTORY_PAUSE, Command, Joints
from swinglab.snakeboard.control.gaits.gait_stream import GaitStream
from swinglab.snakeboard.control.lead_in import (
    lead_in,
    require_playable,
    still_to_come,
    trails,
    with_past,
)
from swinglab.snakeboard.model import board
from swinglab.snakeboard.planning.shaping import halt
from swinglab.snakeboard.settings import GeneratorParameters, wave_values
from swinglab.trajectory import Trajectory

_GAIT, _TRAJECTORY = OWN_COMMANDERS
_FRESH = 0.25
"""A joint state that is older than this many seconds is no place to halt at."""
_CATCH_UP = 0.1
"""The seconds that a halt waits for a newer one, as after a stall of this node."""
_HALTED = Result(Code.SUCCESS, "the joints have stopped")


class Handover(NamedTuple):
    """The planner's commands count only if they name the newest `turn`.

    A new turn ends the planner's move with `cause`: by braking it, or else at once.
    """

    turn: int
    cause: Result
    brake: bool


@dataclass(eq=False)
class _Source:
    """A gait, or trajectories that are passed on. `is_move` while they come from the planner."""

    name: str
    halt: Callable[[], None]
    gait: GaitStream | None = None
    is_move: bool = False

    def __post_init__(self) -> None:
        self.ends_in_braking = self.is_move
        """The planner's commands brake the board within moments. A halt would let it coast."""

    def start(self) -> None:
        pass

    def brake(self, cause: Result) -> Result | None:
        if self.ends_in_braking:
            self.is_move = False
            return None
        self.halt()
        return _HALTED

    def end(self, result: Result) -> None:
        pass


class JointCommander:
    """The decisions of `gait_generator`. Give it each of the arbiter's events, through `on_event`.

    Args:
        settings: The board, and the gait's values.
        arbiter: The robot's arbiter.
        clock: Gives a steady time (s).
        present: Gives the joints' time now (s), from that of their last state and its age.
        send: Commands the servos.

    Attributes:
        handover: What the planner is to be told.
        joints: Their latest state.
        odometry: The latest time and state of the board, which the stable gait steers by.
    """

    def __init__(
        self,
        settings: GeneratorParameters,
        arbiter: Arbiter,
        clock: Callable[[], float],
        present: Callable[[float, float], float],
        send: Callable[[Command], object],
    ) -> None:
        self._settings, self._arbiter = settings, arbiter
        self._clock, self._present, self._publish = clock, present, send
        started = Result(Code.UNAVAILABLE, "gait_generator was started again")
        self.handover = Handover(secrets.randbits(48), started, brake=True)
        self.joints: Joints | None = None
        self.odometry = 0.0, board.State()
        self._heard_at = 0.0
        self._has_obstacles, self._is_guarded = bool(settings.map), False
        """Whether there has ever been a map or a scan, and whether the planner has one now."""
        self._sent: Trajectory | None = None
        self._halt_at: float | None = None
        self._trajectories = Stream(
            _TRAJECTORY,
            TRAJECTORY_PAUSE,
            lambda: _Source(_TRAJECTORY, self.halt),
            brakes_on_silence=False,
        )

    @property
    def playing(self) -> GeneratorParameters:
        """The last gait's values, in the mode `stop` unless it is playing."""
        if (self._source and self._source.gait) or self._settings.mode == "stop":
            return self._settings
        self._settings = self._settings.updated({"mode": "stop"})
        return self._settings

    @property
    def mode(self) -> str:
        return "plan" if self._source and not self._source.gait else self.playing.mode

    @property
    def _source(self) -> _Source | None:
        source = self._arbiter.commander
        return source if isinstance(source, _Source) else None

    def play(self, settings: GeneratorParameters) -> None:
        """Play a gait, or halt the joints for the mode `stop`, which lets braking go on."""
        if settings.mode != "stop" and self._has_obstacles and self._arbiter.state is State.BRAKING:
            raise InfeasibleError("the board is braking among obstacles: wait until it is at rest")
        cause = Result(Code.REPLACED, f"gait_generator's mode became {settings.mode}")
        before, self._settings = self._settings, settings.updated(wave_values(settings.gait))
        if settings.mode != "stop":
            fading = self._source and self._source.gait
            try:
                self._arbiter.run(_Source(_GAIT, self.halt, fading or GaitStream(settings)))
            except SwinglabError:
                self._settings = before
                raise
            if fading:
                fading.change(settings)
            self._halt_at = None
            self._hand_over(cause, brake=False)
        elif not self._arbiter.braking and self._arbiter.state is not State.STOPPED:
            self._arbiter.lose(cause)
            self.halt()

    def use_model(self, settings: GeneratorParameters) -> None:
        """Take a board that has been identified. A gait that is playing keeps the old one."""
        self._settings = replace(
            self.playing, board=settings.board, servo=settings.servo, offsets=settings.offsets
        )

    def hear_move(self, turn: int, name: str, braking: bool, command: Command | None) -> None:
        """Pass on a command of the planner's. None says that its move is over."""
        self._arbiter.tick()
        if turn != self.handover.turn:
            return
        move = self._source if self._source and self._source.is_move else None
        if command is None:
            if move:
                self.lose_planner()
                self._finish_if_played()
            return
        require_playable(command.trajectory, self._settings.limits, is_led_in=True)
        played = self._led_in(command)
        if not (move and (move.name, self._arbiter.braking) == (name, braking)):
            start = self._arbiter.halt if braking else self._arbiter.run
            try:
                start(_Source(name, self.halt, is_move=True))
            except SwinglabError as error:
                self._hand_over(Result.of(error), brake=True)
                return
        self._send(played)

    def hear_guard(self, is_guarded: bool) -> None:
        """Take the planner's word on whether it plays a user's trajectories itself from now on."""
        self._is_guarded, source = is_guarded, self._source
        self._has_obstacles |= is_guarded
        if is_guarded and source and source.name == _TRAJECTORY and not source.ends_in_braking:
            reason = f"{_TRAJECTORY} has not been checked against the map or the scan that has come"
            self._arbiter.fault(Result(Code.UNAVAILABLE, reason))

    def takes_trajectories(self, has_planner: bool) -> bool:
        """Whether to pass a user's trajectory on. Among obstacles that is left to the planner.

        Raises:
            UnavailableError: If neither can play it.
        """
        if self._has_obstacles and not (has_planner and self._is_guarded):
            lack = "has lost its map or scan" if has_planner else "is not there"
            raise UnavailableError(f"nothing keeps it clear of obstacles: motion_planner {lack}")
        return not self._has_obstacles

    def hear_trajectory(self, command: Command | None) -> None:
        """Pass on a user's trajectory. None stops the one before it."""
        if command is None:
            self._arbiter.pause(self._trajectories, "an empty trajectory came")
            return
        require_playable(command.trajectory, self._settings.limits)
        played, before = self._led_in(command), self._source
        self._arbiter.hear(self._trajectories)
        if self._source is not before:
            self._hand_over(Result(Code.REPLACED, "planned_trajectory took over"), brake=False)
        self._send(played)

    def hear_joints(self, joints: Joints) -> None:
        self._arbiter.tick()
        earlier, self.joints, self._heard_at = self.joints, joints, self._clock()
        if earlier and joints.time < earlier.time - 1:
            if self._source:
                self._source.ends_in_braking = False  # Its stamps no longer hold.
            self.lose_joints("time has run backwards")
        gait = self._source and self._source.gait
        if gait and (command := gait.step(*joints, self.odometry)):
            self._send(self._led_in(command))
        self._finish_if_played()

    def lose_joints(self, reason: str) -> None:
        source = self._source
        self._arbiter.lose(Result(Code.UNAVAILABLE, reason))
        if source and not source.ends_in_braking:
            self.halt()

    def shut_down(self) -> None:
        source = self._source
        self._arbiter.lose(Result(Code.UNAVAILABLE, "gait_generator is shutting down"))
        if not (source and source.ends_in_braking):
            self._halt_now()

    def lose_planner(self) -> None:
        """Its last command brakes the board, so that is played to its end."""
        if self._source:
            self._source.is_move = False

    def lose_lookout(self, reason: str) -> None:
        """Nothing is left that would brake a gait before a wall, so it may not go on."""
        if self._source and self._source.gait:
            self._arbiter.fault(Result(Code.UNAVAILABLE, reason))

    def reset(self, cause: Result) -> None:
        """The simulator has centred the joints, but a command may have been on its way."""
        was_moving = self._source or self._halt_at is not None
        self._arbiter.lose(cause)
        self._sent = self._halt_at = None
        if self.joints:
            self.joints = Joints(self.joints.time, np.zeros(3), np.zeros(3))
        if was_moving:
            self._publish(Command(Trajectory.holding(np.zeros(3), _CATCH_UP), stamped=False))

    def on_event(self, event: Event, cause: Result) -> None:
        if event in (Event.STOP, Event.FAULT, Event.LOSS):
            self._hand_over(cause, brake=event is not Event.LOSS)
        if event is Event.STOP and not self._arbiter.braking:
            self.halt()

    def tick(self) -> None:
        """Call this ten times a second."""
        if self.joints and self._halt_at is not None and self._clock() >= self._halt_at:
            self._halt_now()

    def halt(self) -> None:
        """Stop the joints: at once if their state is fresh, and otherwise in a moment."""
        if self.joints and self._clock() < self._heard_at + _FRESH:
            self._halt_now()
        elif self._halt_at is None:
            self._halt_at = self._clock() + _CATCH_UP

    def _halt_now(self) -> None:
        """Stop the joints where they are, or where they should be if they are not heard from."""
        sent, self._sent, self._halt_at = self._sent, None, None
        if self.joints is None:
            return
        time, angles, rates = self.joints
        if (age := self._clock() - self._heard_at) > _FRESH:
            if sent is None:
                return
            angles, rates = (sent.sample(self._present(time, age), order) for order in (0, 1))
        stop = halt(angles, rates, self._settings.board, self._settings.usable_limits)
        self._publish(Command(still_to_come(stop, 0.0), stamped=False))

    def _finish_if_played(self) -> None:
        playing = self._sent and self.joints and self.joints.time < self._sent.end
        if (source := self._source) and not (source.gait or source.is_move or playing):
            self._arbiter.finish(source, _HALTED)

    def _hand_over(self, cause: Result, brake: bool) -> None:
        self.handover = Handover(self.handover.turn + 1, cause, brake)

    def _led_in(self, command: Command) -> Command:
        """The command, with a gentler start if it needs one."""
        if self.joints is None:
            raise UnavailableError("nothing has been heard on joint_states")
        trajectory, limits = command.trajectory, self._settings.limits
        now, angles, rates = self.joints
        if self._sent and trails(self._sent, now, angles):
            angles, rates = self._sent.sample(now), self._sent.sample(now, 1)
        played = lead_in(trajectory, now, angles, rates, limits, self._settings.board)
        return Command(played, command.stamped)

    def _send(self, command: Command) -> None:
        """The times of a command that is not stamped count from its arrival."""
        assert self.joints is not None
        played, now = command.trajectory, self.joints.time
        self._sent = with_past(self._sent, played) if self._sent else played
        self._halt_at, rest = None, still_to_come(played, now)
        self._publish(Command(rest if command.stamped else rest.shifted(-now), command.stamped))
