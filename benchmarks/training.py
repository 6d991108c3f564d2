"""Time, memory and error of `lbf train`, each run a process of its own."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from alignment import each
from harness import DATA, LBF, errors, process, race, splits, table
from harness import test_faces as faces
from harness import test_photos as photos
from PIL import Image

import lbf
from lbf.cores import spread

TRAIN = DATA / "300w" / "train.json"
COSTS = ["Seconds", "CPU-seconds", "Peak GB"]


def trained(data: Path, folder: Path, preset: str = "auto") -> tuple[lbf.Model, list[str]]:
    output = folder / "model.lbf"
    wall, cpu, peak = process(*LBF, "train", data, "--preset", preset, "-o", output, "--overwrite")
    sizes = f"{peak / 1e9:.2f}", f"{output.stat().st_size / 1e6:.1f}"
    return lbf.load(output), [f"{wall:.0f}", f"{cpu:.0f}", *sizes]


def on_300w(label: str, data: Path, folder: Path, preset: str) -> list[str]:
    model, costs = trained(data, folder, preset)
    boxes = [sample.box for sample in faces()]
    error = splits(errors(model.align_many(photos(True), boxes).points))
    time = race({"": partial(each, model.align, photos(True), boxes)})[""] / len(boxes)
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

    for number, sample in enumerate(spread(enlarge, range(len(data))) * copies):
        link = folder / f"{copies}-{number}.jpg"
        link.symlink_to(sample.source.resolve())
        samples.append(replace(sample, source=link))
    lbf.write_dataset(samples, folder / "many.json")
    return folder / "many.json"


def on_few(name: str, source: Path, count: int, folder: Path) -> list[str]:
    data, part = lbf.read_dataset(source), folder / f"{name}{source.suffix}"
    lbf.write_dataset(data[:count], part)
    model, costs = trained(part, folder)
    result = lbf.evaluate(model, data[count:], find=True)
    return [f"{name}, {count} and {len(data) - count}", *costs, f"{result.mean_pixels:.2f}"]


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        wings = ("flywings", DATA / "flywings" / "wings.tps", 40, folder)
        on_few(*wings)  # compiles
        table(
            ["Data, to train and test", *COSTS, "MB", "Error in pixels"],
            [on_few(*wings), on_few("london", DATA / "london" / "points.csv", 80, folder)],
        )
        presets = ("quick", "fast", "accurate", "paper", "paper-fast")
        runs = [(f"`{preset}`", lambda: TRAIN, preset) for preset in presets]
        runs += [
            ("`fast`, 20% of the points blanked", partial(blanked, folder), "fast"),
            ("`auto`, 6,036 images", partial(enlarged, folder, 3), "auto"),
            ("`auto`, 20,120 images", partial(enlarged, folder, 10), "auto"),
        ]
        table(
            ["Preset", *COSTS, "MB", "Error: common / challenging / full", "µs a face"],
            (on_300w(label, make(), folder, preset) for label, make, preset in runs),
        )
