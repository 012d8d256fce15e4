"""The parts of a pre-norm transformer without biases. Tokens are [batch, length, width]."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional


class Sizes(NamedTuple):
    width: int
    heads: int
    hidden: int  # of an MLP
    branch_scale: float


def deviation(width: int) -> float:
    """Of first weights: 0.02 at the paper's width, and more in a narrower network."""
    return 0.02 * math.sqrt(768 / width)


def linear(inputs: int, outputs: int, width: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.normal_(layer.weight, std=deviation(width))
    return layer


class Branch(nn.Module):
    """The end of a residual branch: stream + scale × W x, with W zero at first. Adam moves all
    weights alike, so at a high learning rate the branches soon drown the stream, unless a small
    `scale` slows them."""

    def __init__(self, inputs: int, width: int, scale: float) -> None:
        super().__init__()
        self.weight, self._scale = nn.Parameter(torch.zeros(width, inputs)), scale

    def forward(self, stream: Tensor, inputs: Tensor) -> Tensor:
        return torch.add(stream, functional.linear(inputs, self.weight), alpha=self._scale)


class FeedForward(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(sizes.width, bias=False)
        self.widen = linear(sizes.width, sizes.hidden, sizes.width)
        self.narrow = Branch(sizes.hidden, sizes.width, sizes.branch_scale)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.narrow(tokens, functional.gelu(self.widen(self.norm(tokens))))


class Block(nn.Module):
    """Attention, then an MLP. Keys and values are made apart from their use, so that they can be
    cached or come from other tokens."""

    def __init__(self, sizes: Sizes, head_norm: type[nn.LayerNorm | nn.RMSNorm]) -> None:
        super().__init__()
        width, heads = sizes.width, sizes.heads
        self._heads = heads
        self.norm = nn.LayerNorm(width, bias=False)
        self.query, self.key, self.value = (linear(width, width, width) for _ in range(3))
        self.out = Branch(width, width, sizes.branch_scale)
        self.query_norm, self.key_norm = head_norm(width // heads), head_norm(width // heads)
        self.feed_forward = FeedForward(sizes)

    def _split(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(-1, (self._heads, -1))

    def _for_norm(self, tokens: Tensor) -> Tensor:
        """Under bf16, a fused norm needs inputs of its weights' type."""
        return self._split(tokens).to(self.norm.weight.dtype)

    def keys_and_values(self, normed: Tensor) -> tuple[Tensor, Tensor]:
        """Each [batch, length, heads, width / heads]."""
        keys = self.key_norm(self._for_norm(self.key(normed)))
        return keys, self._split(self.value(normed))

    def forward(
        self, tokens: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        """`bias` [batch, heads or 1, length, keys] adds to the scores; -inf hides a key."""
        queries = self.query_norm(self._for_norm(self.query(self.norm(tokens))))
        by_head = queries.transpose(1, 2), keys.transpose(1, 2), values.transpose(1, 2)
        read = functional.scaled_dot_product_attention(*by_head, bias)
        return self.feed_forward(self.out(tokens, read.transpose(1, 2).flatten(2)))


class Blocks(nn.ModuleList):
    def __iter__(self) -> Iterator[Block]:
        return cast(Iterator[Block], super().__iter__())
