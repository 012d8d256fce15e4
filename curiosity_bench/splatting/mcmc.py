"""The moves of "3D Gaussian Splatting as Markov Chain Monte Carlo" (Kheradmand et al., 2024)."""

import math

import numpy as np
from scipy.special import expit, logit

from curiosity_bench.splatting.gaussians import (
    COVARIANCE,
    LOG_SCALE,
    MEAN,
    OPACITY_LOGIT,
    ROTATION,
    shapes_of,
)

_MAX_COPIES = 51
_STILL_LOGIT = -1.3  # a more opaque Gaussian would move by less than float32 can hold
_SYMMETRIC = COVARIANCE + np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])


def opacities_of(parameters: np.ndarray) -> np.ndarray:
    return expit(parameters[:, OPACITY_LOGIT].astype(np.float64))


def share_out(opacities: np.ndarray, copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The opacity and the scale factor with which n copies of a Gaussian look like it (Eq. 9):
    o' = 1 - (1 - o)^(1/n), and o / Σₖ C(n, k) (-1)^(k-1) o'^k / √k for k = 1 to n."""
    copies = np.minimum(copies, _MAX_COPIES)
    shared = 1 - (1 - opacities) ** (1 / copies)
    total, term = np.zeros_like(shared), -np.ones_like(shared)
    for k in range(1, int(copies.max(initial=0)) + 1):
        term = -term * shared * (copies - k + 1) / k
        total += term / math.sqrt(k)
    return shared, opacities / total


def split(
    parameters: np.ndarray, count: int, min_opacity: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw `count` live rows by opacity and thin each in place for the copies it is about to get.
    Returns the rows to copy."""
    opacities = opacities_of(parameters)
    chances = np.where(opacities > min_opacity, opacities, 0)
    sources = rng.choice(len(parameters), count, p=chances / chances.sum())
    rows, draws = np.unique(sources, return_counts=True)
    shared, factor = share_out(opacities[rows], draws + 1)
    parameters[rows, OPACITY_LOGIT] = logit(shared.clip(min_opacity, 1 - 1e-7))
    parameters[rows, LOG_SCALE:ROTATION] += np.log(factor)[:, None]
    return sources


def add_noise(parameters: np.ndarray, strength: float, rng: np.random.Generator) -> None:
    """Let nearly transparent Gaussians wander, each along its own covariance (Eq. 8)."""
    rows = np.flatnonzero(parameters[:, OPACITY_LOGIT] < _STILL_LOGIT)
    gates = expit(100 * (0.005 - opacities_of(parameters[rows])))
    noise = rng.standard_normal((len(rows), 3)) * (strength * gates[:, None])
    covariances = shapes_of(parameters[rows])[:, _SYMMETRIC]
    parameters[rows, MEAN:LOG_SCALE] += np.einsum("gij,gj->gi", covariances, noise)
