"""Draw the docs' pictures. The plot takes its figures from the tables of docs/benchmarks.md."""

import argparse
import re
import runpy
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from harness import MODELS, PHOTO, ROOT
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from PIL import Image

import lbf

IMAGES = ROOT / "docs" / "images"
OURS, THEIRS, BRIGHT = "#008a4c", "dimgrey", "#00e07a"


def opening() -> None:
    """For the README: the example photo, the same tilted and dim, and the tutorial's leaves."""
    model, photo, side = lbf.load(), Image.open(PHOTO), 400
    smooth = Image.Resampling.BICUBIC
    upright = np.asarray(photo.resize((side, side), smooth, (120, 8, 330, 218)))
    tilted = photo.rotate(-50, smooth, center=(225, 122))
    tilted = np.asarray(tilted.resize((side, side), smooth, (140, 37, 310, 207))) // 3
    panels = [
        (each, model.find(each, any_rotation=True), model.layout) for each in (upright, tilted)
    ]
    figure = Figure((9.2, 3), layout="constrained")
    figure.get_layout_engine().set(w_pad=0, h_pad=0, wspace=0.03)
    for axes, (image, shapes, layout) in zip(
        figure.subplots(1, 3), [*panels, _leaves(side)], strict=True
    ):
        axes.imshow(image)
        axes.set(xlim=(0, side - 1), ylim=(side - 1, 0))
        axes.set_axis_off()
        for shape in shapes:
            _outline(axes, shape.points, layout)
            dots = {"s": 5} if layout.outlines else {"s": 30, "edgecolors": "#003d20"}
            axes.scatter(
                *shape.points.T, c="white", linewidths=0.9 * (not layout.outlines), zorder=3, **dots
            )
    figure.savefig(IMAGES / "opening.jpg", dpi=120, pil_kwargs={"quality": 85, "optimize": True})


def _leaves(side: int) -> tuple[np.ndarray, list[lbf.Shape], lbf.Layout]:
    """A new picture of leaves, fitted from their boxes by a model trained on 40 others."""
    leaves, rng = runpy.run_path(str(ROOT / "examples" / "leaves.py")), np.random.default_rng(0)
    model = lbf.train(lbf.Sample(*leaves["specimen"](rng)) for _ in range(40))
    places = ((0.46, 0.28 + 0.29j), (0.4, 0.76 + 0.36j), (0.4, 0.46 + 0.73j))  # size, middle
    true = [leaves["leaf"](rng, side * size, side * middle) for size, middle in places]
    image = np.asarray(leaves["picture"](rng, true, side, side))
    boxes = [(z.real.min(), z.imag.min(), z.real.max(), z.imag.max()) for z in true]
    return image, [model.align(image, box) for box in boxes], model.layout


def _outline(axes: Axes, points: np.ndarray, layout: lbf.Layout) -> None:
    for line in layout.outlines:
        axes.plot(*points[list(line)].T, color=BRIGHT, linewidth=1.3)


def _part_way(model: lbf.Model) -> Iterator[tuple[int, lbf.Model]]:
    """The model cut after a few numbers of stages. Only this function uses lbf's internals."""
    view = model.views[0]
    ends = np.cumsum([len(phase.stages) for phase in view.cascade.phases])
    for done in (0, 1, 3, ends[0], ends[-1]):
        phases = tuple(
            replace(phase, stages=phase.stages[: done - start])
            for phase, start in zip(view.cascade.phases, (0, *ends), strict=False)
            if done > start
        )
        cascade = replace(view.cascade, phases=phases, judge=None, visibility=None)
        yield done, lbf.Model((replace(view, cascade=cascade, gate=None, parts=()),), model.layout)


def stages() -> None:
    model, photo = lbf.load(), lbf.read_image(PHOTO)
    figure, cuts = Figure((10, 2.3), layout="constrained"), list(_part_way(model))
    for axes, (done, cut) in zip(figure.subplots(1, len(cuts)), cuts, strict=True):
        axes.imshow(photo)
        _outline(axes, cut.align(photo, (180, 50, 300, 170)).points, model.layout)
        axes.set(xlim=(145, 315), ylim=(205, 35), xticks=[], yticks=[])
        axes.set_title(f"After stage {done}" if done else "Start", fontsize=11)
    figure.savefig(IMAGES / "stages.png", dpi=90)


