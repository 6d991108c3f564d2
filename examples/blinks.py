"""Count the blinks and yawns of the first face in a video, and plot its eyes and mouth.

python examples/blinks.py clip.mp4             # prints the counts
python examples/blinks.py clip.mp4 curves.png  # and plots, which needs matplotlib
"""

import sys

import numpy as np

import lbf

# Eyes differ, so they are judged by their own usual openness: they shut under the first share of
# it, and open again over the second. The gap between the two keeps noise from counting twice.
SHUTS, OPENS = 0.5, 0.7
LONGEST_BLINK = 0.5  # seconds: eyes that stay shut for longer are resting
YAWN_STARTS, YAWN_ENDS = 0.35, 0.25  # of the mouth's openness
SHORTEST_YAWN = 0.4  # seconds: no syllable holds the mouth so wide for so long


def measure(path):
    """Each frame's time, and its openness of the right eye, the left eye and the mouth, or NaN."""
    times, curves = [], []
    with lbf.read_video(path) as video:
        tracker = lbf.Tracker(lbf.load(), fps=video.fps)
        for frame in video:
            faces = tracker.update(frame.grey, frame.time)
            times.append(frame.time)
            curves.append(lbf.openness(faces[0]) if faces else [np.nan] * 3)
    return np.array(times), np.array(curves)


def spells(times, values, starts, ends):
    """The first and last time of each spell from a value over `starts` to one under `ends`."""
    found, first = [], None
    for time, value in zip(times, values, strict=True):
        if first is None and value > starts:
            first = time
        elif first is not None and not value >= ends:  # NaN ends it too
            found.append((first, time))
            first = None
    return found if first is None else [*found, (first, times[-1])]


def blinks_and_yawns(times, curves):
    eyes = np.fmax(curves[:, 0], curves[:, 1])  # the more open one, so that a wink is no blink
    seen = eyes[~np.isnan(eyes)]
    usual = np.quantile(seen, 0.75) if len(seen) else np.nan
    shut = spells(times, -eyes, -SHUTS * usual, -OPENS * usual)
    wide = spells(times, curves[:, 2], YAWN_STARTS, YAWN_ENDS)
    return (
        [(first, last) for first, last in shut if last - first <= LONGEST_BLINK],
        [(first, last) for first, last in wide if last - first >= SHORTEST_YAWN],
    )


def plot(times, curves, blinks, yawns, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 5), layout="constrained")
    rows = zip(lbf.Openness._fields, curves.T, (blinks, blinks, yawns), strict=True)
    for axes, (name, curve, marked) in zip(figure.subplots(3, sharex=True), rows, strict=True):
        axes.plot(times, curve)
        axes.set(ylabel=name.replace("_", " "), ylim=(0, 0.65))
        for first, last in marked:
            axes.axvspan(first, last, color="orange", alpha=0.3)
    axes.set_xlabel("seconds")
    figure.savefig(path)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    times, curves = measure(sys.argv[1])
    blinks, yawns = blinks_and_yawns(times, curves)
    print(f"Blinks: {len(blinks)}. Yawns: {len(yawns)}. Seconds: {times[-1] - times[0]:.1f}.")
    if sys.argv[2:]:
        plot(times, curves, blinks, yawns, sys.argv[2])
