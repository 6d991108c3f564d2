"""The accuracy that the docs promise. These need the real data sets."""

import numpy as np
import pytest

import lbf

pytestmark = pytest.mark.usefixtures("data_folder")


@pytest.mark.parametrize(
    ("name", "error", "megabytes"), [("face68", 6.0, 20), ("face68-fast", 6.9, 2)]
)
def test_bundled_models_on_300w(name, error, megabytes):
    from harness import test_faces

    from lbf.model.loading import locate

    assert lbf.evaluate(lbf.load(name), test_faces()).mean <= error
    assert locate(name).stat().st_size <= megabytes * 1e6


def test_other_detectors_boxes(face68):
    from alignment import from_detectors

    for _, _, error, official in from_detectors(face68):
        assert error <= 1.05 * official


def test_finding_and_scoring_on_300w(face68):
    from detection import on_300w

    found, error, official, failures, background = map(float, on_300w(face68))
    assert found >= 660 and error <= 1.05 * official and failures >= 0.9 and background >= 0.99


def test_finding_on_wider(face68, data_folder):
    from detection import tally

    truth = lbf.read_boxes(data_folder / "wider" / "test.csv")
    boxes = [[shape.box for shape in face68.find(lbf.read_image(each.source))] for each in truth]
    found, false = tally(truth, boxes)
    assert found >= 345 and false <= 8


@pytest.mark.parametrize(("name", "most"), [("cap12_edit", 1.65 / 3), ("franck", 1.98 / 3)])
def test_talking_heads(face68, name, most):
    from tracking import clip, jitter

    frames, fps = clip(name)
    tracked = list(map(lbf.Tracker(face68, fps).update, frames))
    assert all([shape.id for shape in shapes] == [0] for shapes in tracked)
    assert jitter(np.array([shapes[0].points for shapes in tracked])) <= most


def test_training_on_fly_wings(data_folder):
    wings = lbf.read_dataset(data_folder / "flywings" / "wings.tps")
    assert lbf.evaluate(lbf.train(wings[:40]), wings[40:]).mean_pixels <= 2.4


def test_the_quick_preset_beats_dlibs_trainer(data_folder):
    from harness import test_faces

    model = lbf.train(lbf.read_dataset(data_folder / "300w" / "train.json"), "quick")
    assert lbf.evaluate(model, test_faces()).mean <= 7.72


@pytest.mark.parametrize(
    "name", ["flywings/wings.tps", "london/points.csv", "300w/train.json", "aflw/train.json"]
)
def test_ordinary_sets_are_not_refused(data_folder, name, caplog):
    from lbf.training.data.checks import checked

    data = lbf.read_dataset(data_folder / name)
    assert len(checked(data, trust_y=False)) == len(data)
    assert "many fits will fail" not in caplog.text


def test_the_error_reported_for_fish_that_face_both_ways(data_folder, caplog):
    fish = lbf.read_dataset(data_folder / "salmon" / "data.yaml")
    model = lbf.train(fish, "quick")
    result, record = lbf.evaluate(model, fish), model.training
    # A few failed fits make most of the mean, so that of some 40 fish is rough.
    # The set's `val` split also has more of the rarer hand: 61%, against 19%.
    standard_error = result.errors.std() / record["held_out"] ** 0.5
    assert abs(record["held_out_error"] - result.mean) < 2 * standard_error
    assert "mirror images" in caplog.text
