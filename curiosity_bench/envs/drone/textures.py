"""Mip-mapped textures. To a curiosity reward, an aliased texture would be a noisy TV."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from curiosity_bench.kernels import inlined


class Textures(NamedTuple):
    texels: np.ndarray  # [texels, 3] uint8: every level of every texture, row by row
    levels: np.ndarray  # [levels, 3] int64: first texel, width, height
    first_level: np.ndarray  # [textures + 1] int64


def pack_textures(images: Sequence[Image.Image]) -> Textures:
    texels = [np.zeros((0, 3), np.uint8)]
    levels: list[tuple[int, int, int]] = []
    first_level, offset = [0], 0
    for image in images:
        level = image.convert("RGB")
        while True:
            texels.append(np.asarray(level).reshape(-1, 3))
            levels.append((offset, *level.size))
            offset += level.width * level.height
            if level.size == (1, 1):
                break
            halved = (max(level.width // 2, 1), max(level.height // 2, 1))
            level = level.resize(halved, Image.Resampling.BOX)
        first_level.append(len(levels))
    return Textures(
        np.concatenate(texels), np.array(levels, np.int64).reshape(-1, 3), np.array(first_level)
    )


@inlined
def _bilinear(textures: Textures, level: int, u: float, v: float) -> tuple[float, float, float]:
    """`u` and `v` are in [0, 1]. Unsigned indices spare numba its checks for negative ones."""
    start, width = textures.levels[level, 0], textures.levels[level, 1]
    height = textures.levels[level, 2]
    x, y = u * width + 0.5, v * height + 0.5
    right, bottom = int(x), int(y)
    across, down = x - right, y - bottom
    left, right = right - 1 if right else width - 1, right if right < width else 0
    top, bottom = bottom - 1 if bottom else height - 1, bottom if bottom < height else 0
    red = green = blue = 0.0
    for offset, weight in (
        (top * width + left, (1 - down) * (1 - across)),
        (top * width + right, (1 - down) * across),
        (bottom * width + left, down * (1 - across)),
        (bottom * width + right, down * across),
    ):
        texel = np.uint64(start + offset)
        red += weight * textures.texels[texel, 0]
        green += weight * textures.texels[texel, 1]
        blue += weight * textures.texels[texel, 2]
    return red, green, blue


@inlined
def sample_texture(
    textures: Textures,
    texture: int,
    uv: tuple[float, float],
    across: tuple[float, float],
    down: tuple[float, float],
) -> tuple[float, float, float]:
    """OpenGL's repeating trilinear lookup, 0 to 255. `across` and `down` are the changes in `uv`
    from one pixel to the next."""
    finest, coarsest = textures.first_level[texture], textures.first_level[texture + 1] - 1
    width, height = textures.levels[finest, 1], textures.levels[finest, 2]
    footprint_squared = max(
        (across[0] * width) ** 2 + (across[1] * height) ** 2,
        (down[0] * width) ** 2 + (down[1] * height) ** 2,
    )
    u, v = uv[0] - np.floor(uv[0]), uv[1] - np.floor(uv[1])
    if not footprint_squared > 1:
        return _bilinear(textures, finest, u, v)
    level = min(finest + math.log2(np.float32(footprint_squared)) / 2, coarsest)
    blend = level - int(level)
    fine = _bilinear(textures, int(level), u, v)
    coarse = _bilinear(textures, min(int(level) + 1, coarsest), u, v)
    return (
        fine[0] + blend * (coarse[0] - fine[0]),
        fine[1] + blend * (coarse[1] - fine[1]),
        fine[2] + blend * (coarse[2] - fine[2]),
    )
