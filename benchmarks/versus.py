"""Compare this tree's speed with another's, each with its own bundled models.

git worktree add ../old COMMIT && python benchmarks/versus.py ../old/src

Each tree has a process, both on one core, and they take short turns. Times are CPU time, so that
other programs matter less. Give this tree's own src to see what noise is left.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from harness import DATA, MODELS, ROOT, one_core, photos_of, table, test_faces

import lbf

# What is timed, and the number of calls in a turn. The photos are spread over their sets.
CALLS = {
    "align": 689,
    "align, colour": 689,
    "find, 300-W": 35,
    "find, WIDER": 15,
    "tracked frame": 300,
}


def prepare(work: str, model: lbf.Model) -> Callable[[], object]:
    """One turn of that work. It uses only names that every release has."""
    count = CALLS[work]
    if work == "tracked frame":
        with lbf.read_video(DATA / "video" / "franck.mp4") as video:
            frames = [np.array(frame.grey) for frame in islice(video, count)]
        return lambda: list(map(lbf.Tracker(model, video.fps).update, frames))
    samples = lbf.read_boxes(DATA / "wider" / "test.csv") if "WIDER" in work else test_faces()
    samples = [samples[i * len(samples) // count] for i in range(count)]
    photos = photos_of(samples, grey="colour" not in work)
    if work.startswith("align"):
        boxes = [sample.box for sample in samples]
        return lambda: list(map(model.align, photos, boxes))
    return lambda: list(map(model.find, photos))


def serve() -> None:
    """Answer each line, WORK and MODEL with a tab between, with the CPU-seconds of one turn."""
    print(Path(lbf.__file__).resolve().parents[1], flush=True)
    asked = None
    for line in sys.stdin:
        if line != asked:
            work, name = line.rstrip("\n").split("\t")
            asked, run = line, prepare(work, lbf.load(name))
            run()  # compiles
        start = time.process_time()
        run()
        print(time.process_time() - start, flush=True)


def start_server(source: Path) -> subprocess.Popen:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    program = "import versus; versus.serve()"
    path = os.pathsep.join(map(str, [source, Path(__file__).resolve().parent]))
    with one_core():
        server = subprocess.Popen(
            [sys.executable, "-P", "-c", program], env=os.environ | {"PYTHONPATH": path}, **pipes
        )
    if server.stdout.readline().strip() != str(source):
        server.communicate()
        sys.exit(f"lbf cannot be imported from {source}: give the folder that holds lbf/")
    return server


def compare(servers: list[subprocess.Popen], rounds: int, work: str, name: str) -> list[str]:
    times = np.empty((rounds, 2))
    for round_ in range(rounds):
        for side in (0, 1) if round_ % 2 else (1, 0):
            print(work, name, sep="\t", file=servers[side].stdin, flush=True)
            answer = servers[side].stdout.readline() or sys.exit(f"{work} failed with {name}")
            times[round_, side] = float(answer) / CALLS[work]
    low, median, high = np.quantile(times[:, 0] / times[:, 1], [0.25, 0.5, 0.75])
    micros = (f"{1e6 * each:,.1f}" for each in np.median(times, axis=0))
    return [work, name, *micros, f"{median:.3f}", f"{low:.3f} to {high:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("other", type=Path, help="the other tree's src folder")
    parser.add_argument("works", nargs="*", metavar="WORK", help="align, find or tracked")
    parser.add_argument("-m", "--model", action="append", help="a name or path; can be repeated")
    parser.add_argument("--rounds", type=int, default=15)
    given = parser.parse_args()
    works = [work for work in CALLS if work.startswith(tuple(given.works) or "")]
    with start_server(ROOT / "src") as ours, start_server(given.other.resolve()) as theirs:
        row = partial(compare, [ours, theirs], given.rounds)
        table(
            ["Call", "Model", "This tree, µs", "The other", "This / other", "Quartiles"],
            (row(work, name) for work in works for name in given.model or MODELS[:2]),
        )


if __name__ == "__main__":
    main()
