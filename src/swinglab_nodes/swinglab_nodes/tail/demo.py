"""The tail's job: find a wrap, play it on the simulator, and hold the branch against the pull."""

from pathlib import Path
from typing import Any

from swinglab.cli.console import progress
from swinglab.errors import InfeasibleError
from swinglab.tail import Controller, replay
from swinglab.tail.pictures import plot_motion
from swinglab_msgs.action import PerformTail, SearchTail
from swinglab_msgs.msg import TailOutcome, TailTask
from swinglab_msgs.srv import SetTailScene
from swinglab_nodes.client import Client
from swinglab_nodes.qos import RELIABLE
from swinglab_nodes.results import successful

ARGUMENTS = {"use_sim_time": True, "speed": 2}

TASK = TailTask(kind="wrap", x=0.85, y=-0.1, branch_radius=0.05)
_TIMEOUT = 240.0


def perform(client: Client, out: Path) -> dict[str, Any]:
    outcomes = client.watch(TailOutcome, "outcome", RELIABLE)
    placed = client.call(SetTailScene, "set_scene", SetTailScene.Request(scene=TASK), _TIMEOUT)
    if not placed.success:
        raise InfeasibleError(placed.message)
    with progress("searching") as update:
        search = client.send(
            SearchTail,
            "search",
            SearchTail.Goal(task=TASK),
            on_feedback=lambda news: update(news.evaluations, news.max_evaluations),
            timeout=_TIMEOUT,
        )
        found = successful(search.result(_TIMEOUT))
    played = successful(client.send(PerformTail, "perform", PerformTail.Goal()).result(_TIMEOUT))
    outcome = outcomes.wait(timeout=_TIMEOUT)
    controller, plot = Controller.from_json(found.controller), out / "tail.png"
    plot_motion(replay(controller).motion, plot, controller.task)
    return {
        "success": outcome.success,
        "summary": (
            f"It found a wrap in {found.evaluations} evaluations, and the simulated tail "
            f"{'held' if outcome.success else 'lost'} the branch: {outcome.message}. See {plot}"
        ),
        "evaluations": found.evaluations,
        "tracking_error": played.tracking_error,
        "measured": dict(zip(outcome.names, outcome.values, strict=True)),
        "plot": plot,
    }
