"""Runs MediaPipe for `portraits.label`, in its own environment: python mediapipe_labels.py OUT

It reads pickled RGB images. For each number N that shows exactly one face, the .npz file OUT gets
`photoN`, a grey crop about the face, `meshN`, its 478 points there as x, y and depth in pixels, and
`matteN`, the person's share of each pixel. Only built-in types cross, as the two NumPys can differ.
"""

import pickle
import sys

import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh
from mediapipe.python.solutions.selfie_segmentation import SelfieSegmentation
from PIL import Image

LARGEST = 160  # pixels from forehead to chin: the pictures that are made show no more detail
REACH = 1.3  # times that height, which is kept about the face's middle

found = {}
with (
    FaceMesh(static_image_mode=True, max_num_faces=2, refine_landmarks=True) as meshing,
    SelfieSegmentation() as matting,
):
    while sys.stdin.buffer.peek():
        number, size, pixels = pickle.load(sys.stdin.buffer)
        photo = Image.frombytes("RGB", size, pixels)
        faces = meshing.process(np.asarray(photo)).multi_face_landmarks or []
        if len(faces) != 1:
            continue
        mesh = np.array([(p.x, p.y, p.z) for p in faces[0].landmark]) * (*size, size[0])
        height = np.ptp(mesh[:, :2], axis=0).max()
        low, high = (
            (mesh[:, :2].mean(axis=0) + REACH * height * np.array([[-1], [1]]))
            .clip(0, size)
            .round()
        )
        sides = ((high - low) * min(LARGEST / height, 1)).round().astype(int)
        crop = photo.resize(sides.tolist(), Image.Resampling.HAMMING, (*low, *high))
        zoom = sides / (high - low)
        # MediaPipe counts from the image's corner, and lbf from the first pixel's centre.
        found[f"mesh{number}"] = (mesh - (*low, 0)) * (*zoom, zoom[0]) - (0.5, 0.5, 0)
        found[f"photo{number}"] = np.asarray(crop.convert("L"))
        matte = matting.process(np.asarray(crop)).segmentation_mask
        found[f"matte{number}"] = (255 * matte).round().astype(np.uint8)
np.savez(sys.argv[1], **found)
