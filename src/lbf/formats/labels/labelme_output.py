"""Writing a folder that LabelMe opens: each image with a JSON file of its own name beside it."""

import json
import logging
from pathlib import Path
from typing import Any

from lbf.errors import InputError
from lbf.formats.atomic import adding
from lbf.formats.dataset import Sample
from lbf.formats.images import image_size
from lbf.formats.labels.output import (
    Output,
    can_label_in_place,
    fit_name,
    free_name,
    rounded,
)
from lbf.formats.labels.viewable import is_viewable, viewable_copy
from lbf.formats.parsing.paths import ImageIndex
from lbf.formats.visibility import COVERED, MISSING, to_flags

_VERSION = "5.0.0"  # of LabelMe's files. Its releases before 6 warn of another first number.


def write(output: Output) -> None:
    """A prediction, which is a sample with a score, gives way to labels that are already there."""
    kept = 0
    with adding(output.path) as scratch:
        folder = _Folder(output.path.resolve(), scratch)
        for image, samples in output.photos:
            name = folder.place(image)
            labels = name.with_suffix(".json")
            if not (folder.root / labels).exists():
                if samples:
                    document = _document(output, samples, name.name, image_size(image))
                    (scratch / labels).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / labels).write_text(json.dumps(document, indent=2), "ascii")
            elif all("score" in sample.extra for sample in samples):
                kept += 1
            else:
                raise InputError(
                    f"{output.path / labels} exists, and labels are not overwritten;"
                    " choose another folder"
                )
    if kept:
        message = "%s already has labels for %d of the images. Those are left as they are."
        logging.getLogger("lbf").warning(message, output.path, kept)


class _Folder:
    """The output folder `root`, and the `scratch` folder whose files will move into it."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self._scratch = root, scratch
        self._index = ImageIndex()
        self._stems: set[str] = set()  # that this run has used

    def place(self, image: Path) -> Path:
        """The image's name within the folder. One that is not in it yet is copied."""
        name = self._own_name(image) or self._copy(image)
        self._stems.add(_stem(name))
        return name

    def _own_name(self, image: Path) -> Path | None:
        if not can_label_in_place(image, self.root):
            return None
        name = image.relative_to(self.root)
        is_usable = is_viewable(image) and fit_name(image.name) == image.name
        is_free = _stem(name) not in self._stems
        return name if image.with_suffix(".json").exists() or (is_usable and is_free) else None

    def _copy(self, image: Path) -> Path:
        content, suffix = viewable_copy(image)

        def fitted(name: Path) -> Path:
            return Path(fit_name(name.stem) + suffix)

        def is_taken(name: Path) -> bool:
            there = self.root / fitted(name)
            if _stem(fitted(name)) in self._stems:
                return True
            if there.is_file() and there.read_bytes() == content:  # from an earlier run
                return False
            namesakes = self._index.matches(there.with_suffix(""))
            return bool(namesakes) or there.with_suffix(".json").exists()

        name = fitted(free_name(image, is_taken))
        if not (self.root / name).exists():
            (self._scratch / name).write_bytes(content)
        return name


def _stem(name: Path) -> str:
    return str(name.with_suffix("")).casefold()


def _document(
    output: Output, samples: list[Sample], image: str, size: tuple[int, int]
) -> dict[str, Any]:
    shapes = []
    for number, sample in enumerate(samples, 1):
        # A lone object needs no group, so a point that the user adds to it needs none either.
        group = number if samples[1:] or sample.box else None
        if sample.box:
            corners = rounded([*sample.box[:2]]), rounded([*sample.box[2:]])
            shapes.append(_shape(output.label_of(sample), "rectangle", corners, group, {}))
        flags = to_flags(sample.points, sample.visible).tolist()
        for name, point, flag in zip(
            output.layout.names, rounded(sample.points), flags, strict=True
        ):
            if flag != MISSING:
                shapes.append(_shape(name, "point", [point], group, {"occluded": flag == COVERED}))
        output.losses["values of 'class'"] += "class" in sample.extra and not sample.box
    return {
        "version": _VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": image,
        "imageData": None,
        "imageHeight": size[1],
        "imageWidth": size[0],
        "landmarks": output.layout.names,  # LabelMe keeps the keys that it does not know
    }


def _shape(
    label: str, kind: str, points: object, group: int | None, flags: dict[str, bool]
) -> dict[str, Any]:
    return {"label": label, "points": points, "group_id": group, "shape_type": kind, "flags": flags}
