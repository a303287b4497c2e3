"""The same commands on the local cores and on a real Dask cluster that loses a worker."""

import contextlib
import json
import subprocess
import sys
import time

import pytest

from swinglab import InfeasibleError, InputError, parallel

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition, what, timeout=120):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    with (
        running(*DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", file),
        distributed.Client(scheduler_file=str(file), timeout=120, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def workers(client):
    """Two workers, by name."""
    options = [client.scheduler.address, *LOOPBACK, "--no-nanny", "--nthreads", "1"]
    with contextlib.ExitStack() as stack:
        started = {
            name: stack.enter_context(running(*DASK, "worker", *options, "--name", name))
            for name in ("doomed", "spared")
        }
        client.wait_for_workers(2, timeout=120)
        yield started
    wait_until(lambda: not client.nthreads(), "the workers to leave")


def untimed(text):
    return json.loads(text, object_hook=lambda d: {k: v for k, v in d.items() if "second" not in k})


@pytest.mark.parametrize(
    "line",
    [
        "snakeboard sweep --vary rotor.amplitude=0:1:0.01 --vary tempo=0.5:2:0.01 --out grid.csv",
        "tail survey reach --targets 4 --seed 3",
        "batter trial --rigs 3 --shots 3 --calibration-shots 1 --seed 3",
    ],
    ids=lambda line: line.split()[1],
)
def test_a_cluster_that_loses_a_worker_gives_the_local_result(
    line, client, workers, command, tmp_path, tmp_path_factory
):
    here, there = tmp_path, tmp_path_factory.mktemp("there")
    status, local, _ = command(line)

    described = client.scheduler_info()["workers"]
    (doomed,) = (address for address, worker in described.items() if worker["name"] == "doomed")
    on_cluster = [sys.executable, "-m", "swinglab", *line.split(), "--json"]
    on_cluster += ["--scheduler", client.scheduler.address]
    with running(*on_cluster, cwd=there, stdout=subprocess.PIPE) as job:
        wait_until(lambda: client.processing()[doomed], "the worker to be in mid-job")
        workers["doomed"].kill()
        remote, _ = job.communicate(timeout=240)

    assert status == job.returncode == 0
    assert untimed(remote) == untimed(json.dumps(local))
    assert [f.read_text() for f in there.iterdir()] == [f.read_text() for f in here.iterdir()]


def test_a_cluster_without_workers_is_reported(client, monkeypatch):
    monkeypatch.setattr(parallel, "WORKER_TIMEOUT", 0.1)
    with pytest.raises(InfeasibleError, match="has no workers"):
        list(parallel.map_jobs(abs, [1], scheduler=client.scheduler.address))


def test_a_wrong_address_is_named():
    with pytest.raises(InputError, match="'carrier://pigeon' is not a scheduler address"):
        list(parallel.map_jobs(abs, [1], scheduler="carrier://pigeon"))


@pytest.mark.parametrize("threads", [False, True])
def test_local_jobs_keep_their_order_and_their_errors(threads):
    results = parallel.map_jobs(int, [*map(str, range(50)), "x"], workers=2, threads=threads)
    assert [next(results) for _ in range(50)] == list(range(50))
    with pytest.raises(ValueError, match="'x'"):
        next(results)
