"""Each public call and command, on small and large inputs."""

import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import DATA, LBF, MODELS, dlib_model_path, process, race, table
from harness import test_faces as faces
from PIL import Image

import lbf

PHOTO = Path(__file__).parents[1] / "examples" / "astronaut.jpg"


def inputs() -> dict[str, np.ndarray]:
    photo = Image.open(PHOTO)
    large = np.asarray(photo.resize((6000, 4000), Image.BICUBIC, (0, 0, 512, 341)))
    return {
        "Thumbnail, 96 x 96": np.asarray(photo.resize((96, 96), box=(130, 20, 330, 220))),
        "512 x 512, grey": np.asarray(photo.convert("L")),
        "512 x 512": np.asarray(photo),
        "512 x 512, float32": np.asarray(photo, np.float32) / 255,
        "512 x 512, PIL": photo,
        "Crowd of 200, 3400 x 1800": np.tile(np.asarray(photo)[30:210, 140:310], (10, 20, 1)),
        "24 megapixels": large,
    }


def calls(model: lbf.Model, image: np.ndarray) -> list[str]:
    shapes = model.find(image)
    tracker = lbf.Tracker(model)
    runs = {
        "align": partial(model.align, image, shapes[0].box),
        "find": partial(model.find, image),
        "turned": partial(model.find, image, any_rotation=True),
        "track": lambda: [tracker.update(image) for _ in range(11)],
        "features": partial(model.features, image, shapes[0], -1),
        "crop": partial(model.crop, image, shapes[0]),
        "draw": partial(lbf.draw, image, shapes, model.layout),
    }
    times = race(runs, 3)
    times["track"] /= 11
    return [f"{1e3 * time:.3g}" if time < 1 else f"{1e3 * time:.0f}" for time in times.values()]


def layouts() -> list[list[str]]:
    """A model of 5 of london's points and one of all 189, each from 30 photos."""
    data, rows = lbf.read_dataset(DATA / "london" / "points.csv"), []
    for chosen in ([0, 1, 55, 87, 93], slice(None)):
        model = lbf.train(lbf.Sample(each.source, each.points[chosen]) for each in data[:30])
        images = [(each.image, model.find(each.image)[0].box) for each in data[30:]]
        times = race(
            {
                "align": lambda m=model, i=images: [m.align(*pair) for pair in i],
                "find": lambda m=model, i=images: [m.find(image) for image, _ in i],
            }
        )
        rows.append([len(model.layout), *(f"{1e3 * t / len(images):.2f}" for t in times.values())])
    return rows


def commands(folder: Path) -> list[list[str]]:
    Image.fromarray(inputs()["24 megapixels"]).save(folder / "large.jpg", quality=90)
    (folder / "photos").mkdir()
    for sample in faces():
        (folder / "photos" / sample.source.name).symlink_to(sample.source.resolve())
    train, python = DATA / "300w" / "train.json", [sys.executable, "-c"]
    script = [sys.executable, Path(__file__).with_name("dlib_folder.py"), dlib_model_path()]
    runs = {
        "`import lbf`": [*python, "import lbf"],
        "`lbf.load()`": [*python, "import lbf; lbf.load()"],
        "`lbf --help`": [*LBF, "--help"],
        "`lbf predict`, one photo": [*LBF, "predict", PHOTO],
        "`lbf predict`, 24 megapixels": [*LBF, "predict", folder / "large.jpg"],
        "`lbf predict`, 689 photos": [*LBF, "predict", folder / "photos"],
        "The same with dlib": [*script, folder / "photos"],
        "`lbf predict --draw`, 689 photos": [
            *LBF,
            "predict",
            folder / "photos",
            "--draw",
            folder / "d",
        ],
        "`lbf track`, 4,800 frames": [*LBF, "track", DATA / "video" / "franck.mp4"],
        "`lbf eval --report`, 2,012 faces": [
            *LBF,
            "eval",
            "face68",
            train,
            "--report",
            folder / "r.html",
        ],
        "`lbf info`, 2,012 faces": [
            *LBF,
            "info",
            train,
            "--sheet",
            folder / "s.png",
            "--overwrite",
        ],
        "`lbf convert`, 2,012 faces": [*LBF, "convert", train, folder / "t.xml", "--overwrite"],
    }
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    results = {"`lbf predict`, the first run": process(*LBF, "predict", PHOTO, env=fresh)}
    for name, command in runs.items():
        results[name] = sorted(process(*command) for _ in range(1 if "dlib" in name else 5))
        results[name] = results[name][len(results[name]) // 2]
    return [[name, f"{wall:.2f}", f"{peak / 1e6:.0f}"] for name, (wall, _, peak) in results.items()]


def main() -> None:
    model = lbf.load(MODELS[0])
    table(
        [
            "Milliseconds",
            "`align`",
            "`find`",
            "Any rotation",
            "`Tracker`",
            "`features`",
            "`crop`",
            "`draw`",
        ],
        ([name, *calls(model, image)] for name, image in inputs().items()),
    )
    table(["Landmarks", "`align`, ms", "`find`, ms"], layouts())
    with TemporaryDirectory() as folder:
        table(["Process", "Seconds", "Peak MB"], commands(Path(folder)))
