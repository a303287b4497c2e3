"""The simulated arm and ball, with a rig's hidden errors and its noise from shot to shot."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from swinglab.batter.contract import Reading
from swinglab.batter.model import physics
from swinglab.batter.model.constants import (
    GRAVITY,
    build_constants,
    deviations,
    error_vector,
)
from swinglab.batter.model.outcome import Outcome
from swinglab.batter.model.physics import Arm, BallState
from swinglab.batter.model.rig import NO_NOISE, Pair, Rig
from swinglab.batter.settings import SimulationParameters

LONGEST_STEP = 0.005
_LONGEST_FLIGHT = 3.0
_AT_REST: Arm = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)

PhysicsEngine = Callable[..., tuple[Arm, BallState, bool]]
"""Moves the arm and the ball, with the arguments and the result of `physics.advance`."""


class Plant:
    """An arm that takes currents, and a gate that drops a ball.

    Each opening of the gate drops a new ball, which `drops` counts. `outcome` is that of the last
    ball dropped, and None while it flies. `landed` is that of the last ball that came down, and
    `outcomes` counts those. `touched` says whether the arm has met the present ball.
    A ball is caught at x = `distance`. A change of `errors` holds from the next ball on.
    """

    def __init__(self, parameters: SimulationParameters) -> None:
        self._rig = parameters.rig
        self.errors, self.distance = error_vector(parameters.errors), self._rig.target_distance
        self._noise = parameters.noise if parameters.noisy else NO_NOISE
        # Two streams, so that a shot's draw does not depend on how many readings came before it.
        self._shots, self._encoders = np.random.default_rng(parameters.seed).spawn(2)
        self._engine: PhysicsEngine = physics.advance
        if parameters.plant == "mujoco":
            from swinglab.batter.simulation.mujoco_engine import MujocoEngine

            self._engine = MujocoEngine(build_constants(self._rig, self.errors), parameters.belts)
        self.time = 0.0
        self.outcomes = self.drops = 0
        self.landed: Outcome | None = None
        self.gate = False
        self._release, self._landed = math.inf, False
        self.reset()
        self._engine(self._model, self._arm, self._ball, False, 0.0, 0.0, 1e-3)  # compile now

    def reset(self) -> None:
        """Let the arm hang still and load a ball, with no current and the gate closed."""
        self._arm = _AT_REST
        self.command((0.0, 0.0))
        self.outcome: Outcome | None = None
        self._load()

    @property
    def angles(self) -> Pair:
        """The true angles, which differ from the encoders'."""
        return self._arm[0], self._arm[1]

    @property
    def encoder_angles(self) -> Pair:
        """What the encoders would read without their noise."""
        return self._arm[0] - self._zeros[0], self._arm[1] - self._zeros[1]

    @property
    def rates(self) -> Pair:
        return self._arm[2], self._arm[3]

    @property
    def currents(self) -> Pair:
        return self._arm[4], self._arm[5]

    @property
    def ball(self) -> Pair:
        return self._ball[0], self._ball[1]

    @property
    def visible_ball(self) -> tuple[float, float, float, float] | None:
        """The ball's place and velocity; None from its landing until the next is loaded."""
        return None if self._landed else self._ball[:4]

    @property
    def in_flight(self) -> bool:
        return self._release <= self.time and not self._landed

    @property
    def beam_broken(self) -> Pair:
        """From when until when the last ball dropped is in the beam; never, without either."""
        if not self._rig.beam_drop:
            return math.inf, math.inf
        reached = float(self._model.beam_time)
        passed = math.sqrt(reached**2 + 4 * self._rig.ball.radius / GRAVITY)
        return self._release + reached, self._release + passed

    def read(self) -> Reading:
        """Measure the joints. The angles count from the rig's own zeros, and have noise."""
        sigma, normal = self._noise.encoder, self._encoders.standard_normal
        shoulder, elbow = self.encoder_angles
        angles = shoulder + sigma * normal(), elbow + sigma * normal()
        return Reading(self.time, angles, self.currents)

    def command(self, currents: Pair, gate: bool = False) -> None:
        """Ask for currents (A). `gate` is true from the servo pulse that opens the gate."""
        self._command = self._rig.clamp(currents), gate

    def advance(self, seconds: float) -> None:
        """Let this long pass under the last command."""
        if seconds <= 0:
            return
        (u1, u2), gate = self._command
        if gate and not self.gate and self.in_flight:
            self._finish_flight()
        if self._landed and not (gate and self.gate):
            self._load()
        self.gate = gate
        if gate and self._release == math.inf:
            self._release = self.time + max(float(self._model.release_delay), 0.0)
            self.outcome = None
            self.drops += 1
        end = self.time + seconds
        while self.time < end:
            until = min(end, self.time + LONGEST_STEP)
            self._move(self._release if self.time < self._release < until else until, u1, u2)

    def _load(self) -> None:
        draw = deviations(self._noise) * self._shots.standard_normal(len(self.errors))
        self._model = m = build_constants(self._rig, self.errors + draw)
        self._zeros = float(m.zero1), float(m.zero2)
        self._ball: BallState = (float(m.drop_x), float(m.drop_y), 0.0, 0.0, 0.0)
        self._release = math.inf
        self.touched = self._landed = False

    def _finish_flight(self) -> None:
        """Land a ball that is still in the air, ahead of time, to make way for the next."""
        time, arm = self.time, self._arm
        while not self._landed:
            self._move(self.time + LONGEST_STEP, 0.0, 0.0)
        self.time, self._arm = time, arm

    def _move(self, until: float, u1: float, u2: float) -> None:
        free = self.in_flight
        self._arm, self._ball, touched = self._engine(
            self._model, self._arm, self._ball, free, float(u1), float(u2), until - self.time
        )
        self.touched |= touched
        self.time = until
        if free:
            self._watch_ball()

    def _watch_ball(self) -> None:
        outcome = landing(self._rig, self._ball, self.touched, self.distance)
        if outcome is None and self.time - self._release > _LONGEST_FLIGHT:
            outcome = Outcome(contact=self.touched)
        if outcome is None:
            return
        if outcome.height is not None:
            self._ball = (self.distance, outcome.height, 0.0, 0.0, 0.0)
        self._landed, self.outcome, self.landed = True, outcome, outcome
        self.outcomes += 1


def landing(rig: Rig, ball: Sequence[float], touched: bool, distance: float) -> Outcome | None:
    """What became of a ball that has just passed x = `distance` or met the floor."""
    x, y, vx, vy, _ = ball
    if x >= distance:
        return Outcome(height=max(y - (x - distance) * vy / vx, 0.0))
    return Outcome(contact=touched) if y <= rig.ball.radius else None
