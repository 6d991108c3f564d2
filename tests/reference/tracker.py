"""`lbf.Tracker`, as it is with `smooth=False` and `thorough=True`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from lbf.errors import InputError
from lbf.geometry.similarity import Pose
from lbf.model.shape import Shape
from lbf.native.images import ImageRefs
from lbf.runtime import policy
from reference.cuts import CutFinder
from reference.fits import Fits
from reference.model import Model
from reference.suppression import distinct
from reference.sweep import BoxSweep, Sweep, TileSweep

_LEAST_GAP = 0.02  # pixels that nobody can see


@dataclass(eq=False)
class _Track:
    """One object: its last good fit, not smoothed, with that fit's pose and time.

    A `lost` object is not reported, but keeps its id for a while.
    gap: (L,) after a change of view, what is left of the way back to the old view's points.
    """

    id: int
    fit: Fits
    pose: Pose
    time: float
    lost: bool = False
    gap: np.ndarray | None = None


class Tracker:
    def __init__(
        self,
        model: Model,
        fps: float = 25,
        *,
        min_size: float | None = None,
        min_score: float | None = None,
        detector: Callable[[Any], Iterable[Any]] | None = None,
    ) -> None:
        self._model, self._aligner, self._fitter = model, model.aligner, model.aligner.fitter
        self._interval = 1 / fps
        self._min_size, self._detector = min_size, detector
        self._keep = policy.KEEP if min_score is None else min_score
        self._admit_from = policy.ADMIT if min_score is None and not detector else self._keep
        self._ids = count()
        self.reset()

    def reset(self) -> None:
        """Forget all objects, as after a seek. The next frame is searched whole."""
        self._tracks: list[_Track] = []
        self._time, self._last_stamp, self._sides = 0.0, math.inf, (0, 0)

    def update(self, frame: Any, time: float | None = None) -> list[Shape]:
        """The shapes in the next frame, by rising id. `time` is the frame's, in seconds."""
        image = ImageRefs.of(frame)
        if time is not None and not math.isfinite(time):
            raise InputError(f"the time {time} is not a number of seconds")
        if image.sides != self._sides:
            self._start_video(image)
        step = self._advance_clock(time)
        self._tracks = [
            track
            for track in self._tracks
            if not track.lost or self._time - track.time <= policy.GRACE_SECONDS
        ]
        if self._tracks:
            self._follow(image)
        sure = [
            each.pose for each in self._tracks if not each.lost and each.fit.score > policy.SURE
        ]
        seconds = policy.SWEEP_SECONDS if self._cuts.is_cut(image) else step
        for fit in self._sweep.advance(frame, image, seconds, sure):
            self._admit(image, fit)
        return [self._report(track, image, step) for track in self._tracks if not track.lost]

    def _start_video(self, image: ImageRefs) -> None:
        self.reset()
        model, self._sides, self._cuts = self._model, image.sides, CutFinder(image)
        limits = self._min_size, self._admit_from
        self._sweep: Sweep = (
            TileSweep(model.finder, image, *limits, model.any_rotation)
            if model.finder and not self._detector
            else BoxSweep(model, self._detector, *limits)
        )

    def _advance_clock(self, stamp: float | None) -> float:
        """The seconds since the last frame. A repeated or backward stamp counts as one frame."""
        step = self._interval
        if stamp is not None and stamp > self._last_stamp:
            step = stamp - self._last_stamp
        self._last_stamp = math.inf if stamp is None else stamp
        self._time += step
        return step

    def _follow(self, image: ImageRefs) -> None:
        tracks = self._tracks
        poses, facings = [each.pose for each in tracks], [each.fit.facing for each in tracks]
        for track, fit in zip(tracks, self._aligner.follow(image, poses, facings), strict=True):
            if not track.lost:
                self._move(track, image, fit)
            elif fit.score >= max(policy.ADMIT, self._keep):
                self._restart(track, fit)
        if (
            len(tracks) > 1
        ):  # where two have met on one object, the older keeps it, unless it is lost
            order = sorted(tracks, key=lambda track: (track.lost, track.id))
            ranks = np.array([-order.index(track) for track in tracks], float)
            kept = distinct(
                self._fitter, Fits.concatenate([each.fit for each in tracks]), ranks=ranks
            )
            self._tracks = [tracks[i] for i in sorted(kept)]

    def _move(self, track: _Track, image: ImageRefs, followed: Fits) -> None:
        """Take a track to its fit in this frame, or to a better one, or lose it."""
        aligner, fit, pose = self._aligner, followed, self._pose(followed)
        moved = pose.distance(track.pose)
        trusted = max(policy.TRUSTED, self._keep) if aligner.verifier else 0
        # The last score can be a verifier's, which is kinder. That only prompts a second look.
        least = max(policy.SCORE_DROP * track.fit.score, trusted)
        if moved > policy.JUMP or fit.score < least:
            fit = aligner.recover(image, track.pose, fit.facing, pose, self._keep)
            pose = self._pose(fit) if len(fit) else pose
        elif other := aligner.hand_over(image, fit, pose):
            fit, pose = other, self._pose(other)
        elif moved > policy.MOVING:
            fit = aligner.steady(image, fit)
        if not len(fit) or fit.score < self._keep:
            track.lost = True
            return
        if fit.facing != followed.facing and moved <= policy.JUMP:
            # Two views never quite agree. Their gap is reported as it is now, and then fades.
            old, new = (self._model.finisher.finish(image, each) for each in (followed, fit))
            gap = old.points[0] - new.points[0]
            track.gap = gap if track.gap is None else track.gap + gap
        track.fit, track.pose, track.time = fit, pose, self._time

    def _admit(self, image: ImageRefs, fit: Fits) -> None:
        """Start a track for a found object, unless it has one or has just lost one."""
        pose = self._pose(fit)
        for track in sorted(self._tracks, key=lambda track: track.lost):
            gap = abs(pose.origin - track.pose.origin) / track.pose.size
            zoom = max(pose.size / track.pose.size, track.pose.size / pose.size)
            if not track.lost and (
                gap < policy.SAME_OBJECT or not (self._model.finder or self._detector)
            ):
                if self._aligner.verifier:  # its score says little of a fit, so ask the judge
                    fit = self._fitter.refit(image, fit)
                    pose = self._pose(fit)
                if pose.distance(track.pose) > policy.JUMP and fit.score > track.fit.score:
                    self._restart(track, fit)  # it had gone astray
                return
            if track.lost and gap < policy.RETURN_REACH and zoom < policy.RETURN_ZOOM:
                self._restart(track, fit)
                return
        self._tracks.append(_Track(next(self._ids), fit, pose, self._time))

    def _restart(self, track: _Track, fit: Fits) -> None:
        track.fit, track.pose, track.time = fit, self._pose(fit), self._time
        track.lost, track.gap = False, None

    def _pose(self, fit: Fits) -> Pose:
        return self._fitter.poses(fit).item()

    def _report(self, track: _Track, image: ImageRefs, step: float) -> Shape:
        fit = self._model.finisher.finish(image, track.fit)
        if track.gap is not None:
            track.gap *= math.exp(-step / policy.HAND_OVER_SECONDS)
            fit.points[0] += track.gap
            track.gap = track.gap if abs(track.gap).max() > _LEAST_GAP else None
        return Shape(fit.block[0], track.id)
