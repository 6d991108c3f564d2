"""Error, speed and size of `align`, beside dlib and OpenCV."""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import (
    DATA,
    MODELS,
    dlib_model_path,
    dlib_peers,
    dlib_points,
    errors,
    race,
    splits,
    table,
)
from harness import test_faces as faces
from harness import test_photos as photos

import lbf
from lbf.kernels.cascade import run
from lbf.model.file import locate
from lbf.model.fitter import Fitter
from lbf.model.jobs import fill_job, new_jobs


def opencv_peer() -> tuple[Callable, int]:
    """FacemarkLBF at its default size, and its bytes. Python cannot train one, so it is random."""
    import cv2

    cv2.setNumThreads(1)
    rng, sizes = (
        np.random.default_rng(0),
        {"stages_n": 5, "tree_n": 6, "tree_depth": 5, "n_landmarks": 68},
    )
    arrays = {"regressor_meanshape": 2 * lbf.load().cascade.start.astype(float)}
    for stage in range(5):
        arrays[f"weights_{stage}"] = rng.normal(0, 1e-3, (136, 68 * 6 * 16))
        for point, tree in np.ndindex(68, 6):
            arrays[f"tree_{stage}_{point}_{tree}"] = rng.uniform(-0.15, 0.15, (32, 4))
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "model.yml"))
        storage = cv2.FileStorage(path, cv2.FILE_STORAGE_WRITE)
        for name, value in (sizes | arrays).items():
            storage.write(name, value)
            if name.startswith("tree_") and name not in sizes:
                storage.startWriteStruct(name.replace("tree", "thresholds"), cv2.FILE_NODE_SEQ)
                for threshold in rng.integers(-20, 20, 32).tolist():
                    storage.write("", threshold)
                storage.endWriteStruct()
        storage.release()
        facemark = cv2.face.createFacemarkLBF()
        facemark.loadModel(path)
    return facemark.fit, sum(array.nbytes for array in arrays.values())


def each(fit: Callable, images: list[np.ndarray], boxes: list) -> None:
    for image, box in zip(images, boxes, strict=True):
        fit(image, box)


def beside_peers() -> None:
    import dlib

    boxes, (opencv, opencv_bytes) = [sample.box for sample in faces()], opencv_peer()
    rectangles = [dlib.rectangle(*map(round, box)) for box in boxes]
    corners = [np.array([[r.left(), r.top(), r.width(), r.height()]], np.int32) for r in rectangles]
    stock, predict = "dlib, stock model", dlib_peers()[1]
    theirs = [dlib_points(predict(*pair)) for pair in zip(photos(True), rectangles, strict=True)]
    entrants = {
        stock: (predict, rectangles, splits(errors(theirs)), dlib_model_path().stat().st_size),
        "OpenCV FacemarkLBF": (opencv, corners, "", opencv_bytes),
    }
    for name in MODELS:
        model = lbf.load(name)
        error = splits(errors(model.align_many(photos(True), boxes).points))
        entrants[name] = (model.align, boxes, error, locate(name).stat().st_size)
    times = race(
        {
            (name, grey): partial(each, fit, photos(grey), own)
            for name, (fit, own, _, _) in entrants.items()
            for grey in (True, False)
        }
    )

    def speed(name: str, grey: bool) -> str:
        micros = 1e6 * times[name, grey] / len(boxes)
        return f"{micros:,.{int(micros < 100)}f} µs, {times[stock, grey] / times[name, grey]:.1f}x"

    table(
        ["Model", "Error: common / challenging / full", "Grey", "Colour", "Colour / grey", "MB"],
        (
            [
                name,
                error,
                speed(name, True),
                speed(name, False),
                f"{times[name, False] / times[name, True]:.2f}",
                f"{size / 1e6:.1f}",
            ]
            for name, (_, _, error, size) in entrants.items()
        ),
    )


def costs(model: lbf.Model) -> list[str]:
    """What two cores gain, what the score costs, and how well the errors are foreseen."""
    images, boxes = photos(True), [sample.box for sample in faces()]
    jobs, rows = new_jobs(len(images)), np.empty(len(images) * model.fitter.row_size, np.float32)
    for i, (image, box) in enumerate(zip(images, boxes, strict=True)):
        fill_job(jobs, i, image, box)
    plain = Fitter(replace(model.cascade, judge=None))
    times = race(
        {
            "one": partial(model.align_many, images * 5, boxes * 5, threads=1),
            "two": partial(model.align_many, images * 5, boxes * 5, threads=2),
            "scored": partial(run, model.fitter.program, jobs, False, rows),
            "plain": partial(run, plain.program, jobs, False, rows),
        },
        rounds=15,
    )
    shapes = model.align_many(images, boxes)
    true = np.linalg.norm(shapes.points - faces().points, axis=-1)
    return [
        *(f"{5 * len(images) / times[cores]:,.0f}" for cores in ("one", "two")),
        f"{times['one'] / times['two']:.2f}x",
        f"{times['scored'] / times['plain'] - 1:.1%}",
        f"{shapes.errors.mean():.1f} / {true.mean():.1f} px",
        f"{np.corrcoef(shapes.errors.ravel(), true.ravel())[0, 1]:.2f}",
    ]


def from_detectors(model: lbf.Model) -> list[tuple[str, int, float, float]]:
    """For each detector: its faces, the error from its boxes, and that from the official ones."""
    numbers = {f"{s.source.parent.name}/{s.source.name}": i for i, s in enumerate(faces())}
    given = defaultdict(dict)
    with (DATA / "300w" / "detector_boxes.csv").open(newline="") as file:
        for image, detector, *box in csv.reader(file):
            if image in numbers:
                given[detector][numbers[image]] = [float(side) for side in box]
    given["tight"] = {
        i: (*s.points.min(axis=0), *s.points.max(axis=0)) for i, s in enumerate(faces())
    }
    official = errors(model.align_many(photos(True), [sample.box for sample in faces()]).points)
    results = []
    for detector, boxes in given.items():
        points = model.align_many([photos(True)[i] for i in boxes], boxes.values()).points
        results.append(
            (detector, len(boxes), errors(points, boxes).mean(), official[list(boxes)].mean())
        )
    return results


def main() -> None:
    beside_peers()
    table(
        [
            "`align_many`",
            "Faces a second, one core",
            "Two cores",
            "Gain",
            "The score adds",
            "Expected / true error",
            "Correlation",
        ],
        ([name, *costs(lbf.load(name))] for name in MODELS),
    )
    table(
        ["Model", "Boxes", "Faces", "Error", "From official boxes", "Change"],
        (
            [name, detector, count, f"{own:.2f}", f"{official:.2f}", f"{own / official - 1:+.1%}"]
            for name in MODELS
            for detector, count, own, official in from_detectors(lbf.load(name))
        ),
    )
