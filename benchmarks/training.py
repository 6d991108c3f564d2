"""Time, memory and error of `lbf train`, each run a process of its own."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import command
import numpy as np
from alignment import fit_each, official_errors
from command import Options
from harness import DATA, LBF, by_split, photos_of, process, race, table, test_faces
from PIL import Image

import lbf

TRAIN = DATA / "300w" / "train.json"
# Each set's file, and how many of its samples are trained on. The rest are the test.
SMALL_SETS = {
    "flywings": (DATA / "flywings" / "wings.tps", 40),
    "london": (DATA / "london" / "points.csv", 80),
}
COSTS = ["Seconds", "CPU-seconds", "Peak GB"]


def trained(data: Path, folder: Path, preset: str = "auto") -> tuple[lbf.Model, list[str]]:
    output = folder / "model.lbf"
    wall, cpu, peak = process(*LBF, "train", data, "--preset", preset, "-o", output, "--overwrite")
    sizes = f"{peak / 1e9:.2f}", f"{output.stat().st_size / 1e6:.1f}"
    return lbf.load(output), [f"{wall:.0f}", f"{cpu:.0f}", *sizes]


def on_300w(label: str, data: Path, folder: Path, preset: str) -> list[str]:
    model, costs = trained(data, folder, preset)
    faces = test_faces()
    photos, boxes = photos_of(faces, grey=True), [face.box for face in faces]
    error = by_split(official_errors(model, faces, photos), faces)
    time = race({"": partial(fit_each, model.align, photos, boxes)})[""] / len(boxes)
    return [label, *costs, error, f"{1e6 * time:.0f}"]


def blanked(folder: Path) -> Path:
    rng = np.random.default_rng(0)
    lbf.write_dataset(
        (
            replace(sample, points=np.where(rng.random((68, 1)) < 0.2, np.nan, sample.points))
            for sample in lbf.read_dataset(TRAIN)
        ),
        folder / "blanked.json",
    )
    return folder / "blanked.json"


def enlarged(folder: Path, copies: int) -> Path:
    """The training set `copies` times under other names, with a quarter of it at 3 megapixels."""
    data, samples = lbf.read_dataset(TRAIN), []

    def enlarge(number: int) -> lbf.Sample:
        sample, path = data[number], folder / f"large{number}.jpg"
        if number % 4:
            return sample
        size, zoom = np.array(sample.image_size), round(2000 / max(sample.image_size))
        Image.fromarray(sample.image).resize(tuple(zoom * size)).save(path)
        return lbf.Sample(path, (sample.points + 0.5) * zoom - 0.5, np.multiply(sample.box, zoom))

    with ThreadPoolExecutor() as pool:
        originals = list(pool.map(enlarge, range(len(data))))
    for number, sample in enumerate(originals * copies):
        link = folder / f"{copies}-{number}.jpg"
        link.symlink_to(sample.source.resolve())
        samples.append(replace(sample, source=link))
    lbf.write_dataset(samples, folder / "many.json")
    return folder / "many.json"


def on_few(name: str, folder: Path) -> list[str]:
    source, count = SMALL_SETS[name]
    data, part = lbf.read_dataset(source), folder / f"{name}{source.suffix}"
    lbf.write_dataset(data[:count], part)
    model, costs = trained(part, folder)
    result = lbf.evaluate(model, data[count:], find=True)
    return [f"{name}, {count} and {len(data) - count}", *costs, f"{result.mean_pixels:.2f}"]


def small_sets(options: Options) -> None:
    """`lbf train` with its defaults, on fly wings and on London's faces."""
    with TemporaryDirectory() as folder:
        on_few("flywings", Path(folder))  # compiles
        table(
            ["Data, to train and test", *COSTS, "MB", "Error in pixels"],
            (on_few(name, Path(folder)) for name in options.some(list(SMALL_SETS))),
        )


def presets(options: Options) -> None:
    """`lbf train` on 300-W: each preset, missing points, and large sets."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        on_few("flywings", folder)  # compiles
        names = ("quick", "fast", "accurate", "paper", "paper-fast")
        runs = [(f"`{preset}`", lambda: TRAIN, preset) for preset in names]
        runs += [
            ("`fast`, 20% of the points blanked", partial(blanked, folder), "fast"),
            ("`auto`, 6,036 images", partial(enlarged, folder, 3), "auto"),
            ("`auto`, 20,120 images", partial(enlarged, folder, 10), "auto"),
        ]
        table(
            ["Preset", *COSTS, "MB", "Error: common / challenging / full", "µs a face"],
            (on_300w(label, make(), folder, preset) for label, make, preset in options.some(runs)),
        )


SECTIONS = (small_sets, presets)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS)
