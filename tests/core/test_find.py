from functools import partial

import numpy as np
import pytest
from helpers import BOX, gap, opened
from PIL import Image
from reference.finder import Finder
from reference.model import Model as Reference

import lbf


def resized(photo, zoom):
    return np.asarray(Image.fromarray(photo).resize((round(512 * zoom),) * 2, Image.LANCZOS))


@pytest.mark.parametrize("size", [40, 60, 250, 900])
def test_faces_of_any_size(bundled, photo, face, size):
    zoom = round(512 * size / np.ptp(face.points, axis=0).mean()) / 512
    (found,) = bundled.find(resized(photo, zoom), min_score=0.5)
    assert gap((found.points + 0.5) / zoom - 0.5, face) < 2.5


@pytest.mark.parametrize("turn", [-27, 27, 90, 140, 180, 250])
def test_turned_faces(bundled, photo, face, turn):
    turned = np.asarray(Image.fromarray(photo).rotate(turn, Image.BICUBIC))
    found = bundled.find(turned, any_rotation=abs(turn) > 30)[0]
    back = (
        (found.points @ [1, 1j] - 255.5 - 255.5j) * np.exp(1j * np.radians(turn)) + 255.5 + 255.5j
    )
    assert abs(back - face.points @ [1, 1j]).mean() < 2.5


def test_a_crowd_comes_best_first_and_each_face_once(bundled, photo):
    found = bundled.find(np.tile(photo[30:210, 140:310], (5, 7, 1)))
    assert sorted((int(s.box[1] // 180), int(s.box[0] // 170)) for s in found) == list(
        np.ndindex(5, 7)
    )
    assert [s.score for s in found] == sorted((s.score for s in found), reverse=True)


def test_with_trees_a_small_shape_needs_more_evidence_in_a_large_image():
    model, image = opened("format1-face")
    alone, among = (
        model.find(np.pad(image, (0, more), "edge"), min_score=0.001)[0] for more in (200, 3000)
    )
    assert gap(alone, among) < 2 and 0 < among.score < alone.score


def test_a_face_that_fills_its_image(bundled, photo):
    assert len(bundled.find(photo[70:185, 170:280])) == 1


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (300, 400)])
def test_images_without_a_face(face68, shape):
    assert face68.find(np.zeros(shape, np.uint8)) == []
    assert face68.find(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)) == []


def test_sizes_limit_the_search(face68, photo):
    assert face68.find(photo, min_size=200) == face68.find(photo, max_size=50) == []
    assert len(face68.find(resized(photo, 0.28), min_size=20)) == 1
    with pytest.raises(ValueError, match="min_size"):
        face68.find(photo, min_size=90, max_size=50)


def test_a_detector_of_ones_own(face68, photo, face):
    good, bad = face68.find(photo, detector=lambda image: [(20, 300, 120, 400), BOX])
    assert gap(good, face) < 1 and bad.score < 0.1


def size_of(shape):
    return np.ptp(shape.points.astype(float), axis=0).prod() ** 0.5


@pytest.mark.parametrize("any_rotation", [False, True])
@pytest.mark.parametrize("start", ["its detector", "boxes", "the whole image"])
def test_size_limits_hold_however_a_fit_starts(
    fast, photo, leaf_model, specimens, start, any_rotation
):
    model, image = (leaf_model, specimens[40].image) if "whole" in start else (fast, photo)
    detector = (lambda image: [BOX]) if start == "boxes" else None
    find = partial(model.find, image, detector=detector, any_rotation=any_rotation)
    size = size_of(find()[0])
    for limit in size * np.array([0.2, 0.9, 0.97, 0.995, 1.005, 1.03, 1.1, 4]):
        larger, smaller = find(min_size=limit), find(max_size=limit)
        assert all(size_of(shape) >= limit for shape in larger)
        assert all(size_of(shape) <= limit for shape in smaller)
        if abs(limit / size - 1) > 0.02:  # a fit's size varies a little with its start
            kept = larger if limit < size else smaller
            assert kept and size_of(kept[0]) == pytest.approx(size, rel=0.02)


