"""Decides who commands a robot. Nodes turn messages into its events, and act on its decisions."""

import enum
from collections.abc import Callable

from swinglab.arbitration.commanders import Commander, Stream
from swinglab.arbitration.results import CancelledError, Code, Result, UnavailableError
from swinglab.errors import InfeasibleError, SwinglabError

STALL = 1.0
"""After this many seconds without running, a node refuses what may have waited for it."""
FREEZE = 1.5
"""After this many seconds its clients may have given it up, so it also brakes."""
DDS_DELAY = 3.5
"""The seconds that DDS may take to find a new node, or to send again what a frozen one lost."""
_BUSY, _QUEUE_DELAY = 0.15, 0.5
"""A process that used `_BUSY` seconds of processor time in a stall was not frozen, so DDS has lost
nothing, and what waited arrives within `_QUEUE_DELAY` seconds."""
_LONGEST_TICK = 0.25
"""Of a longer gap between two events, only this many seconds count as a stream's silence."""


class State(enum.Enum):
    IDLE = "idle"
    RUNNING = "running"
    BRAKING = "braking"
    STOPPED = "stopped"
    """Lasts until `resume`. Braking goes on inside it."""


class Event(enum.Enum):
    GOAL = "a goal arrives"
    START = "a goal has been checked, or a stream has a command"
    HALT = "a request to come to rest arrives"
    CANCEL = "the commander is cancelled, gives up or falls silent"
    FINISH = "the commander is done"
    STALL = "this node has not run for a while"
    FAULT = "something is wrong, but the robot can still be braked"
    LOSS = "the robot was reset, or this node can no longer command it"
    STOP = "the robot is told to stop"
    RESUME = "the stop is lifted"


class Action(enum.Flag):
    IGNORE = 0
    REFUSE = enum.auto()
    """Tell the sender that the robot is stopped."""
    LATCH = enum.auto()
    """Enter the state `stopped`."""
    UNLATCH = enum.auto()
    """Leave it."""
    DROP = enum.auto()
    """End the pending goal."""
    BAR = enum.auto()
    """Refuse each flowing stream until it has paused."""
    QUEUE = enum.auto()
    """Make the new goal the pending one."""
    RUN = enum.auto()
    """Put the new commander in charge, and end the old one."""
    BRAKE = enum.auto()
    """Have the commander bring the robot to rest."""
    END = enum.auto()
    """End the commander."""


IGNORE = Action.IGNORE
REFUSE, LATCH, UNLATCH, DROP, BAR, QUEUE, RUN, BRAKE, END = (each for each in Action if each)
CLEAR = DROP | BAR

# fmt: off
TABLE = {
    #              idle          running               braking       stopped
    Event.GOAL:   (DROP | QUEUE, DROP | QUEUE,         DROP | QUEUE, REFUSE),
    Event.START:  (DROP | RUN,   DROP | RUN,           DROP | RUN,   REFUSE),
    Event.HALT:   (CLEAR | RUN,  CLEAR | RUN,          CLEAR | RUN,  RUN),
    Event.CANCEL: (IGNORE,       BAR | BRAKE,          IGNORE,       IGNORE),
    Event.FINISH: (IGNORE,       END,                  END,          END),
    Event.STALL:  (DROP,         DROP,                 DROP,         IGNORE),
    Event.FAULT:  (CLEAR,        CLEAR | BRAKE,        CLEAR,        IGNORE),
    Event.LOSS:   (CLEAR,        CLEAR | END,          CLEAR | END,  END),
    Event.STOP:   (LATCH | DROP, LATCH | DROP | BRAKE, LATCH | DROP, IGNORE),
    Event.RESUME: (IGNORE,       IGNORE,               IGNORE,       UNLATCH | BAR),
}
# fmt: on

_CANCELLED = Result(Code.CANCELLED, "cancelled")
_NO_CAUSE = Result(Code.SUCCESS, "")


