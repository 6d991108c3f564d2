"""The data that crosses the layers: poses, fits, and references to images."""

import gc
import weakref

import numpy as np
import pytest
from helpers import BOX, numbers, seeds
from hypothesis import given
from hypothesis import strategies as st
from reference.fits import Fits
from reference.fitter import Fitter

from lbf import Shape
from lbf.geometry.similarity import Pose, fit_pose, projector, to_points
from lbf.native.images import ImageRefs
from lbf.parameters.cascade import Patch
from lbf.stepwise.patches import sample_patches


def random_points(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j]


def random_poses(rng, count):
    axes = rng.uniform(0.1, 50, count) * np.exp(2j * np.pi * rng.random(count))
    return Pose(axes, 100 * random_points(rng, count))


def same(first, second):
    return np.allclose([first.axis, first.origin], [second.axis, second.origin])


@given(seeds)
def test_poses_compose_and_come_apart(rng):
    inner, outer, shape = random_poses(rng, 5), random_poses(rng, 5), random_points(rng, 7)
    both = inner.then(outer)
    assert np.allclose(both.to_image(shape), outer.to_image(inner.to_image(shape)))
    assert np.allclose(both.from_image(both.to_image(shape)), shape)
    assert same(both.within(outer), inner) and same(inner.within(outer).then(outer), inner)
    assert same(Pose.concatenate([both[:2], both[2:]]), both)


@given(seeds)
def test_the_distance_of_poses_is_the_same_in_any_frame(rng):
    first, second, frame = (random_poses(rng, 5) for _ in range(3))
    assert np.allclose(first.then(frame).distance(second.then(frame)), first.distance(second))
    assert np.allclose(first.distance(Pose(1, 0.3j).then(first)), 0.3)


@given(seeds, st.integers(2, 99))
def test_the_projector_gives_the_least_squares_pose(rng, count):
    template, shape = random_points(rng, count) + 3, 50 * random_points(rng, count)
    pose = fit_pose(template, shape)
    projected = projector(template) @ to_points(shape).ravel()
    assert same(Pose(*projected.reshape(2, 2) @ [1, 1j]), pose)
    assert same(Pose(*np.linalg.lstsq(np.vander(template, 2), shape)[0]), pose)


def random_fits(rng, model, count):
    fits = Fitter(model.views).blank(count)
    fits.points[:] = random_points(rng, *fits.points.shape)
    fits.errors[:], fits.scores[:] = rng.random(fits.errors.shape), rng.random(count)
    return fits


def fields(fits):
    return to_points(fits.points), fits.errors, fits.scores


@given(seeds, st.sampled_from([1, 3, 7]))
def test_medians_and_blends_of_fits_are_those_of_each_field(fast, rng, group):
    fits, others = random_fits(rng, fast, 4 * group), random_fits(rng, fast, 4 * group)
    results = fits, others, fits.medians(group), fits.blend(others, 3)
    for own, other, median, blend in zip(*map(fields, results), strict=True):
        assert np.array_equal(median, np.median(own.reshape(4, group, *own.shape[1:]), axis=1))
        assert np.allclose(blend, (own + 3 * other) / 4)


@given(seeds)
def test_a_fit_stays_whole_when_it_is_chosen_or_moved(fast, rng):
    fits, order = random_fits(rng, fast, 6), rng.permutation(6)
    moved = fits.copy()
    moved[order] = Fits.concatenate(list(fits))
    results = fits, moved[order], fits.best()
    for own, back, best in zip(*map(fields, results), strict=True):
        assert np.array_equal(back, own) and np.array_equal(best[0], own[fits.scores.argmax()])
    assert fits.best().score == fits.scores.max()


def test_a_shape_is_made_again_from_its_parts(fast, photo):
    shape = fast.align(photo, BOX)
    again = Shape.of(shape.points, shape.errors, shape.score, 4, shape.visible)
    assert np.array_equal(numbers(again), numbers(shape)) and (again.box, again.id) == (
        shape.box,
        4,
    )


def pixels_of(references):
    """What the kernels read from images of 32 by 16 pixels."""
    count = len(references)
    return sample_patches(references, Pose(np.ones(count), np.zeros(count)), Patch(32, 16, 16, 1))


# Each leads from a stack of three images to references to the last alone.
REFERENCES = {
    "one": lambda stack: ImageRefs.of(stack[2]),
    "a slice": lambda stack: ImageRefs.of_many(list(stack))[2:],
    "chosen from a stack": lambda stack: ImageRefs.of_stack(stack)[np.array([2])],
    "a stack in reverse": lambda stack: ImageRefs.of_stack(stack[::-1])[:1],
    "joined": lambda stack: ImageRefs.concatenate([ImageRefs.of(each) for each in stack])[2:],
    "mirrored": lambda stack: ImageRefs.of(stack[2, :, ::-1]).mirrored(),
}


@pytest.mark.parametrize("way", REFERENCES)
def test_references_keep_their_pixels_alive_and_no_longer(way):
    stack = np.random.default_rng(0).integers(256, size=(3, 16, 32), dtype=np.uint8).copy()
    references, wanted, watched = REFERENCES[way](stack), stack[2:].copy(), weakref.ref(stack)
    del stack
    gc.collect()
    assert watched() is not None and np.array_equal(pixels_of(references), wanted)
    del references
    assert watched() is None


def test_references_own_the_arrays_that_images_were_converted_to():
    images = np.random.default_rng(0).integers(256, size=(40, 16, 32))
    assert np.array_equal(pixels_of(ImageRefs.of_many(list(images))), images)
