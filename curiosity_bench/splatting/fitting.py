"""The gradient of the reconstruction loss, and Adam."""

import math

import numpy as np

from curiosity_bench.kernels import kernel
from curiosity_bench.splatting.gaussians import (
    HARMONICS,
    LOG_SCALE,
    MEAN,
    OPACITY,
    OPACITY_LOGIT,
    ROTATION,
)
from curiosity_bench.splatting.settings import LearningRates

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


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
    parameters: np.ndarray,
    shapes: np.ndarray,
    opacity_weight: float,
    variance_weight: float,
    largest_weight: float,
    gradient: np.ndarray,
) -> None:
    """Of the mean opacity, the mean sample variance of a row's scales, and the largest scale."""
    count = len(parameters)
    scales = np.exp(parameters[:, LOG_SCALE : LOG_SCALE + 3])
    largest = scales.max()
    ties = (scales == largest).sum()
    for row in range(count):
        opacity = shapes[row, OPACITY]
        gradient[row, OPACITY_LOGIT] += opacity_weight * opacity * (1 - opacity) / count
        mean = (scales[row, 0] + scales[row, 1] + scales[row, 2]) / 3
        for axis in range(3):
            scale = scales[row, axis]
            d_scale = variance_weight * (scale - mean) / count
            d_scale += largest_weight * (scale == largest) / ties
            gradient[row, LOG_SCALE + axis] += d_scale * scale


@kernel
def adam_step(
    parameters: np.ndarray, moments: np.ndarray, gradient: np.ndarray, rates: np.ndarray, step: int
) -> None:
    """In place. `moments` is [G, 2, width], and `step` counts from 1."""
    first_scale, second_scale = 1 / (1 - _BETA1**step), 1 / (1 - _BETA2**step)
    for row in range(len(parameters)):
        for column in range(len(rates)):
            slope = gradient[row, column]
            first = _BETA1 * moments[row, 0, column] + (1 - _BETA1) * slope
            second = _BETA2 * moments[row, 1, column] + (1 - _BETA2) * slope * slope
            if second > 0:
                moments[row, 0, column], moments[row, 1, column] = first, second
                size = math.sqrt(second * second_scale) + _EPSILON
                parameters[row, column] -= rates[column] * first * first_scale / size
