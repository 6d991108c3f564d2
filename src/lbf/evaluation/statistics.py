"""The figures of each landmark, and the statistics that leave out missing points."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LandmarkFigures:
    """One landmark's errors, over the `count` samples that have it. A figure can be NaN.

    mean, sd: of the distance, in percent or in the unit that the name gives.
    bias: the mean offset from the label, in the image's x and y.
    spread: the standard deviation of that offset, in x and y.
    """

    name: str
    count: int
    mean: float
    sd: float
    mean_pixels: float
    sd_pixels: float
    bias_pixels: tuple[float, float]
    spread_pixels: tuple[float, float]
    mean_mm: float
    sd_mm: float
    bias_mm: tuple[float, float]
    spread_mm: tuple[float, float]

    @classmethod
    def of(
        cls, name: str, percent: np.ndarray, pixels: np.ndarray, mm: np.ndarray
    ) -> "LandmarkFigures":
        """From its errors (N,) in `percent`, and its offsets (N, 2) in `pixels` and in `mm`."""
        figures = {"mean": float(mean(percent)), "sd": float(sd(percent))}
        for unit, offsets in (("pixels", pixels), ("mm", mm)):
            distances = np.hypot(*offsets.T)
            figures[f"mean_{unit}"], figures[f"sd_{unit}"] = (
                float(mean(distances)),
                float(sd(distances)),
            )
        return cls(
            name,
            int((~np.isnan(pixels[:, 0])).sum()),
            bias_pixels=_pair(mean(pixels.T)),
            spread_pixels=_pair(sd(pixels.T)),
            bias_mm=_pair(mean(mm.T)),
            spread_mm=_pair(sd(mm.T)),
            **figures,
        )


def mean(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis, without NaN; NaN where there is nothing else."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1, dtype=float) / (~np.isnan(values)).sum(axis=-1)


def sd(values: np.ndarray) -> np.ndarray:
    """The sample standard deviation, with n - 1, likewise. It needs two values."""
    count = (~np.isnan(values)).sum(axis=-1)
    squares = np.nansum((values - mean(values)[..., None]) ** 2, axis=-1)
    return np.sqrt(squares / np.where(count > 1, count - 1, np.nan))


def _pair(values: np.ndarray) -> tuple[float, float]:
    return float(values[0]), float(values[1])
