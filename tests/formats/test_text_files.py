"""Text as Windows saves it, and files that only look like annotations."""

import os
import tracemalloc

import numpy as np
import pytest
from annotated import CELLS, HEADER, P, dlib_image, labelme, tps, xml
from hypothesis import given, settings
from hypothesis import strategies as st

from lbf import InputError, read_dataset
from lbf.formats.parsing.text import MAX_BYTES, read_text

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
NAME = "aile_é.png"
TEXTS = {
    "a.tps": tps(NAME),
    "tps.txt": tps(NAME),
    "a.csv": f"{HEADER}\n{NAME},{CELLS}",
    "unicode.txt": f"{HEADER}\n{NAME},{CELLS}".replace(",", "\t"),
    "a.xml": xml("images", dlib_image(NAME, "0123")),
    "a.json": str(labelme(NAME, "0123")).replace("'", '"'),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("file", TEXTS)
def test_each_format_in_each_encoding(put, file, encoding):
    image = put(NAME)
    image.with_name(file).write_bytes(TEXTS[file].replace("\n", "\r\n").encode(encoding))
    (sample,) = read_dataset(image.with_name(file))
    assert sample.source == image
    np.testing.assert_array_equal(sample.points, P)


def test_a_letter_that_spans_the_end_of_the_head_leaves_the_titles_whole(put, monkeypatch):
    header = "image,é_x,é_y\n"
    monkeypatch.setattr("lbf.formats.parsing.text.HEAD_BYTES", len(header.encode()) + 1)
    assert read_dataset(put("a.csv", f"{header}é.png,1,2")).layout.names == ("é",)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("aZ1 ;éèüñçøåßœ", min_size=1, max_size=6), st.sampled_from(ENCODINGS))
def test_very_short_texts(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "short.txt"
    path.write_bytes(f"µ{text}".encode(encoding))
    assert read_text(path) == f"µ{text}"


@pytest.mark.parametrize("suffix", [".json", ".csv", ".xml", ".tps", ".txt"])
@pytest.mark.parametrize(
    ("start", "size", "message"),
    [(b"", 5 * 10**8, "not text"), (b'{"a": ', MAX_BYTES + 1, "limit of 1,000 MB")],
)
def test_vast_junk_is_refused_unread(tmp_path, suffix, start, size, message):
    path = tmp_path / f"junk{suffix}"
    path.write_bytes(start)
    os.truncate(path, size)
    assert refusal_bytes(path, message) < 3 * 10**7


@pytest.mark.parametrize("suffix", [".json", ".csv", ".xml"])
def test_text_of_another_kind_is_refused_from_its_start(tmp_path, suffix):
    path = tmp_path / f"junk{suffix}"
    path.write_bytes(b"some, other, words\n" * 2_000_000)
    assert refusal_bytes(path, "neither|no header") < 3 * 10**7


def refusal_bytes(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_dataset(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("written", ["r&d.png", "r&amp;d.png"])
def test_an_ampersand_in_xml_with_or_without_escaping(put, written):
    image = put("r&d.png")
    path = put("a.xml", xml("images", dlib_image(written, label="R&D")))
    assert read_dataset(path)[0].source == image
