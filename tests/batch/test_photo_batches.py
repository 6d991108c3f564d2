import csv
import json
import ntpath
import threading
from itertools import count
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from spots import CORNERS, SpotModel, photo, plain, shape

from lbf import InputError, Layout
from lbf.batch import inputs
from lbf.batch.photos import predict
from lbf.batch.pools import map_on_threads
from lbf.batch.records import Records
from lbf.geometry.known_layouts import known_layout


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


def test_results_keep_their_order_when_an_early_item_finishes_last():
    overtaken = threading.Event()

    def job(item):
        assert item or overtaken.wait(30)
        if item == 3:
            overtaken.set()
        return item

    assert list(map_on_threads(job, range(50), workers=2)) == list(range(50))


def test_items_are_taken_only_a_little_ahead():
    items = count()
    outcomes = map_on_threads(str, items, workers=2)
    assert next(outcomes) == "0"
    outcomes.close()
    assert next(items) < 20


def test_each_photo_has_one_result_whatever_it_holds(tmp_path):
    photo(tmp_path / "a.png", 3, 30)
    (tmp_path / "b.jpg").write_text("not a photo")
    twice = photo(tmp_path / "inner/c.png")
    two, broken, empty, absent = predict(SpotModel(), [tmp_path, twice, tmp_path / "gone.png"])
    assert [each.points[0, 0] for each in two.shapes] == [3, 30]
    assert "b.jpg: not an image" in broken.error
    assert (empty.path, empty.shapes, empty.error) == (twice, [], None)
    assert "gone.png: No such file" in absent.error


def test_a_folder_without_photos_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no photos in"):
        predict(SpotModel(), tmp_path)


def test_pictures_do_not_change_the_fit(tmp_path):
    path = photo(tmp_path / "a.jpg", 9)
    (bare,) = predict(SpotModel(), path)
    (drawn,) = predict(SpotModel(), path, draw=tmp_path, crops=tmp_path, crop_size=7)
    assert plain(bare.shapes) == plain(drawn.shapes)
    assert np.array(Image.open(tmp_path / "a.jpg.crop0.png")).shape == (7, 7, 3)
    red, green, _ = Image.open(tmp_path / "a.jpg.landmarks.jpg").getpixel((19, 5))
    assert green > red + 100


def test_equal_names_do_not_collide(tmp_path):
    names = ["x/a.jpg", "x/a.png", "y/a.jpg"]
    list(predict(SpotModel(), [photo(tmp_path / n, 4) for n in names], draw=tmp_path / "out"))
    assert files(tmp_path / "out") == [f"{name}.landmarks.jpg" for name in names]


def test_pictures_among_the_photos_replace_none_and_are_not_read(tmp_path):
    path = photo(tmp_path / "a.png", 4, 20)
    before = path.read_bytes()
    for _ in range(2):
        results = predict(SpotModel(), tmp_path, draw=tmp_path, crops=tmp_path / "crops")
        assert [result.path for result in results] == [path]
    assert path.read_bytes() == before
    assert len(list(predict(SpotModel(), tmp_path / "crops"))) == 2


def test_crops_of_shapes_that_are_no_longer_found_go(tmp_path):
    for columns in (4, 20, 30), (4,):
        list(predict(SpotModel(), photo(tmp_path / "a.png", *columns), crops=tmp_path / "crops"))
    assert files(tmp_path / "crops") == ["a.png.crop0.png"]


def test_a_line_is_strict_json_whatever_the_names_and_numbers():
    names = ('%s "nan"', "é\n", "inf")
    found = shape(CORNERS, (np.nan, np.inf, 2), 0.5)
    line = Records(Layout(names)).line({"image": "nan\udcff.jpg"}, [found])
    fields = {"score": 0.5, "box": [0, 0, 10, 8.25], "points": CORNERS.tolist()}
    assert json.loads(line.encode("ascii")) == {
        "image": "nan\udcff.jpg",
        "shapes": [fields | {"errors": [None, None, 2], "visible": [1, 1, 1]}],
        "names": list(names),
    }
    assert Records(Layout.numbered(3)).line({"frame": 0}, []) == '{"frame":0,"shapes":[]}\n'


def test_pose_is_added_for_faces_only(monkeypatch):
    monkeypatch.setattr("lbf.geometry.head_pose.head_pose", lambda shape: shape.points[:3, 0])
    records = Records(known_layout("face68"), pose=True)
    shapes = [shape(range(136), range(68), 0.5, 1)]
    angles = {"yaw": 0, "pitch": 2, "roll": 4}
    assert json.loads(records.line({"frame": 0}, shapes))["shapes"][0]["pose"] == angles
    (row,) = csv.DictReader([records.header(), records.rows(0, 0.0, shapes)])
    assert {name: float(row[name]) for name in angles} == angles
    assert list(row.values())[-69:] == ["135.00"] + ["2"] * 68
    with pytest.raises(InputError, match="68-point"):
        Records(Layout.numbered(3), pose=True)


def test_photos_on_two_drives_keep_apart(tmp_path, monkeypatch):
    windows = SimpleNamespace(**vars(ntpath) | {"isdir": lambda path: False})
    monkeypatch.setattr(inputs, "os", SimpleNamespace(path=windows, PathLike=Path))
    monkeypatch.setattr(inputs, "_plain", str)
    names = ["C:/x/a.jpg", "D:/x/a.jpg", "//host/share/a.jpg"]
    root = inputs.Photos(names).root
    places = [inputs.relocated(PureWindowsPath(name), root, Path("out"), "+") for name in names]
    assert places == [Path(f"out/{home}/a.jpg+") for home in ("C/x", "D/x", "host/share")]
