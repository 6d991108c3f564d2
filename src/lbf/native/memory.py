"""Arrays as kernels want them: padded to whole vectors, and aligned to cache lines."""

import mmap
from math import prod

import numpy as np

from lbf.kernels.constants import CACHE_LINE, LANES
from lbf.kernels.records import whole_lines

_HUGE_PAGE = 1 << 21  # bytes


def pad(array: np.ndarray, multiple: int = LANES, spare: int = 0) -> np.ndarray:
    """A copy whose last axis is filled up with zeros to a multiple, and then by `spare` more."""
    size = array.shape[-1]
    result = np.zeros((*array.shape[:-1], size + -size % multiple + spare), array.dtype)
    result[..., :size] = array
    return result


def aligned_bytes(size: int, clear: bool = True) -> np.ndarray:
    """Bytes that start on a cache line."""
    block = (np.zeros if clear else np.empty)(size + CACHE_LINE, np.uint8)
    return block[-block.ctypes.data % CACHE_LINE :][:size]


def sparse_bytes(size: int) -> mmap.mmap:
    """Memory of which little may be used. NumPy's would get huge pages, which are slow to clear."""
    return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)  # so that a forked child has its own


def aligned_floats(shape: tuple[int, ...], clear: bool = True) -> np.ndarray:
    """A float32 array that starts on a cache line. Vectors that straddle two load more slowly."""
    return aligned_bytes(4 * prod(shape), clear).view(np.float32).reshape(shape)


class Block:
    """Arrays that are gathered to lie one after another, each from the start of a cache line."""

    def __init__(self) -> None:
        self._arrays: list[tuple[int, np.ndarray]] = []
        self.size = 0

    def place(self, array: np.ndarray) -> int:
        """Where the array will be. It can be changed until `join`."""
        start = self.size
        self._arrays.append((start, array))
        self.size += whole_lines(array.nbytes)
        return start

    def join(self, on_huge_pages: bool = False) -> np.ndarray:
        """NumPy asks Linux for huge pages from 4 MB on. They spare a fit many address lookups."""
        if on_huge_pages and self.size > _HUGE_PAGE // 2:
            pages = np.zeros((self.size // _HUGE_PAGE + 2) * _HUGE_PAGE, np.uint8)
            block = pages[-pages.ctypes.data % _HUGE_PAGE :][: self.size]
        else:
            block = aligned_bytes(self.size)
        for start, array in self._arrays:
            block[start : start + array.nbytes] = array.ravel().view(np.uint8)
        return block
