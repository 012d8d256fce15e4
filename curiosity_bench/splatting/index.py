"""A spatial index, so that a render visits only the Gaussians near its view.

Culling is conservative and ties in depth go by row, so an image never depends on the index: rows
added since it was built are just tested one by one.
"""

import math
from typing import NamedTuple

import numpy as np

from curiosity_bench.kernels import inlined, kernel
from curiosity_bench.splatting.gaussians import LARGEST_SCALE, MEAN
from curiosity_bench.splatting.projection import REACH, Eye, slope_limits, to_camera
from curiosity_bench.vectors import Vector, triple

_MIN_CELL = 1.0
_MAX_CELLS_ACROSS = 32
_RADIX_BITS = 11

Side = tuple[float, float, float]


class GridIndex(NamedTuple):
    rows: np.ndarray  # [G] uint32, cell by cell
    points: np.ndarray  # [G, 4] float32 in the same order: mean and largest scale
    cell_starts: np.ndarray  # [cells + 1] int64
    cells: np.ndarray  # [cells, 4] float32: centre and largest scale
    cell_radius: float


@kernel
def build_index(shapes: np.ndarray) -> GridIndex:
    count = len(shapes)
    low, high = np.zeros(3), np.zeros(3)
    for axis in range(3 if count else 0):
        low[axis], high[axis] = shapes[:, MEAN + axis].min(), shapes[:, MEAN + axis].max()
    size = max(_MIN_CELL, (high - low).max() / _MAX_CELLS_ACROSS)
    across = ((high - low) / size).astype(np.int64) + 2
    cell_of, filled = np.zeros(count, np.int64), np.zeros(across.prod() + 1, np.int64)
    for row in range(count):
        for axis in range(3):
            step = int((shapes[row, MEAN + axis] - low[axis]) / size)
            cell_of[row] = cell_of[row] * across[axis] + min(max(step, 0), across[axis] - 1)
        filled[cell_of[row] + 1] += 1
    used = np.flatnonzero(filled[1:])
    filled = np.cumsum(filled)
    cell_starts = np.append(filled[used], count)

    rows, points = np.empty(count, np.uint32), np.empty((count, 4), np.float32)
    for row in range(count):
        slot = filled[cell_of[row]]
        filled[cell_of[row]] += 1
        rows[slot], points[slot, 3] = row, shapes[row, LARGEST_SCALE]
        for axis in range(3):
            points[slot, axis] = shapes[row, MEAN + axis]
    cells = np.empty((len(used), 4), np.float32)
    for cell, code in enumerate(used):
        for axis in (2, 1, 0):
            code, step = divmod(code, across[axis])
            cells[cell, axis] = low[axis] + (step + 0.5) * size
        cells[cell, 3] = points[cell_starts[cell] : cell_starts[cell + 1], 3].max()
    return GridIndex(rows, points, cell_starts, cells, 0.87 * size)


@inlined
def _sides(size: int, focal: float, centre: float, dilation: float) -> Side:
    """Along one image axis: the slopes of the view's two sides, widened for the dilation, and how
    far past them a Gaussian of scale 1 can lie and still show."""
    margin = REACH * math.sqrt(dilation)
    lowest, highest = slope_limits(size, focal, centre)
    stretch = math.sqrt(1 + max(lowest**2, highest**2))
    return (-centre - margin) / focal, (size - centre + margin) / focal, REACH * stretch


@inlined
def _between(sides: Side, offset: float, depth: float, scale: float, radius: float) -> bool:
    low, high, reach = sides
    slack = reach * scale + radius * math.sqrt(1 + max(low**2, high**2))
    return (offset > low * depth - slack) & (offset < high * depth + slack)


@inlined
def _depth_if_shown(eye: Eye, across: Side, down: Side, mean: Vector, scale: float) -> float:
    x, y, z = to_camera(eye, mean)
    return z * ((z > eye.near) & _between(across, x, z, scale, 0) & _between(down, y, z, scale, 0))


@kernel
def front_to_back(shapes: np.ndarray, index: GridIndex, eye: Eye) -> np.ndarray:
    """The rows that may touch the image, nearest first, as uint32."""
    camera, radius = eye.camera, index.cell_radius
    across = _sides(camera.width, camera.fx, camera.cx, eye.dilation)
    down = _sides(camera.height, camera.fy, camera.cy, eye.dilation)
    rows, points, cell_starts, cells = index.rows, index.points, index.cell_starts, index.cells
    depths = np.zeros(len(shapes), np.float32)
    for cell in range(len(cells)):
        (x, y, z), scale = to_camera(eye, triple(cells, cell, 0)), cells[cell, 3]
        is_inside = _between(across, x, z, scale, radius) and _between(down, y, z, scale, radius)
        if is_inside and z + radius > eye.near:
            for slot in range(cell_starts[cell], cell_starts[cell + 1]):
                mean, scale = triple(points, slot, 0), points[slot, 3]
                depths[rows[slot]] = _depth_if_shown(eye, across, down, mean, scale)
    for row in range(len(rows), len(shapes)):
        mean, scale = triple(shapes, row, MEAN), shapes[row, LARGEST_SCALE]
        depths[row] = _depth_if_shown(eye, across, down, mean, scale)
    return _sort_positive(depths)


@kernel
def _sort_positive(depths: np.ndarray) -> np.ndarray:
    """The rows of the positive depths, by a stable radix sort. They order like their bits."""
    bits = depths.view(np.int32)
    keys, count = np.empty(len(depths) + 1, np.int64), 0
    for row in range(len(bits)):
        keys[count] = np.int64(bits[row]) << 32 | row
        count += bits[row] > 0
    keys, spare = keys[:count], np.empty(count, np.int64)
    mask = (1 << _RADIX_BITS) - 1
    for shift in range(32, 64, _RADIX_BITS):
        starts = np.zeros(mask + 2, np.int32)
        for key in keys:
            starts[(key >> shift & mask) + 1] += 1
        for digit in range(mask):
            starts[digit + 1] += starts[digit]
        for key in keys:
            spare[starts[key >> shift & mask]] = key
            starts[key >> shift & mask] += 1
        keys, spare = spare, keys
    return keys.astype(np.uint32)
