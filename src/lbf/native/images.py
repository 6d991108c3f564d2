"""Telling the kernels where images' pixels are, without copying them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lbf.arrays import PIXEL_TYPES, as_image, levels
from lbf.compiler.loading import native
from lbf.errors import InputError
from lbf.geometry.boxes import as_box
from lbf.kernels.records import IMAGE

_BYTES = np.dtype(np.uint8)
NO_BOX = (0.0, 0.0, 1.0, 1.0)


class ImageRefs:
    """References to N images, each with a box that a fit can start in.

    The `records` hold addresses, so the references own the arrays that those point into, and so
    does every selection of them. Where a kernel takes one image for each item, one serves for all.
    """

    __slots__ = ("_owned", "records")

    def __init__(self, records: np.ndarray, owned: object) -> None:
        self.records = records
        self._owned = owned

    @staticmethod
    def of(image: Any, box: Any = NO_BOX) -> "ImageRefs":
        """One image, in any form that users can give. It and the box are checked."""
        records = np.empty(1, IMAGE)
        return ImageRefs(records, describe(records, 0, native.address_of(records), image, box))

    @staticmethod
    def of_many(
        images: Sequence[Any], boxes: Sequence[Any] | None = None, first_number: int = 0
    ) -> "ImageRefs":
        """As `of` for each image. Errors count the items from `first_number`."""
        records, owned = np.empty(len(images), IMAGE), []
        first = native.address_of(records)
        for i, image in enumerate(images):
            box = NO_BOX if boxes is None else boxes[i]
            try:
                owned.append(describe(records, i, first + i * IMAGE.itemsize, image, box))
            except InputError as error:
                raise InputError(f"item {first_number + i}: {error}") from None
        return ImageRefs(records, owned)

    @staticmethod
    def of_stack(images: np.ndarray) -> "ImageRefs":
        """Each image of a uint8 array (N, H, W), with N at least 1."""
        records = ImageRefs.of(images[0]).records.repeat(len(images))
        records["address"] += np.arange(len(images)) * images.strides[0]
        return ImageRefs(records, images)

    @staticmethod
    def concatenate(parts: Sequence["ImageRefs"]) -> "ImageRefs":
        return ImageRefs(np.concatenate([part.records for part in parts]), tuple(parts))

    @property
    def sides(self) -> tuple[int, int]:
        """The width and the height of the first image."""
        first = self.records[0]
        return int(first["width"]), int(first["height"])

    @property
    def widths(self) -> np.ndarray:
        return self.records["width"]

    @property
    def box(self) -> np.ndarray:
        """(4,) the box on the first image."""
        first = self.records[0]
        return np.array([first[side] for side in ("left", "top", "right", "bottom")])

    def mirrored(self) -> "ImageRefs":
        """The same pixels, read from right to left. The boxes do not follow."""
        records = self.records.copy()
        records["address"] += (records["width"] - 1) * records["pixel_stride"]
        records["pixel_stride"] *= -1
        return ImageRefs(records, self._owned)

    def cut_to(self, boxes: np.ndarray) -> tuple["ImageRefs", np.ndarray]:
        """The parts of the images within `boxes` (N, 4), and their first pixels as complex."""
        records = self.records.copy()
        last = np.column_stack([records["width"], records["height"]]) - 1
        first = boxes[:, :2].clip(0, last).astype(int)
        records["width"], records["height"] = (
            boxes[:, 2:].clip(first, last).astype(int) - first + 1
        ).T
        left, top = first.T
        records["address"] += left * records["pixel_stride"] + top * records["row_stride"]
        return ImageRefs(records, self._owned), left + 1j * top

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which of the complex `points` lie in the first image."""
        (width, height), x, y = self.sides, points.real, points.imag
        return (x >= 0) & (y >= 0) & (x < width) & (y < height)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, chosen: slice | np.ndarray) -> "ImageRefs":
        return ImageRefs(np.ascontiguousarray(self.records[chosen]), self._owned)


def describe(records: np.ndarray, index: int, address: int, image: Any, box: Any) -> np.ndarray:
    """Fill one of `records`, which is at `address`, and return the array that it points into."""
    try:  # the usual case, in a third of a microsecond
        if image.dtype is _BYTES and type(image) is np.ndarray:
            left, top, right, bottom = box
            if native.describe_image(address, image, left, top, right, bottom):
                return image
    except (AttributeError, TypeError, ValueError, OverflowError):
        pass  # the checks below name the cause
    pixels = as_image(image, grey=True)
    native.describe_image(address, pixels, *as_box(box))
    if pixels.dtype != _BYTES:
        record = records[index]
        record["pixel_type"] = PIXEL_TYPES.index(pixels.dtype)
        record["black"], record["gain"] = levels(pixels)
    return pixels
