"""`side:=rig` and `side:=desk`, on two machines that are network namespaces."""

import shutil
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which("ip"), reason="iproute2 is missing")
def test_a_cut_link_disarms_the_rig_and_the_graph_recovers(graph, tmp_path):
    script = Path(__file__).with_name("two_machines.py")
    private = ["unshare", "--map-root-user", "--net", "--mount"]
    desk = graph.start(*private, sys.executable, script, tmp_path)
    assert desk.wait(280) == 0, desk.output
    assert "recovered and hit" in desk.output
