"""Action servers whose goals are ordinary objects, finished from any callback."""

import functools
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup

from swinglab.arbitration.results import Code, Result
from swinglab.errors import SwinglabError
from swinglab_nodes.base.conversions import fill_result
from swinglab_nodes.base.node import RobotNode

_RESULT_LIFETIME = 60.0


class Job:
    """One goal. Fill in `result`, and then call `finish`, of which only the first call counts.

    `on_cancel` is called if its client cancels it.
    """

    def __init__(self, name: str, action: Any, handle: Any, on_end: Callable[[], None]) -> None:
        self.name, self.active, self.is_cancelled = name, True, False
        self.request = handle.request
        self.result = action.Result()
        self.on_cancel: Callable[[], object] = lambda: None
        self._action, self._handle, self._on_end = action, handle, on_end

    def feedback(self, **fields: Any) -> None:
        if self.active:
            self._handle.publish_feedback(self._action.Feedback(**fields))

    def finish(self, result: Result) -> None:
        if self.active:
            fill_result(self.result, result)
            self.end()

    def end(self) -> None:
        """Finish with `result` as it is."""
        if self.active:
            self.active = False
            self._on_end()

    def end_as_cancelled(self) -> None:
        """The same, for an action whose `error_code` is 0 after a cancel."""
        self.is_cancelled = True
        self.end()


class _DeferringServer(ActionServer):
    """Calls the execute callback only once a goal is over.

    One that awaited the goal instead would keep the events executor spinning on a whole core.
    """

    def notify_execute(self, *_: Any) -> None:
        pass

    def conclude(self, handle: Any) -> None:
        super().notify_execute(handle, None)


class JobServer:
    """Serves an action whose result has `error_code`, and `message` or `error_msg`.

    Every goal is accepted, so that a refusal can carry its reason: a SwinglabError from `start`
    fails the job. `start` returns at once, and the job is finished later. For an action whose
    clients expect it, a SwinglabError from `check` rejects the goal instead.
    """

    def __init__(
        self,
        node: RobotNode[Any],
        action: Any,
        name: str,
        start: Callable[[Job], None],
        check: Callable[[Any], None] = lambda goal: None,
    ) -> None:
        self._check = check
        self._node, self._action, self._name, self._start = node, action, name, start
        self._jobs: dict[bytes, Job] = {}
        self._closed = False
        self._server = _DeferringServer(
            node,
            action,
            name,
            self._conclude,
            goal_callback=self._consider,
            handle_accepted_callback=self._accept,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=round(_RESULT_LIFETIME * max(1.0, node.launch_settings.speed)),
        )
        node.beacon.also_serves.append(node.resolve_service_name(f"{name}/_action/send_goal"))
        node.at_exit(self._close)

    def withdraw(self) -> bool:
        """Stop serving, unless a goal has yet to be answered. Says whether it has stopped."""
        if not self._jobs:
            self._server.destroy()
        return not self._jobs

    def _consider(self, goal: Any) -> GoalResponse:
        try:
            self._check(goal)
        except SwinglabError as error:
            self._node.get_logger().error(f"rejecting a goal of {self._name}: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _accept(self, handle: Any) -> None:
        job = Job(
            self._name, self._action, handle, functools.partial(self._server.conclude, handle)
        )
        self._jobs[bytes(handle.goal_id.uuid)] = job
        handle.execute()
        try:
            self._close() if self._closed else self._start(job)
        except SwinglabError as error:
            job.finish(Result.of(error))

    def _conclude(self, handle: Any) -> Any:
        job = self._jobs.pop(bytes(handle.goal_id.uuid))
        if job.result.error_code == Code.SUCCESS and not job.is_cancelled:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return job.result

    def _on_cancel(self, handle: Any) -> CancelResponse:
        if job := self._jobs.get(bytes(handle.goal_id.uuid)):
            # This is deferred, because the goal is marked as cancelling only after this returns.
            self._node.executor.create_task(job.on_cancel)
        return CancelResponse.ACCEPT

    def _close(self) -> None:
        self._closed = True
        for job in self._jobs.values():
            job.finish(Result(Code.UNAVAILABLE, f"{self._node.get_name()} is shutting down"))