def test_size_limits_choose_among_the_boxes_of_a_detector(fast, photo):
    image = np.hstack([photo, resized(photo, 2)[:512]])
    boxes = [BOX, np.multiply(BOX, 2) + np.array([512, 0, 512, 0])]
    find = partial(fast.find, image, detector=lambda image: boxes)
    (small,), (large,) = find(max_size=140), find(min_size=140)
    assert small.box[2] < 512 < large.box[0] and find(min_size=120, max_size=160) == []


@pytest.fixture(scope="module")
def three_sizes(photo):
    """Faces of about 50, 200 and 100 pixels, from the left."""
    image, head = np.full((400, 700, 3), 120, np.uint8), Image.fromarray(photo[30:210, 140:310])
    for left, zoom in ((10, 0.55), (130, 2), (500, 1)):
        width, height = round(170 * zoom), round(180 * zoom)
        image[20 : 20 + height, left : left + width] = head.resize((width, height))
    return image


@pytest.mark.parametrize("limit", [1, 2, 3, np.int64(9)])
@pytest.mark.parametrize("boxed", [False, True])
def test_a_limit_keeps_the_largest(bundled, three_sizes, limit, boxed):
    everyone = sorted(bundled.find(three_sizes), key=size_of, reverse=True)
    detector = (lambda image: [shape.box for shape in everyone[::-1]]) if boxed else None
    found = bundled.find(three_sizes, limit=limit, detector=detector)
    assert len(everyone) == 3 and len(found) == min(limit, 3)
    assert [s.score for s in found] == sorted((s.score for s in found), reverse=True)
    for shape, wanted in zip(sorted(found, key=size_of, reverse=True), everyone, strict=False):
        assert gap(shape, wanted) < 0.02 * size_of(wanted)


def test_a_limit_holds_among_the_sizes_that_are_asked_for(fast, three_sizes):
    (shape,) = fast.find(three_sizes, limit=1, max_size=140)
    assert shape.box[0] > 500
    assert fast.find(three_sizes[:1, :1], limit=1) == []


def test_a_limit_spares_most_of_the_search(bundled, three_sizes, monkeypatch):
    scanned, propose = [], Finder.propose

    def counting(self, image, tiles):
        scanned[-1] += (tiles["width"] * tiles["height"]).sum()
        return propose(self, image, tiles)

    monkeypatch.setattr(Finder, "propose", counting)
    for limit in (1, 2, 4, None):
        scanned.append(0)
        wanted = Reference(bundled).find(three_sizes, limit=limit)
        assert len(bundled.find(three_sizes, limit=limit)) == len(wanted)
    one, two, too_many, whole = scanned
    assert 0 < one < whole / 4 and one < two < too_many == whole


@pytest.mark.parametrize("limit", [0, -1, 1.5, "1", np.nan])
def test_a_bad_limit_is_named(fast, photo, limit):
    with pytest.raises(lbf.InputError, match="limit"):
        fast.find(photo, limit=limit)


def as_phone_jpeg(picture, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.rotate(90, expand=True).save(path, "JPEG", exif=exif, quality=92)


SAVERS = {
    "phone": as_phone_jpeg,
    "rgba": lambda picture, path: picture.convert("RGBA").save(path, "PNG"),
    "palette": lambda picture, path: picture.quantize().save(path, "PNG"),
    "cmyk": lambda picture, path: picture.convert("CMYK").save(path, "JPEG", quality=92),
    "16 bits": lambda picture, path: Image.fromarray(np.uint16(picture.convert("L")) * 257).save(
        path, "PNG"
    ),
    "webp": lambda picture, path: picture.save(path, "WEBP", quality=90),
}


@pytest.mark.parametrize("kind", SAVERS)
def test_the_file_format_does_not_move_the_points(face68, photo, face, tmp_path, kind):
    SAVERS[kind](Image.fromarray(photo), tmp_path / "photo")
    (found,) = face68.find(lbf.read_image(tmp_path / "photo"))
    assert gap(found, face) < 0.7  # the eyes are 44 pixels apart
