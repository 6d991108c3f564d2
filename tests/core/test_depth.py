"""Turns and hidden points, from a 3-D mean."""

import globes
import numpy as np
import pytest
from helpers import seeds
from hypothesis import given
from hypothesis import strategies as st

from lbf.geometry.depth import far_side, fit_cameras, place_missing
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.similarity import to_complex
from lbf.training.data.hidden import complete_shapes

layouts = pytest.mark.parametrize(
    "layout", [known_layout("face68"), globes.LAYOUT], ids=["face", "globe"]
)


def seen_at(solid, *angles):
    """The shape (1, L), and which of its points are on the far side."""
    shape = 80 * to_complex(solid @ globes.rotation(*angles).T) + (300 + 200j)
    return shape[None], (solid[:, 0] * angles[0] > 0)[None]


@layouts
@given(st.floats(-90, 90), st.floats(-30, 30), st.floats(-180, 180))
def test_a_turn_is_recovered_without_the_far_side(layout, yaw, pitch, roll):
    solid = np.array(layout.mean_3d)
    shape, far = seen_at(solid, yaw, pitch, roll)
    cameras = fit_cameras(layout, np.where(far, np.nan, shape))
    assert cameras.yaws == pytest.approx([yaw], abs=0.1)
    assert np.allclose(cameras.rotations, globes.rotation(yaw, pitch, roll), atol=0.002)
    assert abs(cameras.project(solid) - shape).max() < 0.2
    assert abs(yaw) < 1 or np.array_equal(far_side(solid, cameras), far)


@layouts
@pytest.mark.parametrize("yaw", [-90, -60, 45, 75, 90])
def test_hidden_points_of_an_odd_object_land_near_their_places(layout, yaw):
    rng, mean, shapes = np.random.default_rng(0), np.array(layout.mean_3d), []
    for _ in range(30):  # each is bent smoothly, and alike on both sides
        even = np.column_stack([abs(mean[:, 0]), mean[:, 1:]])
        bend = 0.03 * np.sin(even @ rng.normal(0, 3, (3, 3)) + rng.uniform(0, 7, 3))
        bend[:, 0] *= 2 * mean[:, 0]
        shape, far = seen_at(mean + bend, yaw, *rng.normal(0, 10, 2))
        shapes.append(shape[0])
    given = np.where(far, np.nan, shapes)
    cameras = fit_cameras(layout, given)
    placed, hidden = place_missing(layout, cameras, given), far[0]
    assert np.array_equal(placed[:, ~hidden], given[:, ~hidden])
    assert abs(cameras.yaws - yaw).mean() < 5
    bent, rigid = (abs(each - shapes)[:, hidden].mean() for each in (placed, cameras.project(mean)))
    assert bent < 0.05 * 80 and bent < rigid


@layouts
@given(seeds, st.integers(2, 5))
def test_a_few_points_give_some_view(layout, rng, count):
    shape, _ = seen_at(np.array(layout.mean_3d), *rng.uniform(-90, 90, 3))
    shape[0, rng.permutation(len(layout))[count:]] = np.nan
    assert np.isfinite(place_missing(layout, fit_cameras(layout, shape), shape)).all()


FAR, NEAR = 5, 9  # a pair of marks, when the globe is turned to the right


@pytest.mark.parametrize(
    ("yaw", "point", "said", "is_hidden"),
    [
        (70, FAR, np.nan, True),
        (-70, NEAR, np.nan, True),
        (70, NEAR, np.nan, False),
        (3, FAR, np.nan, False),
        (70, FAR, 1, False),
        (70, NEAR, 0, True),
    ],
)
def test_hidden_points_are_told_from_unlabelled_ones(yaw, point, said, is_hidden):
    truth = np.concatenate([seen_at(globes.SOLID, each)[0] for each in (yaw, *range(-80, 81, 10))])
    shapes, visible = truth.copy(), np.full(truth.shape, np.nan)
    shapes[0, point], visible[0, point] = np.nan, said
    done = complete_shapes(shapes, visible, globes.LAYOUT, to_complex(globes.SOLID))
    assert done.yaws[0] == pytest.approx(yaw, abs=0.1) and np.isfinite(done.shapes).all()
    assert done.guessed.sum() == done.guessed[0, point] == (not is_hidden)
    assert (done.visible == 0).sum() == (done.visible[0, point] == 0) == is_hidden
    assert not is_hidden or abs(done.shapes - truth).max() < 0.1


def test_where_no_sample_says_what_is_seen_a_labelled_point_is():
    views = [seen_at(globes.SOLID, yaw) for yaw in (0, 70, 0)]
    shapes, far = map(np.concatenate, zip(*views, strict=True))
    unsaid, mean = np.full(shapes.shape, np.nan), to_complex(globes.SOLID)
    done = complete_shapes(np.where(far, np.nan, shapes), unsaid, globes.LAYOUT, mean)
    assert np.array_equal(done.visible, ~far)
