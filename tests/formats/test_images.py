import base64
import io
import os
import struct
import subprocess
import sys
import warnings
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import EpsImagePlugin, Image, ImageOps, TiffImagePlugin

from lbf.arrays import as_image
from lbf.errors import InputError
from lbf.formats import images
from lbf.formats.images import image_size, read_image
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
    np.testing.assert_allclose(image, RAMP, atol=2)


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
    assert as_image(Image.new("RGBA", (1, 1), (0, 0, 0, 0))).tolist() == [[[255, 255, 255]]]
    assert as_image(Image.new("LA", (1, 1), (0, 128))).tolist() == [[127]]
    assert as_image(Image.new("1", (1, 1), 1)).tolist() == [[255]]
    palette = Image.fromarray(RAMP).convert("P")
    np.testing.assert_array_equal(as_image(palette), RAMP)
    palette.info["transparency"] = 0
    assert as_image(palette)[0, 0] == 255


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


def encoded(kind, picture=COLOUR, **options):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, kind, **options)
    return file.getvalue()


def heic(*pictures, **options):
    container, file = pillow_heif.HeifFile(), io.BytesIO()
    for picture in pictures:
        container.add_from_pillow(Image.fromarray(picture))
    container.save(file, quality=-1, chroma=444, **options)
    return file.getvalue()


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


class Stream(io.BytesIO):
    """As a response from the network."""

    def seekable(self):
        return False

    def seek(self, *_):
        raise io.UnsupportedOperation


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, io.BytesIO, Stream])
def test_an_upload_is_read_upright(wrap):
    data = encoded("PNG", exif=turned(6))
    np.testing.assert_array_equal(read_image(wrap(data)), np.rot90(COLOUR, -1))
    assert image_size(wrap(data)) == (24, 32)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "GIF", "WEBP", "HEIC"])
def test_an_open_file_is_read_from_its_start_and_stays_open(tmp_path, kind):
    (tmp_path / "a").write_bytes(heic(COLOUR) if kind == "HEIC" else encoded(kind))
    with (tmp_path / "a").open("rb") as file:
        assert image_size(file) == (32, 24)
        np.testing.assert_array_equal(read_image(file), read_image(tmp_path / "a"))
        assert not file.closed


def test_errors_name_the_cause_and_never_quote_the_data(monkeypatch):
    monkeypatch.setattr(images, "MAX_STREAM_BYTES", 2**20)
    for source, cause in [
        (b"private" * 999, "in memory: not an image"),
        (b"", "not an image"),
        (encoded("PNG")[:70], "damaged image"),
        (heic(COLOUR)[:-99], "damaged image"),
        (base64.b64encode(b"private" * 999).decode(), "a path of 9,324 characters"),
        (io.StringIO("private"), "binary mode"),
        (COLOUR, "not ndarray"),
        (Stream(bytes(2**21)), "limit of 1 MiB"),
    ]:
        with pytest.raises(InputError, match=cause) as caught:
            read_image(source)
        assert len(str(caught.value)) < 300
        assert "private" not in str(caught.value)


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "GIF", "PPM", "TGA"]), st.data())
def test_damage_gives_an_image_or_an_input_error(kind, data):
    damaged = bytearray(encoded(kind))
    damaged[data.draw(st.integers(0, 200))] ^= data.draw(st.integers(1, 255))
    try:
        assert read_image(damaged).dtype == np.uint8
    except InputError as error:
        assert str(error).startswith("the image in memory: ")


@pytest.mark.parametrize("suffix", [".jpe", ".tga", ".pcx", ".qoi", ".sgi", ".j2k", ".avif"])
def test_rarer_formats(tmp_path, suffix):
    Image.fromarray(COLOUR).save(tmp_path / f"a{suffix}")
    assert suffix in images.IMAGE_SUFFIXES
    assert np.abs(read_image(tmp_path / f"a{suffix}").astype(int) - COLOUR).mean() < 3


