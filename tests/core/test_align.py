import ctypes
import mmap
import multiprocessing
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from helpers import BOX, gap, numbers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

# Read off the photo: the eyes' centres, the nose's tip and the mouth's corners.
SPOTS = [(203, 101), (247, 104), (224, 127), (202, 140), (246, 142)]


def test_the_points_lie_on_the_face(bundled, photo):
    shape = bundled.align(photo, BOX)
    points = shape.points
    assert (points.shape, points.dtype, shape.errors.shape) == ((68, 2), np.float32, (68,))
    assert (
        gap(np.array([points[36:42].mean(0), points[42:48].mean(0), *points[[30, 48, 54]]]), SPOTS)
        < 3
    )
    assert shape.box == (*points.min(axis=0), *points.max(axis=0))
    assert shape.score > 0.8 > 0.1 > bundled.align(photo, (20, 300, 120, 400)).score
    assert 0.2 < shape.errors[36:48].mean() < shape.errors[:17].mean() < 8


FORMS = {
    "grey": lambda rgb: oracle.grey(rgb).astype(np.uint8),
    "one channel": lambda rgb: oracle.grey(rgb).astype(np.uint8)[..., None],
    "rgba": lambda rgb: np.dstack([rgb, rgb[..., 0]]),
    "reversed bgr": lambda rgb: rgb[..., ::-1].copy()[..., ::-1],
    "flipped": lambda rgb: rgb[::-1, ::-1].copy()[::-1, ::-1],
    "fortran": np.asfortranarray,
    "every second": lambda rgb: rgb.repeat(2, axis=1)[:, ::2],
    "16 bits": lambda rgb: rgb.astype(np.uint16) * 257,
    "big-endian": lambda rgb: (rgb.astype(np.uint16) * 257).astype(">u2"),
    "unit floats": lambda rgb: rgb / 255,
    "byte floats": lambda rgb: rgb.astype(np.float32),
    "integers": lambda rgb: rgb.astype(int),
    "pil": Image.fromarray,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("zoom", [1, 3])  # of a large face, only some rows are read
def test_every_form_of_an_image_gives_the_same_fit(bundled, photo, form, zoom):
    photo, box = photo[:230, :330].repeat(zoom, axis=0).repeat(zoom, axis=1), np.multiply(BOX, zoom)
    image = FORMS[form](photo)
    assert gap(bundled.align(image, box), bundled.align(photo, box)) < 0.01
    assert gap(bundled.find(image)[0], bundled.find(photo)[0]) < 0.01


def test_a_failed_fit_is_tried_again_from_beside_its_box(face68, photo, face):
    boxes = BOX + np.random.default_rng(0).uniform(-42, 42, (200, 2))[:, [0, 1, 0, 1]]
    plain = replace(face68, detector=None).align_many([photo] * 200, boxes)
    shapes = face68.align_many([photo] * 200, boxes)
    failed, still = (sum(gap(each, face) > 5 for each in fits) for fits in (plain, shapes))
    assert still < 0.7 * failed
    for shape, box in zip(shapes, boxes, strict=True):
        assert np.array_equal(numbers(shape), numbers(face68.align(photo, box)))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_large_image_is_not_copied(fast, dtype):
    image = np.zeros((4000, 6000, 3), dtype)[::-1, :, ::-1]
    fast.align(image, BOX)
    tracemalloc.start()
    fast.align(image, (1000, 1000, 3000, 3000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_a_dlib_rectangle_or_points_can_start_a_fit(face68, photo, face):
    sides = dict(zip(("left", "top", "right", "bottom"), BOX, strict=True))
    rectangle = SimpleNamespace(**{name: lambda side=side: side for name, side in sides.items()})
    assert gap(face68.align(photo, rectangle), face68.align(photo, BOX)) == 0
    assert gap(face68.align(photo, start=face.points + 6), face) < 1.5


@pytest.mark.parametrize(
    "box",
    [
        (5, 5, 5, 9),
        (9, 5, 5, 9),
        (0, 0, np.nan, 9),
        (0, 0, np.inf, 9),
        (1, 2, 3),
        None,
        "abcd",
        "1234",
    ],
)
def test_bad_boxes(fast, photo, box):
    with pytest.raises(ValueError, match="box"):
        fast.align(photo, box)
    with pytest.raises(ValueError, match=r"item 1: .*box"):
        fast.align_many([photo, photo], [BOX, box])


@pytest.mark.parametrize(
    "image",
    [None, "photo.jpg", np.zeros((0, 5), "u1"), np.zeros(5, "u1"), np.zeros((3, 50, 50), "u1")],
)
def test_bad_images(fast, image):
    with pytest.raises(ValueError, match="image"):
        fast.align(image, BOX)


def fenced(size):
    """Bytes that start, and bytes that end, at a page that cannot be read."""
    page = mmap.PAGESIZE
    inner = -(-size // page) * page
    block = np.frombuffer(mmap.mmap(-1, inner + 2 * page), np.uint8)
    block[:] = np.random.default_rng(0).integers(256, size=len(block))
    for start in (0, page + inner):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(block.ctypes.data + start), page, 0) == 0
    return block[page : page + size], block[page + inner - size : page + inner]


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@given(
    st.tuples(st.integers(1, 70), st.integers(1, 70), st.integers(1, 4)),
    st.tuples(*[st.sampled_from([1, -1])] * 3),
    st.tuples(*[st.floats(-100, 100) | st.floats(-4e8, 4e8)] * 2),
    st.tuples(*[st.floats(1e-3, 200) | st.floats(1e-3, 4e8)] * 2),
)
def test_no_box_reads_outside_the_image(fast, shape, steps, corner, sides):
    for block in fenced(int(np.prod(shape))):
        image = block.reshape(shape)[tuple(slice(None, None, step) for step in steps)]
        fitted = fast.align(image, (*corner, *np.add(corner, sides)))
        assert np.isfinite(numbers(fitted)).all() and 0 <= fitted.score <= 1
        assert all(0 <= each.score <= 1 for each in fast.find(image, min_size=10))


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("shape", [(3,), (300, 1, 3), (300, 3)])
def test_a_repeated_colour_is_read_within_its_bytes(fast, shape):
    for block in fenced(int(np.prod(shape))):
        image = np.broadcast_to(block.reshape(shape), (300, 300, 3))
        for box in ((100, 100, 200, 200), (200, 200, 320, 320)):
            repeated, copied = fast.align(image, box), fast.align(image.copy(), box)
            assert np.array_equal(numbers(repeated), numbers(copied))


def test_many_fits_equal_single_ones_on_any_number_of_threads(fast, photo):
    boxes = BOX + np.random.default_rng(0).uniform(-9, 9, (150, 4))
    single = np.array([fast.align(photo, box).points for box in boxes])
    for threads in (1, 2, 5):
        assert np.array_equal(fast.align_many([photo] * 150, boxes, threads=threads).points, single)
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(lambda b: fast.align(photo, b).points, boxes)), single)
    assert fast.align_many([], []).points.shape == (0, 68, 2)


def fit_twice(model, photo):
    return model.align_many([photo] * 40, [BOX] * 40).points[-1]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_pickled_model_works_after_a_fork(fast, photo):
    before = fit_twice(fast, photo)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(fit_twice, (fast, photo)).get(60), before)
    shape = fast.align(photo, BOX)
    assert gap(pickle.loads(pickle.dumps(shape)), shape) == 0
