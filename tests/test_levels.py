"""The one rule for grey levels."""

import tracemalloc

import numpy as np
import pytest
from helpers import gap
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

import lbf
from lbf.arrays import as_image, levels, to_bytes


def bits(photo, depth):
    """As a camera of that depth would give it, with all the low bits in use."""
    fractions = np.random.default_rng(0).random(photo.shape)
    return ((photo + fractions) * 2 ** (depth - 8)).astype(np.uint16)


def spoil(image, value):
    """Lone pixels, a cluster, a row and a column, which include the first pixel."""
    image = image.copy()
    rng = np.random.default_rng(0)
    image[rng.integers(len(image), size=50), rng.integers(image.shape[1], size=50)] = value
    image[:4, :4] = image[260] = image[:, 390] = value
    return image


WIDENED = {
    "times 257": lambda x: x.astype(np.uint16) * 257,
    "0..1": lambda x: x / 255,
    "0..1, single": lambda x: x.astype(np.float32) / 255,
    "0..255": lambda x: x.astype(np.float32),
    "integers": lambda x: x.astype(int),
}
FORMS = {
    "10 bits": lambda x: bits(x, 10),
    "12 bits": lambda x: bits(x, 12),
    "14 bits": lambda x: bits(x, 14),
    "hot pixels": lambda x: spoil(bits(x, 12), 65535),
    "an offset": lambda x: bits(x, 10) + 1000,
    "an offset and dead pixels": lambda x: spoil(bits(x, 12) + 30000, 0),
    "signed": lambda x: bits(x, 12).astype(np.int16) - 1024,
    "0..1 with a 3": lambda x: spoil(x / 255, 3),
    "NaN": lambda x: spoil(x / 255, np.nan),
    "infinity": lambda x: spoil(x / 255, np.inf),
    "12 bits over 65535": lambda x: bits(x, 12) / 65535,
    "-1..1": lambda x: x.astype(np.float32) / 127.5 - 1,
    "tiny": lambda x: x * 1e-9,
    "z-scores": lambda x: (x - x.mean()) / x.std(),
    "imagenet": lambda x: (x / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_face_crop_and_drawing(face68, photo, face, form):
    image = FORMS[form](photo)
    (found,) = face68.find(image)
    assert gap(found, face) < 1
    allowed = 12 if form == "imagenet" else 2  # its channels have black levels of their own
    drawn = np.asarray(lbf.draw(image, [])).astype(int)
    assert np.abs(drawn - photo).mean() < allowed
    assert np.abs(face68.crop(image, face).astype(int) - face68.crop(photo, face)).mean() < allowed


@pytest.mark.parametrize("form", ["hot pixels", "an offset", "NaN", "z-scores"])
def test_a_file_has_the_levels_of_its_array(tmp_path, photo, form):
    grey = np.asarray(Image.fromarray(photo).convert("L"))
    image = as_image(FORMS[form](grey))
    Image.fromarray(image).save(tmp_path / "a.tif")
    np.testing.assert_allclose(lbf.read_image(tmp_path / "a.tif"), to_bytes(image), atol=1)
    assert np.abs(to_bytes(image).astype(int) - grey).mean() < 2


@pytest.mark.parametrize("form", WIDENED)
@given(st.integers(2, 255), st.floats(0, 0.9), st.integers(2, 90), st.integers(2, 90))
def test_widened_bytes_come_back_however_dark_dull_or_small(form, white, haze, height, width):
    picture = np.linspace(haze * white, white, height * width).reshape(height, width)
    picture = np.maximum(picture.astype(np.uint8), 2)  # 0s and 1s alone are black and white
    np.testing.assert_array_equal(to_bytes(as_image(WIDENED[form](picture))), picture)


@pytest.mark.parametrize("noise", [0, 8])
@given(st.integers(0, 1950), st.integers(0, 2950))
def test_a_small_object_on_a_large_dark_field_keeps_its_contrast(photo, noise, top, left):
    tile = np.random.default_rng(0).normal(100, noise, (500, 500)).astype(np.uint16)
    image, face = np.tile(tile, (4, 6)), photo[50:200:3, 150:300:3, 1]
    place = np.s_[top : top + 50, left : left + 50]
    image[place] = bits(face, 12) + 100
    image[0, 0] = 65535
    seen = to_bytes(image, place)
    assert seen.std() > 0.8 * face.std()
    assert (seen == 255).mean() < 0.2


def test_thin_lines_on_a_flat_field_are_seen():
    image = np.full((100, 100), 501, np.uint16)
    image[:, 30] = 703
    assert np.unique(to_bytes(image)).tolist() == [0, 255]


@pytest.mark.filterwarnings("error")
@given(
    arrays(
        st.sampled_from([np.uint16, np.int64, np.float16, np.float32, np.float64, bool]),
        array_shapes(min_dims=2, max_dims=2, max_side=20),
    )
)
def test_any_values_give_finite_levels_that_keep_their_order(values):
    image = as_image(values)
    black, gain = levels(image)
    assert np.isfinite(black)
    assert 0 < gain < np.inf
    known = ~np.isnan(image)
    assert (np.diff(to_bytes(image)[known][np.argsort(image[known])].astype(int)) >= 0).all()


def test_bytes_are_left_alone():
    image = np.arange(12, dtype=np.uint8).reshape(3, 4)
    assert levels(image) == (0, 1)
    assert np.shares_memory(to_bytes(image), image)


def test_converting_needs_little_more_memory_than_its_result():
    image = np.zeros((3000, 4000), np.uint16)
    tracemalloc.start()
    to_bytes(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * image.size
