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
from lbf.parameters.cascade import Cascade, Patch, Phase, Stage
from lbf.parameters.checks import require
from lbf.parameters.detector import Detector, NetworkDetector, TreeDetector
from lbf.parameters.migrations import MIGRATIONS, Arrays, Header
from lbf.parameters.network import Layer, Network
from lbf.parameters.parameters import Parameters
from lbf.parameters.view import View

FORMAT = 2
MAX_BYTES = 2**31
_KEY = "lbf"
_STAGE_ARRAYS = [each.name for each in fields(Stage)]
_TREE_ARRAYS = ("nodes", "votes", "thresholds")
_NETWORKS = ("proposer", "verifier")


def read(path: Path) -> Parameters:
    """Open a file of this format or an earlier one, and check all of it."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a model file has at most {MAX_BYTES >> 30} GB")
    path.open("rb").close()  # safetensors reports a lack of permission as a missing file
    try:
        with safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            if (version := header["format"]) > FORMAT:
                raise InputError(
                    f"{path}: the model has format {version}, and this lbf reads up to {FORMAT}:"
                    " upgrade lbf"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        stated = header.pop("checksum")
        require(checksum(header, arrays) == stated, "its checksum does not match")
        for older in range(version, FORMAT):
            header, arrays = MIGRATIONS[older](header, arrays)
        return unpack(header, arrays)
    except (
        SafetensorError,
        ValueError,
        LookupError,
        OverflowError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        if isinstance(error, InputError) and str(path) in str(error):
            raise
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: damaged, or not an lbf model: {cause}") from None


def write(parameters: Parameters, path: str | os.PathLike[str]) -> None:
    header, arrays = pack(parameters)
    text = json.dumps(header | {"checksum": checksum(header, arrays)})
    with replacing(Path(path)) as scratch:
        scratch.write_bytes(serialise(arrays, {_KEY: text}))


def stated_format(path: Path) -> int:
    """The format of a file that `read` accepts."""
    with safe_open(path, "np") as file:
        return int(json.loads(file.metadata()[_KEY])["format"])


def checksum(header: Header, arrays: Arrays) -> str:
    value = zlib.crc32(json.dumps(header, sort_keys=True).encode())
    for name in sorted(arrays):
        value = zlib.crc32(arrays[name].data, value)
    return f"{value:08x}"


def pack(parameters: Parameters) -> tuple[Header, Arrays]:
    """What a file holds, but for the checksum."""
    views, (detector, arrays) = [], _pack_detector(parameters.detector)
    for i, view in enumerate(parameters.views):
        described, own = _pack_view(view)
        views.append(described)
        arrays |= {f"view{i}.{name}": array for name, array in own.items()}
    header = {
        "format": FORMAT,
        "layout": parameters.layout.to_dict(),
        "views": views,
        "detector": detector,
        "home": parameters.home,
        "any_rotation": parameters.any_rotation,
        "training": dict(parameters.training),
        "terms": parameters.terms,
    }
    return header, {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def unpack(header: Header, arrays: Arrays) -> Parameters:
    for array in arrays.values():
        array.flags.writeable = False
    views = [_unpack_view(each, f"view{i}", arrays) for i, each in enumerate(header["views"])]
    return Parameters(
        tuple(views),
        Layout.from_dict(header["layout"]),
        _unpack_detector(header["detector"], arrays) if header["detector"] else None,
        as_box(header["home"]) if header["home"] else None,
        bool(header["any_rotation"]),
        dict(header["training"]),
        str(header["terms"]),
    )


def _pack_view(view: View) -> tuple[dict[str, Any], Arrays]:
    cascade = view.cascade
    stages: dict[str, Stage | None] = {"judge": cascade.judge, "gate": view.gate}
    stages["visibility"] = cascade.visibility
    stages |= {f"stage{i}": stage for i, (_, stage) in enumerate(cascade.stages)}
    arrays = {"mean": cascade.mean, "start": cascade.start}
    for owner, stage in stages.items():
        if stage:
            arrays |= {f"{owner}.{name}": getattr(stage, name) for name in _STAGE_ARRAYS}
    phases = [asdict(phase.patch) | {"stages": len(phase.stages)} for phase in cascade.phases]
    return {"phases": phases, "mirrored": view.mirrored, "handicap": float(view.handicap)}, arrays


def _unpack_view(described: dict[str, Any], prefix: str, arrays: Arrays) -> View:
    def stage(owner: str) -> Stage:
        return Stage(*(arrays[f"{prefix}.{owner}.{name}"] for name in _STAGE_ARRAYS))

    phases, done = [], 0
    for phase in map(dict, described["phases"]):
        stages = tuple(stage(f"stage{done + i}") for i in range(phase.pop("stages")))
        phases.append(Phase(Patch(**phase), stages))
        done += len(stages)
    judge, visibility, gate = (
        stage(owner) if f"{prefix}.{owner}.nodes" in arrays else None
        for owner in ("judge", "visibility", "gate")
    )
    mean, start = arrays[f"{prefix}.mean"], arrays[f"{prefix}.start"]
    cascade = Cascade(mean, start, tuple(phases), judge, visibility)
    return View(cascade, gate, bool(described["mirrored"]), float(described["handicap"]))


def _pack_detector(detector: Detector | None) -> tuple[dict[str, Any] | None, Arrays]:
    if detector is None:
        return None, {}
    if isinstance(detector, TreeDetector):
        arrays = {f"detector.{name}": getattr(detector, name) for name in _TREE_ARRAYS}
        return {"kind": "trees", "min_size": detector.min_size, "scale": detector.scale}, arrays
    described: dict[str, Any] = {"kind": "networks", "min_size": detector.min_size}
    arrays = {}
    for name in _NETWORKS:
        network: Network = getattr(detector, name)
        layers = [{"size": layer.size, "stride": layer.stride} for layer in network.layers]
        described[name] = {"scale": network.scale, "layers": layers}
        arrays |= {f"{name}.layer{i}": layer.weights for i, layer in enumerate(network.layers)}
    return described, arrays


def _unpack_detector(described: dict[str, Any], arrays: Arrays) -> Detector:
    if described["kind"] == "trees":
        nodes, votes, thresholds = (arrays[f"detector.{name}"] for name in _TREE_ARRAYS)
        return TreeDetector(nodes, votes, thresholds, described["scale"], described["min_size"])

    def network(name: str) -> Network:
        layers = (
            Layer(layer["size"], layer["stride"], arrays[f"{name}.layer{i}"])
            for i, layer in enumerate(described[name]["layers"])
        )
        return Network(tuple(layers), described[name]["scale"])

    proposer, verifier = map(network, _NETWORKS)
    return NetworkDetector(proposer, verifier, described["min_size"])
