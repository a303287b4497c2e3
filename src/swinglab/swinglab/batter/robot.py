"""The batter's whole controller behind one object, for a ROS node or a plain loop."""

import dataclasses
import functools
from collections import deque
from collections.abc import Callable

import numpy as np

from swinglab.arrays import Array
from swinglab.batter.calibration import Calibration
from swinglab.batter.contract import Reading, RigStatus
from swinglab.batter.identification import Identification, identify
from swinglab.batter.joint_log import JointLog
from swinglab.batter.knowledge import Knowledge
from swinglab.batter.learning import question
from swinglab.batter.logbook import SHOTS_PER_FILE, Logbook
from swinglab.batter.outcome import Outcome
from swinglab.batter.settings import BatterParameters
from swinglab.batter.shots import Shot
from swinglab.batter.state_machine import Command, State, StateMachine
from swinglab.batter.stroke import Stroke
from swinglab.batter.table import Plan, Table
from swinglab.batter.target import TargetWatch
from swinglab.errors import InfeasibleError, SwinglabError
from swinglab.files import check_writable

Job = Callable[[], None]

_UNDO_DEPTH = 100


class Batter:
    """Call every method from one thread: none takes long, and a refused request changes nothing.

    Slow work (learning, tables, fitting, files) goes to `submit`, which must run its jobs one at
    a time and in order. By default they run at once, inside the call that asks for them.
    It starts from `calibration`, or else from the parameters' calibration file.
    """

    def __init__(
        self,
        parameters: BatterParameters,
        submit: Callable[[Job], object] | None = None,
        calibration: Calibration | None = None,
    ) -> None:
        if parameters.calibration_file:
            check_writable(parameters.calibration_file)
        self._parameters, self._submit = parameters, submit or (lambda job: job())
        self._logbook = Logbook(parameters.log_folder)
        self._knowledge = known = Knowledge.of(
            parameters, calibration or Calibration.of(parameters)
        )
        self._machine = StateMachine(parameters, known.model, known.calibration.gains)
        self._watch = TargetWatch(parameters.target)
        self._given_height: float | None = None
        self._trace: list[Reading] = []
        self._news = ""
        self._jobs_given = self._jobs_done = self._sweeps = 0
        self._reported: deque[int] = deque(maxlen=_UNDO_DEPTH)
        self._earlier: deque[tuple[Calibration, tuple[Stroke, ...]]] = deque(maxlen=_UNDO_DEPTH)
        self.shots: list[Shot] = []
        """The latest shots, oldest first."""
        self.sweep_log: JointLog | None = None
        self.identification: Identification | None = None
        """The fit of the last sweep; None while that runs, and if it failed."""
        self._prepared_from = self._table
        self._table.flight(self._table.plan(self.reach[0]))  # compile now, not in the control loop

    @property
    def state(self) -> State:
        return self._machine.state

    @property
    def message(self) -> str:
        """The cause of the fault, or else the latest news."""
        return self._machine.message or self._news

    @property
    def busy(self) -> bool:
        """Whether slow work is under way. Until it ends, plans come from the old table."""
        return self._jobs_done < self._jobs_given

    @property
    def plan(self) -> Plan | None:
        return self._machine.plan

    @property
    def calibration(self) -> Calibration:
        return self._knowledge.calibration

    @property
    def target(self) -> float | None:
        """The height of the steady target that the camera sees, if there is one."""
        try:
            return self._watch.height(self._machine.now)
        except InfeasibleError:
            return None

    @property
    def reach(self) -> tuple[float, float]:
        """The lowest and the highest target."""
        ranges = self._table.ranges or [(0.0, 0.0)]
        return ranges[0][0], ranges[-1][1]

    @property
    def _table(self) -> Table:
        return self._knowledge.tables[self._machine.timing]

    def predicted_flight(self) -> Array:
        """The planned path of the ball, as rows of x and y; no rows without a plan."""
        return self._table.flight(self.plan) if self.plan else np.empty((0, 2))

    def see_target(self, height: float | None, size: float = 0.0) -> None:
        """Take one camera frame's finding: a height and a diameter in m, or None."""
        self._watch.see(self._machine.now, height, size)

    def see_rig(self, status: RigStatus) -> None:
        self._change(lambda: self._machine.see_rig(status))

    def silent_for(self, seconds: float) -> None:
        """Call this from a steady timer, with the time since the last reading."""
        self._change(lambda: self._machine.silent_for(seconds))

    def step(self, reading: Reading) -> Command:
        """The drive that answers a reading, and a swing to send along with it, if any."""
        before = self.state
        command = self._machine.step(reading)
        self._note_change(before)
        if self.state is State.BATTING:
            self._record(reading)
        elif self.state is State.SWEEPING:
            self._record(Reading(reading.stamp, reading.angles, command[0].currents))
        return command

    def prepare(self, height: float | None = None) -> Plan:
        """Go to the pose for the camera's target, or for `height` whatever the camera sees."""
        table = self._table
        plan = table.plan(self._aim(height))
        self._machine.prepare(plan)
        self._given_height, self._prepared_from = height, table
        return plan

    def fire(self) -> Plan:
        """Freeze the target, and shoot at it from the pose being held once the arm has settled."""
        self._machine.require("fire", State.WAITING_FOR_DROP)
        assert self.plan is not None
        height, stroke = self._aim(self._given_height), self.plan.stroke
        try:
            plan = self._table.plan(height, stroke)
        except InfeasibleError:  # what was learned meanwhile may have dropped this pose
            plan = self._prepared_from.plan(height, stroke)
        self._machine.fire(plan)
        return plan

    def sweep(self) -> None:
        """Start the identification sweep. Its fit replaces the calibration."""
        self._machine.sweep()
        self._trace, self.identification, self.sweep_log = [], None, None

    def stop(self) -> None:
        self._change(self._machine.stop)

    def fail(self, cause: str) -> None:
        self._change(lambda: self._machine.fail(cause))

    def clear_fault(self) -> None:
        self._machine.clear_fault()

    def report_hit(self, outcome: Outcome, confirm: bool = False) -> str:
        """Learn from the last shot. An outlier raises a QuestionedError unless confirmed."""
        if not self.shots:
            raise InfeasibleError("there is no shot to report on")
        shot = self.shots[-1]
        if not shot.ending:
            raise InfeasibleError(f"shot {shot.number} is still under way")
        if not shot.is_complete:
            raise InfeasibleError(f"shot {shot.number} was no full swing, so it teaches nothing")
        if shot.outcome is not None:
            raise InfeasibleError(f"shot {shot.number} is reported already: undo that first")
        if not confirm:
            question(shot, outcome)
        shot = self._amend(shot.number, outcome=outcome)
        self._reported.append(shot.number)
        self._news = news = f"shot {shot.number}: {outcome}"
        self._work(functools.partial(self._learn, shot))
        return news

    def undo(self) -> str:
        """Take back the latest report that still stands."""
        if not self._reported or self._reported[-1] <= self.shots[-1].number - SHOTS_PER_FILE:
            raise InfeasibleError("there is no report to undo")
        shot = self._amend(self._reported.pop(), outcome=None)
        self._news = news = f"the report on shot {shot.number} is undone"
        self._work(lambda: self._adopt(Knowledge.of(self._parameters, *self._earlier.pop())))
        return news

    def _aim(self, height: float | None) -> float:
        return self._watch.height(self._machine.now) if height is None else height

    def _record(self, reading: Reading) -> None:
        if not self._trace or reading.stamp > self._trace[-1].stamp:
            self._trace.append(reading)

    def _change(self, event: Callable[[], None]) -> None:
        before = self.state
        event()
        self._note_change(before)

    def _note_change(self, before: State) -> None:
        machine, trace = self._machine, self._trace
        if machine.state is before:
            return
        if machine.state is State.BATTING:
            assert machine.plan is not None
            number = self.shots[-1].number + 1 if self.shots else 1
            shot = Shot(number, machine.now, machine.plan, machine.timing, machine.angles)
            self.shots, self._trace = [*self.shots[-2 * SHOTS_PER_FILE :], shot], []
        elif before is State.BATTING:
            ending = "stop" if machine.state is State.IDLE else machine.message or "DONE"
            shot = self._amend(self.shots[-1].number, ending=ending)
            if shot.is_complete and trace:
                self._work(lambda: self._logbook.save_trace(f"swing-{shot.number:04d}", trace))
        elif before is State.SWEEPING and machine.state is State.DONE:
            self._sweeps += 1
            self._reported.clear()
            self._work(functools.partial(self._logbook.save_trace, f"sweep-{self._sweeps}", trace))
            self._work(lambda: self._identify(trace))

    def _amend(self, number: int, **changes: Outcome | str | None) -> Shot:
        index = number - self.shots[0].number
        self.shots[index] = dataclasses.replace(self.shots[index], **changes)  # type: ignore[arg-type]
        self._work(functools.partial(self._logbook.save_shots, list(self.shots), number))
        return self.shots[index]

    def _work(self, job: Job) -> None:
        def run() -> None:
            try:
                job()
            except SwinglabError as error:
                self._news = str(error)
            finally:
                self._jobs_done += 1

        self._jobs_given += 1
        self._submit(run)

    # What follows runs in the worker.

    def _learn(self, shot: Shot) -> None:
        self._earlier.append((self.calibration, self._knowledge.strokes))
        self._adopt(self._knowledge.after(shot))

    def _identify(self, trace: list[Reading]) -> None:
        self.sweep_log = JointLog.of(trace)
        result = identify(self._parameters, self.sweep_log)
        self._adopt(Knowledge.of(self._parameters, result.calibration))
        self.identification, self._news = result, str(result)

    def _adopt(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._machine.model, self._machine.gains = knowledge.model, knowledge.calibration.gains
        if path := self._parameters.calibration_file:
            knowledge.calibration.save(path, self._parameters.rig)
