"""How much a video's picture has changed, judged by a few hundred pixels."""

import numpy as np
from numpy import int32, int64, uint8

from lbf.kernels.frames import frame_of
from lbf.kernels.jit import tiny_kernel
from lbf.kernels.pixels import sample_patch
from lbf.kernels.simd import pointer, stack

MOST_PIXELS = 512


@tiny_kernel
def renew_thumbnail(images: np.ndarray, step: float, thumbnail: np.ndarray) -> float:
    """Refill `thumbnail` (H, W) uint8 from every `step`-th pixel about the first image's centre.

    W is a multiple of 16, and there are at most MOST_PIXELS. Returns the mean change, as a share of
    the mean level, so that it is the same in any light.
    """
    (height, width), image = thumbnail.shape, images[0]
    corner = complex(image.width - step * (width - 1), image.height - step * (height - 1)) / 2
    old, new = pointer(thumbnail), stack(uint8, MOST_PIXELS)
    sample_patch(
        image, frame_of(complex(step), corner), 1.0, width, height, int64(1), int64(1), new
    )
    change, level = int64(0), int64(thumbnail.size)
    for i in range(thumbnail.size):
        change += abs(int32(new[i]) - int32(old[i]))
        level += (int32(new[i]) + int32(old[i])) // 2
        old[i] = new[i]
    return float(change / level)
