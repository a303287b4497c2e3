"""Each tutorial, as it is written, up to the part that needs a running graph or PyTorch."""

import re
import subprocess
import sys

import pytest

from swinglab.robots import ROBOTS
from workspace.layout import ROOT

BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize("page", [*(f"{robot}/README" for robot in ROBOTS), "learning", "stepping"])
def test_every_command_and_script_runs(page, tmp_path):
    text = re.split("## In ROS|## By learning", (ROOT / "docs" / f"{page}.md").read_text())[0]
    for name in ("run", "config"):
        (tmp_path / name).symlink_to(ROOT / name)
    blocks = BLOCK.findall(text)
    assert len(blocks) == text.count("```") // 2
    for lead, language, code in blocks:
        if file := re.search(r"Save this as `(\S+)`", lead):
            (tmp_path / file[1]).write_text(code)
        else:
            interpreter = {"sh": ["sh", "-ex"], "python": [sys.executable]}[language]
            subprocess.run([*interpreter, "-c", code], cwd=tmp_path, check=True)
