"""Draw the docs' pictures. The plot takes its figures from the tables of docs/benchmarks.md."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import lbf

ROOT = Path(__file__).parents[1]


def stages() -> None:
    model, photo = lbf.load(), lbf.read_image(ROOT / "examples" / "astronaut.jpg")
    figure = Figure((10, 2.3), layout="constrained")
    ends = np.cumsum([len(phase.stages) for phase in model.cascade.phases])
    for axes, done in zip(figure.subplots(1, 5), (0, 1, 3, ends[0], ends[-1]), strict=True):
        phases = tuple(
            replace(phase, stages=phase.stages[: done - start])
            for phase, start in zip(model.cascade.phases, (0, *ends), strict=False)
            if done > start
        )
        cut = lbf.Model(replace(model.cascade, phases=phases, judge=None), model.layout)
        points = cut.align(photo, (180, 50, 300, 170)).points
        axes.imshow(photo)
        for line in model.layout.outlines:
            axes.plot(*points[list(line)].T, color="#00e07a", linewidth=1.3)
        axes.set(xlim=(145, 315), ylim=(205, 35), xticks=[], yticks=[])
        axes.set_title(f"After stage {done}" if done else "Start", fontsize=11)
    figure.savefig(ROOT / "docs" / "images" / "stages.png", dpi=90)


def error_against_speed() -> None:
    text, places = (ROOT / "docs" / "benchmarks.md").read_text().replace(",", ""), {}
    error = r".*? / [\d.]+ / ([\d.]+) \|"
    for name in ("face68", "face68-fast", "`paper`", "`paper-fast`", "dlib stock model"):
        row = re.search(rf"^\| {name} \|{error} ([\d.]+)", text, re.MULTILINE)
        places[re.sub("`(.*)`", r"\1 preset", name)] = 1e6 / float(row[2]), float(row[1])
    opencv = re.search(r"^\| OpenCV.*?(\d+) µs", text, re.MULTILINE)[1]
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for name, place in places.items():
        axes.plot(*place, "o", color="grey" if "dlib" in name else "#008a4c")
        axes.annotate(name, place, (7, -10), textcoords="offset points")
    axes.axvline(speed := 1e6 / float(opencv), color="grey", linestyle=":")
    axes.text(speed * 1.05, 4.2, "OpenCV (speed only)", color="dimgrey")
    for name in ("dlib retrained", "LBF as published"):
        level = float(re.search(rf"^\| {name} \|{error}", text, re.MULTILINE)[1])
        axes.axhline(level, color="grey", linestyle=":")
        axes.text(speed * 1.05, level + 0.1, f"{name} (error only)", color="dimgrey")
    axes.set(xscale="log", xlim=(500, 1e5), ylim=(4, 12))
    axes.set(xlabel="Faces a second, on one core", ylabel="Error on 300-W, official boxes (%)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs" / "images" / "error-speed.png", dpi=100)


if __name__ == "__main__":
    stages()
    error_against_speed()
