"""dlib, OpenCV, YuNet and MediaPipe as finders, each on one core, and a cache of their results.

LBF_MEDIAPIPE: the Python of an environment that has mediapipe==0.10.14.
LBF_YUNET: YuNet's model (2023mar). By default it is peers/yunet.onnx, beside the data folder.
LBF_PEER_CACHE: where untimed results are kept. Delete it after a change to a peer.
"""

import hashlib
import json
import os
import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

import numpy as np
from harness import DATA, one_core, test_faces
from measures import NO_POINTS, Finder, found, nearest_rotation, tight_box
from PIL import Image

import lbf

CACHE = Path(os.environ.get("LBF_PEER_CACHE", Path.home() / ".cache" / "lbf-benchmarks"))
RIDGE = 1e-3  # MeshMap's penalty: 0.001 to 0.003 is best on held-out training faces


class Face(NamedTuple):
    """What a peer finds. A detector's points are NaN. `rotation` is from a 3-D fit, if any."""

    box: Sequence[float]
    points: np.ndarray = NO_POINTS
    rotation: np.ndarray | None = None
    id: None = None


def stored(key: str, compute: Callable[[], Any]) -> Any:
    """The result of `compute`, from the cache if it is there."""
    path = CACHE / key
    if not path.exists():
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as file:
            pickle.dump(result, file)
        Path(file.name).replace(path)
    return pickle.loads(path.read_bytes())


def digest(image: np.ndarray) -> str:
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).hexdigest()


def remembered(name: str) -> Finder:
    """The finder of that name, which starts only for an image that it has not seen."""
    return lambda image: stored(f"{name}/{digest(image)}", lambda: FINDERS[name]()(image))


def rgb(image: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(image).convert("RGB"))


# dlib


def dlib_file(name: str = "shape_predictor_68_face_landmarks") -> Path:
    spec = find_spec("face_recognition_models")  # importing it needs pkg_resources
    if not (spec and spec.origin):
        sys.exit('dlib\'s models are missing: pip install ".[peers]", or use --no-peers')
    return Path(spec.origin).parent / "models" / f"{name}.dat"


@cache
def dlib_predictor() -> Any:
    import dlib

    return dlib.shape_predictor(str(dlib_file()))


def dlib_rectangle(box: Sequence[float]) -> Any:
    import dlib

    return dlib.rectangle(*(round(float(side)) for side in box))


def dlib_shape(box: Sequence[float], points: np.ndarray) -> Any:
    """A box and its points as dlib holds them, in whole pixels."""
    import dlib

    parts = [dlib.point(round(x), round(y)) for x, y in points.tolist()]
    return dlib.full_object_detection(dlib_rectangle(box), parts)


def dlib_points(shape: Any) -> np.ndarray:
    return np.array([(point.x, point.y) for point in shape.parts()], float)


@cache
def dlib_finder(upsample: int = 0, landmarks: bool = True) -> Finder:
    """HOG, which sees faces from 80 pixels, or from 40 if it upsamples once."""
    import dlib

    detect, predict = dlib.get_frontal_face_detector(), dlib_predictor()

    def face(image: np.ndarray, box: Any) -> Face:
        points = dlib_points(predict(image, box)) if landmarks else NO_POINTS
        return Face((box.left(), box.top(), box.right(), box.bottom()), points)

    return lambda image: [face(image, box) for box in detect(image, upsample)]


def dlib_chip(image: np.ndarray, shape: Any) -> np.ndarray:
    import dlib

    return dlib.get_face_chip(image, dlib_shape(shape.box, shape.points))


@cache
def _dlib_recogniser() -> Any:
    import dlib

    return dlib.face_recognition_model_v1(str(dlib_file("dlib_face_recognition_resnet_model_v1")))


def dlib_descriptor(chip: np.ndarray) -> np.ndarray:
    """The recogniser's 128 numbers for a chip of 150 x 150."""
    return stored(
        f"dlib descriptors/{digest(chip)}",
        lambda: np.array(_dlib_recogniser().compute_face_descriptor(rgb(chip))),
    )


