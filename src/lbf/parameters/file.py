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
from lbf.parameters.part import Part, Transfer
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
    (detector, arrays), transfer = _pack_detector(parameters.detector), parameters.transfer
    views = [_pack_view(view, f"view{i}", arrays) for i, view in enumerate(parameters.views)]
    header: Header = {
        "format": FORMAT,
        "layout": parameters.layout.to_dict(),
        "views": views,
        "detector": detector,
        "home": parameters.home,
        "any_rotation": parameters.any_rotation,
        "training": dict(parameters.training),
        "terms": parameters.terms,
    }
    if transfer:
        arrays["transfer.start_weights"] = transfer.start_weights
        described = _pack_cascade(transfer.cascade, "transfer", arrays)
        header["transfer"] = described | {
            "base": transfer.base.to_dict(),
            "most_score": transfer.most_score,
        }
    return header, {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def unpack(header: Header, arrays: Arrays) -> Parameters:
    for array in arrays.values():
        array.flags.writeable = False
    views = [_unpack_view(each, f"view{i}", arrays) for i, each in enumerate(header["views"])]
    transfer = None
    if described := header.get("transfer"):
        transfer = Transfer(
            Layout.from_dict(described["base"]),
            arrays["transfer.start_weights"],
            _unpack_cascade(described, "transfer", arrays),
            float(described["most_score"]),
        )
    return Parameters(
        tuple(views),
        Layout.from_dict(header["layout"]),
        _unpack_detector(header["detector"], arrays) if header["detector"] else None,
        as_box(header["home"]) if header["home"] else None,
        bool(header["any_rotation"]),
        dict(header["training"]),
        str(header["terms"]),
        transfer,
    )


# Each `_pack_` function adds to `arrays` under a `prefix`, and returns its share of the header.


def _pack_stage(stage: Stage | None, prefix: str, arrays: Arrays) -> None:
    for name in _STAGE_ARRAYS if stage else ():
        arrays[f"{prefix}.{name}"] = getattr(stage, name)


def _unpack_stage(prefix: str, arrays: Arrays) -> Stage:
    return Stage(*(arrays[f"{prefix}.{name}"] for name in _STAGE_ARRAYS))


def _optional_stage(prefix: str, arrays: Arrays) -> Stage | None:
    return _unpack_stage(prefix, arrays) if f"{prefix}.nodes" in arrays else None


def _pack_cascade(cascade: Cascade, prefix: str, arrays: Arrays) -> Header:
    arrays[f"{prefix}.mean"], arrays[f"{prefix}.start"] = cascade.mean, cascade.start
    _pack_stage(cascade.judge, f"{prefix}.judge", arrays)
    _pack_stage(cascade.visibility, f"{prefix}.visibility", arrays)
    for i, (_, stage) in enumerate(cascade.stages):
        _pack_stage(stage, f"{prefix}.stage{i}", arrays)
    return {
        "phases": [asdict(each.patch) | {"stages": len(each.stages)} for each in cascade.phases]
    }


def _unpack_cascade(described: Header, prefix: str, arrays: Arrays) -> Cascade:
    phases, done = [], 0
    for phase in map(dict, described["phases"]):
        numbers = range(done, done + phase.pop("stages"))
        stages = tuple(_unpack_stage(f"{prefix}.stage{i}", arrays) for i in numbers)
        phases.append(Phase(Patch(**phase), stages))
        done += len(stages)
    last = (_optional_stage(f"{prefix}.{name}", arrays) for name in ("judge", "visibility"))
    return Cascade(arrays[f"{prefix}.mean"], arrays[f"{prefix}.start"], tuple(phases), *last)


def _pack_part(part: Part, prefix: str, arrays: Arrays) -> Header:
    arrays[f"{prefix}.start_weights"] = part.start_weights
    arrays[f"{prefix}.targets"] = part.targets
    own = {"mirrored": part.mirrored, "least_visible": float(part.least_visible)}
    return _pack_cascade(part.cascade, prefix, arrays) | own


def _unpack_part(described: Header, prefix: str, arrays: Arrays) -> Part:
    return Part(
        _unpack_cascade(described, prefix, arrays),
        arrays[f"{prefix}.start_weights"],
        arrays[f"{prefix}.targets"],
        bool(described["mirrored"]),
        float(described["least_visible"]),
    )


def _pack_view(view: View, prefix: str, arrays: Arrays) -> Header:
    _pack_stage(view.gate, f"{prefix}.gate", arrays)
    described = _pack_cascade(view.cascade, prefix, arrays)
    described |= {"mirrored": view.mirrored, "handicap": float(view.handicap)}
    parts = [_pack_part(part, f"{prefix}.part{i}", arrays) for i, part in enumerate(view.parts)]
    return described | {"parts": parts} if parts else described


def _unpack_view(described: Header, prefix: str, arrays: Arrays) -> View:
    parts = enumerate(described.get("parts", ()))
    return View(
        _unpack_cascade(described, prefix, arrays),
        _optional_stage(f"{prefix}.gate", arrays),
        bool(described["mirrored"]),
        float(described["handicap"]),
        tuple(_unpack_part(part, f"{prefix}.part{i}", arrays) for i, part in parts),
    )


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
