import logging
from dataclasses import replace

import leaves
import numpy as np
import pytest
from helpers import SMALL, gap

import lbf
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.similarity import to_complex, to_points
from lbf.training.data.imputation import fill_missing


@pytest.fixture
def model(leaf_model):
    return leaf_model


def with_points(data, change):
    return [lbf.Sample(each.source, change(each.points.copy())) for each in data]


def test_the_defaults_learn_from_few_samples_in_silence(specimens, capfd):
    model = lbf.train(specimens[:30])
    result = lbf.evaluate(model, specimens[30:])
    assert result.mean_pixels < 0.5 and result.normalisation == "object size"
    assert model.detector is None and model.layout.names == leaves.NAMES
    assert model.layout.mirror == (0, 1, 2, 3, 5, 4, 7, 6)
    shapes = [model.find(each.image)[0] for each in specimens[30:]]
    assert min(shape.score for shape in shapes) > 0.8
    assert 0.5 < np.mean([shape.errors for shape in shapes]) / result.mean_pixels < 2.5
    assert model.find(np.full((128, 128), 99, np.uint8))[0].score < 0.2
    assert capfd.readouterr() == ("", "")


def test_the_seed_alone_decides_the_model(specimens, model):
    for threads in (1, 3):
        assert lbf.train(specimens[:40], threads=threads, **SMALL).fingerprint == model.fingerprint
    assert lbf.train(specimens[:40], seed=1, **SMALL).fingerprint != model.fingerprint


@pytest.mark.parametrize("stages", [2, 3, 6])
def test_a_stopped_run_goes_on_to_the_same_model(specimens, model, tmp_path, caplog, stages):
    shares, path = [], tmp_path / "checkpoint"

    def stop(share):
        shares.append(share)
        if len(shares) == stages:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lbf.train(specimens[:40], checkpoint=path, progress=stop, **SMALL)
    with pytest.raises(ValueError, match="unfinished"):
        lbf.load(path)
    with pytest.raises(ValueError, match="not a checkpoint of the same data"):
        lbf.train(specimens[:39], checkpoint=path, **SMALL)
    with caplog.at_level(logging.INFO, "lbf"):
        assert lbf.train(specimens[:40], checkpoint=path, **SMALL).fingerprint == model.fingerprint
    assert f"Going on after stage {stages}" in caplog.text


def test_a_set_with_splits_is_trained_on_one_and_judged_on_another(specimens, model):
    marks = ["train"] * 40 + ["val"] * 7 + ["test"] * 3
    data = [replace(s, extra={"split": mark}) for s, mark in zip(specimens, marks, strict=True)]
    assert lbf.train(data, **SMALL).fingerprint == model.fingerprint
    assert lbf.evaluate(model, data).mean == lbf.evaluate(model, specimens[40:47]).mean
    assert lbf.evaluate(model, data[:40]).mean == lbf.evaluate(model, specimens[:40]).mean


def test_a_checkpoint_knows_which_samples_were_for_validation(specimens, tmp_path):
    def stop(share):
        raise KeyboardInterrupt

    options = SMALL | {"checkpoint": tmp_path / "checkpoint", "progress": stop, "penalty": 0.1}
    with pytest.raises(KeyboardInterrupt):
        lbf.train(specimens[:40], validation=specimens[40:], **options)
    with pytest.raises(lbf.InputError, match="not a checkpoint of the same data"):
        lbf.train(specimens[:45], validation=specimens[45:], **options)


def test_the_error_is_measured_on_validation_samples_in_any_order_of_points(specimens):
    backwards = lbf.Layout(leaves.NAMES[::-1])
    given = [
        lbf.Sample(each.source, each.points[::-1], layout=backwards) for each in specimens[40:]
    ]
    marked = [replace(each, extra={"split": "val"}) for each in given]
    marked += [replace(specimens[0], extra={"split": "train"})]
    model = lbf.train(specimens[:40], validation=iter(marked), **SMALL)
    assert (model.training["samples"], model.training["held_out"]) == (40, 10)
    assert model.training["held_out_error"] == lbf.evaluate(model, specimens[40:]).mean


BAD_VALIDATION = {
    "not a Sample": lambda sample: "leaf.png",
    "5 points": lambda sample: lbf.Sample(sample.source, sample.points[:5]),
    "no landmark": lambda sample: replace(sample, layout=lbf.Layout(tuple("abcdefgh"))),
    "gone.png": lambda sample: replace(sample, source="gone.png"),
    "do not span": lambda sample: replace(sample, points=np.nan * sample.points),
}


