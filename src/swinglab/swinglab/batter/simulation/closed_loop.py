"""The controller and a simulated rig in one loop, in simulated time."""

import time
from collections.abc import Callable

from swinglab.batter.control.state_machine import UNPOWERED, State
from swinglab.batter.estimation.calibration import Calibration
from swinglab.batter.logs.joint_log import JointLog
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.robot import Batter
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.batter.simulation.simulated_rig import SimulatedRig
from swinglab.errors import InfeasibleError


class Simulation:
    """The batter's controller and a simulated rig in one loop, in simulated time.

    It reads and writes none of the controller's files, which belong to a real rig.

    Args:
        controller: All that the controller knows.
        rig: The true rig, of which the controller learns only through its readings.
        calibration: What is known of the rig already, or None for nothing.

    Attributes:
        batter: The controller.
        rig: The simulated rig.
        watch: A function that is called after each step.
    """

    def __init__(
        self,
        controller: BatterParameters,
        rig: SimulationParameters,
        calibration: Calibration | None = None,
    ) -> None:
        controller = controller.updated({"calibration_file": "", "log_folder": ""})
        self.rig, start = SimulatedRig(rig), (calibration and calibration.time) or time.time()
        self.batter = Batter(controller, None, calibration, lambda: start + self.rig.plant.time)
        self.watch: Callable[[], None] = lambda: None
        self._status = self.rig.status
        self.batter.see_rig(self._status)
        self.step()

    def step(self) -> None:
        """Take one reading from the rig, and send it the controller's answer."""
        reading = self.rig.step()
        if self.rig.status is not self._status:
            self._status = self.rig.status
            self.batter.see_rig(self._status)
        drive, swing = self.batter.step(reading)
        if swing:
            self.rig.swing(swing)
        self.rig.drive(drive)
        self.watch()

    def run_until(self, state: State) -> None:
        """Step until the controller is in a state.

        Args:
            state: The state to wait for.

        Raises:
            InfeasibleError: If the controller stops or faults first.
        """
        while self.batter.state is not state:
            if self.batter.state in UNPOWERED:
                raise InfeasibleError(self.batter.message or "the batter was stopped")
            self.step()

    def shoot(
        self,
        height: float,
        distance: float | None = None,
        *,
        calibrating: bool = False,
        true_distance: float | None = None,
    ) -> Outcome:
        """Prepare, fire as soon as that is allowed, and wait for the ball to land.

        Args:
            height: The target's height (m).
            distance: Its x (m), or None for the rig's `target_distance`.
            calibrating: Whether the shot is for learning, so that any spread will do.
            true_distance: The x at which the ball is caught (m), if that is not the one aimed at.

        Returns:
            What became of the ball.

        Raises:
            InfeasibleError: If the target is out of reach or refused, or the controller faults.
        """
        plan = self.batter.prepare(height, distance, calibrating)
        self.rig.plant.distance = true_distance or plan.distance
        self.run_until(State.WAITING_FOR_DROP)
        self.batter.fire()
        self.run_until(State.DONE)
        while self.rig.plant.outcome is None:
            self.step()
        return self.rig.plant.outcome

    def sweep(self) -> JointLog:
        """Run the identification sweep, whose fit goes into the controller's calibration.

        Returns:
            The joints' angles and currents during the sweep.

        Raises:
            InfeasibleError: If the controller faults.
        """
        self.batter.sweep()
        self.run_until(State.DONE)
        assert self.batter.sweep_log is not None
        return self.batter.sweep_log

    def recover(self) -> None:
        """Do what a user would after a fault: still the arm, arm the rig, clear the fault."""
        self.batter.stop()
        self.rig.reset()
        self.rig.arm(True)
        self.step()
        self.batter.clear_fault()
