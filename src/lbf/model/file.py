"""The model file: safetensors, with JSON in its metadata. docs/models.md has the layout."""

import json
import os
import zlib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from lbf.errors import InputError
from lbf.formats.atomic import replacing
from lbf.geometry.boxes import as_box
from lbf.geometry.layout import Layout
from lbf.model.cascade import Cascade, Patch, Phase, Stage, require
from lbf.model.detector import Detector
from lbf.model.model import Model

FORMAT = 1
BUNDLED = ("face68", "face68-fast")
MAX_BYTES = 2**31
_KEY = "lbf"
_STAGE_ARRAYS = [each.name for each in fields(Stage)]
_DETECTOR_ARRAYS = ("nodes", "votes", "floors")
Arrays = dict[str, np.ndarray]


def locate(model: str | os.PathLike[str]) -> Path:
    """The file of a bundled model's name, or else the path itself."""
    return (
        Path(__file__).parents[1] / "bundled" / f"{model}.lbf" if model in BUNDLED else Path(model)
    )


def is_model(name: str) -> bool:
    """Whether a name stands for a model, be it a damaged one, rather than for other data."""
    if name in BUNDLED or name.endswith(".lbf"):
        return True
    if not Path(name).is_file():
        return False
    with Path(name).open("rb") as file:
        return file.read(23)[8:] == b'{"__metadata__"'


def load(model: str | os.PathLike[str] = "face68") -> Model:
    """Open "face68", "face68-fast" or a model file."""
    loaded = read(locate(model))
    if loaded.cascade.judge is None:
        raise InputError(f"{model}: this is a checkpoint of unfinished training, not a model")
    return loaded


def read(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"{path}: no such model file (bundled models: {', '.join(BUNDLED)})")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a model file has at most {MAX_BYTES >> 30} GB")
    path.open("rb").close()  # safetensors reports a lack of permission as a missing file
    try:
        with safe_open(path, "np") as file:
            facts = json.loads((file.metadata() or {})[_KEY])
            if (version := facts["format"]) != FORMAT:
                raise InputError(
                    f"{path}: the model has format {version}, and this lbf reads up to {FORMAT}:"
                    " upgrade lbf"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        stated = facts.pop("checksum")
        require(checksum(facts, arrays) == stated, "its checksum does not match")
        model = unpack(facts, arrays)
    except (SafetensorError, ValueError, LookupError, TypeError, RecursionError) as error:
        if isinstance(error, InputError) and str(path) in str(error):
            raise
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: damaged, or not an lbf model: {cause}") from None
    vars(model)["fingerprint"] = stated
    return model


def save(model: Model, path: str | os.PathLike[str]) -> None:
    facts, arrays = pack(model)
    text = json.dumps(facts | {"checksum": checksum(facts, arrays)})
    with replacing(Path(path)) as scratch:
        scratch.write_bytes(serialise(arrays, {_KEY: text}))


def checksum(facts: dict[str, Any], arrays: Arrays) -> str:
    value = zlib.crc32(json.dumps(facts, sort_keys=True).encode())
    for name in sorted(arrays):
        value = zlib.crc32(arrays[name].data, value)
    return f"{value:08x}"


def pack(model: Model) -> tuple[dict[str, Any], Arrays]:
    cascade, detector = model.cascade, model.detector
    stages = {f"stage{i}": stage for i, (_, stage) in enumerate(cascade.stages)}
    judges = {"judge": cascade.judge, "gate": detector and detector.gate}
    stages |= {name: stage for name, stage in judges.items() if stage}
    arrays = {"mean": cascade.mean, "start": cascade.start}
    for owner, stage in stages.items():
        arrays |= {f"{owner}.{name}": getattr(stage, name) for name in _STAGE_ARRAYS}
    if detector:
        arrays |= {f"detector.{name}": getattr(detector, name) for name in _DETECTOR_ARRAYS}
    facts = {
        "format": FORMAT,
        "layout": asdict(model.layout),
        "phases": [asdict(each.patch) | {"stages": len(each.stages)} for each in cascade.phases],
        "detector": detector and {"scale": detector.scale, "min_size": detector.min_size},
        "home": model.home,
        "any_rotation": model.any_rotation,
        "training": dict(model.training),
        "terms": model.terms,
    }
    return facts, {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def unpack(facts: dict[str, Any], arrays: Arrays) -> Model:
    for array in arrays.values():
        array.flags.writeable = False

    def stage(owner: str) -> Stage:
        return Stage(*(arrays[f"{owner}.{name}"] for name in _STAGE_ARRAYS))

    phases, done = [], 0
    for phase in map(dict, facts["phases"]):
        stages = tuple(stage(f"stage{done + i}") for i in range(phase.pop("stages")))
        phases.append(Phase(Patch(**phase), stages))
        done += len(stages)
    judge = stage("judge") if "judge.nodes" in arrays else None
    detector = None
    if sizes := facts["detector"]:
        nodes, votes, floors = (arrays[f"detector.{name}"] for name in _DETECTOR_ARRAYS)
        detector = Detector(nodes, votes, floors, sizes["scale"], sizes["min_size"], stage("gate"))
    return Model(
        Cascade(arrays["mean"], arrays["start"], tuple(phases), judge),
        _layout(facts["layout"]),
        detector,
        as_box(facts["home"]) if facts["home"] else None,
        bool(facts["any_rotation"]),
        dict(facts["training"]),
        str(facts["terms"]),
    )


def _layout(facts: dict[str, Any]) -> Layout:
    names = tuple(map(str, facts["names"]))

    def group(points: list[int]) -> tuple[int, ...]:
        known = all(type(point) is int and 0 <= point < len(names) for point in points)
        require(points and known, "the layout refers to a landmark that does not exist")
        return tuple(points)

    mirror = group(facts["mirror"]) if facts["mirror"] else None
    require(not mirror or len(mirror) == len(names), "the mirror map does not fit the shape")
    eyes = (group(facts["eyes"][0]), group(facts["eyes"][1])) if facts["eyes"] else None
    return Layout(names, mirror, eyes, tuple(map(group, facts["outlines"])))
