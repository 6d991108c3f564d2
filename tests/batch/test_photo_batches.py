import csv
import json
import sys
import threading
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from spots import CORNERS, SpotModel, photo

from lbf import InputError, Layout, Shape
from lbf.batch.journal import Journal
from lbf.batch.photos import predict
from lbf.batch.pools import map_on_threads
from lbf.batch.records import Records
from lbf.geometry.face68 import FACE68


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
    assert [shape.points[0, 0] for shape in two.shapes] == [3, 30]
    assert "b.jpg: not an image" in broken.error
    assert (empty.path, empty.shapes, empty.error) == (twice, [], None)
    assert "gone.png: No such file" in absent.error


def test_a_folder_without_photos_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no photos in"):
        predict(SpotModel(), tmp_path)


def test_pictures_do_not_change_the_fit(tmp_path):
    path = photo(tmp_path / "a.jpg", 9)
    (plain,) = predict(SpotModel(), path)
    (drawn,) = predict(SpotModel(), path, draw=tmp_path, crops=tmp_path, crop_size=7)
    assert (plain.shapes[0].row == drawn.shapes[0].row).all()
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
    row = np.array([*CORNERS.ravel(), np.nan, np.inf, 2, 0.5], np.float32)
    line = Records(Layout(names)).line({"image": "nan\udcff.jpg"}, [Shape(row)])
    shape = {"score": 0.5, "box": [0, 0, 10, 8.25], "points": CORNERS.tolist()}
    assert json.loads(line.encode("ascii")) == {
        "image": "nan\udcff.jpg",
        "shapes": [shape | {"errors": [None, None, 2]}],
        "names": list(names),
    }
    assert Records(Layout.numbered(3)).line({"frame": 0}, []) == '{"frame":0,"shapes":[]}\n'


def test_pose_is_added_for_faces_only(monkeypatch):
    pose = SimpleNamespace(head_pose=lambda points: points[:3, 0])
    monkeypatch.setitem(sys.modules, "lbf.geometry.pose", pose)
    records, shapes = Records(FACE68, pose=True), [Shape(np.arange(205, dtype=np.float32), 1)]
    angles = {"yaw": 0, "pitch": 2, "roll": 4}
    assert json.loads(records.line({"frame": 0}, shapes))["shapes"][0]["pose"] == angles
    (row,) = csv.DictReader([records.header(), records.rows(0, 0.0, shapes)])
    assert {name: float(row[name]) for name in angles} == angles
    assert list(row.values())[-1] == "135.00"
    with pytest.raises(InputError, match="68-point"):
        Records(Layout.numbered(3), pose=True)


def test_two_runs_cannot_share_a_journal(tmp_path):
    pytest.importorskip("fcntl")
    with Journal(tmp_path / "j", {}), pytest.raises(InputError, match="another run"):
        Journal(tmp_path / "j", {})


class CountedModel(SpotModel):
    sent = 0

    def __getstate__(self):
        CountedModel.sent += 1
        return self.__dict__


def test_a_cluster_gives_the_same_results_and_is_sent_the_model_once(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    for number in range(50):
        photo(tmp_path / f"in/{number:02}.png", number)
    (tmp_path / "in/25.png").write_bytes(b"")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        monkeypatch.chdir(tmp_path)  # the worker stays where it started
        there = list(predict(CountedModel(), "in", draw="out", scheduler=cluster.scheduler_address))
    here = list(predict(SpotModel(), "in"))

    def plain(results):
        return [(r.path, r.error, [shape.row.tolist() for shape in r.shapes]) for r in results]

    assert plain(there) == plain(here)
    assert there[25].error.startswith(str(Path("in/25.png")))
    assert len(files(tmp_path / "out")) == 49
    assert CountedModel.sent == 1
