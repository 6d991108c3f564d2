"""Specimens that are mirror images of each other."""

import logging
from dataclasses import replace

import leaves
import numpy as np
import pytest
from helpers import SMALL, SMALL_DETECTOR, drawn_face, gap, seeds
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import lbf
from lbf.evaluation.inspection import inspect_dataset
from lbf.geometry.hands import find_mirrored
from lbf.geometry.similarity import to_complex, to_points

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
# Nose, back fin, the tail's two tips, belly and eye, of a fish that faces right.
FISH = np.array([0.5, 0.1 - 0.25j, -0.5 - 0.15j, -0.5 + 0.15j, 0.05 + 0.15j, 0.33 - 0.03j])


def noise(rng, *shape):
    return to_complex(rng.normal(size=(*shape, 2)))


def fish(rng, left, turn=8, scatter=3):
    shape = FISH + 0.012 * noise(rng, len(FISH))
    shape = np.append(shape, (shape[2] + shape[3]) / 2 + 0.2)  # the root of the tail
    shape = (-shape.conj() if left else shape) * np.exp(1j * np.radians(rng.normal(0, turn)))
    points = to_points(rng.uniform(65, 80) * shape + 64 + 64j) + rng.uniform(-scatter, scatter, 2)
    image = Image.fromarray(rng.integers(170, 230, (8, 8), np.uint8)).resize((384, 384))
    pen, fine = ImageDraw.Draw(image), 3 * points + 1
    pen.polygon(fine[[0, 1, 6, 2, 3, 6, 4]].ravel().tolist(), 70)
    pen.ellipse([*(fine[5] - 5), *(fine[5] + 5)], 240)
    return lbf.Sample(np.asarray(image.reduce(3)), points[:6])


def school(seed, count, every=3, **how):
    """One in `every` faces left."""
    rng = np.random.default_rng(seed)
    return [fish(rng, i % every == 1, **how) for i in range(count)]


def flipped(sample, axis=1):
    points = sample.points.copy()
    points[:, 1 - axis] = 127 - points[:, 1 - axis]
    return lbf.Sample(np.flip(sample.image, axis), points)


def assert_fits_both(fit, samples, every=3):
    for i, sample in enumerate(samples):
        shape = fit(sample)
        assert gap(shape, sample) < 2.5 and shape.mirrored == (i % every == 1)


@pytest.fixture(scope="module")
def searching():
    return lbf.train(school(0, 30, scatter=20), detector=True, **SMALL, **SMALL_DETECTOR)


@given(seeds, st.integers(1, 9), st.booleans())
def test_the_rarer_hand_is_told_at_any_roll_and_with_gaps(rng, count, gaps):
    truth = rng.permutation(20) < count
    shapes = FISH + 0.012 * noise(rng, 20, len(FISH))
    shapes = np.where(truth[:, None], shapes.conj(), shapes) * noise(rng, 20, 1) + noise(rng, 20, 1)
    if gaps:
        shapes[np.arange(20), rng.integers(len(FISH), size=20)] = np.nan
    assert find_mirrored(shapes).tolist() == truth.tolist()


@given(seeds, st.integers(2, 12), st.sampled_from([0, 0.004, 0.05, 0.3]))
def test_a_line_that_bends_either_way_has_no_hands(rng, points, bend):
    along = np.linspace(-0.5, 0.5, points)
    shapes = along + 1j * rng.normal(0, bend, (200, 1)) * along**2 + 0.003 * noise(rng, 200, points)
    assert not find_mirrored(shapes * noise(rng, 200, 1)).any()


@pytest.mark.parametrize(("every", "turn"), [(2, 8), (29, 8), (3, 180)])
def test_training_says_so_and_the_model_fits_either_hand(every, turn, caplog):
    with caplog.at_level(logging.INFO, "lbf"):
        model = lbf.train(school(0, 30, every, turn=turn), **SMALL)
    assert "of the 30 samples are mirror images of the others, such as sample 1" in caplog.text
    assert model.any_rotation == (turn == 180) and model.training["held_out_error"] < 5
    assert_fits_both(lambda sample: model.find(sample.image)[0], school(1, 12, turn=turn))


