"""The gradient of the reconstruction loss, and Adam."""

import math

import numpy as np

from curiosity_bench.kernels import kernel
from curiosity_bench.splatting.gaussians import (
    HARMONICS,
    LARGEST_SCALE,
    LOG_SCALE,
    MEAN,
    OPACITY,
    OPACITY_LOGIT,
    ROTATION,
    SCALE,
)
from curiosity_bench.splatting.settings import LearningRates

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
_RUN = 64  # Gaussians


def column_rates(rates: LearningRates, width: int) -> np.ndarray:
    columns = np.full(width, rates.harmonics, np.float32)
    columns[MEAN:LOG_SCALE] = rates.means
    columns[LOG_SCALE:ROTATION] = rates.scales
    columns[ROTATION:OPACITY_LOGIT] = rates.rotations
    columns[OPACITY_LOGIT] = rates.opacities
    columns[HARMONICS : HARMONICS + 3] = rates.colours
    return columns


@kernel
def image_gradient(
    image: np.ndarray,
    colour: np.ndarray,
    depth: np.ndarray,
    colour_weight: float,
    depth_weight: float,
    empty_weight: float,
) -> np.ndarray:
    """[H, W, 5], of the weighted sums of: L1 colour and L1 expected depth where there is a
    surface, and alpha where there is none."""
    gradient = np.zeros_like(image)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            if depth[y, x] <= 0:
                gradient[y, x, 4] = empty_weight
                continue
            for channel in range(3):
                error = image[y, x, channel] - colour[y, x, channel] / 255
                gradient[y, x, channel] = colour_weight * np.sign(error)
            alpha = image[y, x, 4]
            if alpha > 0:
                expected = image[y, x, 3] / alpha
                gradient[y, x, 3] = depth_weight * np.sign(expected - depth[y, x]) / alpha
                gradient[y, x, 4] = -gradient[y, x, 3] * expected
    return gradient


@kernel
def add_regularisers(
    shapes: np.ndarray,
    opacity_weight: float,
    variance_weight: float,
    largest_weight: float,
    gradient: np.ndarray,
) -> None:
    """Of the mean opacity, the mean sample variance of a row's scales, and the largest scale."""
    count, largest, ties = len(shapes), shapes[:, LARGEST_SCALE].max(), 0
    for row in range(count):
        for axis in range(3):
            ties += shapes[row, SCALE + axis] == largest
    for row in range(count):
        opacity = shapes[row, OPACITY]
        gradient[row, OPACITY_LOGIT] += opacity_weight / count * opacity * (1 - opacity)
        mean = (shapes[row, SCALE] + shapes[row, SCALE + 1] + shapes[row, SCALE + 2]) / 3
        for axis in range(3):
            scale = shapes[row, SCALE + axis]
            d_scale = variance_weight / count * (scale - mean)
            d_scale += largest_weight / ties * (scale == largest)
            gradient[row, LOG_SCALE + axis] += d_scale * scale


@kernel
def adam_step(
    parameters: np.ndarray, moments: np.ndarray, gradient: np.ndarray, rates: np.ndarray, step: int
) -> None:
    """In place. `moments` is [G, width, 2], and `step` counts from 1."""
    # Flat float32 runs, long enough for the compiler to vectorise.
    values, slopes, pairs = parameters.ravel(), gradient.ravel(), moments.ravel()
    sizes = np.empty((_RUN, len(rates)), np.float32)
    sizes[:] = rates / (1 - _BETA1**step)
    run, second_scale = sizes.ravel(), np.float32(1 / (1 - _BETA2**step))
    for start in range(0, len(values), len(run)):
        value, slope, pair = values[start:], slopes[start:], pairs[2 * start :]
        for i in range(min(len(run), len(value))):
            pair[2 * i] += np.float32(1 - _BETA1) * (slope[i] - pair[2 * i])
            pair[2 * i + 1] += np.float32(1 - _BETA2) * (slope[i] * slope[i] - pair[2 * i + 1])
            spread = math.sqrt(pair[2 * i + 1] * second_scale) + np.float32(_EPSILON)
            value[i] -= run[i] * pair[2 * i] / spread
