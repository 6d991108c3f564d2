"""Labels against all that their file states, and bad entries among good ones."""

import io
from base64 import b64encode

import numpy as np
import pytest
from annotated import (
    CELLS,
    HEADER,
    NAMES,
    P,
    coco,
    cvat_image,
    dlib_image,
    keypoints,
    labelme,
    pts,
    tps,
    xml,
    yolo,
)  # fmt: skip
from PIL import Image

from lbf import InputError, read_boxes, read_dataset, write_dataset
from lbf.cli.app import main
from lbf.evaluation.inspection import inspect_dataset
from lbf.formats.catalogue import WRITABLE

YAML = "train: images\nkpt_shape: [4, 3]\n"
WFLW = " ".join(map(str, range(200))) + " 0 0 0 0 0 0 "


def check(data, *shapes):
    np.testing.assert_allclose(data.points, shapes, atol=1e-4)


def build(put, files):
    """Writes the files and some images. A set of one file is named by it, others by the folder."""
    for name in "abcdef":
        put(f"{'images/' * ('data.yaml' in files)}{name}.png")
    paths = [put(name, content) for name, content in files.items()]
    return paths[0] if len(paths) == 1 else paths[0].parent


def lbf(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(each) for each in arguments])
    return stop.value.code, "".join(capsys.readouterr())


GOOD = {"keypoints": keypoints(P)}
# Two good entries around two bad ones, and words from the message of each of those.
MIXED = {
    "coco": (
        {"a.json": coco(GOOD, {"keypoints": [1, 2]}, GOOD | {"image_id": 9}, GOOD)},
        ["annotation 2: 2 numbers", "annotation 3: no image"],
    ),
    "csv": (
        {"a.csv": f"{HEADER}\na.png,{CELLS}\nb.png,1\nc.png,x{CELLS}\nd.png,{CELLS}"},
        ["line 3: 2 cells", "line 4: 'x20'"],
    ),
    "csv with stray quotes": (
        {"a.csv": f'{HEADER}\na.png,{CELLS}\n"b"b.png,{CELLS}\nd.png,{CELLS}\n"c.png,{CELLS}'},
        ["line 3: ',' expected", "line 5: unexpected end"],
    ),
    "tps with a title": (
        {"a.tps": "Wings\n2020\n" + tps("a.png") + tps("d.png")},
        ["line 1: expected LM=", "line 2: expected LM="],
    ),
    "tps": (
        {"a.tps": tps("b.png", P[:3]) + tps("a.png") + tps("gone.png") + tps("d.png")},
        ["line 1: 3 points", "gone.png"],
    ),
    "pts": (
        {"a.pts": pts(), "b.pts": "", "c.pts": pts(P[:3]), "d.pts": pts()},
        ["b.pts: expected", "c.pts: 3 points"],
    ),
    "labelme": (
        {
            "a.json": "{ cut short",
            "b.json": labelme("b.png"),
            "c.json": labelme("c.png", ("snout", "back", "tail", "tail")),
            "d.json": labelme("d.png"),
        },
        ["a.json: not valid JSON", "c.json: two points are named 'tail'"],
    ),
    "dlib": (
        {
            "a.xml": xml(
                "images",
                dlib_image("a.png"),
                dlib_image("b.png").replace("x='20'", "x='?'"),
                dlib_image(""),
                dlib_image("d.png"),
            )
        },
        ["image 2, box 1: '?'", "image 3, box 1"],
    ),
    "cvat": (
        {
            "a.xml": xml(
                "annotations",
                cvat_image("a.png"),
                cvat_image("b.png").replace("20,15", "20"),
                cvat_image("c.png", more=" width='9' height='9'"),
                cvat_image("d.png"),
            )
        },
        ["image b.png: points must", "c.png is 9 x 9"],
    ),
    "yolo": (
        {
            "data.yaml": YAML + "names: [fish]",
            "labels/a.txt": yolo() + yolo(7) + yolo(),
            "labels/gone.txt": yolo(),
        },
        ["line 2: the class 7", "gone.txt: no image"],
    ),
}


