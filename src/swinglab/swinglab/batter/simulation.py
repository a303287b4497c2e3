"""The controller and a simulated rig in one loop, in simulated time."""

from collections.abc import Callable

from swinglab.batter.identification import Identification
from swinglab.batter.outcome import Outcome
from swinglab.batter.robot import Batter
from swinglab.batter.settings import BatterParameters, SimulationParameters
from swinglab.batter.simulated_rig import SimulatedRig
from swinglab.batter.state_machine import UNPOWERED, State
from swinglab.errors import InfeasibleError


class Simulation:
    """`batter` learns of `rig` only through the hardware contract. `watch` runs after each step."""

    def __init__(self, controller: BatterParameters, rig: SimulationParameters) -> None:
        self.batter, self.rig = Batter(controller), SimulatedRig(rig)
        self.watch: Callable[[], None] = lambda: None
        self._status = self.rig.status
        self.step()

    def step(self) -> None:
        """One reading, and its answer."""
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
        """Step until the batter is in `state`. Raises an InfeasibleError if it stops short."""
        while self.batter.state is not state:
            if self.batter.state in UNPOWERED:
                raise InfeasibleError(self.batter.message or "the batter was stopped")
            self.step()

    def shoot(self, height: float) -> Outcome:
        """Prepare, fire as soon as that is allowed, and wait for the ball to land."""
        self.batter.prepare(height)
        self.run_until(State.WAITING_FOR_DROP)
        self.batter.fire()
        self.run_until(State.DONE)
        while self.rig.plant.outcome is None:
            self.step()
        return self.rig.plant.outcome

    def identify(self) -> Identification:
        """Run the sweep, and leave the batter calibrated by it."""
        self.batter.sweep()
        self.run_until(State.DONE)
        if self.batter.identification is None:
            raise InfeasibleError(self.batter.message)
        return self.batter.identification
