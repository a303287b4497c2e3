"""The life of a node's process: start, spin, and stop with the motors off."""

import contextlib
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.action import ActionClient, ActionServer
from rclpy.duration import Duration
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from swinglab.errors import InputError, SwinglabError
from swinglab.lifetime import on_parent_death
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.transport import avoid_shared_memory
from swinglab_nodes.base.worker import work_remains

_SPIN_TIMEOUT = 0.1  # the events executor hangs in a spin that has none
_FAREWELL_SPINS, _FAREWELL_TIMEOUT = 50, 0.002  # counted, so that a busy machine gets as many
_DELIVERY_TIMEOUT = 0.5


def new_executor(context: Any = None) -> Any:
    """The events executor where rclpy has it: it takes a third of the processor time."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor(context=context)
    return EventsExecutor(context=context)


def destroy(node: Any) -> None:
    """rclpy leaves a node's actions, whose DDS threads would then run on into Python's exit."""
    for waitable in list(node.waitables):
        if isinstance(waitable, ActionClient | ActionServer):
            waitable.destroy()
    node.destroy_node()


def run_node(create: Callable[[], RobotNode[Any]]) -> None:
    """Spin a node until a signal comes or the parent dies. A failed start exits with 1 or 2."""
    avoid_shared_memory()
    stopping = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in signals:
        signal.signal(number, lambda *_: stopping.set())
    on_parent_death(stopping.set)
    status = 0
    try:
        _start_ros()
        _spin(create(), stopping)
    except SwinglabError as error:
        get_logger("swinglab").fatal(str(error))
        status = 2 if isinstance(error, InputError) else 1
    finally:
        for number in signals:  # Python drops its handlers as it exits, but not an ignore
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
    if work_remains():  # an ordinary exit would tear down the C++ library that a worker is in
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _start_ros() -> None:
    try:
        # With rclpy's own handlers, nothing could be published once a signal had come.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(
            f"ROS refused the arguments: {error}. If the cause is a list that mixes 1 and 1.0, "
            "pass the file as -p params_file:=FILE, which accepts that."
        ) from None


def _spin(node: RobotNode[Any], stopping: threading.Event) -> None:
    executor = new_executor()
    executor.add_node(node)
    gc.freeze()  # a full collection over all that is imported would stall the node for 0.1 s
    node.start()
    try:
        while not stopping.is_set():
            executor.spin_once(timeout_sec=_SPIN_TIMEOUT)
    finally:
        try:
            node.finish()
        finally:
            _say_farewell(node, executor)
        executor.shutdown()
        destroy(node)


def _say_farewell(node: RobotNode[Any], executor: Any) -> None:
    """Let the last messages and results out, while nothing can command the motors again."""
    for timer in node.timers:
        timer.cancel()
    for subscription in list(node.subscriptions):
        node.destroy_subscription(subscription)
    for service in list(node.services):
        node.destroy_service(service)
    for _ in range(_FAREWELL_SPINS):
        with contextlib.suppress(InvalidHandle):  # an event of what has just been destroyed
            executor.spin_once(timeout_sec=_FAREWELL_TIMEOUT)
    node.beacon.end()
    start = time.monotonic()
    for publisher in node.publishers:
        left = max(start + _DELIVERY_TIMEOUT - time.monotonic(), 1e-3)
        with contextlib.suppress(RuntimeError):  # not every middleware can wait
            publisher.wait_for_all_acked(Duration(seconds=left))
