"""The batter's whole controller behind one object, for a ROS node or a plain loop."""

import math
import time
from collections.abc import Callable

import numpy as np

from swinglab.arbitration.results import Result
from swinglab.arrays import Array
from swinglab.batter.contract import Reading, RigStatus
from swinglab.batter.control.aiming import Aim
from swinglab.batter.control.state_machine import Command, State, StateMachine
from swinglab.batter.control.verdict import Score, judge
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.estimation.identification import Identification, identify
from swinglab.batter.estimation.learner import Learner
from swinglab.batter.estimation.ledger import Ledger
from swinglab.batter.estimation.shot_choice import most_informative
from swinglab.batter.estimation.swing_check import check_swing
from swinglab.batter.estimation.target_filter import TargetFilter
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.logs.logbook import Logbook
from swinglab.batter.logs.saver import Saver, Work
from swinglab.batter.logs.shots import Shot
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.model.swinging import replay
from swinglab.batter.planning.plan import Plan
from swinglab.batter.planning.table import Table
from swinglab.batter.settings import BatterParameters
from swinglab.errors import InfeasibleError
from swinglab.files import check_writable


class Batter:
    """The batter's whole controller: it plans shots, drives the arm and learns from misses.

    Give it each reading through `step`, and send what that returns to the rig. Call every method
    from one thread. None takes long, and a refused request changes nothing.

    Args:
        parameters: The rig as stated, and the controller's tuning.
        submit: Takes slow work (learning, tables, fitting, files) as functions, which it must run
            one at a time and in order. None runs each at once.
        calibration: What is known of the rig, or None for that in the parameters' file.
        clock: Gives the time by which what is known grows old, in seconds since 1970.

    Attributes:
        sweep_log: The readings of the last identification sweep, or None.
        identification: Its fit; None while that runs, and if it failed.

    Raises:
        InputError: If the calibration is for another rig, or a file cannot be written.
        InfeasibleError: If no swing of this rig reaches the target's plane.
    """

    def __init__(
        self,
        parameters: BatterParameters,
        submit: Callable[[Work], object] | None = None,
        calibration: Calibration | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        if parameters.calibration_file:
            check_writable(parameters.calibration_file)
        self._parameters, self._ledger = parameters, Ledger()
        self._saver = Saver(submit or (lambda work: work()), self._save_calibration, self.tell)
        self._logbook = Logbook(parameters.log_folder, self._saver)
        self._learner = Learner(parameters, calibration, clock)
        self._machine = StateMachine(parameters, self._learner.cache.model, self.calibration.gains)
        self._watch = TargetFilter(parameters.target)
        self._aim = Aim()
        self._trace: list[Reading] = []
        self._news, self._change_seen = "", (0, "")
        self._inline, self._rehearsal = submit is None, False
        self._sweeps = 0
        self.sweep_log: JointLog | None = None
        self.identification: Identification | None = None
        self._planned_from = self._table
        # Compile now: in the control loop that would stall the first shot and its verdict.
        self._table.flight(self._table.plan(self.reach[0]))
        replay(self._learner.cache.model, (0.0, 0.0), np.zeros((1, 2)))

    @property
    def state(self) -> State:
        """The state of the state machine."""
        return self._machine.state

    @property
    def message(self) -> str:
        """The cause of the fault, or else the latest news."""
        return self._machine.message or self.save_error or self._news

    @property
    def busy(self) -> bool:
        """Whether slow work is under way. Until it ends, plans come from the old table."""
        return self._saver.busy

    @property
    def save_error(self) -> str:
        """Why a file is not up to date, or empty text. `save` tries again."""
        return self._saver.error

    @property
    def wants_disarming(self) -> bool:
        """Whether the rig is still armed, though its pose has waited too long for `fire`."""
        return self._machine.wants_disarming

    @property
    def shots(self) -> list[Shot]:
        """The latest shots, oldest first."""
        return self._ledger.shots

    @property
    def plan(self) -> Plan | None:
        """The plan of the present or last shot, or None."""
        return self._machine.plan

    @property
    def calibration(self) -> Calibration:
        """What has been learned about the rig."""
        return self._learner.calibration

    @property
    def target(self) -> float | None:
        """The height of the steady target that the camera sees (m), or None."""
        return self._seen[0]

    @property
    def target_distance(self) -> float:
        """That target's x if the camera tells it, or else the rig's `target_distance` (m)."""
        return self._seen[1] or self._parameters.rig.target_distance

    @property
    def _seen(self) -> tuple[float | None, float | None]:
        try:
            return self._watch.place(self._machine.now)
        except InfeasibleError:
            return None, None

    @property
    def reach(self) -> tuple[float, float]:
        """The lowest and the highest target that it can hit at the rig's `target_distance` (m)."""
        ranges = self._table.ranges() or [(0.0, 0.0)]
        return ranges[0][0], ranges[-1][1]

    def next_calibration_shot(self) -> tuple[float, float]:
        """Choose the shot that would teach most about the wanted heights.

        Returns:
            The height to aim it at (m), and the RMS miss over those heights that is due to what is
            not yet known of the rig (m).
        """
        self._learner.age()
        return most_informative(self._parameters, self._table)

    def call_calibrated(self) -> None:
        """Hold every later shot to `max_spread`, as the tenth report does by itself."""
        self._saver.run(self._learner.call_calibrated)

    @property
    def _table(self) -> Table:
        cache = self._learner.cache
        return cache.table(self._machine.ability(cache.plain_power))

    def predicted_flight(self) -> Array:
        """Predict the ball's path under the present plan.

        Returns:
            Rows of x and y (m); none without a plan.
        """
        return self._table.flight(self.plan) if self.plan else np.empty((0, 2))

    def see_target(
        self,
        height: float | None,
        size: float = 0.0,
        age: float = 0.0,
        problem: str = "",
        distance: float | None = None,
    ) -> None:
        """Take what the detector found in one camera frame.

        Args:
            height: The target's height (m), or None if there is no target.
            size: Its diameter (m).
            age: How long ago the frame was taken (s).
            problem: Why there is no height, if there is more to say than "no target".
            distance: The target's x (m), or None if the camera cannot tell.
        """
        self._watch.see(self._machine.now, height, size, age, problem, distance)

    def see_rig(self, status: RigStatus) -> None:
        """Take the rig's report of itself.

        Args:
            status: Whether it is armed, its fault, and how far its swing has come.
        """
        self._change(lambda: self._machine.see_rig(status))
        self._learner.ability = self._machine.ability(self._learner.cache.plain_power)
        if status.rehearsal != self._rehearsal:
            self._rehearsal = status.rehearsal
            self._ledger.make_reports_final()
            self._saver.run(lambda: self._learner.rehearse(status.rehearsal))

    def silent_for(self, seconds: float) -> None:
        """Check for lost readings. Call this from a steady timer.

        Args:
            seconds: The time since the last reading (s).
        """
        self._change(lambda: self._machine.silent_for(seconds))

    def step(self, reading: Reading) -> Command:
        """Run one cycle of the control loop.

        Args:
            reading: The joints' newest state.

        Returns:
            The drive that answers it, and a swing to send along with that, or None.
        """
        before = self.state
        command = self._machine.step(reading)
        self._note_change(before)
        if self.state is State.BATTING:
            self._record(reading)
        elif self.state is State.SWEEPING:
            self._record(Reading(reading.stamp, reading.angles, command[0].currents))
        return command

    def prepare(
        self, height: float | None = None, distance: float | None = None, calibrating: bool = False
    ) -> Plan:
        """Move the arm to its start pose for a target.

        Args:
            height: The target's height (m), or None for the one that the camera sees.
            distance: Its x (m). None takes the camera's with the camera's height, and otherwise
                the rig's `target_distance`.
            calibrating: Whether the shot is for learning, so that any spread will do.

        Returns:
            The plan.

        Raises:
            InfeasibleError: If there is no target in reach, if a calibrated rig expects to miss it
                by over `max_spread`, or if the arm may not move now.
        """
        if self._inline:
            self._learner.age()
        is_held = self.calibration.is_calibrated and not calibrating
        aim = Aim(height, distance, self._parameters.max_spread if is_held else math.inf)
        plan = aim.plan(table := self._table, self._watch, self._machine.now)
        self._machine.prepare(plan)
        self._aim, self._planned_from = aim, table
        return plan

    def fire(self) -> Plan:
        """Drop the ball and swing, once the arm has settled. The target is frozen from now on.

        Returns:
            The plan, for the pose being held.

        Raises:
            InfeasibleError: If the arm is not in its start pose, or the target is gone.
        """
        self._machine.require("fire", State.WAITING_FOR_DROP)
        assert self.plan is not None
        table, stroke = self._table, self.plan.stroke
        if not table.has(stroke):  # What was learned meanwhile has dropped this pose.
            table = self._planned_from
        plan = self._aim.plan(table, self._watch, self._machine.now, stroke)
        self._machine.fire(plan)
        self._planned_from = table
        return plan

    def verdict(self, score: Score | None = None) -> Result:
        """Judge the shot that has just been swung, by the encoders and by what became of its ball.

        Args:
            score: The ball's outcome, or why the camera does not know it; None without a camera.

        Returns:
            SUCCESS for a hit, and for a sound swing that nothing scored, whose message says that
            the hit is unconfirmed. Otherwise FAILED, with the miss.

        Raises:
            InfeasibleError: If the last shot was no full swing, or there is none.
        """
        if not (self.shots and self.shots[-1].log):
            raise InfeasibleError("there is no full swing to judge")
        shot = self.shots[-1]
        swing = check_swing(self._parameters, self._planned_from.belief, shot)
        return judge(shot, swing, score, self._parameters.hit_tolerance)

    def sweep(self) -> None:
        """Start the identification sweep, whose fit goes into the calibration.

        Raises:
            InfeasibleError: If the arm may not move now.
        """
        self._machine.sweep()
        self._trace, self.identification, self.sweep_log = [], None, None

    def stop(self) -> None:
        """Cut the motors' power and close the gate. A fault stays latched."""
        self._change(self._machine.stop)

    def fail(self, cause: str) -> None:
        """Latch a fault, which cuts the power.

        Args:
            cause: The reason, in words. Of several, the first is kept.
        """
        self._change(lambda: self._machine.fail(cause))

    def clear_fault(self) -> None:
        """Go from FAULT to IDLE.

        Raises:
            InfeasibleError: If the cause is still there.
        """
        self._machine.clear_fault()

    def report_hit(
        self,
        outcome: Outcome,
        confirm: bool = False,
        shot: int | None = None,
        tracked: bool = False,
    ) -> str:
        """Learn from what became of a ball. A person's report replaces the camera's.

        Args:
            outcome: Where it arrived, or that it did not.
            confirm: Whether to believe an outlier.
            shot: The number of the shot that dropped it, or None for the last.
            tracked: Whether the report is the camera's.

        Returns:
            What was recorded, in words.

        Raises:
            InfeasibleError: If there is no full swing to report on, or for an unconfirmed outlier.
                Without `submit`, also if it was learned but could not be saved.
        """
        (*doubted, reported), replaces = self._ledger.report(outcome, confirm, shot, tracked)

        def learn() -> None:
            if replaces:
                self._learner.forget(reported.number)
            changes = [self._learner.learn_report(each) for each in (*doubted, reported)]
            self._change_seen = reported.number, max(changes)
            self.tell(self.lesson(reported.number, news))

        source = ", by the camera" if tracked else ", in place of the camera's" if replaces else ""
        news = f"shot {reported.number}: {outcome}{source}"
        for each in doubted:
            self._logbook.save_shots(self.shots, each.number)
        self._record_report(reported, news, learn)
        return self.lesson(reported.number, news) if self._inline else news

    def lesson(self, shot: int, news: str) -> str:
        """Say whether a report has taught anything. Call this as slow work, after the report's.

        Args:
            shot: The number of the shot that was reported on.
            news: What `report_hit` returned.

        Returns:
            That news, to which is added that nothing was learned or that the rig has changed.
        """
        if not self.learned_from(shot):
            return f"{news}, but no error of the rig explains that, so nothing was learned"
        number, change = self._change_seen
        return f"{news}; {change}" if change and number == shot else news

    def learned_from(self, shot: int) -> bool:
        """Say whether a report has changed what is known. Call this as `lesson` is.

        Args:
            shot: The number of the shot that was reported on.

        Returns:
            False if no error of the rig explains it.
        """
        return self._learner.learned_from(shot)

    def undo(self) -> str:
        """Take back the latest report that still stands.

        Returns:
            What was undone, in words.

        Raises:
            InfeasibleError: If there is none.
        """
        shot = self._ledger.undo()
        news = f"the report on shot {shot.number} is undone"
        return self._record_report(shot, news, lambda: self._learner.forget(shot.number))

    def tell(self, news: str) -> None:
        """Make something the latest news, which `message` gives.

        Args:
            news: In words.
        """
        self._news = news

    def save(self) -> None:
        """Bring the files up to date, as slow work. Call this now and then.

        It writes again what could not be written, takes over a calibration that another
        program has saved in the file, and lets the spread grow during a pause.
        """
        self._saver.retry()

    def _record_report(self, shot: Shot, news: str, work: Work) -> str:
        self._logbook.save_shots(self.shots, shot.number)
        self.tell(news)
        self._saver.run(work, is_report=True)
        if self._inline and self.save_error:
            raise InfeasibleError(f"{news}, but {self.save_error}")
        return news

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
            self._ledger.begin(machine.now, machine.plan, machine.swing_timing, machine.angles)
            self._trace = []
        elif before is State.BATTING:
            ending = "stop" if machine.state is State.IDLE else machine.message or "DONE"
            log = JointLog.of(trace) if trace and ending == "DONE" else None
            shot = self._ledger.end(ending, log)
            self._logbook.save_shots(self.shots, shot.number)
            if log:
                self._logbook.save_trace(f"swing-{shot.number:04d}", trace)
                self._saver.run(lambda: self._learn_swing(shot))
        elif before is State.SWEEPING and machine.state is State.DONE:
            self._sweeps += 1
            self._ledger.make_reports_final()
            self._logbook.save_trace(f"sweep-{self._sweeps}", trace)
            self._saver.run(lambda: self._identify(trace))

    # What follows runs in the worker.

    def _learn_swing(self, shot: Shot) -> None:
        if change := self._learner.learn_swing(shot):
            self.tell(f"shot {shot.number}: {change}")

    def _identify(self, trace: list[Reading]) -> None:
        self.sweep_log = JointLog.of(trace)
        result = identify(self._parameters, self.sweep_log, self._learner.newest())
        backup = self._learner.replace(result.calibration)
        self._news = (
            f"{result}; the calibration from before is in {backup}" if backup else str(result)
        )
        self.identification = result

    def _save_calibration(self) -> None:
        """Save, which may take over another program's calibration, and control by the result."""
        try:
            self._learner.save()
        finally:
            self._learner.age()
            self._machine.model = self._learner.cache.model
            self._machine.gains = self.calibration.gains
