"""Print where each face in front of the camera is looking, until Ctrl-C.

python examples/live.py            # the first camera
python examples/live.py clip.mp4   # or a file
"""

import sys
from contextlib import suppress

import lbf

with lbf.read_video(sys.argv[1] if sys.argv[1:] else 0) as video, suppress(KeyboardInterrupt):
    tracker = lbf.Tracker(lbf.load(), fps=video.fps)
    for frame in video:
        for face in tracker.update(frame.grey, frame.time):
            yaw, pitch, roll = lbf.head_pose(face)
            print(f"{frame.time:7.2f} s  face {face.id}: {yaw=:+4.0f} {pitch=:+4.0f} {roll=:+4.0f}")
