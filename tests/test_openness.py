"""Openness and irises: their values, how the commands write them, and the example that counts."""

import csv
import json
from pathlib import Path

import blinks
import numpy as np
import pytest
from helpers import SAVED, seeds
from hypothesis import given

import lbf
from lbf.batch.records import Records
from lbf.geometry.known_layouts import known_layout

FACE = known_layout("face68")
PUPILS = [[202.9, 100.6], [246.1, 103.0]]  # the astronaut's, by MediaPipe


def posed(right, left, mouth, yaw=0, pitch=0, roll=0):
    """The points of the mean face with this openness, turned by these degrees."""
    solid = np.array(FACE.mean_3d)
    width, between = solid[39, 0] - solid[36, 0], solid[45, 0] - solid[36, 0]
    solid[[37, 38]] = solid[[41, 40]] - [0, right * width, 0]
    solid[[43, 44]] = solid[[47, 46]] - [0, left * width, 0]
    solid[[67, 66, 65]] = solid[[61, 62, 63]] + [0, mouth * between, 0]
    for angle, axes in zip(np.radians([yaw, pitch, roll]), ([0, 2], [1, 2], [0, 1]), strict=True):
        cos, sin = np.cos(angle), np.sin(angle)
        solid[:, axes] = solid[:, axes] @ [[cos, sin], [-sin, cos]]
    return 200 * solid[:, :2] + 150


@given(seeds)
def test_openness_is_that_of_the_front_in_any_pose(rng):
    wanted = rng.uniform(0, 0.5, 3)
    assert np.allclose(lbf.openness(posed(*wanted)), wanted)
    turned = posed(*wanted, *rng.uniform(-1, 1, 3) * (90, 35, 180))
    assert np.allclose(lbf.openness(turned), wanted, atol=0.01)


def test_crossed_lids_are_shut_and_what_is_not_seen_is_unknown():
    visible = np.where(np.arange(68) < 48, 1, 0.1)
    right, left, mouth = lbf.openness(lbf.Shape.of(posed(-0.05, 0.3, 0.4), visible=visible))
    assert right == 0 and left == pytest.approx(0.3, abs=1e-4) and np.isnan(mouth)


@pytest.mark.parametrize("points", [np.zeros((5, 2)), np.ones((68, 2)), np.full((68, 2), np.nan)])
def test_openness_needs_a_face(points):
    with pytest.raises(lbf.InputError, match="openness needs"):
        lbf.openness(points)


def test_records_hold_what_is_asked_for_and_a_blank_for_the_unknown():
    visible, irises = np.arange(68) < 48, [[1, 2], [3, 4]]
    shapes = [lbf.Shape.of(posed(0, 0.3, 0), id=0, visible=visible, irises=irises)]
    records = Records(FACE, openness=True, irises=True, mirrored=True)
    line = json.loads(records.line({"image": "a.jpg"}, shapes))
    assert line["shapes"][0]["openness"] == {"right_eye": 0, "left_eye": 0.3, "mouth": None}
    assert line["shapes"][0]["irises"] == irises
    (row,) = csv.DictReader([records.header(), records.rows(0, 0.0, shapes)])
    (sample,) = records.samples([line], None)
    for cells in (row, sample.extra):
        wanted = {"left_eye": 0.3, "iris_y0": 2, "iris_x1": 3, "mirrored": 0}
        assert {title: float(cells[title]) for title in wanted} == wanted and cells["mouth"] == ""
    plain = json.loads(Records(FACE).line({"frame": 0}, shapes))["shapes"][0]
    assert list(plain) == ["id", "score", "box", "points", "errors", "visible"]


def test_a_table_with_irises_reads_back_as_68_points(lbf_, photo_path, face68):
    (face,) = face68.find(lbf.read_image(photo_path, grey=True))
    lbf_("predict", photo_path, "--irises", "--openness", "-o", "points.csv")
    (row,) = csv.DictReader(Path("points.csv").read_text().splitlines())
    assert float(row["iris_x1"]) == pytest.approx(face.irises[1, 0], abs=0.01)
    assert float(row["mouth"]) == pytest.approx(lbf.openness(face).mouth, abs=0.001)
    assert np.allclose(lbf.read_dataset("points.csv").points[0], face.points, atol=0.01)
    assert "--irises needs JSON" in lbf_("predict", photo_path, "--irises", "-o", "a.xml", status=1)


def test_an_older_face_model_has_openness_but_no_irises(lbf_):
    given = "predict", SAVED / "format1-face.png", "-m", SAVED / "format1-face.lbf"
    assert '"openness":{"right_eye":' in lbf_(*given, "--openness")
    assert "--irises needs a model that finds them" in lbf_(*given, "--irises", status=1)


def test_only_the_iris_of_an_open_eye_is_drawn():
    points = 2 * posed(0.02, 0.4, 0)
    irises = np.array([points[list(eye)].mean(axis=0) for eye in FACE.eyes]) - [[0, 12], [0, 0]]
    drawn = lbf.draw(np.zeros((600, 600), np.uint8), [lbf.Shape.of(points, irises=irises)], FACE)
    assert [any(drawn.getpixel(tuple(iris.round()))) for iris in irises] == [False, True]


def test_the_bundled_models_find_the_pupils_and_open_eyes(bundled, photo):
    (face,) = bundled.find(photo)
    assert abs(face.irises - PUPILS).max() < 1.5
    right, left, mouth = lbf.openness(face)
    assert 0.2 < right < 0.45 and 0.2 < left < 0.45 and 0.05 < mouth < 0.25


def test_the_example_counts_blinks_and_yawns_but_no_wink_rest_or_syllable():
    times, curves = np.arange(250) / 25, np.tile([0.3, 0.3, 0.02], (250, 1))
    curves[10:12, :2] = 0.05
    curves[30:35, :2] = [[0.1], [0.16], [0.1], [0.16], [0.1]]  # wavers about the threshold
    curves[50:55, 0] = curves[70:100, :2] = 0.03
    curves[110:114, 2] = curves[130:180, 2] = 0.45
    curves[200:220] = np.nan
    found = blinks.blinks_and_yawns(times, curves)
    assert found == ([(0.4, 0.48), (1.2, 1.4)], [(5.2, 7.2)])
    assert blinks.blinks_and_yawns(times, curves * np.nan) == ([], [])
