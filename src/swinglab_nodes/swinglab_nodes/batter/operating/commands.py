"""`operate batter`."""

from typing import Annotated, Any

import typer
from std_srvs.srv import SetBool, Trigger

from swinglab.cli.console import report as print_result
from swinglab.cli.options import Json
from swinglab.errors import InputError
from swinglab.parameters import checked
from swinglab_msgs.action import Bat, Calibrate, Identify
from swinglab_msgs.msg import BatterScene, BatterState, ShotOutcome
from swinglab_msgs.srv import ReportHit, SetBatterScene
from swinglab_nodes.batter.messages.scene import check_scene
from swinglab_nodes.batter.messages.shots import state_summary
from swinglab_nodes.batter.operating.stopping import BatterStopper
from swinglab_nodes.client import LATCHED
from swinglab_nodes.operating import session
from swinglab_nodes.operating.session import Namespace, connected

app = typer.Typer(help="Operate a running batter.")
_OWN = "batter"
_MISSES = {"short": ShotOutcome.FELL_SHORT, "missed": ShotOutcome.NO_CONTACT}
_SETTLING_TIME = 5.0
_NEAR = 0.03

Distance = Annotated[
    float | None, typer.Option(help="The target's distance from the shoulder, in m.")
]


@app.command()
def status(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Show the state, the target, and each node's health."""
    with connected(namespace) as client:
        states = client.watch(BatterState, "state", LATCHED).messages

        def own() -> tuple[dict[str, Any], str]:
            if not states:
                return {}, "The state machine is silent."
            state = states[-1]
            target = f"a target at {state.target_height:.3f} m" if state.has_target else "no target"
            text = f"{state_summary(state)}; {target}. {state.message}"
            return session.plain(state), text.strip()

        session.show_status(client, own, as_json)


@app.command()
def stop(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Switch the motors off, and refuse every motion until `resume`."""
    with connected(namespace) as client:
        session.press_stop(client, BatterStopper(client.node, client.peers), as_json)


@app.command()
def resume(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Lift the stop. That starts nothing."""
    session.resume(namespace, as_json)


@app.command()
def arm(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Let the motors run. Clear the keep-out zone first."""
    with connected(namespace) as client:
        states = client.watch(BatterState, "state", LATCHED).messages
        answer = client.call(SetBool, "arm", SetBool.Request(data=True))
        if answer.success:  # so that the next command finds it armed
            session.listen(client, _SETTLING_TIME, lambda: states and states[-1].armed)
        session.conclude(answer, as_json)


@app.command()
def disarm(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Keep the motors off until the rig is armed again."""
    _call(namespace, SetBool, "arm", SetBool.Request(data=False), as_json)


@app.command()
def clear(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Clear a fault, once its cause is gone."""
    _call(namespace, Trigger, "clear_fault", None, as_json)


@app.command()
def identify(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Rock each joint through a sweep of frequencies, and fit the rig. Ctrl-C stops the arm."""
    _pursue(namespace, Identify, "identify", Identify.Goal(), as_json)


@app.command()
def bat(
    height: Annotated[
        float | None, typer.Option(help="Metres to aim at, in place of the camera's target.")
    ] = None,
    distance: Distance = None,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Drop a ball, hit it, and say what the sensors show of that. Ctrl-C stops the arm."""
    aim = 0.0 if height is None else checked("--height", height, "m", above=0)
    _pursue(namespace, Bat, "bat", Bat.Goal(height=aim, distance=_distance(distance)), as_json)


@app.command()
def calibrate(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Shoot until the rig is known. On a real rig, each shot waits for `fire`."""
    _pursue(namespace, Calibrate, "calibrate", Calibrate.Goal(), as_json)


@app.command()
def fire(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Let the shot go that is waiting for its ball."""
    _call(namespace, Trigger, "fire", None, as_json)


@app.command()
def report(
    result: Annotated[str, typer.Argument(help="The height in m, or short, or missed.")],
    shot: Annotated[int, typer.Option(min=0, max=2**31, help="Its number; 0 is the last.")] = 0,
    confirm: Annotated[bool, typer.Option("--confirm", help="Insist, if questioned.")] = False,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Say where a ball arrived, so that the batter learns."""
    outcome = ShotOutcome(shot=shot, result=_MISSES.get(result, ShotOutcome.ARRIVED))
    if result not in _MISSES:
        if result.isalpha():
            raise InputError(f"the result is '{result}', but must be a height, short or missed")
        outcome.height = checked("the height", result, "m", at_least=0)
    with connected(namespace) as client:
        request = ReportHit.Request(outcome=outcome, confirm=confirm)
        answer = client.call(ReportHit, "report_hit", request)
        answer.message += " (add --confirm to insist)" * answer.questioned
        session.conclude(answer, as_json)


@app.command()
def place(
    height: Annotated[float, typer.Argument(help="In m; 0 takes the target away.")],
    distance: Distance = None,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Put a target before the simulated camera, and wait until it is seen."""
    scene = BatterScene(has_target=bool(height), target_height=height)
    scene.target_distance = _distance(distance)
    check_scene(scene)
    with connected(namespace) as client:
        states = client.watch(BatterState, "state", LATCHED)
        is_posed = client.get_parameter("simulated_camera", "side_view")
        if distance and not (is_posed or client.get_parameter("simulated_camera", "camera_pose")):
            raise InputError("only a camera at the side shows a distance: use scoring:=camera")
        if session.runs(client, "simulator", "emulator"):
            client.call(SetBatterScene, "set_scene", SetBatterScene.Request(scene=scene))
        else:  # a rehearsal, where no node keeps the scene
            client.node.create_publisher(BatterScene, "scene", LATCHED).publish(scene)
        seen = states.wait(lambda state: _shows(state, scene))
        text = f"the camera sees it at {seen.target_height:.3f} m" if height else "no target"
        text += f", {seen.target_distance:.3f} m away" * bool(height and distance)
        place = {"target_height": seen.target_height, "target_distance": seen.target_distance}
        print_result({"success": True, **place}, text, as_json)


def _shows(state: BatterState, scene: BatterScene) -> bool:
    is_there = abs(state.target_height - scene.target_height) < _NEAR
    if scene.has_target and scene.target_distance:
        is_there &= abs(state.target_distance - scene.target_distance) < 2 * _NEAR
    return bool(is_there and state.has_target == scene.has_target)


def _distance(option: float | None) -> float:
    return 0.0 if option is None else checked("--distance", option, "m", above=0)


def _call(namespace: str, service: Any, name: str, request: Any, as_json: bool) -> None:
    with connected(namespace) as client:
        session.conclude(client.call(service, name, request), as_json)


def _pursue(namespace: str, action: Any, name: str, goal: Any, as_json: bool) -> None:
    def progress(feedback: Any) -> str:
        return f"{feedback.state} {getattr(feedback, 'message', '')}".strip()

    with connected(namespace) as client:
        session.conclude(session.pursue(client, action, name, goal, progress), as_json)
