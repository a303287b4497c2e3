"""The batter's demo: an unknown rig calibrates itself through its camera, and hits targets."""

from pathlib import Path
from typing import Any

from sensor_msgs.msg import Image

from swinglab.batter.vision.photos import write_photo
from swinglab.cli.console import note
from swinglab_msgs.action import Bat, Calibrate
from swinglab_msgs.msg import BatterScene, BatterState, Flight, ShotOutcome, Target
from swinglab_msgs.srv import SetBatterScene
from swinglab_nodes.base.conversions import successful
from swinglab_nodes.base.qos import NEWEST, RELIABLE
from swinglab_nodes.batter.messages.images import image_from
from swinglab_nodes.batter.messages.shots import outcome_from
from swinglab_nodes.client import LATCHED, Client

ARGUMENTS = {"use_sim_time": True, "lockstep": True, "scoring": "camera", "error_seed": 3}

_HEIGHTS = (0.95, 1.3)
_TOLERANCE = 0.1
_TIMEOUT = 180.0
_CALIBRATION_TIMEOUT = 600.0


class Range:
    """A shooting range around a simulated or emulated batter. `verdict` is on the last shot."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.verdict = Bat.Result()
        self.state = client.watch(BatterState, "state", LATCHED)
        self.target = client.watch(Target, "target")
        self.outcomes = client.watch(ShotOutcome, "outcome", RELIABLE)
        self.state.wait(lambda state: state.armed, _TIMEOUT)
        self.target.wait(lambda seen: seen.status in (seen.NO_TARGET, seen.FOUND), _TIMEOUT)
        client.wait_until(self._takes_requests, "the state machine", _TIMEOUT)

    def _takes_requests(self) -> bool:
        """On a busy machine, a node's first steps can be slow enough to count as a stall."""
        sign = self.client.peers.sign("state_machine")
        return sign is not None and not sign.recovering

    def place_target(self, height: float, distance: float = 0.0) -> float:
        """Returns the height at which the camera finds it, once it is steady."""
        self._show(BatterScene())
        scene = BatterScene(has_target=True, target_height=height, target_distance=distance)
        return float(self._show(scene).target_height)

    def _show(self, scene: BatterScene) -> BatterState:
        self.client.call(SetBatterScene, "set_scene", SetBatterScene.Request(scene=scene))
        return self.state.wait(lambda state: state.has_target == scene.has_target, _TIMEOUT)

    def shoot(self) -> tuple[ShotOutcome, list[str]]:
        """Bat at the camera's target. Returns the outcome, and the states on the way."""
        states: list[str] = []
        self.outcomes.messages.clear()
        goal = self.client.send(
            Bat, "bat", Bat.Goal(), on_feedback=lambda f: states.append(f.state)
        )
        self.verdict = goal.result(_TIMEOUT)
        shot = self.verdict.shot or successful(self.verdict).shot
        return self.outcomes.wait(lambda outcome: outcome.shot == shot, _TIMEOUT), states


def perform(client: Client, out: Path) -> dict[str, Any]:
    place = Range(client)
    calibration = _calibrate(client)
    first = place.state.wait(lambda state: state.shots, _TIMEOUT).shots[0]
    shots = [_shot(place, height) for height in _HEIGHTS]
    picture = out / "batter.png"
    write_photo(picture, image_from(client.watch(Image, "debug_image", NEWEST).wait()))
    lines = [
        f"It calibrated itself in {calibration.shots} shots.",
        *(f"Target at {shot['target']:g} m: {shot['outcome']}." for shot in shots),
    ]
    return {
        "success": all(
            shot["miss"] is not None and abs(shot["miss"]) <= _TOLERANCE for shot in shots
        ),
        "summary": f"{' '.join(lines)} The camera's view is in {picture}.",
        "calibration_shots": calibration.shots,
        "first_miss": first.outcome.height - first.plan.height if first.tracked else None,
        "shots": shots,
        "picture": picture,
    }


def _calibrate(client: Client) -> Any:
    def tell(feedback: Any) -> None:
        if feedback.state == BatterState.BATTING:
            note(f"calibration shot {feedback.shots + 1}, from a spread of {feedback.spread:.3f} m")

    goal = client.send(Calibrate, "calibrate", Calibrate.Goal(), on_feedback=tell)
    return successful(goal.result(_CALIBRATION_TIMEOUT))


def _shot(place: Range, height: float) -> dict[str, Any]:
    seen = place.place_target(height)
    note(f"the camera finds the target at {seen:.3f} m")
    flights = place.client.watch(Flight, "flight", RELIABLE)
    message, states = place.shoot()
    flight = flights.wait(lambda flight: flight.outcome.shot == message.shot, _TIMEOUT)
    outcome = outcome_from(message)
    note(f"{' > '.join(states)}: {outcome}; the batter says: {place.verdict.message}")
    return {
        "target": height,
        "seen": seen,
        "states": states,
        "outcome": str(outcome),
        "verdict": place.verdict.message,
        "height": outcome.height,
        "tracked": flight.outcome.height if flight.sure else None,
        "miss": None if outcome.height is None else outcome.height - height,
    }
