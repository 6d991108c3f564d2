"""The kernels against the oracle."""

import ctypes
import mmap
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import oracle
import pytest
from helpers import BOX, opened, seeds
from hypothesis import given
from hypothesis import strategies as st

from lbf import Layout, Model, Shape
from lbf.geometry.similarity import Pose
from lbf.kernels.constants import TREE_TAPS as TAPS
from lbf.kernels.nodes import pack_nodes, pack_pixels, unpack_nodes
from lbf.kernels.records import TILE
from lbf.native.images import ImageRefs
from lbf.parameters.cascade import Cascade, Patch, Phase, Stage
from lbf.parameters.view import View
from lbf.stepwise.fitter import Fitter
from lbf.stepwise.patches import find_leaves, flatten, sample_patches
from lbf.stepwise.scanner import Scanner
from lbf.stepwise.suppression import strongest
from lbf.training.trees.regression import solve
from lbf.training.trees.split_kernels import BLOCK, SPLIT, grow_scratch, grow_tree, pool_leaves


def random_nodes(rng, trees, tests):
    shape = (trees, 2**tests - 1)
    pixels = (
        pack_pixels(*rng.integers(-16, 16, (2, *shape)), rng.integers(4, size=shape)) for _ in "12"
    )
    return pack_nodes(*pixels, rng.integers(-6, 6, shape))


def random_stage(rng, points, outputs):
    trees, tests, rank = 4 * rng.integers(1, 80), rng.integers(1, 9), 2 * rng.integers(1, 40)
    return Stage(
        rng.integers(points, size=trees, dtype=np.int32),
        random_nodes(rng, trees, tests),
        rng.integers(-128, 128, (trees, 2**tests, rank), np.int8),
        np.full(rank, 2e-6, np.float32),
        rng.integers(-128, 128, (rank, outputs), np.int8),
        rng.random(outputs, np.float32),
    )


def cut(image, a, t, patch):
    return sample_patches(ImageRefs.of(image), Pose(np.array([a]), np.array([t])), patch)[0]


@given(seeds)
def test_nodes_unpack_to_what_was_packed(rng):
    x, y, channel = *rng.integers(-16, 16, (2, 2, 9)), rng.integers(4, size=(2, 9))
    threshold = rng.integers(-32, 32, 9)
    unpacked = unpack_nodes(pack_nodes(*pack_pixels(x, y, channel), threshold))
    for got, wanted in zip(unpacked, (x, y, channel, 4 * threshold), strict=True):
        assert np.array_equal(got, wanted)


@given(
    seeds,
    st.sampled_from([(), (3,), (4,)]),
    st.sampled_from([1, 2, 4]),
    st.sampled_from([1, -1, 2]),
)
def test_patches(rng, colours, taps, step):
    image = rng.integers(256, size=(*rng.integers(1, 90, 2), *colours), dtype=np.uint8)[
        ::step, ::-step
    ]
    # Sixty-fourths are exact in float32, so both ways round alike.
    a, t = (complex(*rng.integers(-reach, reach, 2)) / 64 for reach in (128, 4000))
    patch = Patch(16 * int(rng.integers(2, 7)), 4 * int(rng.integers(4, 20)), 16, taps)
    got = cut(image, a, t, patch)
    assert np.array_equal(got, oracle.cut(image, a, t, patch.width, patch.height, taps))


@given(seeds, st.sampled_from([(), (3,)]), st.sampled_from([1, -1]))
def test_patches_that_lie_inside_the_image_or_just_leave_it(rng, colours, step):
    image = rng.integers(256, size=(70, 70, *colours), dtype=np.uint8)[::step, ::step]
    a = complex(*rng.integers(-64, 64, 2)) / 64
    t = complex(*rng.integers(15, 55, 2)) - a * (16 + 16j)
    got = cut(image, a, t, Patch(32, 32, 16, 1))
    assert np.array_equal(got, oracle.cut(image, a, t, 32, 32, 1))


@pytest.mark.skipif(sys.platform != "linux", reason="guards pages by mprotect")
@pytest.mark.parametrize("colours", [1, 3, 4])
@pytest.mark.parametrize("at_end", [False, True])
def test_no_call_reads_past_an_image(fast, colours, at_end):
    page, rng = mmap.PAGESIZE, np.random.default_rng(0)
    pages = np.frombuffer(mmap.mmap(-1, 34 * page), np.uint8)
    for guard in (pages[:page], pages[-page:]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), page, 0) == 0
    room = pages[page:-page]
    for height, width in [(1, 1), (1, 2), (2, 1), (64, 64), (49, 81), (80, 33)]:
        size = height * width * colours
        image = (room[-size:] if at_end else room[:size]).reshape(height, width, colours)
        image[:] = rng.integers(256, size=image.shape)
        for view in (image, image[::-1, ::-1], image[..., 2::-1]):
            assert len(fast.find(view, min_size=16, min_score=0.9)) == 0
            assert fast.align(view, (-9, -9, width + 9, height + 9)).score < 0.9


