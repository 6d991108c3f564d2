import tracemalloc

import numpy as np
import pytest
from helpers import BOX, gap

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


def test_a_detector_of_ones_own_is_asked_about_twice_a_second(fast, photo, face):
    asked = []

    def detector(frame):
        asked.append(frame)
        return [(20, 300, 120, 400), BOX]

    tracker = lbf.Tracker(fast, fps=25, detector=detector, min_score=0.2)
    for _ in range(50):
        (shape,) = tracker.update(photo)
        assert shape.id == 0 and gap(shape, face) < 2
    assert 4 <= len(asked) <= 6 and asked[0] is photo
    assert lbf.Tracker(fast, detector=lambda frame: []).update(photo) == []
    assert lbf.Tracker(fast, detector=detector, min_size=200).update(photo) == []
    with pytest.raises(lbf.InputError, match="box"):
        lbf.Tracker(fast, detector=lambda frame: [(1, 2, 3)]).update(photo)


@pytest.mark.parametrize("min_score", [0.1, 0.5, 0.8])
def test_no_shape_is_below_the_least_score(fast, film, min_score):
    rng, tracker, seen = np.random.default_rng(0), lbf.Tracker(fast, min_score=min_score), []
    for share in np.linspace(0, 1, 40):  # the face drowns in noise
        frame = (1 - share) * film((50, 50)) + share * rng.integers(256, size=(300, 520))
        seen.append(tracker.update(frame.astype(np.uint8)))
    assert seen[0] and not seen[-1]
    assert min(shape.score for shapes in seen for shape in shapes) >= min_score


@pytest.mark.parametrize("min_score", [-0.1, 1.1, np.nan])
def test_a_bad_least_score_is_named(fast, min_score):
    with pytest.raises(lbf.InputError, match="min_score"):
        lbf.Tracker(fast, min_score=min_score)


@pytest.mark.parametrize("frames", [1, 4, 7, 10])
@pytest.mark.parametrize("light", [1, 0.5])
def test_faces_are_found_in_the_first_frame_after_a_cut(bundled, film, photo, frames, light):
    tracker, before = lbf.Tracker(bundled), np.tile(photo[-300:, :260, 1], 2)
    assert not any(tracker.update((light * before).astype(np.uint8)) for _ in range(frames))
    assert len(tracker.update((light * film((0, 10), (330, 90))).astype(np.uint8))) == 2


@pytest.mark.parametrize("speed", [0, 1, 8, 30])
def test_a_steady_pan_is_no_cut(fast, photo, speed):
    scenery, searched = np.tile(photo[:200], (1, 4, 1)), []
    # At this rate no search is due for its own sake.
    tracker = lbf.Tracker(fast, fps=1000, detector=lambda frame: searched.append(number) or [])
    for number in range(40):
        tracker.update(scenery[:, speed * number :][:, :320])
    assert searched[0] == 0 and max(searched) <= 2  # its start can pass for one


@pytest.mark.parametrize("start", [20, 24, 29])
def test_a_small_newcomer_is_found_in_half_a_second(bundled, film, photo, start):
    """It changes too little of the picture to count as a cut."""
    tracker, small = lbf.Tracker(bundled), photo[30:210:2, 140:310:2, 1]
    for n in range(start + 13):
        frame = film((10, 50))
        if n >= start:
            frame[190:280, 400:485] = small
        shapes = tracker.update(frame)
    assert [shape.id for shape in shapes] == [0, 1]


@pytest.mark.parametrize("start", [20, 31, 42])
def test_a_newcomer_on_its_side_is_found_in_three_rounds(fast, photo, start):
    tracker, head = lbf.Tracker(fast), photo[30:210, 140:310, 1]
    frame = np.full((480, 900), 120, np.uint8)
    frame[20:200, 20:190] = head
    for n in range(start + 35):
        frame[280:450, 650:830] = np.rot90(head) if n >= start else 120
        shapes = tracker.update(frame)
    assert len(shapes) == 2


@pytest.mark.parametrize("times", [(0, 5e-324, 1e-9, 1), (0, 1e308, 1.7e308, 1.7e308)])
def test_any_times_give_finite_points(fast, film, times):
    tracker = lbf.Tracker(fast)
    for n, time in enumerate(times):
        (shape,) = tracker.update(film((50 + n, 50)), time)
        assert np.isfinite(shape.points).all()


def test_a_detector_cannot_call_its_own_tracker(fast, film):
    tracker = lbf.Tracker(fast, detector=lambda frame: tracker.update(frame))
    with pytest.raises(lbf.InputError, match="in use"):
        tracker.update(film((50, 50)))
