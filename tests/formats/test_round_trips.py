import csv
import json
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from lbf.errors import InputError
from lbf.formats.annotations import read_dataset, write_dataset
from lbf.formats.catalogue import WRITABLE
from lbf.formats.dataset import Dataset, Sample
from lbf.geometry.layout import Layout

POINTS = np.array([[1.25, 2.5], [30, 4], [15, 40.75]])
NOTHING = np.empty((0, 2))
IMAGE_NAMES = ["a.png", "a_1.png", "a.bmp", "b/a.png", "=1+1.png", "é 'x' & \"y\", z;.png"]
every_format = pytest.mark.parametrize("format", WRITABLE)


def make_image(path, shade=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (64, 48), shade).save(path)
    return path


def target(folder, format):
    return folder / f"out{WRITABLE[format].suffix}"


@st.composite
def datasets(draw, inside):
    count = draw(st.integers(1, 12))
    name = st.text("abvxyXY01 _-=@'\"<&é:,;", min_size=1, max_size=5).filter(
        lambda n: n == n.strip()
    )
    names = draw(
        st.just([str(n) for n in range(count)])
        | st.lists(name, min_size=count, max_size=count, unique=True)
    )
    anywhere = st.floats(-100, 5000, width=32) | st.just(-1)
    number = st.floats(-0.5, 47.5, width=32) if inside else anywhere
    point = st.tuples(number, number)
    holes = st.lists(point | st.just((np.nan, np.nan)), min_size=count, max_size=count)
    shapes = [draw(st.lists(point, min_size=count, max_size=count))]
    shapes += draw(st.lists(holes.filter(lambda p: not np.isnan(p).all()), max_size=4))
    low, high = st.integers(0, 10), st.integers(20, 47)
    box = st.none() | st.tuples(low, low, high, high)
    image = st.integers(0, len(IMAGE_NAMES) - 1)
    return Layout(tuple(names)), [(draw(image), shape, draw(box)) for shape in shapes]


