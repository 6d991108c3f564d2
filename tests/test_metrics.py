from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import seeds, turned_face
from hypothesis import given

import lbf
from lbf import Sample, Shape
from lbf.evaluation.metrics import combine, normalising_lengths
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.similarity import to_complex

FACE = known_layout("face68")
FRONT = turned_face(0)
EYES = np.linalg.norm(FRONT[36:42].mean(axis=0) - FRONT[42:48].mean(axis=0))
IMAGE = np.zeros((9, 9), np.uint8)


def length(points, layout=FACE):
    return normalising_lengths(layout, to_complex(FRONT) / 100, to_complex(points)[None])[0]


def profile(yaw=80):
    return np.where(np.array(FACE.mean_3d)[:, :1] * yaw > 0, np.nan, turned_face(yaw))


def evaluate(samples, *found):
    """With a model that finds just these shapes."""
    views = [SimpleNamespace(cascade=SimpleNamespace(mean=FRONT / 100))]
    model = SimpleNamespace(
        layout=FACE, views=views, transfer=None, detector=True, find=lambda _: list(found)
    )
    return lbf.evaluate(model, samples)


@pytest.mark.parametrize("yaw", [0, 30, -55])
def test_the_length_is_the_distance_between_the_eyes(yaw):
    assert length(turned_face(yaw)) == pytest.approx(EYES * np.cos(np.radians(yaw)))


@pytest.mark.parametrize("yaw", [65, -80, 90])
def test_a_profile_gets_the_distance_that_its_eyes_have_from_the_front(yaw):
    assert length(turned_face(yaw)) == pytest.approx(EYES, rel=0.01)
    assert length(profile(yaw)) == pytest.approx(EYES, rel=0.01)


@pytest.mark.parametrize("layout", [FACE, replace(FACE, mean_3d=None)])
@given(rng=seeds)
def test_any_few_points_of_a_frontal_face_give_its_length(layout, rng):
    points = FRONT.copy()
    points[rng.permutation(68)[rng.integers(2, 68) :]] = np.nan
    assert length(points, layout) == pytest.approx(EYES, rel=0.02)


def test_hidden_points_count_neither_in_the_match_nor_in_the_error():
    truth = profile()
    wild = Shape.of(np.nan_to_num(truth + np.array([3, 0]), nan=5000))
    result = evaluate([Sample(IMAGE, truth)], Shape.of(turned_face(80) + 20), wild)
    assert result.mean_pixels == pytest.approx(3, abs=1e-3)
    assert result.mean == pytest.approx(300 / EYES, rel=0.01)


def test_seen_and_covered_points_have_their_own_errors():
    marks = np.repeat([1, 0, np.nan, 0], [50, 10, 4, 4])
    truth = np.where(np.arange(68)[:, None] < 64, FRONT, np.nan)
    shifts = np.repeat([1, 4, 9, 9], [50, 10, 4, 4])[:, None] * (1, 0)
    sample, lost = (Sample(IMAGE, truth + away, visible=marks) for away in (0, 900))
    part = evaluate([sample, lost], Shape.of(FRONT + shifts, visible=np.nan_to_num(marks)))
    for result in part, combine([part, part]):
        assert result.mean_seen == pytest.approx(100 / EYES, rel=1e-3)
        assert result.mean_covered == pytest.approx(400 / EYES, rel=1e-3)
        assert result.visible_auc == 1


@given(seeds)
def test_the_auc_is_the_share_of_pairs_in_the_right_order(rng):
    marks, chances = rng.permutation(np.arange(68) % 2), rng.integers(0, 5, 68) / 4
    result = evaluate([Sample(IMAGE, FRONT, visible=marks)], Shape.of(FRONT, visible=chances))
    order = np.sign(chances[marks == 1, None] - chances[marks == 0])
    assert result.visible_auc == pytest.approx((order.mean() + 1) / 2)


@pytest.mark.filterwarnings("error")
def test_data_that_do_not_say_what_is_seen_give_no_such_figures():
    result = evaluate([Sample(IMAGE, FRONT)], Shape.of(FRONT))
    assert np.isnan([result.mean_seen, result.mean_covered, result.visible_auc]).all()
