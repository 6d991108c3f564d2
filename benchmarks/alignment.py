"""Error, speed and size of `align`, beside dlib and OpenCV."""

import csv
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import command
import numpy as np
import peers
from command import Options
from harness import DATA, by_split, photos_of, race, table, test_faces
from measures import pupil_errors, tight_box

import lbf

STOCK = "dlib, stock model"


class Aligner(NamedTuple):
    """fit: from an image and a box. boxes: as it takes them. error: its cell. size: in bytes."""

    fit: Callable
    boxes: list
    error: str
    size: int


def fit_each(fit: Callable, images: Sequence[np.ndarray], boxes: Sequence) -> None:
    for image, box in zip(images, boxes, strict=True):
        fit(image, box)


def official_errors(model: lbf.Model, faces: lbf.Dataset, photos: list[np.ndarray]) -> np.ndarray:
    """The error of each face, from its own box."""
    return pupil_errors(model.align_many(photos, [face.box for face in faces]).points, faces.points)


def file_size(model: lbf.Model) -> int:
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.lbf"))
        return path.stat().st_size


def dlib_aligner(predict: Callable, faces: lbf.Dataset, photos: list, size: int) -> Aligner:
    boxes = [peers.dlib_rectangle(face.box) for face in faces]
    points = [peers.dlib_points(shape) for shape in map(predict, photos, boxes)]
    return Aligner(predict, boxes, by_split(pupil_errors(points, faces.points), faces), size)


def from_boxes(options: Options) -> None:
    """`align` from 300-W's official boxes: error, time and size."""
    faces, aligners = options.some(test_faces()), {}
    photos = {"grey": photos_of(faces, grey=True), "colour": photos_of(faces)}
    if options.peers:
        size = peers.dlib_file().stat().st_size
        aligners[STOCK] = dlib_aligner(peers.dlib_predictor(), faces, photos["grey"], size)
        boxes = [
            np.int32([[b.left(), b.top(), b.width(), b.height()]]) for b in aligners[STOCK].boxes
        ]
        fit, size = peers.facemark()
        aligners["OpenCV FacemarkLBF"] = Aligner(fit, boxes, "", size)
    for name, model in options.models.items():
        error = by_split(official_errors(model, faces, photos["grey"]), faces)
        aligners[name] = Aligner(model.align, [face.box for face in faces], error, file_size(model))
    runs = {
        (name, kind): partial(fit_each, aligner.fit, images, aligner.boxes)
        for name, aligner in aligners.items()
        for kind, images in photos.items()
    }
    times = race(runs, rounds=3)

    def speed(name: str, kind: str) -> str:
        micros = 1e6 * times[name, kind] / len(faces)
        ratio = f", {times[STOCK, kind] / times[name, kind]:.1f}x" if options.peers else ""
        return f"{micros:,.{int(micros < 100)}f} µs{ratio}"

    table(
        ["Model", "Error: common / challenging / full", "Grey", "Colour", "Colour / grey", "MB"],
        (
            [
                name,
                aligner.error,
                *(speed(name, kind) for kind in photos),
                f"{times[name, 'colour'] / times[name, 'grey']:.2f}",
                f"{aligner.size / 1e6:.1f}",
            ]
            for name, aligner in aligners.items()
        ),
    )


def many(options: Options) -> None:
    """What `align_many` gains from two cores, and how well `errors` foresees the true errors."""
    faces = options.some(test_faces())
    images, boxes = photos_of(faces, grey=True), [face.box for face in faces]
    copies = 5  # enough work that starting the threads does not count

    def row(name: str, model: lbf.Model) -> list[str]:
        run = partial(model.align_many, images * copies, boxes * copies)
        times = race({cores: partial(run, threads=cores) for cores in (1, 2)})
        shapes = model.align_many(images, boxes)
        true = np.linalg.norm(shapes.points - faces.points, axis=-1)
        return [
            name,
            *(f"{copies * len(faces) / time:,.0f}" for time in times.values()),
            f"{times[1] / times[2]:.2f}x",
            f"{shapes.errors.mean():.1f} / {true.mean():.1f} px",
            f"{np.corrcoef(shapes.errors.ravel(), true.ravel())[0, 1]:.2f}",
        ]

    speeds = ["Faces a second, one core", "Two cores", "Gain"]
    table(
        ["`align_many`", *speeds, "Expected / true error", "Correlation"],
        (row(*each) for each in options.models.items()),
    )


def from_detectors(
    model: lbf.Model, faces: lbf.Dataset | None = None
) -> list[tuple[str, int, float, float]]:
    """For each detector: its faces, the error from its boxes, and that from the official ones.

    `faces` are 300-W's, by default its test set. A quarter of the training set has such boxes too.
    """
    faces = faces or test_faces()
    numbers = {f"{face.source.parent.name}/{face.source.name}": i for i, face in enumerate(faces)}
    given = defaultdict(dict)
    with (DATA / "300w" / "detector_boxes.csv").open(newline="") as file:
        for image, detector, *box in csv.reader(file):
            if image in numbers:
                given[detector][numbers[image]] = [float(side) for side in box]
    given["tight"] = dict(enumerate(map(tight_box, faces.points)))
    photos, results = photos_of(faces, grey=True), []
    official = official_errors(model, faces, photos)
    for detector, boxes in given.items():
        points = model.align_many([photos[i] for i in boxes], boxes.values()).points
        errors = pupil_errors(points, faces.points[list(boxes)])
        results.append((detector, len(boxes), errors.mean(), official[list(boxes)].mean()))
    return results


def other_boxes(options: Options) -> None:
    """The error from other detectors' boxes."""
    table(
        ["Model", "Boxes", "Faces", "Error", "From official boxes", "Change"],
        (
            [name, detector, count, f"{own:.2f}", f"{official:.2f}", f"{own / official - 1:+.1%}"]
            for name, model in options.models.items()
            for detector, count, own, official in from_detectors(model, options.some(test_faces()))
        ),
    )


SECTIONS = (from_boxes, many, other_boxes)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS)