@pytest.mark.parametrize(("files", "messages"), MIXED.values(), ids=MIXED)
def test_bad_entries_are_all_named_and_the_good_ones_can_be_used(
    put, capsys, tmp_path, files, messages
):
    path, out = build(put, files), tmp_path / "out.csv"
    with pytest.raises(InputError, match="--skip-bad") as refusal:
        read_dataset(path)
    status, report = lbf(capsys, "info", path, "--sheet", tmp_path / "sheet.png")
    assert status == 1
    assert all(words in text for words in messages for text in (str(refusal.value), report))
    data = read_dataset(path, skip_bad=True)
    check(data, P, P)
    assert len(data.skipped) == 2
    assert lbf(capsys, "convert", path, out)[0] == 1
    status, report = lbf(capsys, "convert", path, out, "--skip-bad")
    assert status == 0 and "left out: 2" in report
    check(read_dataset(out), P, P)


def test_bad_lines_of_wflw_and_of_boxes_are_all_named(put):
    put("a.png")
    data = read_dataset(put("a.txt", f"{WFLW}a.png\n1 2\n3 4\n{WFLW}a.png"), skip_bad=True)
    assert (len(data), len(data.skipped)) == (2, 2)
    with pytest.raises(InputError, match=r"line 2: .*\n.*line 3: "):
        read_boxes(put("a.csv", "image,left,top,right,bottom\na,3,3,1,1\na,x,1,2,2"))


def test_an_open_quote_that_swallows_rows_is_not_skipped(put):
    path = build(put, {"a.csv": f'{HEADER}\na.png,{CELLS}\n"b.png,{CELLS}\nc.png,{CELLS}'})
    with pytest.raises(InputError, match="line 3: a quote is not closed"):
        read_dataset(path, skip_bad=True)


def test_skipping_leaves_only_what_can_train(put):
    put("a.png"), put("twin.png"), put("twin.jpg")
    cut = put("cut.jpg")
    Image.effect_noise((100, 50), 50).save(cut)
    cut.write_bytes(cut.read_bytes()[:-900])
    rows = [f"{name},{CELLS}" for name in ("a.png", "gone.png", "cut.jpg", "twin")]
    path = put("a.csv", "\n".join([HEADER, *rows, "a.png" + ",0" * 8]))
    data = read_dataset(path, skip_bad=True)
    check(data, P)
    assert len(data.skipped) == 4


CATEGORIES = [{"id": 1, "name": "fish"}, {"id": 2, "name": "ruler"}]
TWO_CLASSES = {
    "coco": {
        "a.json": coco(
            {"keypoints": keypoints(P + 1), "category_id": 2}, GOOD, categories=CATEGORIES
        )
    },
    "yolo": {
        "data.yaml": YAML + "names: {0: fish, 1: ruler}",
        "labels/a.txt": yolo(1, P + 1) + yolo(),
    },
    "csv": {"a.csv": f"Class,{HEADER}\nruler,b.png,1{CELLS}\nfish,a.png,{CELLS}"},
    **{
        title: {"a.csv": f"{title},{HEADER}\nruler,b.png,1{CELLS}\nfish,a.png,{CELLS}"}
        for title in ("class_name", "Category ID")
    },
    "dlib": {
        "a.xml": xml(
            "images", dlib_image("b.png", "ab", "ruler"), dlib_image("a.png", NAMES, "fish")
        )
    },
    "cvat": {"a.xml": xml("annotations", cvat_image("b.png", "ab", "ruler"), cvat_image("a.png"))},
    "labelme": {"a.json": labelme("a.png", box="fish"), "b.json": labelme("b.png", "ab", "ruler")},
}


@pytest.mark.parametrize("files", TWO_CLASSES.values(), ids=TWO_CLASSES)
def test_the_user_chooses_among_classes(put, capsys, files):
    path = build(put, files)
    for choice in None, "whale":
        with pytest.raises(InputError, match=r"(?=.*'fish')(?=.*'ruler')"):
            read_dataset(path, classes=choice)
    (fish,) = read_dataset(path, classes="fish")
    assert fish.points.round(3).tolist() == P.tolist()
    assert lbf(capsys, "info", path, "--class", "fish")[0] == 0


