"""Smoothing lets blinks and winks through, and still holds resting eyes still."""

import numpy as np
import pytest

import lbf
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.similarity import fit_pose, to_complex
from lbf.training.parts.canvas import Canvas
from lbf.training.parts.lids import lower_lid

FACE = known_layout("face68")


@pytest.fixture
def film(photo_path, face):
    """Makes a noisy frame of the astronaut, with the eyes of these numbers shut."""
    grey, rng = lbf.read_image(photo_path, grey=True), np.random.default_rng(0)
    shape = to_complex(np.vstack([face.points, face.irises]).astype(float))
    pose = fit_pose(to_complex(np.array(FACE.mean_3d)), shape[:68])

    def film(*shut):
        canvas = Canvas.cut(grey, shape, pose)
        for eye in shut:
            lower_lid(canvas, FACE.all_parts[eye], 68 + eye, 0, np.random.default_rng(1))
        canvas.pixels += rng.normal(0, 3, canvas.pixels.shape)
        return canvas.image()

    return film


@pytest.mark.parametrize("fps", [15, 60, 240])
@pytest.mark.parametrize("shut", [(0, 1), (0,), (1,)])
def test_two_frames_of_shut_eyes_come_through(bundled, film, shut, fps):
    tracker = lbf.Tracker(bundled, fps)
    frames = [film(*shut * (i in (20, 21))) for i in range(25)]
    eyes = np.array([lbf.openness(tracker.update(frame)[0])[:2] for frame in frames])
    wanted = np.zeros(eyes.shape, bool)
    wanted[20:22, shut] = True
    assert (eyes[wanted] < 0.15).all() and (eyes[~wanted] > 0.2).all()


def test_resting_eyes_and_irises_are_held_still(bundled, film):
    frames, steps = [film() for _ in range(80)], []
    for smooth in (True, False):
        tracker = lbf.Tracker(bundled, smooth=smooth)
        faces = [tracker.update(frame)[0] for frame in frames]
        points = np.array([[*face.points[36:48], *face.irises] for face in faces])
        steps.append(abs(np.diff(points[20:], axis=0)).mean(axis=(0, 2)))
    assert (steps[0] < steps[1] / 2.5).all()
