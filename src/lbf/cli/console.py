"""Messages and progress, on standard error. Text is shown as it is, never read as markup."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(127, 160))}
# A byte of a name that is not UTF-8 reaches Python as a lone surrogate.
_CONTROLS |= {0xDC00 + byte: f"\\x{byte:02x}" for byte in range(128, 256)}


def printable(text: str) -> str:
    """Text with control characters, as a file's name can hold, spelled out."""
    return text.translate(_CONTROLS)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def error(message: str) -> None:
    say(f"error: {message}")


def counted(count: int, noun: str) -> str:
    """Such as "1 photo" or "1,200 photos"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class _Relay(logging.Handler):
    """Shows a message once, however often the file or folder that causes it is read."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._shown:
            self._shown.add(message)
            (warn if record.levelno >= logging.WARNING else say)(message)


@contextmanager
def showing_log() -> Iterator[None]:
    """Show what the library logs, from INFO up."""
    logger, relay = logging.getLogger("lbf"), _Relay()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(relay)
    try:
        yield
    finally:
        logger.removeHandler(relay)
        logger.setLevel(level)


@contextmanager
def progress(
    description: str, total: float | None, *, show: bool = True
) -> Iterator[Callable[..., None]]:
    """A bar with the time left, if standard error is a terminal. `total` is None if unknown.

    Yields `update(advance=1, **fields)`, whose fields are `completed`, `total` and `description`.
    """
    if not (show and sys.stderr.isatty()):
        yield lambda advance=1, **fields: None
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
        bars.TimeElapsedColumn(),
        bars.TextColumn("elapsed,"),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda advance=1, **fields: bar.update(task, advance=advance, **fields)
