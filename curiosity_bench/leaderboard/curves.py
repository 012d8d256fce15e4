"""This module reads learning curves from each run's `metrics.csv`."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curiosity_bench.leaderboard.rows import Row
from curiosity_bench.leaderboard.statistics import iqm
from curiosity_bench.runs.folder import CURVE
from curiosity_bench.runs.records import AUC

POINTS = 40


class Curve(NamedTuple):
    """A learning curve holds the interquartile mean over seeds, in arrays of [points].

    The band from `low` to `high` runs from the lowest seed to the highest.
    """

    metric: str
    steps: np.ndarray
    middle: np.ndarray
    low: np.ndarray
    high: np.ndarray


def binned(folder: Path, wanted: Sequence[str], total: int) -> tuple[str, np.ndarray] | None:
    """Return the name and binned values [POINTS] of the first `wanted` metric that a run logged.

    The values are means over equal stretches of `total` training steps, and NaN where no episode
    ended. The result is None if the run in `folder` has no usable curve.
    """
    try:
        with (folder / CURVE).open(newline="", encoding="utf-8-sig") as file:
            header = next(csv.reader(file))
            rows = [line.rstrip().split(",") for line in file]  # all numbers, and much quicker
        name = next(name for name in wanted if f"episode/{name}" in header)
        x, y = header.index("steps"), header.index(f"episode/{name}")
        steps, values = np.array([(row[x], row[y]) for row in rows if row[y]], float).T
    except (OSError, ValueError, IndexError, StopIteration, csv.Error):
        return None
    if not (np.isfinite(steps).all() and (abs(values) < 1e100).all()):
        return None
    bins = (np.ceil(steps * POINTS / max(total, 1)) - 1).clip(0, POINTS - 1).astype(int)
    counts = np.bincount(bins, minlength=POINTS)
    return name, np.bincount(bins, values, POINTS) / np.where(counts, counts, np.nan)


def curve_metrics(metric: str) -> tuple[str, ...]:
    """Return the metrics that may stand for `metric` in a learning curve, in order of preference.

    Completeness is too costly to measure in training, where the drone counts cells instead.
    """
    return metric, metric.removesuffix(AUC), "cells_visited"


def seed_curves(row: Row) -> tuple[str, np.ndarray, np.ndarray] | None:
    """Return a row's curve's metric, its steps [points] and its values [points, seeds].

    It has the points at which all seeds have a value, and is None if there are none.
    """
    wanted, total = curve_metrics(row.runs[0].metric), row.result.steps
    found = list(filter(None, (binned(run.folder, wanted, total) for run in row.runs)))
    if len(found) < len(row.runs) or len({name for name, _ in found}) > 1:
        return None
    values = np.stack([means for _, means in found], 1)
    known = ~np.isnan(values).any(1)
    steps = (np.arange(POINTS)[known] + 0.5) * total / POINTS
    return (found[0][0], steps, values[known]) if known.any() else None


def curve_of(row: Row) -> Curve | None:
    """Return a row's learning curve, or None if it has none."""
    if not (found := seed_curves(row)):
        return None
    metric, steps, values = found
    return Curve(metric, steps, iqm(values), values.min(1), values.max(1))
