"""`operate tail`."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rclpy.duration import Duration
from sensor_msgs.msg import JointState

from swinglab.cli.console import note
from swinglab.cli.options import Config, Json, Seed, numbers, writable
from swinglab.cli.tail.options import parse_obstacle
from swinglab.cli.tail.search import Kind
from swinglab.errors import InfeasibleError, InputError
from swinglab.files import read_text, write_text
from swinglab.tail.config import CONFIG
from swinglab.tail.control.sensing import driven_names
from swinglab.tail.settings import ControllerSearchParameters
from swinglab_msgs.action import CarryTail, PerformTail, SearchTail
from swinglab_msgs.msg import TailObstacle, TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.client import LATCHED, Client, UnavailableError
from swinglab_nodes.identifying import command
from swinglab_nodes.operating import session
from swinglab_nodes.operating.session import Namespace, connected
from swinglab_nodes.tail.operating.stopping import TailStopper

app = typer.Typer(help="Operate a running tail.")
_OWN = "tail"
_ANSWER_TIME = 5.0
_START_TIME = 60.0
"""Seconds that a simulator may take to start, when it has to compile its kernel."""

_Target = Annotated[str, typer.Option(metavar="X,Y[,Z]", help="Target, branch or handle, in m.")]
_Frame = Annotated[
    str, typer.Option(help="The TF frame of --target and --place, such as map; by default plane.")
]
_Place = Annotated[str, typer.Option(metavar="X,Y", help="Where a carry is to end, in m.")]
_Radius = Annotated[
    float, typer.Option(help="Of the branch or handle; 0 as in the scene, or else the default.")
]
_Scaled = Annotated[bool, typer.Option("--scaled", help="Size the task's defaults to this tail.")]


@app.command()
def status(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Show the joints' angles, and each node's health."""
    with connected(namespace) as client:
        states = client.watch(JointState, "joint_states", keep=4).messages

        def own() -> tuple[dict[str, Any], str]:
            angles: dict[str, float] = {}
            for state in states:  # A real tail's winches and its passive joints come apart.
                angles |= zip(state.name, state.position, strict=False)
            listed = ", ".join(f"{angle:.2f}" for angle in angles.values())
            return {"angles": angles}, f"Angles (rad): {listed or 'none heard'}."

        session.show_status(client, own, as_json)


@app.command()
def stop(namespace: Namespace = _OWN, config: Config = None, as_json: Json = False) -> None:
    """Hold the tail still, end every search, and refuse every motion until `resume`."""
    joints = driven_names(CONFIG.load_for(namespace, ControllerSearchParameters, config))
    with connected(namespace) as client:
        session.press_stop(client, TailStopper(client.node, client.peers, joints), as_json)


