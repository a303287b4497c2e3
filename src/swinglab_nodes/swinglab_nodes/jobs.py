"""Action servers whose goals are ordinary objects, finished from any callback."""

import functools
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup

from swinglab.errors import SwinglabError
from swinglab_msgs.msg import ErrorCode
from swinglab_nodes.node import RobotNode
from swinglab_nodes.results import error_code, fill_outcome

_RESULT_LIFETIME = 60.0


class Job:
    """One goal. Fill in `result`, then call `finish` or `fail`; only the first such call counts."""

    def __init__(self, action: Any, handle: Any, on_end: Callable[[], None]) -> None:
        self.active = True
        self.request = handle.request
        self.result = action.Result()
        self._action = action
        self._handle = handle
        self._on_end = on_end

    def feedback(self, **fields: Any) -> None:
        if self.active:
            self._handle.publish_feedback(self._action.Feedback(**fields))

    def finish(self, code: int = ErrorCode.SUCCESS, message: str = "") -> None:
        if self.active:
            self.active = False
            fill_outcome(self.result, code, message)
            self._on_end()

    def fail(self, error: BaseException) -> None:
        self.finish(error_code(error), str(error))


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
    """

    def __init__(
        self,
        node: RobotNode[Any],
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
        self._server = _DeferringServer(
            node,
            action,
            name,
            self._conclude,
            handle_accepted_callback=self._accept,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=round(_RESULT_LIFETIME * max(1.0, node.wiring.speed)),
        )
        node.at_exit(self._close)

    def _accept(self, handle: Any) -> None:
        on_end = functools.partial(self._server.conclude, handle)
        job = self._jobs[bytes(handle.goal_id.uuid)] = Job(self._action, handle, on_end)
        handle.execute()
        if self._closed:
            self._close()
        else:
            self._call(self._start, job)

    def _conclude(self, handle: Any) -> Any:
        result = self._jobs.pop(bytes(handle.goal_id.uuid)).result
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
            self._node.executor.create_task(self._call, self._cancel, job)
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
