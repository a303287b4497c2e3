"""Start, watch, restart and stop a launch's processes, reporting as `ros2 launch` does."""

import asyncio
import contextlib
import os
import signal
import tempfile
from pathlib import Path

import yaml

from workspace.launcher.description import Program

_GRACE = 5.0
"""Seconds that a process gets after SIGINT, and again after SIGTERM."""


def log(line: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not keep the nodes from stopping
        print(line, flush=True)


async def supervise(programs: list[Program]) -> bool:
    """Run until every process has ended or a signal comes. True if all ended cleanly."""
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    with tempfile.TemporaryDirectory(prefix="swinglab-launch-") as folder:
        runs = (
            _keep_running(program, f"{program.label}-{index}", Path(folder), stopping)
            for index, program in enumerate(programs, start=1)
        )
        return all(await asyncio.gather(*runs))


async def _keep_running(program: Program, name: str, folder: Path, stop: asyncio.Event) -> bool:
    command = list(program.command)
    if program.parameters:
        file = folder / f"{name}.yaml"
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": program.parameters}}))
        command += ["--params-file", str(file)]
    while True:
        clean = await _run_once(command, program.environment, name, stop)
        if program.respawn_delay is None:
            return clean
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(stop.wait(), program.respawn_delay)
        if stop.is_set():
            return clean


async def _run_once(
    command: list[str], environment: dict[str, str], name: str, stop: asyncio.Event
) -> bool:
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=environment | {"PYTHONUNBUFFERED": "1"},
            limit=2**24,
        )
    except OSError as error:
        log(f"[ERROR] [{name}]: cannot start {command[0]}: {error.strerror}")
        return False
    log(f"[INFO] [{name}]: process started with pid [{process.pid}]")
    stopper = asyncio.create_task(_stop_when_asked(process, stop))
    assert process.stdout is not None
    async for line in process.stdout:
        log(f"[{name}] {line.decode(errors='replace').rstrip()}")
    status = await process.wait()
    stopper.cancel()
    if status:
        log(f"[ERROR] [{name}]: process has died [pid {process.pid}, exit code {status}].")
    else:
        log(f"[INFO] [{name}]: process has finished cleanly [pid {process.pid}]")
    return status == 0


async def _stop_when_asked(process: asyncio.subprocess.Process, stop: asyncio.Event) -> None:
    await stop.wait()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, number)
        await asyncio.sleep(_GRACE)