class Arbiter:
    """Holds one robot's pending goal, its commander and its streams, and applies `TABLE` to them.

    A request that is refused raises a SwinglabError, and leaves the commander alone. Every other
    commander has its `end` called once. Call `tick` ten times a second, and before each command.

    Args:
        name: The node's name, for messages.
        clock: Gives a steady time (s).
        veto: Gives the reason why nothing may start now, or empty text.
        on_event: Hears of each event and its cause, once it has been dealt with.
        processor_time: Gives the processor time that this process has used (s).

    Attributes:
        pending: The goal that is being checked. The commander carries on meanwhile.
        commander: What is in charge.
        braking: Whether it is bringing the robot to rest.
        result: How the last commander's motion ended, whatever had made it brake.
        starts: How many commanders have been put in charge.
        ended: The name of the last commander that ended with nothing in its place.
        verdict: The result that it was given, which includes why it had to brake.
    """

    def __init__(
        self,
        name: str,
        clock: Callable[[], float],
        veto: Callable[[], str] = str,
        on_event: Callable[[Event, Result], object] = lambda event, cause: None,
        processor_time: Callable[[], float] = float,
    ) -> None:
        self._processor_time, self._used = processor_time, 0.0
        self._name, self._clock, self._veto, self._on_event = name, clock, veto, on_event
        self.pending: Commander | None = None
        self.commander: Commander | None = None
        self.braking = False
        self.result = self.verdict = _NO_CAUSE
        self.starts, self.ended = 0, ""
        self._braking_cause: Result | None = None
        self._stop: Result | None = None
        self._streams: set[Stream] = set()
        self._driving: Stream | None = None
        self._ticked_at: float | None = None
        self._uptime = 0.0
        """The seconds for which this node has run, without its stalls."""
        self._stall, self._recovered_at = "", 0.0

    @property
    def state(self) -> State:
        if self._stop:
            return State.STOPPED
        if self.commander is None:
            return State.IDLE
        return State.BRAKING if self.braking else State.RUNNING

    @property
    def recovering(self) -> bool:
        """Whether requests that were sent during a stall of this node may still be arriving."""
        return self._uptime < self._recovered_at

    def require_may_move(self, event: Event = Event.START) -> None:
        """Raise the reason why no motion may start now, if there is one."""
        self.tick()
        if REFUSE in self._actions(event):
            assert self._stop is not None
            raise CancelledError(f"the robot is stopped until `resume`: {self._stop.message}")
        if self.recovering:
            raise UnavailableError(f"{self._stall}, and refuses what may have waited for it")
        if reason := self._veto():
            raise UnavailableError(reason)

    def propose(self, goal: Commander) -> None:
        """Take a goal that has to be checked. Then call `approve`, or `finish` to turn it down."""
        self.require_may_move(Event.GOAL)
        self._handle(Event.GOAL, Result(Code.REPLACED, "a newer goal took over"), goal)

    def approve(self, goal: Commander) -> None:
        """Start a goal, if it is still the pending one."""
        self.tick()
        if goal is self.pending:
            try:
                self.run(goal)
            except SwinglabError as error:
                self.finish(goal, Result.of(error))

    def run(self, commander: Commander) -> None:
        """Start what needs no slow check."""
        self.require_may_move()
        self._handle(Event.START, Result(Code.REPLACED, f"{commander.name} took over"), commander)

    def halt(self, commander: Commander) -> None:
        """Start what only brings the robot to rest. No stop or stall refuses that."""
        self.tick()
        self._handle(Event.HALT, Result(Code.REPLACED, "it was told to come to rest"), commander)

    def hear(self, stream: Stream) -> None:
        """Take a stream's command. Unless this raises, the stream is in charge afterwards."""
        self.tick()
        self._streams.add(stream)
        stream.hear(self._uptime)
        if stream is self._driving:
            return
        stream.must_pause |= self.recovering
        self.require_may_move()
        if stream.must_pause:
            raise CancelledError(
                f"{stream.name} was interrupted, so it must pause before it drives"
            )
        if self._driving and self._driving.priority > stream.priority:
            raise InfeasibleError(f"{self._driving.name} is driving")
        self.run(stream.new_commander())
        self._driving = stream

    def pause(self, stream: Stream, reason: str) -> None:
        """Take a stream's message that asks for no motion."""
        stream.pause()
        if stream is self._driving:
            self._handle(Event.CANCEL, Result(Code.SUCCESS, reason))

    def distrust(self, stream: Stream) -> None:
        """Refuse a stream that may be older than this node, until it has paused."""
        stream.must_pause, stream.heard_at = True, self._uptime + DDS_DELAY

    def cancel(self, commander: Commander, cause: Result = _CANCELLED) -> None:
        """End a pending goal, or brake the commander. For any other, do nothing."""
        if commander is self.pending:
            self._drop(Result(cause.code, f"{cause.message} before it started"))
        elif commander is self.commander:
            self._handle(Event.CANCEL, cause)

    def finish(self, commander: Commander, result: Result) -> None:
        """Take the result of the commander or of the pending goal. For any other, do nothing."""
        if commander is self.pending:
            self._drop(result)
        elif commander is self.commander:
            self._handle(Event.FINISH, result)

    def fault(self, cause: Result) -> None:
        self._handle(Event.FAULT, cause)

    def lose(self, cause: Result) -> None:
        self._handle(Event.LOSS, cause)

    def stop(self, reason: str) -> None:
        self._handle(Event.STOP, Result(Code.CANCELLED, reason))

    def resume(self) -> None:
        self._handle(Event.RESUME, _NO_CAUSE)

    def tick(self) -> None:
        """Notice a stall of this node, and a driving stream that has fallen silent."""
        now = self._clock()
        gap, self._ticked_at = 0.0 if self._ticked_at is None else now - self._ticked_at, now
        self._uptime += min(gap, _LONGEST_TICK)
        before, self._used = self._used, self._processor_time()
        if gap > STALL:
            delay = _QUEUE_DELAY if self._used - before > _BUSY else DDS_DELAY
            self._recovered_at = max(self._recovered_at, self._uptime + delay)
            self._stall = f"{self._name} was stalled for {gap:.1f} s"
            self._handle(Event.STALL, cause := Result(Code.UNAVAILABLE, self._stall))
            if gap > FREEZE:
                self.fault(cause)
        stream = self._driving
        if stream and stream.brakes_on_silence and stream.has_fallen_silent(self._uptime):
            self._handle(Event.CANCEL, Result(Code.SUCCESS, f"{stream.name} has fallen silent"))
            stream.must_pause = False

    def _actions(self, event: Event) -> Action:
        return TABLE[event][list(State).index(self.state)]

    def _handle(self, event: Event, cause: Result, new: Commander | None = None) -> None:
        actions = self._actions(event)
        if RUN in actions and new:  # This comes first, since `start` may still refuse.
            self._run(new, cause, braking=event is Event.HALT)
        if actions & (LATCH | UNLATCH):
            self._stop = cause if LATCH in actions else None
        if DROP in actions:
            self._drop(cause)
        if BAR in actions:
            for stream in self._streams:
                stream.must_pause |= stream.is_flowing(self._uptime)
        if QUEUE in actions:
            self.pending = new
        if BRAKE in actions and (commander := self.commander):
            self.braking, self._braking_cause, self._driving = True, cause, None
            if result := commander.brake(cause):
                self.finish(commander, result)
        if END in actions:
            self._end(cause, self._braking_cause if event is Event.FINISH else None)
        self._on_event(event, cause)

    def _run(self, new: Commander, replaced: Result, braking: bool) -> None:
        new.start()
        if new is self.pending:
            self.pending = None
        old, self.commander = self.commander, new
        self.starts += 1
        self.braking, self._braking_cause, self._driving = braking, None, None
        if old:
            old.end(replaced)

    def _drop(self, result: Result) -> None:
        goal, self.pending = self.pending, None
        if goal:
            goal.end(result)

    def _end(self, result: Result, cause: Result | None) -> None:
        commander, self.commander = self.commander, None
        if commander is None:
            return
        self.result, self.braking, self._braking_cause, self._driving = result, False, None, None
        if cause and result.code is Code.SUCCESS:
            result = Result(cause.code, f"{cause.message}, and {result.message}")
        elif cause and cause.message != result.message:
            result = Result(result.code, f"{cause.message}, but {result.message}")
        self.ended, self.verdict = commander.name, result
        commander.end(result)
