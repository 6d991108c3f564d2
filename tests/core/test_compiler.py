"""The runtime's way from IR to machine code."""

import subprocess
import sys

import numpy as np
import pytest

from lbf.compiler import targets
from lbf.compiler.building import BUILDER, Builder
from lbf.compiler.loading import native
from lbf.kernels.store import Store

USE = """
import sys, lbf
model, photo = lbf.load(), lbf.read_image(sys.argv[1])
(face,) = model.find(photo)
lbf.Tracker(model).update(photo), model.align(photo, face.box), model.crop(photo, face)
lbf.head_pose(face), lbf.openness(face), lbf.draw(photo, [face], model.layout)
print("numba" in sys.modules, face.points.tobytes().hex())
"""


@pytest.mark.parametrize("cpu", ["", "generic"])
def test_any_cpu_gives_the_same_bits_without_numba(photo_path, face, cpu, monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", cpu)
    done = subprocess.run([sys.executable, "-c", USE, photo_path], capture_output=True, text=True)
    assert done.stdout.split() == ["False", face.points.tobytes().hex()], done.stderr


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin"])
def test_a_wheels_ir_serves_other_platforms(triple):
    code = targets.specialise(BUILDER.prepared(), targets.Target(triple, jit=True))
    assert b"lbf_python_find" in code and b"lbf_open" not in code


def test_a_change_under_a_running_process_is_refused(tmp_path):
    names = ["0" * 20]
    builder = Builder(Store(lambda: names[-1], roots=(tmp_path,)))
    with pytest.raises(RuntimeError, match="changed on disk"):
        builder._kept(["code"], lambda: names.append("1" * 20) or b"of either build")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [(), (1,), (np.zeros(1), 2)])
def test_an_entry_point_checks_its_arguments(arguments):
    with pytest.raises(TypeError):
        native.address_of(*arguments)


def test_a_call_lets_go_of_its_arrays():
    pixels, record = np.zeros((2, 2), np.uint8), np.zeros(1024, np.uint8)
    before = sys.getrefcount(pixels)
    assert native.describe_image(native.address_of(record), pixels, 0, 0, 1, 1)
    with pytest.raises(TypeError):
        native.describe_image(native.address_of(record), pixels, "0", 0, 1, 1)
    assert sys.getrefcount(pixels) == before