# OpenCV


def facemark() -> tuple[Callable, int]:
    """FacemarkLBF at its default size, and its bytes. Python cannot train one, so it is random."""
    import cv2

    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    sizes = {"stages_n": 5, "tree_n": 6, "tree_depth": 5, "n_landmarks": 68}
    face = test_faces()[0]
    low, high = np.reshape(face.box, (2, 2))
    arrays = {"regressor_meanshape": 2 * (face.points.astype(float) - low) / (high - low) - 1}
    for stage in range(5):
        arrays[f"weights_{stage}"] = rng.normal(0, 1e-3, (136, 68 * 6 * 16))
        for point, tree in np.ndindex(68, 6):
            arrays[f"tree_{stage}_{point}_{tree}"] = rng.uniform(-0.15, 0.15, (32, 4))
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "model.yml"))
        storage = cv2.FileStorage(path, cv2.FILE_STORAGE_WRITE)
        for name, value in (sizes | arrays).items():
            storage.write(name, value)
            if name.startswith("tree_") and name not in sizes:
                storage.startWriteStruct(name.replace("tree", "thresholds"), cv2.FILE_NODE_SEQ)
                for threshold in rng.integers(-20, 20, 32).tolist():
                    storage.write("", threshold)
                storage.endWriteStruct()
        storage.release()
        model = cv2.face.createFacemarkLBF()
        model.loadModel(path)
    return model.fit, sum(array.nbytes for array in arrays.values())


def yunet_file() -> Path:
    path = Path(os.environ.get("LBF_YUNET", DATA.parent / "peers" / "yunet.onnx"))
    if not path.is_file():
        sys.exit(f"YuNet's model is not at {path}: set LBF_YUNET, or use --no-peers")
    return path


@cache
def yunet(scale: float, threshold: float) -> Finder:
    """YuNet on the photo at `scale`. The shrinking is part of its time."""
    import cv2

    cv2.setNumThreads(1)
    detector = cv2.FaceDetectorYN.create(str(yunet_file()), "", (320, 320), threshold)

    def find(image: np.ndarray) -> list[Face]:
        if scale != 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_RGB2BGR)
        detector.setInputSize(image.shape[1::-1])
        _, rows = detector.detect(image)
        boxes = [] if rows is None else (rows[:, :4] / scale).tolist()
        return [Face((x, y, x + width, y + height)) for x, y, width, height in boxes]

    return find


# MediaPipe


def mediapipe_python() -> str:
    return os.environ.get("LBF_MEDIAPIPE") or sys.exit(
        "set LBF_MEDIAPIPE to a Python that has mediapipe==0.10.14, or use --no-peers"
    )


