"""Fast DDS's settings for this process. Make them before `rclpy.init`; a user's own are kept."""

import os
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

from swinglab_nodes.launching.network import profile_variable

_PROFILE, _TRANSPORTS = profile_variable(os.environ), "FASTDDS_BUILTIN_TRANSPORTS"
_PROFILES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_CHOICES = (*_PROFILES, _TRANSPORTS, "ROS_DISCOVERY_SERVER")
_TRIED = ("jazzy", "kilted")
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PROMPT, _LOOPBACK = (str(Path(__file__).with_name(n)) for n in ("prompt.xml", "loopback_udp.xml"))


def announce_often() -> None:
    """A newcomer, such as an operator's stop, often finds us only by our next announcement."""
    if _is_ours_to_set():
        os.environ[_PROFILE] = _PROMPT


def avoid_shared_memory() -> None:
    """Use UDP alone, and announce often.

    A process that is frozen or killed while it holds shared memory's lock stalls its peers.
    """
    variables = os.environ
    if not _is_ours_to_set():
        return
    announce_often()
    if variables.get(_RANGE) != "LOCALHOST":
        variables[_TRANSPORTS] = "UDPv4"
    elif not variables.get("ROS_STATIC_PEERS") and variables.get("ROS_DISTRO", "jazzy") in _TRIED:
        # LOCALHOST adds shared memory whatever else is asked, so the profile takes its place. It is
        # only for versions that were tried: one that refused it would be open to the network.
        variables[_PROFILE], variables[_RANGE] = _LOOPBACK, "SYSTEM_DEFAULT"


def _is_ours_to_set() -> bool:
    return (
        "fastrtps" in get_rmw_implementation_identifier()
        and all(os.environ.get(name, "") in ("", _PROMPT) for name in _CHOICES)
        and not Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()
    )
