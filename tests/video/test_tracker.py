import tracemalloc

import numpy as np
import pytest
from helpers import gap

import lbf


@pytest.fixture
def film(photo):
    """Makes a noisy frame with a head whose corner is at each of the given places."""
    rng, head = np.random.default_rng(0), photo[30:210, 140:310, 1]

    def film(*places):
        frame = np.full((300, 520), 120.0)
        for x, y in places:
            frame[y : y + 180, x : x + 170] = head
        return (frame + rng.normal(0, 3, frame.shape)).clip(0, 255).astype(np.uint8)

    return film


def follow(tracker, frames):
    return np.array([tracker.update(frame)[0].points for frame in frames])


def test_smoothing_steadies_a_still_face_without_drift(bundled, film):
    frames = [film((50, 50)) for _ in range(150)]
    smooth, raw = (follow(lbf.Tracker(bundled, smooth=on), frames) for on in (True, False))
    assert gap(smooth[21:], smooth[20:-1]) < gap(raw[21:], raw[20:-1]) / 3
    assert gap(smooth[-30:].mean(axis=0), raw[:30].mean(axis=0)) < 0.6


@pytest.mark.parametrize("xs", [range(40), range(0, 320, 12), [0] * 9 + [28] * 9 + [0] * 9])
def test_no_lag(face68, face, film, xs):
    tracker = lbf.Tracker(face68)
    for x in xs:
        (shape,) = tracker.update(film((x, 50)))
        assert shape.id == 0 and gap(shape.points - [x - 140, 20], face) < 1.3


def test_faces_keep_their_ids_as_others_come_and_go(face68, film):
    tracker = lbf.Tracker(face68, fps=24)
    for _ in range(5):
        tracker.update(film((330, 90)))
    both = [tracker.update(film((330 - i, 90), (i, 10))) for i in range(30)]
    assert all(
        [(s.id, s.box[0] > 260) for s in shapes] == [(0, True), (1, False)] for shapes in both[12:]
    )
    assert [shape.id for shape in tracker.update(film((30, 10)))] == [1]


@pytest.mark.parametrize(("hidden", "same_id"), [(4, True), (40, False)])
def test_a_covered_face_goes_at_once_and_comes_back(face68, film, hidden, same_id):
    tracker = lbf.Tracker(face68, fps=24)
    (before,) = tracker.update(film((50, 50)))
    assert not any(tracker.update(film()) for _ in range(hidden))
    (after,) = [tracker.update(film((50, 50))) for _ in range(12)][-1]
    assert (after.id == before.id) == same_id


def test_time_stamps_take_the_place_of_the_frame_rate(fast, film):
    frames = [film((50 + i, 50)) for i in range(20)]
    stamped = lbf.Tracker(fast, fps=64)
    points = [stamped.update(frame, i / 8)[0].points for i, frame in enumerate(frames)]
    assert gap(np.array(points), follow(lbf.Tracker(fast, fps=8), frames)) < 1e-3
    assert gap(np.array(points), follow(lbf.Tracker(fast, fps=64), frames)) > 0.02


def test_odd_times_and_sizes(fast, film, photo):
    tracker = lbf.Tracker(fast)
    for time in (0, 0, 1e-12, 5, 2, None, 1e9, 1e9 + 0.04):
        (shape,) = tracker.update(film((50, 50)), time)
        assert shape.id == 0 and 80 < shape.box[0] < 100
    assert len(tracker.update(photo)) == 1 and tracker.update(photo[:2, :2]) == []
    with pytest.raises(ValueError, match="time"):
        tracker.update(photo, np.nan)
    with pytest.raises(ValueError, match="fps"):
        lbf.Tracker(fast, fps=0)


def test_lost_faces_leave_nothing_behind(fast, film):
    tracker, frames = lbf.Tracker(fast, fps=2), [film((50, 50)), film(), film(), film()]
    tracemalloc.start()
    for turn in range(300):
        shapes, *_ = [tracker.update(frame) for frame in frames]
        if turn == 50:
            early = tracemalloc.get_traced_memory()[0]
    late = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert shapes[0].id == 299 and late - early < 50_000
