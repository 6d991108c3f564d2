"""Views and networks from end to end, in miniature, on objects that are not faces."""

import logging
import pickle
from dataclasses import replace

import globes
import numpy as np
import pytest
from helpers import gap, numbers

import lbf
from lbf.geometry.boxes import bounds
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.layout import Cover
from lbf.geometry.similarity import to_complex, to_points
from lbf.parameters.detector import NetworkDetector
from lbf.training.data.checks import checked
from lbf.training.data.summary import summarise

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
YAWS = range(-85, 86, 10)
# Enough to run every step, but not to learn much.
TINY = globes.SETTINGS | {
    "phases": (replace(globes.SETTINGS["phases"][0], stages=2),),
    "samples": 400,
    "forest_samples": 200,
    "judge_samples": 300,
    "network_windows": 600,
}


@pytest.fixture(scope="module")
def data():
    return globes.labelled(np.random.default_rng(0), np.linspace(-90, 90, 240))


@pytest.fixture(scope="module")
def model(data):
    return lbf.train(data, "quick", detector=True, **globes.SETTINGS)


@pytest.fixture(scope="module")
def pictures():
    rng = np.random.default_rng(1)
    return [globes.picture(rng, yaw) for yaw in YAWS]


def assert_fitted(shapes, pictures):
    """The wrong view is off by several pixels. Hidden points count as the others do."""
    gaps = [gap(shape, points) for shape, (_, points, _) in zip(shapes, pictures, strict=True)]
    assert np.median(gaps) < 0.5 and np.sort(gaps)[-2] < 1.5, gaps


def test_training_makes_two_views_and_networks(model):
    assert [view.mirrored for view in model.views] == [False, True]
    assert isinstance(model.detector, NetworkDetector) and model.layout == globes.LAYOUT


def test_align_chooses_the_view(model, pictures):
    images, boxes = zip(*((image, bounds(points)) for image, points, _ in pictures), strict=True)
    shapes = list(map(model.align, images, boxes))
    assert_fitted(shapes, pictures)
    for shape, among in zip(shapes, model.align_many(images, boxes), strict=True):
        assert np.array_equal(numbers(shape), numbers(among))
    assert_fitted([model.align(image, start=points + 2) for image, points, _ in pictures], pictures)


def test_find_chooses_the_view(model, pictures):
    assert_fitted([model.find(image)[0] for image, _, _ in pictures], pictures)
    boxed = [
        model.find(image, detector=lambda _, points=points: [bounds(points)])[0]
        for image, points, _ in pictures
    ]
    assert_fitted(boxed, pictures)
    assert model.find(globes.ground(np.random.default_rng(0)), min_score=0.9) == []


def test_points_that_are_turned_away_are_not_visible(model, pictures):
    said = np.array([model.align(image, start=points).visible for image, points, _ in pictures])
    seen = np.array([seen for _, _, seen in pictures])
    assert (said[seen] > 0.5).mean() > 0.95 and (said[~seen] < 0.5).mean() > 0.85
    assert said[np.abs(YAWS) < 20].min() > 0.8


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("min_score", [None, 0.7])
def test_a_track_keeps_its_id_through_a_turn_without_a_jump(model, smooth, min_score):
    ground, misses = np.full((128, 128), 70, np.uint8), []
    tracker = lbf.Tracker(model, smooth=smooth, min_score=min_score)
    for yaw in 80 * np.sin(np.linspace(0, 2 * np.pi, 250)):
        frame, points, _ = globes.paint(ground, globes.rotation(yaw), 50, 64 + 64j)
        shape = tracker.update(frame)[0]
        assert shape.id == 0, yaw
        misses.append(shape.points - points)
    misses = np.array(misses)
    assert np.linalg.norm(misses, axis=2).mean(axis=1).max() < 1.5
    assert np.linalg.norm(np.diff(misses, axis=0), axis=2).mean(axis=1).max() < 1


def test_the_model_survives_saving_and_pickling(model, pictures, tmp_path):
    model.save(tmp_path / "globes.lbf")
    for again in (lbf.load(tmp_path / "globes.lbf"), pickle.loads(pickle.dumps(model))):
        assert again.fingerprint == model.fingerprint
        for image, _, _ in pictures[::4]:
            assert np.array_equal(numbers(again.find(image)[0]), numbers(model.find(image)[0]))


