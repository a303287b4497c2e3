"""Each tutorial, as it is written, up to the part that needs a running graph or PyTorch."""

import re
import shlex
import signal
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest

from swinglab import parallel
from swinglab.cli import main
from swinglab.robots import ROBOTS
from workspace.commands import command_for
from workspace.layout import ROOT

BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```", re.M | re.S)
SHELL_SYNTAX = re.compile(r"[|&;<>$`*\\#]")

pytestmark = pytest.mark.slow


@pytest.fixture
def type_in(monkeypatch, tmp_path):
    """Run a line in tmp_path. Starting Python costs more than most commands, so they run here."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(parallel, "core_count", lambda: 1)
    for name in ("run", "config", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)

    def run(line, in_shell):
        program, *words = shlex.split(line)
        if in_shell or SHELL_SYNTAX.search(line) or program != "./run":
            subprocess.run(["sh", "-exc", line], check=True)
            return
        assert command_for(words[0], words[1:])[1:] == ["-m", "swinglab", *words]
        monkeypatch.setattr(sys, "argv", ["swinglab", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        assert ended.value.code == 0, line

    yield run
    plt.close("all")


@pytest.mark.parametrize(
    "page",
    [*(f"{robot}/README" for robot in ROBOTS), "snakeboard/extending", "learning", "stepping"],
)
def test_every_command_and_script_runs(page, type_in, tmp_path):
    """A page's first command goes through the shell and `./run` itself."""
    text = re.split("## In ROS|## By learning", (ROOT / "docs" / f"{page}.md").read_text())[0]
    blocks, first = BLOCK.findall(text), True
    assert len(blocks) == text.count("```") // 2
    for lead, language, code in blocks:
        if file := re.search(r"Save this as `(\S+)`", lead):
            (tmp_path / file[1]).write_text(code)
        elif language == "python":
            exec(compile(code, page, "exec"), {"__name__": "__main__"})
        else:
            assert language == "sh"
            for line in code.splitlines():
                type_in(line, in_shell=first)
                first = False
