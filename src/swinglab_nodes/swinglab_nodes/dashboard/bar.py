"""The node's side of the bar that stays in view: Stop, Resume, the nodes' health and the news."""

import http
import json
import queue
from importlib import resources
from typing import Any

from websockets.http11 import Request, Response

_OWN_HEADER = "X-Swinglab"
"""Another site's page cannot send a header of its own choice without the server's leave."""


class Bar:
    """`serve` runs on the server's thread, and all else on the node's."""

    def __init__(self) -> None:
        files = resources.files(__package__)
        self.html = b"".join(files.joinpath(n).read_bytes() for n in ("bar.html", "inputs.html"))
        self._presses: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
        self._news, self._good, self._ticks = "", True, 0
        self._state = "null"

    def take_presses(self) -> dict[str, str]:
        """The presses of "stop" and "resume" since the last call, each with its request's query."""
        return dict(self._presses.get() for _ in range(self._presses.qsize()))

    def say(self, news: str, good: bool) -> None:
        self._news, self._good = news, good

    def show(
        self, problems: list[str], warnings: list[str], activity: tuple[str, bool], **state: object
    ) -> None:
        """Call this on every tick, by which the page knows that the node runs.

        `activity` is what the robot is doing, and whether that is well. Nothing is said twice:
        a goal's answer may be the activity's verdict, and nodes repeat each other's troubles.
        """
        self._ticks += 1
        serious = dict.fromkeys("; ".join(problems).split("; "))
        mild = dict.fromkeys(
            each for each in "; ".join(warnings).split("; ") if each not in serious
        )
        if f": {self._news}." in activity[0]:
            self._news = ""
        state |= {"activity": activity, "news": (self._news, self._good), "tick": self._ticks}
        self._state = json.dumps(
            state | {"problems": "; ".join(serious), "warnings": "; ".join(mild)}
        )

    def serve(self, connection: Any, request: Request) -> Response | None:
        """Answer the bar's own requests."""
        name, _, query = request.path[1:].partition("?")
        if name not in ("bar", "stop", "resume"):
            return None
        if _OWN_HEADER not in request.headers:
            refusal: Response = connection.respond(http.HTTPStatus.FORBIDDEN, "Use the page.\n")
            return refusal
        if name != "bar":
            self._presses.put((name, query))
        answer: Response = connection.respond(http.HTTPStatus.OK, self._state)
        return answer
