"""`operate snakeboard`."""

from typing import Annotated, Any

import typer
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry

from swinglab.cli.options import Config, Json, numbers
from swinglab.errors import InputError
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.model.board import State
from swinglab.snakeboard.settings import GeneratorParameters
from swinglab_msgs.action import Move
from swinglab_msgs.msg import Gait
from swinglab_nodes.base.conversions import message_of, to_seconds
from swinglab_nodes.client import LATCHED
from swinglab_nodes.identifying import command
from swinglab_nodes.operating import session
from swinglab_nodes.operating.session import Namespace, connected
from swinglab_nodes.snakeboard.goals.navigation import THROUGH_POSES, navigation_actions, poses_of
from swinglab_nodes.snakeboard.operating.stopping import SnakeboardStopper
from swinglab_nodes.snakeboard.poses import pose_message, read_pose, stamped_pose

app = typer.Typer(help="Operate a running snakeboard.")
_OWN = "snakeboard"


@app.command()
def status(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Show where the board is, what it plays, and each node's health."""
    with connected(namespace) as client:
        sources = [client.watch(Odometry, topic).messages for topic in ("estimate", "odom")]
        gaits = client.watch(Gait, "active_gait", LATCHED).messages

        def own() -> tuple[dict[str, Any], str]:
            mode = gaits[-1].mode if gaits else "unknown"
            if not (heard := next(filter(None, sources), None)):
                return {"mode": mode}, f"Mode {mode}; nothing says where the board is."
            at = read_pose(heard[-1].pose.pose, "odometry", heard[-1].twist.twist.linear.x)
            place = f"x {at.x:.2f} m, y {at.y:.2f} m, heading {at.theta:.2f} rad"
            return {"mode": mode, **at._asdict()}, f"Mode {mode}; {place}, speed {at.v:.2f} m/s."

        session.show_status(client, own, as_json)


@app.command()
def stop(namespace: Namespace = _OWN, config: Config = None, as_json: Json = False) -> None:
    """Brake the board to rest, and refuse every motion until `resume`."""
    joints = CONFIG.load_for(namespace, GeneratorParameters, config).joints
    with connected(namespace) as client:
        session.press_stop(client, SnakeboardStopper(client.node, client.peers, joints), as_json)


@app.command()
def resume(namespace: Namespace = _OWN, as_json: Json = False) -> None:
    """Lift the stop. That starts nothing."""
    session.resume(namespace, as_json)


@app.command()
def identify(
    clear_space: Annotated[
        float,
        typer.Option(help="Metres that are free around the board's centre; 0 for the usual."),
    ] = 0.0,
    out: command.Out = None,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Rock and shuttle the board, fit its model, and use and keep the fit. Ctrl-C brakes."""
    command.identify(namespace, clear_space, out, as_json)


@app.command()
def move(
    goal: Annotated[str | None, typer.Option(metavar="X,Y,THETA", help="A pose to end at.")] = None,
    via: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y", help="A waypoint to pass on the way; give one for each."),
    ] = None,
    frame: Annotated[str, typer.Option(help="Their frame; the odometry's by default.")] = "",
    distance: Annotated[float | None, typer.Option(help="Metres straight ahead.")] = None,
    duration: Annotated[float | None, typer.Option(help="Seconds for that distance.")] = None,
    namespace: Namespace = _OWN,
    as_json: Json = False,
) -> None:
    """Move to a pose, or by a distance, and come to rest. Ctrl-C brakes."""
    if (goal is None) == (distance is None) or (distance is None) != (duration is None):
        raise InputError("give either --goal, or --distance and --duration")
    if via and goal is None:
        raise InputError("--via needs a --goal")
    request = Move.Goal(distance=distance or 0.0, duration=duration or 0.0)
    if goal is not None:
        request.pose.pose = pose_message(State(*numbers("--goal", goal, 3)))
        request.pose.header.frame_id = frame
        request.pose.header.stamp.nanosec = 1  # or else the origin would make an empty goal
    if via:
        places = [State(*numbers("--via", each, 2)) for each in via]
        waypoints = [stamped_pose(each, request.pose.header) for each in places]
        _patrol([*waypoints, request.pose], namespace, as_json)
        return
    with connected(namespace) as client:
        result = session.pursue(client, Move, "move", request, lambda feedback: feedback.phase)
        session.conclude(result, as_json)


def _patrol(poses: list[PoseStamped], namespace: str, as_json: bool) -> None:
    """Send the poses to Nav2's action, and report as for a `move`."""
    action = navigation_actions()[THROUGH_POSES]
    heard: list[Any] = []
    poses_of(request := action.Goal()).extend(poses)

    def progress(feedback: Any) -> str:
        heard[:] = [feedback]
        left = feedback.number_of_poses_remaining
        return f"to waypoint {len(poses) - left + 1}" if left > 1 else "to the goal"

    with connected(namespace) as client:
        result = session.pursue(client, action, THROUGH_POSES, request, progress)
    code, figures = result.error_code, {}
    if heard:
        pose, taken = heard[0].current_pose.pose, to_seconds(heard[0].navigation_time)
        figures = {"pose": session.plain(pose), "duration": taken}
        figures["waypoints_passed"] = len(poses) - heard[0].number_of_poses_remaining
    message = message_of(result) if code else "at rest at the goal, past every waypoint"
    session.conclude({"error_code": code, "message": message, **figures}, as_json)
