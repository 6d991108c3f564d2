"""What we write, as the programs that own each format read it."""

import json
import ntpath
import shutil
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
from annotated import NAMES, P, coco, dlib_image, keypoints, xml
from PIL import Image

from lbf import InputError, Sample, read_dataset, read_image, write_dataset
from lbf.formats.labels import output
from lbf.geometry.layout import Layout


@pytest.fixture
def coco_file(put, tmp_path):
    """Our COCO file for two photos in another folder. The second lacks a point."""
    layout = Layout(NAMES, outlines=((0, 1, 2, 3),))
    holed = np.where([[1], [0], [1], [1]], P, np.nan)
    samples = [
        Sample(put("photos/a.png"), P, (5, 5, 70, 48), layout, extra={"score": 0.5}),
        Sample(put("photos/more/b.png"), holed, None, layout),
    ]
    path = tmp_path / "annotations/person_keypoints_default.json"
    write_dataset(samples, path)
    return path


def test_coco_has_what_cvat_needs(coco_file):
    document = json.loads(coco_file.read_text())
    assert [image["file_name"] for image in document["images"]] == ["a.png", "more/b.png"]
    assert document["licenses"] == document["annotations"][0]["segmentation"] == []
    assert all(sample.source.is_file() for sample in read_dataset(coco_file))


def test_pycocotools_scores_our_coco_against_itself(coco_file):
    pytest.importorskip("pycocotools")
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth = COCO(coco_file)
    assert truth.anns[1]["keypoints"] == keypoints(P)
    found = truth.loadRes([entry | {"score": 1} for entry in truth.anns.values()])
    scoring = COCOeval(truth, found, "keypoints")
    scoring.params.kpt_oks_sigmas = np.full(4, 0.05)
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


@pytest.mark.parametrize("loader", ["Dataset", "StreamDataset"])
def test_datumaro_loads_our_coco(coco_file, loader):
    datumaro = pytest.importorskip("datumaro")
    shutil.copytree(coco_file.parents[1] / "set/photos", coco_file.parents[1] / "images/default")
    load = getattr(datumaro.components.dataset, loader).import_from
    data = load(str(coco_file.parents[1]), "coco_person_keypoints")
    points = {
        item.id: next(each for each in item.annotations if isinstance(each, datumaro.Points))
        for item in data
    }
    assert [item.media.data.shape[:2] for item in data] == [(50, 100)] * 2
    assert points["a"].points == P.ravel().tolist()
    assert [flag.value for flag in points["more/b"].visibility] == [2, 0, 2, 2]


@pytest.fixture
def two_fish(put):
    """A boxed fish with a covered point, and beside it one that lacks a point."""
    holed, layout = np.where([[1], [0], [1], [1]], P + 2, np.nan), Layout(NAMES)
    return [
        Sample(put("r&d/é.png"), P, (5, 5, 70, 48), layout, visible=[1, 1, 0, 1]),
        Sample(put("r&d/é.png"), holed, None, layout),
    ]


@pytest.mark.parametrize("name", ["", "annotations.xml"])
def test_datumaro_loads_our_cvat(two_fish, tmp_path, name):
    datumaro = pytest.importorskip("datumaro")
    write_dataset(two_fish, tmp_path / "out" / name, "cvat", label="fish")
    if name:
        shutil.copytree(two_fish[0].source.parent, tmp_path / "out/images")
    data = datumaro.Dataset.import_from(str(tmp_path / "out"), "cvat")
    (item,), labels = data, data.categories()[datumaro.AnnotationType.label]
    assert item.id == "é" and item.media.data.shape[:2] == (50, 100)
    shapes = {(each.group, labels[each.label].name): each for each in item.annotations}
    assert shapes[1, "fish box"].points == [5, 5, 70, 48]
    assert [shapes[1, point].points for point in NAMES] == P.tolist()
    assert [shapes[1, point].attributes["occluded"] for point in NAMES] == [0, 0, 1, 0]
    assert shapes[2, "tail"].points == (P[3] + 2).tolist()


