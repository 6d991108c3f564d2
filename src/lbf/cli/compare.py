"""`lbf compare`"""

from pathlib import Path
from typing import Annotated

import typer

from lbf.cli import console, figures
from lbf.cli.figures import AsJson, MmPerPixel, ScaleUnit
from lbf.cli.options import Classes, Images, SkipBad, YUp, read_all

_MOST_NAMED = 3  # of the objects that just one set has; --json lists them all


def compare(
    first: Annotated[Path, typer.Argument(help="An annotation file or folder: the reference.")],
    second: Annotated[Path, typer.Argument(help="Other labels for the same images.")],
    as_json: AsJson = False,
    mm_per_pixel: MmPerPixel = None,
    scale_unit: ScaleUnit = None,
    y_up: YUp = None,
    images: Images = None,
    classes: Classes = None,
    skip_bad: SkipBad = False,
) -> None:
    """Measure how far two sets of labels differ, as for two raters."""
    from lbf.evaluation import comparison

    sets = (read_all([path], y_up, images, classes, skip_bad) for path in (first, second))
    result = comparison.compare(*sets, mm_per_pixel=mm_per_pixel, scale_unit=scale_unit)
    only_first = [sample.origin for sample in result.only_first]
    only_second = [sample.origin for sample in result.only_second]
    if as_json:
        lone = {
            "only_first": only_first,
            "only_second": only_second,
            "lone_points": result.lone_points,
        }
        figures.print_json(
            figures.distances(result) | lone | {"landmarks": figures.landmarks(result)}
        )
        return
    print(f"Both have {console.counted(len(result.samples), 'object')}.")
    for path, origins in (first, only_first), (second, only_second):
        if origins:
            named = "; ".join(origins[:_MOST_NAMED]) + "; ..." * (len(origins) > _MOST_NAMED)
            print(console.printable(f"Only {path} has {len(origins):,} more: {named}"))
    if result.lone_points:
        print(
            f"Left out: {console.counted(result.lone_points, 'point')} that just one of them has."
        )
    figures.print_summary(result, "distance")
    figures.print_landmarks(result)
    print(
        f"Percentages are of the {result.normalisation}. A bias is the second set's place minus"
        " the first's, with x to the right and y down."
    )
