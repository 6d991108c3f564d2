import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import BOX, numbers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

import lbf
from lbf.model.loading import locate
from lbf.parameters import file

PHASE = {"width": 32, "height": 32, "scale": 24, "taps": 1, "stages": 1}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "mine.lbf"


def forge(path, facts, arrays):
    """Write a file whose checksum is right, whatever it holds."""
    text = json.dumps(facts | {"checksum": file.checksum(facts, arrays)})
    save_file(arrays, path, {"lbf": text})


def test_a_saved_model_is_whole(bundled, photo, path):
    bundled.save(path)
    again = lbf.load(path)
    assert (again.layout, again.training) == (bundled.layout, bundled.training)
    assert "research" in again.terms
    assert np.array_equal(numbers(again.find(photo)[0]), numbers(bundled.find(photo)[0]))


def test_a_failed_save_keeps_the_old_file(fast, path, monkeypatch):
    fast.save(path)
    before = path.read_bytes()

    def fill_disk(self, data):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    with pytest.raises(OSError, match="No space"):
        replace(fast, terms="other").save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@given(st.floats(0, 0.9999), st.booleans())
def test_a_cut_or_changed_file_is_refused(path, place, cut):
    data = bytearray(locate("face68-fast").read_bytes())
    start = 0 if cut else 8 + int.from_bytes(data[:8], "little")
    index = start + int(place * (len(data) - start))
    data[index] ^= 0x10
    path.write_bytes(data[:index] if cut else data)
    with pytest.raises(ValueError, match=r"mine\.lbf: damaged"):
        lbf.load(path)


@given(st.data())
def test_forged_arrays_are_refused_or_harmless(fast, photo, path, data):
    facts, arrays = file.pack(fast)
    name = data.draw(st.sampled_from(sorted(arrays)))
    old, rng = arrays[name], np.random.default_rng(zlib.crc32(name.encode()))
    noise = rng.integers(256, size=old.nbytes, dtype=np.uint8).view(old.dtype).reshape(old.shape)
    huge = np.full_like(old, 3e38 if old.dtype.kind == "f" else np.iinfo(old.dtype).max)
    choices = [noise, huge, 0 * old, old[:-1].copy(), old[..., :-1].copy(), old.astype(float)]
    forge(path, facts, arrays | {name: choices[data.draw(st.integers(0, 5))]})
    try:
        model = lbf.load(path)
    except ValueError as error:
        assert "mine.lbf: damaged" in str(error)
    else:
        assert model.align(photo, BOX).points.shape == (68, 2)
        assert all(len(shape.points) == 68 for shape in model.find(photo[:200, 150:300]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": file.FORMAT + 1}, "upgrade lbf"),
        ({"views": [{"phases": [PHASE | {"width": 40}]}]}, "bad size"),
        ({"views": [{"phases": [PHASE | {"stages": 99}]}]}, "lacks"),
        ({"layout": {"names": ["a"], "mirror": [3], "eyes": None, "outlines": []}}, "landmark"),
        ({"detector": {"scale": 0, "min_size": 40}}, "scale"),
    ],
)
def test_forged_facts(fast, path, change, cause):
    facts, arrays = file.pack(fast)
    forge(path, facts | change, arrays)
    with pytest.raises(ValueError, match=rf"mine\.lbf: .*{cause}"):
        lbf.load(path)


JUNK = (np.nan, np.inf, 1e300, 10**400, "x", None, [1])
OTHERS = {"share": 0.5, "headroom": 0.19, "min_size": 36}


@pytest.mark.parametrize(
    "change",
    [
        {"names": 68},
        {"names": ["a"] * 69},
        {"mirror": [0] * 67},
        {"mirror": [*range(67), 68]},
        {"mirror": [*range(67), -1]},
        {"eyes": [[36]]},
        {"eyes": [[36], []]},
        {"eyes": [[36], [42.5]]},
        {"outlines": [[0, "1"]]},
        {"outlines": [3]},
        {"mean_3d": [[0, 0, 0]] * 67},
        {"mean_3d": [[0, 0]] * 68},
        *({"mean_3d": [[0, 0.1, junk], *[[0.1, 0, 0]] * 67]} for junk in JUNK),
        {"mean_3d": [[0, 0, 0]] * 68},
        {"other_detectors": [1, 2, 3]},
        {"other_detectors": {"share": 0.5}},
        {"other_detectors": OTHERS | {"colour": 1}},
        *({"other_detectors": OTHERS | {name: junk}} for name in OTHERS for junk in (*JUNK, -1)),
    ],
    ids=lambda change: str(change)[:70],
)
def test_a_forged_layout_is_refused(fast, path, change):
    facts, arrays = file.pack(fast)
    forge(path, facts | {"layout": facts["layout"] | change}, arrays)
    with pytest.raises(lbf.InputError, match=r"mine\.lbf: damaged"):
        lbf.load(path)


def test_an_unknown_name_lists_the_bundled_models():
    with pytest.raises(ValueError, match=r"face86: .*face68-fast"):
        lbf.load("face86")
