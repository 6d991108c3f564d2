"""The tracker, beside MediaPipe's and beside dlib's detector and landmarks on every frame."""

import resource
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import command
import numpy as np
import peers
from command import Options
from harness import DATA, by_turns, photos_of, table, test_faces
from measures import first_points, jitter, pupil_distance, pupil_errors
from peers import DLIB, FACE_MESH
from PIL import Image

import lbf

HEADS = ("cap12_edit", "franck")
STAGE_SHOW = "short_hamilton_clip"  # has cuts, and several faces
FRAMES = 600
LOST = 50  # the inter-pupil error from which a shape is not on the face at all
# A face's shift, in its sizes, and its turn, in radians, at each of 60 frames.
_STEPS = np.arange(60)
PATHS = {
    "slow": (0.004 * _STEPS * (1 + 0.5j), 0.002 * _STEPS),
    "fast": (0.4 * np.sin(_STEPS / 4) + 0.2j * np.sin(_STEPS / 5), 0.25 * np.sin(_STEPS / 6)),
    "sudden": (0.25 * (_STEPS // 10 % 2) + 0.15j * (_STEPS // 15 % 2), 0.15 * (_STEPS // 20 % 2)),
}


@cache
def clip(
    name: str, height: int | None = None, colour: bool = False
) -> tuple[list[np.ndarray], float]:
    """Frames and their rate. With a `height`, they are enlarged and padded to 16:9."""
    with lbf.read_video(DATA / "video" / f"{name}.mp4") as video:
        first = islice(video, FRAMES // (4 if height else 1))
        frames = [np.array(frame.rgb if colour else frame.grey) for frame in first]
    if height:
        width = round(frames[0].shape[1] * height / len(frames[0]))
        sides = ((0, 0), ((height * 16 // 9 - width) // 2,) * 2, (0, 0))[: frames[0].ndim]
        frames = [np.pad(Image.fromarray(f).resize((width, height)), sides, "edge") for f in frames]
    return frames, video.fps


def on_clip(options: Options, name: str, height: int | None = None) -> list[list[object]]:
    """lbf and dlib get grey frames, as a decoder gives them. MediaPipe needs colour."""
    frames, fps = clip(name, height)
    frames = frames[: max(len(frames) // options.every, 3)]
    label, head = f"{name}, {frames[0].shape[1]} x {len(frames[0])}", name in HEADS and not height

    def trackers() -> dict:
        return {by: lbf.Tracker(model, fps).update for by, model in options.models.items()}

    for update in trackers().values():
        list(map(update, frames[:20]))  # compiles
    finders = trackers()
    inputs = dict.fromkeys([*finders, DLIB], frames)
    if options.peers:
        finders[FACE_MESH] = peers.face_mesh(video=True, most=10 if name == STAGE_SHOW else 1)
        inputs[FACE_MESH] = clip(name, height, colour=True)[0][: len(frames)]
        finders[DLIB] = peers.dlib_finder()
        if height:  # a few frames do, as dlib takes the same long time for each
            inputs[DLIB] = frames[:10]
    shapes, times = by_turns(finders, inputs, turn=100)
    rows = []
    for by, own in times.items():
        steadiness = [""] * 4
        if head and by in options.models:
            steadiness = _steadiness(options.models[by], fps, frames, shapes[by])
        elif head:
            steadiness[0] = f"{jitter(first_points(shapes[by])):.2f}"
        speed = (f"{1e3 * each:.3g}" for each in (own.mean(), np.quantile(own, 0.99)))
        faces = np.mean([len(each) for each in shapes[by]])
        rows.append([label, by, f"{faces:.2f}", *speed, *steadiness])
    return rows


def _steadiness(model: lbf.Model, fps: float, frames: list[np.ndarray], tracked: list) -> list[str]:
    raw = first_points(map(lbf.Tracker(model, fps, smooth=False).update, frames))
    points, fresh = first_points(tracked), first_points(map(model.find, frames))
    ids = {shape.id for shapes in tracked for shape in shapes}
    return [
        f"{jitter(raw):.2f}",
        f"{jitter(points):.2f}",
        f"{len(ids)}, on {sum(map(bool, tracked))} frames",
        f"{(pupil_errors(points, fresh) <= 4).mean():.1%}",
    ]


def moved(photo: np.ndarray, points: np.ndarray, path: str, rng: np.random.Generator) -> tuple:
    """Noisy frames of 480 x 360 in which a face of 130 pixels follows a path, and its points."""
    shape = points @ [1, 1j]
    middle, zoom = shape.mean(), 130 / np.ptp(points, axis=0).mean()
    frames, truth = [], []
    for shift, turn in zip(*PATHS[path], strict=True):
        a, t = zoom * np.exp(1j * turn), 240 + 180j + 130 * shift
        b, c = 1 / a, middle + 0.5 + 0.5j - (t + 0.5 + 0.5j) / a
        matrix = b.real, -b.imag, c.real, b.imag, b.real, c.imag
        frame = Image.fromarray(photo).transform((480, 360), Image.AFFINE, matrix, Image.BILINEAR)
        noise = 2 * rng.standard_normal((360, 480), np.float32)
        frames.append((frame + noise).clip(0, 255).astype(np.uint8))
        truth.append(a * (shape - middle) + t)
    return frames, np.stack([np.real(truth), np.imag(truth)], axis=-1)


def on_path(model: lbf.Model, path: str, subjects: list[tuple]) -> list[str]:
    """Errors on the frames where both ways have the face, and the shares of frames that have it."""
    rng, errors = np.random.default_rng(0), []
    for photo, points in subjects:
        tracker = lbf.Tracker(model)
        for frame, truth in zip(*moved(photo, points, path, rng), strict=True):
            ways = tracker.update(frame), model.find(frame)
            errors.append([_error(shapes, truth) for shapes in ways])
    held = np.array(errors) < LOST
    means = np.array(errors)[held.all(axis=1)].mean(axis=0)
    return [path, *(f"{each:.2f}" for each in means), *(f"{s:.1%}" for s in held.mean(axis=0))]


def _error(shapes: list[lbf.Shape], truth: np.ndarray) -> float:
    gaps = [np.linalg.norm(shape.points - truth, axis=-1).mean() for shape in shapes]
    return 100 * min(gaps, default=np.inf) / pupil_distance(truth)


def after_breaks(model: lbf.Model, every: int = 1) -> list[object]:
    """The worst of 40 cuts between the talking heads, and of 40 times that a face is covered."""
    (first, fps), (second, _) = map(clip, HEADS)
    scenery = lbf.read_image(sorted((DATA / "backgrounds").rglob("*.jpg"))[0], grey=True)
    fit = partial(Image.Image.resize, size=first[0].shape[::-1])
    cover, ghosts, waits = np.asarray(fit(Image.fromarray(scenery))), [], []
    for start in range(0, 520, 13 * every):
        other = [np.roll(fit(Image.fromarray(f)), 110, axis=1) for f in second[start : start + 30]]
        for hidden, shown in ((0, other), (15, first[start + 35 : start + 65])):
            tracker = lbf.Tracker(model, fps)
            old = [tracker.update(frame) for frame in first[start : start + 20 + start % 7]][-1][0]
            seen = [tracker.update(frame) for frame in [cover] * hidden + shown]
            stale = [any(_error([s], old.points) < LOST for s in shapes) for shapes in seen]
            ghosts.append(sum(stale[: hidden or None]))
            found = (
                _error(s, model.find(f)[0].points) < 10
                for s, f in zip(seen[hidden:], shown, strict=True)
            )
            waits.append(next((i for i, hit in enumerate(found) if hit), len(shown)) / fps)
    return [max(ghosts), f"{max(waits):.2f}"]


def video(options: Options) -> None:
    """The time for a frame, and jitter."""
    runs = [*((name, None) for name in (*HEADS, STAGE_SHOW)), ("franck", 1080)]
    steadiness = ["Jitter, raw", "Jitter, filtered", "Ids", "Within 4% of `find`"]
    table(
        ["Clip", "By", "Faces a frame", "Mean ms", "99th percentile", *steadiness],
        (row for run in runs for row in on_clip(options, *run)),
    )
    clip.cache_clear()


def lag(options: Options) -> None:
    """The first model's error on photos that move along known paths."""
    faces = options.some(test_faces()[::20])
    subjects = list(zip(photos_of(faces, grey=True), faces.points, strict=True))
    table(
        ["Path", "Error, tracked", "`find` on each frame", "Held, tracked", "Held, `find`"],
        (on_path(options.first_model, path, subjects) for path in PATHS),
    )


def breaks(options: Options) -> None:
    """How the first model recovers from cuts and occlusions."""
    table(
        ["Frames with the old shape", "Seconds to find a face"],
        [after_breaks(options.first_model, options.every)],
    )


def growth(options: Options) -> None:
    """The memory that tracking with the first model gains in 100,000 frames."""
    frames, fps = clip(STAGE_SHOW)
    tracker, endless = lbf.Tracker(options.first_model, fps), cycle(f[::2, ::2] for f in frames)
    sizes = []
    for count in (5000, 95_000):  # the first stretch fills the caches
        for frame in islice(endless, count // options.every):
            tracker.update(frame)
        sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize())
    table(["MB gained in 100,000 frames"], [[f"{(sizes[1] - sizes[0]) / 1e6:.1f}"]])


SECTIONS, SLOW = (video, lag, breaks), (growth,)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS, SLOW)
