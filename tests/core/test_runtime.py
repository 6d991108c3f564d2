"""The compiled runtime against the NumPy reference, and within its memory."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import BOX, gap, opened
from PIL import Image
from reference.model import Model as Reference
from reference.tracker import Tracker as ReferenceTracker

import lbf
from lbf.compiler.loading import native
from lbf.geometry.known_layouts import known_layout
from lbf.native import binding
from lbf.parameters.cascade import Cascade
from lbf.parameters.part import Transfer


def with_transfer(model):
    """`model` with a few landmarks of its own, which lie between its first ones."""
    weights = np.random.default_rng(0).dirichlet([0.05] * len(model.layout), 19).astype(np.float32)
    mean = weights @ model.views[0].cascade.mean
    transfer = Transfer(model.layout, weights, Cascade(mean, mean))
    return replace(model, layout=lbf.Layout.numbered(19), transfer=transfer)


def with_two_hands(model):
    """Either hand fits a face, so which wins is left open."""
    views = (replace(model.views[0], mirrored=True),)
    return replace(model, views=views, layout=replace(model.layout, mirror=None))


@pytest.fixture(scope="module", params=["face68", "fast", "trees", "hands", "any way", "transfer"])
def case(request, face68, fast, photo):
    """A model of each kind, and a grey picture in which it finds one object."""
    if request.param in ("trees", "hands"):
        model, picture = opened("format1-face")
        model = with_two_hands(model) if request.param == "hands" else model
    else:
        kinds = {"any way": replace(fast, any_rotation=True), "transfer": with_transfer(fast)}
        model, picture = (
            (kinds | {"face68": face68, "fast": fast})[request.param],
            photo[:260, 90:370],
        )
    return model, np.asarray(Image.fromarray(picture).convert("L"))


def crowd(picture):
    """Copies of a picture at three sizes, one of them turned."""
    image, (height, width) = Image.fromarray(picture), picture.shape
    whole = Image.new("L", (3 * width, 2 * height), 128)
    whole.paste(image.resize((2 * width, 2 * height)))
    whole.paste(image, (2 * width, 0))
    whole.paste(image.rotate(25, Image.BILINEAR, fillcolor=128), (2 * width, height))
    return np.asarray(whole)


def differences(shapes, wanted):
    """Each shape's mean distance from its counterpart, in hundredths of its size."""
    assert len(shapes) == len(wanted)
    pairs = zip(
        *(sorted(each, key=lambda s: sum(s.box[:2])) for each in (shapes, wanted)), strict=True
    )
    for shape, other in pairs:
        assert shape.id == other.id
        assert shape.score == pytest.approx(other.score, abs=0.25)
        assert (shape.irises is None) == (other.irises is None)
        mirror = list(known_layout("face68").mirror) if shape.mirrored != other.mirrored else ...
        yield 100 * gap(shape, other.points[mirror]) / np.ptp(other.points, axis=0).max()


def assert_alike(gaps, chaotic=False):
    """A last bit can round a place to the next pixel, and a fit then differs as two starts' do.

    A tracker passes that on. Where the best of dozens of fits is chosen, nearly all differ.
    """
    assert len(gaps) and np.quantile(gaps, 0.1) < (1 if chaotic else 0.01) and max(gaps) < 2.5


def test_align(case):
    (model, picture), rng = case, np.random.default_rng(0)
    reference, box = Reference(model), np.array(model.find(picture)[0].box)
    shifts = [rng.normal(0, spread, 2) * (box[2] - box[0]) for spread in np.linspace(0, 0.3, 12)]
    pairs = [
        [[each.align(picture, box + np.tile(s, 2))] for each in (model, reference)] for s in shifts
    ]
    gaps = [gap for pair in pairs if pair[1][0].score > 0.1 for gap in differences(*pair)]
    assert_alike(gaps, reference.aligner.careful)
    assert np.median([abs(shape.score - other.score) for (shape,), (other,) in pairs]) < 0.02


def test_find(case):
    (model, picture), gaps = case, []
    reference, image, box = Reference(model), crowd(picture), model.find(picture)[0].box
    size, large = box[2] - box[0], 2 * np.array(box)
    for options in (
        {},
        {"limit": 1},
        {"limit": 2, "max_size": 1.5 * size},
        {"min_size": 1.5 * size, "any_rotation": True},
        {"min_score": 0.5, "detector": lambda _: [large, (0, 0, 9, 9)]},
    ):
        gaps += differences(model.find(image, **options), reference.find(image, **options))
    assert_alike(gaps)


def film(picture):
    """An object that drifts, jumps, is hidden, comes back, and gets a twin."""
    height, width = picture.shape
    places = [
        *range(0, 16, 2),
        16 + width // 12,
        16 + width // 5,
        None,
        None,
        *[16 + width // 5] * 22,
    ]
    for n, left in enumerate(places):
        frame = np.full((height, 3 * width), 128, np.uint8)
        if left is not None:
            frame[:, left : left + width] = picture
        if n > 18:
            frame[:, -width:] = picture
        yield frame


@pytest.mark.parametrize("own_detector", [False, True])
def test_tracking(case, own_detector):
    (model, picture), gaps = case, []
    detector = (lambda frame: [s.box for s in model.find(frame)]) if own_detector else None
    tracker = lbf.Tracker(model, smooth=False, thorough=True, detector=detector)
    reference = ReferenceTracker(Reference(model), detector=detector)
    for frame in film(picture):
        shapes = tracker.update(frame)
        gaps += differences(shapes, reference.update(frame))
    assert len(shapes) == 2
    assert_alike(gaps, own_detector)


def test_what_a_tracker_skips_costs_little(case):
    model, picture = case
    trackers = [lbf.Tracker(model, smooth=False, thorough=each) for each in (False, True)]
    pairs = [[tracker.update(frame) for tracker in trackers] for frame in film(picture)]
    assert [len(each) for each in pairs[-1]] == [2, 2]
    gaps = [gap(a[0], b[0]) / np.ptp(b[0].points, axis=0).max() for a, b in pairs if a and b]
    assert len(gaps) > 25 and np.mean(gaps) < 0.012


def test_no_call_writes_past_its_scratch(case, monkeypatch):
    model, picture = case
    model, guards = replace(model), []

    def make_room(space, size):
        guards.append(np.full(size + 100_000, 7, np.uint8)[size:])
        space.scratch, space.size = native.address_of(guards[-1].base), size

    monkeypatch.setattr(binding.Workspace, "make_room", make_room)
    for box in (BOX, (0, 0, 20, 20), (-500, -500, 900, 900)):
        model.align(picture, box)
    model.find(crowd(picture), min_score=0, any_rotation=True)
    model.find(picture, detector=lambda _: [BOX])
    for detector in (None, lambda _: [BOX]):
        list(map(lbf.Tracker(model, detector=detector).update, film(picture)))
    assert len(guards) > 4 and all((guard == 7).all() for guard in guards)


def test_a_search_with_too_little_room_is_run_again(fast, photo, monkeypatch):
    faces = np.tile(photo[40:220:2, 140:310:2], (4, 5, 1))
    usual = fast.find(faces)
    monkeypatch.setattr(binding, "_FIRST_ROOM", 1)
    assert len(usual) == 20
    assert [shape.box for shape in fast.find(faces)] == [shape.box for shape in usual]
