"""What every `operate` command does: reach the robot, wait for it, and report."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import typer
from rclpy.exceptions import InvalidNamespaceException

from swinglab.cli.console import INTERRUPTED, note, report
from swinglab.errors import InputError
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.results import UnavailableError
from swinglab_nodes.client import Client
from swinglab_nodes.operating.overview import Overview
from swinglab_nodes.operating.stopping import Stopper

Namespace = Annotated[str, typer.Option(help="The robot's namespace.")]

_SEARCH_TIME = 10.0
_DISCOVERY_TIME = 3.5
"""DDS finds a node that it missed at first within this many seconds."""
_LINK_TIME = 0.5
_LONGEST_GOAL = 7200.0
_BRAKING_TIME = 120.0


@contextlib.contextmanager
def connected(namespace: str) -> Iterator[Client]:
    """A client of a robot of which at least one node has been heard."""
    try:
        client = Client(namespace)
    except InvalidNamespaceException:
        raise InputError(f"'{namespace}' is not a valid namespace") from None
    with client:
        try:
            client.wait_until(lambda: client.peers.count, "a node", _SEARCH_TIME)
        except UnavailableError:
            domain = os.environ.get("ROS_DOMAIN_ID", "0")
            raise UnavailableError(
                f"no robot runs in {client.node.get_namespace()}, in ROS domain {domain}: "
                "launch it first, or give its --namespace"
            ) from None
        yield client


def listen(client: Client, seconds: float, enough: Callable[[], object] = lambda: False) -> None:
    end = time.monotonic() + seconds
    client.wait_until(lambda: enough() or time.monotonic() > end, "time to pass", 2 * seconds + 9)


def runs(client: Client, *nodes: str) -> bool:
    """Whether any of these nodes runs. A new client may hear one of them seconds after another."""

    def heard() -> bool:
        return any(map(client.peers.living, nodes))

    listen(client, _DISCOVERY_TIME, heard)
    return heard()


def pursue(
    client: Client, action: Any, name: str, goal: Any, progress: Callable[[Any], str]
) -> Any:
    """An action's result. Each new line of `progress` is shown, and Ctrl-C cancels the goal."""
    shown, interrupted = [""], threading.Event()

    def show(feedback: Any) -> None:
        if (line := progress(feedback)) != shown[0]:
            note(line)
            shown[0] = line

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: interrupted.set())
    sent, deadline = client.send(action, name, goal, on_feedback=show), time.time() + _LONGEST_GOAL
    client.wait_until(
        lambda: sent.over or interrupted.is_set() or time.time() > deadline, name, float("inf")
    )
    result = sent.result(0.0) if sent.over else sent.cancel(_BRAKING_TIME)
    if interrupted.is_set():
        note(result.message)
        raise typer.Exit(INTERRUPTED)
    return result


def plain(value: Any) -> Any:
    """A message as dictionaries and lists."""
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    return [plain(each) for each in value] if isinstance(value, list) else value


def conclude(answer: Any, as_json: bool, text: str = "") -> None:
    """Print a response or a result, and exit with 0, 1, or 2 for a bad request."""
    fields = plain(answer)
    success = fields.get("success", not fields.get("error_code"))
    if success or as_json:
        report({"success": success, **fields}, text or answer.message, as_json)
    if not success:
        note(f"error: {answer.message}")
        raise typer.Exit(2 if fields.get("error_code") == ErrorCode.INVALID else 1)


def show_status(
    client: Client, own: Callable[[], tuple[Mapping[str, Any], str]], as_json: bool
) -> None:
    """Each node's health, after the robot's `own` values and words. A fault exits with 1."""
    overview = Overview(client.node, client.peers)
    listen(client, _DISCOVERY_TIME)
    listen(client, _DISCOVERY_TIME, lambda: all(each.message for each in overview.nodes().values()))
    nodes, (values, text) = overview.nodes(), own()
    success = not any(each.level in ("error", "dead") for each in nodes.values())
    lines = [f"{name:<17} {each.level:<8} {each.message}" for name, each in nodes.items()]
    health = {name: each._asdict() for name, each in nodes.items()}
    report({"success": success, **values, "nodes": health}, "\n".join([text, *lines]), as_json)
    raise typer.Exit(0 if success else 1)


def press_stop(client: Client, stopper: Stopper, as_json: bool) -> None:
    def over() -> bool:
        stopper.tick()
        return not stopper.waiting

    def linked() -> bool:
        stopper.tick()
        return stopper.remote.offers(stopper.request)

    listen(client, _LINK_TIME, linked)
    if not linked():  # do what can be done now, and again if the node in charge turns up
        stopper.press()
        listen(client, _DISCOVERY_TIME, linked)
    if linked() or not stopper.stopped:
        stopper.press()
    client.wait_until(over, "the robot to stop", _BRAKING_TIME)
    lines = "\n".join(f"{name}: {words}" for name, words in stopper.answers.items())
    report({"success": stopper.stopped, "answers": stopper.answers}, lines, as_json)
    if not stopper.stopped:
        note("error: nothing took the stop; use the emergency stop")
    listen(client, _DISCOVERY_TIME, stopper.tick)  # to tell the nodes that have yet to be found
    raise typer.Exit(0 if stopper.stopped else 1)
