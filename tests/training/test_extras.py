"""Data without landmarks reaches the detector, from Python and from the commands."""

import csv
import json

import leaves
import numpy as np
import pytest
from helpers import SMALL_DETECTOR, gap
from PIL import Image, ImageFilter, ImageOps
from reference.model import Model as Reference

import lbf
from lbf.formats.boxes import BoxedImage
from lbf.geometry.boxes import bounds
from lbf.geometry.similarity import fit_pose
from lbf.native.images import ImageRefs

QUICK = {"samples": 2000, "forest_samples": 500, "candidates": 32, "judge_samples": 1000}


def options(settings):
    return [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]


def negative(rng):
    """A light leaf on a dark ground, which is unlike any specimen, and its points."""
    image, points = leaves.specimen(rng, 128)
    return np.asarray(ImageOps.invert(image)), points


def ground(rng):
    return np.asarray(leaves.picture(rng, [], 128, 128))


def found(model, images):
    return sum(bool(model.find(image, min_score=0.5)) for image in images)


def proposed(model, pictures):
    """In how many pictures the detector's strongest window lies on the object."""
    count, model = 0, Reference(model)
    for image, points in pictures:
        reference, true = (
            ImageRefs.of(image),
            fit_pose(model.aligner.fitter.means[0], points @ [1, 1j]),
        )
        windows = model.finder.propose(reference, model.finder.tiles(reference, None, None, False))
        count += (true.distance(windows[:1]) < 0.5).sum()
    return count


@pytest.fixture(scope="module")
def folder(tmp_path_factory, specimens):
    """Labelled leaves, more of them with boxes, and images with none."""
    folder, rng = tmp_path_factory.mktemp("extras"), np.random.default_rng(3)

    def saved(name, image):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / name)
        return folder / name

    paths = [saved(f"leaves/{i}.png", each.image) for i, each in enumerate(specimens[:40])]
    labelled = map(lbf.Sample, paths[:20], specimens.points)
    lbf.write_dataset(lbf.Dataset(labelled, specimens.layout), folder / "set.csv")
    rows = [(path, *box) for path, box in zip(paths, bounds(specimens.points[:40]), strict=True)]
    for name, part in (("crops.csv", rows[20:30]), ("scenes.csv", rows[30:])):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([("image", "left", "top", "right", "bottom"), *part])
    for i in range(5):
        saved(f"empty/{i}.png", ground(rng))
    return folder


def extras_in(folder):
    crops, scenes = (lbf.read_boxes(folder / name) for name in ("crops.csv", "scenes.csv"))
    return lbf.Extras(crops, scenes, sorted((folder / "empty").iterdir()))


def extras_options(folder):
    named = {"--crops": "crops.csv", "--scenes": "scenes.csv", "--backgrounds": "empty"}
    return [part for option, name in named.items() for part in (option, folder / name)]


@pytest.mark.parametrize("kind", ["crops", "scenes"])
def test_boxed_objects_teach_the_detector_a_new_look(specimens, leaf_model, kind):
    rng = np.random.default_rng(0)
    dark = [negative(rng) for _ in range(50)]
    boxed = [BoxedImage(image, bounds(points[None]), np.empty((0, 4))) for image, points in dark]
    without, taught = (
        lbf.train_detector(leaf_model, specimens[:40], extras=extras, **SMALL_DETECTOR)
        for extras in (None, lbf.Extras(**{kind: boxed[:40]}))
    )
    # The landmark stages cannot fit such leaves, so only the windows show what was learned.
    assert proposed(without, dark[40:]) <= 3 and proposed(taught, dark[40:]) >= 9
    assert found(taught, [each.image for each in specimens[40:]]) >= 9


def test_backgrounds_teach_the_detector_what_to_pass_over(specimens, leaf_model, tmp_path):
    rng = np.random.default_rng(0)

    def decoy():
        """A leaf's outline, with its veins smoothed away."""
        return leaves.specimen(rng, 128)[0].filter(ImageFilter.MaxFilter(5))

    paths = [tmp_path / f"{i}.png" for i in range(40)]
    for path in paths:
        decoy().save(path)
    without, taught = (
        lbf.train_detector(leaf_model, specimens[:40], extras=extras, **SMALL_DETECTOR)
        for extras in (None, lbf.Extras(backgrounds=paths))
    )
    decoys = [decoy() for _ in range(10)]
    assert found(without, decoys) >= 5 and found(taught, decoys) <= 1
    assert found(taught, [each.image for each in specimens[40:]]) >= 9


def test_train_takes_extras_and_settings_as_python_does(lbf_, folder, specimens):
    settings = QUICK | SMALL_DETECTOR | {"stretch": 0.05}
    command = "train", folder / "set.csv", "--preset", "quick", "--seed", 3, "-o", "m.lbf"
    assert "get a detector" in lbf_(*command, *extras_options(folder), *options(settings))
    model, data = lbf.load("m.lbf"), lbf.read_dataset(folder / "set.csv")
    assert model.training["config"].items() >= settings.items()
    same = lbf.train(data, "quick", 3, extras=extras_in(folder), **settings)
    assert model.fingerprint == same.fingerprint
    result = lbf.evaluate(model, specimens[40:])
    assert model.detector and result.missed == 0 and result.mean_pixels < 2


def test_train_detector_keeps_the_landmarks(lbf_, folder, leaf_model, specimens):
    leaf_model.save("old.lbf")
    command = "train-detector", "old.lbf", folder / "set.csv", "-o", "new.lbf", "--terms", "CC0"
    lbf_(*command, *extras_options(folder), *options(SMALL_DETECTOR))
    new, data = lbf.load("new.lbf"), lbf.read_dataset(folder / "set.csv")
    same = lbf.train_detector(
        leaf_model, data, extras=extras_in(folder), terms="CC0", **SMALL_DETECTOR
    )
    assert new.fingerprint == same.fingerprint and new.terms == "CC0"
    assert new.training["config"].items() >= SMALL_DETECTOR.items()
    image, start = specimens[40].image, specimens[40].points + 3
    assert gap(new.align(image, start=start), leaf_model.align(image, start=start)) == 0

    Image.fromarray(np.hstack([image, specimens[41].image])).save("pair.png")
    line = lbf_("predict", "pair.png", "-m", "new.lbf").splitlines()[0]
    assert len(json.loads(line)["shapes"]) == 2
    assert "--overwrite" in lbf_(*command, status=1)


@pytest.mark.parametrize("command", [["train"], ["train-detector", "old.lbf"]])
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["--set", "samples"], "a name and a number"),
        (["--set", "samples=many"], "a name and a number"),
        (["--set", "sample=500"], "no setting 'sample'"),
        (["--set", "samples=500.5"], "samples is 500.5"),
        (["--set", "stretch=NaN"], "stretch is nan"),
        (["--set", "phases=2"], "phases"),
        (["--crops", "none.csv"], "none.csv"),
        (["--backgrounds", "."], "no images"),
    ],
)
def test_bad_options_are_named(lbf_, folder, leaf_model, tmp_path, command, given, cause):
    leaf_model.save("old.lbf")
    assert cause in lbf_(*command, folder / "set.csv", "-o", "new.lbf", *given, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["old.lbf"]
