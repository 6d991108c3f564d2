"""Each public call and command, on small and large inputs."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import command
import numpy as np
import peers
from command import Options
from harness import DATA, LBF, PHOTO, process_table, race, table, test_faces
from PIL import Image

import lbf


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


def time_calls(model: lbf.Model, image: np.ndarray) -> list[str]:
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


def calls(options: Options) -> None:
    """The first model's calls, from a thumbnail to 24 megapixels."""
    heads = ["`align`", "`find`", "Any rotation", "`Tracker`", "`features`", "`crop`", "`draw`"]
    table(
        ["Milliseconds", *heads],
        (
            [name, *time_calls(options.first_model, image)]
            for name, image in options.some(list(inputs().items()))
        ),
    )


def layouts(options: Options) -> None:
    """A model of 5 of London's points and one of all 189, each trained on 30 photos."""
    data, rows = lbf.read_dataset(DATA / "london" / "points.csv"), []
    for chosen in options.some(([0, 1, 55, 87, 93], slice(None))):
        model = lbf.train(lbf.Sample(each.source, each.points[chosen]) for each in data[:30])
        images = [(each.image, model.find(each.image)[0].box) for each in data[30:]]
        times = race(
            {
                "align": lambda m=model, i=images: [m.align(*pair) for pair in i],
                "find": lambda m=model, i=images: [m.find(image) for image, _ in i],
            }
        )
        rows.append([len(model.layout), *(f"{1e3 * t / len(images):.2f}" for t in times.values())])
    table(["Landmarks", "`align`, ms", "`find`, ms"], rows)


def link_photos(folder: Path, faces: lbf.Dataset) -> Path:
    (folder / "photos").mkdir()
    for face in faces:
        (folder / "photos" / face.source.name).symlink_to(face.source.resolve())
    return folder / "photos"


def commands(options: Options) -> None:
    """Whole processes, with the first model."""
    faces, model, train = test_faces(), options.names[0], DATA / "300w" / "train.json"
    python, predict = [sys.executable, "-c"], [*LBF, "predict", "--model", model]
    with TemporaryDirectory() as name:
        folder = Path(name)
        photos, large = link_photos(folder, faces), folder / "large.jpg"
        Image.fromarray(inputs()["24 megapixels"]).save(large, quality=90)
        clip, anew = DATA / "video" / "franck.mp4", "--overwrite"
        report, sheet = (
            ["--overwrite", "--report", folder / "r.html"],
            ["--sheet", folder / "s.png"],
        )
        runs = {
            "`import lbf`": [*python, "import lbf"],
            "`lbf.load()`": [*python, f"import lbf; lbf.load({model!r})"],
            "`lbf --help`": [*LBF, "--help"],
            "`lbf predict`, one photo": [*predict, PHOTO],
            "`lbf predict`, 24 megapixels": [*predict, large],
            "`lbf predict`, 689 photos": [*predict, photos],
            "`lbf predict --draw`, 689 photos": [*predict, photos, "--draw", folder / "d"],
            "`lbf track`, 4,800 frames": [*LBF, "track", clip, "--model", model],
            "`lbf eval --report`, 2,012 faces": [*LBF, "eval", model, train, *report],
            "`lbf info`, 2,012 faces": [*LBF, "info", train, *sheet, anew],
            "`lbf convert`, 2,012 faces": [*LBF, "convert", train, folder / "t.xml", anew],
        }
        process_table(dict(options.some(list(runs.items()))))


def dlib_folder(options: Options) -> None:
    """`lbf predict` on a folder, beside a dlib script that also uses all cores."""
    faces, script = options.some(test_faces()), Path(__file__).with_name("dlib_folder.py")
    with TemporaryDirectory() as folder:
        photos = link_photos(Path(folder), faces)
        runs = {
            f"{name}, {len(faces)} photos": [*LBF, "predict", photos, "--model", name]
            for name in options.names
        }
        runs["The same with dlib"] = [sys.executable, script, peers.dlib_file(), photos]
        process_table(runs, rounds=1)


SECTIONS, SLOW = (calls, commands), (layouts, dlib_folder)

if __name__ == "__main__":
    command.main(__doc__, SECTIONS, SLOW)
