"""Batch norm for a reward's networks, whose scores must not depend on the rest of the batch."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

from curiosity_bench.nn.encoders import Embedder
from curiosity_bench.runtime import distributed


def batch_normed(layers: nn.Module) -> nn.Sequential:
    """Return the sequence `layers` with batch norm before each of its ReLUs."""
    normed = nn.Sequential()
    for layer in layers.children():
        if isinstance(layer, nn.ReLU):
            kind = nn.BatchNorm2d if isinstance(normed[-1], nn.Conv2d) else nn.BatchNorm1d
            normed.append(kind(len(normed[-1].get_parameter("weight"))))
        normed.append(layer)
    return normed


def add_batch_norm(embedder: Embedder) -> None:
    """Put batch norm after each of the embedder's layers, and before its first convolution."""
    size = [*embedder.head.children()][-1].get_parameter("bias").numel()
    embedder.head = batch_normed(embedder.head).append(nn.BatchNorm1d(size))
    if embedder.convolutions:
        colours = embedder.convolutions[0].get_parameter("weight").shape[1]
        embedder.convolutions = batch_normed(embedder.convolutions)
        embedder.convolutions.insert(0, nn.BatchNorm2d(colours))


@contextmanager
def batch_statistics(module: nn.Module) -> Iterator[None]:
    """Have `module` normalise by each batch inside this block, and by running statistics after it.

    Under `torchrun`, the ranks then share the mean of their running statistics.
    """
    module.train()
    try:
        yield
    finally:
        module.eval()
    for name, statistic in module.named_buffers():
        if name.endswith((".running_mean", ".running_var")):
            statistic.copy_(distributed.gathered(statistic[None]).mean(0))
