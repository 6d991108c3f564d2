"""The time of every public call of inference, on a small photo and on a large one."""

import io
import time
from collections.abc import Callable

import command
import numpy as np
from command import Options
from harness import PHOTO, table
from PIL import Image

import lbf

SIDES = 512, 4096  # pixels; the face is a fifth of that
_LEAST_SECONDS = 0.1  # that each call is repeated for


def _milliseconds(call: Callable[[], object]) -> str:
    times = []
    while len(times) < 3 or sum(times) < _LEAST_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return f"{1e3 * np.median(times):.3g}"


def _calls(model: lbf.Model, side: int) -> dict[str, Callable[[], object]]:
    picture, file = Image.open(PHOTO).resize((side, side), Image.LANCZOS), io.BytesIO()
    picture.save(file, "JPEG", quality=90)
    colour, grey, jpeg = np.asarray(picture), np.asarray(picture.convert("L")), file.getvalue()
    floats, (face,) = colour / np.float32(255), model.find(colour, limit=1)
    box, tracker = face.box, lbf.Tracker(model)
    forms = {"grey": grey, "colour": colour, "float32": floats, "PIL": picture}
    return {
        "`read_image`, JPEG": lambda: lbf.read_image(jpeg),
        "The same, grey": lambda: lbf.read_image(jpeg, grey=True),
        **{f"`align`, {name}": lambda i=i: model.align(i, box) for name, i in forms.items()},
        **{f"`find`, {name}": lambda i=i: model.find(i) for name, i in forms.items()},
        "`find`, `limit=1`": lambda: model.find(colour, limit=1),
        "`find`, `any_rotation`": lambda: model.find(colour, any_rotation=True),
        "`Tracker()`": lambda: lbf.Tracker(model),
        "`Tracker.update`, a still picture": lambda: tracker.update(colour),
        "`crop`": lambda: model.crop(colour, face),
        "`draw`": lambda: lbf.draw(colour, [face], model.layout),
        "`head_pose`": lambda: lbf.head_pose(face),
        "`openness`": lambda: lbf.openness(face),
        "`features`": lambda: model.features(colour, face, 0),
    }


def calls(options: Options) -> None:
    """The first model's public calls, each repeated on one picture, which is then in the caches."""
    sized = [_calls(options.first_model, side) for side in SIDES]
    table(
        ["Call, ms", *(f"{side:,} x {side:,}" for side in SIDES)],
        ([name, *(_milliseconds(each[name]) for each in sized)] for name in sized[0]),
    )


if __name__ == "__main__":
    command.main(__doc__, [calls])
