"""The overall score: the interquartile mean of normalised scores, over tasks and seeds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from curiosity_bench.leaderboard import statistics
from curiosity_bench.leaderboard.rows import Row


class Entry(NamedTuple):
    """A run that a method's overall score needs. Its `folder` is None if it did not finish."""

    method: str
    task: str
    is_noisy: bool
    folder: Path | None
    floor: float
    ceiling: float


class Score(NamedTuple):
    """An interquartile mean, with its stratified bootstrap interval."""

    value: float
    interval: statistics.Interval | None


@dataclass(frozen=True)
class Standing:
    """One method's overall score, and the same for the noise-free and the noisy tasks alone."""

    method: str
    overall: Score
    noise_free: Score
    noisy: Score | None
    rows: list[Row]  # one for each task and noise
    scores: list[list[float]]  # normalised, for each of those and each seed

    @property
    def privileged(self) -> list[str]:
        """Return the privileged channels that it reads in any task."""
        return list(dict.fromkeys(name for row in self.rows for name in row.privileged))

    @property
    def marks(self) -> list[str]:
        """Return the caveats that it has in any task."""
        return list(dict.fromkeys(mark for row in self.rows for mark in row.marks))


def score_over(tasks: Sequence[Sequence[float]]) -> Score:
    """Return the interquartile mean of all the `tasks`' scores, with its interval."""
    pooled = [score for task in tasks for score in task]
    return Score(float(statistics.iqm(pooled)), statistics.stratified_interval(tasks))


def standings(entries: Iterable[Entry], rows: Sequence[Row]) -> tuple[list[Standing], list[str]]:
    """Return the methods from the best down, and a note on each that lacks a run.

    Such a method has no score, since leaving out a task or a seed could flatter it.
    """
    found = {run.folder: (run, row) for row in rows for run in row.runs}
    by_method = defaultdict(list)
    for entry in entries:
        by_method[entry.method].append(entry)
    ranked, notes = [], []
    for method, needed in by_method.items():
        if lacking := sum(entry.folder not in found for entry in needed):
            notes.append(f"No overall score: {method} lacks {lacking} of its {len(needed)} runs.")
            continue
        halves: Mapping[bool, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        own: dict[Row, None] = {}
        for _, task, is_noisy, folder, floor, ceiling in needed:
            assert folder
            run, row = found[folder]
            halves[is_noisy][task].append((run.score - floor) / (ceiling - floor))
            own[row] = None
        quiet, noisy = (list(halves[is_noisy].values()) for is_noisy in (False, True))
        scores = score_over(quiet + noisy), score_over(quiet), score_over(noisy) if noisy else None
        ranked.append(Standing(method, *scores, list(own), quiet + noisy))
    ranked.sort(key=lambda x: (not x.rows[0].is_ranked, -x.overall.value, x.method))
    return ranked, notes
