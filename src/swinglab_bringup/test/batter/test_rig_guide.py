"""The rig guide's commands, as they are written, on `batter emulate`."""

import json
import re
import shutil
import subprocess
import textwrap

import pytest
from mcap.reader import make_reader

from workspace.layout import ROOT

WAIT = 240
BLOCK = re.compile(r"^ *```sh\n(.*?)^ *```", re.M | re.S)


def rehearsal():
    """The guide's commands, without the real rig's settings and the steps that it leaves out."""
    guide = (ROOT / "docs/batter/hardware.md").read_text().split("## From first power-up")[1]
    opening, *steps = re.split(r"^\d+\. ", guide.split("\n## ")[0], flags=re.M)
    left_out = re.findall(r"\d+", re.search(r"leave out steps ([^.]+)", opening)[1])
    texts = [step for number, step in enumerate(steps, 1) if str(number) not in left_out]
    blocks = [BLOCK.findall(opening)[1], *BLOCK.findall("".join(texts))]
    return [
        line for block in blocks for line in textwrap.dedent(block).replace("\\\n", "").splitlines()
    ]


def commission(command, emulator, **options):
    """Answer each question from what the emulator has printed since the last."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        question, seen = "", 0
        while letter := process.stderr.read(1):
            if not (question := question + letter).endswith("[y/n] "):
                continue
            if move := re.search(r"Did the (.+) first move (.+) the target", question):
                first = re.search(rf"the {move[1]} moves (.+) the target", emulator.output[seen:])
                yes = first[1] == move[2]
            elif "Did the gate" in question:
                yes = re.search("gate opens.*gate closes", emulator.output[seen:], re.S)
            else:
                yes, seen = True, len(emulator.output)
            print("y" if yes else "n", file=process.stdin, flush=True)
            question = ""
        assert process.wait() == 0, question


@pytest.mark.lockstep
@pytest.mark.timeout(1200)  # In lockstep, its sweep is as slow as the machine is busy.
@pytest.mark.skipif(not shutil.which("avr-g++"), reason="the firmware's compiler is missing")
def test_the_guide_ends_in_a_hit_and_its_bag_gives_the_sweeps_fit(graph, tmp_path, monkeypatch):
    for name in ("run", "config"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    cache = graph.environment.get("XDG_CACHE_HOME", graph.environment["HOME"] + "/.cache")
    graph.environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": cache}
    names, *commands = rehearsal()
    names = names.replace("/tmp/uno", str(tmp_path / "uno"))

    def run(command):
        words = ["sh", "-c", command]
        done = subprocess.run(words, env=graph.environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}{emulator.output}"
        return done.stdout

    for command in commands:
        words = ["sh", "-c", f"{names}; exec {command}"]
        if " emulate " in command:
            emulator = graph.start(*words)
            emulator.wait_for("An emulated Uno", timeout=WAIT)
        elif " commission " in command:
            commission(words, emulator, env=graph.environment)
        elif " launch " in command:
            launch = graph.start(*words)
            for line in ("IDLE", "took the reference", "dashboard is at", "recording in"):
                launch.wait_for(line, timeout=WAIT)
        elif " report " in command:
            emulator.wait_for("the ball:", 3)
            height = re.findall(r"the ball: arrived at (\S+) m", emulator.output)[-1]
            assert float(height) == pytest.approx(1.1, abs=0.25)
            run(re.sub(r"[\d.]+$", height, command))
        else:
            run(words[-1])

    state = json.loads(run("./run operate batter status --json"))
    assert (state["state"], state["armed"]) == ("DONE", False)
    assert state["shots"][-1]["outcome"]["height"] == float(height)
    assert launch.stop() == 0
    kept = {file.name for file in tmp_path.glob(".config/swinglab/*.json")}
    assert kept == {"batter-commission.rehearsal.json", "batter-calibration.rehearsal.json"}

    with (tmp_path / "first-run/first-run.mcap").open("rb") as file:
        topics = {each.topic for each in make_reader(file).get_summary().channels.values()}
    assert {"/batter/joint_states", "/batter/drive"} <= topics
    assert "/batter/image_raw" not in topics
    (table,) = tmp_path.rglob("sweep-1.csv")
    from_table, from_bag = (
        json.loads(run(f"./run batter identify --log {log} --out fit.json --json"))
        for log in (table, "first-run")
    )
    for joint in ("shoulder", "elbow"):
        for name in ("torque_per_amp", "viscous_friction", "dry_friction", "delay"):
            sigma = from_table[joint][f"{name}_sigma"]
            assert from_bag[joint][name] == pytest.approx(from_table[joint][name], abs=sigma / 2)
