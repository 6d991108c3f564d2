"""Spreading calls over threads. The kernels release the GIL, and no thread outlives a call."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_map(work: Callable[[T], R], items: Iterable[T], threads: int | None = None) -> list[R]:
    """`work` on each item, with the results in order. `threads` defaults to all cores."""
    items = list(items)
    threads = min(threads or usable_cores(), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    results: dict[int, R] = {}
    failures: dict[int, BaseException] = {}
    waiting = deque(range(len(items)))

    def drain() -> None:
        with suppress(IndexError):  # from the queue, once it is empty
            while True:
                i = waiting.popleft()
                try:
                    results[i] = work(items[i])
                except BaseException as failure:
                    failures[i] = failure
                    waiting.clear()

    # The caller works too: waking it for each result, as a pool does, costs a short job a third.
    helpers = [Thread(target=drain) for _ in range(threads - 1)]
    try:
        for helper in helpers:
            helper.start()
        drain()
    finally:
        waiting.clear()
        for helper in filter(Thread.is_alive, helpers):
            helper.join()
    if failures:
        raise failures[min(failures)]
    return [results[i] for i in range(len(items))]


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def tapering_slices(count: int, threads: int | None) -> list[slice]:
    """Long slices, so that threads seldom meet at the GIL, then short ones, to end together."""
    parts, start, shares = [], 0, 2 * (threads or usable_cores())
    while start < count:
        end = min(start + min(max((count - start) // shares, 12), 512), count)
        parts.append(slice(start, end))
        start = end
    return parts
