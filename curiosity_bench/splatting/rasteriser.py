"""The CPU rasteriser: alpha compositing with gsplat's thresholds, forward and backward.

A GPU gives each pixel a list of Gaussians. One core does better by taking the Gaussians nearest
first and painting each into the few pixels that it covers.
"""

import math
from typing import NamedTuple

import numpy as np

from curiosity_bench.kernels import kernel
from curiosity_bench.splatting.gaussians import LARGEST_SCALE, MEAN, OPACITY
from curiosity_bench.splatting.harmonics import colour_backward, colour_towards
from curiosity_bench.splatting.index import GridIndex, front_to_back
from curiosity_bench.splatting.projection import Eye, Footprint, project, project_backward
from curiosity_bench.vectors import minus, triple

MIN_ALPHA = 1 / 255
MAX_ALPHA = 0.999
MIN_TRANSMITTANCE = 1e-4
_OPEN = 2**31 - 1


class Render(NamedTuple):
    image: np.ndarray  # [H, W, 5]: red, green, blue, depth and 1, each weighted by visibility
    rows: np.ndarray  # [D]: the Gaussians drawn, nearest first
    weights: np.ndarray  # [D]: the visibility of each, summed over pixels
    ends: np.ndarray  # [H, W]: a pixel took nothing from this position in `rows` on


class _Ellipse(NamedTuple):
    """alpha = opacity exp(-power), where power = (a du² + c dv²) / 2 + b du dv."""

    a: float
    b: float
    c: float
    max_power: float  # beyond it, alpha is under MIN_ALPHA
    left: int
    right: int
    top: int
    bottom: int


@kernel
def _ellipse(footprint: Footprint, opacity: float, width: int, height: int) -> _Ellipse:
    u, v, _, uu, uv, vv = footprint
    inverse = 1 / (uu * vv - uv * uv)
    max_power = math.log(np.float32(opacity / MIN_ALPHA))
    reach_u, reach_v = math.sqrt(2 * max(max_power, 0) * uu), math.sqrt(2 * max(max_power, 0) * vv)
    return _Ellipse(
        vv * inverse,
        -uv * inverse,
        uu * inverse,
        max_power,
        max(math.ceil(u - 0.5 - reach_u), 0),
        min(math.floor(u + 0.5 + reach_u), width),
        max(math.ceil(v - 0.5 - reach_v), 0),
        min(math.floor(v + 0.5 + reach_v), height),
    )


@kernel
def _power(ellipse: _Ellipse, du: float, dv: float) -> float:
    return (ellipse.a * du * du + ellipse.c * dv * dv) / 2 + ellipse.b * du * dv


@kernel
def render(parameters: np.ndarray, shapes: np.ndarray, index: GridIndex, eye: Eye) -> Render:
    width, height = eye.camera.width, eye.camera.height
    image = np.zeros((height, width, 5))
    ends = np.full((height, width), _OPEN, np.int32)
    candidates = front_to_back(shapes, index, eye)
    rows, weights = np.empty_like(candidates), np.empty(len(candidates), np.float32)
    drawn, open_pixels = 0, width * height
    for row in candidates:
        footprint, opacity = project(shapes, row, eye), shapes[row, OPACITY]
        ellipse = _ellipse(footprint, opacity, width, height)
        colour, total = (0.0, 0.0, 0.0), 0.0
        for y in range(ellipse.top, ellipse.bottom):
            for x in range(ellipse.left, ellipse.right):
                if ends[y, x] != _OPEN:
                    continue
                power = _power(ellipse, footprint.u - x - 0.5, footprint.v - y - 0.5)
                if power > ellipse.max_power:
                    continue
                alpha = min(opacity * math.exp(np.float32(-power)), MAX_ALPHA)
                transmittance = 1 - image[y, x, 4]
                if transmittance * (1 - alpha) <= MIN_TRANSMITTANCE:
                    ends[y, x] = drawn
                    open_pixels -= 1
                    continue
                if total == 0:
                    direction = minus(triple(shapes, row, MEAN), eye.position)
                    colour = colour_towards(parameters, row, direction)
                weight = alpha * transmittance
                for channel, value in enumerate((*colour, footprint.depth, 1.0)):
                    image[y, x, channel] += weight * value
                total += weight
        if total > 0:
            rows[drawn], weights[drawn] = row, total
            drawn += 1
        if not open_pixels:
            break
    return Render(image, rows[:drawn], weights[:drawn], ends)


