"""What releases saved, and what the docs of 0.1.0 told programs to use, still works.

0.1.0 wrote the files of `saved`: a model, a picture, and what the model found in it. `format1` is
of the example's leaves, and `format1-face` of pictures like those of `helpers.drawn_face`.
0.2.0 wrote `format2`, which builds on that, with a part, a transfer and untrained networks.
"""

import inspect
import json
import pkgutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from helpers import SAVED, SMALL_DETECTOR, drawn_face, gap, numbers, opened
from safetensors import safe_open
from safetensors.numpy import load_file

import lbf
from lbf.geometry.known_layouts import known_layout
from lbf.parameters import file

both_models = pytest.mark.parametrize("name", ["format1", "format1-face"])


@both_models
def test_a_file_of_format_1_gives_the_results_that_it_gave(name):
    (model, image), wanted = opened(name), json.loads((SAVED / f"{name}.json").read_text())
    (shape,) = model.find(image)
    assert gap(shape, np.array(wanted["points"])) < 0.05
    assert shape.score == pytest.approx(wanted["score"], abs=0.02)
    assert (list(model.layout.names), model.terms) == (wanted["names"], "CC0")


def test_a_file_of_format_2_is_read_whole_and_gives_the_results_that_it_gave():
    path, wanted = SAVED / "format2.lbf", json.loads((SAVED / "format2.json").read_text())
    model = lbf.load(path)
    shape = model.align(opened("format1-face")[1], wanted["box"])
    assert gap(shape, np.array(wanted["points"])) < 0.05
    assert gap(shape.irises, np.array(wanted["irises"])) < 0.05
    assert shape.score == pytest.approx(wanted["score"], abs=0.02)
    kept = {each.tobytes() for each in file.pack(model)[1].values()}
    assert all(each.tobytes() in kept for each in load_file(path).values())


@both_models
def test_all_of_a_file_of_format_1_is_read(name):
    path = SAVED / f"{name}.lbf"
    with safe_open(path, "np") as saved:
        old = json.loads(saved.metadata()["lbf"])
    header, arrays = file.pack(lbf.load(path))
    header = json.loads(json.dumps(header))
    assert old["format"] == 1
    assert header["detector"] == old["detector"] | {"kind": "trees"}
    for key in ("home", "any_rotation", "terms"):
        assert header[key] == old[key]
    for key in ("layout", "training"):
        assert header[key].items() >= old[key].items()
    kept = {each.tobytes() for each in arrays.values()}
    assert [name for name, each in load_file(path).items() if each.tobytes() not in kept] == []


def test_a_face_model_of_format_1_gets_what_the_code_then_knew_of_faces():
    model, image = opened("format1-face")
    assert model.layout == known_layout("face68") and model.detector
    assert max(map(abs, lbf.head_pose(model.find(image)[0]))) < 20
    leaf_layout = opened("format1")[0].layout
    assert leaf_layout.mean_3d is None and leaf_layout.other_detectors is None


@both_models
def test_a_file_of_format_1_can_be_saved_again(name, tmp_path):
    model, image = opened(name)
    model.save(tmp_path / "again.lbf")
    again = lbf.load(tmp_path / "again.lbf")
    assert again.fingerprint == model.fingerprint
    assert np.array_equal(numbers(again.find(image)[0]), numbers(model.find(image)[0]))


@both_models
def test_a_file_of_format_1_can_be_given_a_new_detector(name, specimens, tmp_path):
    (model, image), rng = opened(name), np.random.default_rng(1)
    data = [drawn_face(rng) for _ in range(30)] if "face" in name else specimens[:30]
    lbf.train_detector(model, data, **SMALL_DETECTOR).save(tmp_path / "new.lbf")
    new, (wanted,) = lbf.load(tmp_path / "new.lbf"), model.find(image)
    assert (new.layout, new.terms) == (model.layout, model.terms)
    assert gap(new.align(image, start=wanted), model.align(image, start=wanted)) == 0
    left, right = sorted(new.find(np.hstack([image, image])), key=lambda shape: shape.box)
    assert gap(left, wanted) < 2 and gap(right.points - [image.shape[1], 0], wanted) < 2


# Each callable of 0.1.0's docs, with the arguments that they show: by position, and after the star
# by name. The methods' first is `self`.
CALLS = {
    "lbf.load": "",
    "lbf.read_image": "",
    "lbf.head_pose": "shape",
    "lbf.Model.align": "self image box * start",
    "lbf.Model.align_many": "self images boxes * threads",
    "lbf.Model.find": "self image * min_size max_size any_rotation min_score detector",
    "lbf.Model.crop": "self image shape size padding",
    "lbf.Model.features": "self image points stage",
    "lbf.Model.save": "self path",
    "lbf.Tracker": "model fps",
    "lbf.Tracker.update": "self frame time",
    "lbf.train": "data preset seed * checkpoint",
    "lbf.train_detector": "model data",
    "lbf.evaluate": "model data",
    "lbf.Config": "phases",
    "lbf.PhasePlan": "scale margin stages trees tests rank radius",
    "lbf.Extras": "crops scenes backgrounds",
    "lbf.Sample": "source points",
    "lbf.read_dataset": "* y_up images",
    "lbf.write_dataset": "",
    "lbf.batch.photos.predict": "model * min_size box draw crops crop_size workers scheduler",
    "lbf.draw": "image shapes layout * colour",
}


@pytest.mark.parametrize("name", CALLS)
def test_the_documented_calls_still_bind(name):
    signature = inspect.signature(pkgutil.resolve_name(name))
    in_order, _, by_name = (part.split() for part in CALLS[name].partition("*"))
    bound = signature.bind_partial(*in_order, **dict.fromkeys(by_name))
    assert list(bound.arguments)[: len(in_order)] == in_order


@pytest.mark.parametrize(
    "path", ["drawing.overlay.draw", "formats.video.read_video", "formats.boxes.read_boxes"]
)
def test_the_documented_import_paths(path):
    assert pkgutil.resolve_name(f"lbf.{path}") is getattr(lbf, path.rpartition(".")[2])


def test_the_documented_results_and_settings(fast, photo_path, photo):
    from lbf.batch.photos import predict

    (result,) = predict(fast, [photo_path], min_size=60)
    (shape,) = result.shapes
    assert Path(result.path) == photo_path and not result.error
    shapes, sample = fast.align_many([photo], [shape.box]), lbf.Sample(photo, shape.points)
    for value, kind, names in [
        (shape, lbf.Shape, "points errors score box id"),
        (shapes, lbf.Shapes, "points errors scores boxes"),
        (fast.layout, lbf.Layout, "names mirror outlines"),
        (lbf.head_pose(shape), lbf.HeadPose, "yaw pitch roll"),
        (lbf.evaluate(fast, lbf.Dataset([sample])), lbf.Evaluation, "mean"),
        (sample, lbf.Sample, "extra"),
    ]:
        assert isinstance(value, kind)
        assert [name for name in names.split() if not hasattr(value, name)] == []
    assert issubclass(lbf.InputError, ValueError)
    settings = opened("format1-face")[0].training["config"]  # every one that 0.1.0 had
    assert set(settings) <= {each.name for each in fields(lbf.Config)}
    assert set(settings["phases"][0]) <= {each.name for each in fields(lbf.PhasePlan)}
