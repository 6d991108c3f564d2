"""Marking the functions that can be called from outside. `compiler.entries` wraps them.

Their annotations say how arguments arrive, and all return an integer.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, records
from lbf.kernels.records import Int32, dtype_of


class Address(Pointer[np.uint8]):
    """Memory that the caller owns."""


class Buffer(Pointer[np.uint8]):
    """A Python object with the buffer protocol. `array_of` describes it."""


class ArrayRecord:
    """The head of CPython's `Py_buffer`, which its stable ABI fixes."""

    address: int
    owner: int
    size: int  # in bytes
    item_size: int
    read_only: Int32
    dimensions: Int32
    format_address: int
    shape_address: int
    strides_address: int


ARRAY = dtype_of(ArrayRecord)


@inline
def array_of(buffer: Buffer) -> ArrayRecord:
    return records(buffer, ARRAY)[0]


class Entry(NamedTuple):
    """language: "c" or "python". holds_gil: it is so short that handing over would cost more."""

    function: Any
    language: str
    holds_gil: bool = False


def for_c(function: Callable[..., Any]) -> Entry:
    """Its integers are int32_t, and its floats double."""
    return Entry(part(function), "c")


def for_python(function: Callable[..., Any]) -> Entry:
    return Entry(part(function), "python")


def holding_gil(function: Callable[..., Any]) -> Entry:
    return Entry(part(function), "python", holds_gil=True)
