"""Independent jobs on the local cores or on a Dask cluster, with the same results on both."""

import itertools
import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from swinglab.errors import InfeasibleError, InputError, import_optional
from swinglab.lifetime import become_worker

Input = TypeVar("Input")
Result = TypeVar("Result")

CONNECT_TIMEOUT = 10.0
WORKER_TIMEOUT = 30.0
_JOBS_IN_FLIGHT_PER_CORE = 4


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_jobs(
    function: Callable[[Input], Result],
    jobs: Iterable[Input],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    threads: bool = False,
) -> Iterator[Result]:
    """Yield `function(job)` for each job, in order, with only a few jobs in memory at a time.

    `function` must be importable and depend on its job alone (seed included), since a cluster
    repeats the jobs of a lost worker. `threads` suits functions that release the GIL.
    """
    workers = workers or core_count()
    if isinstance(jobs, Sized):  # a process takes seconds to start
        workers = min(workers, len(jobs))
    if scheduler is None and workers <= 1:
        yield from map(function, jobs)
        return
    pool = _cluster(scheduler) if scheduler else _local_pool(workers, threads)
    with pool as (submit, wait, cores):
        futures = (submit(function, job) for job in jobs)
        pending = deque(itertools.islice(futures, cores * _JOBS_IN_FLIGHT_PER_CORE))
        while pending:
            result = wait(pending.popleft())
            pending.extend(itertools.islice(futures, 1))
            yield result


_Pool = tuple[Callable[..., Any], Callable[[Any], Any], int]
"""How to submit a job, how to wait for its result, and how many run at once."""


@contextmanager
def _local_pool(workers: int, threads: bool) -> Iterator[_Pool]:
    others = set(multiprocessing.active_children())
    pool = (
        ThreadPoolExecutor(workers)
        if threads
        else ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), become_worker)
    )
    try:
        yield pool.submit, lambda future: future.result(), workers
    except BaseException:
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[_Pool]:
    distributed = import_optional("distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except ValueError as error:
        raise InputError(f"'{address}' is not a scheduler address: {error}") from None
    except OSError:
        raise InfeasibleError(f"no Dask scheduler answered at {address}") from None

    def require_worker() -> None:
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT)
        except (OSError, distributed.TimeoutError):
            raise InfeasibleError(f"the scheduler at {address} is gone or has no workers") from None

    def submit(function: Callable[[Any], Any], job: Any) -> Any:
        return client.submit(function, job, pure=False)

    def wait(future: Any) -> Any:
        while not future.done():
            try:
                distributed.wait(future, timeout=1.0)
            except distributed.TimeoutError:
                require_worker()
        if future.cancelled():
            raise InfeasibleError(f"the scheduler at {address} dropped a job")
        return future.result()

    with client, client.as_current():
        require_worker()
        yield submit, wait, sum(client.nthreads().values())
