"""The statistics of Agarwal et al. (2021), over a row's seeds."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 10_000
_BATCH_NUMBERS = 2_000_000

Interval = tuple[float, float]


def iqm(scores: np.ndarray | Sequence[float]) -> np.ndarray:
    """The mean along the last axis, without the lowest and the highest quarter, rounded down."""
    ordered = np.sort(scores)
    cut = ordered.shape[-1] // 4
    return ordered[..., cut : ordered.shape[-1] - cut].mean(-1)


def resampled_iqms(scores: Sequence[float], seed: int = 0) -> np.ndarray:
    """They depend on the scores alone, in whatever order, and not on the other rows."""
    ordered, rng = np.sort(scores), np.random.default_rng(seed)
    batches = np.array_split(range(_RESAMPLES), 1 + _RESAMPLES * len(scores) // _BATCH_NUMBERS)
    return np.concatenate(
        [iqm(rng.choice(ordered, (len(batch), len(scores)))) for batch in batches]
    )


def _central(samples: np.ndarray) -> Interval:
    low, high = np.quantile(samples, [0.025, 0.975]).tolist()
    return low, high


def interval(scores: Sequence[float]) -> Interval | None:
    """95%, by the percentile bootstrap. One seed has none."""
    return _central(resampled_iqms(scores)) if len(scores) > 1 else None


def ratio_interval(top: Sequence[float], bottom: Sequence[float]) -> Interval | None:
    if min(len(top), len(bottom)) < 2 or (divisors := resampled_iqms(bottom, seed=1)).min() <= 0:
        return None
    return _central(resampled_iqms(top) / divisors)


def probability_of_improvement(first: Sequence[float], second: Sequence[float]) -> float:
    """That a seed of `first` beats a seed of `second`. A tie counts half."""
    rivals = np.sort(second)
    beaten = rivals.searchsorted(first) + rivals.searchsorted(first, "right")
    return float(beaten.mean() / (2 * len(rivals)))
