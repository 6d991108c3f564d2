"""Presets, and the ends of the settings' ranges: a model, or a named cause."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import SMALL_DETECTOR, drawn_face, numbers

import lbf
from lbf.training.detector import boosting
from lbf.training.presets import PRESETS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
PHASE = lbf.PhasePlan(32, 0.3, 2, 32, 3, 8, (0.4, 0.2))
# Enough to run every step of training, in a fifth of a second.
TINY = {
    "phases": (PHASE, replace(PHASE, scale=48)),
    "candidates": 32,
    "samples": 600,
    "node_samples": 300,
    **{f"{part}_samples": 300 for part in ("forest", "judge", "gate", "detector")},
    **{f"{part}_trees": 16 for part in ("judge", "gate", "detector")},
}


@pytest.fixture(scope="module")
def faces():
    rng = np.random.default_rng(0)
    return [drawn_face(rng) for _ in range(12)]


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_in_miniature(specimens, preset, tmp_path):
    """Its own phases, on few samples."""
    few = {"samples": 1500, "forest_samples": 300, "candidates": 32, "judge_samples": 300}
    lbf.train(specimens[:30], preset, **few).save(tmp_path / "model.lbf")
    model = lbf.load(tmp_path / "model.lbf")
    stages = sum(plan.stages for plan in PRESETS[preset].phases)
    assert model.training["preset"] == preset and f" {stages} stages" in repr(model)
    assert lbf.evaluate(model, specimens[40:]).mean_pixels < 1.5


def each(value, names):
    return dict.fromkeys(names.split(), value)


SHARES = "boosting robust shift zoom other_shapes foreign_boxes headroom light shadow blur cover"
LEAST = {
    **each(0, f"{SHARES} morph splice stretch roll turn nod noise min_size"),
    **each(100, "samples forest_samples node_samples judge_samples gate_samples detector_samples"),
    **each(1, "starts candidates"),
    **each(1e-6, "penalty proposals"),
    **each(0.01, "bag rate"),
    "epochs": 2,
}
EXTREMES = {
    "least": LEAST,
    "least phase": {"phases": (lbf.PhasePlan(16, 0, 1, 4, 1, 2, (0.001, 0.001)),)},
    "most phase": {"phases": (PHASE, lbf.PhasePlan(32, 2, 1, 16, 8, 1024, (2, 2), 4, 2))},
    "most shares": each(1, f"{SHARES} bag rate") | {"noise": 180},
    "most warps": each(1, "morph splice stretch") | each(180, "roll turn nod"),
    "stretch": {"stretch": 1},
    "morph": {"morph": 1},
    "most penalty": each(1000, "penalty proposals") | each(100_000, "starts min_size"),
    "least penalty": {"penalty": 1e-6},
}


def assert_runs(model, sample):
    shapes = [model.align(sample.image, (20, 20, 108, 108)), *model.find(sample.image)]
    assert all(np.isfinite(numbers(shape)).all() and 0 <= shape.score <= 1 for shape in shapes)


@pytest.mark.parametrize("name", EXTREMES)
@pytest.mark.parametrize("kind", ["leaves", "faces"])
def test_settings_at_the_ends_of_their_ranges(specimens, faces, kind, name):
    data = faces if kind == "faces" else specimens[:12]
    assert_runs(lbf.train(data, "quick", detector=True, **TINY | EXTREMES[name]), data[0])


def test_a_detector_takes_no_more_samples_than_fit_in_memory(specimens, monkeypatch):
    monkeypatch.setattr(boosting, "_MOST_WINDOWS", 300)
    monkeypatch.setattr(boosting, "_MOST_DRAWS", 300)
    usual, most = (
        lbf.train(specimens[:12], "quick", detector=True, **TINY | settings).detector
        for settings in ({}, each(100_000_000, "detector_samples node_samples"))
    )
    assert np.array_equal(usual.votes, most.votes)


def test_a_detector_of_the_most_trees_still_finds(specimens, leaf_model):
    settings = SMALL_DETECTOR | {
        "detector_trees": 4096,
        "detector_samples": 500,
        "node_samples": 200,
    }
    model = lbf.train_detector(leaf_model, specimens[:40], **settings)
    assert lbf.evaluate(model, specimens[40:]).missed == 0


@pytest.mark.parametrize("name", LEAST)
@pytest.mark.parametrize("value", [-1, 10**9, np.nan])
def test_a_setting_out_of_range_is_named(name, value):
    with pytest.raises(lbf.InputError, match=f"^{name} is {value}, but must be"):
        lbf.Config((PHASE,), **{name: value})


@pytest.mark.parametrize("phases", [(), 2, PHASE, [(32, 0.3)], "fast"])
def test_phases_that_are_none_are_named(specimens, phases):
    with pytest.raises(lbf.InputError, match="phases"):
        lbf.train(specimens, phases=phases)
