"""Hard faces: in profile, dim, turned, masked and dark-skinned; and crops for a recogniser."""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import command
import measures
import numpy as np
import peers
from command import Options
from harness import DATA, figure, table, test_faces
from peers import DLIB, FACE_MESH, YUNET_HALF, YUNET_WHOLE

import lbf

PEERS = (FACE_MESH, YUNET_HALF, YUNET_WHOLE, DLIB)
TURNING_HEADS = ("turning", "half_profile", "close_up")
# Not "pointing", whose heads are turned, nor "congress", whose old prints do not show skin tone.
PORTRAITS = ("faker", "parliament", "tse")


def poses(options: Options) -> None:
    """AFLW by yaw: faces found, their error, head pose and `visible`."""
    faces = options.some(measures.read_posed_faces(DATA / "aflw" / "test.json"))

    def row(name: str, find: measures.Finder) -> list[str]:
        result, from_boxes = measures.in_all_poses(find, faces), np.nan
        if model := options.models.get(name):
            shapes = [model.align(face.image, face.box) for face in faces]
            from_boxes = measures.pose_error(shapes, faces)
        return [
            name,
            " / ".join(f"{100 * share:.1f}" for share in result.found),
            " / ".join(map(figure, result.errors)).rstrip(" /"),
            *(figure(angle, ".1f") for angle in (result.pose_error, from_boxes)),
            *(figure(auc, ".3f") for auc in (result.hidden_auc, result.covered_auc)),
        ]

    table(
        [
            "AFLW test",
            "Found, %: yaw under 30 / under 60 / beyond",
            "Error",
            "Pose error, found",
            "Pose error, from boxes",
            "AUC: hidden",
            "AUC: covered",
        ],
        (row(*each) for each in options.finders(*PEERS).items()),
    )


def altered(options: Options) -> None:
    """300-W's photos as they are, at 6% brightness, and turned by random angles."""
    faces = options.some(test_faces())
    ways = {"Plain": iter, "At 6% brightness": measures.dimmed, "Turned": measures.turned}

    def cell(find: measures.Finder, alter: Callable) -> str:
        count, error, failed = measures.found_and_error(find, alter(faces))
        return str(count) if np.isnan(error) else f"{count} ({error:.2f}, {failed})"

    table(
        [f"300-W test: found of {len(faces)} (error, failed fits)", *ways],
        (
            [name, *(cell(find, alter) for alter in ways.values())]
            for name, find in options.finders(*PEERS).items()
        ),
    )


def masks(options: Options) -> None:
    """Masked faces, and the plain faces of hard/."""
    masked = options.some(lbf.read_boxes(DATA / "masks" / "boxes.csv"))
    hard = [lbf.read_image(path) for path in sorted((DATA / "hard").iterdir())]
    table(
        ["Found", f"Masked, of {len(masked)}", f"Hard, of {len(hard)}"],
        (
            [name, measures.found_and_false(find, masked)[0], sum(bool(find(p)) for p in hard)]
            for name, find in options.finders(*PEERS).items()
        ),
    )


def turning(options: Options) -> None:
    """The shares of frames in which a turning head is held, and held under one id."""

    def cell(name: str, clip: str) -> str:
        with lbf.read_video(DATA / "video" / f"{clip}.mp4") as video:
            if model := options.models.get(name):
                shares = measures.held(
                    lbf.Tracker(model, video.fps).update, (f.grey for f in video)
                )
            else:
                shares = measures.held(peers.face_mesh(video=True, most=1), (f.rgb for f in video))
        return " / ".join(figure(100 * share, ".1f") for share in shares).rstrip(" /")

    table(
        ["Frames, %: held / under one id", *TURNING_HEADS],
        (
            [name, *(cell(name, clip) for clip in TURNING_HEADS)]
            for name in options.finders(FACE_MESH)
        ),
    )


def portraits(every: int = 1) -> Iterator[measures.Portrait]:
    """The open portraits, with the largest box that YuNet gives each and the tone in it."""
    find, folder = peers.remembered(YUNET_WHOLE), DATA / "open" / "faces"
    for path in [path for name in PORTRAITS for path in sorted(folder.glob(f"{name}/*"))][::every]:
        if faces := find(image := lbf.read_image(path)):
            box = max((face.box for face in faces), key=lambda box: box[2] - box[0])
            yield measures.Portrait(path, box, measures.skin_tone(image, box))


def skin_tones(options: Options) -> None:
    """Portraits found, by tenths from the darkest skin to the lightest. Needs YuNet's boxes."""
    chosen = list(portraits(options.every))
    table(
        [f"Found, % of {len(chosen):,} portraits", "Darkest", *map(str, range(2, 10)), "Lightest"],
        (
            [name, *(f"{100 * share:.1f}" for share in measures.recall_by_tone(find, chosen))]
            for name, find in options.finders(FACE_MESH, DLIB).items()
        ),
    )


def people() -> dict[Path, str]:
    """Whom each photo shows: London's 102 people once, and Pointing's 15 in near-frontal poses."""
    photos = {path: path.stem for path in sorted(DATA.glob("london/*.jpg"))}
    for path in sorted(DATA.glob("open/faces/pointing/*")):
        person, tilt, pan = re.fullmatch(r"(p\d+)_tilt(.+)_pan(.+)", path.stem).groups()
        if abs(int(tilt)) <= 15 and abs(int(pan)) <= 30:
            photos[path] = person
    return photos


def recognition(options: Options) -> None:
    """dlib's recogniser on our crops and on dlib's own chips. Needs dlib."""
    photos = options.some(list(people().items()))
    images, rows = [lbf.read_image(path) for path, _ in photos], []
    for name, find in options.finders(DLIB).items():
        shapes = {i: found[0] for i, found in enumerate(map(find, images)) if found}
        crops = {"`dlib.get_face_chip`": peers.dlib_chip}
        if model := options.models.get(name):
            if "framing" in inspect.signature(model.crop).parameters:
                crops['`crop(framing="dlib")`'] = partial(model.crop, framing="dlib")
            else:
                crops["`crop`"] = model.crop
        for way, crop in crops.items():
            descriptors = [peers.dlib_descriptor(crop(images[i], shapes[i])) for i in shapes]
            false, true = measures.accepts(np.array(descriptors), [photos[i][1] for i in shapes])
            rows.append([name, way, len(shapes), figure(false, ".2%"), figure(true, ".1%")])
    table(["Points", "Crop", f"Faces, of {len(photos)}", "False accepts", "True accepts"], rows)


SECTIONS = (poses, altered, masks, turning, skin_tones, recognition)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS)
