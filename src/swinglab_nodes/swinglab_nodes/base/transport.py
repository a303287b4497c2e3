"""Keeps a node out of Fast DDS's shared memory.

Sender and receiver share a lock there. A process that is frozen or killed while it holds one stalls
its peers for seconds. Over UDP nobody waits for anybody.
"""

import os
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

_PROFILE, _TRANSPORTS = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS"
_USERS_CHOICES = (_PROFILE, _TRANSPORTS, "FASTDDS_DEFAULT_PROFILES_FILE", "ROS_DISCOVERY_SERVER")
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def avoid_shared_memory() -> None:
    """Call this before `rclpy.init`. It leaves DDS alone if the user has configured it."""
    variables = os.environ
    if "fastrtps" not in get_rmw_implementation_identifier():
        return
    if any(map(variables.get, _USERS_CHOICES)):
        return
    if variables.get(_RANGE) != "LOCALHOST":
        variables[_TRANSPORTS] = "UDPv4"
    elif not variables.get("ROS_STATIC_PEERS") and variables.get("ROS_DISTRO", "jazzy") == "jazzy":
        # LOCALHOST adds shared memory whatever else is asked, so the profile takes its place. It is
        # for Jazzy's Fast DDS alone: one that refused it would be open to the network.
        variables[_PROFILE] = str(Path(__file__).with_name("loopback_udp.xml"))
        variables[_RANGE] = "SYSTEM_DEFAULT"
