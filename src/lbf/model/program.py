"""Laying a cascade out in one block of memory, for `kernels.cascade`."""

import numpy as np

from lbf.geometry.similarity import projector, to_complex
from lbf.kernels import cascade as words
from lbf.kernels.channels import room
from lbf.kernels.trees import ROW_BLOCK, interleave
from lbf.model.cascade import Cascade, Patch, Stage, pad

_LINE = 64  # bytes in a cache line


def aligned_zeros(size: int, clear: bool = True) -> np.ndarray:
    """Bytes that start on a cache line."""
    block = (np.zeros if clear else np.empty)(size + _LINE, np.uint8)
    return block[-block.ctypes.data % _LINE :][:size]


def regression_arrays(stage: Stage) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A stage's rows, scales and basis, padded as `regress` reads them."""
    return pad(stage.rows.ravel(), 1, ROW_BLOCK), pad(stage.scales, ROW_BLOCK), pad(stage.basis)


def build_program(cascade: Cascade) -> np.ndarray:
    steps: list[tuple[Patch | None, Stage]] = [
        (None if i else phase.patch, stage)
        for phase in cascade.phases
        for i, stage in enumerate(phase.stages)
    ]
    steps += [(None, cascade.judge)] if cascade.judge else []
    table = np.zeros(words.HEADER + len(steps) * words.STAGE_SIZE, np.int64)
    pieces = [(0, table)]

    def place(array: np.ndarray) -> int:
        start, last = pieces[-1]
        start += last.nbytes + -last.nbytes % _LINE
        pieces.append((start, array))
        return start

    count = len(cascade.mean)
    posing = projector(to_complex(cascade.mean.astype(float))).reshape(4, -1).astype(np.float32)
    table[words.POINTS], table[words.STAGES] = count, len(steps)
    table[words.OPENING] = sum(len(each.stages) for each in cascade.phases[:-1][:2])
    table[words.START], table[words.PROJECTOR] = place(cascade.start), place(pad(posing))
    for row, (patch, stage) in zip(
        table[words.HEADER :].reshape(-1, words.STAGE_SIZE), steps, strict=True
    ):
        if patch:
            table[words.DETAIL] = max(table[words.DETAIL], patch.scale * patch.taps)
            row[words.WIDTH : words.TAPS + 1] = patch.width, patch.height, patch.scale, patch.taps
            table[words.PATCH_ROOM] = max(table[words.PATCH_ROOM], room(patch.width, patch.height))
        trees, bias = len(stage.nodes), pad(stage.bias)
        table[words.LEAF_ROOM] = max(table[words.LEAF_ROOM], trees + -trees % _LINE)
        row[words.JUDGES] = stage is cascade.judge
        row[words.TREES : words.OUTPUTS + 1] = trees, stage.tests, stage.scales.size, bias.size
        arrays = (pad(stage.landmarks), interleave(stage.nodes), *regression_arrays(stage), bias)
        row[words.LANDMARKS : words.BIAS + 1] = [place(array) for array in arrays]
    program = aligned_zeros(place(table[:0]))
    for start, array in pieces:
        program[start : start + array.nbytes] = array.ravel().view(np.uint8)
    return program
