import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from lbf.errors import InputError
from lbf.formats.images import from_pil, image_size, read_image
from lbf.formats.listing import list_images

RAMP = np.linspace(0, 255, 24 * 32).round().astype(np.uint8).reshape(24, 32)
COLOUR = np.dstack([RAMP, RAMP[::-1], RAMP // 2])


def png_header(path, width, height):
    Image.new("L", (1, 1)).save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, suffix, orientation):
    image = Image.fromarray(RAMP)
    image.getexif()[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    image.save(path, exif=image.getexif(), lossless=True)
    upright = ImageOps.exif_transpose(image)
    np.testing.assert_allclose(read_image(path, grey=True), np.asarray(upright), atol=4)
    assert image_size(path) == upright.size


@pytest.mark.parametrize(
    ("values", "suffix"),
    [
        (RAMP, "png"),
        (RAMP.astype(np.uint16) * 257, "png"),
        (RAMP.astype(np.uint16) * 16, "png"),
        ((RAMP.astype(np.uint16) * 4).astype(">u2"), "tif"),
        (RAMP.astype(np.int32) * 100_000, "tif"),
        (RAMP.astype(np.int32) * 8 - 1000, "tif"),
        (RAMP.astype(np.float32) / 255, "tif"),
        (RAMP.astype(np.float32) / 200, "tif"),
        (np.where(RAMP == 0, np.nan, RAMP).astype(np.float32), "tif"),
    ],
)
def test_deep_grey_keeps_its_contrast(tmp_path, values, suffix):
    Image.fromarray(values).save(tmp_path / f"a.{suffix}")
    image = read_image(tmp_path / f"a.{suffix}")
    assert image.dtype == np.uint8
    np.testing.assert_allclose(image, RAMP, atol=1)


@pytest.mark.parametrize(
    ("mode", "suffix", "error"),
    [("RGB", "png", 0), ("RGBA", "png", 0), ("CMYK", "jpg", 3), ("P", "gif", 20)],
)
def test_colour_modes(tmp_path, mode, suffix, error):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(COLOUR).convert(mode).save(path)
    luma = np.asarray(Image.fromarray(COLOUR).convert("L"))
    assert np.abs(read_image(path).astype(int) - COLOUR).mean() <= error
    assert np.abs(read_image(path, grey=True).astype(int) - luma).mean() <= error


def test_transparency_is_white_and_grey_stays_grey():
    assert from_pil(Image.new("RGBA", (1, 1), (0, 0, 0, 0))).tolist() == [[[255, 255, 255]]]
    assert from_pil(Image.new("LA", (1, 1), (0, 128))).tolist() == [[127]]
    assert from_pil(Image.new("1", (1, 1), 1)).tolist() == [[255]]
    palette = Image.fromarray(RAMP).convert("P")
    np.testing.assert_array_equal(from_pil(palette), RAMP)
    palette.info["transparency"] = 0
    assert from_pil(palette)[0, 0] == 255


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "bmp"])
def test_a_cut_file_is_named(tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(InputError, match=f"cut.{suffix}"):
        read_image(path)


def test_size_limit_is_checked_from_the_header_in_silence(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        filters = list(warnings.filters)
        assert image_size(png_header(tmp_path / "phone.png", 12000, 9000)) == (12000, 9000)
        for side in (13300, 100_000):
            with pytest.raises(InputError, match=r"huge\.png.*175 megapixels"):
                read_image(png_header(tmp_path / "huge.png", side, side))
        assert warnings.filters == filters


def test_listing_is_sorted_and_skips_hidden_files(tmp_path):
    for name in ["b.JPG", "a/c.png", "a/._c.png", ".cache/d.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert list(list_images(tmp_path)) == [tmp_path / "a/c.png", tmp_path / "b.JPG"]
