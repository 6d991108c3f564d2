"""Blinks, winks, open mouths and irises in six clips, against MediaPipe's frame by frame.

MediaPipe is no ground truth, so these are figures of agreement.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import command
import numpy as np
import peers
from command import Options
from harness import DATA, figure, table
from measures import mean

import lbf
from lbf.geometry.similarity import to_complex

CLIPS = ("winks", "grimaces", "glasses", "speech", "close_up", "yawn")
# MediaPipe's eye aspect ratios under which an eye is shut and over which it is open, and ours.
THEIR_SHUT, THEIR_OPEN, OUR_SHUT, OUR_OPEN = 0.10, 0.25, 0.15, 0.18
WINKING_OPEN = 0.2  # its ratio for the other eye in a wink, which narrows too
WIDE = 0.25  # its lip gap, over the outer eye distance, from which a mouth counts
# Each eye's six points, the middles of the inner lips, and the irises.
OURS = [*range(36, 48), 62, 66, 68, 69]
MESH_EYES = np.array([[33, 160, 158, 133, 153, 144], [362, 385, 387, 263, 373, 380]])
MESH_IRISES = [468, 473]
THEIRS = [*MESH_EYES.ravel(), 13, 14, *MESH_IRISES]


def aspect_ratios(eyes: np.ndarray) -> np.ndarray:
    """The mean of the two lid gaps over the width, for complex `eyes` (..., 6)."""
    gaps = abs(eyes[..., [1, 2]] - eyes[..., [5, 4]])
    return gaps.mean(axis=-1) / abs(eyes[..., 3] - eyes[..., 0])


class Curves(NamedTuple):
    """For N frames, NaN without a face. ratios: (N, 2) of the eyes. irises: (N, 2) complex.

    lip_gaps, eye_distances: (N,) in pixels.
    """

    ratios: np.ndarray
    lip_gaps: np.ndarray
    eye_distances: np.ndarray
    irises: np.ndarray

    @classmethod
    def of(cls, faces: list[np.ndarray | None], numbers: list[int]) -> "Curves":
        missing = np.full((len(numbers), 2), np.nan)
        points = to_complex(np.array([missing if f is None else f[numbers, :2] for f in faces]))
        ratios, lips = (
            aspect_ratios(points[:, :12].reshape(-1, 2, 6)),
            abs(np.diff(points[:, 12:14])),
        )
        return cls(ratios, lips[:, 0], abs(points[:, 9] - points[:, 0]), points[:, 14:])


def _path(clip: str) -> Path:
    return DATA / "video" / f"{clip}.mp4"


def our_curves(model: lbf.Model, clip: str, smooth: bool = True) -> Curves:
    def points(shapes: list[lbf.Shape]) -> np.ndarray | None:
        if not shapes:
            return None
        irises = shapes[0].irises
        return np.vstack([shapes[0].points, np.full((2, 2), np.nan) if irises is None else irises])

    with lbf.read_video(_path(clip)) as video:
        tracker = lbf.Tracker(model, video.fps, smooth=smooth)
        return Curves.of([points(tracker.update(each.grey, each.time)) for each in video], OURS)


def _meshes(clip: str) -> list[np.ndarray | None]:
    find = peers.plain_mesh(video=True)
    with lbf.read_video(_path(clip)) as video:
        return [next((face.points for face in find(frame.rgb)), None) for frame in video]


def their_curves(clip: str) -> Curves:
    return Curves.of(peers.stored(f"meshes of clips/{clip}", partial(_meshes, clip)), THEIRS)


def agreement(ours: Curves, theirs: Curves) -> Iterator[np.ndarray]:
    """For each column of the table, a value for each eye or frame that counts in it."""
    is_open = theirs.ratios > THEIR_OPEN
    yield 100.0 * (ours.ratios[theirs.ratios < THEIR_SHUT] < OUR_SHUT)
    yield 100.0 * (ours.ratios[is_open] > OUR_OPEN)

    order = theirs.ratios.argsort(axis=1)
    shut, other = np.take_along_axis(theirs.ratios, order, axis=1).T
    winking = (shut < THEIR_SHUT) & (other > WINKING_OPEN)
    winking &= np.roll(winking, 1) | np.roll(winking, -1)  # one frame alone is an uneven blink
    winks = np.take_along_axis(ours.ratios, order, axis=1)[winking]
    yield 100.0 * (winks[:, 0] < winks[:, 1] / 2)

    wide = theirs.lip_gaps > WIDE * theirs.eye_distances
    yield np.nan_to_num(ours.lip_gaps[wide]) / theirs.lip_gaps[wide]
    pupils = abs(np.diff(theirs.irises))
    yield (100 * abs(ours.irises - theirs.irises) / pupils)[is_open]


def eyes(options: Options) -> None:
    """Shut and open eyes, winks, wide mouths and irises, as the default tracker gives them."""
    if not options.peers:
        return
    heads = ["Shut read as shut, %", "Open read as open, %", "Winks, %", "Lip gap", "Iris error"]
    styles = [".1f", ".1f", ".1f", ".2f", ".2f"]
    for name, model in options.models.items():
        values = [list(agreement(our_curves(model, clip), their_curves(clip))) for clip in CLIPS]
        means = np.array([[mean(each) for each in own] for own in values])
        rows = [
            [clip, *(f"{figure(mean(v), style)} ({len(v)})" * bool(len(v)) for v, style in pairs)]
            for clip, own in zip(CLIPS, values, strict=True)
            for pairs in [zip(own, styles, strict=True)]
        ]
        rows.append(["Mean of clips", *map(figure, map(mean, means.T), styles)])
        table([f"{name} (cases)", *heads], rows)


def blinks_kept(options: Options) -> None:
    """The blinks that the raw fits show, and how many of them smoothing leaves.

    In a blink, an eye reads as shut and as under half of its usual ratio.
    """
    rows = []
    for name, model in options.models.items():
        kept: list[tuple[int, bool]] = []
        for clip in CLIPS:
            raw, smooth = (our_curves(model, clip, on).ratios.T for on in (False, True))
            usual = np.nanquantile(raw, 0.75, axis=1, keepdims=True)
            shut = np.minimum(usual / 2, OUR_SHUT)
            for before, after in zip(raw < shut, smooth < shut, strict=True):
                ends = np.flatnonzero(np.diff(before, prepend=False, append=False)).reshape(-1, 2)
                kept += [(end - start, after[start : end + 1].any()) for start, end in ends]
        lengths, shown = np.reshape(kept, (-1, 2)).T
        groups = lengths == 1, lengths == 2, lengths > 2
        rows.append([name, *(f"{shown[each].sum()} of {each.sum()}" for each in groups)])
    table(["Blinks that smoothing keeps", "One frame", "Two frames", "Longer"], rows)


SECTIONS = (eyes, blinks_kept)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS)
