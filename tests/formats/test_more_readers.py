"""DeepLabCut, tables of points, CelebA, Label Studio, and TPS curves and folders."""

import numpy as np
import pytest
from annotated import CELLS, NAMES, P, tps
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lbf import InputError, read_dataset, write_dataset

HOLED = np.where([[1], [0], [1], [1]], P, np.nan)


def check(data, *shapes):
    np.testing.assert_allclose(data.points, shapes, atol=1e-3)


def deeplabcut(*rows, animals=(), path_columns=1):
    parts = [(animal, name) for animal in animals or [""] for name in NAMES[::-1]]
    levels = {
        "scorer": ["Ann"] * 2 * len(parts),
        "individuals": [animal for animal, _ in parts for _ in "xy"],
        "bodyparts": [name for _, name in parts for _ in "xy"],
        "coords": list("xy") * len(parts),
    }
    head = [",".join([k, *[""] * (path_columns - 1), *v]) for k, v in levels.items() if v[0]]
    return "\n".join([*head, *rows]) + "\n"


@pytest.mark.parametrize(
    "name", ["labeled-data/v/a.png", r"labeled-data\v\a.png", "labeled-data,v,a.png"]
)
def test_deeplabcut(put, name):
    image = put("labeled-data/v/a.png")
    rows = f"{name},{CELLS}", f"{name},20,15,,,55,45,25,40", f"{name},,,,,,,,"
    text = deeplabcut(*rows, path_columns=name.count(",") + 1)
    merged = "training-datasets/iteration-0/set/CollectedData_Ann.csv"
    for file in "labeled-data/v/CollectedData_Ann.csv", merged:
        check(data := read_dataset(put(file, text)), P, HOLED)
        assert data.layout.names == NAMES[::-1] and data[0].source == image


def test_a_deeplabcut_project_with_several_animals(put, caplog):
    for video in "uv":
        put(f"labeled-data/{video}/a.png")
        row = f"labeled-data/{video}/a.png,{CELLS},{CELLS if video == 'u' else ',' * 7},{CELLS}"
        text = deeplabcut(row, animals=["m1", "m2", "single"])
        file = put(f"labeled-data/{video}/CollectedData_Ann.csv", text)
    config = put("config.yaml", "Task: mice\nvideo_sets:\n  u.mp4: {}\n")
    for path in config, config.parent, file.parents[1]:
        found = [(s.source.parent.name, s.extra["individual"]) for s in read_dataset(path)]
        assert found == [("u", "m1"), ("u", "m2"), ("v", "m1")]
    assert "belong to no animal" in caplog.text
    put("labeled-data/v/CollectedData_Bob.csv", text)
    with pytest.raises(InputError, match="two scorers"):
        read_dataset(config)


