"""Print the figures of docs/benchmarks.md. Each script in this folder also runs its own part."""

import alignment
import breadth
import command
import detection
import dlib_training
import exports
import eyes
import robustness
import start
import tracking
import training

command.main(
    __doc__,
    [
        each
        for part in (alignment, detection, robustness, tracking, eyes, start, breadth)
        for each in part.SECTIONS
    ],
    [*tracking.SLOW, *breadth.SLOW, *training.SECTIONS, *dlib_training.SECTIONS, *exports.SECTIONS],
)
