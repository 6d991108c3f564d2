"""The error that training reports is the one that users get, also where that is a poor one."""

import logging

import leaves
import numpy as np
import pytest
from helpers import SMALL

import lbf
from lbf.geometry.boxes import bounds


def any_way_up(rng):
    return lbf.Sample(*leaves.specimen(rng, 96, turn=999))


def facing_both_ways(rng):
    """Half leaves on their sides, of which half are mirrored. Many fits fail on those."""
    image, points = leaves.specimen(rng, 96)
    image, points = np.asarray(image).transpose(1, 0, 2), points[:, ::-1]
    if rng.random() < 0.5:
        image, points = image[:, ::-1], points * [-1, 1] + [95, 0]
    return lbf.Sample(image, points[:5])


def boxed(rng):
    sample = facing_both_ways(rng)
    return lbf.Sample(sample.source, sample.points, bounds(sample.points))


@pytest.mark.parametrize("draw", [any_way_up, facing_both_ways, boxed])
@pytest.mark.parametrize("pilot", [False, True])
def test_the_held_out_error_is_that_of_new_samples(draw, pilot, caplog):
    settings = {name: value for name, value in SMALL.items() if not (pilot and name == "phases")}
    figures = [("held_out_error", False)] + [("found_error", True)] * (draw is boxed)
    reported = measured = np.zeros(len(figures))
    # A mean of 20 or 40 errors with a long tail is rough, so three sets are summed.
    for rng in map(np.random.default_rng, range(3)):
        data = [draw(rng) for _ in range(300)]
        with caplog.at_level(logging.INFO, "lbf"):
            model = lbf.train(data[:200], **settings)
        assert f"Held-out error: {model.training['held_out_error']:.2f}%" in caplog.text
        reported = reported + [model.training[key] for key, _ in figures]
        measured = measured + [lbf.evaluate(model, data[200:], find=f).mean for _, f in figures]
    # Fits from good starts give about a third.
    assert ((reported / measured > 0.6) & (reported / measured < 1.7)).all()
