"""Laying a model out in one block of memory, as `kernels.records.ProgramRecord` says."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from lbf.geometry.gauges import gauges_of
from lbf.geometry.head_pose import CAMERA, has_head_pose
from lbf.geometry.similarity import mirror_shapes, projector, to_complex
from lbf.kernels.constants import RANK_BLOCK
from lbf.kernels.nodes import interleave
from lbf.kernels.records import (
    CASCADE,
    FACING,
    MOVES,
    PART,
    PROGRAM,
    STAGE,
    VERDICT,
    VISIBILITY,
    channel_bytes,
    whole_lines,
)
from lbf.native.detectors import place_network, place_trees
from lbf.native.memory import Block, pad
from lbf.parameters.cascade import Cascade, Patch, Stage
from lbf.parameters.detector import NetworkDetector, TreeDetector
from lbf.parameters.parameters import Parameters
from lbf.parameters.part import IRISES, Part, Transfer
from lbf.parameters.view import COARSE_PHASES, View

_PREFETCHING_PHASES = 2  # their patches are small, so they leave the memory bus free


def regression_arrays(stage: Stage) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A stage's weights, scales and basis, padded as `regress` reads them."""
    weights = pad(stage.weights.ravel(), 1, RANK_BLOCK)
    return weights, pad(stage.scales, RANK_BLOCK), pad(stage.basis)


def facings_of(views: Sequence[View]) -> list[tuple[View, bool]]:
    """Each facing's view, and whether it is that one's mirror image."""
    return [(view, flip) for view in views for flip in (False, True)[: 1 + view.mirrored]]


def facing_shapes(views: Sequence[View], mirror: Sequence[int], name: str) -> np.ndarray:
    """(F, L) complex: each facing's "mean" or "start"."""
    facings = facings_of(views)
    own = np.array([to_complex(getattr(view.cascade, name).astype(float)) for view, _ in facings])
    return np.where([[flip] for _, flip in facings], mirror_shapes(own, mirror), own)


def program_of_views(views: Sequence[View], mirror: Sequence[int]) -> np.ndarray:
    """A program that can only fit. `mirror` (L,) is the landmarks' mirror map."""
    return _Builder(views, mirror).block.join()


def program_of(parameters: Parameters, wide: bool = False) -> np.ndarray:
    """The program of a whole model, without its signature and checksum.

    wide: whether it is for a CPU with 32 vector registers of 512 bits. It runs on any other too.
    """
    views, detector, transfer = parameters.views, parameters.detector, parameters.transfer
    layout, first = parameters.fitted_layout, views[0].cascade
    builder = _Builder(views, layout.mirror or range(len(layout)))
    block, head, mirror = builder.block, builder.head, builder.mirror

    irises = []
    for record, (view, flip) in zip(builder.facings, facings_of(views), strict=True):
        uses = [use for part in view.parts for use in _uses(part, flip, mirror)]
        records = np.array([builder.place_part(use) for use in uses], PART)
        record["parts"], record["parts_at"] = len(uses), block.place(records)
        if transfer:
            first_view = view is views[0]
            both = (
                _use_of(transfer, flip and first_view, refined) for refined in (first_view, False)
            )
            record["transfer_at"] = block.place(np.array([*map(builder.place_part, both)], PART))
            record["transfer_score"] = transfer.most_score
        irises.append(_iris_weights(uses, len(layout)))
    mean = to_complex(first.mean.astype(float))
    own = transfer.start_weights @ mean if transfer else mean
    if all(len(weights) == IRISES for weights in irises):
        head["irises"], own = IRISES, np.append(own, np.array(irises[0]) @ mean)
    head["reported"], head["reported_mean_at"] = len(parameters.layout), block.place(own)
    gauges = gauges_of(parameters.layout, len(own))
    head["gauges"], head["gauges_at"] = len(gauges), block.place(gauges)
    head["camera_at"] = block.place(CAMERA) if has_head_pose(parameters.layout) else 0

    head["any_rotation"], head["two_hands"] = parameters.any_rotation, views[0].mirrored
    head["has_home"], home = bool(parameters.home), parameters.home or (0, 0, 1, 1)
    head["home_left"], head["home_top"], head["home_right"], head["home_bottom"] = home
    # Searching beside the box would take a short cascade many times as long as its fit.
    head["retries"] = bool(detector) and len(first.phases) > COARSE_PHASES
    head["patch_pixel"] = 1 / first.phases[-1].patch.scale if first.phases else 1
    head["min_size"] = detector.min_size if detector else 0
    if isinstance(detector, TreeDetector):
        head["trees_at"], head["detector_bytes"] = place_trees(block, detector)
    elif isinstance(detector, NetworkDetector):
        head["proposer_at"], to_scan = place_network(block, detector.proposer, True, wide)
        head["verifier_at"], to_look = place_network(block, detector.verifier, False, wide)
        head["detector_bytes"] = max(to_scan, to_look)
    head["size"] = block.size
    return block.join(on_huge_pages=True)


class _Use(NamedTuple):
    """A part or a transfer, for one facing."""

    cascade: Cascade
    flip: bool
    start_weights: np.ndarray
    targets: np.ndarray
    least_visible: float


def _uses(part: Part, flip: bool, mirror: np.ndarray) -> list[_Use]:
    ways = {False: (part.start_weights, part.targets), True: part.reflected(mirror)}
    flips = (flip, not flip)[: 1 + part.mirrored]
    return [_Use(part.cascade, each, *ways[each], part.least_visible) for each in flips]


