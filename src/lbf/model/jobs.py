"""Telling the kernels where an image's pixels are, without copying them."""

from typing import Any

import numpy as np

from lbf.arrays import as_image, levels
from lbf.geometry.boxes import as_box
from lbf.kernels.pixels import BLACK, GAIN, JOB_SIZE, KIND, KINDS, describe

_BYTES = KINDS[0]
_ANY_BOX = (0.0, 0.0, 1.0, 1.0)


def fill_job(jobs: np.ndarray, row: int, image: Any, box: Any = _ANY_BOX) -> np.ndarray:
    """Check and describe an image and a box. Keep the returned array for as long as the job."""
    try:  # the usual case, in a third of a microsecond
        if image.dtype is _BYTES and type(image) is np.ndarray and 1 < image.ndim < 4:
            left, top, right, bottom = box  # with a plus, a text of four digits fails here
            if describe(jobs, row, image, float(+left), float(top), float(right), float(bottom)):
                return image
    except (AttributeError, TypeError, ValueError, OverflowError):
        pass  # the checks below name the cause
    image = as_image(image)
    describe(jobs, row, image, *as_box(box))
    if image.dtype != _BYTES:
        jobs[row, KIND] = KINDS.index(image.dtype)
        jobs[row].view(np.float64)[[BLACK, GAIN]] = levels(image)
    return image


def new_jobs(count: int) -> np.ndarray:
    return np.empty((count, JOB_SIZE), np.int64)
