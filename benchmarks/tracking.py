"""The tracker, beside dlib's detector and landmarks on every frame."""

import resource
from collections.abc import Callable
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from harness import DATA, MODELS, dlib_peers, dlib_points, pupils, seconds, table
from harness import test_faces as faces
from harness import test_photos as photos
from PIL import Image

import lbf

HEADS = ("cap12_edit", "franck")
FRAMES = 600
# A face's shift, in its sizes, and its turn, in radians, at each of 60 frames.
_STEPS = np.arange(60)
PATHS = {
    "slow": (0.004 * _STEPS * (1 + 0.5j), 0.002 * _STEPS),
    "fast": (0.4 * np.sin(_STEPS / 4) + 0.2j * np.sin(_STEPS / 5), 0.25 * np.sin(_STEPS / 6)),
    "sudden": (0.25 * (_STEPS // 10 % 2) + 0.15j * (_STEPS // 15 % 2), 0.15 * (_STEPS // 20 % 2)),
}


@cache
def clip(name: str, height: int | None = None) -> tuple[list[np.ndarray], float]:
    """Grey frames and their rate. With a `height`, they are enlarged and padded to 16:9."""
    with lbf.read_video(DATA / "video" / f"{name}.mp4") as video:
        frames = [np.array(frame.grey) for frame in islice(video, FRAMES // (2 if height else 1))]
    if height:
        width = round(frames[0].shape[1] * height / len(frames[0]))
        sides = ((0, 0), ((height * 16 // 9 - width) // 2,) * 2)
        frames = [np.pad(Image.fromarray(f).resize((width, height)), sides, "edge") for f in frames]
    return frames, video.fps


def with_dlib(frame: np.ndarray) -> np.ndarray:
    detect, predict = dlib_peers()
    found = [dlib_points(predict(frame, box)) for box in detect(frame)]
    return np.array(found[0], float) if found else np.full((68, 2), np.nan)


def timed(update: Callable, frames: list[np.ndarray]) -> tuple[list, np.ndarray]:
    results: list = []
    times = [seconds(lambda frame=frame: results.append(update(frame))) for frame in frames]
    return results, np.array(times)


def jitter(points: np.ndarray) -> float:
    bends = np.linalg.norm(np.diff(points, 2, axis=0), axis=-1).mean(axis=-1)
    return float(100 * np.nanmedian(bends / pupils(points[1:-1])))


def on_clip(name: str, height: int | None = None) -> list[list[object]]:
    frames, fps = clip(name, height)
    with_dlib(frames[0])
    points, theirs = timed(with_dlib, frames[: 20 if height else None])
    label = f"{name}, {frames[0].shape[1]} x {len(frames[0])}"
    head = name in HEADS and not height

    def speed(times: np.ndarray) -> list[str]:
        figures = (f"{1e3 * each:.3g}" for each in (times.mean(), np.quantile(times, 0.99)))
        return [*figures, f"{theirs.mean() / times.mean():.0f}x"]

    rows = [[label, "dlib", *speed(theirs), f"{jitter(np.array(points)):.2f}" * head, "", ""]]
    for model in MODELS:
        loaded = lbf.load(model)
        timed(lbf.Tracker(loaded, fps).update, frames[:20])
        tracked, times = timed(lbf.Tracker(loaded, fps).update, frames)
        steadiness = _steadiness(loaded, frames, tracked) if head else [""] * 3
        rows.append([label, model, *speed(times), *steadiness])
    return rows


def _steadiness(model: lbf.Model, frames: list[np.ndarray], tracked: list) -> list[str]:
    nothing = np.full((68, 2), np.nan)
    points, fresh = (
        np.array([shapes[0].points if shapes else nothing for shapes in each])
        for each in (tracked, map(model.find, frames))
    )
    gaps = np.linalg.norm(points - fresh, axis=-1).mean(axis=-1) / pupils(fresh)
    ids = {shape.id for shapes in tracked for shape in shapes}
    held = f"{len(ids)}, on {sum(map(bool, tracked))} frames"
    return [f"{jitter(points):.2f}", held, f"{(gaps <= 0.04).mean():.1%}"]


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
    held = np.array(errors) < 50
    means = np.array(errors)[held.all(axis=1)].mean(axis=0)
    return [path, *(f"{each:.2f}" for each in means), *(f"{s:.1%}" for s in held.mean(axis=0))]


def _error(shapes: list[lbf.Shape], truth: np.ndarray) -> float:
    gaps = [np.linalg.norm(shape.points - truth, axis=-1).mean() for shape in shapes]
    return 100 * min(gaps, default=np.inf) / pupils(truth)


def after_breaks(model: lbf.Model) -> list[object]:
    """The worst of 40 cuts between the talking heads, and of 40 times that a face is covered."""
    (first, fps), (second, _) = map(clip, HEADS)
    scenery = lbf.read_image(sorted((DATA / "backgrounds").rglob("*.jpg"))[0], grey=True)
    fit = partial(Image.Image.resize, size=first[0].shape[::-1])
    cover, ghosts, waits = np.asarray(fit(Image.fromarray(scenery))), [], []
    for start in range(0, 520, 13):
        other = [np.roll(fit(Image.fromarray(f)), 110, axis=1) for f in second[start : start + 30]]
        for hidden, shown in ((0, other), (15, first[start + 35 : start + 65])):
            tracker = lbf.Tracker(model, fps)
            old = [tracker.update(frame) for frame in first[start : start + 20 + start % 7]][-1][0]
            seen = [tracker.update(frame) for frame in [cover] * hidden + shown]
            stale = [any(_error([s], old.points) < 50 for s in shapes) for shapes in seen]
            ghosts.append(sum(stale[: hidden or None]))
            found = [
                _error(s, model.find(f)[0].points) < 10
                for s, f in zip(seen[hidden:], shown, strict=True)
            ]
            waits.append([*found, True].index(True) / fps)
    return [max(ghosts), f"{max(waits):.2f}"]


def growth(model: lbf.Model) -> float:
    """Megabytes that the process gains from frame 5,000 to frame 100,000 of the stage show."""
    frames, fps = clip("short_hamilton_clip")
    tracker, sizes = lbf.Tracker(model, fps), []
    for number, frame in enumerate(islice(cycle(each[::2, ::2] for each in frames), 100_000)):
        tracker.update(frame)
        if number in (5000, 99_999):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            sizes.append(pages * resource.getpagesize() / 1e6)
    return sizes[1] - sizes[0]


def main() -> None:
    runs = [*((name, None) for name in (*HEADS, "short_hamilton_clip")), ("franck", 1080)]
    table(
        [
            "Clip",
            "By",
            "Mean ms",
            "99th percentile",
            "Speed",
            "Jitter",
            "Ids",
            "Within 4% of `find`",
        ],
        (row for run in runs for row in on_clip(*run)),
    )
    model = lbf.load()
    subjects = [(photos(True)[i], faces()[i].points) for i in range(0, len(faces()), 20)]
    table(
        ["Path", "Error, tracked", "`find` on each frame", "Held, tracked", "Held, `find`"],
        (on_path(model, path, subjects) for path in PATHS),
    )
    table(
        ["Frames with the old shape", "Seconds to find a face", "MB gained in 100,000 frames"],
        [[*after_breaks(model), f"{growth(model):.1f}"]],
    )