def test_labelme_loads_and_saves_our_files(two_fish, tmp_path):
    labelme = pytest.importorskip("labelme")
    write_dataset(two_fish, tmp_path / "out", "labelme")
    file = labelme.LabelFile(path := str(tmp_path / "out/é.json"))
    points = {(shape["group_id"], shape["label"]): shape["points"] for shape in file.shapes}
    assert [points[1, name][0] for name in NAMES] == P.tolist() and (2, "belly") not in points
    file.save(path, file.shapes, file.image_path, 50, 100, file.image_data, file.other_data)
    back = read_dataset(tmp_path / "out")
    np.testing.assert_array_equal(back.points, [fish.points for fish in two_fish])
    assert back[0].box == two_fish[0].box and back[0].visible.tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("kind", ["turned.jpg", "turned.png", "deep.png", "deep.tif", "cmyk.jpg"])
def test_labelme_shows_the_pixels_that_we_read(tmp_path, kind):
    labelme = pytest.importorskip("labelme")
    photo = turned_photo(tmp_path / kind, 6)
    if kind.startswith("deep"):
        Image.fromarray(read_image(photo).astype(np.uint16) * 16).save(photo)
    elif kind.startswith("cmyk"):
        Image.fromarray(read_image(photo)).convert("CMYK").save(photo, quality=100)
    write_dataset([Sample(photo, P)], tmp_path / "out", "labelme")
    file = labelme.LabelFile(str(tmp_path / "out" / f"{photo.stem}.json"))
    shown = labelme.utils.img_data_to_arr(file.image_data)
    np.testing.assert_allclose(shown.astype(int), read_image(photo), atol=12)


def test_photos_on_two_drives_have_no_common_folder(monkeypatch):
    monkeypatch.setattr(output.os.path, "commonpath", ntpath.commonpath)
    folder = output.CommonFolder()
    for image in r"C:\a\b\1.png", r"C:\a\c\2.png":
        folder.add(PureWindowsPath(image))
    assert folder.path == Path(r"C:\a")
    for image in r"D:\b\3.png", r"C:\c\4.png":
        folder.add(PureWindowsPath(image))
        assert folder.path is None


def load_in_dlib(path):
    dlib = pytest.importorskip("dlib")
    (image,) = dlib.image_dataset_metadata.load_image_dataset_metadata(str(path)).images
    (box,) = image.boxes
    points = [(point.x, point.y) for _, point in box.parts.items()]
    return dlib.load_grayscale_image(str(path.parent / image.filename)), box.rect, points


@pytest.mark.parametrize(
    "names", [[str(n) for n in range(12)], list("lkjihgfedcba"), list("&'1234567<=>")]
)
def test_dlib_gets_the_points_in_order(put, tmp_path, names):
    points = [(n + 0.25, 2 * n) for n in range(12)]
    sample = Sample(put("a.png"), points, (1, 2, 30, 40), Layout(tuple(names)))
    write_dataset([sample], tmp_path / "a.xml")
    _, box, found = load_in_dlib(tmp_path / "a.xml")
    assert (box.left(), box.top(), box.right(), box.bottom()) == (1, 2, 30, 40)
    assert found == [(n, 2 * n) for n in range(12)]


@pytest.mark.parametrize("name", ["r&d", "it's", '"a"', 'it\'s "a"', "<a>", "r&amp;d", "é", "a\nb"])
def test_dlib_opens_images_of_any_name(put, tmp_path, name):
    write_dataset([Sample(put(f"{name}.png"), P)], tmp_path / "a.xml")
    assert read_dataset(tmp_path / "a.xml")[0].image_size == (100, 50)
    assert load_in_dlib(tmp_path / "a.xml")[0].shape == (50, 100)


def turned_photo(path, orientation):
    """A photo whose stored pixels are bright at P, each with its own shade."""
    pixels, exif = np.zeros((60, 80), np.uint8), Image.Exif()
    for shade, (x, y) in zip((60, 120, 180, 240), P, strict=True):
        pixels[y, x] = shade
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(path, exif=exif, quality=100)
    return path


