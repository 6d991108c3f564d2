"""The exports' sizes, and their speed in C and in a browser.

It needs the `export` extra, cc, Playwright and Chromium.
"""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import command
import numpy as np
from harness import DATA, table

import lbf

HERE = Path(__file__).parent
FRAMES, ROUNDS = 100, 7
CALLS = ("`align`", "`find`", "A tracked frame")  # as exports.c and exports.js number them
Timer = Callable[[], str]  # its lines have a call's number, a frame's, and microseconds


def speed(options: command.Options) -> None:
    """The C library and the module in Chromium, by turns, on RGBA frames of `franck`."""
    pictures = [each.rgb for each in islice(lbf.read_video(DATA / "video" / "franck.mp4"), FRAMES)]
    frames = np.pad(pictures, [(0, 0)] * 3 + [(0, 1)], constant_values=255)
    sides, rows = [frames.shape[2], frames.shape[1], len(frames)], []
    for name, model in options.models.items():
        with TemporaryDirectory() as temporary:
            folder = Path(temporary)
            frames.tofile(folder / "frames")
            np.float32([model.find(each)[0].box for each in pictures]).tofile(folder / "boxes")
            with _in_browser(model, folder, sides) as in_browser:
                timers = *_in_c(model, folder, sides), *in_browser
                rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
        times = np.transpose([_means("\n".join(own)) for own in zip(*rounds, strict=True)])
        for call, (best, avx2, web, copying) in zip(CALLS, times, strict=True):
            cells = (f"{each:.1f}" for each in (best, avx2, web, copying, web / best, web / avx2))
            rows.append([name, call, *cells])
    heads = "C, µs", "C with AVX2", "Chromium", "Chromium, copying the frame"
    table(["Model", "Call", *heads, "Chromium / C", "Chromium / AVX2"], rows)


def _means(lines: str) -> list[float]:
    """Each call's mean over the frames. A frame's time is its median, which bears interruptions."""
    times: list[dict[str, list[float]]] = [{} for _ in CALLS]
    for call, frame, microseconds in map(str.split, filter(None, lines.splitlines())):
        times[int(call)].setdefault(frame, []).append(float(microseconds))
    return [np.mean([np.median(each) for each in frames.values()]) for frames in times]


def _in_c(model: lbf.Model, folder: Path, sides: list[int]) -> Iterator[Timer]:
    """The build that the library chooses, and the one for AVX2."""
    lbf.export(model, "linux-x86_64", folder / "c")
    for suffix in "", "_avx2":
        names = (f"-Dlbf_{call}=lbf_{call}{suffix}" for call in ("align", "find", "track"))
        files = HERE / "exports.c", "c/liblbf.a", "-o", f"timed{suffix}"
        subprocess.run(["cc", "-O2", "-Ic", *names, *files], cwd=folder, check=True)
        timed = [f"./timed{suffix}", *map(str, sides)]
        yield partial(subprocess.check_output, timed, cwd=folder, text=True)


@contextmanager
def _in_browser(model: lbf.Model, folder: Path, sides: list[int]) -> Iterator[list[Timer]]:
    """With the frames in the module's memory, and outside it."""
    from playwright.sync_api import sync_playwright

    lbf.export(model, "wasm", folder / "web")
    shutil.copy(HERE / "exports.js", folder)
    (folder / "index.html").write_text("<input type=file>")
    # An isolated page has a clock of 5 µs, and any other one of 100.
    headers = {
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Embedder-Policy": "require-corp",
    }
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        address = "http://localhost/"  # the route answers, and no server
        page.route(
            "**",
            lambda route: route.fulfill(
                path=folder / route.request.url.removeprefix(address), headers=headers
            ),
        )
        page.goto(f"{address}index.html")
        page.set_input_files("input", folder / "frames")
        timer = page.evaluate_handle(
            "async (s) => (await import('./exports.js')).timer(...s)", sides
        )
        yield [partial(timer.evaluate, "(time, c) => time(c)", c) for c in (False, True)]


def sizes(options: command.Options) -> None:
    """The bytes of the code, and of each model."""
    rows = []
    with TemporaryDirectory() as folder:
        for target in "linux-x86_64", "linux-aarch64", "wasm":
            files = lbf.export(options.first_model, target, folder, overwrite=True)
            code = (file for file in files if file.name in ("liblbf.so", "lbf.wasm", "lbf.js"))
            rows += [[f"{target}: {file.name}", file.stat().st_size] for file in code]
    rows += [[name, model.binding.program.size] for name, model in options.models.items()]
    table(["File", "kB"], ([name, f"{size / 1000:,.0f}"] for name, size in rows))


SECTIONS = (speed, sizes)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS)
