"""`find` and the score, beside YuNet, MediaPipe and dlib."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import command
import numpy as np
import peers
from alignment import official_errors
from command import Options
from harness import (
    DATA,
    PHOTO,
    by_split,
    by_turns,
    photos_of,
    table,
    test_faces,
)
from measures import auc, found, mean, overlaps, points_of, pupil_errors, tally
from peers import DLIB, FACE_MESH, FULL_RANGE, HOG, YUNET_HALF, YUNET_WHOLE
from PIL import Image

import lbf

CLOSE_UP = 110, 20, 340, 250  # the head in the example photo
BAD_FIT = 15  # the inter-pupil error over which a fit should get a low score
WIDER = DATA / "wider" / "test.csv"


def wider(options: Options) -> None:
    """WIDER's test photos, as RGB arrays: faces found, false alarms and time."""
    truth = options.some(lbf.read_boxes(WIDER))
    photos = list(map(peers.rgb, photos_of(truth)))
    finders = options.finders(YUNET_HALF, YUNET_WHOLE, FULL_RANGE, HOG, timed=True)
    for find in finders.values():
        find(photos[0])  # compiles
    shapes, times = by_turns(finders, dict.fromkeys(finders, photos))
    unit = YUNET_HALF if options.peers else options.names[0]
    count = sum(len(photo.boxes) for photo in truth)
    table(
        ["WIDER test", f"Found, of {count}", "False", "ms a photo", f"Time / {unit}"],
        (
            [
                name,
                *tally(truth, ([shape.box for shape in own] for own in shapes[name])),
                f"{1e3 * times[name].mean():.1f}",
                f"{times[name].mean() / times[unit].mean():.2f}",
            ]
            for name in finders
        ),
    )


def from_photos(options: Options) -> None:
    """300-W's error with no box given, on the faces that each finds and on those that all find."""
    faces = options.some(test_faces())
    errors = {
        name: pupil_errors(points_of(found(find, faces)), faces.points)
        for name, find in options.finders(FACE_MESH, DLIB).items()
    }
    # dlib misses many of the hard faces, and would take them out of everyone's figure.
    missed = np.isnan([own for name, own in errors.items() if name != DLIB]).any(axis=0)
    table(
        [
            "300-W, from photos",
            f"Found, of {len(faces)}",
            "Error: common / challenging / full",
            f"On the {np.sum(~missed)} that all but dlib find",
        ],
        (
            [
                name,
                np.isfinite(own).sum(),
                by_split(own, faces),
                "" if name == DLIB else by_split(np.where(missed, np.nan, own), faces),
            ]
            for name, own in errors.items()
        ),
    )


def one_face(options: Options) -> None:
    """The time for one face in a colour photo of 480 pixels: a small one, and one that is large."""
    whole = Image.open(PHOTO)
    photos = [np.asarray(each.resize((480, 480))) for each in (whole, whole.crop(CLOSE_UP))]
    finders = options.finders(FACE_MESH, YUNET_HALF, YUNET_WHOLE, DLIB, timed=True)
    finders |= {
        f"{name}, `limit=1`": partial(m.find, limit=1) for name, m in options.models.items()
    }
    if options.peers:
        finders[FACE_MESH] = peers.face_mesh(video=False, most=1)
    columns = []
    for photo in photos:
        shapes, times = by_turns(finders, dict.fromkeys(finders, options.some([photo] * 100)), 10)
        assert all(len(own[0]) == 1 for own in shapes.values())
        columns.append([f"{1e3 * np.median(own):.2f}" for own in times.values()])
    table(
        ["One photo of 480 x 480, ms", "A face of 85 pixels", "A face of 190"],
        zip(finders, *columns, strict=True),
    )


def portraits(options: Options) -> None:
    """The mean time for the one large face of many different portraits."""
    paths = sorted((DATA / "open" / "faces").glob("[tp][sa]*/*"))[::5]  # tse and parliament
    photos = [peers.rgb(lbf.read_image(path)) for path in options.some(paths)]
    finders = {f"{name}, `limit=1`": partial(m.find, limit=1) for name, m in options.models.items()}
    finders |= {FACE_MESH: peers.face_mesh(video=False, most=1)} if options.peers else {}
    for find in finders.values():
        find(photos[0])
    shapes, times = by_turns(finders, dict.fromkeys(finders, photos))
    width, height = np.median([photo.shape[1::-1] for photo in photos], axis=0)
    table(
        [f"Portraits of about {width:.0f} x {height:.0f}", f"Found, of {len(photos)}", "ms"],
        (
            [name, sum(map(len, shapes[name])), f"{1e3 * times[name].mean():.2f}"]
            for name in finders
        ),
    )


def background_scores(model: lbf.Model, scenes: Sequence[Any]) -> np.ndarray:
    """The scores of `align` in random boxes that miss the faces of photos from `read_boxes`."""
    rng, scores = np.random.default_rng(0), []
    for scene in scenes:
        image, faces = lbf.read_image(scene.source), np.vstack([scene.boxes, scene.ignored])
        sides = rng.uniform(40, 0.6 * min(image.shape), (20, 1))
        corners = rng.random((20, 2)) * (image.shape[::-1] - sides)
        for box in np.hstack([corners, corners + sides]):
            if overlaps(box, faces).max(initial=0) < 0.1:
                scores.append(model.align(image, box).score)
    return np.array(scores)


class On300W(NamedTuple):
    """error, official: of the faces found, from `find` and from their boxes. The AUCs: scores'."""

    found: int
    error: float
    official: float
    bad_fit_auc: float
    background_auc: float


def on_300w(
    model: lbf.Model, faces: lbf.Dataset | None = None, scenes: Sequence[Any] | None = None
) -> On300W:
    """`faces` and `scenes` are by default the test sets of 300-W and WIDER."""
    faces = faces or test_faces()
    photos = photos_of(faces, grey=True)
    grey = [lbf.Sample(photo, points) for photo, points in zip(photos, faces.points, strict=True)]
    errors = pupil_errors(points_of(found(model.find, grey)), faces.points)
    official, hits = official_errors(model, faces, photos), np.isfinite(errors)
    scores = model.align_many(photos, [face.box for face in faces]).scores
    return On300W(
        int(hits.sum()),
        mean(errors),
        mean(official[hits]),
        auc(scores[official <= BAD_FIT], scores[official > BAD_FIT]),
        auc(scores, background_scores(model, scenes or lbf.read_boxes(WIDER))),
    )


def scoring(options: Options) -> None:
    """`find` beside `align` on grey photos, and what the score tells apart."""
    faces, scenes = options.some(test_faces()), options.some(lbf.read_boxes(WIDER))
    errors = ["Error", "From official boxes"]
    aucs = [f"AUC: error over {BAD_FIT}", "AUC: background"]
    table(
        ["300-W test", f"Found, of {len(faces)}", *errors, *aucs],
        (
            [name, *map(format, on_300w(model, faces, scenes), ("d", ".2f", ".2f", ".3f", ".4f"))]
            for name, model in options.models.items()
        ),
    )


SECTIONS = (wider, from_photos, one_face, portraits, scoring)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS)
