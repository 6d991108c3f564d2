import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lbf import Dataset, InputError, Layout, Sample

POINTS = [[1, 2], [3, 4]]


def named(*names):
    return Sample("a.png", POINTS, layout=Layout(names), origin=f"{names[0]}.csv")


def test_a_sample_takes_plain_values():
    sample = pickle.loads(pickle.dumps(Sample("a.png", [[1, 2], [None, 4]], np.arange(4))))
    assert (sample.source, sample.box, sample.points.dtype) == (Path("a.png"), (0, 1, 2, 3), "f4")
    np.testing.assert_array_equal(sample.points, [[1, 2], [np.nan, np.nan]])
    assert Sample(Image.new("RGB", (5, 4)), POINTS).image_size == (5, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a.png", [1, 2, 3, 4]), r"a\.png: .*not \(L, 2\)"),
        (("a.png", POINTS, (5, 5, 2, 2)), r"a\.png: the box"),
        (("a.png", POINTS, (0, 0, np.nan, 2)), r"a\.png: the box"),
        (("a.png", POINTS, None, Layout(("a", "a"))), "same name"),
        ((None, POINTS), "the image must be"),
    ],
)
def test_a_bad_sample_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Sample(*arguments)


def test_points_are_matched_by_name_or_else_by_position():
    data = Dataset([named("1", "2"), named("l", "r")]) + Dataset([named("r", "l")])
    assert data.layout.names == data[:0].layout.names == ("l", "r")
    assert data.points.tolist() == [POINTS, POINTS, POINTS[::-1]]
    assert data[:0].points.shape == (0, 2, 2)
    assert repr(data) == "Dataset(3 samples, 2 landmarks, 0 boxes)"


def test_other_landmarks_are_refused():
    with pytest.raises(InputError, match=r"r\.csv: no landmark 'l', which l\.csv has"):
        Dataset([named("l", "r"), named("r", "m")])
    with pytest.raises(InputError, match=r"sample 1 \(b\.png\): 1 points, but l\.csv has 2"):
        Dataset([named("l", "r"), Sample("b.png", POINTS[:1])])
