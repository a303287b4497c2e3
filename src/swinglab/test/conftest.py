import json
import signal
import sys

import pytest

from swinglab.cli import main


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Run `swinglab LINE --json` in this process and in tmp_path: its status, JSON and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["swinglab", *line.split(), "--json"])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return ended.value.code, json.loads(out), err

    return run
