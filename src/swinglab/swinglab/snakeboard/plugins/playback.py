"""Playing a user's trajectory a few checked steps at a time, each followed by a braking."""

import numpy as np

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.lead_in import lead_in, require_playable
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.states.base import ControlState, Outcome, Step
from swinglab.snakeboard.model.step import ANGLES, RATES
from swinglab.snakeboard.plugins.margin import clear_steps

_ON_TRAJECTORY = 1e-6
"""Joints that are commanded this near to the trajectory need no lead-in (rad, rad/s)."""


class Playback(ControlState):
    """Plays one trajectory, and then lets the board coast for as long as that is safe.

    Nothing reaches the joints unchecked, so the board is also safe if this process dies.

    Raises:
        InputError: If the trajectory is past the limits, or is over.
    """

    def __init__(self, pilot: Pilot, command: Command) -> None:
        tracker, wanted = pilot.tracker, command.trajectory
        require_playable(wanted, pilot.parameters.limits)
        estimate = pilot.estimator.estimate
        wanted.entered(estimate.time, estimate.state[ANGLES], estimate.state[RATES])
        # One that counts from its arrival waits for the next knot, so that none of it is lost.
        self._wanted = wanted if command.stamped else wanted.shifted(tracker.lead + tracker.dt)
        self._pilot, self._obstacle = pilot, ""

    @property
    def has_given_up(self) -> bool:
        return bool(self._obstacle)

    def step(self) -> Step:
        pilot, tracker = self._pilot, self._pilot.tracker
        if self._obstacle:
            raise InfeasibleError(f"the board is heading for {self._obstacle}")
        pilot.reference = None
        self._join()
        if tracker.time >= self._wanted.end and not pilot.rolling:
            return Outcome.FINISHED
        steps = clear_steps(
            self._wanted, tracker, pilot.estimator, pilot.parameters.board.footprint
        )
        command = tracker.follow(self._wanted, steps)
        if not tracker.braking.escape.steps:  # This braking is sent, and then the job ends.
            self._obstacle = pilot.obstacle_ahead if pilot.floor else "more than it can brake"
        return command

    def _join(self) -> None:
        """Lead in to it at its start, and again if a late command has let the braking begin."""
        pilot, wanted, tracker = self._pilot, self._wanted, self._pilot.tracker
        time, angles, rates = tracker.time, tracker.state[ANGLES], tracker.state[RATES]
        gaps = np.append(wanted.sample(time) - angles, wanted.sample(time, 1) - rates)
        if time < wanted.times[0] or np.abs(gaps).max() > _ON_TRAJECTORY:
            wanted = wanted.shifted(max(time + tracker.dt / 2 - wanted.end, 0.0))
            parameters = pilot.parameters
            self._wanted = lead_in(wanted, time, angles, rates, parameters.limits, parameters.board)
