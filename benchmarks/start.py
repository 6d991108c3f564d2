"""The wait for a whole process on one photo, from a wheel that is freshly installed."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import command
import numpy as np
import peers
from command import Options
from harness import PHOTO, ROOT, one_core, process, table
from peers import DLIB, FACE_MESH, YUNET_WHOLE

ROUNDS = 5


def start(options: Options) -> None:
    """`lbf predict` on the example photo and on one core, beside each peer's shortest script."""
    with TemporaryDirectory() as folder:
        copy = Path(folder, "installed")
        pip = [sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "--target", copy, ROOT]
        subprocess.run(pip, check=True)
        (shipped,) = copy.glob("lbf/bundled/compiled/*/host-*.o")
        hidden, script = shipped.with_suffix(".hidden"), Path(__file__).with_name("one_photo.py")

        def predict(model: str) -> tuple[float, float, float]:
            """With an empty cache, so that every run is a first one."""
            with TemporaryDirectory() as cache:
                settings = f"PYTHONPATH={copy}", f"NUMBA_CACHE_DIR={cache}"
                call = sys.executable, "-P", "-m", "lbf", "predict", PHOTO, "--model", model
                return process("env", *settings, *call)

        def on_another_cpu() -> tuple[float, float, float]:
            shipped.rename(hidden)
            figures = predict(options.names[0])
            hidden.rename(shipped)
            return figures

        runs = {name: lambda name=name: predict(name) for name in options.names}
        runs[f"{options.names[0]}, the first run of a wheel from another CPU"] = on_another_cpu
        if options.peers:
            scripts = {
                FACE_MESH: [peers.mediapipe_python(), script, "mediapipe", PHOTO],
                YUNET_WHOLE: [sys.executable, script, "yunet", PHOTO, peers.yunet_file()],
                DLIB: [sys.executable, script, "dlib", PHOTO, peers.dlib_file()],
            }
            runs |= {name: lambda call=call: process(*call) for name, call in scripts.items()}
        os.sync()
        with one_core():
            rounds = [[run() for run in runs.values()] for _ in range(ROUNDS)]
    medians = dict(zip(runs, np.median(rounds, axis=0), strict=True))
    unit = FACE_MESH if options.peers else options.names[0]
    table(
        ["Process", "Seconds", f"Time / {unit}", "Peak MB"],
        (
            [name, f"{wall:.2f}", f"{wall / medians[unit][0]:.2f}", f"{peak / 1e6:.0f}"]
            for name, (wall, _, peak) in medians.items()
        ),
    )


SECTIONS = (start,)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS)
