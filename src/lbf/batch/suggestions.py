"""Which images to label next: those that the model fits worst, and that are unlike each other."""

import logging
import os
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from lbf.batch.inputs import PathName, Photos
from lbf.batch.pools import map_on_threads
from lbf.cores import slices
from lbf.errors import InputError
from lbf.formats.dataset import Sample, by_image
from lbf.formats.identity import fingerprint
from lbf.formats.images import read_grey
from lbf.formats.labels.detect import is_labelme
from lbf.geometry.boxes import bounds, centre
from lbf.model.shape import Shape

if TYPE_CHECKING:
    from lbf.model.model import Model

log = logging.getLogger("lbf")
_THUMBNAIL = 16  # pixels across: pose and light show at this size, and noise does not
# Between thumbnails of length 1, the distance from which objects count as wholly different. It is
# about that between two people in one studio.
_DIFFERENT = 0.5
_EMPTY_SHARE = 0.5  # of the picks, at most: a folder can be full of images with no object at all
_BATCH = 256  # thumbnails compared with all others at once, which at most doubles their memory


@dataclass(frozen=True)
class Suggestion:
    """An image to label, with the model's shapes in it.

    expected_error: of its worst shape, in percent of that one's longer side. NaN without shapes.
    """

    path: Path
    shapes: list[Shape]
    expected_error: float


class _Look(NamedTuple):
    """What is kept of each image."""

    suggestion: Suggestion
    fingerprint: bytes
    thumbnail: np.ndarray


def suggest(
    model: "Model",
    paths: PathName | Iterable[PathName],
    count: int = 10,
    *,
    labelled: Iterable[Sample | PathName] = (),
    workers: int | None = None,
    progress: Callable[[], object] | None = None,
) -> list[Suggestion]:
    """Up to `count` of the images in `paths`, which are files and folders. The best comes first.

    labelled: samples, or images, that are done. Their images and any copies of them are left out,
    and so is an image with a LabelMe or .pts file beside it.
    workers: the number of threads; by default, one for each core.
    progress: called after each image.
    """
    if count < 1:
        raise InputError(f"cannot suggest {count} images")
    photos = list(Photos(paths))
    done = [labelled] if isinstance(labelled, str | os.PathLike) else list(labelled)
    samples = [each for each in done if isinstance(each, Sample)]
    named = [each for each in done if not isinstance(each, Sample)]
    files = [*(Photos(named) if named else ()), *filter(has_labels_beside, photos)]
    seen, known = _labelled_looks(samples, files, workers)
    sources = (*files, *(sample.source for sample in samples))
    skipped = {os.path.realpath(source) for source in sources if isinstance(source, Path)}
    candidates = [photo for photo in photos if os.path.realpath(photo) not in skipped]

    looks, failures = [], []
    with closing(map_on_threads(partial(_look, model), candidates, workers)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, InputError):
                failures.append(str(outcome))
            elif outcome.fingerprint not in seen:
                seen.add(outcome.fingerprint)
                looks.append(outcome)
            if progress:
                progress()
    if failures and len(failures) == len(candidates):
        raise InputError(failures[0])
    for failure in failures:
        log.warning("%s", failure)
    errors = np.array([look.suggestion.expected_error for look in looks])
    thumbnails = np.reshape([look.thumbnail for look in looks], (-1, _THUMBNAIL**2))
    return [looks[index].suggestion for index in _choose(errors, thumbnails, known, count)]


def has_labels_beside(photo: Path) -> bool:
    if not photo.name:
        return False
    pts = (photo.with_name(photo.stem + tail) for tail in (".pts", "_1.pts"))
    return any(map(os.path.isfile, pts)) or is_labelme(photo.with_suffix(".json"))


