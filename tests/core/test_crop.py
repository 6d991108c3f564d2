import numpy as np
import pytest
from helpers import opened
from PIL import Image

import lbf
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.similarity import fit_pose, to_complex, to_points

# Three waves, whose levels give a place to a twentieth of a pixel and which no filter blurs.
_YS, _XS = np.indices((640, 640))
WAVES = (
    np.dstack([128 + 127 * np.sin(each / 6) for each in (_XS, _YS, _XS + _YS)])
    .round()
    .astype(np.uint8)
)
faces = pytest.mark.parametrize(
    ("size", "roll", "yaw"), [(60, 0.1, 0), (125, -0.4, 0.6), (170, 2, -0.3)]
)


def face_points(size, roll, yaw):
    """Whole numbers, as dlib needs them, and far enough from the mean to show a wrong template."""
    x, y, z = np.transpose(known_layout("face68").mean_3d)
    shape = size * np.exp(1j * roll) * (x * np.cos(yaw) - z * np.sin(yaw) + 1j * y)
    noise = np.random.default_rng(0).normal(0, 0.04 * size, (68, 2))
    return (to_points(shape) + noise + 320).round()


def misfit(crop, wanted):
    """How far a crop is from the wanted one: in x and y, in its pixels, and in zoom and turn."""
    down, across = np.gradient(wanted.astype(float), axis=(0, 1))
    ys, xs = np.indices(wanted.shape)[:2] - (len(wanted) - 1) / 2
    moves = across, down, across * xs + down * ys, down * xs - across * ys
    inner = np.s_[3:-3, 3:-3]
    table = np.column_stack([move[inner].ravel() for move in moves])
    change = (crop.astype(float) - wanted)[inner].ravel()
    assert abs(change).mean() < 6
    return np.linalg.lstsq(table, change)[0]


@pytest.mark.parametrize("turn", [0, 25])
def test_the_crop_is_upright(face68, photo, face, turn):
    turned = np.asarray(Image.fromarray(photo).rotate(turn, Image.BICUBIC, center=(225, 120)))
    crop = face68.crop(turned, face68.find(turned)[0], size=112)
    assert crop.shape == (112, 112, 3)
    assert abs(crop.astype(int) - face68.crop(photo, face, size=112)).mean() < 9
    (inside,) = face68.find(crop)
    assert abs(lbf.head_pose(inside).roll) < 2
    assert np.allclose(np.reshape(inside.box, (2, 2)).mean(axis=0), 55.5, atol=4)


@faces
@pytest.mark.parametrize(("side", "padding"), [(150, 0.25), (201, 0)])
def test_by_default_the_mean_shape_lies_in_the_middle(size, roll, yaw, side, padding):
    model, points = opened("format1-face")[0], face_points(size, roll, yaw)
    mean = model.views[0].cascade.mean.astype(float)
    pose, span = fit_pose(to_complex(mean), to_complex(points)), np.ptp(mean, axis=0).max()
    line = (np.arange(side) - (side - 1) / 2) * span * (1 + 2 * padding) / side
    places = pose.to_image(line + 1j * line[:, None])
    xs, ys = places.real, places.imag
    wanted = np.dstack([128 + 127 * np.sin(each / 6) for each in (xs, ys, xs + ys)])
    crop = model.crop(WAVES, points, *((side, padding) if side != 150 else ()))
    assert (abs(misfit(crop, wanted)) < [0.03, 0.03, 1e-3, 1e-3]).all()


@faces
@pytest.mark.parametrize("settings", [{}, {"size": 200, "padding": 0.1}])
def test_the_dlib_framing_is_that_of_get_face_chip(fast, size, roll, yaw, settings):
    dlib, points = pytest.importorskip("dlib"), face_points(size, roll, yaw)
    parts = dlib.points([dlib.point(*point) for point in points.astype(int).tolist()])
    detection = dlib.full_object_detection(dlib.rectangle(0, 0, 639, 639), parts)
    wanted = dlib.get_face_chip(WAVES, detection, **settings)
    crop = fast.crop(WAVES, points, framing="dlib", **settings)
    assert (abs(misfit(crop, wanted)) < [0.03, 0.03, 1e-3, 1e-3]).all()


@faces
def test_the_arcface_framing_is_that_of_insightface(fast, size, roll, yaw):
    cv2, points = pytest.importorskip("cv2"), face_points(size, roll, yaw)
    five = np.array([points[36:42].mean(axis=0), points[42:48].mean(axis=0), *points[[30, 48, 54]]])
    template = np.column_stack(
        [
            [38.2946, 73.5318, 56.0252, 41.5493, 70.7299],
            [51.6963, 51.5014, 71.7366, 92.3655, 92.2041],
        ]
    )
    # Umeyama's similarity from the five points to the template.
    source, target = five - five.mean(axis=0), template - template.mean(axis=0)
    left, sizes, right = np.linalg.svd(target.T @ source)
    linear = left @ right * sizes.sum() / (source**2).sum()
    matrix = np.column_stack([linear, template.mean(axis=0) - linear @ five.mean(axis=0)])
    wanted = cv2.warpAffine(WAVES, matrix, (112, 112))
    crop = fast.crop(WAVES, points, framing="arcface")
    assert (abs(misfit(crop, wanted)) < [0.03, 0.03, 1e-3, 1e-3]).all()


def test_an_unknown_framing_lists_the_known_ones(fast, photo, face):
    with pytest.raises(lbf.InputError, match="'dlib' or 'arcface'"):
        fast.crop(photo, face, framing="facenet")
    model, image = opened("format1")
    with pytest.raises(lbf.InputError, match="none for these landmarks"):
        model.crop(image, model.find(image)[0], framing="dlib")
