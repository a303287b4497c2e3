"""The planner and the controller that the parameters choose, as the pilot and its jobs use them."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from swinglab.errors import InfeasibleError
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.references import Handover, PlanReference, Reference, Velocity
from swinglab.snakeboard.control.tracker import Steer, Tracker
from swinglab.snakeboard.estimation.estimator import Estimator
from swinglab.snakeboard.planning.planners import chosen_planner
from swinglab.snakeboard.plugins.controller import OwnController
from swinglab.snakeboard.plugins.process import PluginError
from swinglab.snakeboard.settings import PlannerParameters

T = TypeVar("T")

_STEERED = PlanReference, Handover, PathFollower, Velocity
"""What a user's controller follows. Braking, and all else, is left to the built-in one."""


class ChosenPlugins:
    """Loads both at once, so that a bad name is refused before anything moves."""

    def __init__(self, parameters: PlannerParameters) -> None:
        self._name = parameters.plugins.planner
        self.planner = chosen_planner(parameters) if self._name else None
        self.controller = OwnController(parameters) if parameters.plugins.controller else None

    def steering(
        self, reference: Reference, tracker: Tracker, estimator: Estimator
    ) -> Steer | None:
        """What steers in place of the tracker's own solution, if anything does."""
        if self.controller and isinstance(reference, _STEERED):
            return functools.partial(self.controller.steer, tracker, estimator)
        return None

    def report(self, has_planned: bool) -> str:
        """The part that the plug-ins have had in a job, in words."""
        planner = f"the planner {self._name} made the plans" * bool(self._name and has_planned)
        controller = self.controller.report if self.controller else ""
        return "; ".join(filter(None, (planner, controller)))

    def close(self) -> None:
        if self.controller:
            self.controller.close()


def with_plugins(step: Callable[[Any], T]) -> Callable[[Any], T]:
    """For a job's `step`: a failure names the plug-ins, and their process ends with the job."""

    @functools.wraps(step)
    def wrapped(job: Any) -> T:
        plugins: ChosenPlugins = job.pilot.plugins
        try:
            result = step(job)
        except InfeasibleError as error:
            report = plugins.report(has_planned=job.plans > 0)
            plugins.close()
            if isinstance(error, PluginError) or not report:
                raise
            raise InfeasibleError(f"{error} ({report})") from error
        if job.done:
            plugins.close()
        return result

    return wrapped
