import os
from pathlib import Path

import numpy as np
import pytest

from lbf.errors import InputError
from lbf.formats.annotations import read_dataset, write_dataset
from lbf.formats.boxes import read_boxes

NAN = [np.nan, np.nan]
DATA = Path(os.environ.get("LBF_DATA", Path(__file__).parents[3] / "shared/data"))


def check(data, *shapes):
    np.testing.assert_allclose(data.points, shapes, atol=1e-4)


def coco(*annotations, name="a.png", **category):
    return {
        "images": [{"id": 7, "file_name": name}],
        "annotations": [{"image_id": 7, "category_id": 1} | entry for entry in annotations],
        "categories": [{"id": 1} | category],
    }


def test_pts_folders(put):
    shared, own = put("x/name.jpg"), put("y/name_1.PNG")
    put("x/name_1.pts", "\ufeffversion: 1\r\nn_points:  2\r\n{\r\n1 1 \r\n-5.5\t300\r\n}")
    put("x/name_2.pts", "version: 1\rn_points: 2\r{\r2 2\rnan nan\r}\r")
    put("y/name_1.pts", "n_points:2\n{\n3 3\n\n4 4\n}\n")
    put("y/._name_1.pts", "junk")
    data = read_dataset(shared.parents[1])
    check(data, [[0, 0], [-6.5, 299]], [[1, 1], NAN], [[2, 2], [3, 3]])
    assert [sample.source for sample in data] == [shared, shared, own]


def test_dlib_xml(put):
    path = put(
        "a.xml",
        """\ufeff<?xml version='1.0' encoding='ISO-8859-1'?><images><image file='sub\\é.png'>
        <box top='1' left='2' width='10' height='20'>
          <part name='1' x='1.5' y='1'/><part name='10' x='10' y='1'/>
          <part name='2' x='2' y='1'/></box>
        <box top='1' left='2' width='9' height='9' ignore='1'><part name='99' x='1' y='1'/></box>
        <box top='1' left='2' width='9' height='9'/>
        <box top='1' left='2' width='9' height='9'><part name='2' x='7' y='8'/></box>
        </image></images>""",
    )
    data = read_dataset(path)
    check(data, [[1.5, 1], [2, 1], [10, 1]], [NAN, [7, 8], NAN])
    assert data.layout.names == ("1", "2", "10")
    assert data[0].box == (2, 1, 11, 20)
    assert data[0].source == path.parent / "sub/é.png"


def test_coco(put):
    document = coco(
        {"keypoints": [1, 2, 1, 9, 9, 0], "bbox": [1, 2, 3, 4]},
        {"keypoints": [0, 0, 2, 5, 6, 2]},
        {"keypoints": [0, 0, 0, 0, 0, 0]},
        {"keypoints": [1, 1, 2, 1, 1, 2], "iscrowd": 1},
        keypoints=[],
        skeleton=[[1, 2]],
    )
    data = read_dataset(put("a.json", document))
    check(data, [[1, 2], NAN], [[0, 0], [5, 6]])
    assert [sample.box for sample in data] == [(1, 2, 4, 6), None]
    assert (data.layout.names, data.layout.outlines) == (("0", "1"), ((0, 1),))


@pytest.mark.parametrize(
    ("file", "name", "image"),
    [
        ("annotations/a.json", "ibug/a.png", "images/ibug/a.png"),
        ("annotations/keypoints_val2017.json", "a.png", "val2017/a.png"),
        ("annotations/keypoints_val2017.json", "a.png", "images/val2017/a.png"),
        ("W_annotations/list/a.json", "0--Parade/a.png", "W_images/0--Parade/a.png"),
        ("a.json", "C:\\Users\\me\\wings\\A.PNG", "wings/a.png"),
        ("a.json", "/home/me/a.png", "a.png"),
        ("a.json", "a", "photos/a.png"),
    ],
)
def test_images_are_found_nearby(put, file, name, image):
    put("train2017/a.png" if "2017" in file else "other.png")
    expected = put(image)
    assert read_dataset(put(file, coco({"keypoints": [1, 1, 1]}, name=name)))[0].source == expected


