"""A private ROS graph, for the demos, benchmarks and tests: it can never reach a real rig."""

import contextlib
import os
import random
import shlex
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

from ament_index_python.packages import get_package_prefix

from swinglab.arbitration.results import UnavailableError
from swinglab_nodes.base.transport import announce_often
from swinglab_nodes.client import Client
from swinglab_nodes.launching.processes import Process

_DOMAINS = range(20, 101)


class Graph(contextlib.ExitStack):
    """An unused DDS domain on localhost. All that is started in it ends when it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self.domain_id = self._reserve_domain()
        self.processes: list[Process] = []
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"  # for our clients too
        os.environ.pop("ROS_STATIC_PEERS", None)
        announce_often()
        scratch = self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        self.environment = os.environ | {"ROS_DOMAIN_ID": str(self.domain_id), "TMPDIR": scratch}
        self.environment["XDG_CONFIG_HOME"] = scratch  # The user's kept fits are left alone.
        self.launcher = shlex.split(os.environ.get("SWINGLAB_LAUNCHER", "ros2 launch"))

    def start(self, *command: str | Path) -> Process:
        process = Process([str(word) for word in command], self.environment)
        self.processes.append(process)
        self.callback(process.stop)
        return process

    def launch(self, name: str | Path, **arguments: object) -> Process:
        """Start one of our launch files by name, or any by its path."""
        file = [name] if isinstance(name, Path) else ["swinglab_bringup", f"{name}.launch.xml"]
        arguments = {"network": "localhost"} | arguments  # which `side` would otherwise widen
        return self.start(*self.launcher, *file, *_assignments(arguments))

    def node(self, executable: str, *ros_arguments: str, **parameters: object) -> Process:
        """Start one of our nodes alone."""
        path = Path(get_package_prefix("swinglab_nodes"), "lib", "swinglab_nodes", executable)
        overrides = [word for each in _assignments(parameters) for word in ("-p", each)]
        return self.start(path, "--ros-args", *ros_arguments, *overrides)

    def client(self, namespace: str, check: Callable[[], None] = lambda: None) -> Client:
        return self.enter_context(Client(namespace, domain_id=self.domain_id, check=check))

    def _reserve_domain(self) -> int:
        for domain in random.SystemRandom().sample(_DOMAINS, len(_DOMAINS)):
            lock = socket.socket(socket.AF_UNIX)
            try:
                lock.bind(f"\0swinglab-domain-{domain}")
                with socket.socket(type=socket.SOCK_DGRAM) as probe:
                    probe.bind(("127.0.0.1", 7410 + 250 * domain))  # its first participant's port
            except OSError:
                lock.close()
            else:
                self.enter_context(lock)
                return domain
        raise UnavailableError("every ROS domain on this machine is in use")


def _assignments(values: dict[str, object]) -> list[str]:
    return [f"{k}:={str(v).lower() if isinstance(v, bool) else v}" for k, v in values.items()]
