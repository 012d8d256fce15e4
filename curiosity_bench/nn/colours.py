"""Telling RGB images from others, and sorting their pixels into bins of colour."""

from gymnasium import spaces
from torch import Tensor

from curiosity_bench.nn.encoders import is_image


def is_rgb(space: spaces.Box, stacked_frames: int = 1) -> bool:
    """Return whether `space` holds RGB images, `stacked_frames` of them along its last axis."""
    return is_image(space) and space.shape[2] == 3 * stacked_frames


def colour_codes(images: Tensor, levels: int) -> Tensor:
    """Return the colours [..., pixels] of uint8 `images` [..., H, W, 3], row by row and each as one
    number, with `levels` steps of red, of green and of blue."""
    red, green, blue = (images.int() * levels >> 8).unbind(-1)
    return ((red * levels + green) * levels + blue).flatten(-2)