@pytest.mark.parametrize(
    ("file", "strangers"),
    [
        ("work/wings/a.csv", ["Pictures/a.png", "Pictures/b.png", "Pictures/c.png"]),
        ("wings/a.csv", ["photos of cats/a.png", "photos of cats/b.png"]),
        ("wings/a.csv", ["Pictures/a.png"]),
    ],
)
def test_unrelated_images_with_the_same_names_are_not_taken(put, file, strangers):
    for name in strangers:
        put(name)
    path = put(file, "image,x0,y0\na.png,1,1\nb.png,1,1\nc.png,1,1")
    assert read_dataset(path)[0].source == path.with_name("a.png")


def test_a_choice_of_image_folders_is_left_to_the_user(put):
    _, second = put("one/a.png"), put("two/a.png")
    path = put("a.json", coco({"keypoints": [1, 1, 1]}))
    with pytest.raises(InputError, match="--images"):
        read_dataset(path)
    assert read_dataset(path, images=second.parent)[0].source == second


def test_tps(put):
    image = put("a.png")
    path = put(
        "a.tps",
        "lm=2\n29. 10,5\n-1 -1\nCURVES=1\nPOINTS=2\n1 1\n2 2\n"
        "image=C:\\x\\a.png\nID=w1\nSCALE=0,01\n\n"
        "LM = 2\n0 0\n1 49\nIMAGE=C:\\x\\a.png\nSCALE=\n",
    )
    write_dataset(read_dataset(path, curves=False), path.with_name("b.tps"))
    for data in (read_dataset(each, curves=False) for each in (path, path.with_name("b.tps"))):
        check(data, [[29, 38.5], NAN], [[0, 49], [1, 0]])
        assert data[0].source == data[1].source == image
        curves = "CURVES=1\nPOINTS=2\n1 1\n2 2\n"
        assert data[0].extra == {"id": "w1", "scale": "0.01", "curves": curves}
    assert read_dataset(path, y_up=False).points[0, 0, 1] == 10.5


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("image,x0,y0,x1,y1\na.png,1.5,2,,", "0 1"),
        ("id,sex,X1,Y1,X2,Y2,index\na,f,1.5,2,NA,NA,0", "1 2"),
        ("id,Foto,nose_x,nose_y,ear_x,ear_y\n4,a.png,1.5,2,3,", "nose ear"),
        ("file,gt-x0,gt-x1,gt-y0,gt-y1,p-x0,p-x1,p-y0,p-y1\na,1.5,,2,,9,9,9,9", "0 1"),
        ("name,x10,y10,x2,y2,center_x,center_y\na,,,1.5,2,9,9", "2 10"),
        (",image,noseX,noseY,earX,earY\n0,a,1.5,2,,", "nose ear"),
        ("\ufeffWings, 2020;;\r\n\r\nimage;x0;y0;x1;y1;\r\n;;;;\r\na.png;1,5;2;;;\r\n", "0 1"),
        ('image, x_é (px), y_é (px), x_b, y_b\n"a.png", "1,5", 2, , ', "é b"),
        ("image\tx0\ty0\tx1\ty1\na.png\t1.5\t2\t\t", "0 1"),
    ],
)
def test_csv_headers(put, text, names):
    image = put("a.png")
    data = read_dataset(put("a.csv", text))
    check(data, [[1.5, 2], NAN])
    assert data.layout.names == tuple(names.split())
    assert (data[0].source, data[0].box) == (image, None)


@pytest.mark.parametrize(
    ("titles", "box"),
    [
        ("x_min,y_min,x_max,y_max", (1, 45, 3, 47)),
        ("bbox_x,bbox_y,bbox_w,bbox_h", (1, 43, 4, 47)),
    ],
)
def test_csv_with_a_box_and_y_up(put, titles, box):
    put("a.png")
    data = read_dataset(put("a.csv", f"image,{titles},a_x,a_y\na.png,1,2,3,4,5,6"), y_up=True)
    check(data, [[5, 43]])
    assert data[0].box == box


def test_cvat_points_and_skeletons(put):
    lists = """<annotations><image name="a.png"><box xtl="0" ytl="0" xbr="5" ybr="5"/>
        <points label="w" points="1,2;3.5,4"/><points label="w" points="11,12;13,14"/>
        </image></annotations>"""
    data = read_dataset(put("a.xml", lists))
    check(data, [[1, 2], [3.5, 4]], [[11, 12], [13, 14]])
    assert [sample.box for sample in data] == [(0, 0, 5, 5), None]
    skeleton = """<annotations><meta><labels><label><name>fish</name></label>
        <label><name>tail</name><parent>fish</parent></label>
        <label><name>eye</name><parent>fish</parent></label></labels></meta>
        <image name="a.png"><skeleton label="fish"><points label="eye" outside="1" points="1,2"/>
        <points label="tail" outside="0" occluded="1" points="3,4"/></skeleton>
        </image></annotations>"""
    data = read_dataset(put("b.xml", skeleton))
    check(data, [[3, 4], NAN])
    assert data.layout.names == ("tail", "eye")