def shades(image, points):
    return [round(image[int(y), int(x)] / 60) for x, y in points]


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_points_stay_on_their_pixels_from_imglab_and_back(tmp_path, orientation, suffix):
    photo = turned_photo(tmp_path / f"a{suffix}", orientation)
    (tmp_path / "in.xml").write_text(xml("images", dlib_image(photo.name, "0123")))
    (sample,) = read_dataset(tmp_path / "in.xml")
    assert shades(sample.image, sample.points) == [1, 2, 3, 4]
    write_dataset([sample], tmp_path / "out.xml")
    np.testing.assert_array_equal(read_dataset(tmp_path / "out.xml")[0].points, sample.points)
    image, box, points = load_in_dlib(tmp_path / "out.xml")
    assert shades(image, points) == [1, 2, 3, 4]
    assert (box.left(), box.top(), box.right(), box.bottom()) == (5, 5, 70, 48)


def test_a_stated_size_tells_whether_the_tool_obeyed_exif(tmp_path):
    turned_photo(tmp_path / "a.png", 6)
    upright = dlib_image("a.png", "0123", more=" width='60' height='80'")
    (tmp_path / "a.xml").write_text(xml("images", upright))
    np.testing.assert_array_equal(read_dataset(tmp_path / "a.xml")[0].points, P)
    stored = coco({"keypoints": keypoints(P)}, width=80, height=60)
    (tmp_path / "a.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="EXIF"):
        read_dataset(tmp_path / "a.json")


def test_our_xml_without_sizes_is_of_the_photo_as_shown(tmp_path):
    """Release 0.1.0 wrote it so, and so does a conversion that lacks the photo."""
    write_dataset([Sample(tmp_path / "a.png", P)], tmp_path / "a.xml")
    start = '<?xml version="1.0" encoding="UTF-8"?>\n<dataset>\n<images>\n  <image file="a.png">'
    assert (tmp_path / "a.xml").read_text().startswith(start)
    turned_photo(tmp_path / "a.png", 6)
    np.testing.assert_array_equal(read_dataset(tmp_path / "a.xml")[0].points, P)


def test_yolo_of_the_first_release_counts_from_the_centre(put):
    put("images/a.png"), put("labels/a.txt", "0 .5 .5 .2 .2 .25 .5 2\n")
    text = "train: images\nval: images\nnames: {0: object}\nkpt_shape: [1, 3]\n"
    assert read_dataset(put("data.yaml", text)).points.tolist() == [[[24.5, 24.5]]]
    text += "kpt_names:\n  0: [a]\n"
    assert read_dataset(put("data.yaml", text)).points.tolist() == [[[25, 25]]]


def test_yolo_counts_from_the_corner_and_holds_copies(put, tmp_path):
    image = put("a.jpg")
    original = image.read_bytes()
    write_dataset([Sample(image, [[-0.5, -0.5], [49.5, 24.5]])], tmp_path / "out", "yolo")
    values = np.loadtxt(tmp_path / "out/labels/a.txt")
    assert values.tolist() == [0, 0.25, 0.25, 0.5, 0.5, 0, 0, 2, 0.5, 0.5, 2]
    (tmp_path / "out/images/a.jpg").write_bytes(b"saved again by Ultralytics")
    assert image.read_bytes() == original


@pytest.mark.parametrize("format", ["pts", "yolo"])
def test_a_folder_that_was_interrupted_is_not_read_and_can_be_written_again(
    put, tmp_path, monkeypatch, format
):
    samples = [Sample(put(f"{name}.png"), P) for name in "abc"]
    rename, moves = Path.rename, []

    def interrupted(path, target):
        moves.append(path)
        if len(moves) == 5:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_dataset(samples, tmp_path / "out", format)
    with pytest.raises(InputError):
        read_dataset(tmp_path / "out")
    write_dataset(samples, tmp_path / "out", format)
    assert len(read_dataset(tmp_path / "out")) == 3