def _labelled_looks(
    samples: list[Sample], files: list[Path], workers: int | None
) -> tuple[set[bytes], list[np.ndarray]]:
    """The fingerprints of the images that are done, and the thumbnails of their objects."""
    sources = [*(sample.source for sample in samples), *files]

    def look(indices: list[int]) -> tuple[bytes, list[np.ndarray]] | InputError:
        try:
            grey = read_grey(sources[indices[0]])
        except InputError as error:
            return InputError(str(error))
        shapes = (samples[index].points for index in indices if index < len(samples))
        return fingerprint(grey), [_thumbnail(grey, s) for s in shapes if not np.isnan(s).all()]

    prints, thumbnails, failures = set(), [], []
    for outcome in map_on_threads(look, by_image(sources), workers):
        if isinstance(outcome, InputError):
            failures.append(outcome)
        else:
            prints.add(outcome[0])
            thumbnails += outcome[1]
    if failures:
        message = (
            "%d labelled images cannot be read, so copies of them may be suggested. The first: %s"
        )
        log.warning(message, len(failures), failures[0])
    return prints, thumbnails


def _look(model: "Model", photo: Path) -> _Look | InputError:
    try:
        grey = read_grey(photo)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds the file
    shapes = model.find(grey)
    worst = max(shapes, key=_expected_error, default=None)
    suggestion = Suggestion(photo, shapes, _expected_error(worst) if worst else np.nan)
    return _Look(suggestion, fingerprint(grey), _thumbnail(grey, worst.points if worst else None))


def _expected_error(shape: Shape) -> float:
    return float(100 * shape.errors.mean() / max(np.ptp(shape.points, axis=0).max(), 1))


def _thumbnail(grey: np.ndarray, points: np.ndarray | None) -> np.ndarray:
    """The square about the points, or else the whole image, as a vector of mean 0 and length 1."""
    picture = Image.fromarray(grey)
    if points is not None:
        box = bounds(points)
        half = max((box[2:] - box[:2]).max() / 2, 1)
        low = np.clip(centre(box) - half, 0, np.subtract(picture.size, 1))
        high = np.clip(centre(box) + half, low + 1, picture.size)
        picture = picture.crop((*low.astype(int).tolist(), *high.astype(int).tolist()))
    values = np.asarray(picture.resize((_THUMBNAIL, _THUMBNAIL), Image.Resampling.BOX)).ravel()
    centred = (values - values.mean()).astype(np.float32)
    # Blank images all get one vector, which is at right angles to any other.
    vector = centred if centred.any() else centred + 1
    return vector / np.linalg.norm(vector)


def _choose(
    errors: np.ndarray, thumbnails: np.ndarray, known: list[np.ndarray], count: int
) -> list[int]:
    """Take the image with the highest product of doubt and novelty, again and again.

    Doubt is the rank of the expected error, so that no failure is bad enough to be taken twice; an
    image with nothing found has the most. Novelty is the distance to the nearest object that is
    `known` or already taken, up to `_DIFFERENT`.
    """
    is_empty = np.isnan(errors)
    doubt = np.sort(errors).searchsorted(errors, "right")  # NaN sorts last
    novelty = np.full(len(errors), _DIFFERENT)

    def learn(others: list[np.ndarray]) -> None:
        cosines = (thumbnails @ np.transpose(others)).max(axis=1)
        np.minimum(novelty, np.sqrt(np.maximum(2 - 2 * cosines, 0)), out=novelty)

    for part in slices(len(known), _BATCH):
        learn(known[part])
    chosen: list[int] = []
    is_free = np.ones(len(errors), bool)
    while len(chosen) < min(count, len(errors)):
        has_enough_empty = is_empty[chosen].sum() >= _EMPTY_SHARE * count
        allowed = (
            is_free & ~is_empty if has_enough_empty and (is_free & ~is_empty).any() else is_free
        )
        chosen.append(int(np.where(allowed, doubt * novelty, -1).argmax()))
        is_free[chosen[-1]] = False
        learn([thumbnails[chosen[-1]]])
    return chosen
