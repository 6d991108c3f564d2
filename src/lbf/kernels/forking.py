"""Locks that a fork waits for, since a child would find them held by a thread that it lacks."""

import os
from contextlib import AbstractContextManager, ExitStack
from threading import Lock
from typing import Any

# A thread that holds one of these only ever waits for a later one, so a fork takes them in order.
LOADER, NUMBA, LLVM = range(3)
_locks: dict[int, AbstractContextManager[Any]] = {}
_one_fork, _held = Lock(), ExitStack()


def hold_across_fork(rank: int, lock: AbstractContextManager[Any]) -> None:
    _locks[rank] = lock


def _take_all() -> None:
    _one_fork.acquire()
    for rank in (LOADER, NUMBA, LLVM):
        if rank in _locks:
            _held.enter_context(_locks[rank])


def _release_all() -> None:
    _held.close()
    _one_fork.release()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
