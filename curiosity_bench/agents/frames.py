"""The frame encoder turns a frame and the action that led to it into one token. It is Eq. 7 of
"Remember to be Curious" (Goli et al., 2026)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from curiosity_bench.agents.dino import Dino
from curiosity_bench.contracts import OBSERVATION, MovingCamera, Specs, UsageError
from curiosity_bench.nn.attention import Block, Blocks, Sizes, deviation, linear
from curiosity_bench.nn.colours import is_rgb
from curiosity_bench.nn.encoders import convolve, is_image, scaled_pixels
from curiosity_bench.nn.normalising import normaliser
from curiosity_bench.runtime.ranges import Count

_PIXEL_GAIN = 2.5


@dataclass(frozen=True, kw_only=True)
class FrameSettings:
    """These settings configure the frame encoder. `layers` counts its cross-attention blocks, and
    `dino` names a DINOv2 model, if one is used."""

    convolutions: list[tuple[Count, Count, Count]]  # before the patches; the paper has none
    patches: Count  # along each side of an image
    shared_map: bool  # as in the paper; otherwise each patch has a linear map of its own
    layers: Count
    dino: str | None


def plucker_images(camera: MovingCamera, frame: Sequence[int], grid: Sequence[int]) -> Tensor:
    """Return the Plücker coordinates (o × d, d) of the camera's rays after each action's intended
    motion, [actions, *grid, 6].

    The rays go through the cells of a grid laid over the frame. The sizes `frame` and `grid` are
    both (height, width).
    """
    fx, fy, cx, cy = camera.intrinsics.tolist()
    rows, columns = (
        (torch.arange(n) + 0.5) * size / n for size, n in zip(frame, grid, strict=True)
    )
    right, down = (columns - cx) / fx, (rows - cy) / fy
    rays = torch.stack(torch.broadcast_tensors(right, down[:, None], torch.ones(())), -1)
    motions = torch.tensor(camera.motions, dtype=torch.float32)[:, None]
    directions = functional.normalize(rays, dim=-1) @ motions[..., :3, :3].mT
    return torch.cat([torch.linalg.cross(motions[..., None, :3, 3], directions), directions], -1)


def cut_into_patches(images: Tensor, count: int) -> Tensor:
    """Cut `images` [B, H, W, colours] into `count` patches a side, row by row, and return
    [B, count², numbers in a patch]."""
    grid = images.unflatten(2, (count, -1)).unflatten(1, (count, -1))
    return grid.transpose(2, 3).flatten(3).flatten(1, 2)


class FrameTokens(nn.Module):
    """This encoder makes a frame's token by letting a learned query attend to its patches and to
    any DINOv2 features. An observation that is not an image is one patch."""

    actions: Tensor  # [actions + 1, patches or 1, numbers]; the last is "no action"

    def __init__(
        self, specs: Specs, settings: FrameSettings, sizes: Sizes, normalise: bool = False
    ) -> None:
        super().__init__()
        width, self._normalises = sizes.width, normalise
        space = specs.channels[OBSERVATION]
        self._is_image, self._side, shape = is_image(space), 1, space.shape
        self.normaliser = normaliser(space)
        if self._is_image:
            self.convolutions, shape = convolve(space.shape, settings.convolutions)
            self._side = settings.patches
            if shape[0] % self._side or shape[1] % self._side:
                raise UsageError(
                    f"agent.frame.patches={self._side} must divide the frame's size after any "
                    f"convolutions, {shape[0]}×{shape[1]}."
                )
        if settings.dino and not is_rgb(space):
            raise UsageError("DINOv2 needs RGB frames. Set agent.frame.dino=null.")

        actions = torch.eye(specs.codec.size)[:, None]
        if specs.camera and self._is_image:
            rays = plucker_images(specs.camera, space.shape[:2], shape[:2])
            actions = cut_into_patches(rays, self._side)
        # What all actions share is left to the positions: as an input, Adam would amplify it.
        actions = functional.pad(actions, (0, 0, 0, 0, 0, 1)) - actions.mean(0)
        self.register_buffer("actions", actions, persistent=False)
        patches = self._side**2
        maps, numbers = 1 if settings.shared_map else patches, math.prod(shape) // patches
        # These two are one linear map of a patch of the frame joined to the Plücker image.
        self.from_pixels = nn.Parameter(torch.empty(maps, numbers, width))
        self.from_action = linear(actions.shape[-1], width, width)
        self.positions = nn.Parameter(deviation(width) * torch.randn(patches, width))

        self.dino = Dino(settings.dino) if settings.dino else None
        dino_width = self.dino.width if self.dino else width
        self.from_dino = nn.Identity() if dino_width == width else linear(dino_width, width, width)
        self.context_norm = nn.LayerNorm(width, bias=False)
        self.query = nn.Parameter(deviation(width) * torch.randn(width))
        self.query_norm = nn.LayerNorm(width, bias=False)
        self.blocks = Blocks(Block(sizes, nn.LayerNorm) for _ in range(settings.layers))
        # The frame must stand out in the first tokens. If the query drowns it, the policy settles
        # on spinning before it has learned to see.
        nn.init.normal_(self.from_pixels, std=_PIXEL_GAIN / math.sqrt(numbers))
        nn.init.constant_(self.query_norm.weight, deviation(width))

    def forward(self, frames: Tensor, actions: Tensor, features: Tensor | None) -> Tensor:
        """Return the tokens [B, width] of `frames` [B, *shape], given the `actions` [B] that led to
        them and any DINOv2 `features` [B, 257, D]. Vectors of actions come encoded, as floats."""
        if self._is_image:
            pixels = self.convolutions(scaled_pixels(frames, self._normalises).permute(0, 3, 1, 2))
            pixels = cut_into_patches(pixels.permute(0, 2, 3, 1), self._side)
        else:
            pixels = self.normaliser(frames.reshape(len(frames), 1, -1).float())
        if actions.is_floating_point():
            by_action = self.from_action(actions[:, None, :-1]) + self.positions
        else:
            by_action = (self.from_action(self.actions) + self.positions).index_select(0, actions)
        patches = (pixels.transpose(0, 1) @ self.from_pixels).transpose(0, 1)  # [B, P, width]
        patches = patches + by_action
        context = patches
        if features is not None:
            context = torch.cat([self.from_dino(features.float()), patches], 1)
        context = self.context_norm(context)
        token = self.query_norm(self.query).expand(len(frames), 1, -1)
        for block in self.blocks:
            token = block(token, *block.keys_and_values(context))
        return token[:, 0] + 0.5 * patches.mean(1)