def test_classes_can_be_pooled_and_have_their_own_landmark_names(put):
    path = build(put, TWO_CLASSES["yolo"])
    for choice in "all", ["fish", "ruler"]:
        assert [s.extra["class"] for s in read_dataset(path, classes=choice)] == ["ruler", "fish"]
    put("data.yaml", YAML + "names: [fish, ruler]\nkpt_names: {0: [a, b, c, d], 1: [e, f, g, h]}")
    assert read_dataset(path, classes="ruler").layout.names == tuple("efgh")
    with pytest.raises(InputError, match="no landmark"):
        read_dataset(path, classes="all")


def test_a_class_without_a_name_is_chosen_by_its_number(put):
    path = build(put, {"data.yaml": YAML, "labels/a.txt": yolo(1, P + 1) + yolo()})
    check(read_dataset(path, classes=0), P)


def test_a_sheet_needs_the_suffix_of_an_image(put, capsys, tmp_path):
    path = build(put, {"a.json": coco(GOOD)})
    assert "s.txt: name the sheet" in lbf(capsys, "info", path, "--sheet", tmp_path / "s.txt")[1]


def sized(width, height):
    attributes = f" width='{width}' height='{height}'"
    return [
        {"a.json": coco(GOOD, width=width, height=height)},
        {"a.json": labelme("a.png", imageWidth=width, imageHeight=height)},
        {"a.xml": xml("images", dlib_image("a.png", more=attributes))},
        {"a.xml": xml("annotations", cvat_image("a.png", more=attributes))},
        {"a.csv": f"{HEADER},image_width,image_height\na.png,{CELLS},{width},{height}"},
        {"a.csv": f"{HEADER},width,height\na.png,{CELLS},{width},{height}"},
        {"a.csv": f"{HEADER},img_w,img_h\na.png,{CELLS},{width}.00,{height}.00"},
        {"a.pts": pts(head=f"image_size_x: {width}\nimage_size_y: {height}\n")},
    ]


@pytest.mark.parametrize("case", range(len(sized(0, 0))))
def test_the_stated_size_must_be_the_images(put, case):
    for size in (100, 50), (0, 0):
        assert len(read_dataset(build(put, sized(*size)[case]))) == 1
    with pytest.raises(InputError, match="is 80 x 60, but it is 100 x 50"):
        read_dataset(build(put, sized(80, 60)[case]))


def test_a_specimens_width_is_not_taken_for_the_images(put):
    path = build(put, {"a.csv": f"{HEADER},width,height\na.png,{CELLS},12,7"})
    assert read_dataset(path)[0].extra == {"width": "12", "height": "7"}


@pytest.mark.parametrize(
    "titles",
    [
        "a_x,a_y,a_v,b_x,b_y,b_v",
        "x0,y0,v0,x1,y1,v1",
        "x_a,y_a,vis_a,x_b,y_b,vis_b",
        "aX,aY,aVisible,bX,bY,bVisible",
        "a_x,a_y,visibility_a,b_x,b_y,visibility_b",
        "Nose_x,Nose_y,nose_vis,Ear_x,Ear_y,ear_vis",
        "x_01,y_01,01_v,x_02,y_02,02_v",
        "a_x,a_y,a_v,A_x,A_y,A_v",
        "x_a,y_a,a_v,x_v,y_v,v_v",
    ],
)
@pytest.mark.parametrize("flags", [("2", "0"), ("TRUE", "FALSE"), ("", "0.0")])
def test_a_visibility_of_zero_is_a_missing_point(put, titles, flags):
    data = read_dataset(put("a.csv", f"image,{titles}\na.png,1,2,{flags[0]},0,0,{flags[1]}"))
    check(data, [[1, 2], [np.nan, np.nan]])
    assert data[0].extra == {}


def named_sets(names):
    images = [f"{letter}.png" for letter in "abcdef"]
    each = list(zip(images, [NAMES, NAMES, names, NAMES, NAMES, NAMES], strict=True))
    return [
        {f"{image[0]}.json": labelme(image, names) for image, names in each},
        {"a.xml": xml("images", *(dlib_image(*pair) for pair in each))},
        {"a.xml": xml("annotations", *(cvat_image(*pair) for pair in each))},
    ]


