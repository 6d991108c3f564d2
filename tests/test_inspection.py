import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import turned_face
from PIL import Image, ImageDraw

from lbf import Dataset, Sample
from lbf.drawing.sheet import contact_sheet
from lbf.evaluation.inspection import inspect_dataset
from lbf.evaluation.outliers import odd_shapes
from lbf.formats.annotations import read_dataset

DATA = Path(os.environ.get("LBF_DATA", Path(__file__).parents[2] / "shared/data"))
CORNERS = np.array([0, 25 - 10j, 60 - 5j, 90 + 10j, 70 + 30j, 45 + 20j, 30 + 45j, 5 + 25j])

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def samples():
    """Polygons, labelled at their corners."""
    random = np.random.default_rng(0)
    made = []
    for _ in range(24):
        pose = random.uniform(0.9, 1.1) * np.exp(1j * random.uniform(-0.2, 0.2))
        points = (CORNERS * pose).view(float).reshape(-1, 2) + random.uniform(30, 60, 2)
        points += random.normal(0, 1, points.shape)
        image = Image.new("L", (180, 160), 220)
        ImageDraw.Draw(image).polygon(points.ravel().tolist(), 40)
        made.append(Sample(image, points))
    return made


def test_sound_data_has_a_summary_and_no_problems(samples):
    samples[0].points[2] = np.nan
    samples[1] = replace(samples[1], box=(10, 10, 170, 150))
    found = inspect_dataset(samples)
    assert found.problems == ()
    counts = found.samples, found.images, found.landmarks, found.missing_points, found.boxes
    assert counts == (24, 24, 8, 1, 1)
    assert found.image_sizes.tolist() == [[180, 160]] * 24
    assert np.median(found.object_sizes) == pytest.approx(90, abs=8)


@pytest.mark.parametrize(
    ("change", "kind", "words", "fatal"),
    [
        (lambda p: {"source": "absent.png"}, "image", "absent.png", True),
        (lambda p: {"points": p * 0}, "degenerate", "pixel", True),
        (lambda p: {"points": p * np.nan}, "degenerate", "pixel", True),
        (lambda p: {"box": (5, 5, 5, 9)}, "degenerate", "box", True),
        (lambda p: {"points": p + 100}, "outside", "180 x 160", False),
        (lambda p: {"box": (0, 120, 30, 150)}, "box", "far", False),
        (lambda p: {"points": p[[0, 4, 2, 3, 1, 5, 6, 7]]}, "swapped", "points 1 and 4", False),
        (lambda p: {"points": p + np.eye(8, 2, -5) * (0, 40)}, "outlier", "point 6", False),
        (lambda p: {"points": p * (-1, 1) + (180, 0)}, "mirrored", "mirror", False),
    ],
)
def test_one_bad_sample_is_named(samples, change, kind, words, fatal):
    samples[5] = replace(samples[5], origin="a.csv, line 7", **change(samples[5].points))
    found = inspect_dataset(samples)
    (problem,) = found.problems
    assert (problem.kind, problem.fatal, found.flagged) == (kind, fatal, [5])
    assert words in problem.message
    assert str(problem).startswith("a.csv, line 7")
    sheet = contact_sheet(Dataset(samples), found.flagged)
    assert sheet.getpixel((700, 830)) == (198, 40, 40)  # the first caption is red


def test_duplicates_and_a_landmark_that_is_never_labelled(samples):
    for sample in samples:
        sample.points[3] = np.nan
    unlabelled, duplicate = inspect_dataset([*samples, samples[2]]).problems
    assert unlabelled.fatal and "point 3" in unlabelled.message
    assert duplicate.index == 24 and "sample 2" in duplicate.message


def test_y_from_the_bottom_is_noticed(samples):
    flipped = [replace(sample, points=sample.points * (1, -1) + (0, 159)) for sample in samples]
    (problem,) = inspect_dataset(flipped).problems
    assert "--y-up" in problem.message


def test_the_sheet_puts_points_on_their_pixels():
    image = np.zeros((40, 40), np.uint8)
    image[10, 10] = image[30, 30] = 255
    sheet = np.asarray(contact_sheet(Dataset([Sample(image, [[10, 10], [30, 30]])])))
    dots = np.argwhere((sheet == (0, 230, 118)).all(axis=2))
    for y, x in dots[0], dots[-1]:
        assert sheet[y + 5, x - 5].min() > 150


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the benchmark data")
@pytest.mark.parametrize(
    "name", ["300w/train.json", "flywings/wings.tps", "flywings/wings.csv", "london/points.csv"]
)
def test_published_data_raises_few_alarms(name):
    found = inspect_dataset(read_dataset(DATA / name))
    assert len(found.flagged) <= found.samples / 100
    serious = [problem.kind for problem in found.problems if problem.fatal or problem.index is None]
    assert serious == (["upside-down"] if name.endswith("wings.csv") else [])


def test_profiles_are_compared_with_profiles():
    random = np.random.default_rng(0)
    yaws = np.append(random.uniform(-10, 10, 1200), random.uniform(65, 90, 110))
    points = np.array([turned_face(yaw) for yaw in yaws]) + random.normal(0, 0.5, (1310, 68, 2))
    points[1200:, [*range(9, 17), *range(22, 27), *range(42, 48)]] = np.nan
    points[1300, [2, 5]] = points[1300, [5, 2]]
    points[:101, :, 0] *= -1  # so many that they could pass for a view of their own
    kinds = {index: kind for index, kind, _ in odd_shapes(points, list(map(str, range(68))))}
    assert kinds == dict.fromkeys(range(101), "mirrored") | {1300: "swapped"}


def test_coordinates_in_millimetres_are_noticed():
    image, points = np.zeros((600, 800), np.uint8), np.array([[2, 1], [9, 3], [5, 8.0]])
    for shape, is_odd in (points, True), ((0, 599) + points * (1, -1), True), (points * 9, False):
        kinds = [problem.kind for problem in inspect_dataset([Sample(image, shape)]).problems]
        assert ("corner" in kinds) == is_odd
