"""New Gaussians from the pixels of an RGB-D frame."""

import math

import numpy as np

from curiosity_bench.kernels import kernel
from curiosity_bench.splatting.gaussians import (
    HARMONICS,
    LOG_SCALE,
    MEAN,
    OPACITY_LOGIT,
    ROTATION,
)
from curiosity_bench.splatting.harmonics import CONSTANT
from curiosity_bench.splatting.projection import Eye
from curiosity_bench.vectors import Vector, along, cross, dot, minus, scaled


@kernel
def unexplained(
    image: np.ndarray,
    colour: np.ndarray,
    depth: np.ndarray,
    min_alpha: float,
    depth_tolerance: float,
    colour_tolerance: float,
) -> np.ndarray:
    """[H, W] bool: where the rendered `image` is see-through, lies behind the frame or differs."""
    result = np.empty(depth.shape, np.bool_)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            alpha, error = image[y, x, 4], 0.0
            for channel in range(3):
                error += abs(image[y, x, channel] - colour[y, x, channel] / 255) / 3
            is_behind = image[y, x, 3] > alpha * depth[y, x] * (1 + depth_tolerance)
            result[y, x] = alpha < min_alpha or is_behind or error > colour_tolerance
    return result


@kernel
def _point(eye: Eye, depth: np.ndarray, y: int, x: int) -> Vector:
    camera = eye.camera
    ray = along(eye.forward, eye.right, (x + 0.5 - camera.cx) / camera.fx)
    ray = along(ray, eye.down, (y + 0.5 - camera.cy) / camera.fy)
    return along(eye.position, ray, depth[y, x])


@kernel
def _tangent(eye: Eye, depth: np.ndarray, y: int, x: int, down: int, across: int) -> Vector:
    """Towards whichever of two opposite neighbours more surely lies on the pixel's own plane.
    On a plane, inverse depth changes evenly from pixel to pixel."""
    best, tangent = np.inf, eye.down if down else eye.right
    for side in (-1, 1):
        y1, x1, y2, x2 = (
            y + side * down,
            x + side * across,
            y + 2 * side * down,
            x + 2 * side * across,
        )
        if 0 <= y2 < depth.shape[0] and 0 <= x2 < depth.shape[1]:
            bend = abs(1 / depth[y, x] - 2 / depth[y1, x1] + 1 / depth[y2, x2])
            if bend < best:  # never so for a missing depth, which makes it infinite or NaN
                best, tangent = bend, minus(_point(eye, depth, y1, x1), _point(eye, depth, y, x))
    return tangent


@kernel
def gaussians_at(
    pixels: np.ndarray,
    colour: np.ndarray,
    depth: np.ndarray,
    eye: Eye,
    width: int,
    opacity: float,
    size: float,
    max_size: float,
    thickness: float,
) -> np.ndarray:
    """Parameters [len(pixels), width] for flat pixel numbers: discs that lie along the surface."""
    parameters = np.zeros((len(pixels), width), np.float32)
    footprint = (1 / eye.camera.fx + 1 / eye.camera.fy) / 2
    for row, pixel in enumerate(pixels):
        y, x = divmod(pixel, depth.shape[1])
        mean = _point(eye, depth, y, x)
        log_scale = math.log(min(size * footprint * depth[y, x], max_size))
        for axis in range(3):
            parameters[row, MEAN + axis] = mean[axis]
            parameters[row, LOG_SCALE + axis] = log_scale
            parameters[row, HARMONICS + axis] = (colour[y, x, axis] / 255 - 0.5) / CONSTANT
        parameters[row, LOG_SCALE + 2] += math.log(thickness)
        parameters[row, OPACITY_LOGIT] = math.log(opacity / (1 - opacity))

        normal = cross(_tangent(eye, depth, y, x, 0, 1), _tangent(eye, depth, y, x, 1, 0))
        normal = scaled(
            normal, math.copysign(1 / math.sqrt(dot(normal, normal) + 1e-30), normal[2])
        )
        # The shortest turn from the z axis to the normal.
        length = math.sqrt(2 + 2 * normal[2])
        parameters[row, ROTATION] = (1 + normal[2]) / length
        parameters[row, ROTATION + 1] = -normal[1] / length
        parameters[row, ROTATION + 2] = normal[0] / length
    return parameters
