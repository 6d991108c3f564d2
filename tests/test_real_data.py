"""Floors for accuracy, on the faces and scenes that the recipes keep for validation.

They need the real data sets. The test splits are left to the benchmarks, so that nothing is ever
chosen to pass on those.
"""

import os
from dataclasses import replace

import face68 as recipe
import measures
import numpy as np
import pytest
import sources

import lbf
from lbf.model.loading import locate
from lbf.training.parts.plans import PLANS

pytestmark = pytest.mark.usefixtures("data_folder")


@pytest.fixture(scope="module")
def large_faces():
    return lbf.Dataset(sources.faces_300w().validation)


@pytest.fixture(scope="module")
def posed_faces(data_folder):
    kept = {face.source for face in sources.faces_aflw().validation}
    faces = measures.read_posed_faces(sources.DATA / "aflw" / "train.json")
    return [face for face in faces if face.source in kept]


@pytest.mark.parametrize(
    ("name", "error", "megabytes"), [("face68", 4.8, 12), ("face68-fast", 5.9, 2.5)]
)
def test_bundled_models_from_boxes(large_faces, name, error, megabytes):
    assert lbf.evaluate(lbf.load(name), large_faces).mean <= error
    assert locate(name).stat().st_size <= megabytes * 1e6


@pytest.mark.parametrize("alter", [iter, measures.dimmed, measures.turned])
def test_plain_dim_and_turned_faces_are_found(face68, large_faces, alter):
    count, error, failed = measures.found_and_error(face68.find, alter(large_faces))
    assert count >= len(large_faces) - 1 and failed == 0 and error <= 5.0


def test_faces_in_all_poses(face68, posed_faces):
    result = measures.in_all_poses(face68.find, posed_faces)
    # These crops are small and their labels rough, so the errors are above those of photos.
    assert min(result.found) >= 0.97 and max(result.errors) <= 3.35
    assert result.hidden_auc >= 0.97 and result.covered_auc >= 0.85


def test_align_chooses_the_side_that_a_profile_faces(bundled, posed_faces):
    profiles = [face for face in posed_faces if abs(face.pose.yaw) > 60]
    shapes = [bundled.align(face.image, face.box) for face in profiles]
    yaws = [
        lbf.head_pose(s).yaw * np.sign(f.pose.yaw) for s, f in zip(shapes, profiles, strict=True)
    ]
    assert np.mean(np.array(yaws) > 45) >= 0.9


def test_crowds(face68):
    def find(photo):  # these scenes are at 0.7 of WIDER's size
        return face68.find(photo, min_size=25)

    found, false = measures.found_and_false(find, sources.scenes_wider().validation)
    assert found >= 110 and false <= 3


def test_the_recipe_in_miniature(monkeypatch, tmp_path, photo):
    large, small, extras = sources.faces_300w(), sources.faces_aflw(), sources.extras()
    few = lbf.Extras(extras.crops[:50], extras.scenes[:4], extras.backgrounds[:20])
    monkeypatch.setattr(
        sources, "faces_300w", lambda: sources.Split(large.training[:150], large.validation[:5])
    )
    monkeypatch.setattr(
        sources, "faces_aflw", lambda: sources.Split(small.training[:300], small.validation[:20])
    )
    monkeypatch.setattr(sources, "extras", lambda: few)
    tiny = {"samples": 3000, "forest_samples": 1000, "judge_samples": 1500, "candidates": 64}
    for settings in (recipe.TEACHER, recipe.FACE68, recipe.FACE68_FAST):
        for name, value in tiny.items():
            monkeypatch.setitem(settings, name, value)
    monkeypatch.setitem(recipe.SHARED, "side_yaw", 40)
    monkeypatch.setitem(recipe.FACE68, "network_windows", 20_000)
    monkeypatch.setattr(recipe, "MADE_FACES", 100)
    monkeypatch.setattr(recipe.expressions, "SAMPLES", tiny["samples"])
    for plans in PLANS.values():
        for kind, config in plans.items():
            monkeypatch.setitem(plans, kind, replace(config, **tiny))
    if "LBF_MEDIAPIPE" not in os.environ:
        np.save(tmp_path / "meshes.npy", np.full((150 + 300, 478, 2), np.nan))

    recipe.main(tmp_path)
    for name in ("face68", "face68-fast"):
        made, shipped = lbf.load(tmp_path / f"{name}.lbf"), lbf.load(name)
        assert replace(made.layout, mean_3d=None) == replace(shipped.layout, mean_3d=None)
        assert (made.terms, repr(made)) == (shipped.terms, repr(shipped))
        assert [len(v.parts) for v in made.views] == [len(v.parts) for v in shipped.views]
        assert lbf.evaluate(made, large.validation).mean < 15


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


def test_the_quick_preset(large_faces):
    model = lbf.train(sources.faces_300w().training, "quick")
    assert lbf.evaluate(model, large_faces).mean <= 6.3


@pytest.mark.parametrize(
    "name", ["flywings/wings.tps", "london/points.csv", "300w/train.json", "aflw/train.json"]
)
def test_ordinary_sets_are_not_refused(data_folder, name, caplog):
    from lbf.training.data.checks import checked

    data = lbf.read_dataset(data_folder / name)
    assert len(checked(data, trust_y=False)) == len(data)
    assert "many fits will fail" not in caplog.text


def test_the_error_reported_for_fish_that_face_both_ways(data_folder, caplog):
    caplog.set_level("INFO", "lbf")
    fish = lbf.read_dataset(data_folder / "salmon" / "data.yaml")
    model = lbf.train(fish, "quick")
    result, record = lbf.evaluate(model, fish), model.training
    # A few failed fits make most of the mean, so that of some 40 fish is rough.
    # The set's `val` split also has more of the rarer hand: 61%, against 19%.
    standard_error = result.errors.std() / record["held_out"] ** 0.5
    assert abs(record["held_out_error"] - result.mean) < 2 * standard_error
    assert "mirror images" in caplog.text and model.views[0].mirrored


def test_a_bundled_model_gets_a_new_detector_from_frontal_faces(fast, photo, caplog):
    frontal = sources.faces_300w().training[:150]
    tiny = {"judge_samples": 2000, "gate_samples": 4000, "detector_samples": 3000}
    model = lbf.train_detector(fast, frontal, detector_trees=64, gate_trees=128, **tiny)
    assert len(model.views) == 1 and "no side view" in caplog.text
    assert len(model.find(photo)) >= 1
