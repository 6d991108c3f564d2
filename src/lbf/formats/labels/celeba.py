"""CelebA's lists: the number of images, the points' titles, and a line for each image.

The cells are set apart by spaces, and the image, which comes first, has no title.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from lbf.formats.labels.csv_columns import find_columns, has_points
from lbf.formats.parsing.entries import Entry, Reading
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import numbers, read_lines
from lbf.geometry.layout import Layout

# Without the count, a file with tabs or other separators in its first lines is an ordinary table.
_START = re.compile(r"\d+\s*\n\s*([^,;|\n]+)\n|([^,;|\t\n]+)\n\s*[^,;|\t\n]+$", re.M)
# The aligned and the original photos have the same names, so only the list's name tells them apart.
_IMAGE_FOLDERS = {
    "list_landmarks_align_celeba": "img_align_celeba",
    "list_landmarks_celeba": "img_celeba",
}


def is_start(head: str) -> bool:
    match = _START.match(head)
    return bool(match and has_points((match[1] or match[2]).split()))


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    lines = read_lines(path)
    # The count is not checked: those who cut the list short leave it as it was.
    titles = next(line for _, line in lines if not line.isdecimal()).split()
    if 0 in find_columns(titles).others:  # a title for the image
        del titles[0]
    columns = find_columns(titles)
    layout, folder = Layout(columns.names), _image_folder(path)
    for place, line in lines:
        with reading.entry(place):
            name, *cells = line.rsplit(maxsplit=len(titles))
            if len(cells) < len(titles) or re.search(r"\s[-\d.,]+$", name):
                count = len(line.split()) - 1
                raise ValueError(f"{count} values after the image, but {len(titles)} titles")
            points = numbers([cells[index] for index in columns.points], place).reshape(-1, 2)
            yield Entry(written_path(name), place, points, layout=layout, folder=folder)


def _image_folder(path: Path) -> Path | None:
    if not (name := _IMAGE_FOLDERS.get(path.stem)):
        return None
    above = path.resolve().parent.parent
    places = path.parent / name, above / "Img" / name, above / name
    return next(filter(Path.is_dir, places), None)
