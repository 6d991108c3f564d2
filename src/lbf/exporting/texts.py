"""The files of an export that people read: a header or a module, an example, the terms."""

from pathlib import Path
from typing import Any

import jinja2

from lbf.exporting.platforms import Platform
from lbf.kernels.records import PROGRAM
from lbf.model.model import Model

_TEMPLATES = Path(__file__).with_name("templates")
# Head pose is measured against that mean head, so a face model's data holds numbers made from it.
_MEAN_HEAD_LICENCE = Path(__file__).parents[1] / "geometry" / "layouts" / "ICT-FaceKit-LICENSE.txt"
_NO_TERMS = "This model states no terms. Those of the data that it was trained on may apply."


def c_string(text: str) -> str:
    """A literal of its UTF-8. Octal escapes end by themselves, and leave no trigraph or comment."""
    letters = (chr(byte) for byte in text.encode(errors="replace"))
    plain = (
        c if c.isascii() and (c.isalnum() or c in " _-.") else f"\\{ord(c):03o}" for c in letters
    )
    return f'"{"".join(plain)}"'


def header_for(model: Model, platform: Platform) -> bytes:
    return _render(_TEMPLATES / "c" / "lbf.h.jinja", _facts(model, platform))


def texts_for(model: Model, platform: Platform) -> dict[str, bytes]:
    """The contents of each file, by its name."""
    facts, kind = _facts(model, platform), "wasm" if platform.system == "wasm" else "c"
    paths = [*(_TEMPLATES / kind).glob("[!._]*"), _TEMPLATES / "LICENSE.txt"]
    paths += [_MEAN_HEAD_LICENCE] if facts["has_pose"] else []
    files = {path.name.removesuffix(".jinja"): _render(path, facts) for path in paths}
    return files | {"TERMS.txt": f"{model.terms or _NO_TERMS}\n".encode(errors="replace")}


def _facts(model: Model, platform: Platform) -> dict[str, Any]:
    head = model.binding.program[: PROGRAM.itemsize].view(PROGRAM)[0]
    return {
        "names": model.layout.names,
        "outlines": model.layout.outlines,
        "terms": model.terms,
        "has_irises": bool(head["irises"]),
        "has_pose": bool(head["camera_at"]),
        "triple": platform.triple,
        "system": platform.system,
    }


def _render(path: Path, facts: dict[str, Any]) -> bytes:
    """Users' text reaches a template only through the filters `c_string` and `tojson`."""
    text = path.read_text("utf-8")
    if path.suffix == ".jinja":
        jinja = jinja2.Environment(
            trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
        )
        jinja.filters["c_string"] = c_string
        text = jinja.from_string(text).render(facts)
    return text.encode()
