"""`find` and the score, beside dlib's HOG detector."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from harness import DATA, MODELS, dlib_peers, errors, seconds, table, test_faces, test_photos

import lbf
from lbf.formats.boxes import BoxedImage
from lbf.geometry.boxes import bounds, iou

OVERLAP = 0.3


def tally(truth: list[BoxedImage], found: list[list[Any]]) -> tuple[int, int]:
    """Faces found, and false alarms: a second box on a face is one, an ignored face is not."""
    hits = false = 0
    for photo, boxes in zip(truth, found, strict=True):
        free = np.ones(len(photo.boxes), bool)
        for box in np.reshape(boxes, (-1, 1, 4)):
            overlaps = iou(box, photo.boxes)[0] * free
            if overlaps.max(initial=0) > OVERLAP:
                free[overlaps.argmax()] = False
                hits += 1
            elif iou(box, photo.ignored).max(initial=0) <= OVERLAP:
                false += 1
    return hits, false


def auc(high: np.ndarray, low: np.ndarray) -> float:
    """The chance that a random one of `high` exceeds a random one of `low`."""
    return float((np.sign(high[:, None] - low) + 1).mean() / 2)


def wider() -> None:
    truth = lbf.read_boxes(DATA / "wider" / "test.csv")
    hog = dlib_peers()[0]

    def ours(model: lbf.Model, photo: np.ndarray) -> list[Any]:
        return [shape.box for shape in model.find(photo)]

    finders: dict[str, Callable[[np.ndarray], list[Any]]] = {
        "dlib HOG alone, upsampled once": lambda photo: [
            (box.left(), box.top(), box.right(), box.bottom()) for box in hog(photo, 1)
        ],
        **{name: partial(ours, lbf.load(name)) for name in MODELS},
    }
    photos = [lbf.read_image(each.source) for each in truth]
    found: dict[str, list[list[Any]]] = {name: [] for name in finders}
    times = dict.fromkeys(finders, 0.0)
    for find in finders.values():
        find(photos[0])
    for start in range(0, len(photos), 30):  # by turns
        for name, find in finders.items():
            times[name] += seconds(
                partial(found[name].extend, map(find, photos[start : start + 30]))
            )
    slowest = max(times.values())
    table(
        [
            "WIDER test",
            f"Found, of {sum(len(each.boxes) for each in truth)}",
            "False",
            "ms a photo",
            "Speed",
        ],
        (
            [
                name,
                *tally(truth, found[name]),
                f"{1e3 * each / len(photos):.1f}",
                f"{slowest / each:.1f}x",
            ]
            for name, each in times.items()
        ),
    )


def on_300w(model: lbf.Model) -> list[object]:
    faces, photos = test_faces(), test_photos(True)
    boxed = model.align_many(photos, [sample.box for sample in faces])
    official, found = errors(boxed.points), {}
    for i, photo in enumerate(photos):
        if shapes := model.find(photo):
            overlaps = iou(bounds(faces.points[i : i + 1]), np.array([each.box for each in shapes]))
            if overlaps.max() > OVERLAP:
                found[i] = shapes[overlaps.argmax()].points
    rng, empty = np.random.default_rng(0), []
    for photo in lbf.read_boxes(DATA / "wider" / "test.csv"):  # background that training never saw
        image = lbf.read_image(photo.source)
        sides = rng.uniform(40, 0.6 * min(image.shape), (20, 1))
        corners = rng.random((20, 2)) * (image.shape[::-1] - sides)
        boxes = np.hstack([corners, corners + sides])
        clear = iou(boxes, np.vstack([photo.boxes, photo.ignored])).max(axis=1) < 0.1
        empty += [model.align(image, box).score for box in boxes[clear]]
    return [
        len(found),
        f"{errors(list(found.values()), found).mean():.2f}",
        f"{official[list(found)].mean():.2f}",
        f"{auc(boxed.scores[official <= 15], boxed.scores[official > 15]):.3f}",
        f"{auc(boxed.scores, np.array(empty)):.4f}",
    ]


def main() -> None:
    wider()
    table(
        [
            "300-W test",
            "Found, of 689",
            "Error",
            "From official boxes",
            "AUC: error over 15",
            "AUC: background",
        ],
        ([name, *on_300w(lbf.load(name))] for name in MODELS),
    )
