"""Which nodes use Fast DDS's shared memory, as their processes show from outside."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest

LONG = 120
SCRIPT = (
    "from swinglab_nodes.tail import simulator\n"
    "simulator.run_node(lambda: (simulator.Simulator(), print('started', flush=True))[0])"
)


def shares_memory(process):
    return "/dev/shm/fastrtps_" in Path(f"/proc/{process.pid}/maps").read_text()


def test_only_video_goes_through_shared_memory_and_the_rest_stays_on_loopback(graph):
    simulator, detector = graph.node("batter_simulator"), graph.node("batter_target_detector")
    client = graph.client("batter")
    for name in ("simulator", "target_detector"):
        client.get_parameter(name, "use_sim_time", LONG)
    assert (shares_memory(simulator), shares_memory(detector)) == (False, True)
    sockets = psutil.Process(simulator.pid).net_connections("udp")
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert "XMLPARSER" not in simulator.output + detector.output


@pytest.mark.skipif(not shutil.which("ip"), reason="iproute2 is missing")
@pytest.mark.parametrize(("transports", "shared"), [("", False), ("DEFAULT", True)])
def test_stock_discovery_avoids_it_too_unless_the_user_has_chosen(graph, transports, shared):
    variables = f"ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET FASTDDS_BUILTIN_TRANSPORTS={transports}"
    boot = f'mount -t tmpfs tmpfs /dev/shm && ip link set lo up && exec env {variables} "$@"'
    private = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c", boot, "sh"]
    node = graph.start(*private, sys.executable, "-c", SCRIPT)
    node.wait_for("started", timeout=LONG)
    assert shares_memory(node) == shared
