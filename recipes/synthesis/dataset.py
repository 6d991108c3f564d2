"""Making the pictures and the backgrounds, keeping them in a folder, and reading them back."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import lbf
from lbf.cores import parallel_map
from lbf.formats.atomic import replacing
from lbf.formats.boxes import BoxedImage
from lbf.geometry.boxes import bounds
from synthesis import clutter
from synthesis.head import Head, HeadFitter
from synthesis.pictures import SIDE, as_taken, draw_picture
from synthesis.portraits import Portrait
from synthesis.sitter import Sitter

_MEAN_OF = 400  # meshes, which pin their mean down to a fraction of a millimetre
_CUTOUTS = 300
_COLLAGE_SIDE = 448  # pixels
_COLLAGED = 0.4  # the share of pictures with a collage behind them; the others have a photo
_HELD = 0.02  # the share of sitters that are kept for validation
_PORTRAIT_SCENES = 200  # photos whose ears, hair and collars serve as background


class Faces(NamedTuple):
    """irises: (N, 2, 2), of the training faces. NaN for one that is unseen."""

    training: list[lbf.Sample]
    validation: list[lbf.Sample]
    irises: np.ndarray
    extras: lbf.Extras


def make_pictures(
    portraits: Sequence[Portrait],
    backgrounds: Sequence[Path],
    head: Head,
    count: int,
    collages: int,
    output: Path,
) -> None:
    """Write each portrait as it is, about `count` new pictures, and `collages` without faces.

    Their labels go into the .npz file `output`, and the images beside it.
    """
    folder = output.parent
    some = portraits[:: len(portraits) // _MEAN_OF + 1]
    fitter, rng = HeadFitter(head, [each.mesh for each in some]), np.random.default_rng(0)
    photos = [Image.fromarray(lbf.read_image(path, grey=True)) for path in backgrounds]

    def sitter_of(portrait: Portrait, rng: np.random.Generator) -> Sitter:
        return Sitter.of(portrait.photo, portrait.matte, portrait.mesh, fitter, rng)

    cutouts = [sitter_of(each, rng).faceless() for each in some[:_CUTOUTS]]
    cluttered = [clutter.collage(photos, cutouts, _COLLAGE_SIDE, rng) for _ in range(collages)]
    for number, collage in enumerate(cluttered):
        collage.save(folder / f"collage{number}.jpg", quality=int(rng.integers(60, 95)))

    # A folder's share grows as the root of its size, so that a small one is not drowned.
    sizes = Counter(portrait.folder for portrait in portraits)
    shares = np.array([sizes[portrait.folder] ** -0.5 for portrait in portraits])

    def draw(number: int) -> list[tuple[np.ndarray, ...]]:
        """Save the pictures of one portrait, and return their labels."""
        own = np.random.default_rng([1, number])
        sitter = sitter_of(portraits[number], own)
        pictures = [as_taken(sitter, fitter)]
        for _ in range(int(count * shares[number] / shares.sum() + own.random())):
            among = cluttered if own.random() < _COLLAGED else photos
            background = np.asarray(clutter.piece_of(among, (SIDE, SIDE), own), np.float32) / 255
            pictures.append(draw_picture(sitter, fitter, background, own))
        for version, picture in enumerate(pictures):
            quality = int(own.integers(70, 96)) if version else 95
            Image.fromarray(picture.image).save(folder / f"{number}-{version}.jpg", quality=quality)
        return [(each.points, each.irises, each.visible) for each in pictures]

    drawn = parallel_map(draw, range(len(portraits)), None)
    points, irises, visible = zip(*(each for own in drawn for each in own), strict=True)
    names = [(n, version) for n, own in enumerate(drawn) for version in range(len(own))]
    with replacing(output) as scratch:
        np.savez(
            scratch, names=names, points=points, irises=irises, visible=visible, collages=collages
        )


def read_pictures(path: Path, backgrounds: Sequence[Path], layout: lbf.Layout) -> Faces:
    """What `make_pictures` wrote. All pictures of a sitter are on one side of the split."""
    labels, folder = dict(np.load(path)), path.parent
    sitters, versions = labels["names"].T
    samples = [
        lbf.Sample(folder / f"{sitter}-{version}.jpg", points, layout=layout, visible=visible)
        for (sitter, version), points, visible in zip(
            labels["names"], labels["points"], labels["visible"].astype(float), strict=True
        )
    ]
    held = sitters % round(1 / _HELD) == 0
    training, validation = np.flatnonzero(~held), np.flatnonzero(held)
    taken = np.flatnonzero(~held & (versions == 0))
    scenes = [
        BoxedImage(samples[i].source, np.empty((0, 4)), bounds(samples[i].points)[None])
        for i in taken[:: len(taken) // _PORTRAIT_SCENES + 1]
    ]
    collages = [folder / f"collage{n}.jpg" for n in range(labels["collages"])]
    return Faces(
        [samples[i] for i in training],
        [samples[i] for i in validation],
        labels["irises"][training],
        lbf.Extras((), scenes, [*backgrounds, *collages]),
    )


def is_as_taken(face: lbf.Sample) -> bool:
    """Whether a face of `read_pictures` is a photo itself, and not a new picture."""
    return face.source.stem.endswith("-0")
