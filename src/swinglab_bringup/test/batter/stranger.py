"""Two rigs on this machine, and a stranger on another, for test_several_machines.py.

`stranger.py FOLDER` launches the rigs, of which only `open` is given `network:=subnet`. It runs
itself on the other machine, without a folder, as the stranger.
"""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
from cable import HERE, LAUNCH, LONG, THERE, join, start
from std_srvs.srv import SetBool

from swinglab_msgs.msg import BatterState
from swinglab_nodes.client import LATCHED, Client

ARM = SetBool.Request(data=True)
STOCK_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="stock" is_default_profile="true"><rtps/></participant></profiles>"""


def arm_every_rig():
    """The open rig came up last, so by the time that it is armed the other had its chance."""
    with Client("open") as client:
        closed = client.node.create_client(SetBool, "/closed/arm")
        state = client.watch(BatterState, "state", LATCHED)
        state.wait(timeout=LONG)
        assert client.call(SetBool, "arm", ARM, LONG).success
        closed.call_async(ARM)
        state.wait(lambda now: now.armed, LONG)
        # A node's name is announced apart from its services, and may come later.
        named = client.node.get_node_names_and_namespaces
        client.wait_until(lambda: ("simulator", "/open") in named(), "the open rig's name", LONG)
        nodes = named()
        assert {space for name, space in nodes if not name.startswith("client")} == {"/open"}, nodes
        assert not closed.service_is_ready()
        assert not client.node.count_publishers("/closed/state")


def addresses(launch):
    processes = psutil.Process(launch.pid).children(recursive=True)
    return {each.laddr.ip for process in processes for each in process.net_connections("inet")}


def main(folder):
    for name in ("ROS_AUTOMATIC_DISCOVERY_RANGE", "FASTRTPS_DEFAULT_PROFILES_FILE"):
        os.environ.pop(name, None)  # which leaves the terminal of a plain ROS installation
    os.chdir(folder)
    profile = folder / "DEFAULT_FASTRTPS_PROFILES.xml"
    profile.write_text(STOCK_PROFILE)
    inviting = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "ROS_STATIC_PEERS": THERE,
        "ROS_LOCALHOST_ONLY": "1",
        "ROS_DISCOVERY_SERVER": THERE,
        "FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(profile),
    }
    launch = [*LAUNCH, "camera:=external", "lockstep:=true"]
    with ExitStack() as stack:
        there = join(stack)
        closed = start(stack, [*launch, "namespace:=closed", "dashboard:=true"], **inviting)
        terminal = stack.enter_context(Client("closed"))
        state = terminal.watch(BatterState, "state", LATCHED)
        state.wait(timeout=LONG)
        assert terminal.call(SetBool, "arm", SetBool.Request(data=False), LONG).success
        state.wait(lambda now: not now.armed, LONG)
        closed.wait_for("dashboard is at", timeout=LONG)
        assert closed.output.count("network:=localhost: only this machine") == 1

        shy = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF", "ROS_LOCALHOST_ONLY": "1"}
        opened = start(stack, [*launch, "namespace:=open", "network:=subnet"], **shy)
        own = terminal.watch(BatterState, "/open/state", LATCHED)
        own.wait(timeout=LONG)
        assert terminal.call(SetBool, "/open/arm", SetBool.Request(data=False), LONG).success
        own.wait(lambda now: not now.armed, LONG)
        # By naming its peer, a stranger finds even the nodes whose discovery range is LOCALHOST.
        stranger = start(stack, [*there, sys.executable, __file__], ROS_STATIC_PEERS=HERE)
        assert stranger.wait(LONG) == 0
        own.wait(lambda now: now.armed, LONG)
        assert "network:=subnet: any machine" in opened.output

        assert not any(now.armed for now in state.messages)
        assert addresses(closed) == {"127.0.0.1"}
        assert terminal.call(SetBool, "arm", ARM, LONG).success
        state.wait(lambda now: now.armed, LONG)
        print("only the open rig obeyed the stranger")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if sys.argv[1:] else arm_every_rig()
