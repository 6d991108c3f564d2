"""What the benchmarks share: the data, the peers, and timing that bears a noisy machine."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import lbf

DATA = Path(os.environ.get("LBF_DATA", Path(__file__).parents[2] / "shared" / "data"))
LBF = (sys.executable, "-m", "lbf")
MODELS = ("face68", "face68-fast")


@cache
def test_faces() -> lbf.Dataset:
    """The 300-W test set: 554 common faces, then 135 challenging ones."""
    common, challenging = (DATA / "300w" / f"{name}.json" for name in ("common", "challenging"))
    return lbf.read_dataset(common) + lbf.read_dataset(challenging)


@cache
def test_photos(grey: bool) -> list[np.ndarray]:
    return [lbf.read_image(sample.source, grey=grey) for sample in test_faces()]


def errors(points: Any, chosen: Iterable[int] | None = None) -> np.ndarray:
    """The inter-pupil errors of predictions for the `chosen` test faces."""
    truth = test_faces().points if chosen is None else test_faces().points[list(chosen)]
    return 100 * np.linalg.norm(np.asarray(points) - truth, axis=-1).mean(axis=-1) / pupils(truth)


def pupils(points: np.ndarray) -> np.ndarray:
    between = points[..., 36:42, :].mean(axis=-2) - points[..., 42:48, :].mean(axis=-2)
    return np.linalg.norm(between, axis=-1)


def splits(each: np.ndarray) -> str:
    return f"{each[:554].mean():.2f} / {each[554:].mean():.2f} / {each.mean():.2f}"


def dlib_model_path() -> Path:
    spec = find_spec("face_recognition_models")  # importing it needs pkg_resources
    assert spec and spec.origin, 'install the peers: pip install ".[peers]"'
    return Path(spec.origin).parent / "models" / "shape_predictor_68_face_landmarks.dat"


@cache
def dlib_peers() -> tuple[Any, Any]:
    """dlib's HOG detector and its stock landmark model."""
    import dlib

    return dlib.get_frontal_face_detector(), dlib.shape_predictor(str(dlib_model_path()))


def dlib_points(found: Any) -> list[tuple[int, int]]:
    return [(point.x, point.y) for point in found.parts()]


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


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def process(*command: object, env: Mapping[str, str] | None = None) -> tuple[float, float, float]:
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
    done = subprocess.run(watched, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    wall, cpu, peak = map(float, done.stdout.split())
    return wall, cpu, peak


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in chain([heads, ["---"] * len(heads)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def machine() -> str:
    import llvmlite.binding as llvm

    return f"{llvm.get_host_cpu_name()}, {os.cpu_count()} cores, Python {platform.python_version()}"
