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
SHARED: dict[str, Any] = {
    "sharpness": 3.5,
    "known_covers": 1,
    "dim": 0.02,
    "memory": 3.8,
}

# A phase: scale, margin, stages, trees, tests, rank, radius.
COARSE = (
    PhasePlan(28, 0.35, 7, 208, 4, 16, (0.5, 0.25)),
    PhasePlan(54, 0.22, 8, 272, 4, 32, (0.26, 0.13), shake=0.1, distortion=0.7),
)
FACE68: dict[str, Any] = {
    "preset": "accurate",
    "phases": (
        *COARSE,
        PhasePlan(84, 0.12, 6, 336, 4, 32, (0.15, 0.09), shake=0.1, distortion=0.3),
        PhasePlan(120, 0.09, 5, 336, 4, 96, (0.11, 0.05), shake=0.1, distortion=0.2),
    ),
    # AFLW's faces are too small for a fourth phase.
    "side_phases": (
        *COARSE,
        PhasePlan(84, 0.12, 8, 336, 4, 48, (0.15, 0.07), shake=0.1, distortion=0.3),
    ),
    "visibility_trees": 208,
    "network_windows": 12_000_000,
}
FACE68_FAST: dict[str, Any] = {"preset": "fast", "visibility_trees": 80}
# Only its landmarks are used, so its detector is the smallest that can be.
TEACHER: dict[str, Any] = {
    "preset": "accurate",
    # It must fit AFLW's blurred and turned faces, so all of its phases get the full distortion.
    "phases": tuple(replace(plan, distortion=1) for plan in PRESETS["accurate"].phases),
    "robust": 0.5,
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