@pytest.mark.parametrize(("orientation", "quarters"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_heic_is_turned_once(orientation, quarters):
    data, upright = heic(COLOUR, exif=turned(orientation)), np.rot90(COLOUR, quarters)
    assert ".heic" in images.IMAGE_SUFFIXES
    np.testing.assert_allclose(read_image(data), upright, atol=3)
    assert image_size(data) == upright.shape[1::-1]


def test_a_jpeg_needs_no_other_decoder(photo_path):
    code = "import lbf, sys; lbf.read_image(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, photo_path], text=True).split()
    assert not {"av", "pillow_heif", "numba", "PIL.TgaImagePlugin"} & set(loaded)


def test_postscript_is_not_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(EpsImagePlugin, "Ghostscript", lambda *_: pytest.fail("Ghostscript ran"))
    (tmp_path / "a.jpg").write_bytes(encoded("EPS"))
    for read in read_image, image_size:
        with pytest.raises(InputError, match=r"a\.jpg: not an image"):
            read(tmp_path / "a.jpg")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a FIFO")
def test_only_regular_files_are_opened(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    for path in tmp_path / "a.jpg", tmp_path, os.devnull:
        with pytest.raises(InputError, match="folder, pipe or device"):
            read_image(path)


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG", "WEBP", "HEIC"])
def test_pages_that_were_not_read_get_a_word(tmp_path, caplog, kind):
    more = {"save_all": True, "append_images": [Image.fromarray(255 - RAMP)], "lossless": True}
    data = heic(RAMP, 255 - RAMP) if kind == "HEIC" else encoded(kind, RAMP, **more)
    (tmp_path / "pages").write_bytes(data)
    np.testing.assert_allclose(read_image(tmp_path / "pages", grey=True), RAMP, atol=2)
    ((logger, _, message),) = caplog.record_tuples
    assert logger == "lbf"
    assert "pages: it has more than one page" in message


def test_previews_are_not_pages(caplog):
    large, tiff = COLOUR.repeat(4, 0).repeat(4, 1), io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(tiff) as writer:
        for picture, subfile_type in (large, 0), (COLOUR, 1):
            Image.fromarray(picture).save(writer, "TIFF", tiffinfo={254: subfile_type})
            writer.newFrame()
    mpo = encoded("MPO", large, save_all=True, append_images=[Image.fromarray(COLOUR)])
    for data in tiff, mpo, heic(large, thumbnails=[64]), encoded("GIF", large):
        assert read_image(data).shape == large.shape
    assert not caplog.records


def deep_png(values):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width, channels = values.shape
    header = struct.pack(">IIBBxxx", width, height, 16, {2: 4, 3: 2, 4: 6}[channels])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [b"IHDR" + header, b"IDAT" + rows, b"IEND"]))


def deep_ppm(values):
    return b"P6 %d %d 65535\n" % values.shape[1::-1] + values.astype(">u2").tobytes()


def deep_tiff(values, orientation=1, **options):
    file = io.BytesIO()
    if options.get("planarconfig") == "separate":
        values = np.moveaxis(values, 2, 0)
    tags = [(0x0112, "H", 1, orientation)]
    tifffile.imwrite(file, values, photometric="rgb", extratags=tags, **options)
    return file.getvalue()


@pytest.mark.parametrize("write", [deep_png, deep_ppm, deep_tiff])
@pytest.mark.parametrize("factor", [4, 16, 64, 257])
def test_deep_colour_keeps_all_its_levels(write, factor):
    data = write(COLOUR.astype(np.uint16) * factor)
    np.testing.assert_array_equal(read_image(data), COLOUR)
    np.testing.assert_array_equal(read_image(data, grey=True), images.read_grey(COLOUR))
    with pytest.raises(InputError, match="in memory"):
        read_image(data[: len(data) // 2])


def test_deep_colour_is_put_on_white():
    values = COLOUR.astype(np.uint16) * 16
    alpha = np.full(RAMP.shape, 65535)
    alpha[0] = 0
    for colours, expected in (values, COLOUR), (values[..., 0], RAMP[..., None].repeat(3, 2)):
        image = read_image(deep_png(np.dstack([colours, alpha])))
        assert (image[0] == 255).all()
        np.testing.assert_array_equal(image[1:], expected[1:])


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    "layout",
    [{}, {"byteorder": ">"}, {"tile": (16, 16)}, {"bigtiff": True}, {"planarconfig": "separate"}],
    ids=str,
)
def test_every_layout_of_a_deep_tiff_is_read_upright(layout, compression):
    data = deep_tiff(COLOUR.astype(np.uint16) * 4, 6, compression=compression, **layout)
    np.testing.assert_array_equal(read_image(data), np.rot90(COLOUR, -1))


def test_deep_colour_in_tiled_planes_is_refused():
    with pytest.raises(InputError, match="tiles and separate planes"):
        read_image(deep_tiff(COLOUR.astype(np.uint16), tile=(16, 16), planarconfig="separate"))
