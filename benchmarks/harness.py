"""What the benchmarks share: where the data lies, timing that bears a noisy machine, and tables."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from measures import Finder, mean

import lbf

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("LBF_DATA", ROOT.parent / "shared" / "data"))
PHOTO = ROOT / "examples" / "astronaut.jpg"
LBF = (sys.executable, "-m", "lbf")
MODELS = ("face68", "face68-fast", "face68-open")


@cache
def test_faces() -> lbf.Dataset:
    """The 300-W test set: 554 common faces, then 135 challenging ones."""
    common, challenging = (DATA / "300w" / f"{name}.json" for name in ("common", "challenging"))
    return lbf.read_dataset(common) + lbf.read_dataset(challenging)


def photos_of(samples: Iterable[Any], grey: bool = False) -> list[np.ndarray]:
    return [lbf.read_image(sample.source, grey=grey) for sample in samples]


def by_split(errors: np.ndarray, faces: Sequence[lbf.Sample]) -> str:
    """The mean errors of 300-W's test `faces`: common / challenging / full. NaN is left out."""
    common = np.array([face.source.parent.name == "common" for face in faces])
    return " / ".join(f"{mean(part):.2f}" for part in (errors[common], errors[~common], errors))


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def race(runs: Mapping[Any, Callable[[], object]], rounds: int = 5) -> dict[Any, float]:
    """Each run's median seconds. They take turns, so that all meet the same changes in load.

    A run is timed right after a pass of its own, as in a program that does only that.
    """
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            run()
            times[name].append(seconds(run))
    return {name: float(np.median(each)) for name, each in times.items()}


def by_turns(
    finders: Mapping[str, Finder], inputs: Mapping[str, Sequence[np.ndarray]], turn: int = 30
) -> tuple[dict[str, list], dict[str, np.ndarray]]:
    """Each finder's shapes and seconds for each of its `inputs`. They take `turn` at a time.

    A finder in another process reports its own `seconds`, so that the transfer is not counted.
    """
    shapes: dict[str, list] = {name: [] for name in finders}
    times: dict[str, list[float]] = {name: [] for name in finders}
    for first in range(0, max(map(len, inputs.values())), turn):
        for name, find in finders.items():
            for image in inputs[name][first : first + turn]:
                start = time.perf_counter()
                shapes[name].append(find(image))
                elapsed = time.perf_counter() - start
                times[name].append(getattr(find, "seconds", elapsed))
    return shapes, {name: np.array(each) for name, each in times.items()}


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread to one core. Processes that it starts meanwhile stay there for good."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def process(*command: object) -> tuple[float, float, float]:
    """Run a command, and return its seconds, its CPU-seconds and its peak memory in bytes.

    A small process starts it, since a child's peak counts from the size of its parent.
    """
    watch = (
        "import os, subprocess, sys, time; start = time.perf_counter();"
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "_, status, used = os.wait4(child.pid, 0);"
        "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024);"
        "sys.exit(status != 0)"
    )
    watched = [sys.executable, "-c", watch, *map(str, command)]
    done = subprocess.run(watched, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    wall, cpu, peak = map(float, done.stdout.split())
    return wall, cpu, peak


def process_table(commands: Mapping[str, Sequence[object]], rounds: int = 3) -> None:
    """Print the seconds and peak memory of each command's median run. They take turns."""
    runs = [[process(*command) for command in commands.values()] for _ in range(rounds)]
    medians = (sorted(own)[rounds // 2] for own in zip(*runs, strict=True))
    table(
        ["Process", "Seconds", "Peak MB"],
        (
            [name, f"{wall:.2f}", f"{peak / 1e6:.0f}"]
            for name, (wall, _, peak) in zip(commands, medians, strict=True)
        ),
    )


def figure(value: float, style: str = ".2f") -> str:
    """A table's cell, which is empty for NaN."""
    return "" if np.isnan(value) else format(value, style)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in chain([heads, ["---"] * len(heads)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def machine() -> str:
    import llvmlite.binding as llvm

    return f"{llvm.get_host_cpu_name()}, {os.cpu_count()} cores, Python {platform.python_version()}"
