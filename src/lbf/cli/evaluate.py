"""`lbf eval`."""

from pathlib import Path

from lbf.cli import figures
from lbf.cli.figures import AsJson, Find, Landmarks, MmPerPixel, Report, ScaleUnit
from lbf.cli.options import (
    Classes,
    Datasets,
    Images,
    ModelArgument,
    Overwrite,
    SkipBad,
    YUp,
    read_all,
)


def evaluate(
    model: ModelArgument,
    datasets: Datasets,
    as_json: AsJson = False,
    landmarks: Landmarks = False,
    report: Report = None,
    find: Find = False,
    mm_per_pixel: MmPerPixel = None,
    scale_unit: ScaleUnit = None,
    y_up: YUp = None,
    images: Images = None,
    classes: Classes = None,
    skip_bad: SkipBad = False,
    overwrite: Overwrite = False,
) -> None:
    """Measure a model's error on labelled data."""
    from lbf.evaluation import metrics
    from lbf.model.loading import load

    with figures.claiming_report(report, [Path(model), *datasets], overwrite):
        loaded = load(model)
        data = {str(path): read_all([path], y_up, images, classes, skip_bad) for path in datasets}
        results = {
            name: metrics.evaluate(
                loaded, each, find=find, mm_per_pixel=mm_per_pixel, scale_unit=scale_unit
            )
            for name, each in data.items()
        }
        whole = metrics.combine(list(results.values()))
        rows = results | ({"all data sets": whole} if len(results) > 1 else {})
        if as_json:
            parts = {name: figures.figures(result) for name, result in results.items()}
            figures.print_json({**figures.figures(whole), "datasets": parts})
        else:
            figures.print_table(rows, whole)
            figures.print_summary(whole)
            if landmarks:
                figures.print_landmarks(whole)
        figures.warn_of_bounds(results)
        if report:
            figures.write_report(rows, report, model)
