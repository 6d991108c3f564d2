"""Each landmark's errors, millimetres, two raters compared, and cross-validation."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL, seeds
from hypothesis import given
from PIL import Image
from scans import save_dicom

import lbf
from lbf import InputError, Layout, Sample
from lbf.training import cross_validation

P = np.array([[20.0, 15], [60, 20], [55, 45], [25, 40]])
LAYOUT = Layout(("a", "b", "c", "d"))


def noise(path, seed=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8), np.uint8)
    Image.fromarray(coarse).resize((80, 60)).save(path)
    return Path(path)


def saved(specimens, name, **extra):
    """The specimens as files, and their labels in the file `name`."""
    samples = []
    for number, sample in enumerate(specimens):
        Image.fromarray(sample.image).save(path := Path(f"leaf{number}.png"))
        samples.append(replace(sample, source=path, extra=extra))
    lbf.write_dataset(samples, name)
    return name


@given(seeds)
def test_objects_are_matched_in_any_order_and_each_landmark_is_measured(rng):
    first = [Sample(f"{n // 3}.png", P + 100 * (n % 3), None, LAYOUT) for n in range(12)]
    offsets = rng.normal((1, -2), 1, (12, 4, 2))
    offsets[0, 1] = np.nan
    backwards = Layout(LAYOUT.names[::-1])
    second = [
        Sample(first[n].source, (first[n].points + offsets[n])[::-1], None, backwards)
        for n in rng.permutation(11)
    ]
    extra = Sample("0.png", P + 500, None, backwards)
    result = lbf.compare(first, [*second, extra], mm_per_pixel=0.1)
    assert result.only_first == (first[11],) and len(result.only_second) == result.lone_points == 1
    for landmark, own in zip(result.landmarks, offsets[:11].swapaxes(0, 1), strict=True):
        own = own[~np.isnan(own[:, 0])]
        distances = np.hypot(*own.T)
        assert landmark.count == len(own)
        assert landmark.bias_pixels == pytest.approx(own.mean(axis=0), abs=1e-4)
        assert landmark.spread_mm == pytest.approx(own.std(axis=0, ddof=1) / 10, abs=1e-4)
        assert landmark.mean_mm == pytest.approx(distances.mean() / 10, abs=1e-4)
        assert landmark.sd_pixels == pytest.approx(distances.std(ddof=1), abs=1e-4)


def test_each_rater_can_have_copies_of_the_images(tmp_path):
    own = [noise(tmp_path / f"ann/{seed}.png", seed) for seed in range(3)]
    copies = noise(tmp_path / "bob/renamed.bmp", 0), noise(tmp_path / "bob/1.jpg", 1)
    namesake = noise(tmp_path / "bob/2.png", 9)
    result = lbf.compare(
        (Sample(p, P) for p in own), (Sample(p, P + 1) for p in (*copies, namesake))
    )
    assert [sample.source for sample in result.samples] == own[:2]
    assert [sample.source for sample in result.only_second] == [namesake]


def test_an_image_that_is_labelled_twice_keeps_its_two_names_apart(tmp_path):
    ann, bob = ([noise(tmp_path / who / f"{n}.png") for n in "ab"] for who in ("ann", "bob"))
    result = lbf.compare(map(Sample, ann, [P, P + 1]), map(Sample, bob, [P + 1, P]))
    assert result.mean_pixels == pytest.approx(2**0.5)


def test_mirror_images_are_measured_by_their_own_size():
    wing = np.array([[0, 0], [90, 10], [70, 40], [20, 50], [40, 15]])
    first = [Sample(f"{n}.png", wing * ((-1) ** n, 1)) for n in range(6)]
    errors = lbf.compare(first, [Sample(each.source, each.points + 1) for each in first]).errors
    np.testing.assert_allclose(errors, 100 * (2 / (90 * 50)) ** 0.5, rtol=1e-4)


def test_gross_disagreement_counts_but_another_object_does_not():
    first = [Sample("a.png", P)]
    assert lbf.compare(first, [Sample("a.png", P + 20)]).mean_pixels == pytest.approx(800**0.5)
    with pytest.raises(InputError, match="share no object"):
        lbf.compare(first, [Sample("a.png", P + 100)])


@pytest.mark.filterwarnings("error")
def test_a_single_landmark_can_be_compared():
    result = lbf.compare([Sample("a.png", P[:1])], [Sample("a.png", P[:1] + 3)])
    assert result.landmarks[0].bias_pixels == (3, 3) and np.isnan(result.mean)


def test_millimetres_come_only_from_a_known_unit(tmp_path):
    scan = save_dicom(tmp_path / "scan", np.zeros((60, 80), np.uint8), PixelSpacing=[0.5, 2])
    extras = {"scale": "0,01"}, {"scale": ""}, {"scale": 0}, {"mm_per_pixel": 2}
    first = [Sample(f"{n}.png", P, extra=extra) for n, extra in enumerate(extras)]
    first.append(Sample(scan, P))
    second = [Sample(sample.source, P + np.array([3, 4])) for sample in first]
    for options, expected in [
        ({}, [np.nan, np.nan, np.nan, 10, 40**0.5]),
        ({"scale_unit": "cm"}, [0.5, np.nan, np.nan, 10, 40**0.5]),
        ({"scale_unit": "\N{MICRO SIGN}m"}, [5e-5, np.nan, np.nan, 10, 40**0.5]),
        ({"mm_per_pixel": 0.2}, [1] * 5),
    ]:
        np.testing.assert_allclose(lbf.compare(first, second, **options).point_mm[:, 0], expected)
    for options in {"scale_unit": "feet"}, {"mm_per_pixel": 0}:
        with pytest.raises(InputError):
            lbf.compare(first, second, **options)


def test_the_compare_command(lbf_):
    images = [noise(f"{seed}.png", seed) for seed in range(3)]
    lbf.write_dataset([Sample(image, P, extra={"scale": 0.01}) for image in images], "ann.tps")
    lbf.write_dataset([Sample(image, P + np.array([3, 4])) for image in images[:2]], "bob.csv")
    text = lbf_("compare", "ann.tps", "bob.csv")
    assert "Only ann.tps has 1 more" in text and "0.05 in the unit" in text and " mm " not in text
    figures = json.loads(lbf_("compare", "ann.tps", "bob.csv", "--scale-unit", "cm", "--json"))
    assert (figures["mean_mm"], figures["landmarks"][3]["bias_mm"]) == (0.5, [0.3, 0.4])


def test_eval_gives_each_landmark(lbf_, leaf_model, specimens):
    leaf_model.save("m.lbf")
    command = "eval", "m.lbf", saved(specimens[40:], "test.csv", mm_per_pixel=0.5)
    figures = json.loads(lbf_(*command, "--json"))
    rows = figures["landmarks"]
    assert [row["name"] for row in rows] == list(specimens.layout.names)
    assert np.mean([row["mean"] for row in rows]) == pytest.approx(figures["mean"], abs=1e-3)
    assert figures["mean_mm"] == pytest.approx(figures["mean_pixels"] / 2, abs=1e-3)
    assert "left_notch" in lbf_(*command, "--landmarks")


@pytest.fixture
def trainings(monkeypatch, leaf_model):
    """The samples and options of each call of `train`, which takes no time."""
    calls = []
    monkeypatch.setattr(
        cross_validation,
        "train",
        lambda data, **options: calls.append((data, options)) or leaf_model,
    )
    return calls


def test_no_fold_has_seen_its_images_their_copies_or_their_group(specimens, trainings, leaf_model):
    samples = [
        replace(sample, origin=str(n), extra={"plant": n // 2, "split": ["train", "val"][n % 2]})
        for n, sample in enumerate(specimens[:12])
    ]
    samples.append(replace(samples[0], source=samples[0].image.copy(), extra={"plant": 5}))
    result = lbf.cross_validate(samples, 3, group="Plant", preset="quick")
    assert (result.folds[:12:2] == result.folds[1::2]).all()
    assert result.folds[0] == result.folds[12] == result.folds[10]
    for fold, (learned, options) in enumerate(trainings):
        others = [s.origin for s, own in zip(samples, result.folds, strict=True) if own != fold]
        assert [sample.origin for sample in learned] == others and options["preset"] == "quick"
    plain = lbf.evaluate(leaf_model, [replace(sample, extra={}) for sample in samples])
    np.testing.assert_array_equal(result.errors, plain.errors)
    means = [plain.errors[result.folds == fold].mean() for fold in range(3)]
    assert len(trainings) == 3 and result.fold_sd == pytest.approx(np.std(means, ddof=1))


def test_what_would_stop_a_fold_is_refused_before_training(specimens, trainings):
    holed = [replace(s, points=np.vstack([[np.nan] * 2, s.points[1:]])) for s in specimens[1:9]]
    for data, options, cause in [
        (specimens[:4], {}, "5 folds need as many different images"),
        (specimens[:9], {"group": "plant"}, "nothing to group it by"),
        ([specimens[0], *holed], {}, "'stalk' lie in one fold"),
        (specimens[:9], {"scale_unit": "feet"}, "unit"),
    ]:
        with pytest.raises(InputError, match=cause):
            lbf.cross_validate(data, **options)
    assert not trainings


def test_the_cross_validate_command(lbf_, specimens, monkeypatch):
    train = cross_validation.train
    monkeypatch.setattr(cross_validation, "train", lambda *a, **k: train(*a, **SMALL | k))
    saved(specimens[:16], "leaves.csv")
    shutil.copy("leaves.csv", "before.csv")
    command = "cross-validate", "leaves.csv", "--folds", 2, "--set", "samples=1500"
    assert "inputs" in lbf_(*command, "-o", "leaves.csv", "--overwrite", status=1)
    figures, _ = json.JSONDecoder().raw_decode(lbf_(*command, "--json", "-o", "fits.csv"))
    assert figures["samples"] == 16 and len(figures["fold_means"]) == 2 and figures["mean"] < 3
    again = lbf.compare(lbf.read_dataset("before.csv"), lbf.read_dataset("fits.csv"))
    assert again.mean_pixels == pytest.approx(figures["mean_pixels"], abs=1e-3)


def test_cross_validation_can_build_on_a_model_of_other_landmarks(specimens, leaf_model):
    samples = [
        Sample(each.source, (each.points[:4] + each.points[4:]) / 2) for each in specimens[40:]
    ]
    result = lbf.cross_validate(samples, 2, base=leaf_model, **SMALL)
    assert len(result.landmarks) == 4 and result.mean_pixels < 2
