import numpy as np
import pytest
from annotated import CELLS, HEADER, NAMES, P, coco, xml

from lbf import Sample, read_dataset, write_dataset

ATTRIBUTES = {0: "outside='1' occluded='0'", 1: "occluded='1'", 2: "occluded='0'"}


def as_coco(put, rows):
    objects = [{"keypoints": np.column_stack([P, flags]).ravel().tolist()} for flags in rows]
    return put("a.json", coco(*objects))


def as_csv(put, rows):
    header = HEADER + "".join(f",{name}_v" for name in NAMES)
    lines = [f"a.png,{CELLS},{','.join(map(str, flags))}" for flags in rows]
    return put("a.csv", "\n".join([header, *lines]))


def as_yolo(put, rows):
    put("images/a.png")
    triples = (np.column_stack([P / (100, 50), flags]).ravel() for flags in rows)
    put("labels/a.txt", "\n".join("0 .5 .5 .9 .9 " + " ".join(map(str, t)) for t in triples))
    return put("data.yaml", "train: images\nkpt_shape: [4, 3]\n")


def cvat_points(flags):
    """In another order than the layout's."""
    parts = zip(NAMES, P, flags, strict=True)
    tags = [f"<points label='{n}' points='{x},{y}' {ATTRIBUTES[v]}/>" for n, (x, y), v in parts]
    return "".join(reversed(tags))


def as_cvat_skeletons(put, rows):
    shapes = "".join(f"<skeleton label='fish'>{cvat_points(flags)}</skeleton>" for flags in rows)
    return put("a.xml", xml("annotations", f"<image name='a.png'>{shapes}</image>"))


def as_cvat_points(put, rows):
    images = [f"<image name='a.png'>{cvat_points(flags)}</image>" for flags in rows]
    return put("a.xml", xml("annotations", *images))


WRITERS = [as_coco, as_csv, as_yolo, as_cvat_skeletons, as_cvat_points]


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_with_both_flags_says_what_is_seen_in_all_its_samples(put, write):
    data = read_dataset(write(put, [(2, 2, 2, 2), (1, 0, 2, 2)]))
    np.testing.assert_array_equal(data.visible, [(1, 1, 1, 1), (0, np.nan, 1, 1)])
    assert np.argwhere(np.isnan(data.points[..., 0])).tolist() == [[1, 1]]


@pytest.mark.parametrize("flag", [1, 2])
@pytest.mark.parametrize("write", WRITERS)
def test_a_file_with_one_flag_says_nothing(put, write, flag):
    data = read_dataset(write(put, [[flag] * 4, [flag, 0, flag, flag]]))
    assert [sample.visible for sample in data] == [None, None]


@pytest.mark.parametrize("write", [as_coco, as_csv, as_yolo])
def test_confidences_are_no_flags(put, write):
    assert read_dataset(write(put, [(1, 0.2, 0.9, 1)]))[0].visible is None


def test_convert_keeps_the_flags_or_says_that_it_cannot(put, lbf_):
    put("a.png")
    source = as_coco(put, [(1, 0, 2, 1)])
    for output, format in ("b.csv", "csv"), ("c", "yolo"), ("d.json", "coco"):
        assert "unseen" not in lbf_("convert", source, output, "--format", format)
        np.testing.assert_array_equal(read_dataset(source := output).visible, [(0, np.nan, 1, 0)])
    assert "2 marks of unseen points" in lbf_("convert", source, "e.xml")
    np.testing.assert_array_equal(read_dataset("e.xml").points[0], P[[0, 2, 3]])


def test_a_stream_whose_first_sample_sets_no_columns_reports_the_loss(tmp_path):
    samples = [Sample("a.png", P), Sample("b.png", P, visible=(0, 1, 1, 1))]
    assert write_dataset(iter(samples), tmp_path / "a.csv") == ["1 marks of unseen points"]
    assert write_dataset(iter(samples), tmp_path / "a.json") == []
