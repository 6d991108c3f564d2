"""Makes the bundled models: python recipes/face68.py FOLDER

It writes face68.lbf and face68-fast.lbf, which belong in src/lbf/bundled/. A run that is stopped
goes on from what it has left in the folder. $LBF_MEDIAPIPE is a Python with MediaPipe.
"""

import logging
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import conventions
import expressions
import meshes
import numpy as np
import sources

import lbf
from lbf import PhasePlan
from lbf.training.parts.faces import Faces
from lbf.training.presets import PRESETS

TERMS = (
    "Trained on 300-W, AFLW with MERL-RAV's points, and WIDER FACE, whose terms allow research"
    " only: no commercial use. The irises are model-labelled, by MediaPipe (Apache-2.0), and so in"
    " part are shut eyes and AFLW's points."
)
# AFLW has six times as many faces, but 300-W's are larger and better labelled. With this weight
# the two teach the front view's coarse phases equally, and 300-W teaches most of its fine ones.
WEIGHT_300W = 5
WEIGHT_300W_BY_DETAIL = 2  # much the same, where faces also weigh by their size
MADE_FACES = 14_000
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
# The preset of each model's parts, and the stages that are left in its front view's phases.
FINISHES = {"face68": ("accurate", (7, 7, 5, 4)), "face68-fast": ("fast", (4, 6))}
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


def measured(model: lbf.Model, validation: list[lbf.Sample]) -> lbf.Model:
    """`model` with its held-out figures brought up to date."""
    figures = dict(model.training)
    for key, find in {"held_out": False, "found": True}.items():
        result = lbf.evaluate(model, lbf.Dataset(validation), find=find)
        figures |= {f"{key}_error": float(result.mean), f"{key}_missed": int(result.missed)}
    return replace(model, training=figures)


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

    face68 = kept(folder / "plain-face68.lbf", lambda checkpoint: train(checkpoint, FACE68))
    # Finding takes as long with either model, so both get the better detector.
    fast = kept(
        folder / "plain-fast.lbf", lambda checkpoint: train(checkpoint, FACE68_FAST, face68)
    )

    if not (folder / "meshes.npy").exists():
        np.save(folder / "meshes.npy", meshes.label(large.training + small.training))
    mesh_labels = np.load(folder / "meshes.npy")
    expressive = Faces.load(
        lbf.Dataset(meshes.with_eyes_shut(faces, mesh_labels), face68.layout),
        meshes.irises(mesh_labels),
        lambda face: WEIGHT_300W_BY_DETAIL if face.source in from_300w else 1,
        MADE_FACES,
        seed=0,
        threads=None,
    )
    for name, plain in {"face68": face68, "face68-fast": fast}.items():
        if not (path := folder / f"{name}.lbf").exists():
            model = expressions.finish(plain, expressive, *FINISHES[name])
            measured(model, large.validation + small.validation).save(path)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    main(Path(sys.argv[1]))
