"""The signature and the checksum that an exported program carries.

They tell a damaged file, or one of another build, from a sound one. They do not stop a forgery.
"""

from numpy import int64, uint8

from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, recast, records
from lbf.kernels.records import PROGRAM
from lbf.kernels.sources import runtime_digest

SIGNATURE = int.from_bytes(b"lbf" + bytes.fromhex(runtime_digest()[:8]), "little")
_KIND = 0xFFFFFF  # the bits of a signature that say "lbf"
_FIRST_WORD = PROGRAM.fields["checksum"][1] // 8 + 1  # type: ignore[index]
_MIXER = 0x1E3779B97F4A7C15  # odd, so that no change of one word can leave the sum as it was


@part
def checksum_of(code: Pointer[uint8], size: int) -> int:
    words, summed = recast(code, int64), size
    for i in range(_FIRST_WORD, size // 8):
        summed = (summed ^ words[i]) * _MIXER
        summed ^= summed >> 32 & 0xFFFFFFFF
    return summed


@inline
def seal_program(code: Pointer[uint8]) -> None:
    head = records(code, PROGRAM)[0]
    head.signature, head.checksum = SIGNATURE, checksum_of(code, head.size)


@inline
def is_of_another_build(signature: int) -> bool:
    return signature != SIGNATURE and signature & _KIND == SIGNATURE & _KIND
