"""The operator's part in test_several_machines.py: `two_machines.py FOLDER [CUT_SECONDS]`.

It starts in a new network namespace, the desk, and makes a second for the rig. One virtual cable
joins them, and each has its own shared memory, so nothing else passes between them or leaves them.
"""

import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from std_srvs.srv import SetBool

from swinglab_msgs.action import Bat
from swinglab_msgs.msg import BatterState
from swinglab_msgs.srv import PrepareShot
from swinglab_nodes.batter.demo import Range
from swinglab_nodes.client import LATCHED, Client
from swinglab_nodes.launching.processes import Process

DESK, RIG = "192.0.2.1", "192.0.2.2"
LONG = 120
BOOT = "mount -t tmpfs tmpfs /dev/shm && ip link set lo up"
PARAMETERS = "/**/state_machine: {ros__parameters: {operator_timeout: 3, log_folder: '%s'}}"


def shell(line):
    subprocess.run(line, shell=True, check=True)


def start(stack, command, peer):
    process = Process(command, os.environ | {"ROS_STATIC_PEERS": peer})
    stack.callback(lambda: (process.stop(), print(process.output)))
    return process


def start_machines(stack, folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a namespace of its own"
    shell(BOOT)
    boot = f"{BOOT} && echo up && exec sleep 600"
    machine = start(stack, ["unshare", "--net", "--mount", "sh", "-c", boot], DESK)
    machine.wait_for("up")
    at_rig = f"nsenter --target {machine.pid} --net --mount"
    shell(f"ip link add cable type veth peer name cable netns {machine.pid}")
    for where, address in (("", DESK), (at_rig, RIG)):
        shell(f"{where} ip address add {address}/24 dev cable && {where} ip link set cable up")
    # The kernel can report the carrier up to a second later, and DDS uses only the links that it
    # finds running when a node starts.
    for where in ("", at_rig):
        is_up = f"{where} ip link show cable | grep -q 'state UP'"
        shell(f'timeout {LONG} sh -c "until {is_up}; do sleep 0.02; done"')
    (folder / "rig.yaml").write_text(PARAMETERS % folder)
    launch = shlex.split(os.environ.get("SWINGLAB_LAUNCHER", "ros2 launch"))
    launch += ["swinglab_bringup", "batter.launch.xml", "lockstep:=true"]
    launch += [f"params_file:={folder / 'rig.yaml'}"]
    rig = start(stack, [*at_rig.split(), *launch, "side:=rig"], DESK)
    return rig, lambda: start(stack, [*launch, "side:=desk"], RIG)


def arm(client, state):
    state.wait(lambda now: not now.armed and "no link" not in now.message, LONG)
    assert client.call(SetBool, "arm", SetBool.Request(data=True), LONG).success
    state.wait(lambda now: now.armed, LONG)


def main(folder, cut_seconds):
    with ExitStack() as stack:
        rig, start_desk = start_machines(stack, folder)
        rig.wait_for("simulator]: disarmed", timeout=LONG)  # there is no operator yet
        desk = start_desk()
        os.environ["ROS_STATIC_PEERS"] = RIG
        client = stack.enter_context(Client("batter"))
        state = client.watch(BatterState, "state", LATCHED)
        arm(client, state)
        place = Range(client)
        place.place_target(1.0)
        assert client.call(PrepareShot, "prepare").success
        state.wait(lambda now: now.state == "WAITING_FOR_DROP", LONG)

        disarmings = rig.output.count("simulator]: disarmed")
        shell("ip link set cable down")
        rig.wait_for("simulator]: disarmed", disarmings + 1)
        desk.wait_for("/batter/state has been silent")
        time.sleep(cut_seconds)
        shell("ip link set cable up")

        state.wait(lambda now: now.state == "IDLE" and "no link" not in now.message, LONG)
        assert (
            "not armed"
            in client.send(Bat, "bat", Bat.Goal(height=1.0), timeout=LONG).result(LONG).message
        )
        arm(client, state)
        place.place_target(1.2)
        assert abs(place.shoot()[0].height - 1.2) < 0.1
        assert not rig.deaths + desk.deaths
        print("recovered and hit")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 0.0)
