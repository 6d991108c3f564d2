"""One function over many items, in order, with a bounded number in flight: on threads or Dask."""

import logging
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from lbf.cores import usable_cores
from lbf.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_AHEAD = 4  # tasks in flight for each thread, so that one slow item leaves none idle
_CHUNK = 16  # items in a Dask task, to outweigh what the scheduler spends on it
_PATIENCE = 2.0  # seconds without a result before we ask whether the cluster has workers

_log = logging.getLogger("lbf")
_diverted: dict[int, list[str]] = {}  # on a worker, the warnings of each thread's task


def map_on_threads(
    job: Callable[[Item], Outcome], items: Iterable[Item], workers: int | None = None
) -> Generator[Outcome]:
    """By default there is a thread for each core that this process may use."""
    threads = usable_cores() if workers is None else workers
    pool = ThreadPoolExecutor(threads)
    try:
        for future in _ahead((pool.submit(job, item) for item in items), lambda: threads):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_on_cluster(
    job: Callable[[Item], Outcome],
    items: Iterable[Item],
    scheduler: str,
    fatal: Callable[[Item], Outcome],
) -> Generator[Outcome]:
    """Workers may come, go and restart. What they log as warnings is logged here.

    `job`, with all that it holds, is sent once.
    fatal: gives the outcome for an item on which one worker after another dies.
    """
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'dask[distributed]'") from None

    with Client(scheduler, set_as_default=False) as client:
        cluster = _Cluster(client, job)
        remaining = iter(items)
        chunks = iter(lambda: list(islice(remaining, _CHUNK)), [])
        tasks = ((chunk, cluster.submit(chunk)) for chunk in chunks)
        try:
            for chunk, task in _ahead(tasks, lambda: cluster.threads):
                try:
                    yield from cluster.outcomes(task)
                except KilledWorker:
                    cluster.settle()  # so that no other task can kill a worker meanwhile
                    for item in chunk:
                        try:
                            yield from cluster.outcomes(cluster.submit([item]))
                        except KilledWorker:
                            yield fatal(item)
        except CancelledError as error:
            raise ConnectionError(f"{scheduler}: the cluster was lost or restarted") from error


class _Cluster:
    """A Dask client that runs one job on chunks of items."""

    def __init__(self, client: Any, job: Callable[[Any], Any]) -> None:
        from distributed.protocol.pickle import dumps

        self._client = client
        self._flying: set[Any] = set()
        self.threads = 1
        self._count_threads()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task, since the scheduler can run that again; scattered data die with their workers.
            self._job = client.submit(pickle.loads, dumps(job), pure=False)

    def submit(self, chunk: list[Any]) -> Any:
        task = self._client.submit(_run_chunk, self._job, chunk, pure=False)
        self._flying.add(task)
        return task

    def outcomes(self, task: Any) -> list[Any]:
        self._wait(task)
        self._flying.discard(task)
        outcomes, messages = task.result()
        for message in messages:
            _log.warning(message)
        return outcomes

    def settle(self) -> None:
        for task in self._flying:
            self._wait(task)

    def _wait(self, task: Any) -> None:
        while not task.done():
            self._count_threads()
            with suppress(TimeoutError):
                task.exception(_PATIENCE)  # waits, and fetches no result

    def _count_threads(self) -> None:
        before, self.threads = self.threads, sum(self._client.nthreads().values())
        if before and not self.threads:
            _log.info("The cluster has no worker. Waiting for one; Ctrl-C stops.")


def _run_chunk(job: Callable[[Any], Any], chunk: list[Any]) -> tuple[list[Any], list[str]]:
    """On a worker: the outcomes, and the warnings that were logged on the way."""
    _log.addFilter(_divert_warning)  # it is added only once
    messages = _diverted[threading.get_ident()] = []
    try:
        return [job(item) for item in chunk], messages
    finally:
        del _diverted[threading.get_ident()]


def _divert_warning(record: logging.LogRecord) -> bool:
    messages = _diverted.get(threading.get_ident())
    if messages is None or record.levelno < logging.WARNING:
        return True
    messages.append(record.getMessage())
    return False


def _ahead(tasks: Iterable[Item], threads: Callable[[], int]) -> Generator[Item]:
    """The tasks in order, each taken early enough to keep the threads busy."""
    flying: deque[Item] = deque()
    for task in tasks:
        flying.append(task)
        while len(flying) >= _AHEAD * max(threads(), 1):
            yield flying.popleft()
    while flying:
        yield flying.popleft()
