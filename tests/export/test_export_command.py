"""`lbf export` and `lbf.export`: what is written, and what is left alone."""

import ast
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from exported import need
from helpers import SAVED
from hypothesis import given
from hypothesis import strategies as st

import lbf
from lbf.exporting.texts import c_string
from lbf.kernels.records import PROGRAM
from lbf.native.program import program_of

OWN = SAVED / "format1.lbf"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_only_an_earlier_export_is_replaced_and_only_when_asked(lbf_):
    need("ziglang")
    command = "export", OWN, "--output", "new földer", "--target"
    assert "README.md" in lbf_(*command, "wasm")
    Path("new földer/notes.txt").write_text("mine")
    Path("new földer/index.html").write_text("mine too")
    before = contents("new földer")
    assert "--overwrite" in lbf_(*command, "wasm", status=1)
    assert "index.html exists" in lbf_(*command, "wasm", "--overwrite", status=1)
    assert contents("new földer") == before
    lbf_(*command, "linux-arm64", "--overwrite")
    after = contents("new földer")
    assert "liblbf.a" in after and "lbf.wasm" not in after
    assert (after["notes.txt"], after["index.html"]) == (b"mine", b"mine too")


@pytest.mark.parametrize("name", ["README.md", "lbf.wasm", "lbf-export.json"])
def test_a_users_file_is_never_replaced(lbf_, name):
    need("ziglang")
    Path(name).write_text("mine")
    assert f"{name} exists" in lbf_("export", OWN, "-t", "wasm", "-o", ".", "--overwrite", status=1)
    assert contents(".") == {name: b"mine"}


def test_an_unknown_target_and_a_missing_extra_are_named(lbf_, monkeypatch):
    assert "linux-aarch64" in lbf_("export", OWN, "-t", "amiga", "-o", "out", status=1)
    monkeypatch.setitem(sys.modules, "ziglang", None)
    assert '".[export]"' in lbf_("export", OWN, "-t", "wasm", "-o", "out", status=1)
    assert contents(".") == {}


def test_an_export_has_its_own_models_weights_and_terms_and_no_others(folder_of, models):
    own, other = (contents(folder_of(name, "wasm")) for name in ("own", "face68"))
    assert own["lbf.wasm"] == other["lbf.wasm"]
    after_seal = PROGRAM.fields["landmarks"][1]
    weights = np.frombuffer(own["model.bin"], np.uint8)[after_seal:]
    np.testing.assert_array_equal(weights, program_of(models["own"])[after_seal:])
    assert own["TERMS.txt"].decode() == models["own"].terms + "\n"
    assert b"research only" in other["TERMS.txt"] and "ICT-FaceKit-LICENSE.txt" in other
    assert own["LICENSE.txt"].decode() == (Path(__file__).parents[2] / "LICENSE").read_text()


def test_the_function_takes_a_path_and_stays_a_function(tmp_path):
    need("ziglang")
    files = lbf.export(OWN, "wasm", tmp_path)
    assert tmp_path / "lbf.wasm" in files and all(file.is_file() for file in files)
    assert lbf.export is import_module("lbf.exporting.export").export


@given(st.text())
def test_any_name_becomes_a_plain_c_literal(name):
    literal = c_string(name)
    assert ast.literal_eval(f"b{literal}") == name.encode() and not set(literal) & set("?*/\n")
