"""Print who can reach a launch, for its log, or refuse one that could not stay on loopback.

Every launch waits for this, so it imports nothing but the standard library.
"""

import argparse
import ipaddress
import os
import sys
from collections.abc import Mapping
from pathlib import Path

_OVERRIDDEN = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
)
"""What a user may have set on purpose, and parts/network.launch.xml replaces on localhost."""


def reach(network: str, dashboard_host: str, variables: Mapping[str, str]) -> str:
    """Say who can reach a launch.

    Args:
        network: `localhost` or `subnet`.
        dashboard_host: The address that a dashboard would listen on.
        variables: The user's environment.

    Returns:
        A line for the log.

    Raises:
        ValueError: If `network` is `localhost`, but a process would listen elsewhere.
    """
    if network == "subnet":
        domain = variables.get("ROS_DOMAIN_ID") or "0"
        return (
            "network:=subnet: any machine that reaches this one can see and command the robot, "
            f"in ROS domain {domain}"
        )
    if not _is_loopback(dashboard_host):
        raise ValueError(
            f"dashboard_host is '{dashboard_host}', but network:=localhost allows only a loopback "
            "address, such as 127.0.0.1. Forward the port with ssh, or give network:=subnet."
        )
    # Cyclone DDS can be bound to loopback, but then the user's own terminal cannot stop the robot.
    if (middleware := variables.get("RMW_IMPLEMENTATION")) and "fastrtps" not in middleware:
        raise ValueError(
            f"RMW_IMPLEMENTATION is '{middleware}', but network:=localhost needs Fast DDS, "
            "which is ROS's default. Unset it in each terminal, or give network:=subnet."
        )
    line = "network:=localhost: only this machine can see and command the robot"
    if ignored := [name for name in _OVERRIDDEN if variables.get(name)]:
        line += f". Without network:=subnet, the launch ignores {', '.join(ignored)}"
    return line


def profile_variable(variables: Mapping[str, str]) -> str:
    """The variable that names Fast DDS's profiles file. Version 3, from Kilted on, has renamed it.

    The old name is the safe one when in doubt, since Kilted still heeds it, with a warning.
    """
    prefixes = [Path(each) for each in variables.get("AMENT_PREFIX_PATH", "").split(os.pathsep)]

    def has(library: str) -> bool:
        return any((prefix / "lib" / f"lib{library}.so").exists() for prefix in prefixes)

    is_renamed = has("fastdds") and not has("fastrtps")
    return f"{'FASTDDS' if is_renamed else 'FASTRTPS'}_DEFAULT_PROFILES_FILE"


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["localhost", "subnet"])
    parser.add_argument("--variable", action="store_true", help="print the profile's variable")
    if (arguments := parser.parse_args()).variable:
        print(profile_variable(os.environ), end="")
        return
    dashboard_host = os.environ.get("SWINGLAB_DASHBOARD_HOST", "localhost")
    try:
        print(reach(arguments.network, dashboard_host, os.environ), end="")
    except ValueError as error:
        sys.exit(str(error))
