"""Laying cascades out in one block of memory, as `kernels.records.ProgramRecord` says."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from lbf.geometry.similarity import projector, to_complex
from lbf.kernels.cascade import scratch_bytes
from lbf.kernels.channels import channel_bytes
from lbf.kernels.records import CACHE_LINE, FACING, MOVES, PROGRAM, STAGE, VERDICT, VISIBILITY
from lbf.kernels.trees import RANK_BLOCK, interleave
from lbf.native.memory import aligned_bytes, pad
from lbf.parameters.cascade import Cascade, Patch, Stage
from lbf.parameters.view import View

_PREFETCHING_PHASES = 2  # their patches are small, so they leave the memory bus free


class Program(NamedTuple):
    code: np.ndarray
    scratch_bytes: int


class _Block:
    """Arrays that are gathered to lie one after another, each from the start of a cache line."""

    def __init__(self) -> None:
        self._arrays: list[tuple[int, np.ndarray]] = []
        self._size = 0

    def place(self, array: np.ndarray) -> int:
        """Where the array will be. It can be changed until `join`."""
        start = self._size
        self._arrays.append((start, array))
        self._size += _whole_lines(array.nbytes)
        return start

    def join(self) -> np.ndarray:
        block = aligned_bytes(self._size)
        for start, array in self._arrays:
            block[start : start + array.nbytes] = array.ravel().view(np.uint8)
        return block


def regression_arrays(stage: Stage) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A stage's weights, scales and basis, padded as `regress` reads them."""
    weights = pad(stage.weights.ravel(), 1, RANK_BLOCK)
    return weights, pad(stage.scales, RANK_BLOCK), pad(stage.basis)


def build_program(views: Sequence[View], mirror: Sequence[int]) -> Program:
    """`mirror` (L,) is the landmarks' mirror map."""
    block, header = _Block(), np.zeros(1, PROGRAM)
    block.place(header)
    facings = []
    for view in views:
        facings.append(_place_cascade(block, view.cascade))
        if view.mirrored:
            facings.append(facings[-1].copy())
            facings[-1]["hand"] = -1
            facings[-1]["mirrored"] = list(mirror) == sorted(mirror)
    steps = [step for view in views for step in _steps(view.cascade)]
    patches = [step.patch for step in steps if step.patch]
    channels = max((channel_bytes(each.width, each.height) for each in patches), default=0)
    leaves = max((_whole_lines(len(step.stage.nodes)) for step in steps), default=0)
    header["landmarks"] = len(mirror)
    header["facings_at"] = block.place(np.concatenate(facings))
    header["mirror_at"] = block.place(np.array(mirror, np.int32))
    header["channel_bytes"], header["leaf_bytes"] = channels, leaves
    return Program(block.join(), scratch_bytes(len(mirror), channels, leaves))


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


def _place_cascade(block: _Block, cascade: Cascade) -> np.ndarray:
    """Place a cascade's arrays, and return its facing record."""
    steps, facing = _steps(cascade), np.zeros(1, FACING)
    records = np.zeros(len(steps), STAGE)
    posing = projector(to_complex(cascade.mean.astype(float))).astype(np.float32)
    facing["hand"], facing["stages"] = 1, len(steps)
    facing["stages_at"] = block.place(records)
    facing["start_at"] = block.place(cascade.start)
    facing["projector_at"] = block.place(pad(posing))
    patches = [phase.patch for phase in cascade.phases]
    facing["finest_rows"] = max((each.scale * each.taps for each in patches), default=0)
    prefetching = cascade.phases[:-1][:_PREFETCHING_PHASES]
    facing["prefetching_stages"] = sum(len(phase.stages) for phase in prefetching)

    for record, (patch, stage, gives) in zip(records, steps, strict=True):
        for name, value in asdict(patch).items() if patch else ():
            record[name] = value
        (weights, scales, basis), bias = regression_arrays(stage), pad(stage.bias)
        record["gives"] = gives
        record["trees"], record["tests"] = len(stage.nodes), stage.tests
        record["rank"], record["outputs"] = stage.scales.size, bias.size
        record["landmarks_at"] = block.place(pad(stage.landmarks))
        record["nodes_at"] = block.place(interleave(stage.nodes))
        record["weights_at"] = block.place(weights)
        record["scales_at"] = block.place(scales)
        record["basis_at"] = block.place(basis)
        record["bias_at"] = block.place(bias)
    return facing


def _whole_lines(size: int) -> int:
    return size + -size % CACHE_LINE
