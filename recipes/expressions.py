"""The last step of the bundled models: following blinks, winks and yawns.

A part can only refine. A lip that is a third of a face from its usual place must be found by the
whole cascade, so the front view's learns again, with made expressions among its faces. Its patches
stay as they are, and so its judge does. The parts do more for the eyes and lips than the last stage
of each phase did, so those stages go, which pays for the parts' time.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace

from threadpoolctl import threadpool_limits

import lbf
from lbf.geometry.similarity import to_complex
from lbf.parameters.part import IRISES
from lbf.parameters.view import COARSE_PHASES
from lbf.training.data.training_set import TrainingSet
from lbf.training.landmarks.cascade import extend
from lbf.training.parts.faces import Faces
from lbf.training.parts.plans import PLANS
from lbf.training.parts.train import add_parts, view_faces

# For the coarse phases and then the fine ones: the share of their faces that are made, and their
# robustness. That is a little under the presets' at first, since a yawn starts with a large error.
COARSE, FINE = (0.3, 0.8), (0.2, 0.9)
RARE = 0.06  # the share of real faces with a shut eye, and that with a wide mouth
SAMPLES = 280_000


def finish(
    model: lbf.Model,
    faces: Faces,
    preset: str,
    stages: Sequence[int],
    threads: int | None = None,
    samples: int = SAMPLES,
) -> lbf.Model:
    """`model` with so many `stages` in each phase of its front view, and the parts of `preset`."""
    (front, *others), settings = model.views, model.training["config"]
    counts = zip(settings["phases"], stages, strict=True)
    plans = [lbf.PhasePlan(**plan | {"stages": count}) for plan, count in counts]
    cascade = front.cascade.first_phases(0)
    with threadpool_limits(1):
        for end, (made, robust) in ((COARSE_PHASES, COARSE), (len(plans), FINE)):
            own = {"phases": plans[:end], "side_phases": (), "samples": samples, "robust": robust}
            labelled = _front_faces(model, faces, made)
            *_, cascade = (
                cascade,
                *extend(cascade, labelled, lbf.Config(**settings | own), 0, threads),
            )
        front = replace(front, cascade=replace(front.cascade, phases=cascade.phases))
        # The side view keeps the phases that it was trained with.
        side = settings["side_phases"] or settings["phases"]
        settings = settings | {"phases": list(map(asdict, plans)), "side_phases": side}
        training = {**model.training, "config": settings}
        model = replace(model, views=(front, *others), training=training)
        return add_parts(model, faces, PLANS[preset], 0, threads)


def _front_faces(model: lbf.Model, faces: Faces, made: float) -> TrainingSet:
    """What the front view's cascade learns from, which has no irises."""
    labelled = view_faces(
        model, 0, faces.mixed(faces.labelled.layout.parts, made, RARE), faces.yaws
    )
    points = {
        name: getattr(labelled, name)[:, :-IRISES] for name in ("shapes", "guessed", "visible")
    }
    mean = to_complex(model.views[0].cascade.mean.astype(float))
    return replace(labelled, **points, mean=mean, layout=model.layout)
