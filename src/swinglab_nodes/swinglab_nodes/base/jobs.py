"""Action servers whose goals are ordinary objects, finished from any callback."""

import functools
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup

from swinglab.errors import SwinglabError
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.base.node import RobotNode
from swinglab_nodes.base.results import error_code, fill_outcome
from swinglab_nodes.base.stops import Kind, Stops

_RESULT_LIFETIME = 60.0
_GOALS_REMEMBERED = 100
_STAMP_PATIENCE = 0.5
_RECHECK_PERIOD = 0.02


class Job:
    """One goal. Fill in `result`, then call `finish` or `fail`; only the first such call counts.

    `sent` is the wall time at which its client sent it.
    """

    def __init__(self, action: Any, handle: Any, on_end: Callable[[], None]) -> None:
        self.active = True
        self.sent = time.time()
        self.request = handle.request
        self.result = action.Result()
        self._action = action
        self._handle = handle
        self._on_end = on_end

    @property
    def cancel_requested(self) -> bool:
        return bool(self._handle.is_cancel_requested)

    def feedback(self, **fields: Any) -> None:
        if self.active:
            self._handle.publish_feedback(self._action.Feedback(**fields))

    def finish(self, code: int = ErrorCode.SUCCESS, message: str = "") -> None:
        if self.active:
            self.active = False
            fill_outcome(self.result, code, message)
            self._on_end()

    def fail(self, error: BaseException) -> None:
        self.finish(error_code(error), str(error) or repr(error))


class _DeferringServer(ActionServer):
    """Calls the execute callback only once a goal is over.

    One that awaited the goal instead would keep the events executor spinning on a whole core.
    """

    def notify_execute(self, *_: Any) -> None:
        pass

    def conclude(self, handle: Any) -> None:
        super().notify_execute(handle, None)


class JobServer:
    """Serves an action whose result has `error_code` and `message`.

    Every goal is accepted, so that a refusal can carry its reason: a SwinglabError from `start`
    fails the job. `start` and `cancel` return at once, and the job is finished later.

    rclpy does not tell an action server when a goal or a cancel was sent. So a second server, which
    never answers, takes each of those requests too.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        stops: Stops,
        action: Any,
        name: str,
        start: Callable[[Job], None],
        cancel: Callable[[Job], None],
    ) -> None:
        self._node = node
        self._action = action
        self._start = start
        self._cancel = cancel
        self._jobs: dict[bytes, Job] = {}
        self._closed = False
        self._stops, self._name = stops, name
        self._stamps: deque[tuple[bytes, float]] = deque(maxlen=_GOALS_REMEMBERED)
        self._unstamped: dict[bytes, Job] = {}
        self._ended: deque[bytes] = deque(maxlen=_GOALS_REMEMBERED)  # and not by a cancel
        node.take_requests(
            action.Impl.SendGoalService, f"{name}/_action/send_goal", self._overhear_goal
        )
        node.take_requests(
            action.Impl.CancelGoalService, f"{name}/_action/cancel_goal", self._overhear_cancel
        )
        self._all_cancelled_at: float | None = None
        self._timer = node.every(_RECHECK_PERIOD, self._recheck)
        self._server = _DeferringServer(
            node,
            action,
            name,
            self._conclude,
            handle_accepted_callback=self._accept,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=round(_RESULT_LIFETIME * max(1.0, node.launch_settings.speed)),
        )
        node.at_exit(self._close)

    def _accept(self, handle: Any) -> None:
        on_end = functools.partial(self._server.conclude, handle)
        goal = bytes(handle.goal_id.uuid)
        self._jobs[goal] = self._unstamped[goal] = Job(self._action, handle, on_end)
        handle.execute()
        if self._closed:
            self._close()
        else:
            self._start_stamped()

    def _overhear_goal(self, request: Any, *_: Any) -> None:
        self._stamps.append((bytes(request.goal_id.uuid), self._node.sent))
        self._start_stamped()

    def _start_stamped(self) -> None:
        """Start each goal whose time is known. One whose time is not keeps that of its arrival."""
        for goal, job in list(self._unstamped.items()):
            sent = dict(self._stamps).get(goal)
            if sent is None and 0 <= time.time() - job.sent < _STAMP_PATIENCE:
                self._timer.reset()
                return
            del self._unstamped[goal]
            self._node.sent = job.sent = sent or job.sent
            self._call(self._start, job)

    def _overhear_cancel(self, request: Any, *_: Any) -> None:
        if bytes(request.goal_info.goal_id.uuid) not in self._ended:
            self._stops.announce(Kind.CANCEL, f"{self._name} was cancelled")
        if request == type(request)():
            self._all_cancelled_at = self._node.sent
            self._timer.reset()

    def _recheck(self) -> None:
        """A goal can slip in between the two servers' copies of a request to cancel all."""
        self._timer.cancel()
        cancelled_at, self._all_cancelled_at = self._all_cancelled_at, None
        self._start_stamped()
        for job in list(self._jobs.values()):
            if cancelled_at and job.sent <= cancelled_at and not job.cancel_requested:
                self._call(self._cancel, job)

    def _conclude(self, handle: Any) -> Any:
        result = self._jobs.pop(goal := bytes(handle.goal_id.uuid)).result
        if not handle.is_cancel_requested:
            self._ended.append(goal)
        if result.error_code == ErrorCode.SUCCESS:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result

    def _on_cancel(self, handle: Any) -> CancelResponse:
        if job := self._jobs.get(bytes(handle.goal_id.uuid)):
            # Deferred, because the goal is marked as cancelling only once this has returned.
            cancel = (
                _drop if self._unstamped.pop(bytes(handle.goal_id.uuid), None) else self._cancel
            )
            self._node.executor.create_task(self._call, cancel, job)
        return CancelResponse.ACCEPT

    def _call(self, callback: Callable[[Job], None], job: Job) -> None:
        try:
            if job.active:
                callback(job)
        except SwinglabError as error:
            job.fail(error)

    def _close(self) -> None:
        self._closed = True
        for job in self._jobs.values():
            job.finish(ErrorCode.UNAVAILABLE, f"{self._node.get_name()} is shutting down")


def _drop(job: Job) -> None:
    job.finish(ErrorCode.CANCELLED, "cancelled before it began")
