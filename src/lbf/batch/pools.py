"""One function over many items, in order, with a bounded number in flight: on threads or Dask."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from lbf.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_AHEAD = 4  # tasks in flight for each thread, so that one slow item leaves none idle
_CHUNK = 16  # items in a Dask task, to outweigh what the scheduler spends on it


def map_on_threads(
    job: Callable[[Item], Outcome], items: Iterable[Item], workers: int | None = None
) -> Generator[Outcome]:
    """By default there is a thread for each core that this process may use."""
    if workers is None:
        workers = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
        workers = workers or os.cpu_count() or 1
    pool = ThreadPoolExecutor(workers)
    try:
        yield from _in_order((pool.submit(job, item) for item in items), _AHEAD * workers)
    finally:
        pool.shutdown(cancel_futures=True)


def map_on_cluster(
    job: Callable[[Item], Outcome], items: Iterable[Item], scheduler: str
) -> Generator[Outcome]:
    """`job`, with all that it holds, is sent to each worker once."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'dask[distributed]'") from None

    with Client(scheduler, set_as_default=False) as client:
        (shared,) = client.scatter([job], broadcast=True, hash=False)
        remaining = iter(items)
        chunks = iter(lambda: list(islice(remaining, _CHUNK)), [])
        tasks = (client.submit(_run_chunk, shared, chunk, pure=False) for chunk in chunks)
        try:
            for outcomes in _in_order(tasks, _AHEAD * sum(client.nthreads().values())):
                yield from outcomes
        except CancelledError as error:
            raise ConnectionError(f"{scheduler}: the cluster or its workers were lost") from error


def _run_chunk(job: Callable[[Item], Outcome], chunk: list[Item]) -> list[Outcome]:
    return [job(item) for item in chunk]


def _in_order(futures: Iterable[Any], limit: int) -> Generator[Any]:
    flying: deque[Any] = deque()
    for future in futures:
        flying.append(future)
        if len(flying) >= limit:
            yield flying.popleft().result()
    while flying:
        yield flying.popleft().result()
