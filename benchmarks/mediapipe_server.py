"""MediaPipe, in an environment of its own. `peers.MediaPipe` starts this with SOLUTION OPTIONS.

It reads RGB images, and answers each with its seconds and each face's 3-D points: the mesh's, or
the corners of the detector's box. Only built-in types cross, as the two NumPys can differ.
"""

import json
import pickle
import sys
import time

import numpy as np
from mediapipe.python.solutions.face_detection import FaceDetection
from mediapipe.python.solutions.face_mesh import FaceMesh


def meshes(result) -> list:
    return [[(p.x, p.y, p.z) for p in face.landmark] for face in result.multi_face_landmarks or []]


def corners(result) -> list:
    boxes = [face.location_data.relative_bounding_box for face in result.detections or []]
    return [[(b.xmin, b.ymin, 0), (b.xmin + b.width, b.ymin + b.height, 0)] for b in boxes]


solution, unpack = {"mesh": (FaceMesh, meshes), "detector": (FaceDetection, corners)}[sys.argv[1]]
with solution(**json.loads(sys.argv[2])) as graph:
    while sys.stdin.buffer.peek():
        height, width, pixels = pickle.load(sys.stdin.buffer)
        image = np.frombuffer(pixels, np.uint8).reshape(height, width, 3)
        start = time.perf_counter()
        result = graph.process(image)
        seconds = time.perf_counter() - start
        # MediaPipe gives shares of the image, counted from its corner and not a pixel's centre.
        size = width, height, width
        faces = [(np.multiply(face, size) - 0.5).tolist() for face in unpack(result)]
        pickle.dump((seconds, faces), sys.stdout.buffer)
        sys.stdout.buffer.flush()
