import tracemalloc

import numpy as np
import pytest
from helpers import turned_face

from lbf import InputError, Layout, Shape
from lbf.drawing.overlay import draw
from lbf.geometry.known_layouts import known_layout

LINE = Layout(("a", "b", "c"), outlines=((0, 1, 2),))
BLACK = np.zeros((100, 120), np.uint8)


def ink(points, layout=None):
    return np.asarray(draw(BLACK, [np.array(points, float)], layout, "white"))[..., 0]


@pytest.mark.parametrize("point", [(30, 40), (30.25, 40.5), (77.8, 12.1)])
def test_a_dot_is_centred_on_its_point(point):
    weights = ink([point]).astype(float)
    y, x = np.indices(weights.shape)
    centre = np.average(x, weights=weights), np.average(y, weights=weights)
    assert centre == pytest.approx(point, abs=0.05)


def test_lines_are_anti_aliased_and_follow_the_outline():
    pixels = ink([(10, 10), (100, 10), (60, 83)], LINE)
    assert (pixels[10, 10:101] == 255).all()
    assert len(np.unique(pixels)) > 20
    assert pixels[46, 35] == 0  # the outline is open


def test_a_missing_point_breaks_the_line_and_leaves_its_neighbours_as_dots():
    pixels = ink([(10, 10), (np.nan, np.nan), (100, 10)], LINE)
    assert pixels[10, 10] == pixels[10, 100] == 255
    assert not pixels[:, 15:95].any()


def test_line_width_follows_the_size_of_the_object():
    def width(size):
        points = np.array([(10, 50), (10 + size / 2, 50), (10 + size, 50)])
        picture = draw(np.zeros((100, 1000), np.uint8), [points], LINE, "white")
        return np.asarray(picture)[:, 60, 0].sum() / 255

    assert width(900) == pytest.approx(4 * width(225), rel=0.05)


@pytest.mark.parametrize("shift", [-1e30, -500, 500, 1e30, np.inf, np.nan])
def test_shapes_off_the_image_draw_nothing(shift):
    assert not ink(np.array([(10, 10), (50, 10), (50, 50)]) + shift, LINE).any()


def test_a_line_through_the_image_is_drawn_though_its_ends_are_outside():
    assert (ink([(-1e6, 20), (1e6, 20), (1e6, 30)], LINE)[20] == 255).all()


def test_tracked_shapes_get_their_id_and_their_own_colour():
    shapes = (Shape.of([(20, 50), (60, 50), (90, 80)], 1, 1, id) for id in (None, 0, 1))
    plain, first, second = (np.asarray(draw(BLACK, [shape], LINE)) for shape in shapes)
    assert not plain[:47].any()
    assert first[:47].any()
    assert tuple(first[50, 40]) != tuple(second[50, 40])


@pytest.mark.parametrize(
    "image",
    [
        np.full((9, 9), 51, np.uint8),
        np.full((9, 9, 1), 51, np.uint8),
        np.full((9, 9, 3), 51, np.uint8),
        np.full((9, 18, 4), 51, np.uint8)[:, ::2],
        np.full((9, 9, 3), 51 * 257, np.uint16),
        np.full((9, 9), 0.2),
    ],
)
def test_any_image_becomes_an_rgb_copy(image):
    before = image.copy()
    picture = draw(image, [np.array([[1.0, 1.0]])], colour=(255, 0, 0))
    assert picture.getpixel((1, 1)) == (255, 0, 0)
    assert picture.getpixel((8, 8)) == (51, 51, 51)
    assert (image == before).all()


def test_points_of_another_layout_are_refused():
    with pytest.raises(InputError, match=r"\(2, 2\), not \(3, 2\)"):
        ink([(1, 1), (2, 2)], LINE)


def test_a_very_wide_image_gets_thin_lines_in_little_memory():
    image = np.zeros((100, 70_000), np.uint8)
    tracemalloc.start()
    picture = draw(image, [np.array([(0, 0), (69_999, 99), (69_999, 0)])], LINE, "white")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    column = np.asarray(picture.crop((35_000, 0, 35_001, 100)))[:, 0, 0]
    assert column[50] == 255
    assert np.count_nonzero(column) <= 11
    assert peak < 4 * image.size


def shape_ink(points, visible, layout, side=120):
    shape = Shape.of(points, visible=visible)
    return np.asarray(draw(np.zeros((side, side), np.uint8), [shape], layout, "white"))[..., 0]


def test_unseen_points_and_the_lines_to_them_are_faint():
    points, visible = [(10, 10), (100, 10), (100, 80)], (0.5, np.nan, 0.49)
    lines, dots = (shape_ink(points, visible, layout) for layout in (LINE, None))
    assert lines[10, 50] == dots[10, 10] == dots[10, 100] == 255
    assert 50 < lines[50, 100] == dots[80, 100] < 100


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("yaw", [-90, -60, -20, 0, 20, 60, 90])
def test_the_unseen_far_side_of_a_profile_is_left_out(yaw, turns):
    layout = known_layout("face68")
    points = (turned_face(yaw) - 100) @ np.linalg.matrix_power([[0, 1], [-1, 0]], turns) + 100
    far = np.array(layout.mean_3d)[:, 0] * yaw > 0
    kept = np.where(far[:, None] & (abs(yaw) > 45), np.nan, points)
    whole, covered = (shape_ink(each, 1, layout, 200) for each in (points, kept))
    assert shape_ink(points, 0, layout, 200) == pytest.approx(0.35 * covered, abs=1)
    assert (whole == shape_ink(points, 0.6, layout, 200)).all()


@pytest.mark.parametrize("kept", [[0], [0, 16], [45], [36, 45, 8], [22, 23, 24, 25, 26]])
def test_a_few_unseen_points_of_a_face_are_at_most_faint(kept):
    points = np.full((68, 2), np.nan)
    points[kept] = turned_face(80)[kept]
    assert shape_ink(points, 0, known_layout("face68"), 200).max() < 100
