"""Made expressions, and the parts that learn from them."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import BOX, seeds
from hypothesis import given, settings

import lbf
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.similarity import fit_pose, to_complex, to_points
from lbf.training.parts.canvas import Canvas, move_down
from lbf.training.parts.jaws import drop_jaw
from lbf.training.parts.lids import lower_lid, move_iris

FACE = known_layout("face68")
EYE, MOUTH = FACE.parts
MEAN = to_complex(np.array(FACE.mean_3d))
SMALL = {"expressions": 60, "samples": 4000, "forest_samples": 2000, "candidates": 128}


@pytest.fixture(scope="module")
def grey(photo_path):
    return lbf.read_image(photo_path, grey=True)


@pytest.fixture(scope="module")
def bare(fast):
    """The front view of the fast model, without parts."""
    return replace(
        fast, views=(replace(fast.views[0], parts=()),), detector=None, home=(0, 0, 1, 1)
    )


def canvas_of(grey, face):
    shape = to_complex(face.points.astype(float))
    irises = [shape[list(eye)].mean() for eye in FACE.eyes]
    return Canvas.cut(grey, np.append(shape, irises), fit_pose(MEAN, shape))


def openness_of(canvas):
    return lbf.openness(to_points(canvas.shape[:68]))


@given(seeds)
def test_columns_move_by_what_they_are_told(rng):
    pixels, steps = rng.random((12, 5)), rng.integers(-3, 4, 5)
    moved = move_down(pixels, np.tile(steps, (12, 1)))
    for column, step in enumerate(steps):
        assert np.allclose(moved[3:9, column], pixels[3 - step : 9 - step, column])


def test_a_canvas_shows_its_points_where_the_photo_does():
    image, shape = np.zeros((200, 200), np.uint8), 90 * np.exp(0.5j) * MEAN + 100 + 100j
    shape[30] = 97 + 103j
    image[102:105, 96:99] = 255
    canvas = Canvas.cut(image, shape, fit_pose(MEAN, shape))
    ys, xs = np.indices(canvas.pixels.shape)
    assert abs(np.average(xs + 1j * ys, weights=canvas.pixels) - canvas.shape[30]) < 0.1


@settings(max_examples=15)
@given(rng=seeds)
def test_a_lid_shuts_one_eye_and_changes_nothing_else(grey, face, rng):
    before, canvas = canvas_of(grey, face), canvas_of(grey, face)
    lower_lid(canvas, EYE, 68, 0, rng)
    assert np.allclose(openness_of(canvas), (0, *openness_of(before)[1:]))
    ys, xs = np.nonzero(canvas.image() != before.image())
    assert len(xs) > 50 and abs(xs + 1j * ys - before.shape[68]).max() < 0.25 * canvas.size


@settings(max_examples=15)
@given(rng=seeds)
def test_a_moved_iris_takes_its_pixels_along(grey, face, rng):
    canvas = canvas_of(grey, face)
    ys, xs = np.indices(canvas.pixels.shape)
    canvas.pixels[:] = 200 * np.exp(-(abs(xs + 1j * ys - canvas.shape[68]) ** 2) / 2)
    move_iris(canvas, EYE, 68, rng)
    assert abs(xs.ravel()[canvas.pixels.argmax()] - canvas.shape[68].real) < 1


@settings(max_examples=15)
@given(rng=seeds)
def test_a_dropped_jaw_takes_the_lips_pixels_along(grey, face, rng):
    for lip in (51, 57):
        canvas, gap = canvas_of(grey, face), rng.uniform(0.15, 0.4)
        ys, xs = np.indices(canvas.pixels.shape)
        canvas.pixels[:] = 1000 * np.exp(-(abs(xs + 1j * ys - canvas.shape[lip]) ** 2) / 3)
        drop_jaw(canvas, MOUTH, gap, [], rng)
        assert abs(abs(canvas.shape[66] - canvas.shape[62]) / canvas.size - gap) < 0.02
        assert abs((xs + 1j * ys).ravel()[canvas.pixels.argmax()] - canvas.shape[lip]) < 1.5


def test_made_faces_wink_and_yawn_and_keep_missing_points_missing(grey, face):
    holed = face.points.copy()
    holed[3] = np.nan
    made = lbf.with_expressions([lbf.Sample(grey, face.points), lbf.Sample(grey, holed)], 60)
    whole = np.array(
        [lbf.openness(each.points) for each in made if not np.isnan(each.points).any()]
    )
    assert len(made) == 60 and 15 < len(whole) < 45
    assert ((whole[:, :2].min(axis=1) < 0.01) & (whole[:, :2].max(axis=1) > 0.2)).any()
    assert whole[:, 2].max() > 0.45


def test_parts_learn_a_wink_and_the_irises_and_survive_a_file(grey, face, bare, tmp_path):
    irises = np.array([face.points[list(eye)].mean(axis=0) for eye in FACE.eyes])
    data = [lbf.Sample(grey, face.points)] * 2
    lbf.train_parts(bare, data, irises=np.array([irises] * 2), **SMALL).save(tmp_path / "m.lbf")
    model = lbf.load(tmp_path / "m.lbf")
    assert model.layout.parts == FACE.parts and bare.align(grey, BOX).irises is None
    assert abs(model.align(grey, BOX).irises - irises).max() < 2
    for shut, eye in enumerate(FACE.sides_of(EYE)):
        canvas = canvas_of(grey, face)
        lower_lid(canvas, eye, 68 + shut, 0, np.random.default_rng(1))
        found = lbf.openness(model.align(canvas.image(), start=to_points(canvas.shape[:68])))
        assert found[shut] < 0.12 and found[1 - shut] > 0.2


def test_what_parts_cannot_learn_from_is_refused(grey, face, bare, leaf_model, specimens):
    data = [lbf.Sample(grey, face.points)] * 2
    with pytest.raises(lbf.InputError, match="a layout that names them"):
        lbf.train_parts(leaf_model, specimens)
    with pytest.raises(lbf.InputError, match=r"irises have the shape \(2, 2\)"):
        lbf.train_parts(bare, data, irises=np.zeros((2, 2)))
    with pytest.raises(lbf.InputError, match="no preset 'quick'"):
        lbf.train_parts(bare, data, "quick")
