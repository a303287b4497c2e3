"""What every `operate` command does: reach the robot, wait for it, and report."""

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import typer
from rclpy.exceptions import InvalidNamespaceException
from std_srvs.srv import Trigger

from swinglab.arbitration.arbiter import DDS_DELAY
from swinglab.arbitration.results import UnavailableError
from swinglab.cli.console import INTERRUPTED, note, report
from swinglab.errors import InputError
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.conversions import message_of
from swinglab_nodes.client import Client
from swinglab_nodes.operating.overview import Overview
from swinglab_nodes.operating.stopping import Stopper

Namespace = Annotated[str, typer.Option(help="The robot's namespace.")]

_SEARCH_TIME = 10.0
_ANSWER_TIME = 2.0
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

    listen(client, DDS_DELAY, heard)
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
        note(message_of(result))
        raise typer.Exit(INTERRUPTED)
    return result


def plain(value: Any) -> Any:
    """A message as dictionaries and lists. NaN, which JSON lacks, becomes None."""
    if isinstance(value, float) and math.isnan(value):
        return None
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    return [plain(each) for each in value] if isinstance(value, list) else value


def conclude(answer: Any, as_json: bool, text: str = "") -> None:
    """Print a response, a result or its fields, and exit with 0, 1, or 2 for a bad request."""
    fields = plain(answer)
    success = fields.get("success", not fields.get("error_code"))
    if success or as_json:
        report({"success": success, **fields}, text or fields["message"], as_json)
    if not success:
        note(f"error: {fields['message']}")
        raise typer.Exit(2 if fields.get("error_code") == ErrorCode.INVALID else 1)


def show_status(
    client: Client, own: Callable[[], tuple[Mapping[str, Any], str]], as_json: bool
) -> None:
    """Each node's health, after the robot's `own` values and words. A fault exits with 1."""
    overview = Overview(client.node, client.peers)
    listen(client, DDS_DELAY)
    listen(client, DDS_DELAY, lambda: all(each.message for each in overview.nodes().values()))
    nodes, (values, text) = overview.nodes(), own()
    success = not any(each.level in ("error", "dead") for each in nodes.values())
    lines = [f"{name:<17} {each.level:<8} {each.message}" for name, each in nodes.items()]
    health = {name: each._asdict() for name, each in nodes.items()}
    latch = client.peers.latch
    text += f"\nStopped until resume: {latch.reason}." if latch.stopped else ""
    result = {"success": success, **values, "stopped": latch.stopped, "nodes": health}
    report(result, "\n".join([text, *lines]), as_json)
    raise typer.Exit(0 if success else 1)


def press_stop(client: Client, stopper: Stopper, as_json: bool) -> None:
    def over() -> bool:
        stopper.tick()
        return not stopper.waiting

    stopper.press()
    client.wait_until(over, "the robot to stop", _BRAKING_TIME)
    lines = "\n".join(f"{name}: {words}" for name, words in stopper.answers.items())
    report({"success": stopper.stopped, "answers": stopper.answers}, lines, as_json)
    if not stopper.stopped:
        note("error: the robot may not be stopping; use the emergency stop")
    raise typer.Exit(0 if stopper.stopped else 1)


def resume(namespace: str, as_json: bool) -> None:
    """The nodes' signs show that the stop is lifted, since DDS can lose a new client's answer."""
    with connected(namespace) as client:
        service, peers = client.node.create_client(Trigger, "resume"), client.peers
        client.wait_until(service.service_is_ready, "the service resume", _SEARCH_TIME)
        answer = service.call_async(Trigger.Request())
        listen(client, _ANSWER_TIME, answer.done)

        def is_lifted() -> bool:
            return not any(sign.stop_count % 2 for sign in map(peers.sign, peers.names) if sign)

        client.wait_until(is_lifted, "the stop to be lifted", _SEARCH_TIME)
        conclude(answer.result() or Trigger.Response(success=True, message="resumed"), as_json)
