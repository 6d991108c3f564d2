"""Rewording the runtime's vector code for CPUs whose vectors have 128 bits.

`kernels.simd` is worded for AVX2 and AVX-512. Each rule here finds one of its operations in the
text of the IR, and gives the same result in words of which LLVM makes good code. A rule that no
longer matches costs only speed, so the tests look for the instructions that each should bring.
"""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import binding as llvm

from lbf.compiler.targets import Target

_VALUE = r'%(?:[\w.$-]+|"[^"]*")'
_PAIR_PRODUCTS = re.compile(
    rf"  (?P<wide_x>{_VALUE}) = sext <(?P<lanes>\d+) x i16> (?P<x>{_VALUE}) to .*\n"
    rf"  (?P<wide_y>{_VALUE}) = sext <(?P=lanes) x i16> (?P<y>{_VALUE}) to .*\n"
    rf"  (?P<all>{_VALUE}) = mul <(?P=lanes) x i32> (?P=wide_x), (?P=wide_y)\n"
    rf"  (?P<even>{_VALUE}) = shufflevector \S+ x i32> (?P=all), .* <i32 0, i32 2, .*\n"
    rf"  (?P<odd>{_VALUE}) = shufflevector \S+ x i32> (?P=all), .* <i32 1, i32 3, .*\n"
    rf"  (?P<result>{_VALUE}) = add \S+ x i32> (?P=even), (?P=odd)\n"
)
_BYTES_TO_FLOATS = re.compile(
    rf"  (?P<result>{_VALUE}) = (?P<sign>[su])itofp <(?P<lanes>\d+) x i8> (?P<x>{_VALUE}) to .*\n"
)
# From the head of `kernels.network.has_few_registers` to where it stores its result.
_FEW_REGISTERS = re.compile(
    r"(define .*has_few_registers.*\n(?:[^}].*\n|\n)*?  store i8) \S+(, ptr %retptr)"
)
_LONGEST_NAME = 80  # Numba's have thousands of letters, and labels made of them cannot be parsed


class _Lines:
    """Instructions that take the place of a match. The last gives the match's result."""

    def __init__(self, match: re.Match[str]) -> None:
        self._match = match
        self._lines: list[tuple[str, str]] = []

    def add(self, instruction: str) -> str:
        """Returns the name of its value."""
        name = f"%idiom{self._match.start()}_{len(self._lines)}_"
        self._lines.append((name, instruction))
        return name

    def pick(self, kind: str, first: str, lanes: Iterable[int], second: str = "poison") -> str:
        """Some `lanes` of two vectors of one `kind`."""
        order = [f"i32 {lane}" for lane in lanes]
        mask = f"<{len(order)} x i32> <{', '.join(order)}>"
        return self.add(f"shufflevector {kind} {first}, {kind} {second}, {mask}")

    def __str__(self) -> str:
        lines = [*self._lines[:-1], (self._match["result"], self._lines[-1][1])]
        return "".join(f"  {name} = {instruction}\n" for name, instruction in lines)


Rule = Callable[[_Lines, re.Match[str]], None]


def _pair_products_by_intrinsic(intrinsic: str, lines: _Lines, match: re.Match[str]) -> None:
    """There is an instruction for 8 lanes, but LLVM does not find it in longer vectors."""
    lanes, parts = int(match["lanes"]), []
    for i in range(0, lanes, 8):
        x, y = (lines.pick(f"<{lanes} x i16>", match[side], range(i, i + 8)) for side in "xy")
        parts.append(lines.add(f"call <4 x i32> @{intrinsic}(<8 x i16> {x}, <8 x i16> {y})"))
    while len(parts) > 1:
        each, halves = lanes // 2 // len(parts), zip(parts[::2], parts[1::2], strict=True)
        parts = [lines.pick(f"<{each} x i32>", low, range(2 * each), high) for low, high in halves]


def _pair_products_by_halves(lines: _Lines, match: re.Match[str]) -> None:
    """Arm multiplies, widens and adds at once, if even and odd lanes are parted beforehand."""
    lanes, products = int(match["lanes"]), []
    narrow, wide = (f"<{lanes // 2} x {element}>" for element in ("i16", "i32"))
    for first in 0, 1:
        picked = (lines.pick(f"<{lanes} x i16>", match[s], range(first, lanes, 2)) for s in "xy")
        x, y = (lines.add(f"sext {narrow} {half} to {wide}") for half in picked)
        products.append(lines.add(f"mul {wide} {x}, {y}"))
    lines.add(f"add {wide} {products[0]}, {products[1]}")


def _bytes_to_floats_by_ints(lines: _Lines, match: re.Match[str]) -> None:
    """In one step, WebAssembly would convert lane by lane."""
    lanes, widen = match["lanes"], "sext" if match["sign"] == "s" else "zext"
    ints = lines.add(f"{widen} <{lanes} x i8> {match['x']} to <{lanes} x i32>")
    lines.add(f"sitofp <{lanes} x i32> {ints} to <{lanes} x float>")


def _reword(text: str, pattern: re.Pattern[str], rule: Rule) -> str:
    def replacement(match: re.Match[str]) -> str:
        rule(lines := _Lines(match), match)
        return str(lines)

    return pattern.sub(replacement, text)


def before_optimising(portable: bytes, target: Target) -> bytes:
    """Bitcode with the rules for operations that the optimiser would take apart."""
    is_wasm, is_x86 = target.triple.startswith("wasm"), target.triple.startswith("x86")
    if is_x86 and target.cpu != "x86-64":
        return portable
    module = llvm.parse_bitcode(portable, llvm.create_context())
    for function in module.functions:  # LLVM adds a number to a name that is taken
        function.name = function.name[:_LONGEST_NAME]
    text = _FEW_REGISTERS.sub(r"\1 1\2", str(module))
    if is_wasm or is_x86:
        intrinsic = "llvm.wasm.dot" if is_wasm else "llvm.x86.sse2.pmadd.wd"
        text = _reword(text, _PAIR_PRODUCTS, partial(_pair_products_by_intrinsic, intrinsic))
        text += f"declare <4 x i32> @{intrinsic}(<8 x i16>, <8 x i16>)\n"
    else:
        text = _reword(text, _PAIR_PRODUCTS, _pair_products_by_halves)
    return llvm.parse_assembly(text, llvm.create_context()).as_bitcode()


def after_optimising(module: Any, target: Target) -> Any:
    """A module with the rules that the optimiser would undo."""
    if not target.triple.startswith("wasm"):
        return module
    text = _reword(str(module), _BYTES_TO_FLOATS, _bytes_to_floats_by_ints)
    return llvm.parse_assembly(text, llvm.create_context())