def test_labelme(put):
    def document(image, *shapes):
        kinds = {1: "point", 2: "rectangle"}
        return {
            "shapes": [
                {"label": label, "group_id": group, "points": at, "shape_type": kinds[len(at)]}
                for label, group, *at in shapes
            ],
            "imagePath": image,
        }

    image = put("pictures/a.png")
    one = [("p10", None, [1, 1]), ("p2", None, [2, 2]), ("fish", None, [9, 0], [0, 9])]
    groups = [("p2", 0, [3, 3]), ("p2", 1, [4, 4]), ("p10", 0, [5, 5])]
    boxed = [*one, ("p2", None, [22, 2]), ("fish", None, [20, 0], [29, 9])]
    for name, shapes in {"a": one, "b": groups, "c": boxed}.items():
        path = put(f"json/{name}.json", document("..\\pictures\\a.png", *shapes))
    data = read_dataset(path.parent)
    first = [[2, 2], [1, 1]]
    check(data, first, [[3, 3], [5, 5]], [[4, 4], NAN], first, [[22, 2], NAN])
    assert [s.box for s in data] == [(0, 0, 9, 9), None, None, (0, 0, 9, 9), (20, 0, 29, 9)]
    assert data[0].source == image
    with pytest.raises(InputError, match=r"d\.json: two points are named 'p2'"):
        read_dataset(put("d.json", document("a.png", *one, ("p2", None, [3, 3]))))


@pytest.mark.parametrize(("dims", "points"), [(3, "0.1 0.2 1 0.5 0.5 0"), (2, "0.1 0.2 0 0")])
@pytest.mark.parametrize(("split", "lead"), [("{kind}/{part}", ""), ("{part}/{kind}", "../")])
def test_yolo(put, dims, points, split, lead):
    text = f"path: /elsewhere\nkpt_shape: [2, {dims}]\nflip_idx: [1, 0]\n"
    for part in "train", "val":
        image = put(split.format(kind="images", part=part) + "/a.b.png")
        label = put(
            split.format(kind="labels", part=part) + "/a.b.txt", f"0 .5 .5 .2 .4 {points}\n"
        )
        text += f"{part}: {lead}{split.format(kind='images', part=part)}\n"
    path = put("data.yaml", text)
    for data in read_dataset(path), read_dataset(path.parent):
        check(data, [[9.5, 9.5], NAN], [[9.5, 9.5], NAN])  # YOLO counts from the pixel's corner
        assert data[0].box == pytest.approx((39.5, 14.5, 59.5, 34.5))
        assert data.layout.mirror == (1, 0)
        assert [sample.extra["split"] for sample in data] == ["train", "val"]
    for folder in label.parent, image.parent:
        assert [(sample.source, sample.extra) for sample in read_dataset(folder)] == [(image, {})]


