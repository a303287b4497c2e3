"""The controller's jobs on a simulated board, without ROS."""

import resource
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swinglab.arbitration.results import UnavailableError
from swinglab.differences import RateEstimator
from swinglab.errors import InfeasibleError
from swinglab.snakeboard.contract import Command
from swinglab.snakeboard.control.checks import require_clear
from swinglab.snakeboard.control.goal_controller import GoalController
from swinglab.snakeboard.control.lead_in import still_to_come
from swinglab.snakeboard.control.passing import local_planner
from swinglab.snakeboard.control.path_follower import PathFollower
from swinglab.snakeboard.control.pilot import Pilot
from swinglab.snakeboard.control.states.planning import at_once
from swinglab.snakeboard.maps import routes
from swinglab.snakeboard.maps.occupancy import Map
from swinglab.snakeboard.model.board import OVERSPEED, State
from swinglab.snakeboard.planning.path import ReferencePath
from swinglab.snakeboard.planning.plan import checked_goal
from swinglab.snakeboard.planning.planners import require_way
from swinglab.snakeboard.planning.shaping import TICK
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.snakeboard.simulation.plant import Plant
from swinglab.snakeboard.simulation.ride import Ride
from swinglab.snakeboard.simulation.world.sightings import Sightings


@dataclass(frozen=True, eq=False)
class Trip:
    """The result of a closed-loop ride.

    Args:
        ride: What the board really did.
        plans: How many plans it took.
        rms_error: The distance from a followed path, as the controller estimated it (m).
        mean_speed: The speed along that path, likewise (m/s).
        notice: Why a plan was not made by the method that was asked for, if one was not.
        sightings: The scans, the people and the boxes, for `plot_ride` and `film_ride`, if the
            simulator had any.
    """

    ride: Ride
    plans: int
    rms_error: float | None = None
    mean_speed: float | None = None
    notice: str | None = None
    sightings: Sightings | None = None


class GaveUpError(InfeasibleError):
    """The controller gave up on the way, and braked.

    Args:
        reason: Why it did.
        ride: What the board did, up to the end of the braking.
        sightings: What was around it meanwhile, as in a `Trip`.
    """

    def __init__(self, reason: str, ride: Ride, sightings: Sightings | None = None) -> None:
        super().__init__(reason)
        self.ride, self.sightings = ride, sightings

    def __reduce__(self) -> tuple[type, tuple[str, Ride, Sightings | None]]:
        return type(self), (str(self), self.ride, self.sightings)


def drive_to(
    goal: State,
    planner: PlannerParameters = PlannerParameters(),
    simulator: SimulatorParameters = SimulatorParameters(),
    floor: Map | None = None,
    via: ArrayLike = (),
) -> Trip:
    """Drive a simulated board to a pose, with feedback from its sensors.

    Args:
        goal: Where to come to rest.
        planner: All that the controller knows of the board.
        simulator: The true board, floor and noise, which the controller never sees.
        floor: The obstacles to avoid.
        via: Waypoints to pass on the way, in their order, as rows of x and y (m).

    Returns:
        The trip.

    Raises:
        InputError: If the goal is too far away, or has a speed.
        InfeasibleError: If the way is blocked. A `GaveUpError` if the board does not arrive.
    """
    goal = checked_goal(goal)
    require_way(State(*simulator.initial).checked("initial"), goal, planner.board, floor, via)
    loop = ClosedLoop(planner, simulator, floor)
    controller = loop.run(lambda controller: controller.go_to(goal, via=via))
    return Trip(loop.ride, controller.plans, notice=controller.notice, sightings=loop.sightings)


def follow_path(
    points: ArrayLike,
    speed: float,
    planner: PlannerParameters = PlannerParameters(),
    simulator: SimulatorParameters = SimulatorParameters(),
    floor: Map | None = None,
) -> Trip:
    """Drive a simulated board along a path, and stop at its end.

    Args:
        points: Rows of x and y, joined by straight lines (m).
        speed: The speed to hold (m/s).
        planner: All that the controller knows of the board.
        simulator: The true board, floor and noise, which the controller never sees.
        floor: The obstacles to avoid.

    Returns:
        The trip.

    Raises:
        InputError: If the path or the speed is out of range.
        InfeasibleError: If the path is blocked. A `GaveUpError` if the board strays or stalls.
    """
    follower = PathFollower(ReferencePath(points), speed, planner.board, planner.usable_limits)
    require_clear(follower, floor, planner.board.footprint)
    loop = ClosedLoop(planner, simulator, floor)
    controller = loop.run(lambda controller: controller.follow(follower))
    figures = follower.rms_error, follower.mean_speed
    return Trip(loop.ride, controller.plans, *figures, controller.notice, loop.sightings)


