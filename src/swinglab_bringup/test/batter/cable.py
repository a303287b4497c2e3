"""Two machines for the scripts of test_several_machines.py, which start in a network namespace.

That namespace is one machine, and `join` makes the other. One virtual cable joins them, and each
has its own shared memory, so nothing else passes between them or leaves them.
"""

import os
import shlex
import socket
import subprocess

from swinglab_nodes.launching.processes import Process

HERE, THERE = "192.0.2.1", "192.0.2.2"
LONG = 120
BOOT = "mount -t tmpfs tmpfs /dev/shm && ip link set lo up"
LAUNCH = [
    *shlex.split(os.environ.get("SWINGLAB_LAUNCHER", "ros2 launch")),
    *("swinglab_bringup", "batter.launch.xml"),
]


def shell(line):
    subprocess.run(line, shell=True, check=True)


def start(stack, command, **variables):
    process = Process(command, os.environ | variables)
    stack.callback(lambda: (process.stop(), print(process.output)))
    return process


def join(stack):
    """Make the other machine, and return the words that run a command on it."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a namespace of its own"
    shell(BOOT)
    boot = f"{BOOT} && echo up && exec sleep 600"
    machine = start(stack, ["unshare", "--net", "--mount", "sh", "-c", boot])
    machine.wait_for("up")
    there = f"nsenter --target {machine.pid} --net --mount"
    shell(f"ip link add cable type veth peer name cable netns {machine.pid}")
    for where, address in (("", HERE), (there, THERE)):
        shell(f"{where} ip address add {address}/24 dev cable && {where} ip link set cable up")
    # The kernel can report the carrier up to a second later, and DDS uses only the links that it
    # finds running when a node starts.
    for where in ("", there):
        is_up = f"{where} ip link show cable | grep -q 'state UP'"
        shell(f'timeout {LONG} sh -c "until {is_up}; do sleep 0.02; done"')
    return there.split()