def rows(head, line, names=range(1, 5), points=P):
    lines = (line.format(n=n, x=x, y=y) for n, (x, y) in zip(names, points, strict=True))
    return "\n".join([head, *lines]) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        rows(" ,Label,X,Y", "{n},a.png,{x},{y}"),
        rows(" \tLabel\tArea\tX\tY\tSlice", "{n}\ta.png:0015-002{n}\t0\t{x}.000\t{y}.000\t1"),
        rows(" ,Label,X,Y,Slice", "{n},stack:a.png,{x},{y},3") + "5,Mean,40,30,3\n6,SD,1,1,0\n",
        rows(" ,Label,X,Y,BX,BY,Width,Height,FeretX,FeretY", "{n},a,{x},{y},1,1,0,0,1,1"),
        rows(" ,Area,X,Y", "{n},0,{x},{y}"),
        rows("specimen,landmark,x,y", "a,{n},{x},{y}", [10, 3, 2, 1], P[::-1]),
        rows("File;Point;X (px);Y (px)", r"C:\x\a.png;{n};{x},0;{y},0"),
        rows("label,y,x,image", "p{n},{y},{x},a.png"),
        rows("image,landmark,landmark_x,landmark_y", "a.png,{n},{x},{y}"),
        rows("specimen,landmark,x,y", ",{n},{x},{y}").replace("\n,", "\na,", 1),
    ],
)
def test_a_row_for_each_point(put, text):
    image = put("a.png")
    check(data := read_dataset(put("a.csv", text)), P)
    assert data[0].source == image


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(range(11)))
def test_named_rows_can_come_in_any_order(put, order):
    objects = {("a.png", 1): P, ("a.png", 2): P + 1, ("b.png", 1): HOLED}
    lines = [
        f"{image},{animal},{name},{x},{y},0.5"
        for (image, animal), points in objects.items()
        for name, (x, y) in zip(NAMES, points, strict=True)
        if x == x
    ]
    text = "\n".join(["image,individual,bodypart,x,y,scale", *(lines[i] for i in order)])
    data = read_dataset(put("points.csv", text))
    assert len(data) == 3
    for sample in data:
        points = sample.points[[data.layout.names.index(name) for name in NAMES]]
        key = sample.source.name, int(sample.extra["individual"])
        np.testing.assert_array_equal(points, objects[key])
        assert sample.extra["scale"] == "0.5"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rows(" ,X,Y", "{n},{x},{y}"), "Display label"),
        (rows(" ,Label,X,Y,Slice", "{n},a.png,{x},{y},{n}"), "several slices"),
        (rows("image,landmark,x,y", "a.png,{n},{x},{y}", "abab"), "two points are named"),
        (rows(" ,Label,X,Y", "{n},a.png,{x},{y}") + "5,b.png,1,1\n", "line 6: 1 points"),
        ("image;x;y\na.png;1,5;2\na.png;1.500;2\n", "another decimal mark"),
        ("image,x,y,w,h\na.png,1,2,3,4\n", "no header row"),
    ],
)
def test_rows_that_are_unclear_are_refused(put, text, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(put("Results.csv", text))


def test_an_id_counts_objects_only_where_landmarks_repeat(put):
    head = "image,id,landmark,x,y"
    check(read_dataset(put("a.csv", rows(head, "a.png,{n},p{n},{x},{y}"))), P)
    two = rows(head, "a.png,1,p{n},{x},{y}") + rows("", "a.png,2,p{n},{x},{y}", points=P + 1)
    check(read_dataset(put("a.csv", two)), P, P + 1)


def test_a_title_that_names_points_does_not_make_a_table_a_list(put):
    check(read_dataset(put("a.txt", "points from x0 y0\nimage,x0,y0\na.png,20,15\n")), P[:1])


def test_a_folder_with_a_table_for_each_image(put):
    for shift, name in enumerate("ab"):
        put(f"{name}.png")
        file = put(f"{name}.csv", rows(" ,X,Y", "{n},{x},{y}", points=P + shift))
    check(data := read_dataset(file.parent), P, P + 1)
    assert [sample.source.name for sample in data] == ["a.png", "b.png"]


@pytest.mark.parametrize("start", ["202599\n", "", "1\nimage_id "])
def test_celeba(put, start):
    images = put("Img/img_align_celeba/a b.png"), put("Img/img_celeba/a b.png")
    text = f"{start}nose_x nose_y eye_x eye_y\na b.png 20  15   60  20\n"
    for image, kind in zip(images, ["align_celeba", "celeba"], strict=True):
        check(data := read_dataset(put(f"Anno/list_landmarks_{kind}.txt", text)), P[:2])
        assert (data[0].source, data.layout.names) == (image, ("nose", "eye"))
    for line in "c.png 1 2 3\n", "c.png 1 2 3 4 5\n":
        with pytest.raises(InputError, match="values after the image"):
            read_dataset(put("list.txt", text + line))


def regions(points=P, **more):
    return [
        {"original_width": 100, "original_height": 50, "type": "keypointlabels"}
        | {"value": {"x": x, "y": 2 * y, "width": 0.3, "keypointlabels": [name]}}
        | more
        for name, (x, y) in zip(NAMES, points.tolist(), strict=True)
    ]


def task(image, *annotations):
    return {"data": {"image": image}, "annotations": annotations or [{"result": regions()}]}


@pytest.mark.parametrize(
    ("address", "file"),
    [
        ("/data/upload/3/8a2b1c9d-a.png", "a.png"),
        ("/data/upload/3/8a2b1c9d-a.png", "images/8a2b1c9d-a.png"),
        ("/data/upload/3/8a2b1c9d-my_fish_2.png", "images/my fish (2).png"),
        ("/data/local-files/?d=home/photos/a%20b.png", "photos/a b.png"),
        ("s3://bucket/%C3%A9.png?signature=1", "é.png"),
        ("20240101-a.png", "20240101-a.png"),
    ],
)
def test_label_studio_finds_the_image(put, address, file):
    image = put(file)
    flat = [region | region["value"] for region in regions()]
    for record in task(address), {"img": address, "id": 1, "kp-1": flat}:
        check(data := read_dataset(put("export.json", [record])), P)
        assert data[0].source == image


def test_two_uploads_of_one_name_are_not_taken_for_one_file(put):
    put("a.png")
    tasks = [task(f"/data/upload/1/{digit * 8}-a.png") for digit in "12"]
    assert not any(sample.source.exists() for sample in read_dataset(put("export.json", tasks)))


def test_label_studio_objects_and_annotations(put, caplog):
    box = {"original_width": 100, "original_height": 50}
    box["value"] = {"x": 5, "y": 10, "width": 65, "height": 86, "rectanglelabels": ["fish"]}
    two = [box | {"id": "m"}, box | {"id": "n"}, *regions(parentID="m")]
    two += regions(P + 1, parentID="n")
    truth, late = (
        {"id": 1, "result": two, "ground_truth": True},
        {"id": 2, "result": regions(P + 3)},
    )
    skipped = {"id": 3, "result": regions(), "was_cancelled": True}
    tasks = [task("a.png", truth, late), task("b.png", late, skipped), task("c.png", skipped)]
    tasks.append({"data": {"image": "d.png"}, "predictions": [late]})
    check(data := read_dataset(put("export.json", tasks)), P, P + 1, P + 3)
    assert data[1].box == (5, 5, 70, 48) and "leaves out 1" in caplog.text


def curved(*curves, fixed=P[:1]):
    blocks = "".join(tps("", c).replace("LM", "POINTS").removesuffix("IMAGE=\n") for c in curves)
    return tps("a.png", fixed).replace("IMAGE", f"CURVES={len(curves)}\n{blocks}IMAGE")


def test_curves_become_semilandmarks_and_curves_again(put):
    put("a.png")
    path = put("a.tps", curved(P[1:], P[:2]) + tps("a.png", P[:1]))
    data = read_dataset(path)
    assert write_dataset(data, path.with_name("b.tps")) == []
    assert data.layout.names == ("0", "curve1_1", "curve1_2", "curve1_3", "curve2_1", "curve2_2")
    assert path.with_name("b.tps").read_text().startswith("LM=1\n20.0 34.0\nCURVES=2\nPOINTS=3\n")
    for each in data, read_dataset(path.with_name("b.tps")):
        check(each, [*P, *P[:2]], [P[0], *[[np.nan] * 2] * 5])
    check(read_dataset(put("c.tps", curved(P, fixed=[]))), P)


def test_curves_of_different_lengths_are_resampled(put, caplog):
    put("a.png")
    even, corner = [(0, 0), (20, 0), (20, 20)], [(0, 0), (1, 0), (20, 0), (20, 3), (20, 20)]
    text = "".join(curved(curve, fixed=[]) for curve in (even, corner, [(0, 0), (8, 6)]))
    check(read_dataset(put("a.tps", text)), even, even, [(0, 0), (4, 3), (8, 6)])
    assert "resampled to 3" in caplog.text
    with pytest.raises(InputError, match="2 curves, but most specimens have 1"):
        read_dataset(put("a.tps", text + curved(even, even, fixed=[])))


def test_a_folder_of_tps_files(put):
    images = [put(name) for name in ("one/a.png", "one/b.png", "two/a.png")]
    put("one/a.TPS", tps(r"C:\scans\a.png")), put("one/groups.csv", "id,sex\n")
    put("one/b.tps", tps("", P + 1) + "ID=0\n"), put("two/x.tps", tps("a.png", P + 2))
    check(read_dataset(images[0].parent), P, P + 1)
    check(data := read_dataset(images[0].parents[1]), P, P + 1, P + 2)
    assert [sample.source for sample in data] == images