@pytest.mark.parametrize("case", range(3))
@pytest.mark.parametrize("stray", ["Tail", "tail_", "tial", "fin"])
def test_a_stray_label_is_named(put, case, stray):
    path = build(put, named_sets((*NAMES[:3], stray))[case])
    with pytest.raises(InputError, match=f"(c.json|image 3, box 1|c.png): stray label '{stray}'"):
        read_dataset(path)
    data = read_dataset(path, skip_bad=True)
    assert (len(data), set(data.layout.names)) == (5, set(NAMES))


def test_an_object_with_other_landmarks_is_not_pooled(put):
    with pytest.raises(InputError, match=r"c\.json: 'zero' is of another kind"):
        read_dataset(build(put, named_sets(("zero", "ten"))[0]))


def test_a_point_too_many_is_pointed_out(put):
    files = {f"{n}.json": labelme(f"{n}.png", NAMES[: 3 + (n == "c")]) for n in "abcd"}
    (rare,) = (p for p in inspect_dataset(read_dataset(build(put, files))).problems)
    assert "c.json" in rare.origin and "'tail'" in rare.message


def picture(shift, format="PNG"):
    """A small dark spot on a plain ground: such pictures differ in few pixels."""
    image, content = Image.new("L", (100, 50), 200), io.BytesIO()
    image.paste(20, (10 + shift, 10, 20 + shift, 20))
    image.save(content, format)
    return content.getvalue()


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_the_embedded_image_decides_against_a_stale_path(put, format):
    for own, other in (1, 2), (2, 1):
        content = b64encode(picture(10 * own, format)).decode()
        file = put(f"{own}.json", labelme(f"{other}.png", imageData=content))
        file.with_suffix(".png").write_bytes(picture(10 * own))
    assert [sample.source.name for sample in read_dataset(file.parent)] == ["1.png", "2.png"]


def test_a_stale_path_without_an_embedded_image(put):
    image = put("new.png")
    file = put("new.json", labelme("old.png"))
    assert read_dataset(file)[0].source == image
    put("old.png")
    with pytest.raises(InputError, match=r"imagePath is old\.png, but it is named after new\.png"):
        read_dataset(file)


@pytest.mark.parametrize("format", WRITABLE)
def test_an_image_that_is_only_embedded_is_read_and_outlives_a_conversion(put, tmp_path, format):
    put("a.png")  # another picture
    data = read_dataset(put("a.json", labelme("a.png", imageData=b64encode(picture(0)).decode())))
    assert data[0].image[15, 15] == 20
    out = tmp_path / f"out{WRITABLE[format].suffix}"
    write_dataset(data, out, format)
    data[0].source.unlink()
    assert read_dataset(out)[0].image[15, 15] == 20


@pytest.mark.parametrize("subset", ["Train", "Validation", "default"])
def test_cvats_yolo_export(put, subset):
    image = put(f"images/{subset}/a.png")
    put(f"labels/{subset}/a.txt", yolo())
    put(f"{subset}.txt", f"data/images/{subset}/a.png\n")
    path = put("data.yaml", f"{subset}: {subset}.txt\nkpt_shape: [4, 3]\nnames: {{0: a}}\npath: .")
    for data in read_dataset(path), read_dataset(path.parent):
        check(data, P)
        assert data[0].source == image


@pytest.mark.parametrize("command", ["train", "train-detector", "eval"])
def test_each_command_takes_the_class_and_skips_on_request(put, capsys, tmp_path, command):
    files = TWO_CLASSES["yolo"] | {"labels/gone.txt": yolo()}
    line = [command, *["face68-fast"] * (command != "train"), build(put, files)]
    line += ["--output", tmp_path / "a.lbf"] * (command != "eval")
    assert "several classes" in lbf(capsys, *line)[1]
    assert "--skip-bad" in lbf(capsys, *line, "--class", "fish")[1]
    assert "left out: 1" in lbf(capsys, *line, "--class", "fish", "--skip-bad")[1]
