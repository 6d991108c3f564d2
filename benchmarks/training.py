"""Time, memory and error of `lbf train`, each run a process of its own."""

from collections.abc import Iterable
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
from lbf.geometry.similarity import to_complex

TRAIN = DATA / "300w" / "train.json"
# Each set's file, and how many of its samples are trained on. The rest are the test.
SMALL_SETS = {
    "flywings": (DATA / "flywings" / "wings.tps", 40),
    "london": (DATA / "london" / "points.csv", 80),
}
# London's points that 300-W has too, with its numbers: corners of the eyes and the mouth, the
# middles of the lips, and the chin.
SHARED_POINTS = (
    (18, 36),
    (22, 39),
    (23, 42),
    (27, 45),
    (87, 48),
    (93, 54),
    (90, 51),
    (106, 57),
    (129, 8),
)
LOST = 25  # percent of the inter-pupil distance, from which a fit is not of that face
COSTS = ["Seconds", "CPU-seconds", "Peak GB"]


def trained(data: Path, folder: Path, *options: str) -> tuple[lbf.Model, list[str]]:
    output = folder / "model.lbf"
    wall, cpu, peak = process(*LBF, "train", data, *options, "-o", output, "--overwrite")
    sizes = f"{peak / 1e9:.2f}", f"{output.stat().st_size / 1e6:.1f}"
    return lbf.load(output), [f"{wall:.0f}", f"{cpu:.0f}", *sizes]


def on_300w(label: str, data: Path, folder: Path, preset: str) -> list[str]:
    model, costs = trained(data, folder, "--preset", preset)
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
    data = lbf.read_dataset(source)
    model, costs = trained(saved(data[:count], folder / f"{name}{source.suffix}"), folder)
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


def saved(samples: Iterable[lbf.Sample], path: Path) -> Path:
    lbf.write_dataset(samples, path)
    return path


def mirror_image(sample: lbf.Sample, folder: Path) -> lbf.Sample:
    path = folder / f"{sample.source.stem}.png"
    Image.fromarray(sample.image[:, ::-1]).save(path)
    last = sample.image_size[0] - 1
    return replace(sample.moved(lambda points: points * (-1, 1) + (last, 0)), source=path)


def reversed_fits(result: lbf.Evaluation) -> int:
    """How many fits point away from their labels."""
    truth = to_complex(result.samples.points)
    arms = truth - np.nanmean(truth, axis=1, keepdims=True)
    return int((np.nansum(arms.conj() * to_complex(result.predicted), axis=1).real < 0).sum())


def salmon(options: Options) -> None:
    """Fish that face both ways: trained on `train`, with the defaults, and tested on `val`."""
    source = DATA / "salmon" / "data.yaml"
    with TemporaryDirectory() as folder:
        model, costs = trained(source, Path(folder))
    table([*COSTS, "MB"], [costs])
    rows = []
    for label, key in (("From boxes", "held_out"), ("By `find`", "found")):
        result = lbf.evaluate(model, lbf.read_dataset(source), find=key == "found")
        errors = result.mean, model.training[f"{key}_error"]
        found = f"{len(result.samples) - result.missed} of {len(result.samples)}"
        rows.append([label, *(f"{each:.2f}" for each in errors), reversed_fits(result), found])
    table(["Salmon", "Error, %", "As training reported it", "Head to tail", "Fitted"], rows)


def mirrored_wings(options: Options) -> None:
    """Fly wings as they are, and with every other one mirrored, in training and in the test."""
    (source, count), rows = SMALL_SETS["flywings"], []
    wings = lbf.read_dataset(source)
    with TemporaryDirectory() as name:
        folder = Path(name)
        mixed = [mirror_image(wing, folder) if i % 2 else wing for i, wing in enumerate(wings)]
        for label, data in (("As they are", list(wings)), ("Half mirrored", mixed)):
            model, costs = trained(saved(data[:count], folder / "wings.tps"), folder)
            result = lbf.evaluate(model, data[count:])
            mirrored = sum(model.find(wing.image)[0].mirrored for wing in data[count:])
            rows.append(
                [label, *costs, f"{result.mean_pixels:.2f}", f"{result.mean:.2f}", mirrored]
            )
    table(["Fly wings", *COSTS, "MB", "Error in pixels", "In %", "Reported as mirrored"], rows)


def own_points(options: Options) -> None:
    """London's 189 points from 15 faces, alone and from the first model; then on 300-W's photos."""
    (source, count), rows = SMALL_SETS["london"], []
    london, faces = lbf.read_dataset(source), options.some(test_faces())
    ours, theirs = map(list, zip(*SHARED_POINTS, strict=True))

    def in_the_wild(model: lbf.Model, points: list[int]) -> list[str]:
        errors = []
        for face in faces:
            eyes = face.points[36:42].mean(axis=0) - face.points[42:48].mean(axis=0)
            gaps = [shape.points[points] - face.points[theirs] for shape in model.find(face.image)]
            least = min((np.linalg.norm(each, axis=1).mean() for each in gaps), default=np.inf)
            errors.append(100 * least / np.linalg.norm(eyes))
        fitted = [each for each in errors if each < LOST]
        return [f"{len(fitted)} of {len(faces)}", f"{np.mean(fitted):.2f}" if fitted else ""]

    with TemporaryDirectory() as name:
        few = saved(london[:15], Path(name) / "few.csv")
        for label, how in (("Alone", ()), ("From the base", ("--from", options.names[0]))):
            model, costs = trained(few, Path(name), *how)
            error = lbf.evaluate(model, london[count:]).mean_pixels
            rows.append([label, *costs, f"{error:.2f}", *in_the_wild(model, ours)])
    rows.append(["The base itself", *[""] * 5, *in_the_wild(options.first_model, theirs)])
    wild = ["300-W faces fitted", "Their error on 9 points, %"]
    table(["15 faces", *COSTS, "MB", "Error in pixels, 22 faces", *wild], rows)


def with_habit(face: lbf.Sample) -> lbf.Sample:
    """As a labeller would put them who keeps the jaw line well inside, and the brows high."""
    points = face.points.copy()
    points[:17] += 0.1 * (face.points[30] - face.points[:17])
    points[17:27] += 0.25 * (face.points[27] - face.points[30])
    return replace(face, points=points)


def new_habit(options: Options) -> None:
    """The first model, tuned on 40 faces of 300-W's training set with changed labels or its own."""
    few, faces, rows = lbf.read_dataset(TRAIN)[::50][:40], options.some(test_faces()), []
    with TemporaryDirectory() as name:
        for label, change in (("Changed", with_habit), ("As they are", lambda face: face)):
            path = saved(map(change, few), Path(name) / "few.json")
            alone, tuned = (
                trained(path, Path(name), *how)[0] for how in ((), ("--from", options.names[0]))
            )
            results = (
                lbf.evaluate(model, map(change, faces))
                for model in (options.first_model, alone, tuned)
            )
            rows.append([label, *(f"{result.mean:.2f}" for result in results)])
    table(["Labels; error on 300-W's test set", "The base", "The 40 alone", "Tuned"], rows)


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


SECTIONS = (small_sets, salmon, mirrored_wings, own_points, new_habit, presets)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS)
