"""This module renders a batch of scenes with gsplat, by the same rules as the CPU rasteriser.

It calls gsplat's stages itself. `gsplat.rasterization` inverts the poses with `torch.inverse`,
which waits for the GPU, and it can neither hide a Gaussian's back nor composite a second time.
"""

import functools
import getpass
import importlib
import math
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor
from torch.nn import functional

from curiosity_bench.errors import UsageError
from curiosity_bench.jit.batched import BatchedKernel
from curiosity_bench.jit.kernels import inlined
from curiosity_bench.jit.vectors import Vector, along, cross, dot, minus, triple
from curiosity_bench.splatting.gaussians import HARMONICS, LOG_SCALE, OPACITY_LOGIT, ROTATION
from curiosity_bench.splatting.harmonics import CONSTANT
from curiosity_bench.splatting.model import View
from curiosity_bench.splatting.settings import SplatSettings

# A pixel visits every splat of its tile, so small tiles are quick. gsplat needs 32 pixels in one.
_TILE = 8  # pixels
_FLOATS_PER_CALL = 2**29  # views × rows × width: about 5 GB, and within gsplat's 32-bit indices


@functools.cache
def load_gsplat() -> Any:
    """Import gsplat and return it. The first time, its kernels take minutes to compile."""
    try:
        # Two processes that compile at once would delete each other's files.
        with FileLock(Path(tempfile.gettempdir(), f"curiosity_bench-gsplat-{getpass.getuser()}")):
            kernels = importlib.import_module("gsplat.cuda._backend")._C
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(
            f"on a GPU the splat reward needs gsplat: `pip install '.[cuda]'` ({cause})."
        ) from error
    if kernels is None:
        raise UsageError("gsplat cannot compile its kernels without the CUDA toolkit's nvcc.")
    return importlib.import_module("gsplat")


