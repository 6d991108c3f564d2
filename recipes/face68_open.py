"""Makes face68-open: python recipes/face68_open.py FOLDER [--photos DIR... --terms TEXT]

It reads the data folder's `open/`, and any more folders of portraits, and nothing else. It writes
face68-open.lbf, which belongs in src/lbf/bundled/. Each step leaves a file in the folder, and is
done again only if that file is gone or older than what it was made from.
"""

import argparse
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import expressions
from face68 import measured
from mean_3d import HEAD, mean_3d
from sources import DATA
from synthesis.dataset import Faces, is_as_taken, make_pictures, read_pictures
from synthesis.head import Head
from synthesis.portraits import label, read_portraits

import lbf
from lbf import PhasePlan
from lbf.formats.listing import list_images
from lbf.geometry.known_layouts import known_layout
from lbf.training.parts.faces import Faces as PartFaces

OPEN = DATA / "open"
TERMS = Path(__file__).with_name("face68_open_terms.txt").read_text("utf-8").strip()
# In the last step the photos themselves weigh more than pictures, since their eyelids are real.
PHOTO_WEIGHT, MADE_FACES = 4, 6000


class Plan(NamedTuple):
    """How many pictures and collages are made, and the settings of the three trainings."""

    pictures: int
    collages: int
    detector: dict[str, Any]
    cascades: dict[str, Any]
    parts: dict[str, Any]


# A phase: scale, margin, stages, trees, tests, rank, radius. They are close to those of face68.
COARSE = (
    PhasePlan(28, 0.35, 7, 208, 4, 16, (0.5, 0.25)),
    PhasePlan(54, 0.22, 7, 272, 4, 32, (0.26, 0.13), shake=0.1, distortion=0.7),
)
PLAN = Plan(
    pictures=13_000,
    collages=1000,
    # Only its networks are used, so all else is the smallest that can be.
    detector={
        "preset": "quick",
        "phases": (PhasePlan(24, 0.2, 1, 16, 2, 4, (0.4, 0.4)),),
        "samples": 1000,
        "judge_samples": 1000,
        "visibility_trees": 16,
        "network_windows": 5_000_000,
    },
    cascades={
        "preset": "accurate",
        "phases": (
            *COARSE,
            PhasePlan(84, 0.12, 5, 336, 4, 32, (0.15, 0.09), shake=0.1, distortion=0.3),
            PhasePlan(120, 0.09, 4, 336, 4, 64, (0.11, 0.05), shake=0.1, distortion=0.2),
        ),
        "side_phases": (
            *COARSE,
            PhasePlan(84, 0.12, 6, 336, 4, 48, (0.15, 0.07), shake=0.1, distortion=0.3),
        ),
        "samples": 200_000,
        "memory": 3.6,
        "judge_samples": 40_000,
        "visibility_trees": 208,
        "sharpness": 2,
        # The pictures are varied already, so they gain little from splicing.
        "splice": 0.3,
        "morph": 0.3,
        "clutter": 0.15,
        "hard_light": 0.1,
        "known_covers": 1,
        "dim": 0.02,
    },
    parts={"preset": "accurate", "samples": 170_000},
)


def open_layout() -> lbf.Layout:
    """The face layout, with a 3-D mean that is known to come from ICT's head."""
    return replace(known_layout("face68"), mean_3d=tuple(map(tuple, mean_3d(HEAD).tolist())))


def step(output: Path, inputs: Sequence[Path], make: Callable[[Path], object]) -> Path:
    """`output`, which `make` writes unless it is newer than all `inputs`."""
    if not is_newer(output, inputs):
        logging.info("Making %s.", output)
        make(output)
    return output


def is_newer(path: Path, others: Sequence[Path]) -> bool:
    return path.exists() and all(path.stat().st_mtime >= each.stat().st_mtime for each in others)


def make(folder: Path, photos: Mapping[Path, Path], terms: str, plan: Plan = PLAN) -> Path:
    """Run the steps that are due, and return the model's file. `photos` map to their folders."""
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    backgrounds = list(list_images(OPEN / "backgrounds"))
    listing, names = folder / "photos.txt", "\n".join(map(ascii, map(str, photos)))
    if not listing.exists() or listing.read_text() != names:
        listing.write_text(names)
    labels = step(folder / "labels.npz", [listing, *photos], lambda path: label(photos, path))

    def draw(path: Path) -> None:
        portraits, head = read_portraits(photos, labels), Head.load(HEAD)
        make_pictures(portraits, backgrounds, head, plan.pictures, plan.collages, path)

    pictures = step(folder / "pictures" / "labels.npz", [labels], draw)

    @cache
    def faces() -> Faces:
        return read_pictures(pictures, backgrounds, open_layout())

    def train(**settings: Any) -> lbf.Model:
        data = faces()
        return lbf.train(data.training, validation=data.validation, extras=data.extras, **settings)

    detector = step(folder / "detector.lbf", [pictures], lambda p: train(**plan.detector).save(p))

    def train_cascades(path: Path) -> None:
        # With the stages kept here, a new detector costs only new judges.
        stages = folder / "cascades.checkpoint"
        if not is_newer(stages, [pictures]):
            stages.unlink(missing_ok=True)
        train(detector=lbf.load(detector), checkpoint=stages, **plan.cascades).save(path)

    cascades = step(folder / "cascades.lbf", [detector], train_cascades)

    def add_parts(path: Path) -> None:
        data, model = faces(), lbf.load(cascades)
        expressive = PartFaces.load(
            lbf.Dataset(data.training),
            data.irises,
            lambda face: PHOTO_WEIGHT if is_as_taken(face) else 1,
            MADE_FACES,
            seed=0,
            threads=None,
        )
        stages = [phase.stages for phase in plan.cascades["phases"]]
        expressions.finish(model, expressive, stages=stages, **plan.parts).save(path)

    whole = step(folder / "parts.lbf", [cascades], add_parts)
    model = measured(lbf.load(whole), faces().validation)
    replace(model, terms=terms).save(folder / "face68-open.lbf")
    return folder / "face68-open.lbf"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--photos", type=Path, nargs="+", default=[], metavar="DIR")
    parser.add_argument("--terms", help="the sources and terms of those photos, for the model")
    given = parser.parse_args()
    if bool(given.photos) != bool(given.terms):
        parser.error("--photos and --terms go together, so that the model states all of its data")
    folders = [*sorted((OPEN / "faces").iterdir()), *given.photos]
    photos = {path.resolve(): folder for folder in folders for path in list_images(folder)}
    for folder in folders:
        if not folder.is_dir() or folder not in photos.values():
            parser.error(f"{folder}: this is not a folder with photos of its own")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    make(given.folder, photos, f"{TERMS}\n- Added photos: {given.terms}" if given.terms else TERMS)


if __name__ == "__main__":
    main()
