"""The nodes keep out of Fast DDS's shared memory, as their processes show from outside."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest

from swinglab_msgs.msg import Target

LONG = 120
SCRIPT = (
    "from swinglab_nodes.tail import simulator\n"
    "simulator.run_node(lambda: (simulator.Simulator(), print('started', flush=True))[0])"
)


def shares_memory(process):
    return "/dev/shm/fast" in Path(f"/proc/{process.pid}/maps").read_text()


def test_even_video_goes_by_udp_on_loopback(graph):
    nodes = [graph.node(f"batter_{name}") for name in ("simulated_camera", "target_detector")]
    graph.client("batter").watch(Target, "target").wait(lambda t: t.status == t.NO_TARGET, LONG)
    for node in nodes:
        assert not shares_memory(node)
        sockets = psutil.Process(node.pid).net_connections("udp")
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        assert "XMLPARSER" not in node.output


@pytest.mark.skipif(not shutil.which("ip"), reason="iproute2 is missing")
@pytest.mark.parametrize(("transports", "shared"), [("", False), ("DEFAULT", True)])
def test_stock_discovery_avoids_it_too_unless_the_user_has_chosen(graph, transports, shared):
    variables = f"ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET FASTDDS_BUILTIN_TRANSPORTS={transports}"
    boot = f'mount -t tmpfs tmpfs /dev/shm && ip link set lo up && exec env {variables} "$@"'
    private = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c", boot, "sh"]
    node = graph.start(*private, sys.executable, "-c", SCRIPT)
    node.wait_for("started", timeout=LONG)
    assert shares_memory(node) == shared
    assert "XMLPARSER" not in node.output
