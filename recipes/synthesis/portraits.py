"""Photos of one face each, model-labelled by MediaPipe. $LBF_MEDIAPIPE is a Python with it."""

import logging
import os
import pickle
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import lbf
from lbf.formats.atomic import replacing

log = logging.getLogger("lbf")
_LONGEST_SIDE = 2048  # pixels: MediaPipe finds only faces that fill a good part of the photo


class Portrait(NamedTuple):
    """As `mediapipe_labels.py` describes it. folder: the source that its photo is from."""

    photo: np.ndarray
    matte: np.ndarray
    mesh: np.ndarray
    folder: Path


def label(photos: Iterable[Path], output: Path) -> None:
    python = os.environ.get("LBF_MEDIAPIPE", sys.executable)
    script = Path(__file__).with_name("mediapipe_labels.py")
    with replacing(output) as scratch:
        with subprocess.Popen([python, script, scratch], stdin=subprocess.PIPE) as mediapipe:
            for number, path in enumerate(photos):
                photo = Image.fromarray(lbf.read_image(path)).convert("RGB")
                photo.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
                pickle.dump((number, photo.size, photo.tobytes()), mediapipe.stdin)
        if mediapipe.returncode:
            raise RuntimeError(f"{python} could not run {script}: its messages are above")


def read_portraits(photos: Mapping[Path, Path], labels: Path) -> list[Portrait]:
    """Those of `photos` in which `label` found one face. Each maps to its source's folder."""
    with np.load(labels) as found:
        portraits = [
            Portrait(found[f"photo{n}"], found[f"matte{n}"], found[f"mesh{n}"], folder)
            for n, folder in enumerate(photos.values())
            if f"mesh{n}" in found
        ]
    used = Counter(portrait.folder for portrait in portraits)
    for folder, count in Counter(photos.values()).items():
        log.info("%s: MediaPipe found one face in %d of %d photos.", folder, used[folder], count)
        if not used[folder]:
            raise lbf.InputError(f"{folder}: MediaPipe found no photo of just one face here")
    return portraits
