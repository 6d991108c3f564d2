"""Labels follow the pixels. Each image here is black, with a white dot on one landmark."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import SMALL, seeds
from hypothesis import given

import lbf
from lbf.formats.boxes import BoxedImage
from lbf.geometry.boxes import bounds
from lbf.geometry.layout import Cover
from lbf.geometry.similarity import Pose, fit_pose, normalise, to_complex, to_points
from lbf.parameters.cascade import Patch
from lbf.stepwise.fitter import Fitter
from lbf.stepwise.patches import sample_patches
from lbf.training.augmentation.covers import paint_covers
from lbf.training.augmentation.images import augment
from lbf.training.augmentation.surroundings import add_clutter, cast_shadows
from lbf.training.data.objects import gather_objects
from lbf.training.data.scenes import load_scenes
from lbf.training.data.summary import summarise
from lbf.training.data.training_set import TrainingSet
from lbf.training.landmarks.cascade import empty_cascade

MEAN_3D = (
    (-0.5, -0.4, 0.2),
    (0.5, -0.4, 0.2),
    (0, 0, -0.4),
    (-0.3, 0.4, 0.1),
    (0.3, 0.4, 0.1),
    (0, -0.5, -0.1),
)
PLAIN = lbf.Layout(tuple("abcdef"))
MIRRORED = replace(PLAIN, mirror=(1, 0, 2, 4, 3, 5))
SOLID = replace(PLAIN, mean_3d=MEAN_3D)
CHANGES = ("turn", "nod", "morph", "splice", "stretch", "light", "shadow", "blur", "cover", "noise")
STILL = lbf.Config(SMALL["phases"], **dict.fromkeys(CHANGES, 0))
SCALE = 100  # pixels of object size in augmented images


def dotted(dot, size, layout=PLAIN):
    """Twelve objects of `size` pixels, the same for every `dot`. Some lie near an edge."""
    rng, (ys, xs), samples = np.random.default_rng(0), np.indices((2 * size, 3 * size)), []
    for _ in range(12):
        shape = to_complex(np.array(MEAN_3D)[:, :2] + rng.normal(0, 0.03, (6, 2)))
        middle = complex(rng.uniform(0.9, 2.1), rng.uniform(0.9, 1.1))
        shape = size * (shape * np.exp(0.2j * rng.normal()) + middle)
        image = 255 * np.exp(-((abs(xs + 1j * ys - shape[dot]) / (0.025 * size)) ** 2))
        samples.append(lbf.Sample(image.round().astype(np.uint8), to_points(shape), layout=layout))
    return lbf.Dataset(samples)


def training_set(data, size):
    labelled = TrainingSet.load(summarise(data, False, False), size, None)
    return replace(labelled, layout=data.layout)


def dot_in(image):
    """The centre of brightness, as x + iy."""
    ys, xs = np.indices(image.shape)
    return np.average(xs + 1j * ys, weights=image)


@pytest.mark.parametrize("size", [60, 100, 137, 400])
def test_labels_follow_a_crop_as_it_shrinks(size):
    data = dotted(0, size)
    labelled = training_set(data, 100)
    dots = np.array([dot_in(labelled.crops.image(i)) for i in range(len(data))])
    assert abs(dots - labelled.shapes[:, 0]).max() < 0.25  # half a pixel's slip would show
    assert np.allclose(to_points(labelled.crops.poses.to_image(labelled.shapes)), data.points)
    assert fit_pose(labelled.mean, labelled.shapes).size == pytest.approx(min(size, 100), rel=0.15)


AUGMENTATIONS = {
    "mirror": (MIRRORED, {}),
    "morph": (PLAIN, {"morph": 1}),
    "morph with depth": (SOLID, {"morph": 1}),
    "yaw": (SOLID, {"turn": 20}),
    "pitch": (SOLID, {"nod": 12}),
    "stretch": (PLAIN, {"stretch": 0.2}),
    "splice": (PLAIN, {"splice": 1}),
    "all": (
        replace(MIRRORED, mean_3d=MEAN_3D),
        {"morph": 0.5, "turn": 11, "nod": 6, "stretch": 0.05, "splice": 0.5, "blur": 0.5},
    ),
}


@pytest.mark.parametrize("name", AUGMENTATIONS)
@pytest.mark.parametrize("dot", [0, 2, 4])
def test_labels_follow_the_pixels(name, dot):
    layout, settings = AUGMENTATIONS[name]
    labelled, indices = training_set(dotted(dot, 120, layout), 200), np.arange(48) % 12
    config = replace(STILL, **settings)
    made = augment(labelled, indices, SCALE, config, np.random.default_rng(0))
    assert made.flipped.any() == bool(layout.mirror) and not made.flipped.all()

    gaps = []
    # A left point that is mirrored becomes a right one. A splice can show one of each.
    for image, shape, flipped in zip(made.images, made.shapes, made.flipped, strict=True):
        own = MIRRORED.mirror[dot] if flipped else dot
        ys, xs = np.indices(image.shape)
        near = image * (abs(xs + 1j * ys - shape[own]) < 0.2 * SCALE)
        if not (layout.mirror and config.splice):
            assert near.sum() == image.sum()
        elif near.max() < 100:
            continue
        gaps.append(dot_in(near) - shape[own])
        assert abs(gaps[-1]) < 0.7

    # Single dots are off where a warp bends them, but a slip would move all.
    assert len(gaps) >= 36 and np.mean(np.abs(gaps)) < 0.25 and abs(np.mean(gaps)) < 0.15
    old, new = (normalise(labelled.mean, each) for each in (labelled.shapes[indices], made.shapes))
    assert SCALE * abs(new - old).mean() > 0.5  # so labels that stayed behind would show


def test_a_missing_point_stays_missing_in_the_mirror():
    data = dotted(0, 60, MIRRORED)
    labelled = replace(training_set(data, 60), guessed=np.tile(np.arange(6) == 0, (12, 1)))
    made = augment(labelled, np.arange(12), 50, STILL, np.random.default_rng(0))
    assert np.array_equal(made.guessed, np.arange(6) == made.flipped[:, None])


@pytest.mark.parametrize("dot", [0, 2, 4])
def test_a_mirrored_object_shows_the_mirror_image_at_its_pose(dot):
    labelled = training_set(dotted(dot, 120, MIRRORED), 200)
    fitter, patch = Fitter.of(empty_cascade(labelled, STILL)), Patch(160, 160, SCALE, 4)
    objects = gather_objects(labelled, lbf.Extras(), fitter, None)
    poses = patch.pose(objects.poses)
    dots = np.array([dot_in(each) for each in sample_patches(objects.images, poses, patch)])
    assert len(dots) == 24
    assert abs(dots[:12] - poses[:12].from_image(labelled.shapes)[:, dot]).max() < 0.2
    assert abs(dots[12:] - (159 - dots[:12].conj())).max() < 0.05


@pytest.mark.parametrize("kind", ["crops", "scenes"])
def test_a_boxed_object_is_posed_as_its_landmarks_would_pose_it(specimens, leaf_model, kind):
    data = specimens[40:]
    labelled = replace(training_set(data, 128), mean=Fitter(leaf_model.views).means[0])
    boxed = [BoxedImage(each.image, bounds(each.points[None]), np.empty((0, 4))) for each in data]
    fitter, patch = Fitter(leaf_model.views), Patch(48, 48, 32, 4)
    objects = gather_objects(labelled, lbf.Extras(**{kind: boxed}), fitter, None)
    patches = sample_patches(objects.images, patch.pose(objects.poses), patch).astype(int)
    assert len(patches) == 20 and abs(patches[:10] - patches[10:]).mean(axis=(1, 2)).max() < 3


def test_boxes_follow_a_scene_through_its_flips():
    image = np.zeros((90, 140), np.uint8)
    image[10:31, 20:51], image[60:81, 100:121] = 100, 200
    marked = BoxedImage(image, np.array([[20.0, 10, 50, 30]]), np.array([[100.0, 60, 120, 80]]))
    scenes = load_scenes(None, None, lbf.Extras(scenes=[marked]), None)
    assert len({scene.pixels.tobytes() for scene in scenes}) == 4
    for scene in scenes:
        for level, box in zip((100, 200), scene.boxes, strict=True):
            ys, xs = np.nonzero(scene.pixels == level)
            assert box.tolist() == [xs.min(), ys.min(), xs.max(), ys.max()]
        assert not scene.is_background(Pose.of_boxes(scene.boxes)).any()
        assert scene.is_background(Pose(np.array([25]), np.array([70 + 45j]))).all()


@given(seeds)
def test_covers_mark_just_the_points_that_they_cover(rng):
    images, pieces = np.full((8, 48, 64), 128, np.uint8), ((0, 1, 2), (3,))
    places = rng.integers(-10, 70, (8, 200, 2))
    covered = paint_covers(images, to_complex(places), 40, [Cover(pieces, 0.1, 0.6, 0, 0)], rng)
    assert (covered[:, :4] == covered[:, :1]).all()
    inside = ((places >= 0) & (places < (64, 48))).all(axis=2)
    levels = images[inside.nonzero()[0], *places[inside].T[::-1]]
    clear = abs(levels - 64.0) > 1  # a point on the very edge is half covered
    assert np.array_equal(covered[inside][clear], levels[clear] < 64)


@given(seeds)
def test_clutter_changes_the_surroundings_and_spares_the_object(rng):
    own = rng.integers(256, size=(6, 96, 112), dtype=np.uint8)
    corners = np.array([0, 40, 40j, 40 + 40j]) + rng.integers(20, 36, (6, 1)) * (1 + 1j)
    images = own.copy()
    add_clutter(images, corners, 40, 0, rng)
    assert np.array_equal(images, own)
    add_clutter(images, corners, 40, 1, rng)
    for image, before, corner in zip(images, own, corners[:, 0].real.astype(int), strict=True):
        inside = np.s_[corner : corner + 41, corner : corner + 41]
        assert np.array_equal(image[inside], before[inside])
    assert np.mean(abs(images - own.astype(int)) > 1) > 0.1


@given(seeds)
def test_hard_shadows_darken_a_part_and_never_to_black(rng):
    images = np.full((16, 96, 112), 200, np.uint8)
    cast_shadows(images, 50, 1, rng)
    assert images.min() >= 45 and images.max() == 200 and 0.03 < np.mean(images < 150) < 0.7
