"""The demo, as a user runs it."""

import json
import math
import os
import subprocess
import sys

import psutil
import pytest


def marked(mark):
    processes = psutil.process_iter(["environ"])
    return [each for each in processes if (each.info["environ"] or {}).get("DEMO_MARK") == mark]


def test_each_robot_does_its_job_and_nothing_is_left_running(tmp_path):
    demo = [sys.executable, "-m", "swinglab_nodes.demo", "--json", "--out", tmp_path]
    marking = os.environ | {"DEMO_MARK": str(tmp_path)}
    done = subprocess.run(demo, env=marking, stdout=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stdout
    assert not marked(str(tmp_path))
    result = json.loads(done.stdout)
    assert result["success"]
    board, tail = result["snakeboard"]["final"], result["tail"]["measured"]
    assert (board["x"], board["v"]) == pytest.approx((30, 0), abs=0.01)
    assert tail["winding"] >= math.radians(300)
    assert tail["branch_shift"] <= 0.1
    assert result["tail"]["spatial"]["measured"]["grip_offset"] <= 0.1
    assert result["tail"]["carry"]["measured"]["miss"] <= 0.03
    assert result["tail"]["track_error"] <= 0.02
    shots = result["batter"]["shots"]
    assert [shot["height"] for shot in shots] == pytest.approx([0.95, 1.3], abs=0.1)
    assert 2 <= result["batter"]["calibration_shots"] <= 10
    assert abs(result["batter"]["first_miss"]) > 0.05
    for shot in shots:
        assert shot["seen"] == pytest.approx(shot["target"], abs=0.01)
        assert shot["tracked"] == pytest.approx(shot["height"], abs=0.02)
    assert {file.stem for file in tmp_path.glob("*.png")} == {
        "snakeboard",
        "snakeboard_map",
        "snakeboard_patrol",
        "tail",
        "tail_spatial",
        "batter",
    }
    tour = result["snakeboard"]["map_ride"]
    assert tour["miss"] < 0.03
    assert tour["clearance"] >= 0.5
