"""dlib's trainer on the faces and objects that lbf trains on. It takes about half an hour."""

import os
import time
from collections.abc import Iterable
from typing import Any

import command
import numpy as np
import peers
from alignment import dlib_aligner
from command import Options
from harness import photos_of, table, test_faces
from training import SMALL_SETS, TRAIN

import lbf

OVERSAMPLING = 20  # dlib's default, as are all the other settings


def trained(samples: Iterable[tuple[np.ndarray, Any, np.ndarray]]) -> tuple[Any, str]:
    """A shape predictor for (image, box, points), and the CPU-seconds that it took."""
    import dlib

    settings = dlib.shape_predictor_training_options()
    settings.oversampling_amount, settings.num_threads = OVERSAMPLING, os.cpu_count()
    images, boxes, points = zip(*samples, strict=True)
    shapes = [[shape] for shape in map(peers.dlib_shape, boxes, points)]
    start = time.process_time()
    predict = dlib.train_shape_predictor(list(images), shapes, settings)
    return predict, f"{time.process_time() - start:,.0f}"


def dlib_on_300w(options: Options) -> None:
    """dlib, trained on 300-W's training faces and their mirror images."""
    faces, samples = options.some(lbf.read_dataset(TRAIN)), []
    mirror = list(options.first_model.layout.mirror)
    for face, photo in zip(faces, photos_of(faces, grey=True), strict=True):
        last, (left, top, right, bottom) = photo.shape[1] - 1, face.box
        box, points = (last - right, top, last - left, bottom), face.points * (-1, 1) + (last, 0)
        samples += [(photo, face.box, face.points), (photo[:, ::-1].copy(), box, points[mirror])]
    predict, cpu = trained(samples)
    tests = options.some(test_faces())
    error = dlib_aligner(predict, tests, photos_of(tests, grey=True), size=0).error
    table(
        ["Method", "Error: common / challenging / full", "CPU-seconds"],
        [["dlib, retrained", error, cpu]],
    )


def dlib_on_few(options: Options) -> None:
    """dlib, trained on the small sets with the whole image as its box."""
    rows = []
    for name, (source, count) in SMALL_SETS.items():
        data = lbf.read_dataset(source)
        samples = [
            (photo, (0, 0, photo.shape[1] - 1, photo.shape[0] - 1), points)
            for photo, points in zip(photos_of(data, grey=True), data.points, strict=True)
        ]
        predict, cpu = trained(options.some(samples[:count]))
        gaps = [
            peers.dlib_points(predict(photo, peers.dlib_rectangle(box))) - points
            for photo, box, points in samples[count:]
        ]
        rows.append([name, cpu, f"{np.linalg.norm(gaps, axis=-1).mean():.2f}"])
    table(["dlib, trained on", "CPU-seconds", "Error in pixels"], rows)


SECTIONS = (dlib_on_300w, dlib_on_few)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS)
