"""Makes the bundled models: python recipes/face68.py FOLDER

It writes face68.lbf and face68-fast.lbf, which belong in src/lbf/bundled/. A run that is stopped
goes on from what it has left in the folder.
"""

import logging
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import conventions
import sources

import lbf
from lbf import PhasePlan
from lbf.training.presets import PRESETS

TERMS = (
    "Trained on 300-W, AFLW with MERL-RAV's points, and WIDER FACE, whose terms allow research"
    " only: no commercial use."
)
# AFLW has six times as many faces, but 300-W's are larger and better labelled. With this weight
# the two teach the front view's coarse phases equally, and 300-W teaches most of its fine ones.
WEIGHT_300W = 5
SHARED: dict[str, Any] = {"sharpness": 3.5, "known_covers": 1, "dim": 0.02, "memory": 4.2}

# A phase: scale, margin, stages, trees, tests, rank, radius.
FACE68: dict[str, Any] = {
    "preset": "accurate",
    "phases": PRESETS["accurate"].phases,
    # AFLW's faces are too small for a fourth phase.
    "side_phases": PRESETS["accurate"].phases[:3],
    "network_windows": 8_000_000,
}
FACE68_FAST: dict[str, Any] = {"preset": "fast", "visibility_trees": 80}
# Only its landmarks are used, so its detector is the smallest that can be.
TEACHER: dict[str, Any] = {
    "preset": "accurate",
    "samples": 100_000,
    "forest_samples": 16_000,
    "judge_samples": 20_000,
    "gate_samples": 2000,
    "gate_trees": 16,
    "detector_samples": 2000,
    "detector_trees": 16,
}


def kept(path: Path, train: Callable[[Path], lbf.Model]) -> lbf.Model:
    """The model at `path`, which is trained if it is not there. `train` takes a checkpoint."""
    if not path.exists():
        checkpoint = path.with_suffix(".checkpoint")
        train(checkpoint).save(path)
        checkpoint.unlink()
    return lbf.load(path)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    large, small = sources.faces_300w(), sources.faces_aflw()
    teacher = kept(
        folder / "teacher.lbf",
        lambda checkpoint: lbf.train(
            large.training, validation=large.validation, checkpoint=checkpoint, **TEACHER
        ),
    )
    # The validation faces keep their own labels, so that they say what AFLW's users will measure.
    faces = large.training + conventions.convert(teacher, small.training)
    from_300w = {face.source for face in large.training}

    def train(checkpoint: Path, settings: dict[str, Any], detector: Any = True) -> lbf.Model:
        return lbf.train(
            faces,
            validation=large.validation + small.validation,
            weight=lambda face: WEIGHT_300W if face.source in from_300w else 1,
            extras=sources.extras(),
            detector=detector,
            terms=TERMS,
            checkpoint=checkpoint,
            **SHARED | settings,
        )

    face68 = kept(folder / "face68.lbf", lambda checkpoint: train(checkpoint, FACE68))
    # Finding takes as long with either model, so both get the better detector.
    kept(folder / "face68-fast.lbf", lambda checkpoint: train(checkpoint, FACE68_FAST, face68))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    main(Path(sys.argv[1]))
