"""face68-open, its recipe, and an install that has no other model."""

import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import face68_open as recipe
import mean_3d
import numpy as np
import open_wheel
import pytest
from helpers import seeds
from hypothesis import given
from synthesis import looks, mesh_points, raster
from synthesis.head import Camera, Head
from synthesis.pictures import draw_picture
from synthesis.sitter import Sitter

import lbf
from lbf.geometry.known_layouts import known_layout
from lbf.training.data.summary import summarise


def bowl():
    """A mesh whose rings lie on the front half of a ball of radius 1, each one further forward."""
    around, forward = np.linspace(0, np.pi, 23), np.radians([[0], [20], [40], [60]])
    places = -np.cos(around) * np.cos(forward), np.sin(around) * np.cos(forward), -np.sin(forward)
    return np.stack(np.broadcast_arrays(*places), axis=-1)


@pytest.mark.parametrize("yaw", [-40, -20, 0, 20, 40])
def test_the_jaw_line_stays_on_the_far_outline_as_the_head_turns(yaw):
    jaw = mesh_points.jaw_points(bowl() @ looks.rotation_of(yaw, 0, 0).T)
    far = jaw[13:] if yaw > 0 else jaw[:4]
    assert np.linalg.norm(far, axis=1) == pytest.approx(1, abs=0.05)  # the rim would give 0.77
    for half in jaw[:9], jaw[8:]:
        steps = np.linalg.norm(np.diff(half, axis=0), axis=1)
        assert np.ptp(steps) < 0.25 * steps.mean()


@given(seeds)
def test_the_points_follow_the_mesh_through_a_roll_a_zoom_and_a_shift(rng):
    mesh = rng.normal(size=(478, 3))
    mesh[mesh_points.RINGS] = bowl() @ looks.rotation_of(*rng.normal(0, 15, 3)).T
    camera = Camera(looks.rotation_of(0, 0, rng.uniform(0, 360)), rng.uniform(1, 9), rng.random(3))

    def points(mesh):
        jaw = mesh_points.jaw_points(mesh[mesh_points.RINGS])
        return np.vstack([np.pad(jaw, ((0, 0), (0, 1))), mesh_points.inner_points(mesh)])

    assert points(mesh).shape == (68, 3)
    assert abs(points(camera.see(mesh)) - camera.see(points(mesh)))[:, :2].max() < 1e-3


@given(seeds)
def test_a_drawn_rotation_is_the_head_pose_that_lbf_reads(rng):
    angles = rng.uniform(-60, 60, 3)
    seen = np.array(known_layout("face68").mean_3d) @ looks.rotation_of(*angles).T
    assert lbf.head_pose(seen[:, :2]) == pytest.approx(tuple(angles), abs=0.01)


def test_the_nearer_triangle_is_drawn_with_its_values_between_its_corners():
    far, near = [[0, 0, 5], [9, 0, 5], [0, 9, 5]], [[0, 0, 1], [0, 4, 1], [4, 0, 1]]
    vertices, triangles = (
        np.array(near + far, np.float32),
        np.arange(6, dtype=np.int32).reshape(2, 3),
    )
    depths, drawn = raster.rasterise(vertices, triangles, vertices, 8, 10)
    ys, xs = np.indices((8, 10))
    assert np.allclose(depths, np.select([xs + ys <= 4, xs + ys <= 9], [1, 5], raster.FAR))
    assert np.allclose(drawn[xs + ys <= 9], np.dstack([xs, ys, depths])[xs + ys <= 9], atol=1e-4)


def test_a_step_is_done_again_only_if_its_input_is_newer(tmp_path):
    source, made, runs = tmp_path / "source", tmp_path / "made", []
    source.touch()

    def run():
        recipe.step(made, [source], lambda path: runs.append(path.touch()))
        return len(runs)

    assert (run(), run()) == (1, 1)
    os.utime(made, (0, 0))
    assert run() == 2