@app.command()
def resume(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Lift the stop. That starts nothing."""
    session.resume(namespace, as_json)


@app.command()
def scene(
    obstacle: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'KIND KEY=VALUE ...'",
            help="Such as 'box position=0.5,0 size=0.1,0.2'; may be repeated.",
        ),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take everything away.")] = False,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Say what stands around the tail, in place of all that did. A simulator puts it there."""
    if clear == bool(obstacle):
        raise InputError("a scene needs either --obstacle or --clear")
    wanted = TailTask(obstacles=[_thing(text) for text in obstacle or ()])
    with connected(namespace) as client:
        if _is_simulated(client):
            request = SetTailScene.Request(scene=wanted)
            answer = client.call(SetTailScene, "set_scene", request, _START_TIME)
        else:
            _state_scene(client, wanted)
            answer = SetTailScene.Response(success=True, message="the scene has been stated")
        session.conclude(answer, as_json)


def _is_simulated(client: Client) -> bool:
    """A simulator that is still starting is not heard yet, so the launch's word counts too."""
    if client.peers.living("simulator"):
        return True
    hardware = client.get_parameter("controller_search", "hardware").split()[:1]
    return hardware == ["sim"] or (
        hardware not in (["ros2_control"], ["gazebo"]) and session.runs(client, "simulator")
    )


def _thing(text: str) -> TailObstacle:
    from swinglab_nodes.tail.messages import obstacle_message, read_obstacles  # slow for a stop

    message = obstacle_message(thing := parse_obstacle(text))
    kept = read_obstacles([message])[0].flat()
    for name, value in thing.flat().items():
        if value != kept[name] and name != "position":
            raise InputError(f"an obstacle of a running tail takes no {name}")
    return message


def _state_scene(client: Client, wanted: TailTask) -> None:
    """The controller keeps a scene after its publisher has gone."""
    publisher = client.node.create_publisher(TailTask, "scene", LATCHED)

    def is_heard() -> bool:
        readers = client.node.get_subscriptions_info_by_topic(publisher.topic_name)
        names = [each.node_name for each in readers]
        return "controller_search" in names and publisher.get_subscription_count() >= len(names)

    client.wait_until(is_heard, "controller_search to listen to scene")
    publisher.publish(wanted)
    if not publisher.wait_for_all_acked(Duration(seconds=_ANSWER_TIME)):
        raise UnavailableError("controller_search has not taken the scene")


def _saved_task(text: str, source: Path) -> TailTask:
    from swinglab.tail.planning.controller import Controller  # slow for a stop
    from swinglab_nodes.tail.messages import task_message

    return task_message(Controller.from_json(text, source))


def _aim(task: TailTask, target: str, place: str) -> None:
    task.x, task.y, task.z = _place("--target", target)
    task.place.x, task.place.y, task.place.z = _place("--place", place)


def _place(option: str, text: str) -> Sequence[float]:
    place = numbers(option, text) if text else ()
    if len(place) not in (0, 2, 3):
        raise InputError(f"{option} is '{text}', but must be X,Y or X,Y,Z")
    return (*place, 0.0, 0.0, 0.0)[:3]


@app.command()
def search(
    task: Annotated[Kind, typer.Argument(help="What the tail is to do.")],
    target: _Target = "",
    radius: _Radius = 0.0,
    body_mass: Annotated[float, typer.Option(help="To suspend, in kg; 0 for the default.")] = 0.0,
    angles: Annotated[str, typer.Option(help="The pose's joint angles in rad.")] = "",
    preset: Annotated[str, typer.Option(help="A pose by name: rest, grip or hang.")] = "",
    place: _Place = "",
    frame: _Frame = "",
    tolerance: Annotated[
        float, typer.Option(help="Of the tip, or of the branch's shift, in m; 0 for the default.")
    ] = 0.0,
    scaled: _Scaled = False,
    out: Annotated[Path | None, typer.Option(callback=writable, help="Save it (JSON).")] = None,
    seed: Seed = 0,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Search for a controller from the present state. Nothing moves, and the scene stays."""
    posing, may_lack_target = task == "pose", task in ("release", "carry")
    if posing != bool(angles or preset) or (posing == bool(target) and not may_lack_target):
        raise InputError(
            "a pose needs --angles or --preset, and a reach, strike, wrap or suspend "
            "--target X,Y[,Z]"
        )
    if radius and task in ("reach", "strike", "pose"):
        raise InputError(f"a {task} takes no --radius")
    if (task == "carry") != bool(place):
        raise InputError("a carry needs --place X,Y, and no other task takes it")
    wanted = TailTask(kind=task, preset=preset, scaled=scaled, tolerance=tolerance, frame=frame)
    wanted.branch_radius, wanted.body_mass = radius, body_mass
    _aim(wanted, target, place)
    wanted.angles = numbers("--angles", angles) if angles else ()
    with connected(namespace) as client:
        goal = SearchTail.Goal(task=wanted, seed=seed % 2**32)
        result = session.pursue(client, SearchTail, "search", goal, lambda _: "searching")
        if out and not result.error_code:
            write_text(out, result.controller)
        session.conclude(result, as_json)


@contextlib.contextmanager
def _judged(client: Client) -> Iterator[Callable[[TailTask], None]]:
    """Give a function that tells a simulator its next task. One that never began is taken back."""
    if not _is_simulated(client):
        yield lambda task: None
        return

    def set_task(task: TailTask) -> None:
        answer = client.call(
            SetTailScene, "set_task", SetTailScene.Request(scene=task), _START_TIME
        )
        if not answer.success:
            raise InfeasibleError(f"the simulator refused the task: {answer.message}")

    set_task(TailTask())  # This finds the service, so that a later call is prompt.
    try:
        yield set_task
    finally:
        with contextlib.suppress(UnavailableError):
            set_task(TailTask())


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
    saved = _saved_task(goal.controller, controller) if controller else None
    with connected(namespace) as client, _judged(client) as set_task:
        set_task(saved or client.watch(TailTask, "found", LATCHED).wait())
        result = session.pursue(client, PerformTail, "perform", goal, lambda _: "playing")
        session.conclude(result, as_json)


@app.command()
def carry(
    place: Annotated[str, typer.Option(metavar="X,Y", help="Where its handle is to end, in m.")],
    target: Annotated[
        str, typer.Option(metavar="X,Y", help="The handle, in m; by default the one in the hook.")
    ] = "",
    frame: _Frame = "",
    radius: _Radius = 0.0,
    rim: Annotated[float, typer.Option(help="The discs' radius; 0 as in the scene.")] = 0.0,
    object_mass: Annotated[float, typer.Option(help="In kg; 0 as in the scene.")] = 0.0,
    scaled: _Scaled = False,
    seed: Seed = 0,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Pick an object up, set it down elsewhere and let go. Ctrl-C holds it, and keeps the grip."""
    wanted = TailTask(kind="carry", branch_radius=radius, rim=rim, scaled=scaled, frame=frame)
    wanted.object_mass = object_mass
    _aim(wanted, target, place)
    goal = CarryTail.Goal(task=wanted, seed=seed % 2**32)
    untold = [] if frame else [wanted]  # A simulator knows only the frame `plane`.
    with connected(namespace) as client, _judged(client) as set_task:

        def progress(feedback: Any) -> str:
            if untold:  # By now an earlier goal sends nothing more, and this one has yet to.
                try:
                    set_task(untold.pop())
                except InfeasibleError as refusal:
                    note(f"warning: {refusal}")
            return str(feedback.phase)

        session.conclude(session.pursue(client, CarryTail, "carry", goal, progress), as_json)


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
