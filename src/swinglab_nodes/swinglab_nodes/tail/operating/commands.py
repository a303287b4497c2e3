"""`operate tail`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from sensor_msgs.msg import JointState

from swinglab.cli.options import Config, Json, Seed, numbers, writable
from swinglab.cli.tail.search import Kind
from swinglab.errors import InfeasibleError, InputError
from swinglab.files import read_text, write_text
from swinglab.tail.config import CONFIG
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_msgs.action import PerformTail, SearchTail
from swinglab_msgs.msg import TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.identifying import command
from swinglab_nodes.operating import session
from swinglab_nodes.operating.session import Namespace, connected
from swinglab_nodes.tail.operating.stopping import TailStopper

app = typer.Typer(help="Operate a running tail.")
_OWN = "tail"


@app.command()
def status(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Show the joints' angles, and each node's health."""
    with connected(namespace) as client:
        states = client.watch(JointState, "joint_states").messages

        def own() -> tuple[dict[str, Any], str]:
            angles = dict(zip(states[-1].name, states[-1].position, strict=False)) if states else {}
            listed = ", ".join(f"{angle:.2f}" for angle in angles.values())
            return {"angles": angles}, f"Angles (rad): {listed or 'none heard'}."

        session.show_status(client, own, as_json)


@app.command()
def stop(namespace: Namespace = _OWN, config: Config = None, as_json: Json = False) -> None:
    """Hold the tail still, end every search, and refuse every motion until `resume`."""
    joints = CONFIG.load_for(namespace, ControllerSearchParameters, config).joint_names
    with connected(namespace) as client:
        session.press_stop(client, TailStopper(client.node, client.peers, joints), as_json)


@app.command()
def resume(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Lift the stop. That starts nothing."""
    session.resume(namespace, as_json)


@app.command()
def search(
    task: Annotated[Kind, typer.Argument(help="What the tail is to do.")],
    target: Annotated[str, typer.Option(metavar="X,Y[,Z]", help="Target or branch, in m.")] = "",
    radius: Annotated[float, typer.Option(help="The branch's radius; 0 for 0.05 m.")] = 0.0,
    body_mass: Annotated[float, typer.Option(help="To suspend, in kg; 0 for the default.")] = 0.0,
    angles: Annotated[str, typer.Option(help="The pose's joint angles in rad.")] = "",
    preset: Annotated[str, typer.Option(help="A pose by name: rest, grip or hang.")] = "",
    scaled: Annotated[
        bool, typer.Option("--scaled", help="Size the task's defaults to this tail.")
    ] = False,
    out: Annotated[Path | None, typer.Option(callback=writable, help="Save it (JSON).")] = None,
    seed: Seed = 0,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Search for a controller from the present pose. Nothing moves; a simulator gets the scene."""
    posing, place = task == "pose", numbers("--target", target) if target else ()
    if posing == bool(target) or posing != bool(angles or preset) or len(place) not in (0, 2, 3):
        raise InputError("a pose needs --angles or --preset, and any other task --target X,Y[,Z]")
    if radius and task not in ("wrap", "suspend"):
        raise InputError(f"a {task} takes no --radius")
    wanted = TailTask(kind=task, preset=preset, scaled=scaled)
    wanted.branch_radius, wanted.body_mass = radius, body_mass
    wanted.x, wanted.y, wanted.z = (*place, 0.0, 0.0, 0.0)[:3]
    wanted.angles = numbers("--angles", angles) if angles else ()
    with connected(namespace) as client:
        goal = SearchTail.Goal(task=wanted, seed=seed % 2**32)
        result = session.pursue(client, SearchTail, "search", goal, lambda _: "searching")
        if not result.error_code:
            if out:
                write_text(out, result.controller)
            if session.runs(client, "simulator"):
                placed = client.call(SetTailScene, "set_scene", SetTailScene.Request(scene=wanted))
                if not placed.success:
                    raise InfeasibleError(f"the simulator refused the scene: {placed.message}")
        session.conclude(result, as_json)


@app.command()
def perform(
    controller: Annotated[
        Path | None, typer.Argument(help="A saved controller; by default the last search's.")
    ] = None,
    live: Annotated[
        bool, typer.Option("--live/--no-live", help="Use feedback, if the servos allow it.")
    ] = True,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Play a controller, and judge it from the joints' angles. Ctrl-C holds the tail still."""
    goal = PerformTail.Goal(controller=read_text(controller) if controller else "", live=live)
    if controller and not goal.controller:
        raise InputError(f"{controller} is empty")
    with connected(namespace) as client:
        result = session.pursue(client, PerformTail, "perform", goal, lambda _: "playing")
        session.conclude(result, as_json)


@app.command()
def identify(
    clear_space: Annotated[
        float, typer.Option(help="How far any point of the tail may move, in m; 0 for its length.")
    ] = 0.0,
    out: command.Out = None,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Sway and shake the tail for 25 s, and fit it. The node uses the fit, and keeps it."""
    command.identify(namespace, clear_space, out, as_json)