def processor_time() -> float:
    """What this thread and the solver's forks have used (s). Other programs do not add to it."""
    forks = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.thread_time() + forks.ru_utime + forks.ru_stime


class ClosedLoop:
    """A plant and a pilot, which pass readings and commands at the simulator's rate.

    Attributes:
        planning_clock: A plan takes as much simulated time as this clock gains while it is made.
        sightings: The record of the surroundings, if there is a lidar, a person or a box.
    """

    def __init__(
        self, planner: PlannerParameters, simulator: SimulatorParameters, floor: Map | None = None
    ) -> None:
        self.plant, self.pilot, self._simulator = Plant(simulator, floor), Pilot(planner), simulator
        self.pilot.map = floor
        self.planning_clock: Callable[[], float] = lambda: 0.0
        world = self.plant.world
        is_bare = not (simulator.lidar.enabled or len(world.crowd) or simulator.boxes)
        self.sightings = None if is_bare else Sightings(world.scenery.boxes, world.encounters)
        self._rides: list[Ride] = []
        self._rates = RateEstimator(OVERSPEED * planner.limits.rate)
        self._planning: tuple[float, Future[Any], Future[Any]] | None = None
        """When the plan that is being made is ready, its answer, and where that then goes."""
        self._sense()

    @property
    def ride(self) -> Ride:
        return Ride.joined(self._rides)

    @property
    def last_ride(self) -> Ride:
        """What the board did in the last tick."""
        return self._rides[-1]

    def run(self, job: Callable[[GoalController], None], until: float = np.inf) -> GoalController:
        """Run a job to its end, or to the time `until`. One that fails is braked, and raises."""
        controller = GoalController(self.pilot, self._submit)
        job(controller)
        return self.complete(controller, until)

    def complete(self, controller: GoalController, until: float = np.inf) -> GoalController:
        """As `run`, for a controller that has been given its job."""
        try:
            self._play(controller, until)
        except (InfeasibleError, UnavailableError) as error:
            reason = str(error)
            try:
                if controller.can_brake:
                    controller.stop()
                    self._play(controller, np.inf)
            except (InfeasibleError, UnavailableError) as later:
                reason += f", and {later}"
            raise GaveUpError(reason, self.ride, self.sightings) from None
        return controller

    def wait(self, duration: float) -> None:
        for _ in range(round(duration * self._simulator.rate)):
            self.tick(None)

    def tick(self, command: Command | None) -> None:
        """Send a command, if there is one, and ride on to the next reading."""
        plant, period = self.plant, 1 / self._simulator.rate
        if command:
            ahead = still_to_come(command.trajectory, plant.time * command.stamped)
            plant.command(command._replace(trajectory=ahead))  # as gait_generator sends it
        offsets = np.linspace(0, period, max(1, round(period / TICK)) + 1)
        self._rides.append(plant.ride(plant.time + offsets))
        self._sense()
        self._deliver_plan()

    def _submit(self, function: Callable[[], Any]) -> Future[Any]:
        began, promise = self.planning_clock(), Future[Any]()
        answer = at_once(function)
        self._planning = self.plant.time + (self.planning_clock() - began), answer, promise
        self._deliver_plan()
        return promise

    def _deliver_plan(self) -> None:
        if self._planning and self.plant.time >= self._planning[0]:
            (_, answer, promise), self._planning = self._planning, None
            if not promise.set_running_or_notify_cancel():
                return
            if error := answer.exception():
                promise.set_exception(error)
            else:
                promise.set_result(answer.result())

    def _play(self, controller: GoalController, until: float) -> None:
        while self.plant.time < until:
            command = controller.step()
            if controller.done:
                return
            self.tick(command)

    def _sense(self) -> None:
        reading, estimator = self.plant.read(), self.pilot.estimator
        if self._simulator.positions_only:
            rates = self._rates.rates(reading.joints.time, reading.joints.angles)
            reading = reading._replace(joints=reading.joints._replace(rates=rates))
        if self._simulator.imu:
            estimator.measure(reading.gyro)
        estimator.hear(reading)
        if reading.scan:
            self.pilot.hear_scan(reading.scan)
        if self.sightings:
            movers = self.pilot.surroundings.movers
            self.sightings.record(self.plant.world, self.plant.time, reading.scan, movers)


def warm_up() -> None:
    """Load or compile what the controller needs now, so that its first real use is quick."""
    loop = ClosedLoop(PlannerParameters(), SimulatorParameters(initial=(0, 0, 0, 1)))
    loop.run(GoalController.stop, until=1.0)
    local_planner.prepare(loop.pilot)
    routes.prepare()