def _use_of(transfer: Transfer, flip: bool, refined: bool) -> _Use:
    weights = transfer.start_weights
    cascade = transfer.cascade if refined else transfer.cascade.first_phases(0)
    return _Use(cascade, flip, weights, weights.argmax(axis=1).astype(np.int32), 0)


def _iris_weights(uses: list[_Use], landmarks: int) -> list[np.ndarray]:
    """The start weights of those irises that `uses` give, in their order."""
    rows = {t: row for use in uses for t, row in zip(use.targets, use.start_weights, strict=True)}
    return [rows[target] for target in sorted(rows) if target >= landmarks]


class _Step(NamedTuple):
    """A stage as it runs. Only a phase's first stage samples a patch."""

    patch: Patch | None
    stage: Stage
    gives: int


def _steps(cascade: Cascade) -> list[_Step]:
    steps = [
        _Step(None if i else phase.patch, stage, MOVES)
        for phase in cascade.phases
        for i, stage in enumerate(phase.stages)
    ]
    last = (cascade.judge, VERDICT), (cascade.visibility, VISIBILITY)
    return steps + [_Step(None, stage, gives) for stage, gives in last if stage]


class _Builder:
    """Starts a program with the cascades of `views`. Each stage's arrays are placed only once."""

    def __init__(self, views: Sequence[View], mirror: Sequence[int]) -> None:
        self.block, self.mirror = Block(), np.array(mirror, np.int32)
        self.head: Any = np.zeros((), PROGRAM)
        self.facings: Any = np.zeros(len(facings_of(views)), FACING)
        self._placed: dict[Stage, dict[str, int]] = {}
        self.block.place(self.head)
        self.head["landmarks"], self.head["facings"] = len(mirror), len(self.facings)
        self.head["facings_at"] = self.block.place(self.facings)

        means, starts = (facing_shapes(views, mirror, name) for name in ("mean", "start"))
        for f, (view, flip) in enumerate(facings_of(views)):
            record, whole, centred = self.facings[f], view.cascade, means[f] - means[f].mean()
            record["mean_at"], record["start_at"] = map(self.block.place, (means[f], starts[f]))
            record["unit_at"] = self.block.place(centred / np.linalg.norm(centred))
            record["handicap"] = view.handicap
            record["whole_at"] = self._place_cascade(whole, flip, self.mirror)
            if view.gate:
                record["rough_at"] = self._place_cascade(view.coarse(), flip, self.mirror)
            middle = len(whole.phases) // 2
            record["early_at"] = self._place_cascade(whole, flip, self.mirror, slice(middle))
            record["late_at"] = self._place_cascade(whole, flip, self.mirror, slice(middle, None))

    def place_part(self, use: _Use) -> np.ndarray:
        """Place its arrays, and return its record."""
        record, own = np.zeros((), PART), np.arange(len(use.targets), dtype=np.int32)
        record["cascade_at"] = self._place_cascade(use.cascade, use.flip, own)
        record["start_weights_at"] = self.block.place(pad(use.start_weights.T))
        record["targets_at"] = self.block.place(use.targets)
        record["least_visible"], record["has_judge"] = use.least_visible, bool(use.cascade.judge)
        return record

    def _place_cascade(
        self, cascade: Cascade, flip: bool, mirror: np.ndarray, phases: slice = slice(None)
    ) -> int:
        """Place some of its `phases`. The judges come with the last, and only with that."""
        place, record = self.block.place, np.zeros((), CASCADE)
        lengths = [len(phase.stages) for phase in cascade.phases]
        end = None if phases.stop is None else sum(lengths[: phases.stop])
        steps = _steps(cascade)[sum(lengths[: phases.start or 0]) : end]
        stages = np.zeros(len(steps), STAGE)
        for stage, step in zip(stages, steps, strict=True):
            patch = asdict(step.patch) if step.patch else {}
            for name, value in (self._place_stage(step.stage) | patch).items():
                stage[name] = value
            stage["gives"] = step.gives
            self._need("channel_bytes", channel_bytes(stage["width"], stage["height"]))
        posing = projector(to_complex(cascade.mean.astype(float))).astype(np.float32)
        patches = [phase.patch for phase in cascade.phases]
        record["landmarks"], record["mirror_at"] = len(mirror), place(mirror)
        record["hand"], record["mirrored"] = 1 - 2 * flip, flip and (np.diff(mirror) > 0).all()
        record["stages"], record["stages_at"] = len(steps), place(stages)
        record["start_at"], record["projector_at"] = place(cascade.start), place(pad(posing))
        record["finest_rows"] = max((each.scale * each.taps for each in patches), default=0)
        record["prefetching_stages"] = sum(lengths[:-1][phases][:_PREFETCHING_PHASES])
        self._need("most_points", len(mirror))
        return place(record)

    def _place_stage(self, stage: Stage) -> dict[str, int]:
        """The fields of its record."""
        if stage not in self._placed:
            (weights, scales, basis), bias = regression_arrays(stage), pad(stage.bias)
            arrays = {"landmarks": pad(stage.landmarks), "nodes": interleave(stage.nodes)}
            arrays |= {"weights": weights, "scales": scales, "basis": basis, "bias": bias}
            fields = {f"{name}_at": self.block.place(array) for name, array in arrays.items()}
            fields |= {"trees": len(stage.nodes), "tests": stage.tests}
            self._placed[stage] = fields | {"rank": stage.scales.size, "outputs": bias.size}
            self._need("leaf_bytes", whole_lines(len(stage.nodes)))
        return self._placed[stage]

    def _need(self, field: str, size: int) -> None:
        self.head[field] = max(self.head[field], size)