@given(seeds, st.sampled_from([1, 2, 9, 127, 128, 129, 256]), st.sampled_from([0, 1, 128, 255]))
def test_dark_patches_are_brightened(rng, levels, least_white):
    image = rng.integers(levels // 2 + 1, size=(20, 48), dtype=np.uint8)
    image[rng.integers(20), rng.integers(48)] = levels - 1
    got = cut(image, 1, 0, Patch(48, 20, 16, 1, least_white))
    assert np.array_equal(got, oracle.brightened(image.astype(int), least_white))
    assert levels == 1 or got.max() >= least_white - 1


@given(seeds, st.sampled_from([2, 30, 256]))
def test_channels_and_trees(rng, contrast):
    patch = rng.integers(
        contrast, size=(4 * rng.integers(4, 20), 16 * rng.integers(2, 7)), dtype=np.uint8
    )
    shape, stage = rng.integers(-200, 800, (11, 2)) / 8 @ [1, 1j], random_stage(rng, 11, 22)
    got = find_leaves(patch[None], flatten(shape[None]), stage.landmarks, stage.nodes)[0]
    assert np.array_equal(got, oracle.leaves(oracle.channels(patch), shape, stage))


def fit_box(model, image, box, facing):
    return Shape(
        Fitter(model.views, model.layout.mirror)
        .fit_boxes(ImageRefs.of(image, box), facing)
        .block[0]
    )


def assert_as_the_oracle(model, image, box):
    facings = [(view, flip) for view in model.views for flip in range(1 + view.mirrored)]
    for facing, (view, flip) in enumerate(facings):
        shape, mirror = fit_box(model, image, box, facing), model.layout.mirror if flip else None
        points, errors, visible, score = oracle.align(view.cascade, image, box, mirror)
        assert np.array_equal(shape.points, points)
        assert shape.errors == pytest.approx(errors, rel=1e-5)
        assert shape.visible == pytest.approx(visible, abs=1e-5)
        assert shape.score == pytest.approx(score, rel=1e-5)


def random_model(rng):
    """One view, which is mirrored too."""
    count = int(rng.integers(2, 40))
    mean = rng.uniform(-0.5, 0.5, (count, 2)).astype(np.float32)
    phases = tuple(
        Phase(Patch(32, 36, 24, taps, 128), (random_stage(rng, count, 2 * count),) * 2)
        for taps in rng.integers(1, 5, 2).tolist()
    )
    judge, visibility = (random_stage(rng, count, outputs) for outputs in (count + 2, count))
    visibility = replace(visibility, bias=3 * visibility.bias - 1)
    mirror, pairs = np.arange(count), rng.permutation(count)[: count // 3 * 2].reshape(2, -1)
    mirror[pairs] = pairs[::-1]
    view = View(Cascade(mean, 0.9 * mean, phases, judge, visibility), mirrored=True)
    return Model((view,), replace(Layout.numbered(count), mirror=tuple(mirror.tolist())))


@given(seeds, st.sampled_from([1, 9]))
def test_random_cascades(photo, rng, dimming):
    image = photo[:170, :260] // dimming  # its edges cut the box
    assert_as_the_oracle(random_model(rng), image, BOX + rng.uniform(-30, 30, 4))


def test_a_mirrored_facing_gives_the_mirrored_fit_in_the_mirrored_image(photo):
    image, gaps = photo[:300, :300], []
    for rng in map(np.random.default_rng, range(30)):
        model, box = random_model(rng), BOX + rng.uniform(-30, 30, 4)
        mirror, fitter = list(model.layout.mirror), Fitter(model.views, model.layout.mirror)
        start = Pose.of_boxes(box[None]).to_image(fitter.starts[0])
        own = fit_box(model, image, box, 0), Shape(fitter.fit(ImageRefs.of(image), start).block[0])
        others = (
            fit_box(model, image[:, ::-1], (299 - box[2], box[1], 299 - box[0], box[3]), 1),
            Shape(
                fitter.fit(ImageRefs.of(image[:, ::-1]), 299 - start[:, mirror].conj(), 1).block[0]
            ),
        )
        for shape, other in zip(own, others, strict=True):
            points = other.points * [-1, 1] + [299, 0]
            pairs = (
                (shape.points, points),
                (shape.errors, other.errors),
                (shape.visible, other.visible),
            )
            gaps.append(max(abs(first - second[mirror]).max() for first, second in pairs))
    assert np.quantile(gaps, 0.7) < 1e-3  # in a few, some place is rounded to the other pixel


@pytest.mark.parametrize("zoom", [1, 3])  # of a large face, only some rows are read
def test_bundled_models(bundled, photo, zoom):
    image = photo[:230, :330].repeat(zoom, axis=0).repeat(zoom, axis=1)
    for box in BOX + np.random.default_rng(0).uniform(-8, 8, (6, 4)):
        assert_as_the_oracle(bundled, image, zoom * box)


def test_features_are_the_lit_leaves(fast, photo, face):
    cascade, shape = fast.views[0].cascade, face.points.astype(float) @ [1, 1j]
    mean = cascade.mean.astype(float) @ [1, 1j]
    for number, (patch, stage) in enumerate(cascade.stages):
        a, t = oracle.frame(*np.linalg.lstsq(np.vander(mean, 2), shape)[0], patch)
        levels = oracle.cut(photo, a, t, patch.width, patch.height, patch.taps)
        planes = oracle.channels(oracle.brightened(levels, patch.least_white))
        wanted = oracle.leaves(planes, (shape - t) / a, stage)
        assert np.array_equal(fast.features(photo, face.points, number), wanted)


def test_scan():
    model, photo = opened("format1-face")
    detector, pose = model.detector, Pose(3.25, -90 - 54j)
    tiles = np.array([(pose.axis, pose.origin, 64, 40, TAPS)], TILE)
    windows, votes = Scanner(detector).scan(ImageRefs.of(photo), tiles)
    sums = oracle.window_sums(detector, oracle.cut(photo, pose.axis, pose.origin, 96, 72, TAPS))
    places = (windows.within(pose).origin - (16 + 16j)) / 2
    columns, rows = np.rint([places.real, places.imag]).astype(int)
    assert np.array_equal(votes, sums[rows, columns])
    assert votes.max() == sums.max() > 0


@given(seeds)
def test_suppression(rng):
    a, t = (
        rng.uniform(10, 40, 60) * np.exp(0.2j * rng.normal(size=60)),
        rng.uniform(0, 60, (60, 2)) @ [1, 1j],
    )
    sums, kept = rng.random(60), []
    for i in np.argsort(-sums):
        near = abs(t[kept] - t[i]) < 0.25 * abs(a[kept])
        if not (near & (abs(a[kept] - a[i]) < 0.25 * np.maximum(abs(a[kept]), abs(a[i])))).any():
            kept.append(i)
    assert strongest(Pose(a, t), sums).tolist() == kept


@given(seeds)
def test_a_node_takes_the_split_that_most_reduces_variance(rng):
    pool = rng.integers(100, size=(700, 3 * BLOCK), dtype=np.uint8)
    targets = rng.integers(-127, 128, (700, 2), np.int16)
    blocks = np.array([[[0, BLOCK], [5, 2 * BLOCK]]], np.int32)
    draws = rng.integers(1 << 16, size=(1, 2, BLOCK), dtype=np.uint16)
    splits, leaves = np.empty(1, SPLIT), np.empty(700, np.uint8)
    members, scratch = np.arange(700, dtype=np.int32), grow_scratch(1, 2, 700)
    grow_tree(pool, targets, members, blocks, draws, 700, 1e-9, *scratch, splits)
    pool_leaves(pool, splits, leaves)

    def variance(right):
        return sum(
            targets[side].var(axis=0).sum() * side.sum() for side in (right, ~right) if side.any()
        )

    offers = []
    for (first, second), picks in zip(blocks[0], draws[0].astype(int) * 700 >> 16, strict=True):
        gaps = pool[:, first:][:, :BLOCK].astype(int) - pool[:, second:][:, :BLOCK]
        offers += [variance(gaps[:, i] > gaps[picks[i], i] // 4 * 4) for i in range(BLOCK)]
    assert variance(leaves == 1) == pytest.approx(min(offers))


def test_ridge_regression():
    rng = np.random.default_rng(0)
    lit = rng.integers(8, size=(900, 12), dtype=np.uint8)
    targets = rng.normal(size=(12, 8, 20))[np.arange(12), lit].sum(axis=1) + rng.normal(
        size=(900, 20)
    )
    got = solve(lit, 3, targets, np.array(40.0), 30, rng, None)
    assert abs(got - oracle.ridge(lit, 3, targets, 40)).max() < 0.01


@pytest.mark.skipif("NUMBA_CPU_NAME" in os.environ, reason="this is the run for another CPU")
def test_all_of_this_on_a_generic_cpu(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(command, env=os.environ | generic, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