def test_a_set_keeps_its_own_3d_mean_when_its_layout_is_recognised(photo):
    known = known_layout("face68")
    own = replace(known, mean_3d=tuple((x, y, 0.9 * z) for x, y, z in known.mean_3d))
    points = 100 * np.array(known.mean_3d)[:, :2] + 200
    data = lbf.Dataset(lbf.Sample(photo, points + shift, layout=own) for shift in range(3))
    assert summarise(data, False, None).layout == own


@pytest.mark.usefixtures("data_folder")
def test_the_3d_means_of_the_package_and_of_the_open_model_are_those_of_ict():
    wanted = mean_3d.mean_3d(mean_3d.HEAD)
    for layout in known_layout("face68"), lbf.load("face68-open").layout:
        assert np.array_equal(layout.mean_3d, wanted)


@pytest.mark.usefixtures("data_folder")
def test_labels_follow_the_skin_into_new_poses_and_expressions():
    """The photo is dark but for white dots on the nose's tip and one corner of the mouth."""
    head, rng, dots = Head.load(mean_3d.HEAD), np.random.default_rng(0), [30, 54]
    camera = Camera(np.eye(3), 7, np.array([110, 110, 0]))
    fitter = SimpleNamespace(  # for a photo of the mean head itself
        head=head,
        rings=np.tile(head.landmarks[np.linspace(0, 16, 23).astype(int)], (4, 1)),
        fit=lambda mesh, rng: (head.mean, camera),
        points=lambda seen: seen[head.landmarks, :2],
    )
    ys, xs = np.indices((224, 224))

    def near(points, reach):
        return np.any([np.hypot(xs - x, ys - y) < reach for x, y in points], axis=0)

    white = near(camera.see(head.mean[head.landmarks[dots]])[:, :2], 3)
    photo = np.where(white, 255, np.where(ys < 20, 0, 8)).astype(np.uint8)
    sitter = Sitter.of(photo, np.full_like(photo, 255), None, fitter, rng)
    contrasts = []
    for _ in range(20):
        image, points, _, visible = draw_picture(sitter, fitter, np.zeros((224, 224), "f"), rng)
        for point in points[dots][visible[dots]]:
            contrasts.append(image[near([point], 1.5)].max() / image[near([point], 9)].max())
    assert len(contrasts) > 25 and np.quantile(contrasts, 0.15) > 0.7


def test_the_open_model_has_the_interface_of_the_default(face68, photo, face):
    model = lbf.load("face68-open")
    (found,) = model.find(photo)
    assert model.layout.mean_3d == known_layout("face68").mean_3d and len(model.views) == 2
    assert np.linalg.norm(found.points - face.points, axis=1).mean() < 3
    assert np.linalg.norm(found.irises - face.irises, axis=1).max() < 2.5
    assert all(view.cascade.visibility for view in model.views) and found.visible.mean() > 0.8


def test_info_gives_every_source_on_a_line_of_its_own(lbf_):
    lines = [
        line.removeprefix("terms:").strip() for line in lbf_("info", "face68-open").splitlines()
    ]
    assert set(recipe.TERMS.splitlines()) <= set(lines) and "model-labelled" in recipe.TERMS


def test_an_install_without_research_weights_uses_the_open_model(tmp_path, photo_path):
    """.ci/open-wheel checks the wheel that is built from this copy."""
    open_wheel.copy_without_research_weights(tmp_path)
    assert [path.name for path in tmp_path.rglob("*.lbf")] == ["face68-open.lbf"]
    assert '+open"' in (tmp_path / "pyproject.toml").read_text()

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "src"), "COLUMNS": "200"}
        done = subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    assert "model-labelled" in run("-c", "import lbf; print(lbf.load().terms[:200])")
    for command in "predict", "track":
        assert "default: face68-open" in run("-m", "lbf", command, "--help")
    refusal = "face68: this install leaves it out (bundled models: face68-open)"
    assert refusal in run("-m", "lbf", "info", "face68")
