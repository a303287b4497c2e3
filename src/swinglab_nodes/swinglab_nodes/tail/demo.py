"""The tail's jobs: hold a branch against a pull, and carry an object. Then, with two-axis joints
and errors that its controller is not told of, wrap a slanting branch and follow a moving target.
"""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml
from geometry_msgs.msg import Point, PointStamped, Vector3
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from swinglab.arrays import Array
from swinglab.cli.console import note, progress
from swinglab.errors import InfeasibleError
from swinglab.files import write_text
from swinglab.tail import Controller, Tail, replay
from swinglab.tail.pictures.plots import plot_motion
from swinglab.tail.studies.trial import HIDDEN
from swinglab_msgs.action import CarryTail, PerformTail, SearchTail, TrackTail
from swinglab_msgs.msg import TailOutcome, TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.base.conversions import successful, to_seconds
from swinglab_nodes.base.qos import RELIABLE
from swinglab_nodes.client import Client
from swinglab_nodes.launching.graph import Graph
from swinglab_nodes.tail.markers import point

ARGUMENTS = {"use_sim_time": True, "speed": 2}

TASK = TailTask(kind="wrap", x=0.85, y=-0.1, branch_radius=0.05)
_SLANTING = TailTask(kind="wrap", x=0.7, y=-0.2, z=0.45, axis=Vector3(x=-0.4, y=0.4, z=0.8))
_CARRY = TailTask(kind="carry", x=0.45, y=-0.6, place=Point(x=0.75, y=-0.3))
_TIMEOUT = 240.0
_CATCH_UP, _TRACKED, _TOLERANCE = 3.0, 4.0, 0.02


def perform(client: Client, out: Path) -> dict[str, Any]:
    flat = _wrap(client, TASK, False, out / "tail.png")
    carried = _carry(client)
    note("launching a spatial tail")
    with Graph() as graph, TemporaryDirectory() as folder:
        values = {"tail": {"axes": 2}, "errors": HIDDEN.flat(), "target_timeout": 4.0}
        write_text(
            file := Path(folder, "tail.yaml"), yaml.safe_dump({"/**": {"ros__parameters": values}})
        )
        graph.launch("tail", params_file=file, **ARGUMENTS)
        other = graph.client("tail")
        spatial = _wrap(other, _SLANTING, True, out / "tail_spatial.png")
        other.call(Trigger, "reset", timeout=_TIMEOUT)
        _set_scene(other, TailTask())
        error = follow_circle(other, Tail(axes=2))
    summary = (
        f"The planar tail {flat['summary']} It then {carried['summary']} "
        "A spatial one, 20% heavier than it thinks, "
        f"{spatial['summary']} It then followed a circling target within {100 * error:.1f} cm RMS."
    )
    success = all(each["success"] for each in (flat, carried, spatial)) and error <= _TOLERANCE
    parts = {"carry": carried, "spatial": spatial, "track_error": error}
    return flat | {"success": success, "summary": summary} | parts


def _set_scene(client: Client, task: TailTask) -> None:
    placed = client.call(SetTailScene, "set_scene", SetTailScene.Request(scene=task), _TIMEOUT)
    if not placed.success:
        raise InfeasibleError(placed.message)


def _wrap(client: Client, task: TailTask, live: bool, plot: Path) -> dict[str, Any]:
    outcomes = client.watch(TailOutcome, "outcome", RELIABLE)
    _set_scene(client, task)
    with progress("searching") as update:
        search = client.send(
            SearchTail,
            "search",
            SearchTail.Goal(task=task),
            on_feedback=lambda news: update(news.evaluations, news.max_evaluations),
            timeout=_TIMEOUT,
        )
        found = successful(search.result(_TIMEOUT))
    played = successful(
        client.send(PerformTail, "perform", PerformTail.Goal(live=live)).result(_TIMEOUT)
    )
    outcome, controller = outcomes.wait(timeout=_TIMEOUT), Controller.from_json(found.controller)
    plot_motion(replay(controller).motion, plot, controller.task)
    result = "held its branch" if outcome.success else f"lost its branch: {outcome.message}"
    return {
        "success": outcome.success,
        "summary": f"found a wrap in {found.evaluations} evaluations and {result} (see {plot}).",
        "evaluations": found.evaluations,
        "tracking_error": played.tracking_error,
        "measured": dict(zip(outcome.names, outcome.values, strict=True)),
        "plot": plot,
    }


def _carry(client: Client) -> dict[str, Any]:
    client.call(Trigger, "reset", timeout=_TIMEOUT)
    outcomes = client.watch(TailOutcome, "outcome", RELIABLE)
    _set_scene(client, _CARRY)
    note("carrying an object")
    goal = client.send(CarryTail, "carry", CarryTail.Goal(task=_CARRY), timeout=_TIMEOUT)
    felt, outcome = successful(goal.result(_TIMEOUT)), outcomes.wait(timeout=_TIMEOUT)
    measured = dict(zip(outcome.names, outcome.values, strict=True))
    summary = f"failed to carry an object: {outcome.message}."
    if outcome.success:
        summary = f"carried an object to within {100 * measured['miss']:.1f} cm of its place."
    return {"success": outcome.success, "summary": summary, "miss": felt.miss, "measured": measured}


def _circle(time: float, spatial: bool) -> Array:
    """A target that circles at 0.3 m/s."""
    across = (0.0, 0.8, 0.6) if spatial else (0.0, 1.0, 0.0)
    turn = math.cos(1.5 * time) * np.eye(3)[0] + math.sin(1.5 * time) * np.array(across)
    return np.asarray(np.array((0.7, -0.4, 0.3 * spatial)) + 0.2 * turn)


def follow_circle(client: Client, tail: Tail) -> float:
    """Have the tail track a circling target, and return the RMS error once it has caught up."""
    states, errors = client.watch(JointState, "joint_states"), []
    goal = client.send(
        TrackTail, "track", TrackTail.Goal(duration=_CATCH_UP + _TRACKED), timeout=_TIMEOUT
    )
    while not goal.done:
        states.messages.clear()
        state = states.wait(timeout=_TIMEOUT)
        place = _circle(now := to_seconds(state.header.stamp), tail.spatial)
        client.publish("target", PointStamped(header=state.header, point=point(place)))
        errors.append((now, math.dist(tail.places(state.position)[-1], place)))
    successful(goal.result(_TIMEOUT))
    end = errors[-1][0] - 0.3  # the tail is held before the result arrives
    return math.sqrt(np.mean([error**2 for now, error in errors if end - _TRACKED < now < end]))
