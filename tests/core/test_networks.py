"""The networks' kernels against the oracle, for any design that a model file can hold."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from helpers import opened, random_network, seeds
from hypothesis import given, settings
from hypothesis import strategies as st

from lbf.geometry.similarity import Pose
from lbf.kernels.constants import (
    FACINGS,
    LOG_ODDS,
    LOG_SIZE,
    MAX_TILE_HEIGHT,
    MAX_TILE_WIDTH,
    ROLL,
    SHIFT_X,
    SHIFT_Y,
)
from lbf.kernels.records import TILE
from lbf.native.images import ImageRefs
from lbf.parameters.detector import NetworkDetector
from lbf.stepwise import network as running
from lbf.stepwise.network import NetworkRunner
from lbf.training.networks.descent import gradients


def any_network(rng):
    sizes = [2 * int(rng.integers(2, 4)), *rng.integers(1, 4, rng.integers(3)).tolist()]
    widths = [*(16 * rng.integers(1, 4, len(sizes) - 1)).tolist(), 16]
    strides = [int(rng.choice([2, 4])), *(int(rng.integers(size)) + 1 for size in sizes[1:])]
    return random_network(rng, zip(sizes, strides, widths, strict=True), 4)


def assert_says(seen, outputs, windows):
    """`outputs` (N, 16) are the oracle's for the `windows`, as the poses that those expect."""
    assert np.allclose(seen.log_odds, outputs[:, LOG_ODDS], atol=1e-4)
    said, within = outputs.clip(-2, 2).T, seen.poses.within(windows)
    assert np.allclose(within.axis, np.exp(said[LOG_SIZE] + 1j * said[ROLL]), atol=1e-3)
    assert np.allclose(within.origin, said[SHIFT_X] + 1j * said[SHIFT_Y], atol=1e-3)


def test_the_inputs_are_about_logarithms():
    levels = np.arange(256)
    assert abs(oracle.network_inputs(levels) - np.log2((levels + 3) / 64)).max() < 0.09


@given(seeds, st.sampled_from([-np.inf, 0]))
def test_a_scan_gives_each_windows_outputs_and_place(rng, least):
    network, image = any_network(rng), rng.integers(256, size=(50, 70), dtype=np.uint8)
    window, stride = network.window, network.stride
    tiles, outputs, places = [], [], []
    for _ in range(3):
        # Sixty-fourths are exact in float32, so both ways round alike.
        a, t = (complex(*rng.integers(1, reach, 2)) / 64 for reach in (64, 2000))
        sides, taps = stride * rng.integers(1, 40 // stride + 2, 2), int(rng.integers(1, 3))
        made = oracle.network_outputs(
            network.layers, oracle.cut(image, a, t, *(sides + window - stride), taps)
        )
        ys, xs = stride * np.indices(made.shape[:2]).reshape(2, -1) + (window - 1) / 2
        tiles.append((a, t, *sides, taps))
        outputs.append(made.reshape(-1, 16))
        places.append(Pose(np.full(len(xs), a * network.scale), t + a * (xs + 1j * ys)))
    seen = NetworkRunner(network, wide=bool(rng.integers(2))).scan(
        ImageRefs.of(image), np.array(tiles, TILE), least
    )
    outputs = np.concatenate(outputs)
    passing = outputs[:, LOG_ODDS] >= least
    assert_says(seen, outputs[passing], Pose.concatenate(places)[passing])


@given(seeds, st.sampled_from([0, 1, 5]))
def test_a_look_is_centred_on_its_pose(rng, count):
    network, image = any_network(rng), rng.integers(256, size=(50, 70), dtype=np.uint8)
    a, t, side = complex(*rng.integers(1, 64, 2)) / 64, 30 + 20j, network.window
    poses = Pose(np.full(count, a * network.scale), np.full(count, t))
    levels = oracle.cut(image, a, t - a * (1 + 1j) * (side - 1) / 2, side, side, 2)
    outputs = oracle.network_outputs(network.layers, levels)[0].repeat(count, axis=0)
    seen = NetworkRunner(network, wide=bool(rng.integers(2))).look(ImageRefs.of(image), poses, 3)
    assert_says(seen, outputs, poses)
    assert np.array_equal(seen.facings, outputs[:, FACINGS:][:, :3].argmax(axis=1))


@given(seeds)
def test_a_network_writes_within_its_scratch(rng):
    network, guards = any_network(rng), []

    def guarded(size, clear):
        guards.append(np.full(size + 4096, 7, np.uint8)[size:])
        return guards[-1].base

    sides = np.array([MAX_TILE_WIDTH, MAX_TILE_HEIGHT]) // network.stride * network.stride
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "aligned_bytes", guarded)
        image = ImageRefs.of(np.zeros((1, 1), np.uint8))
        NetworkRunner(network, wide=bool(rng.integers(2))).scan(
            image, np.array([(1, 0, *sides, 1)], TILE), 0
        )
    assert guards and all((guard == 7).all() for guard in guards)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50_000), (50_000, 2), (40, 1500), (64, 64)])
def test_a_detector_that_passes_everything_on_images_of_any_shape(shape):
    rng, (model, _) = np.random.default_rng(0), opened("format1-face")
    network = random_network(rng, [(4, 4, 16), (3, 1, 16)], 12)
    network.layers[-1].weights[:] = 0
    network.layers[-1].weights[-1, LOG_ODDS] = 9
    model = replace(model, detector=NetworkDetector(network, network, 36))
    found = model.find(rng.integers(256, size=shape, dtype=np.uint8))
    assert bool(found) == (min(shape) > 36) and len(found) <= np.prod(shape) / 15**2
    assert all(np.isfinite(shape.points).all() for shape in found)


@settings(max_examples=20)
@given(seeds)
def test_the_gradients_are_the_finite_differences(rng):
    network = any_network(rng)
    count = 16 * int(rng.integers(1, 4))
    windows = rng.integers(256, size=(count, network.window, network.window), dtype=np.uint8)
    targets = rng.normal(size=(count, 16))

    def outputs(layers):
        return oracle.network_outputs(layers, windows, fixed=False)[:, 0, 0]

    found, said = gradients(network, windows, lambda said: said - targets)
    assert np.allclose(said, outputs(network.layers), atol=1e-4)
    for i, (layer, gradient) in enumerate(zip(network.layers, found, strict=True)):
        direction, losses, layers = rng.normal(size=gradient.shape), [], list(network.layers)
        for step in (1e-8, -1e-8):
            layers[i] = replace(layer, weights=layer.weights + step * direction)
            losses.append(((outputs(layers) - targets) ** 2).sum() / 2)
        slope = (losses[0] - losses[1]) / 2e-8
        assert abs((gradient * direction).sum() - slope) < 1e-3 * np.linalg.norm(gradient)
