"""Building on a base model."""

from dataclasses import replace

import leaves
import numpy as np
import pytest
from helpers import SMALL, SMALL_DETECTOR, gap, numbers, seeds
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from test_hands import assert_fits_both, noise, school

import lbf
from lbf.geometry.similarity import to_complex, to_points
from lbf.training.tuning.start_map import MapLearner, Pairs, interpolation

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
QUICK = {
    "phases": (lbf.PhasePlan(64, 0.2, 3, 32, 4, 16, (0.2, 0.1)),),
    "samples": 1500,
    "forest_samples": 600,
    "judge_samples": 600,
    "judge_trees": 16,
}


def drawn(seed, count):
    rng = np.random.default_rng(seed)
    return [lbf.Sample(*leaves.specimen(rng, 128)) for _ in range(count)]


def relabelled(samples, change):
    """`change` maps a complex shape to the new one."""
    return [lbf.Sample(s.source, to_points(change(to_complex(s.points)))) for s in samples]


def lopsided(shape):
    """The left lobe's point lies a fifth of the way to the fork, and the right one's does not."""
    return shape + (np.arange(len(shape)) == 4) * 0.2 * (shape[2] - shape[4])


def between(shape):
    return (shape[[1, 3, 4, 5, 0]] + shape[[2, 2, 6, 7, 1]]) / 2


def error(model, samples):
    return np.mean([gap(model.find(each.image)[0], each) for each in samples])


@pytest.fixture(scope="module")
def tuned(leaf_model):
    base = replace(leaf_model, terms="Research only.")
    return lbf.train(relabelled(drawn(1, 10), between), base=base, terms="CC BY.", **QUICK)


@given(seeds, st.integers(3, 30), st.sampled_from([np.inf, 0.002]))
@settings(max_examples=20)
def test_the_map_follows_any_affine_change_of_the_object(rng, count, penalty):
    mean, places = noise(rng, 12) / 3, noise(rng, 5) / 3
    pairs = Pairs(
        mean + 0.02 * noise(rng, count, 12), places + 0.02 * noise(rng, count, 5), np.ones(count)
    )
    weights = MapLearner(interpolation(mean, places), np.zeros(5, bool), penalty).learn(pairs)

    def skewed(shapes):
        return (1 + 2j) * shapes + 0.5 * shapes.conj() + 7

    mapped = weights @ skewed(pairs.fitted.mean(axis=0))
    assert abs(mapped - skewed(pairs.labels.mean(axis=0))).max() < 0.01


def test_other_landmarks_are_learned_from_ten_samples(tuned, leaf_model):
    new = drawn(2, 15)
    assert len(tuned.layout) == 5 and tuned.views == leaf_model.views
    assert error(tuned, relabelled(new, between)) < 1.2 * error(leaf_model, new)


def test_the_base_s_terms_carry_over_once(tuned):
    assert tuned.terms == "Research only.\nCC BY."
    again = lbf.train(relabelled(drawn(3, 5), between), base=tuned, terms="CC BY.", **QUICK)
    assert again.terms == tuned.terms


def test_a_lopsided_habit_is_learned_and_not_mirrored_away(leaf_model):
    model = lbf.train(relabelled(drawn(1, 12), lopsided), base=leaf_model, **QUICK)
    new = drawn(2, 15)
    assert model.layout == leaf_model.layout
    assert error(model, relabelled(new, lopsided)) < 1.2 * error(leaf_model, new)


@pytest.mark.parametrize("count", [3, 12])
def test_careless_labels_leave_it_nearly_as_good_as_its_base(leaf_model, count):
    rng, new = np.random.default_rng(0), drawn(2, 15)
    data = relabelled(drawn(1, count), lambda shape: shape + 0.7 * noise(rng, len(shape)))
    assert error(lbf.train(data, base=leaf_model, **QUICK), new) < 1.3 * error(leaf_model, new)


def test_points_are_matched_by_name_and_can_be_missing(leaf_model):
    layout, data = lbf.Layout(leaves.NAMES[::-1]), []
    for i, each in enumerate(drawn(1, 10)):
        points = np.where(np.arange(8)[:, None] == i, np.nan, each.points[::-1])
        data.append(lbf.Sample(each.source, points, layout=layout))
    model, new = lbf.train(data, base=leaf_model, **QUICK), drawn(2, 15)
    assert model.layout == leaf_model.layout and error(model, new) < 1.2 * error(leaf_model, new)