def test_the_error_that_a_pilot_run_reports_is_of_both_hands():
    few = {name: value for name, value in SMALL.items() if name != "phases"}
    model = lbf.train(school(0, 30, every=2), **few)
    assert model.training["held_out_error"] < 2 * lbf.evaluate(model, school(1, 12)).mean


def test_either_hand_is_found_aligned_and_tracked(searching):
    new = school(1, 12, scatter=20)
    assert_fits_both(lambda sample: searching.find(sample.image)[0], new)
    assert_fits_both(lambda each: searching.align(each.image, lbf.Shape.of(each.points).box), new)
    assert_fits_both(lambda sample: searching.align(sample.image, start=sample.points), new)
    assert_fits_both(lambda sample: lbf.Tracker(searching).update(sample.image)[0], new)


def test_a_box_on_half_of_a_fish_gives_the_whole_of_it(searching):
    def from_front_half(sample):
        return searching.align(sample.image, lbf.Shape.of(sample.points[[0, 1, 4]]).box)

    assert_fits_both(from_front_half, school(1, 12))


def test_a_tracked_fish_can_turn_round(searching):
    (right,), tracker = school(2, 1, scatter=0), lbf.Tracker(searching, smooth=False)
    shapes = [tracker.update(each.image)[0] for each in (right, right, flipped(right))]
    assert [(shape.id, shape.mirrored) for shape in shapes] == [(0, False), (0, False), (0, True)]


def test_a_head_to_tail_fit_scores_low(searching):
    for sample in school(1, 12):
        shape = to_complex(sample.points)
        reversed_ = to_points(2 * shape.real.mean() - shape.conj())
        assert searching.align(sample.image, start=reversed_).score < 0.15
        assert searching.align(sample.image, start=sample.points).score > 0.3


def test_a_new_detector_keeps_the_hands_whichever_the_data_have(searching):
    rng = np.random.default_rng(3)
    leftwards = [fish(rng, True, scatter=20) for _ in range(30)]
    model = lbf.train_detector(searching, leftwards)
    assert_fits_both(lambda sample: model.find(sample.image)[0], school(1, 12, scatter=20))


def test_symmetric_points_on_a_lopsided_object_have_hands():
    def kite(sample):  # the nose, the tail's middle, and two points half way
        nose, tail = to_complex(sample.points[0]), to_complex(sample.points[2:4]).mean()
        up = (nose - tail) * np.sign((nose - tail).real) * -1j
        middle = (nose + tail) / 2
        shape = np.array([nose, tail, middle + 0.25 * up, middle - 0.15 * up])
        return replace(sample, points=to_points(shape))

    model = lbf.train(map(kite, school(0, 30)), **SMALL)
    assert_fits_both(lambda sample: model.find(sample.image)[0], map(kite, school(1, 9)))


@pytest.mark.parametrize("every", [2, 3, 24])
@pytest.mark.parametrize(("kind", "axis"), [("leaves", 0), ("leaves", 1), ("any", 1), ("faces", 1)])
def test_exchanged_sides_of_a_symmetric_object_are_named_as_the_cause(specimens, kind, axis, every):
    rng = np.random.default_rng(0)
    data = {
        "leaves": lambda: list(specimens[:24]),
        "any": lambda: [lbf.Sample(*leaves.specimen(rng, 128, 180)) for _ in range(24)],
        "faces": lambda: [drawn_face(rng) for _ in range(24)],
    }[kind]()
    data[1::every] = [flipped(each, axis) for each in data[1::every]]
    with pytest.raises(lbf.InputError, match=f"sample 1: .* exchanged .* {24 // every} of the 24"):
        lbf.train(data, any_rotation=axis == 0, **SMALL)


def test_mirrored_specimens_whose_points_are_renamed_are_ordinary(specimens, caplog):
    turned = [flipped(each) for each in specimens[:20]]
    renamed = [lbf.Sample(each.source, each.points[[0, 1, 2, 3, 5, 4, 7, 6]]) for each in turned]
    model = lbf.train([*renamed, *specimens[20:40]], **SMALL)
    assert lbf.evaluate(model, specimens[40:]).mean_pixels < 1 and "mirror" not in caplog.text
    assert not model.views[0].mirrored


def test_a_set_of_both_hands_has_nothing_wrong_with_it():
    assert inspect_dataset(school(0, 30)).problems == ()