def views_per_call(rows: int, width: int) -> int:
    """Return how many views one call may render of models with `rows` rows of `width` numbers."""
    return max(_FLOATS_PER_CALL // max(rows * width, 1), 1)


class Gaussians(NamedTuple):
    """These are B scenes of G Gaussians as gsplat takes them, with activations applied."""

    means: Tensor  # [B, G, 3]
    rotations: Tensor  # [B, G, 4]; gsplat normalises them
    scales: Tensor  # [B, G, 3]
    opacities: Tensor  # [B, G]
    harmonics: Tensor  # [B, G, K, 3]

    @classmethod
    def of(cls, parameters: Tensor, in_use: Tensor) -> "Gaussians":
        """Return the Gaussians that `parameters` [B, G, 11 + 3K] describe, differentiably. Those
        outside the mask `in_use` [B, G] get zero opacity."""
        means, log_scales, rotations, logits, harmonics = parameters.split(
            np.diff(
                [0, LOG_SCALE, ROTATION, OPACITY_LOGIT, HARMONICS, parameters.shape[2]]
            ).tolist(),
            dim=2,
        )
        return cls(
            means.contiguous(),
            rotations.contiguous(),
            log_scales.exp(),
            torch.where(in_use, logits.squeeze(2).sigmoid(), 0),
            harmonics.unflatten(2, (-1, 3)),
        )


class Splats(NamedTuple):
    """These are the Gaussians as C cameras a scene see them, sorted into tiles. gsplat leaves the
    entries of those that are out of view uninitialised."""

    centres: Tensor  # [B, C, G, 2] in pixels
    conics: Tensor  # [B, C, G, 3]: the inverse covariance's uu, uv and vv
    features: Tensor  # [B, C, G, 4]: red, green, blue and depth
    opacities: Tensor  # [B, C, G]
    width: int
    height: int
    offsets: Tensor  # [B, C, tile rows, tile columns]: where each tile's part of `order` starts
    order: Tensor  # flat indices of the splats, tile by tile and nearest first

    def composite(self) -> Tensor:
        """Return the images [B, C, H, W, 5]: red, green, blue, depth and 1, each weighted by
        visibility."""
        planes = load_gsplat().rasterize_to_pixels(*self[:6], _TILE, self.offsets, self.order)
        return torch.cat(planes, -1)

    @torch.enable_grad()
    def composite_and_weigh(self) -> tuple[Tensor, Tensor]:
        """Return the images, and each splat's blending weight summed over pixels, [B, C, G]. That
        is the gradient of a plane's sum with respect to the splat's value in that plane."""
        features = self.features.detach().requires_grad_()
        images = self._replace(features=features).composite()
        (gradient,) = torch.autograd.grad(images[..., 3].sum(), features)
        return images.detach(), gradient[..., 3].contiguous()


@inlined
def turned(real: float, imaginary: Vector, vector: Vector) -> Vector:
    """Return `vector` rotated by the quaternion with these parts, of any length."""
    across = cross(imaginary, vector)
    change = along(cross(imaginary, across), across, real)
    return along(vector, change, 2 / (real * real + dot(imaginary, imaginary)))


@BatchedKernel
def _hide_backs(
    scene: int,
    row: int,
    means: np.ndarray,
    rotations: np.ndarray,
    eyes: np.ndarray,
    radii: np.ndarray,
) -> None:
    """Give a Gaussian no radius for the cameras at `eyes` [B, C, 3] that are behind it."""
    for camera in range(eyes.shape[1]):
        if radii[scene, camera, row, 0] > 0:
            imaginary = triple(rotations[scene], row, 1)
            front = turned(rotations[scene, row, 0], imaginary, (0.0, 0.0, 1.0))
            offset = minus(triple(eyes[scene], camera, 0), triple(means[scene], row, 0))
            if dot(front, offset) <= 0:
                radii[scene, camera, row, 0] = radii[scene, camera, row, 1] = 0


def _matrices(views: View) -> tuple[Tensor, Tensor]:
    """Return the views' world-to-camera matrices [B, C, 4, 4] and intrinsics [B, C, 3, 3]."""
    turn = views.pose[..., :3, :3].mT
    shift = -(turn * views.pose[..., None, :3, 3]).sum(-1, keepdim=True)
    inverse = torch.cat([torch.cat([turn, shift], -1), views.pose[..., 3:, :]], -2)
    fx, fy, cx, cy = views.intrinsics.unbind(-1)
    zero, one = torch.zeros_like(fx), torch.ones_like(fx)
    entries = [fx, zero, cx, zero, fy, cy, zero, zero, one]
    return inverse, torch.stack(entries, -1).unflatten(-1, (3, 3))


def _colours(gaussians: Gaussians, eyes: Tensor, radii: Tensor) -> Tensor:
    """Return the colours [B, C, G, 3] seen from `eyes` [B, C, 3], where `radii` are not zero."""
    harmonics = gaussians.harmonics[:, None]
    if degree := math.isqrt(harmonics.shape[3]) - 1:
        directions = gaussians.means[:, None] - eyes[:, :, None]
        harmonics = harmonics.expand(-1, eyes.shape[1], -1, -1, -1)
        colours = load_gsplat().spherical_harmonics(
            degree, directions, harmonics, masks=radii[..., 0] > 0
        )
    else:
        colours = CONSTANT * harmonics.squeeze(3)
    return functional.relu(colours + 0.5).expand(-1, eyes.shape[1], -1, -1)


def project(gaussians: Gaussians, views: View, settings: SplatSettings) -> Splats:
    """Project each scene's Gaussians into its `views` [B, C, ...], differentiably. G must not be 0.

    gsplat waits for the GPU here, once, to learn how long the tiles' lists are.
    """
    gsplat, (scenes, cameras, height, width) = load_gsplat(), views.depth.shape
    means, rotations, scales, opacities, _ = gaussians
    radii, centres, depths, conics, _ = gsplat.fully_fused_projection(
        means,
        None,
        rotations,
        scales,
        *_matrices(views),
        width,
        height,
        eps2d=settings.dilation,
        near_plane=settings.near,
        opacities=opacities,
    )
    eyes = views.pose[..., :3, 3].contiguous()
    if settings.one_sided:
        _hide_backs(scenes, means.shape[1], means.detach(), rotations.detach(), eyes, radii)
    features = torch.cat([_colours(gaussians, eyes, radii), depths[..., None]], -1)
    across, down = math.ceil(width / _TILE), math.ceil(height / _TILE)
    _, tiles, order = gsplat.isect_tiles(centres, radii, depths, _TILE, across, down)
    offsets = gsplat.isect_offset_encode(tiles, scenes * cameras, across, down)
    opacities = opacities[:, None].expand(-1, cameras, -1)
    offsets = offsets.view(scenes, cameras, down, across)
    return Splats(centres, conics, features, opacities, width, height, offsets, order)
