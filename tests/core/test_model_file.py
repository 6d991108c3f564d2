import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import BOX, numbers, opened, random_network
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

import lbf
from lbf.model.loading import locate
from lbf.parameters import file
from lbf.parameters.detector import NetworkDetector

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
        ({"detector": {"kind": "trees", "scale": 0, "min_size": 40}}, "scale"),
    ],
)
def test_forged_facts(path, change, cause):
    facts, arrays = file.pack(opened("format1-face")[0])
    forge(path, facts | change, arrays)
    with pytest.raises(ValueError, match=rf"mine\.lbf: .*{cause}"):
        lbf.load(path)


JUNK = (np.nan, np.inf, 1e300, 10**400, "x", None, [1])
COVER = {"pieces": [[1, 2]], "margin": 0.1, "share": 0.1, "darkest": 0, "brightest": 60}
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
        *({"covers": [COVER | {name: junk}]} for name in COVER for junk in (np.nan, -1, "x")),
    ],
    ids=lambda change: str(change)[:70],
)
def test_a_forged_layout_is_refused(fast, path, change):
    facts, arrays = file.pack(fast)
    forge(path, facts | {"layout": facts["layout"] | change}, arrays)
    with pytest.raises(lbf.InputError, match=r"mine\.lbf: damaged"):
        lbf.load(path)


@pytest.mark.parametrize("junk", [*JUNK, -2], ids=lambda junk: str(junk)[:9])
def test_a_forged_handicap_is_refused(fast, path, junk):
    facts, arrays = file.pack(fast)
    facts["views"][0]["handicap"] = junk
    forge(path, facts, arrays)
    with pytest.raises(lbf.InputError, match=r"mine\.lbf: damaged"):
        lbf.load(path)


@pytest.mark.parametrize("start", [(1, 2, 0), (1, 1, 2), (0, 1, -66), (0, 1, 68), (0, 1)])
def test_a_mirrored_view_needs_a_map_of_pairs(start):
    model, _ = opened("format1-face")
    views = (replace(model.views[0], mirrored=True),)
    with pytest.raises(ValueError, match="mirror map"):
        lbf.Model(views, replace(model.layout, mirror=(*start, *range(3, 68))))


def test_saving_keeps_the_fingerprint(leaf_model, path):
    leaf_model.save(path)
    assert lbf.load(path).fingerprint == leaf_model.fingerprint


@given(st.data())
def test_forged_networks_are_refused_or_harmless(path, data):
    model, image = opened("format1-face")
    rng, draw = np.random.default_rng(0), lambda *choices: data.draw(st.sampled_from(choices))
    proposer = random_network(rng, [(4, 2, 16), (3, 2, 16), (3, 1, 16)], 12)
    verifier = random_network(rng, [(4, 4, 16), (4, 1, 16)], 12)
    facts, arrays = file.pack(replace(model, detector=NetworkDetector(proposer, verifier, 40)))
    name, layer = draw("proposer", "verifier"), draw(0, 1)
    described, old = facts["detector"][name], arrays[f"{name}.layer{layer}"]
    if draw(False, True, True):
        huge = np.sign(old) * np.float32(3e38)  # the outputs are then infinite, or NaN
        changed = draw(
            huge, abs(huge), 0 * old, 1e4 * old, np.nan * old, old[:-1], old[:, :8], old[0]
        )
        arrays[f"{name}.layer{layer}"] = changed.copy()
    else:
        owner, key = draw(
            *((described["layers"][layer], key) for key in ("size", "stride")), (described, "scale")
        )
        owner[key] = draw(*JUNK, -1, 0, 1, 2.0, 3, 4, 200)
    forge(path, facts, arrays)
    try:
        forged = lbf.load(path)
    except lbf.InputError as error:
        assert "mine.lbf: damaged" in str(error)
        return
    with np.errstate(all="ignore"):
        tracker = lbf.Tracker(forged)
        shapes = [*forged.find(image), *forged.find(image, limit=1), *tracker.update(image)]
        shapes += tracker.update(image[::-1])
    assert all(np.isfinite(numbers(shape)).all() and 0 <= shape.score <= 1 for shape in shapes)


def test_an_unknown_name_lists_the_bundled_models():
    with pytest.raises(ValueError, match=r"face86: .*face68-fast"):
        lbf.load("face86")
