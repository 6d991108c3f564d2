"""What `lbf predict FOLDER` does, as a dlib script on all cores: MODEL FOLDER."""

import json
import sys
from multiprocessing import get_context
from pathlib import Path

import dlib

detect, predict = dlib.get_frontal_face_detector(), dlib.shape_predictor(sys.argv[1])


def landmarks(path: Path) -> str:
    image = dlib.load_grayscale_image(str(path))
    shapes = [[(p.x, p.y) for p in predict(image, box).parts()] for box in detect(image, 1)]
    return json.dumps({"image": str(path), "shapes": shapes})


with get_context("fork").Pool() as pool:
    for line in pool.imap(landmarks, sorted(Path(sys.argv[2]).glob("*.jpg")), 4):
        print(line)
