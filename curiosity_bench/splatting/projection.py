"""A 3D Gaussian as a 2D one on the image, by gsplat's "classic" rules, and the gradient of that."""

from typing import NamedTuple

import numpy as np

from curiosity_bench.camera import Camera
from curiosity_bench.kernels import kernel
from curiosity_bench.splatting.gaussians import MEAN, add_outer, covariance_times
from curiosity_bench.vectors import Vector, along, dot, minus, scaled, triple

DILATION = 0.3  # pixels², added to every variance so that nothing falls between pixels
_SLOPE_MARGIN = 0.15  # of the image; further out, the projection's Jacobian stops changing


class Eye(NamedTuple):
    """A camera at a pose."""

    camera: Camera
    position: Vector
    right: Vector
    down: Vector
    forward: Vector
    near: float


class Footprint(NamedTuple):
    """Centre and covariance in pixels, and depth in metres."""

    u: float
    v: float
    depth: float
    uu: float
    uv: float
    vv: float


def eye_at(camera: Camera, pose: np.ndarray, near: float) -> Eye:
    right, down, forward, position = map(tuple, pose[:3].T.tolist())
    return Eye(camera, position, right, down, forward, float(near))


@kernel
def to_camera(eye: Eye, point: Vector) -> Vector:
    offset = minus(point, eye.position)
    return dot(offset, eye.right), dot(offset, eye.down), dot(offset, eye.forward)


@kernel
def slope_limits(size: int, focal: float, centre: float) -> tuple[float, float]:
    return (-_SLOPE_MARGIN * size - centre) / focal, ((1 + _SLOPE_MARGIN) * size - centre) / focal


@kernel
def _jacobian(eye: Eye, x: float, y: float, z: float) -> tuple[Vector, Vector, bool, bool]:
    """How u and v change with a world point, and whether each slope is within its limits."""
    camera = eye.camera
    left, right = slope_limits(camera.width, camera.fx, camera.cx)
    top, bottom = slope_limits(camera.height, camera.fy, camera.cy)
    return (
        scaled(along(eye.right, eye.forward, -min(max(x / z, left), right)), camera.fx / z),
        scaled(along(eye.down, eye.forward, -min(max(y / z, top), bottom)), camera.fy / z),
        left <= x / z <= right,
        top <= y / z <= bottom,
    )


@kernel
def project(shapes: np.ndarray, row: int, eye: Eye) -> Footprint:
    x, y, z = to_camera(eye, triple(shapes, row, MEAN))
    along_u, along_v, _, _ = _jacobian(eye, x, y, z)
    spread_u = covariance_times(shapes, row, along_u)
    return Footprint(
        eye.camera.fx * x / z + eye.camera.cx,
        eye.camera.fy * y / z + eye.camera.cy,
        z,
        dot(along_u, spread_u) + DILATION,
        dot(along_v, spread_u),
        dot(along_v, covariance_times(shapes, row, along_v)) + DILATION,
    )


@kernel
def project_backward(
    shapes: np.ndarray, row: int, eye: Eye, d: Footprint, d_shapes: np.ndarray
) -> None:
    """Add to `d_shapes`, given the gradient `d` of the footprint."""
    x, y, z = to_camera(eye, triple(shapes, row, MEAN))
    along_u, along_v, x_is_free, y_is_free = _jacobian(eye, x, y, z)
    pull_u = along(scaled(along_u, d.uu), along_v, d.uv / 2)
    pull_v = along(scaled(along_v, d.vv), along_u, d.uv / 2)
    add_outer(d_shapes, row, pull_u, along_u)
    add_outer(d_shapes, row, pull_v, along_v)

    d_along_u = scaled(covariance_times(shapes, row, pull_u), 2.0)
    d_along_v = scaled(covariance_times(shapes, row, pull_v), 2.0)
    d_x = eye.camera.fx / z * (d.u - x_is_free * dot(d_along_u, eye.forward) / z)
    d_y = eye.camera.fy / z * (d.v - y_is_free * dot(d_along_v, eye.forward) / z)
    d_z = d.depth - (dot(d_along_u, along_u) + dot(d_along_v, along_v) + d_x * x + d_y * y) / z
    d_mean = along(along(scaled(eye.right, d_x), eye.down, d_y), eye.forward, d_z)
    for axis in range(3):
        d_shapes[row, MEAN + axis] += d_mean[axis]
