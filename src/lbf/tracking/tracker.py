"""Following objects from frame to frame."""

import math
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from lbf.errors import InputError
from lbf.model.finding import SAME, distinct
from lbf.model.jobs import fill_job, new_jobs
from lbf.model.model import Model
from lbf.model.shape import Shape
from lbf.tracking.smoothing import Smoother, neighbourhoods
from lbf.tracking.sweep import ADMIT, PERIOD, Sweep

_KEEP = 0.05  # the score that a tracked object needs
_SURE = 0.85  # the score from which the search leaves it out
_STIR = 0.05  # a move, in object sizes, that smoothing lets through whole
_GRACE = 0.6  # seconds for which a lost object can come back under its id
# A fit is in doubt once it moves this many object sizes, or keeps only this share of its score.
_JUMP, _DROP = 0.15, 0.25
_AROUND = (0.25, -0.25, 0.25j, -0.25j)


@dataclass(eq=False)
class _Track:
    """row: the last good fit, not smoothed, with its pose a and t, and its time."""

    id: int
    row: np.ndarray
    a: complex
    t: complex
    time: float
    smoother: Smoother
    visible: bool = True


class Tracker:
    """Tracks the objects in one video. Use one Tracker for each video, from one thread at a time.

    fps: the frame rate, for frames without a time. smooth: whether to filter jitter.
    min_size: the smallest object to look for, in pixels. By default it is 40 for faces, or 7% of
    the frame's shorter side if that is more.
    """

    def __init__(
        self, model: Model, fps: float = 25, *, smooth: bool = True, min_size: float | None = None
    ) -> None:
        for name, value in (("fps", fps), ("min_size", min_size)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} is {value}, but must be a positive number")
        self._model, self._fitter = model, model.fitter
        self._interval, self._smooth, self._min_size = 1 / fps, smooth, min_size
        self._near = neighbourhoods(self._fitter.mean)
        self._grain = 1 / model.cascade.phases[-1].patch.scale
        self._ids, self._job = count(), new_jobs(1)
        self.reset()

    def reset(self) -> None:
        """Forget all objects, as after a seek. The next frame is searched whole."""
        self._tracks: list[_Track] = []
        self._time, self._stamp, self._size = 0.0, math.inf, (0, 0)

    def update(self, frame: Any, time: float | None = None) -> list[Shape]:
        """The shapes in the next frame, by rising id. `time` is the frame's, in seconds."""
        frame = fill_job(self._job, 0, frame)
        if time is not None and not math.isfinite(time):
            raise InputError(f"the time {time} is not a number of seconds")
        if fresh := frame.shape[:2] != self._size:
            self.reset()
            self._size, self._sweep = (
                frame.shape[:2],
                Sweep(self._model, frame.shape, self._min_size),
            )
        # A repeated or backward time stamp counts as one frame's step.
        step = time - self._stamp if time is not None and time > self._stamp else self._interval
        self._stamp = math.inf if time is None else time
        self._time += step
        self._tracks = [
            track for track in self._tracks if track.visible or self._time - track.time <= _GRACE
        ]
        if self._tracks:
            self._follow()
        held = [(each.a, each.t) for each in self._tracks if each.visible and each.row[-1] > _SURE]
        for row in self._sweep.advance(frame, self._job, PERIOD if fresh else step, held):
            self._admit(row)
        return [self._report(track, step) for track in self._tracks if track.visible]

    def _follow(self) -> None:
        """Fit each object from the mean shape at its last pose, so that errors cannot build up."""
        fitter, tracks = self._fitter, self._tracks
        rows = fitter.fit(self._job, [track.a * fitter.mean + track.t for track in tracks])
        for track, row in zip(tracks, rows, strict=True):
            a, t = fitter.pose(row)
            move = (abs(a - track.a) + abs(t - track.t)) / abs(a)
            if track.visible and (move > _JUMP or row[-1] < _DROP * track.row[-1]):
                row = self._recover(track, a, t)
                a, t = fitter.pose(row)
            elif track.visible and move > _STIR:  # smoothing cannot steady this fit; more fits can
                row = (row + 3 * fitter.refine(self._job, row[None], 3)[0]) / 4
            if track.visible and row[-1] >= _KEEP:
                track.row, track.a, track.t, track.time = row, a, t, self._time
            elif row[-1] >= ADMIT:
                vars(track).update(vars(self._start(track.id, row)))
            else:
                track.visible = False
        if len(tracks) > 1:  # where two have met on one object, the older keeps it
            ranks = np.array([track.visible - track.id / (tracks[-1].id + 1) for track in tracks])
            kept = distinct(fitter, np.array([track.row for track in tracks]), ranks)
            self._tracks = [tracks[i] for i in sorted(kept)]

    def _recover(self, track: _Track, a: complex, t: complex) -> np.ndarray:
        """The best fit near a track whose plain fit, which has the pose a and t, is in doubt."""
        fitter = self._fitter
        around = [track.a * (fitter.mean + side) + track.t for side in _AROUND]
        rows = fitter.fit(self._job, [a * fitter.mean + t, *around])
        return fitter.refine(self._job, rows[[rows[:, -1].argmax()]], 3)[0]

    def _start(self, id: int, row: np.ndarray) -> _Track:
        return _Track(
            id, row, *self._fitter.pose(row), self._time, Smoother(row, self._near, self._grain)
        )

    def _admit(self, row: np.ndarray) -> None:
        """Start a track, or give a better fit to the one that the object has or has just lost."""
        a, t = self._fitter.pose(row)
        for track in sorted(self._tracks, key=lambda track: not track.visible):
            gap = abs(t - track.t) / abs(track.a)
            if gap < SAME if track.visible else gap < 0.7 and 0.75 < abs(a / track.a) < 1.33:
                astray = abs(a - track.a) + abs(t - track.t) > _JUMP * abs(a)
                if not track.visible or (astray and row[-1] > track.row[-1]):
                    vars(track).update(vars(self._start(track.id, row)))
                return
        self._tracks.append(self._start(next(self._ids), row))

    def _report(self, track: _Track, step: float) -> Shape:
        if self._smooth:
            return Shape(track.smoother.update(track.row, abs(track.a), step), track.id)
        return Shape(track.row.copy(), track.id)