def _columns(first: str, *wanted: str) -> dict[str, list[float]]:
    """The numbers in the `wanted` columns, by row, of the docs' table that starts with `first`.

    A cell's number is its first one after any slash. A row without one gets NaN.
    """
    text = (ROOT / "docs" / "benchmarks.md").read_text()
    lines = re.search(rf"^\| {first} \|.*\n(\|.*\n)+", text, re.MULTILINE)[0].splitlines()
    heads, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    columns = [[head.startswith(start) for head in heads].index(True) for start in wanted]

    def number(cell: str) -> float:
        return float((cell.split("/")[-1].replace(",", "") or "nan").split()[0])

    return {row[0]: [number(row[i]) for i in columns] for row in rows}


def _label(axes: Axes, places: dict[str, tuple[float, float]]) -> None:
    """Name each point, on the first side where the name is inside the axes and covers nothing."""
    taken = [line.get_window_extent().padded(1) for line in axes.lines]
    taken += [legend.get_window_extent()] if (legend := axes.get_legend()) else []
    sides = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))
    for name, place in places.items():
        for gap, (x, y) in product((7, 11, 20, 30), sides):
            anchor = {"ha": ("center", "left", "right")[x], "va": ("center", "bottom", "top")[y]}
            label = axes.annotate(
                name, place, (gap * x, gap * y), textcoords="offset points", **anchor
            )
            box = label.get_window_extent()
            if all(
                axes.bbox.contains(*corner) for corner in box.corners()
            ) and not box.count_overlaps(taken):
                taken.append(box.padded(8, 3))
                if gap > 11:  # too far to tell whose name it is
                    line = {"arrowstyle": "-", "color": "grey", "shrinkB": 4}
                    axes.annotate(
                        "", place, label.xyann, textcoords="offset points", arrowprops=line
                    )
                break
            label.remove()
        else:
            raise SystemExit(f"the plot has no room for the label {name}")


def error_against_speed() -> None:
    timed = _columns("Model", "Grey", "Error")
    opencv = 1e6 / timed.pop("OpenCV FacemarkLBF")[0]
    aligners = {name: (1e6 / micros, error) for name, (micros, error) in timed.items()}
    wider = _columns("WIDER test", "ms", "Found", "False")
    finders = {
        f"{name.removesuffix(' alone, upsampled once')} ({false:.0f})": (1e3 / millis, found)
        for name, (millis, found, false) in wider.items()
    }
    figure = Figure((11, 5), layout="constrained")
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.06})
    left.axvline(opencv, color="grey", linestyle="-.", linewidth=1, label="OpenCV (speed only)")
    levels = _columns("Method", "Error")
    for name, style in (("dlib, retrained", "--"), ("LBF, as published", ":")):
        label = f"{name} (error only)"
        left.axhline(levels[name][0], color="grey", linestyle=style, linewidth=1, label=label)
    left.legend(loc="upper right", bbox_to_anchor=(1, 0.8), frameon=False, labelcolor=THEIRS)
    left.set(title="Landmarks from 300-W's boxes", xlabel="Faces a second, on one core")
    left.set(ylabel="Error (%)", ylim=(4.5, 12))
    right.set(title="Finding WIDER's faces (false ones in brackets)", ylabel="Faces found, of 437")
    right.set(xlabel="Photos a second, on one core", ylim=(100, 450))
    for axes, places in ((left, aligners), (right, finders)):
        for name, place in places.items():
            ours = name.startswith(MODELS)
            axes.plot(*place, "o", color=OURS if ours else THEIRS)
        axes.set_xscale("log")
        axes.margins(x=0.25)
        axes.xaxis.set(
            major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter()
        )
        axes.spines[["top", "right"]].set_visible(False)
    figure.draw_without_rendering()  # settles the layout, which the labels must then not move
    figure.set_layout_engine("none")
    _label(left, aligners)
    _label(right, finders)
    figure.savefig(IMAGES / "error-speed.png")


if __name__ == "__main__":
    pictures = {"opening": opening, "stages": stages, "plot": error_against_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", choices=pictures, help="by default, all")
    chosen = parser.parse_args().picture
    for draw in [pictures[chosen]] if chosen else pictures.values():
        draw()
