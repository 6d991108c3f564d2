"""Predictions go to LabelMe and CVAT, and come back with the user's corrections."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from annotated import NAMES, P, labelme
from PIL import Image
from scans import save_dicom

from lbf import InputError, Layout, Sample, read_dataset, read_image, write_dataset

LAYOUT = Layout(NAMES[::-1], outlines=((0, 1, 2),))
HOLED = np.where([[1], [0], [1], [1]], P, np.nan)
both_tools = pytest.mark.parametrize("format", ["labelme", "cvat"])


def predicted(image, points=P):
    return Sample(image, points, None, LAYOUT, extra={"score": 0.5})


def edit(path, change):
    document = json.loads(path.read_text())
    change(document["shapes"])
    path.write_text(json.dumps(document))


@both_tools
def test_a_landmark_that_every_object_lacks_comes_back(put, tmp_path, format):
    write_dataset([predicted(put("a.png"), HOLED)], tmp_path / "out", format)
    back = read_dataset(shutil.move(tmp_path / "out", tmp_path / "moved"))
    assert back.layout.names == LAYOUT.names and back[0].source.is_relative_to(tmp_path / "moved")
    np.testing.assert_array_equal(back[0].points, HOLED)


@both_tools
def test_a_scan_is_given_to_the_tool_as_a_png(tmp_path, format):
    pixels = np.random.default_rng(0).integers(0, 4096, (50, 100), np.uint16)
    scan = save_dicom(tmp_path / "IM0001", pixels, "MONOCHROME1")
    write_dataset([predicted(scan)], tmp_path / "out", format)
    (sample,) = read_dataset(tmp_path / "out")
    assert sample.source.name == "IM0001.png"
    np.testing.assert_array_equal(sample.image, read_image(scan))


@pytest.mark.parametrize("folder", ["set", "out"])
def test_predictions_never_replace_corrected_labels(put, tmp_path, caplog, folder):
    first, second, out = put("a.png"), put("b.png"), tmp_path / folder
    write_dataset([predicted(first)], out, "labelme")
    edit(out / "a.json", lambda shapes: shapes.pop(1))
    write_dataset([predicted(first, P + 1), predicted(second)], out, "labelme")
    np.testing.assert_array_equal(read_dataset(out).points, [HOLED, P])
    assert sorted(path.name for path in out.iterdir()) == ["a.json", "a.png", "b.json", "b.png"]
    assert "already has labels for 1" in caplog.text
    with pytest.raises(InputError, match="not overwritten"):
        write_dataset([Sample(first, P)], out, "labelme")


def test_another_image_of_the_same_name_gets_its_own_labels(put, tmp_path):
    first, second = put("one/a.png"), put("two/a.png")
    Image.new("L", (100, 50), 9).save(second)
    for shift, image in enumerate([first, second]):
        write_dataset([predicted(image, P + shift)], tmp_path / "out", "labelme")
    found = {s.image[0, 0]: s.points[0, 0] for s in read_dataset(tmp_path / "out")}
    assert found == {0: P[0, 0], 9: P[0, 0] + 1}


def test_our_files_and_the_users_own_share_a_folder(put):
    put("a.png"), put("a.json", labelme("a.png", box="fish"))
    image = put("b.png")
    write_dataset([predicted(image, P[::-1])], image.parent, "labelme")
    np.testing.assert_array_equal(read_dataset(image.parent).points, [P[::-1]] * 2)


def test_a_point_that_is_placed_again_rejoins_its_object(put, tmp_path):
    image, out = put("a.png"), tmp_path / "out"
    write_dataset([predicted(image), predicted(image, P + 1)], out, "labelme")
    edit(out / "a.json", lambda shapes: shapes[5].update(group_id=None))
    np.testing.assert_array_equal(read_dataset(out).points, [P, P + 1])
    edit(out / "a.json", lambda shapes: shapes.pop(1))
    with pytest.raises(InputError, match="needs the group"):
        read_dataset(out)


def test_what_cvat_saved_is_never_replaced(put, tmp_path):
    samples = [predicted(put("a.png"))]
    saved = put("a.xml", text := "<annotations><meta><dumped>2024</dumped></meta></annotations>")
    write_dataset(samples, tmp_path / "task", "cvat")
    for path in saved, tmp_path / "task":
        with pytest.raises(InputError, match="not overwritten"):
            write_dataset(samples, path, "cvat")
    assert saved.read_text() == text


def test_a_cvat_task_gets_the_labels_that_its_file_uses(put, tmp_path):
    fish = replace(predicted(put("a.png"), HOLED), box=(5, 5, 70, 48))
    eel = replace(predicted(put("more/b.png")), extra={"class": "<eel>"})
    write_dataset([fish, eel], tmp_path / "task", "cvat", label="fish")
    labels = json.loads((tmp_path / "task/labels.txt").read_text())
    assert [label["name"] for label in labels] == ["fish", "fish box", "<eel>"]
    drawing = ElementTree.fromstring(f"<svg>{labels[0]['svg']}</svg>")
    assert tuple(node.get("data-label-name") for node in drawing.iter("circle")) == LAYOUT.names
    assert all(0 < float(node.get("cx")) < 100 for node in drawing.iter("circle"))
    assert len(drawing.findall("line")) == 2
    back = read_dataset(tmp_path / "task", classes="all")
    assert [sample.extra["class"] for sample in back] == ["fish", "<eel>"]


def test_a_cvat_file_names_images_as_a_task_knows_them(put, tmp_path):
    images = [put("photos/a.png"), put("photos/more/b.png")]
    write_dataset(map(predicted, images), path := tmp_path / "out/a.xml", "cvat")
    names = [image.get("name") for image in ElementTree.parse(path).iter("image")]
    assert names == ["a.png", "more/b.png"]
    assert [sample.source for sample in read_dataset(path)] == images


@pytest.mark.parametrize(("format", "name"), [("labelme", "o"), ("cvat", "o"), ("cvat", "o.xml")])
def test_predict_writes_for_the_tools(lbf_, photo_path, format, name):
    Image.new("L", (50, 50)).save("empty.png")
    lbf_("predict", "empty.png", photo_path, "--format", format, "-o", name)
    (face,) = json.loads(lbf_("predict", photo_path).splitlines()[0])["shapes"]
    np.testing.assert_allclose(read_dataset(name).points, [face["points"]], atol=1e-3)
