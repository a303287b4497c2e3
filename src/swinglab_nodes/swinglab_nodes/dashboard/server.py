"""viser's web server, closed to other sites and cut off from the internet.

viser has no setting for either, so its websocket server is started with our check in front.
That also adds the bar to its page.
"""

import asyncio
import contextlib
import http
import io
import ipaddress
import socket
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server
from websockets.http11 import Request, Response

from swinglab.errors import InfeasibleError, InputError
from swinglab_nodes.dashboard.bar import Bar

# The page may load only from this server, and no other page may frame it to steal a click.
_CONTENT_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
)


def _set_only_on_its_loop(buffer: Any) -> None:
    """viser sets a buffer's asyncio event from our thread too, which can raise as its loop wakes.

    It always has the loop set the event as well, so the call from our thread is left out.
    """

    def set_on_loop() -> None:
        if asyncio._get_running_loop() is buffer.event_loop:
            asyncio.Event.set(buffer.message_event)

    buffer.message_event.set = set_on_loop


class PrivateServer(viser.ViserServer):
    """Serves only its own page, and has no share link. A port of 0, or a taken one, picks any."""

    def __init__(self, host: str, port: int, label: str) -> None:
        port, self.bar = _usable_port(host, port), Bar()
        with (
            _checking_requests(host, self.bar) as started,
            contextlib.redirect_stdout(io.StringIO()),
        ):
            super().__init__(host, port, label, verbose=False)
        if not started:
            self.stop()
            raise InfeasibleError(
                f"viser {viser.__version__} cannot be closed to other sites: install viser 1.1"
            )
        _set_only_on_its_loop(self._websock_server._broadcast_buffer)
        self.gui.configure_theme(
            control_width="large",
            show_logo=False,
            show_share_button=False,
            brand_color=(0, 95, 160),
        )

    @property
    def url(self) -> str:
        host = self.get_host()
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        return f"http://{f'[{name}]' if ':' in name else name}:{self.get_port()}"

    @property
    def is_local(self) -> bool:
        return self.get_host() in ("localhost", "::1") or self.get_host().startswith("127.")

    def request_share_url(self, verbose: bool = True) -> None:
        """Any page can ask for a public tunnel, button or no button. It gets none."""

    def stop(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            super().stop()


def refusal(host: str, origins: list[str], own_name: str) -> str | None:
    """Why a request with these Host and Origin headers is refused, if it is.

    A foreign site can point its own name at this machine, and its Origin then equals its Host. So
    the Host must also be an address, or a name of this machine.
    """
    machine = socket.gethostname().lower()
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if name not in ("localhost", machine, f"{machine}.local", own_name.lower()):
            ipaddress.ip_address(name)
    except ValueError:
        return "Open the dashboard by this machine's address or name, or set dashboard_host."
    if any(origin.lower().partition("://")[2] != host.lower() for origin in origins):
        return "The dashboard answers only its own page."
    return None


def _usable_port(host: str, port: int) -> int:
    """viser would take the next port, which is another robot's, or hang on a bad host."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in (port, 0):
        try:
            with socket.create_server((host, candidate), family=family):
                return candidate
        except OSError as error:
            problem = error
    raise InputError(f"host is '{host}', but must be an address of this machine: {problem}")


@contextlib.contextmanager
def _checking_requests(own_name: str, bar: Bar) -> Iterator[list[bool]]:
    """Put the check in front of each websocket server that starts in the block, and list those."""
    serve = websockets.asyncio.server.serve
    started: list[bool] = []

    def checked_serve(*args: Any, process_request: Callable[..., Any], **kwargs: Any) -> Any:
        def check(connection: Any, request: Request) -> Response | None:
            host = ",".join(request.headers.get_all("Host"))
            if reason := refusal(host, request.headers.get_all("Origin"), own_name):
                return connection.respond(http.HTTPStatus.FORBIDDEN, reason + "\n")
            if is_page := request.path.partition("?")[0] in ("/", "/index.html"):
                request.headers.pop("Accept-Encoding", None)
            response = bar.serve(connection, request) or process_request(connection, request)
            if response is not None and is_page:
                response.body = response.body.replace(b"</body>", bar.html + b"</body>")
                del response.headers["Content-Length"]
                response.headers["Content-Length"] = str(len(response.body))
            if response is not None:
                response.headers["Content-Security-Policy"] = _CONTENT_POLICY
            return response

        started.append(True)
        return serve(*args, process_request=check, **kwargs)

    websockets.asyncio.server.serve = checked_serve  # type: ignore[assignment, misc]
    try:
        yield started
    finally:
        websockets.asyncio.server.serve = serve  # type: ignore[misc]
