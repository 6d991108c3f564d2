"""The commands from end to end, with real models."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import leaves
import numpy as np
import pytest
from helpers import SMALL, gap
from PIL import Image

import lbf
from lbf.formats.atomic import claiming
from lbf.formats.video import VideoWriter
from lbf.kernels.constants import OUTPUTS
from lbf.parameters.detector import NetworkDetector
from lbf.parameters.network import Layer, Network
from lbf.training import cross_validation

ROOT = Path(__file__).parents[1]


def test_the_tutorial(lbf_, monkeypatch):
    train = cross_validation.train
    monkeypatch.setattr(cross_validation, "train", lambda *a, **k: train(*a, **SMALL | k))
    text, printed = (ROOT / "docs" / "tutorial.md").read_text(), ""
    for program, rest in re.findall(r"^(lbf|python examples/leaves.py) (.*)", text, re.MULTILINE):
        words = shlex.split(rest, comments=True)
        printed += lbf_(*words) if program == "lbf" else leaves.main(words) or ""
    assert "start from the whole image" in printed and "Held-out error" in printed
    picked = lbf.read_dataset("out/second")
    assert sum(sample.image.mean() < 100 for sample in picked) >= 5  # the dark, autumn pictures
    first, second = (
        json.loads(lbf_("eval", f"out/{name}.lbf", "out/leaves/test", "--json"))
        for name in ("first", "second")
    )
    assert second["mean_pixels"] < min(1, first["mean_pixels"] / 2)
    predicted = lbf.read_dataset("out/new.csv")
    assert len(predicted) == 48 and set(predicted.layout.names) == set(leaves.NAMES)
    assert not list(Path("out").glob("*.checkpoint"))
    assert "--overwrite" in lbf_("train", "out/leaves/first", "-o", "out/first.lbf", status=1)


def test_predict_with_and_without_a_box(lbf_, photo_path, face):
    for extra in ([], ["--box", "175,70,275,175"]):
        line = lbf_("predict", photo_path, "--pose", *extra).splitlines()[0]
        (shape,) = json.loads(line)["shapes"]
        assert gap(np.array(shape["points"]), face) < 1


def test_pose_goes_into_csv_also_after_an_empty_photo(lbf_, photo_path):
    Image.new("L", (50, 50)).save("empty.png")
    lbf_("predict", "empty.png", photo_path, "--pose", "-o", "out.csv")
    (shape,) = json.loads(lbf_("predict", photo_path, "--pose").splitlines()[0])["shapes"]
    (sample,) = lbf.read_dataset("out.csv")
    assert {angle: float(sample.extra[angle]) for angle in shape["pose"]} == shape["pose"]


def test_track(lbf_, photo, face):
    writer = VideoWriter(Path("clip.mp4"), 25)
    for number in range(20):
        writer.write(np.roll(photo, 2 * number, axis=1), number / 25)
    writer.close()
    lbf_("track", "clip.mp4", "-o", "out.jsonl", "--draw", "drawn.mp4")
    (last,) = json.loads(Path("out.jsonl").read_text().splitlines()[19])["shapes"]
    assert last["id"] == 0 and gap(np.array(last["points"]) - [38, 0], face) < 1.5


@pytest.mark.parametrize(("margin", "said"), [(0, True), (0.9, True), (8, False)])
def test_eval_says_when_boxes_are_the_bounds_of_the_points(lbf_, photo_path, face, margin, said):
    box = np.add(face.box, (-margin, -margin, margin, margin))
    lbf.write_dataset([lbf.Sample(photo_path, face.points, box)], "set.csv")
    assert ("points' bounds" in lbf_("eval", "face68", "set.csv")) == said
    assert "bounds" not in lbf_("eval", "face68", "set.csv", "--find")


def test_a_report_is_replaced_only_on_request(lbf_, photo_path, face):
    lbf.write_dataset([lbf.Sample(photo_path, face.points)], "set.csv")
    Path("mine.html").write_text("mine")
    command = "eval", "face68", "set.csv", "--report", "mine.html"
    assert "--overwrite" in lbf_(*command, status=1)
    assert Path("mine.html").read_text() == "mine"
    lbf_(*command, "--overwrite")
    assert "<svg" in Path("mine.html").read_text("utf-8")


def test_two_trainings_cannot_share_an_output(lbf_):
    with claiming(Path("m.lbf")), ThreadPoolExecutor() as other:
        for command in ["train"], ["train-detector", "face68"]:
            second = other.submit(lbf_, *command, "set.csv", "-o", "m.lbf", status=1)
            assert "another run" in second.result()


def test_names_reach_a_file_whatever_the_code_page(lbf_, photo_path, face):
    lbf.write_dataset([lbf.Sample(photo_path, face.points)], "顔.csv")
    command = [sys.executable, "-m", "lbf", "eval", "face68", "顔.csv"]
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "顔.csv".encode() in subprocess.check_output(command, env=windows)


def test_info_gives_the_terms(lbf_):
    assert re.search("terms: .*300-W.*research", lbf_("info", "face68"))


def test_failures_name_the_file(lbf_, photo_path, fast):
    fast.save("cut.lbf")
    os.truncate("cut.lbf", 9000)
    Path("cut.jpg").write_bytes(photo_path.read_bytes()[:9000])
    assert "cut.lbf: damaged" in lbf_("predict", photo_path, "-m", "cut.lbf", status=1)
    assert "cut.lbf: damaged" in lbf_("info", "cut.lbf", status=1)
    assert "cut.jpg" in lbf_("predict", "cut.jpg", status=1)
    assert "inverted" in lbf_("predict", photo_path, "--box", "9,9,1,1", status=1)
    assert "none.json" in lbf_("train", "none.json", "-o", "m.lbf", status=1)
    assert "cut.jpg" in lbf_("train", "none.json", "-o", "cut.jpg/m.lbf", status=1)


def test_the_first_run_says_that_it_compiles_and_the_second_does_not(tmp_path, photo_path):
    command = [sys.executable, "-m", "lbf", "predict", photo_path]
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(command, env=fresh, capture_output=True, text=True, check=True) for _ in "12"
    )
    assert "Compiling" in first.stderr and "Compiling" not in second.stderr
    assert first.stdout == second.stdout


def test_crops_are_framed_for_a_recogniser(lbf_, face68, photo_path, photo):
    command = "predict", photo_path, "--limit", 1, "--crops", "crops", "--framing"
    lbf_(*command, "arcface")
    (shape,) = face68.find(lbf.read_image(photo_path, grey=True), limit=1)
    crop = lbf.read_image("crops/astronaut.jpg.crop0.png")
    assert crop.shape == (112, 112, 3)
    assert (crop == face68.crop(photo, shape, framing="arcface")).all()
    assert "'dlib' or 'arcface'" in lbf_(*command, "other", status=1)


def test_eval_tells_seen_from_covered_points_where_the_data_do(lbf_, photo_path, face):
    seen = np.arange(68) < 60
    points = face.points + ~seen[:, None] * (0, 9)
    lbf.write_dataset([lbf.Sample(photo_path, points, visible=seen)], "told.json")
    lbf.write_dataset([lbf.Sample(photo_path, points)], "plain.json")
    told, plain = json.loads(lbf_("eval", "face68", "told.json", "plain.json", "--json"))[
        "datasets"
    ].values()
    assert told["mean_seen"] < 3 < 15 < told["mean_covered"] and 0 <= told["visible_auc"] <= 1
    assert plain["mean_seen"] is plain["mean_covered"] is plain["visible_auc"] is None
    assert f"{told['mean_covered']:.2f}" in lbf_("eval", "face68", "told.json")
    assert "covered" not in lbf_("eval", "face68", "plain.json")


def test_info_describes_views_networks_and_held_out_figures(lbf_):
    old = ROOT / "tests/core/saved/format1-face.lbf"
    assert re.search(
        "view 1: +not mirrored.*visibility: +not learned", lbf_("info", old), re.DOTALL
    )
    model = lbf.load(old)
    view = replace(model.views[0], gate=None)
    network = Network((Layer(8, 4, np.zeros((65, OUTPUTS), np.float32)),), 6)
    training = {"held_out": 40, "held_out_error": 3.5, "held_out_missed": 0}
    replace(
        model,
        views=(view, replace(view, mirrored=True)),
        detector=NetworkDetector(network, network, 36),
        training=training | {"found_error": None, "found_missed": 40},
    ).save("new.lbf")
    lines = {" ".join(line.split()) for line in lbf_("info", "new.lbf").splitlines()}
    assert lines >= {
        "view 2: also used mirrored, for the other side",
        "finds objects: with a detector of two networks, of 1 and 1 layers, from 36 pixels up",
        "held-out error: 3.50%, 0 of 40 samples not found",
        "without boxes: 40 of 40 samples not found",
    }
