"""Laying a cascade out in one block of memory, as `kernels.records.ProgramRecord` says."""

from typing import NamedTuple

import numpy as np

from lbf.geometry.similarity import projector, to_complex
from lbf.kernels.cascade import scratch_bytes
from lbf.kernels.channels import channel_bytes
from lbf.kernels.records import CACHE_LINE, PROGRAM, STAGE
from lbf.kernels.trees import RANK_BLOCK, interleave
from lbf.parameters.cascade import Cascade, Patch, Stage
from lbf.runtime.memory import aligned_bytes, pad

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


def build_program(cascade: Cascade) -> Program:
    # Only a phase's first stage samples a patch.
    steps: list[tuple[Patch | None, Stage]] = [
        (None if i else phase.patch, stage)
        for phase in cascade.phases
        for i, stage in enumerate(phase.stages)
    ]
    steps += [(None, cascade.judge)] if cascade.judge else []
    patches = [phase.patch for phase in cascade.phases]
    channels = max((channel_bytes(each.width, each.height) for each in patches), default=0)
    leaves = max((_whole_lines(len(stage.nodes)) for _, stage in steps), default=0)
    posing = projector(to_complex(cascade.mean.astype(float))).astype(np.float32)

    block, header, records = _Block(), np.zeros(1, PROGRAM), np.zeros(len(steps), STAGE)
    block.place(header)
    header["landmarks"], header["stages"] = len(cascade.mean), len(steps)
    header["stages_at"] = block.place(records)
    header["start_at"] = block.place(cascade.start)
    header["projector_at"] = block.place(pad(posing))
    header["channel_bytes"], header["leaf_bytes"] = channels, leaves
    header["finest_rows"] = max((each.scale * each.taps for each in patches), default=0)
    prefetching = cascade.phases[:-1][:_PREFETCHING_PHASES]
    header["prefetching_stages"] = sum(len(phase.stages) for phase in prefetching)

    for record, (patch, stage) in zip(records, steps, strict=True):
        if patch:
            record["width"], record["height"] = patch.width, patch.height
            record["scale"], record["taps"] = patch.scale, patch.taps
        (weights, scales, basis), bias = regression_arrays(stage), pad(stage.bias)
        record["is_judge"] = stage is cascade.judge
        record["trees"], record["tests"] = len(stage.nodes), stage.tests
        record["rank"], record["outputs"] = stage.scales.size, bias.size
        record["landmarks_at"] = block.place(pad(stage.landmarks))
        record["nodes_at"] = block.place(interleave(stage.nodes))
        record["weights_at"] = block.place(weights)
        record["scales_at"] = block.place(scales)
        record["basis_at"] = block.place(basis)
        record["bias_at"] = block.place(bias)
    return Program(block.join(), scratch_bytes(len(cascade.mean), channels, leaves))


def _whole_lines(size: int) -> int:
    return size + -size % CACHE_LINE
