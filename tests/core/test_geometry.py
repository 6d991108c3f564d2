import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbf
from lbf.cores import parallel_map, tapering_slices
from lbf.geometry.known_layouts import known_layout, recognise
from lbf.geometry.similarity import fit_pose, mean_shape, to_complex
from lbf.geometry.symmetry import find_mirror

FACE68 = known_layout("face68")
SOLID = np.array(FACE68.mean_3d)
FRONT = to_complex(SOLID)
angles = st.floats(-60, 60)


@given(
    st.complex_numbers(min_magnitude=0.1, max_magnitude=99), st.complex_numbers(max_magnitude=999)
)
def test_a_pose_is_recovered_despite_missing_points(a, t):
    shape = np.where(np.arange(68) % 3, a * FRONT + t, np.nan)
    pose = fit_pose(FRONT, shape)
    assert np.allclose([pose.axis, pose.origin], [a, t])


def test_the_mirror_map_is_found_only_where_it_is_certain():
    assert find_mirror(mean_shape(FRONT[None] * np.exp(0.03j))) == FACE68.mirror
    for rng in map(np.random.default_rng, range(200)):
        assert find_mirror(mean_shape(to_complex(rng.random((1, 7, 2))))) is None


@pytest.mark.parametrize("layout", [FACE68, lbf.Layout.numbered(3)])
def test_a_layout_is_plain_data(layout):
    again = lbf.Layout.from_dict(json.loads(json.dumps(layout.to_dict())))
    assert again == layout and hash(again) == hash(layout)


def test_the_face_layout_agrees_with_itself():
    mirror, (left, right) = np.array(FACE68.mirror), FACE68.eyes
    assert np.array_equal(SOLID[mirror] * [-1, 1, 1], SOLID)
    assert set(mirror[list(left)]) == set(right)
    assert {point for line in FACE68.outlines for point in line} == set(range(68))


def test_faces_are_recognised_only_with_their_points_in_order():
    assert recognise(40 * np.exp(0.4j) * FRONT + 9) == FACE68
    assert recognise(FRONT[::-1]) is recognise(FRONT[:-1]) is recognise(np.roll(FRONT, 1)) is None


@given(angles, angles, angles)
def test_head_pose_follows_its_convention(yaw, pitch, roll):
    x, y, z = SOLID.T
    level = (x - 1j * z) * np.exp(-1j * np.radians(yaw))  # the nose, at -z, goes right
    side = (y + 1j * level.imag) * np.exp(1j * np.radians(pitch))  # and then up
    seen = (level.real + 1j * side.real) * np.exp(1j * np.radians(roll)) * 90 + 200
    assert lbf.head_pose(np.column_stack([seen.real, seen.imag])) == pytest.approx(
        (yaw, pitch, roll), abs=0.01
    )


@given(st.integers(0, 5000), st.integers(1, 9))
def test_work_is_done_once_and_in_order(count, threads):
    parts = parallel_map(lambda part: range(count)[part], tapering_slices(count, threads), threads)
    assert [i for part in parts for i in part] == list(range(count))


def test_the_first_failure_among_threads_is_raised():
    with pytest.raises(IndexError):
        parallel_map(lambda i: [][i] if i == 3 else 1 / (i < 7), range(20), 3)