def blurred(samples):
    """As a camera with a third of the pixels and a crooked lens would show them."""

    def shown(image):
        small = Image.fromarray(image).reduce(4)
        return np.roll(small.resize((128, 128), Image.Resampling.NEAREST), 1, axis=0)

    return [lbf.Sample(shown(each.image), each.points) for each in samples]


def test_it_adapts_to_a_new_camera_and_can_be_tuned_again(leaf_model):
    new = blurred(drawn(2, 15))
    once = lbf.train(blurred(drawn(1, 20)), base=leaf_model, **QUICK)
    assert error(once, new) < 0.7 * error(leaf_model, new) and once.transfer.cascade.phases
    twice = lbf.train(relabelled(blurred(drawn(3, 20)), lopsided), base=once, **QUICK)
    assert twice.transfer.cascade.phases[0] is once.transfer.cascade.phases[0]
    assert error(twice, relabelled(new, lopsided)) < 1.2 * error(once, new)


@pytest.mark.parametrize("known", [0, 20])
def test_it_learns_images_on_which_the_base_is_lost_and_forgets_none(leaf_model, known, tmp_path):
    def inverted(samples):
        return [lbf.Sample(255 - each.image, each.points) for each in samples]

    settings = SMALL | {"judge_samples": 600}
    data, new = inverted(drawn(1, 12)) + drawn(3, known), drawn(2, 15)
    lbf.train(data, base=leaf_model, **settings).save(tmp_path / "both.lbf")
    model = lbf.load(tmp_path / "both.lbf")
    assert error(model, new) < 1.1 * error(leaf_model, new)
    assert error(model, inverted(new)) < 0.4 * error(leaf_model, inverted(new))


def test_a_base_that_does_not_find_the_objects_gets_a_new_detector(leaf_model, caplog):
    def scattered(seed, count):
        rng, samples = np.random.default_rng(seed), []
        for _ in range(count):
            shape = leaves.leaf(rng, 70, complex(*rng.uniform(45, 215, 2)))
            samples.append(lbf.Sample(leaves.picture(rng, [shape], 260, 260), to_points(shape)))
        return samples

    base = replace(leaf_model, training={"config": leaf_model.training["config"] | SMALL_DETECTOR})
    model = lbf.train(scattered(1, 20), base=base, **QUICK)
    assert "gets a detector of its own" in caplog.text and error(model, scattered(2, 8)) < 1.5


def test_a_base_of_another_kind_is_set_aside(fast, caplog):
    model = lbf.train(drawn(1, 20), base=fast, **SMALL)
    assert "trained on the data alone" in caplog.text and error(model, drawn(2, 8)) < 1.5


def test_both_hands_carry_over_though_the_new_samples_have_one():
    def own(samples):
        return relabelled(samples, lambda shape: (shape[:4] + shape[[1, 2, 3, 4]]) / 2)

    base = lbf.train(school(0, 30), **SMALL)
    model = lbf.train(own(school(1, 30)[1::3]), base=base, **QUICK)
    assert_fits_both(lambda sample: model.find(sample.image)[0], own(school(2, 9)))


def test_what_cannot_go_with_a_base_is_named(tuned):
    data = relabelled(drawn(1, 5), between)
    with pytest.raises(lbf.InputError, match="whole image"):
        lbf.train(data, base=tuned, detector=False)
    with pytest.raises(lbf.InputError, match="--from MODEL --detector"):
        lbf.train_detector(tuned, data)
    with pytest.raises(lbf.InputError, match=r"absent\.lbf: no such model"):
        lbf.train(data, base="absent.lbf")


def test_the_command_gives_the_same_model_as_python(lbf_, leaf_model, tmp_path):
    data = []
    for i, each in enumerate(relabelled(drawn(1, 6), between)):
        Image.fromarray(each.image).save(tmp_path / f"{i}.png")
        data.append(replace(each, source=tmp_path / f"{i}.png"))
    lbf.write_dataset(data, "own.csv")
    leaf_model.save("base.lbf")
    said = lbf_("train", "own.csv", "--from", "base.lbf", "-o", "new.lbf", "--set", "samples=600")
    assert "The base finds 6 of the 6 samples" in said
    same = lbf.train(lbf.read_dataset("own.csv"), base=leaf_model, samples=600, threads=1)
    first, second = (model.find(data[0].image)[0] for model in (lbf.load("new.lbf"), same))
    assert (numbers(first) == numbers(second)).all()
