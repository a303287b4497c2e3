"""`network` and `side`, on two machines that are network namespaces."""

import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("ip"), reason="iproute2 is missing")


def output_of(graph, script, folder):
    private = ["unshare", "--map-root-user", "--net", "--mount"]
    machine = graph.start(*private, sys.executable, Path(__file__).with_name(script), folder)
    assert machine.wait(280) == 0, machine.output
    return machine.output


def test_a_cut_link_disarms_the_rig_and_the_graph_recovers(graph, tmp_path):
    assert "recovered and hit" in output_of(graph, "two_machines.py", tmp_path)


def test_another_machine_sees_and_commands_a_rig_only_with_network_subnet(graph, tmp_path):
    assert "only the open rig obeyed" in output_of(graph, "stranger.py", tmp_path)
