"""The batter's demo: place a target, let the camera find it, and hit it."""

from pathlib import Path
from typing import Any

from sensor_msgs.msg import Image

from swinglab.batter.vision.photos import write_photo
from swinglab.cli.console import note
from swinglab_msgs.action import Bat
from swinglab_msgs.msg import BatterScene, BatterState, ShotOutcome, Target
from swinglab_msgs.srv import ReportHit, SetBatterScene
from swinglab_nodes.batter.images import image_from
from swinglab_nodes.batter.shot_messages import outcome_from
from swinglab_nodes.client import LATCHED, Client
from swinglab_nodes.qos import NEWEST, RELIABLE
from swinglab_nodes.results import successful

ARGUMENTS = {"use_sim_time": True, "lockstep": True}

_HEIGHTS = (0.95, 1.3)
_TOLERANCE = 0.1
_TIMEOUT = 180.0


class Range:
    """A shooting range around a simulated or emulated batter."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.state = client.watch(BatterState, "state", LATCHED)
        self.target = client.watch(Target, "target")
        self.outcomes = client.watch(ShotOutcome, "outcome", RELIABLE)
        self.state.wait(lambda state: state.armed, _TIMEOUT)
        self.target.wait(lambda seen: seen.status in (seen.NO_TARGET, seen.FOUND), _TIMEOUT)

    def place_target(self, height: float) -> float:
        """Returns the height at which the camera finds it, once it is steady."""
        self._show(BatterScene())
        return float(self._show(BatterScene(has_target=True, target_height=height)).target_height)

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
        successful(goal.result(_TIMEOUT))
        return self.outcomes.wait(timeout=_TIMEOUT), states


def perform(client: Client, out: Path) -> dict[str, Any]:
    place = Range(client)
    shots = [_shot(place, height) for height in _HEIGHTS]
    picture = out / "batter.png"
    write_photo(picture, image_from(client.watch(Image, "debug_image", NEWEST).wait()))
    lines = [f"Target at {shot['target']:g} m: {shot['outcome']}." for shot in shots]
    return {
        "success": all(
            shot["miss"] is not None and abs(shot["miss"]) <= _TOLERANCE for shot in shots
        ),
        "summary": f"{' '.join(lines)} The camera's view is in {picture}.",
        "shots": shots,
        "picture": picture,
    }


def _shot(place: Range, height: float) -> dict[str, Any]:
    seen = place.place_target(height)
    note(f"the camera finds the target at {seen:.3f} m")
    message, states = place.shoot()
    outcome = outcome_from(message)
    note(f"{' > '.join(states)}: {outcome}")
    if place.client.call(ReportHit, "report_hit", ReportHit.Request(outcome=message)).success:
        place.state.wait(lambda s: s.shots and s.shots[-1].reported and not s.busy, _TIMEOUT)
    return {
        "target": height,
        "seen": seen,
        "states": states,
        "outcome": str(outcome),
        "height": outcome.height,
        "miss": None if outcome.height is None else outcome.height - height,
    }