def test_the_detector_can_be_lent(model, data, pictures, leaf_model, specimens):
    settings = globes.SETTINGS | {"network_windows": 0, "phases": globes.SETTINGS["phases"][:2]}
    borrower = lbf.train(data[::2], "quick", 1, detector=model, **settings | {"judge_samples": 300})
    assert borrower.detector is model.detector
    assert_fitted([borrower.find(image)[0] for image, _, _ in pictures], pictures)
    with pytest.raises(lbf.InputError, match="only a detector of networks"):
        lbf.train(data, detector=leaf_model)
    for others, options in ((specimens, {}), (data, {"side_yaw": 0})):
        with pytest.raises(lbf.InputError, match="same landmarks and views"):
            lbf.train(others, detector=model, **options)


def test_a_new_detector_leaves_the_views_as_they_are(model, data, pictures):
    new = lbf.train_detector(model, data[::3], network_windows=600, judge_samples=300)
    assert new.detector is not model.detector
    for image, points, _ in pictures:
        before, after = (each.align(image, start=points) for each in (model, new))
        assert gap(before, after) == 0 and np.array_equal(before.visible, after.visible)
    for change in ({"side_yaw": 30}, {"network_windows": 0}):
        with pytest.raises(lbf.InputError, match="side_yaw"):
            lbf.train_detector(model, data, **change)


def test_a_run_stopped_in_its_second_view_ends_alike_on_other_threads(data, tmp_path, caplog):
    options, shares = TINY | {"detector": True, "checkpoint": tmp_path / "checkpoint"}, []

    def stop(share):
        shares.append(share)
        if len(shares) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lbf.train(data[::3], "quick", progress=stop, **options)
    with caplog.at_level(logging.INFO, "lbf"):
        resumed = lbf.train(data[::3], "quick", threads=2, **options)
    assert "Going on after stage 3" in caplog.text
    whole = lbf.train(data[::3], "quick", threads=1, **options | {"checkpoint": None})
    assert resumed.fingerprint == whole.fingerprint


def test_framed_objects_get_views_without_a_detector(data, pictures):
    model = lbf.train(data[::3], "quick", detector=False, **TINY | {"network_windows": 0})
    assert model.detector is None and len(model.views) == 2
    for shapes in (
        model.find(pictures[0][0]),
        lbf.Tracker(model, min_score=0).update(pictures[0][0]),
    ):
        assert len(shapes) == 1 and np.isfinite(numbers(shapes[0])).all()


def test_what_a_second_view_lacks_is_named(data):
    with pytest.raises(lbf.InputError, match="needs network_windows"):
        lbf.train(data, detector=True, **TINY | {"network_windows": 0})
    with pytest.raises(lbf.InputError, match="20 samples on either side"):
        lbf.train(data[80:160], **TINY)
    with pytest.raises(lbf.InputError, match="has none to learn"):
        lbf.train(data[90:150], validation=data[:40], **TINY)


def layout_after_summary(samples):
    return summarise(checked(samples, trust_y=True), False, None).layout


@pytest.mark.parametrize("yaws", [(-90, 90), (0, 90), (-90, -30)])
def test_a_users_layout_survives_however_the_objects_are_turned(yaws):
    samples = globes.labelled(np.random.default_rng(0), np.linspace(*yaws, 40))
    assert layout_after_summary(samples) == globes.LAYOUT


def test_a_layout_of_arrays_becomes_one_that_can_be_saved(data):
    layout = replace(globes.LAYOUT, mirror=np.array(globes.LAYOUT.mirror), mean_3d=globes.SOLID)
    assert (
        layout_after_summary([replace(each, layout=layout) for each in data[::9]]) == globes.LAYOUT
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"mean_3d": 100 * globes.SOLID}, "about size 1"),
        ({"mean_3d": globes.SOLID[1:]}, "does not fit"),
        ({"mirror": (*range(11), -1)}, "does not exist"),
    ],
)
def test_a_layout_that_no_file_could_hold_is_refused_before_training(data, change, cause):
    layout = replace(globes.LAYOUT, **change)
    with pytest.raises(lbf.InputError, match=f"layout cannot be used: .*{cause}"):
        lbf.train([replace(each, layout=layout) for each in data], **TINY)


def test_a_users_depth_and_covers_are_kept_for_a_known_layout():
    known, rng = known_layout("face68"), np.random.default_rng(0)
    flatter = tuple((x, y, z / 2) for x, y, z in known.mean_3d)
    own = {"mean_3d": flatter, "covers": (Cover(((8, 30),), 0.1, 0.5, 0, 255),)}
    points, image = to_points(60 * to_complex(np.array(flatter))) + 64, globes.ground(rng)
    layout = replace(lbf.Layout.numbered(68), **own)
    samples = [lbf.Sample(image, rng.normal(points, 0.3), layout=layout) for _ in range(5)]
    assert layout_after_summary(samples) == replace(known, **own)