class MediaPipe:
    """A finder in a process of its own. `seconds` is the time of its last call, as taken there.

    convert: from the 3-D points that the solution gives to a `Face`.
    """

    def __init__(self, solution: str, convert: Callable, **options: object) -> None:
        server = Path(__file__).with_name("mediapipe_server.py")
        self.seconds, self._convert = 0.0, convert
        self._log = TemporaryFile("w+")  # noqa: SIM115
        with one_core():
            self._child = subprocess.Popen(
                [mediapipe_python(), server, solution, json.dumps(options)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
            )
        weakref.finalize(self, self._child.communicate)  # the end of its input stops it
        self(np.zeros((64, 64), np.uint8))  # loads its models

    def __call__(self, image: np.ndarray) -> list[Face]:
        try:
            pickle.dump((*image.shape[:2], rgb(image).tobytes()), self._child.stdin)
            self._child.stdin.flush()
            self.seconds, faces = pickle.load(self._child.stdout)
        except (BrokenPipeError, EOFError):
            self._log.seek(0)
            sys.exit(f"MediaPipe stopped:\n{self._log.read()}")
        return [self._convert(np.array(face)) for face in faces]


def _as_given(points: np.ndarray) -> Face:
    return Face(tight_box(points[:, :2]), points)


def _box_only(corners: np.ndarray) -> Face:
    return Face(tight_box(corners[:, :2]))


def _face_mesh(convert: Callable, video: bool = False, most: int = 10) -> MediaPipe:
    options = {"static_image_mode": not video, "max_num_faces": most}
    return MediaPipe("mesh", convert, refine_landmarks=True, **options)


def plain_mesh(video: bool = False) -> MediaPipe:
    """Face Mesh for one face, whose points are the mesh's own 478, with their depths."""
    return _face_mesh(_as_given, video, most=1)


class MeshMap:
    """Our 68 points from the mesh's 478, by ridge regression on every second face of 300w/train.

    It works in the frame in which a mesh lies nearest to the mean mesh. Points are x + iy here.
    The head's rotation is that from the mean 3-D mesh, which is truer than one from the 68 points.
    """

    def __init__(self) -> None:
        solids, labels = stored("meshes", self._examples)
        meshes, targets = solids @ [1, 1j, 0], labels @ [1, 1j]
        self._solid = (solids - solids.mean(axis=1, keepdims=True)).mean(axis=0)
        centred = meshes - meshes.mean(axis=1, keepdims=True)
        self._mean = (centred / centred.std(axis=1, keepdims=True)).mean(axis=0)
        x, y = self._upright(meshes, meshes), self._upright(targets, meshes)
        self._x_mean, self._y_mean = x.mean(axis=0), y.mean(axis=0)
        x -= self._x_mean
        self._weights = np.linalg.solve(x.T @ x + RIDGE * len(x) * np.eye(x.shape[1]), x.T @ y)

    def __call__(self, solid: np.ndarray) -> Face:
        mesh = solid @ [1, 1j, 0]
        upright = (self._upright(mesh, mesh) - self._x_mean) @ self._weights + self._y_mean
        points = (upright.view(complex) * self._zoom(mesh) + mesh.mean()).view(float).reshape(-1, 2)
        return Face(tight_box(solid[:, :2]), points, nearest_rotation(solid.T @ self._solid))

    def _zoom(self, meshes: np.ndarray) -> np.ndarray:
        """The scale and turn from the mean mesh to each."""
        return (meshes @ self._mean.conj())[..., None] / np.vdot(self._mean, self._mean)

    def _upright(self, points: np.ndarray, meshes: np.ndarray) -> np.ndarray:
        """x and y of the points, by turns, in the frame of their meshes."""
        return ((points - meshes.mean(axis=-1, keepdims=True)) / self._zoom(meshes)).view(float)

    @staticmethod
    def _examples() -> tuple[np.ndarray, np.ndarray]:
        samples = lbf.read_dataset(DATA / "300w" / "train.json")[::2]
        faces = found(_face_mesh(_as_given), samples)
        hits = [i for i, face in enumerate(faces) if face]
        return np.array([faces[i].points for i in hits]), samples.points[hits]


def face_mesh(video: bool = False, most: int = 10) -> MediaPipe:
    """Face Mesh with its points mapped to the 68. In `video` it searches until it has `most`."""
    return _face_mesh(MeshMap(), video, most)


DLIB = "dlib HOG and stock model"
HOG = "dlib HOG alone, upsampled once"
YUNET_HALF = "YuNet, half size"
YUNET_WHOLE = "YuNet, whole"
FACE_MESH = "MediaPipe Face Mesh"
FULL_RANGE = "MediaPipe's full-range detector"
# YuNet sees faces of 10 pixels, so half size is its fair setting for faces from 40.
FINDERS: dict[str, Callable[[], Finder]] = {
    DLIB: dlib_finder,
    HOG: partial(dlib_finder, upsample=1, landmarks=False),
    YUNET_HALF: partial(yunet, scale=0.5, threshold=0.7),
    YUNET_WHOLE: partial(yunet, scale=1, threshold=0.6),
    FACE_MESH: cache(face_mesh),
    FULL_RANGE: cache(partial(MediaPipe, "detector", _box_only, model_selection=1)),
}