def test_wflw(put):
    line = " ".join(map(str, range(200))) + " 0 0 0 0 1 0 0--Parade/a b.png\n"
    data = read_dataset(put("list.txt", line * 2))
    check(data, *[np.arange(196).reshape(98, 2)] * 2)
    assert (data[1].box, data[1].source.name) == ((196, 197, 198, 199), "a b.png")
    assert data[1].extra["occlusion"] == "1"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pts", "n_points: 3\n{\n1 1\n}", "n_points is 3, but it has 1"),
        ("a.pts", "n_points: 2\n{\n1 1\n2", "between { and }"),
        ("a.pts", "n_points: 1\n{\n1 x\n}", "line 3: 'x' is not"),
        ("a.tps", "LM3=1\n1 2 3", "line 1: LM3=.*3-D"),
        ("a.tps", f"LM={10**12}\n1 2", "line 1: .*number of points"),
        ("a.tps", "LM=2\n1 2\nIMAGE=a.png", "line 1: LM=2, but 1 points"),
        ("a.tps", "LM=1\n1 2\n3 4\nIMAGE=a.png", "line 3: expected KEY=value"),
        ("a.tps", "LM=1\n1 2\nIMAGE=b.png", r"line 1: .*height.*b\.png"),
        ("a.tps", "LM=1\n1 2\nID=a\nLM=2\n1 2\n3 4\nID=a", "line 4: 2 points, but .*line 1 has 1"),
        ("a.csv", "a.png,1,2\n", "no header"),
        ("a.csv", "image,x0,y0\n", "no labelled landmarks"),
        ("a.csv", "image,x0,y0,x1\na,1,2,3", "0 y columns for the point '1'"),
        ("a.csv", "image,x0,y0\na,1,5,2,5", "line 2: 5 cells"),
        ("a.csv", "image,x0,y0\na,1", "line 2: 2 cells"),
        ("a.csv", "image,x0,y0\n,1,2", "line 2: .*not an image's name"),
        ("a.csv", "image,x0,y0\na,1,2\nTotal,1,2", "line 3: 'Total' starts a row of summary"),
        ("a.json", {"shapes": [{"label": None, "points": [[1, 2]]}]}, "a point has no label"),
        ("a.yaml", "kpt_shape: [2, 3]", "names no split"),
        ("a.csv", "image,x0,y0\na,1,inf", "line 2: the coordinate inf"),
        ("a.csv", "image;x0;y0\na;1.234;2,5", "another decimal mark"),
        ("a.csv", "image;x0;y0\na;1.234;987", "line 2: '1.234' could be thousands"),
        ("a.csv", "image,a-x0,a-y0,b-x0,b-y0\na,1,2,3,4", "'a-x0' or like 'b-x0'"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><images>&b;</images>', "entities"),
        ("a.xml", "<dataset>\n<images>", "not valid XML.*line 2"),
        ("a.xml", "<images><image file='a'><box><part/></box></image></images>", "box 1: 'x' is"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for images"),
        ("a.json", '{"a":' + "[" * 100_000, "not valid JSON"),
        ("a.yaml", "kpt_shape: " + "[" * 50_000, "limit of 20 levels"),
        ("a.yaml", "a: 1\n" * 200_000, "limit of 0.5 MB"),
        ("a.xml", "<images>" * 200 + "</images>" * 200, "limit of 100 levels"),
        ("a.xml", "<html></html>", "neither dlib"),
        ("a.json", [], "neither COCO"),
        ("a.json", coco({"keypoints": [1, 2]}), "annotation 1: 2 numbers"),
        ("a.json", coco({"keypoints": [1, 2, 2], "image_id": 8}), "no image has the id 8"),
        ("a.json", coco({"keypoints": [1, 2, 2]}, keypoints=["a", "b"]), "2 landmark names"),
        ("a.yaml", "train: .", "'kpt_shape' is missing"),
        ("a.yaml", f"kpt_shape: [{10**12}, 3]", "kpt_shape must be"),
        ("a.yaml", "kpt_shape: [2, 3]\nflip_idx: [1, 1]", "flip_idx does not pair"),
        ("a.yaml", "a: &a [1]\nb: [" + "*a, " * 20 + "]", "aliases"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_file_and_the_cause(put, name, content, message):
    put("a.png")
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_dataset(put(name, content))


def test_an_absent_file(tmp_path):
    with pytest.raises(InputError, match=r"b\.csv: No such file"):
        read_dataset(tmp_path / "b.csv")


def test_boxes(put):
    header = "image,left,top,right,bottom,ignore\n"
    path = put("a.csv", header + "a.png,1,2,3,4,0\nb.png,,,,,\na.png,5,6,7,8,1\n")
    first, second = read_boxes(path)
    assert first.source == path.parent / "a.png"
    assert (first.boxes.tolist(), first.ignored.tolist()) == ([[1, 2, 3, 4]], [[5, 6, 7, 8]])
    assert second.boxes.shape == second.ignored.shape == (0, 4)
    with pytest.raises(InputError, match=r"line 2: the box .* is empty"):
        read_boxes(put("b.csv", header + "a.png,5,2,3,4,0"))


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the benchmark data")
@pytest.mark.parametrize(
    ("first", "second", "y_up"),
    [
        ("300w/challenging.json", "300w/challenging", None),
        ("flywings/wings.tps", "flywings/wings.csv", True),
    ],
)
def test_published_files_agree_across_formats(first, second, y_up):
    one, other = (
        {s.source: s.points for s in read_dataset(DATA / n, y_up=y_up)} for n in (first, second)
    )
    assert one.keys() == other.keys()
    np.testing.assert_allclose([other[key] for key in one], list(one.values()), atol=0.01)
