"""Figures with 95% intervals, from resampling whole walkers, since one's steps are alike."""

from typing import NamedTuple

import numpy as np

_RESAMPLES = 2000
_FEWEST_STEPS = 16


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


def _draws(walkers: int) -> np.ndarray:
    """[1 + resamples, walkers]: how often each counts. The first row is the data as it is."""
    drawn = np.random.default_rng(0).multinomial(walkers, np.full(walkers, 1 / walkers), _RESAMPLES)
    return np.vstack([np.ones(walkers), drawn])


def means(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """[1 + resamples], of the chosen `values` [T, walkers]. NaN if too few are chosen."""
    draws = _draws(values.shape[1])
    return ratio(draws @ (values * chosen).sum(0), draws @ chosen.sum(0) * enough(chosen))


def enough(chosen: np.ndarray) -> bool:
    return bool(chosen.sum() >= _FEWEST_STEPS and chosen.any(0).sum() > 1)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def chance_above(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[1 + resamples]: that a step of `first` pays more than one of `second`. Ties count half."""
    walkers = values.shape[1]
    wins = np.zeros((walkers, walkers))  # of one walker's steps over another's
    owners = first.nonzero()[1]
    for other in range(walkers):
        rivals = np.sort(values[second[:, other], other])
        beaten = rivals.searchsorted(values[first]) + rivals.searchsorted(values[first], "right")
        wins[:, other] = np.bincount(owners, beaten / 2, walkers)
    draws, is_known = _draws(walkers), enough(first) and enough(second)
    pairs = (draws @ first.sum(0)) * (draws @ second.sum(0))
    return ratio(((draws @ wins) * draws).sum(1), pairs * is_known)


def estimate(samples: np.ndarray) -> Estimate | None:
    """None if it is undefined in the data, or in over a fifth of the resamples."""
    if np.isnan(samples[0]) or np.isnan(samples).mean() > 0.2:
        return None
    return Estimate(float(samples[0]), *np.nanquantile(samples[1:], [0.025, 0.975]).tolist())