@every_format
@settings(max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_every_writer_reads_back(format, data):
    layout, rows = data.draw(datasets(inside=format == "yolo"))
    chance = st.sampled_from([0, 0.4, 0.5, 1, np.nan])
    chances = st.none() | st.lists(chance, min_size=len(layout), max_size=len(layout))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        samples = [
            Sample(
                make_image(folder / IMAGE_NAMES[image], image),
                points,
                box,
                layout,
                visible=data.draw(chances),
            )
            for image, points, box in rows
        ]
        write_dataset(samples, target(folder, format), format)
        back = read_dataset(target(folder, format))
        assert len(back) == len(samples)
        if WRITABLE[format].has_names:
            assert back.layout.names == layout.names
        by_image = [sorted(found, key=lambda s: s.image[0, 0]) for found in (samples, back)]
        placed = ~np.isnan(Dataset(by_image[0]).points[..., 0])
        seen = np.where(placed, ~(Dataset(by_image[0]).visible < 0.5), np.nan)
        told = WRITABLE[format].has_flags and {0, 1} <= set(seen.flat)
        np.testing.assert_array_equal(Dataset(by_image[1]).visible, seen if told else np.nan)
        for written, read in zip(*by_image, strict=True):
            assert read.image[0, 0] == written.image[0, 0]
            np.testing.assert_allclose(read.points, written.points, atol=0.003)
            if written.box is None or not WRITABLE[format].has_boxes:
                assert read.box is None
            elif read.box is not None or format != "yolo":  # one equal to the bounds may go
                assert read.box == pytest.approx(written.box, abs=0.001)


ODD_NAMES = ["a\\b.png", " a.png", '"a".png', ".a.png", "classes.png", "a.dat", "n" * 251 + ".png"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs any name")
@pytest.mark.parametrize("format", [*WRITABLE, "in place"])
@pytest.mark.parametrize("name", ODD_NAMES, ids=lambda name: name[:12])
def test_an_image_of_any_name_reads_back(tmp_path, format, name):
    image = make_image(tmp_path / "plain.png", 7).rename(tmp_path / name)
    path, format = (target(tmp_path, format), format) if format in WRITABLE else (tmp_path, "pts")
    write_dataset([Sample(image, POINTS)] * 2, path, format)
    assert [sample.image[0, 0] for sample in read_dataset(path)] == [7, 7]


@every_format
def test_a_stream_of_predictions_that_starts_with_an_empty_photo(tmp_path, format):
    empty, full = (make_image(tmp_path / name) for name in ("empty.png", "full.png"))
    stream = iter(
        [Sample(empty, NOTHING), Sample(full, POINTS, (0, 0, 40, 44), extra={"score": 0.5})]
    )
    path = target(tmp_path, format)
    write_dataset(stream, path, format, layout=Layout(("c", "b", "a")))
    (sample,) = read_dataset(path)
    assert sample.source.name == "full.png"
    if format in ("coco", "csv", "dlib"):
        assert "empty.png" in path.read_text()
        assert sample.extra["score"] == "0.5"


@pytest.mark.parametrize("format", ["coco", "csv", "dlib"])
def test_memory_stays_flat(tmp_path, format):
    def peak(count):
        tracemalloc.start()
        write_dataset((Sample(f"{n}.png", POINTS) for n in range(count)), target(tmp_path, format))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    sizes = peak(400), peak(800), peak(1200)
    assert min(sizes[1:]) < sizes[0] + 100_000  # one run may meet a resize of Python's own tables


@every_format
def test_a_failure_leaves_things_as_they_were(tmp_path, format):
    images = [make_image(tmp_path / f"{n}.png") for n in range(3)]
    path = target(tmp_path, format)
    if path.suffix:
        path.write_text("old")
    before = sorted(tmp_path.rglob("*"))
    samples = map(Sample, images, [POINTS, POINTS, POINTS[:2]])
    with pytest.raises(InputError, match=r"2\.png\): 2 points"):
        write_dataset(samples, path, format)
    assert sorted(tmp_path.rglob("*")) == before
    assert not path.suffix or path.read_text() == "old"


@pytest.mark.parametrize("format", ["pts", "yolo"])
def test_labels_in_a_folder_are_never_overwritten(tmp_path, format):
    image = make_image(tmp_path / "a.png")
    write_dataset([Sample(image, POINTS)], tmp_path / "out", format)
    with pytest.raises(InputError, match="exists"):
        write_dataset([Sample(image, POINTS + 1)], tmp_path / "out", format)
    np.testing.assert_allclose(read_dataset(tmp_path / "out").points[0], POINTS, atol=1e-4)


def test_pts_files_go_beside_images_that_are_in_the_folder(tmp_path):
    names = ["a.bmp", "a.png", "a.png", "a_1.png", "b/c.png"]
    samples = [Sample(make_image(tmp_path / name), POINTS + n) for n, name in enumerate(names)]
    write_dataset(samples, tmp_path)
    back = read_dataset(tmp_path)
    assert [sample.source for sample in back] == [sample.source for sample in samples]
    assert (tmp_path / "b/c.pts").read_text().startswith("version: 1\nn_points: 3\n{\n6.25 7.5\n")


def test_csv_holds_no_formulas(tmp_path):
    extra = {"note": "@SUM(A1)", "quoted": "'=1", "weight": "-1.5"}
    sample = Sample(tmp_path / "=a.png", -POINTS, None, Layout(("+a", "-b", "c")), extra=extra)
    write_dataset([sample], tmp_path / "a.csv")
    header, row = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert header[4] == "'+a_x"
    assert row[:5] == ["'=a.png", "'@SUM(A1)", "''=1", "-1.5", "-1.25"]
    assert read_dataset(tmp_path / "a.csv")[0].extra == extra


def test_coco_keeps_the_layout_and_lists_an_image_once(tmp_path):
    layout = Layout(("l", "r", "m"), mirror=(1, 0, 2), outlines=((0, 1, 2, 0),))
    data = Dataset(
        Sample(tmp_path / name, POINTS, None, layout) for name in ("a.png", "b.png", "a.png")
    )
    write_dataset(data, tmp_path / "deep/a.json")
    images = json.loads((tmp_path / "deep/a.json").read_text())["images"]
    assert [image["file_name"] for image in images] == ["a.png", "b.png"]
    back = read_dataset(tmp_path / "deep/a.json")
    assert (back.layout, back[0].source) == (layout, tmp_path / "a.png")


def test_what_a_format_cannot_hold_is_reported(tmp_path):
    layout = Layout(("l", "r", "m"))
    sample = Sample(
        make_image(tmp_path / "a.png"), POINTS - 2, (0, 0, 9, 9), layout, "", {"scale": 2}
    )
    assert write_dataset([sample], tmp_path / "a.csv") == []
    assert write_dataset([sample], tmp_path / "a.tps") == ["3 landmark names", "1 boxes"]
    lost = write_dataset([sample], tmp_path / "yolo", "yolo")
    assert lost == ["1 values of 'scale'", "1 points outside their image"]
    assert np.isnan(read_dataset(tmp_path / "yolo").points[0, :, 0]).tolist() == [
        True,
        False,
        False,
    ]


def test_an_array_has_no_name_to_write(tmp_path):
    with pytest.raises(InputError, match="sample 0: its image is an array"):
        write_dataset([Sample(np.zeros((4, 4)), POINTS)], tmp_path / "a.csv")
