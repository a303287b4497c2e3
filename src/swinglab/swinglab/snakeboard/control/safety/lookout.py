"""Watching a motion that the controller does not command, so as to brake it in time."""

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.safety.braking import TUNING
from swinglab.snakeboard.control.safety.guard import Guard


class Lookout:
    """Watches a gait, a user's trajectory, or the coasting that follows one.

    Have the tracker `assume` each of the joints' commands, and call `step` with each joint state.
    """

    def __init__(self, pilot: Pilot) -> None:
        self._pilot, self._guard = pilot, Guard(pilot)

    def step(self) -> None:
        """Raise the reason why the board must be braked now, if there is one."""
        pilot, tracker = self._pilot, self._pilot.tracker
        if not pilot.advance():
            return
        self._guard.observe()
        self._guard.check_motion()
        if pilot.floor:
            self._guard.check_sensors()
            escape = tracker.rehearse(tracker.playing)
            if escape.risk or escape.steps < TUNING.short_steps:
                raise InfeasibleError(f"the board is heading for {pilot.obstacle_ahead}")
