"""Observations to feature vectors."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from gymnasium import spaces
from torch import Tensor, nn

from curiosity_bench.errors import UsageError

Layer = TypeVar("Layer", nn.Linear, nn.Conv2d)


def orthogonal(layer: Layer, gain: float = math.sqrt(2)) -> Layer:
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


class FrameEncoder(nn.Module):
    """Convolutions (colours, kernel, stride) for uint8 images, then one linear layer.
    Any other observation is flattened."""

    def __init__(
        self, space: spaces.Box, convolutions: Sequence[tuple[int, int, int]], features: int
    ) -> None:
        super().__init__()
        self._shape = space.shape
        self._is_image = len(space.shape) == 3 and space.dtype == np.uint8
        layers: list[nn.Module] = []
        size = math.prod(space.shape)
        if self._is_image:
            height, width, colours = space.shape
            for out_colours, kernel, stride in convolutions:
                if kernel > min(height, width):
                    raise UsageError(
                        f"frames of {space.shape[0]}×{space.shape[1]} are too small for the "
                        f"convolutions {list(convolutions)}. Use larger frames or smaller kernels."
                    )
                convolution = orthogonal(nn.Conv2d(colours, out_colours, kernel, stride))
                layers += [convolution, nn.ReLU(inplace=True)]
                height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
                colours = out_colours
            size = height * width * colours
        self.convolutions = nn.Sequential(*layers)
        linear = orthogonal(nn.Linear(size, features))
        self.head = nn.Sequential(linear, nn.LayerNorm(features), nn.ReLU())

    def forward(self, observations: Tensor) -> Tensor:
        """[..., *shape] to [..., features]."""
        leading = observations.shape[: observations.ndim - len(self._shape)]
        batch = observations.reshape(-1, *self._shape).float()
        if self._is_image:
            # Colours stay last in memory throughout, so neither permute copies.
            batch = batch.mul_(1 / 127.5).sub_(1).permute(0, 3, 1, 2)
            batch = self.convolutions(batch).permute(0, 2, 3, 1)
        return self.head(batch.reshape(len(batch), -1)).reshape(*leading, -1)