@pytest.mark.parametrize("cause", BAD_VALIDATION)
def test_bad_validation_samples_are_named(specimens, cause):
    given = [specimens[40], BAD_VALIDATION[cause](specimens[41])]
    with pytest.raises(lbf.InputError, match=f"^validation: (item|sample) 1.*{cause}"):
        lbf.train(specimens[:40], validation=given, **SMALL)


def test_missing_points_are_left_out(specimens, model):
    rng = np.random.default_rng(0)
    gappy = with_points(specimens, lambda p: np.where(rng.random((8, 1)) < 0.15, np.nan, p))
    whole = lbf.evaluate(model, specimens[40:])
    assert lbf.evaluate(lbf.train(gappy[:40], **SMALL), specimens[40:]).mean < 1.4 * whole.mean
    kept = ~np.isnan(lbf.Dataset(gappy[40:]).points[..., 0])
    wanted = np.mean(
        [errors[own].mean() for errors, own in zip(whole.point_pixels, kept, strict=True)]
    )
    assert lbf.evaluate(model, gappy[40:]).mean_pixels == pytest.approx(wanted)


def test_missing_points_are_guessed_from_the_others():
    solid = np.array(known_layout("face68").mean_3d)
    rng, mean = np.random.default_rng(0), to_complex(solid)
    shapes = 50 * (mean + rng.normal(0, 0.3, (300, 1)) * solid[:, 2]) + 200
    filled = fill_missing(np.where(rng.random(shapes.shape) < 0.2, np.nan, shapes), mean)
    assert abs(filled - shapes).max() < 0.5


@pytest.mark.parametrize("chosen", [[1, 3], [0, 1, 3], [3, 4, 5]])
def test_few_or_collinear_landmarks(specimens, chosen):
    data = with_points(specimens, lambda points: points[chosen])
    assert lbf.evaluate(lbf.train(data[:40], **SMALL), data[40:]).mean_pixels < 2


def test_three_samples_are_enough_to_run(specimens):
    assert lbf.evaluate(lbf.train(specimens[:3]), specimens[40:]).mean_pixels < 4


def test_specimens_any_way_up():
    rng = np.random.default_rng(1)
    data = [lbf.Sample(*leaves.specimen(rng, 128, turn=999)) for _ in range(60)]
    model = lbf.train(data[:40])
    assert model.any_rotation and lbf.evaluate(model, data[40:]).mean_pixels < 1


def scattered(rng, count):
    for _ in range(count):
        places = rng.permutation([60 + 60j, 170 + 70j, 280 + 60j, 70 + 180j, 260 + 170j])[:3]
        shapes = [leaves.leaf(rng, rng.uniform(50, 90), z + rng.normal(0, 5)) for z in places]
        image = np.asarray(leaves.picture(rng, shapes, 340, 240))
        yield from (lbf.Sample(image, to_points(shape)) for shape in shapes)


def test_several_objects_get_a_detector():
    data = list(scattered(np.random.default_rng(2), 25))
    model = lbf.train(data[:45])
    result = lbf.evaluate(model, data[45:])
    assert model.detector and result.missed == 0 and result.mean_pixels < 0.7
    assert [len(model.find(each.image)) for each in data[45::3]] == [3] * 10


def test_a_detector_can_be_added_later(specimens, model):
    finder = lbf.train_detector(model, specimens[:40])
    pair = np.hstack([specimens[40].image, specimens[41].image])
    left, right = sorted(finder.find(pair), key=lambda shape: shape.box)
    assert gap(left, specimens[40]) < 2 and gap(right.points - [128, 0], specimens[41]) < 2
    new, old = (each.views[0].cascade.stages[-1][1] for each in (finder, model))
    assert np.array_equal(new.weights, old.weights)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "best"}, "no preset 'best'"),
        ({"sample": 5}, "no setting 'sample'"),
        ({"samples": 5}, "samples is 5"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options(specimens, options, cause):
    with pytest.raises(ValueError, match=cause):
        lbf.train(specimens, **options)


def test_bad_samples_are_named(specimens, tmp_path):
    short = replace(specimens[0], points=specimens[0].points[:5], layout=None, origin="odd.pts")
    with pytest.raises(ValueError, match=r"odd\.pts: 5 points"):
        lbf.train([*specimens, short])
    with pytest.raises(ValueError, match=r"gone\.png"):
        lbf.train([*specimens, lbf.Sample(tmp_path / "gone.png", specimens[0].points)])
