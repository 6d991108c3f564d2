"""The benchmarks' measures, on cases whose answer is known."""

from types import SimpleNamespace

import measures
import numpy as np
import pytest

import lbf


def test_auc_counts_pairs_and_half_of_the_ties():
    high, low = np.random.default_rng(0).integers(0, 6, (2, 50))
    assert measures.auc(high, low) == pytest.approx((np.sign(high[:, None] - low) + 1).mean() / 2)


def test_a_second_box_is_false_and_an_ignored_face_is_not():
    face, ignored, wall = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)
    truth = SimpleNamespace(boxes=np.array([face]), ignored=np.array([ignored]))
    assert measures.tally([truth], [[face, face, ignored, wall]]) == (1, 2)


def test_turned_labels_follow_the_pixels():
    image = np.zeros((40, 70), np.uint8)
    image[9:12, 49:52] = 255
    for sample in measures.turned([lbf.Sample(image, [(50, 10)])] * 8):
        rows, columns = np.indices(sample.image.shape)
        spot = [np.average(each, weights=sample.image) for each in (columns, rows)]
        assert spot == pytest.approx(sample.points[0], abs=0.2)


def test_rotations_follow_head_poses_convention(face):
    def rolled(degrees):
        z = face.points @ [1, 1j] * np.exp(1j * np.radians(degrees))
        return SimpleNamespace(points=np.column_stack([z.real, z.imag]))

    yaw, pitch, roll = lbf.head_pose(face)
    truth = [SimpleNamespace(pose=lbf.HeadPose(yaw, pitch, roll + turn)) for turn in (-30, 30)]
    assert measures.pose_error([rolled(-30), rolled(30)], truth) == pytest.approx(0, abs=0.1)
    assert measures.pose_error([rolled(-20), rolled(20)], truth) == pytest.approx(10, abs=0.1)


def test_visibility_is_scored_apart_for_hidden_and_covered_points():
    face = SimpleNamespace(flags=np.array([2, 2, 1, 0]))
    shape = SimpleNamespace(visible=np.array([0.9, 0.5, 0.7, 0.1]))
    assert measures.visibility_aucs([shape, None], [face, face]) == (1, 0.5)


def test_a_new_id_does_not_count_as_the_same_face():
    frames = [[SimpleNamespace(id=id) for id in ids] for ids in ([0], [], [1], [1])]
    assert measures.held(list, frames) == (0.75, 0.5)