@kernel
def render_backward(
    parameters: np.ndarray,
    shapes: np.ndarray,
    eye: Eye,
    rendered: Render,
    d_image: np.ndarray,
    d_shapes: np.ndarray,
    d_parameters: np.ndarray,
) -> None:
    """Given the gradient of the image, add that of the colours to `d_parameters` and the rest to
    `d_shapes`, from where `shapes_backward` takes it once all views are in."""
    width, height, ends = eye.camera.width, eye.camera.height, rendered.ends
    transmittances = np.ones((height, width))
    # What the Gaussians not yet visited add to the loss at each pixel, to first order.
    behind = (rendered.image * d_image).sum(axis=2)
    for position, row in enumerate(rendered.rows):
        footprint, opacity = project(shapes, row, eye), shapes[row, OPACITY]
        ellipse = _ellipse(footprint, opacity, width, height)
        direction = minus(triple(shapes, row, MEAN), eye.position)
        red, green, blue = colour_towards(parameters, row, direction)
        d_red = d_green = d_blue = d_depth = 0.0
        d_log_opacity = d_u = d_v = d_uu = d_uv = d_vv = 0.0
        for y in range(ellipse.top, ellipse.bottom):
            for x in range(ellipse.left, ellipse.right):
                du, dv = footprint.u - x - 0.5, footprint.v - y - 0.5
                power = _power(ellipse, du, dv)
                if position >= ends[y, x] or power > ellipse.max_power:
                    continue
                alpha = min(opacity * math.exp(np.float32(-power)), MAX_ALPHA)
                weight = alpha * transmittances[y, x]
                transmittances[y, x] -= weight
                d_red += weight * d_image[y, x, 0]
                d_green += weight * d_image[y, x, 1]
                d_blue += weight * d_image[y, x, 2]
                d_depth += weight * d_image[y, x, 3]
                own = red * d_image[y, x, 0] + green * d_image[y, x, 1] + blue * d_image[y, x, 2]
                own = weight * (own + footprint.depth * d_image[y, x, 3] + d_image[y, x, 4])
                behind[y, x] -= own
                if alpha < MAX_ALPHA:
                    d_log_alpha = own - behind[y, x] * alpha / (1 - alpha)
                    # With s = covariance⁻¹ offset: d power = s·d offset - sᵀ d covariance s / 2.
                    s_u, s_v = ellipse.a * du + ellipse.b * dv, ellipse.b * du + ellipse.c * dv
                    d_log_opacity += d_log_alpha
                    d_u -= d_log_alpha * s_u
                    d_v -= d_log_alpha * s_v
                    d_uu += d_log_alpha * s_u * s_u / 2
                    d_uv += d_log_alpha * s_u * s_v
                    d_vv += d_log_alpha * s_v * s_v / 2
        project_backward(shapes, row, eye, Footprint(d_u, d_v, d_depth, d_uu, d_uv, d_vv), d_shapes)
        d_colour = d_red * (red > 0), d_green * (green > 0), d_blue * (blue > 0)
        d_direction = colour_backward(parameters, row, direction, d_colour, d_parameters)
        for axis in range(3):
            d_shapes[row, MEAN + axis] += d_direction[axis]
        d_shapes[row, OPACITY] += d_log_opacity / opacity
        d_shapes[row, LARGEST_SCALE] = 1
