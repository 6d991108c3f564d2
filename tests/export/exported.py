"""What the tests of exports share: a clip, Python's results on it, and the tools."""

import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import BOX, SAVED
from PIL import Image

import lbf
from lbf.geometry.head_pose import has_head_pose

HERE = Path(__file__).parent
FPS = 29.97
# The options of `find` that results.c and results.js try on the first frame.
SEARCHES = (
    {},
    {"limit": 1},
    {"min_size": 70, "max_size": 300, "min_score": 0.5, "any_rotation": True},
)


def need(tool):
    """A program's path, or a Python module. .ci/exports makes sure that no test is skipped."""
    found = shutil.which(tool) or find_spec(tool.replace("-", "_"))
    if not found:
        (pytest.fail if os.environ.get("LBF_ALL_TOOLS") else pytest.skip)(f"needs {tool}")
    return found


def run(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=300, **options)
    assert done.returncode == status, (done.stdout[-2000:], done.stderr[-2000:])
    return done.stderr if status else done.stdout


def clip_of(picture, count=12):
    """(count, H, W, 3): the picture, a smaller copy and a drawn face, as they drift and turn."""
    image = Image.fromarray(picture).convert("RGB").crop((0, 0, 443, 281))
    image.paste(image.crop((135, 20, 315, 220)).resize((117, 130)), (320, 145))
    image.paste(Image.open(SAVED / "format1-face.png").resize((128, 128)), (5, 140))
    return np.array(
        [image.rotate(n / 2, Image.Resampling.BILINEAR, translate=(n, 0)) for n in range(count)]
    )


def row_of(model, shape):
    """All of an `lbf_shape`, in its order."""
    pose = lbf.head_pose(shape) if has_head_pose(model.layout) else [np.nan] * 3
    irises = np.full(4, np.nan) if shape.irises is None else shape.irises.ravel()
    head = [shape.score, shape.id or 0, shape.mirrored, *shape.box, *pose]
    return np.float32([*head, *shape.points.ravel(), *irises, *shape.errors, *shape.visible])


def python_results(model, clip):
    """What results.c and results.js must give: each call's count, and then its shapes."""
    calls = [[model.align(clip[0], BOX)], *(model.find(clip[0], **each) for each in SEARCHES)]
    tracker = lbf.Tracker(model, FPS)
    calls += [tracker.update(frame) for frame in clip]
    tracker = lbf.Tracker(model, smooth=False, thorough=True, min_size=70, min_score=0.5)
    for n, frame in enumerate(clip):
        if n == len(clip) // 2:
            tracker.reset()
        calls.append(tracker.update(frame, n / 10))
    rows = ([[len(shapes)], *(row_of(model, shape) for shape in shapes)] for shapes in calls)
    return np.concatenate([row for each in rows for row in each]).astype(np.float32)
