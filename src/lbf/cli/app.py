"""The `lbf` command: its subcommands, and how failures reach the user."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from lbf.cli import console
from lbf.signals import stopping_as_on_ctrl_c

# Each command's module in `lbf.cli`, and its function there.
_COMMANDS = {
    "predict": ("predict", "predict"),
    "track": ("track", "track"),
    "train": ("train", "train"),
    "train-detector": ("train", "train_detector"),
    "suggest": ("suggest", "suggest"),
    "eval": ("evaluate", "evaluate"),
    "cross-validate": ("cross_validate", "cross_validate"),
    "compare": ("compare", "compare"),
    "convert": ("convert", "convert"),
    "export": ("export", "export"),
    "info": ("info", "info"),
}


def _app(first_word: str | None) -> typer.Typer:
    """With just the command that is asked for, since each takes time to import and to set up."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name, (module, function) in _COMMANDS.items():
        if name == first_word or first_word not in _COMMANDS:
            app.command(name)(getattr(import_module(f"lbf.cli.{module}"), function))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lbf {version('lbf-landmarks')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Landmarks for faces and other objects, by regressing Local Binary Features."""


def _explain(failure: Exception) -> str:
    if isinstance(failure, OSError) and failure.filename and failure.strerror:
        return f"{failure.filename}: {failure.strerror}"
    if isinstance(failure, OSError | ValueError):
        return str(failure)
    if isinstance(failure, MemoryError):
        return "out of memory"
    return f"unexpected {type(failure).__name__}: {failure} (LBF_DEBUG=1 shows where)"


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 0, 1 on a failure, 2 on wrong usage, or 128 + a signal."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows gives a file or pipe a code page, which lacks most of the letters in names.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        try:
            with stopping_as_on_ctrl_c(), console.showing_log():
                words = sys.argv[1:] if arguments is None else arguments
                _app(words[0] if words else None)(arguments, prog_name="lbf")
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as failure:
        if os.environ.get("LBF_DEBUG"):
            raise
        console.error(_explain(failure))
        sys.exit(1)
