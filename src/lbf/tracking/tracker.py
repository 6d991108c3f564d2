"""Following objects from frame to frame."""

import math
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from lbf.errors import InputError
from lbf.geometry.similarity import projector
from lbf.model.finding import MIN_SCORE, confirm, distinct, propose
from lbf.model.fitter import shapes_of
from lbf.model.jobs import fill_job, new_jobs
from lbf.model.model import Model
from lbf.model.shape import Shape
from lbf.tracking.smoothing import Smoother, neighbourhoods

_SWEEP = 0.36  # seconds in which the whole frame is searched once
_KEEP = 0.4  # the share of the score for a new object that a tracked one needs
_GRACE = 0.25  # seconds for which a lost object can come back under its id


@dataclass(eq=False)
class _Track:
    id: int
    row: np.ndarray  # the last good fit, not smoothed
    time: float
    smoother: Smoother
    visible: bool = True


class Tracker:
    """Tracks the objects in one video. Use one Tracker for each video, from one thread at a time.

    fps: the frame rate, for frames that come without a time. smooth: whether to filter out jitter.
    min_size: the smallest object to look for, in pixels.
    """

    def __init__(
        self, model: Model, fps: float = 25, *, smooth: bool = True, min_size: float | None = None
    ) -> None:
        for name, value in (("fps", fps), ("min_size", min_size or 1)):
            if not 0 < value < math.inf:
                raise InputError(f"{name} is {value}, but must be a positive number")
        self._model, self._fitter = model, model.fitter
        self._interval, self._smooth, self._min_size = 1 / fps, smooth, min_size
        self._near = neighbourhoods(self._fitter.mean)
        self._posing = projector(self._fitter.mean).reshape(4, -1).T.astype(np.float32)
        self._ids, self._job = count(), new_jobs(1)
        self.reset()

    def reset(self) -> None:
        """Forget all objects, as after a seek. The next frame is searched whole."""
        self._tracks: list[_Track] = []
        self._time, self._size, self._swept = 0.0, (0, 0), 0.0

    def update(self, frame: Any, time: float | None = None) -> list[Shape]:
        """The shapes in the next frame, by rising id. `time` is the frame's, in seconds."""
        frame = fill_job(self._job, 0, frame)
        if time is not None and not math.isfinite(time):
            raise InputError(f"the time {time} is not a number of seconds")
        fresh = frame.shape[:2] != self._size
        if fresh:
            self.reset()
            self._size = frame.shape[:2]
        # A repeated or backward time stamp counts as one frame's step.
        step = (
            time - self._stamp
            if time is not None and not fresh and time > self._stamp
            else self._interval
        )
        self._stamp: float = math.inf if time is None else time
        self._time += step
        self._follow()
        self._search(frame, 1 if fresh else step / _SWEEP)
        return [self._report(track, step) for track in self._tracks if track.visible]

    def _poses(self, rows: np.ndarray) -> np.ndarray:
        """(N, 2) complex: a and t."""
        return (rows[:, : len(self._posing)] @ self._posing).view(np.complex64)

    def _follow(self) -> None:
        """Fit each object from the mean shape at its last pose, so that errors cannot build up."""
        tracks = self._tracks = [
            each for each in self._tracks if self._time - each.time <= _GRACE or each.visible
        ]
        if not tracks:
            return
        fitter, poses = self._fitter, self._poses(np.array([track.row for track in tracks]))
        rows = fitter.fit(self._job, poses[:, :1] * fitter.mean + poses[:, 1:])
        # After a jump, a second fit starts from nearer.
        after = self._poses(rows)
        jumped = abs(after - poses).sum(axis=1) > 0.15 * abs(poses[:, 0])
        if jumped.any():
            rows[jumped] = fitter.refine(self._job, rows[jumped], 1)
        for track, row in zip(tracks, rows, strict=True):
            back, track.visible = (
                not track.visible,
                row[-1] >= MIN_SCORE * (_KEEP if track.visible else 1),
            )
            if track.visible:
                track.row, track.time = row, self._time
                if back:
                    track.smoother = Smoother(shapes_of(row), self._near)
        if len(tracks) > 1:  # where two have met on one object, the older keeps it
            ranks = np.array([track.visible - track.id / (tracks[-1].id + 1) for track in tracks])
            kept = distinct(fitter, np.array([track.row for track in tracks]), ranks)
            self._tracks = [tracks[i] for i in sorted(kept)]

    def _search(self, frame: np.ndarray, share: float) -> None:
        """Look for new objects in the next `share` of the detector's work on a frame."""
        model, fitter = self._model, self._fitter
        if not model.detector:
            rows = (
                []
                if self._tracks
                else [shape.row for shape in model.find(frame, min_score=MIN_SCORE)]
            )
        else:
            tiles = model.detector.tiles(frame.shape, self._min_size, None, model.any_rotation)
            work = (tiles[:, 4] * tiles[:, 5]).cumsum()
            due = (work / work[-1:] - self._swept - 1e-9) % 1 < share
            self._swept = (self._swept + share) % 1
            starts = propose(model.detector, fitter, self._job, tiles[due]) if due.any() else ()
            if len(starts) and (held := [track.row for track in self._tracks if track.visible]):
                poses = self._poses(np.array(held))
                gaps = abs(starts.mean(axis=1)[:, None] - poses[:, 1])
                starts = starts[(gaps > 0.5 * abs(poses[:, 0])).all(axis=1)]
            rows = list(confirm(fitter, self._job, starts, MIN_SCORE, 1)) if len(starts) else []
        for row in rows:
            self._admit(row)

    def _admit(self, row: np.ndarray) -> None:
        """Start a track, unless the object has one. One that was just lost nearby gets its id back."""
        smoother = Smoother(shapes_of(row), self._near)
        size, place = self._poses(row[None])[0]
        for track in sorted(self._tracks, key=lambda track: not track.visible):
            own_size, own_place = self._poses(track.row[None])[0]
            gap = abs(place - own_place) / abs(own_size)
            if track.visible and gap < 0.5:
                return
            if not track.visible and gap < 1 and 0.75 < abs(size / own_size) < 1.33:
                track.row, track.time, track.smoother, track.visible = (
                    row,
                    self._time,
                    smoother,
                    True,
                )
                return
        self._tracks.append(_Track(next(self._ids), row, self._time, smoother))

    def _report(self, track: _Track, step: float) -> Shape:
        row = track.row.copy()
        if self._smooth:
            size = abs(self._poses(row[None])[0, 0])
            shapes_of(row)[:] = track.smoother.update(shapes_of(row), float(size), step)
        return Shape(row, track.id)
