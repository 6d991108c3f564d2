"""Signals that stop a run, handled so that its outputs are closed or cleared."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

# Beside Ctrl-C: `kill` and job schedulers, a terminal that closes, and Windows' Ctrl-Break.
_ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


@contextmanager
def stopping_as_on_ctrl_c() -> Iterator[None]:
    """Let the other signals unwind the block too, and then exit with 128 plus their number."""
    received: list[int] = []

    def stop(number: int) -> None:
        if not received:  # a closing terminal sends SIGHUP twice, which must not cut the clean-up
            received.append(number)
            raise KeyboardInterrupt

    # One that is ignored, as under nohup, stays so.
    numbers = [number for number in _ENDING if signal.getsignal(number) == signal.SIG_DFL]
    try:
        with _handling(numbers, stop):
            yield
    finally:
        if received:
            sys.exit(128 + received[0])


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off the signals that would raise an exception until the block ends."""
    received: list[int] = []
    numbers = [number for number in (signal.SIGINT, *_ENDING) if callable(signal.getsignal(number))]
    try:
        with _handling(numbers, received.append):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        numbers = ()  # only the main thread gets signals
    before = {each: signal.signal(each, lambda number, _: handler(number)) for each in numbers}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
