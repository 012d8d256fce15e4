"""A Gaussian as one row of parameters, and the shape that the rasteriser reads.

parameters [G, 11 + 3K]: mean, log scales, quaternion (w, x, y, z), opacity logit, then red, green
and blue for each of K spherical harmonics. Shapes [G, 11] are derived from them once for all the
renders between two changes.
"""

import math

import numpy as np

from curiosity_bench.kernels import kernel
from curiosity_bench.vectors import Vector, along, cross, dot, scaled

MEAN, LOG_SCALE, ROTATION, OPACITY_LOGIT, HARMONICS = 0, 3, 6, 10, 11
COVARIANCE, OPACITY, LARGEST_SCALE, SHAPE_WIDTH = 3, 9, 10, 11  # xx, xy, xz, yy, yz, zz


def parameter_width(harmonics_degree: int) -> int:
    return HARMONICS + 3 * (harmonics_degree + 1) ** 2


@kernel
def _unit_quaternion(parameters: np.ndarray, row: int) -> tuple[float, float, float, float, float]:
    """w, x, y, z, and the factor that made them unit length."""
    w, x = 0.0 + parameters[row, ROTATION], 0.0 + parameters[row, ROTATION + 1]
    y, z = 0.0 + parameters[row, ROTATION + 2], 0.0 + parameters[row, ROTATION + 3]
    factor = 1 / math.sqrt(w * w + x * x + y * y + z * z)
    return w * factor, x * factor, y * factor, z * factor, factor


@kernel
def _axes(w: float, x: float, y: float, z: float) -> tuple[Vector, Vector, Vector]:
    """The columns of the rotation matrix."""
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
    )


@kernel
def covariance_times(shapes: np.ndarray, row: int, vector: Vector) -> Vector:
    xx, xy = shapes[row, COVARIANCE], shapes[row, COVARIANCE + 1]
    xz, yy = shapes[row, COVARIANCE + 2], shapes[row, COVARIANCE + 3]
    yz, zz = shapes[row, COVARIANCE + 4], shapes[row, COVARIANCE + 5]
    x, y, z = vector
    return xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z


@kernel
def add_outer(shapes: np.ndarray, row: int, a: Vector, b: Vector) -> None:
    """Add the upper triangle of a bᵀ to a row's covariance."""
    shapes[row, COVARIANCE] += a[0] * b[0]
    shapes[row, COVARIANCE + 1] += a[0] * b[1]
    shapes[row, COVARIANCE + 2] += a[0] * b[2]
    shapes[row, COVARIANCE + 3] += a[1] * b[1]
    shapes[row, COVARIANCE + 4] += a[1] * b[2]
    shapes[row, COVARIANCE + 5] += a[2] * b[2]


@kernel
def shapes_of(parameters: np.ndarray) -> np.ndarray:
    """Covariance = Σₖ scaleₖ² axisₖ axisₖᵀ."""
    shapes = np.zeros((len(parameters), SHAPE_WIDTH), np.float32)
    for row in range(len(parameters)):
        axes = _axes(*_unit_quaternion(parameters, row)[:4])
        for k in range(3):
            scale = math.exp(parameters[row, LOG_SCALE + k])
            add_outer(shapes, row, scaled(axes[k], scale * scale), axes[k])
            shapes[row, MEAN + k] = parameters[row, MEAN + k]
            shapes[row, LARGEST_SCALE] = max(shapes[row, LARGEST_SCALE], scale)
        shapes[row, OPACITY] = 1 / (1 + math.exp(-parameters[row, OPACITY_LOGIT]))
    return shapes


@kernel
def shapes_backward(
    parameters: np.ndarray, shapes: np.ndarray, d_shapes: np.ndarray, d_parameters: np.ndarray
) -> None:
    """Add to `d_parameters`. `d_shapes` holds the upper triangle of the symmetric gradient."""
    for row in range(len(parameters)):
        if not d_shapes[row, LARGEST_SCALE]:  # the rasteriser's mark on the rows it drew
            continue
        opacity = shapes[row, OPACITY]
        d_parameters[row, OPACITY_LOGIT] += d_shapes[row, OPACITY] * opacity * (1 - opacity)
        w, x, y, z, factor = _unit_quaternion(parameters, row)
        axes = _axes(w, x, y, z)
        # A small turn about a world axis moves each of the Gaussian's axes by turn × axis.
        torque = (0.0, 0.0, 0.0)
        for k in range(3):
            d_parameters[row, MEAN + k] += d_shapes[row, MEAN + k]
            variance = math.exp(2 * parameters[row, LOG_SCALE + k])
            d_axis = scaled(covariance_times(d_shapes, row, axes[k]), 2 * variance)
            d_parameters[row, LOG_SCALE + k] += dot(d_axis, axes[k])
            torque = along(torque, cross(axes[k], d_axis), 2 * factor)
        # That turn is the quaternion (0, turn / 2) q, so the gradient is (0, 2 torque) q / |q|.
        d_parameters[row, ROTATION] -= dot(torque, (x, y, z))
        d_vector = along(cross(torque, (x, y, z)), torque, w)
        for k in range(3):
            d_parameters[row, ROTATION + 1 + k] += d_vector[k]
