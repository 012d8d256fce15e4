"""Finding the pixels whose colour is new to the episode, and is no passing noise."""

import torch
from torch import Tensor


def no_colours(num_envs: int, levels: int) -> Tensor:
    """Return an empty record of the colours that each episode has seen, [N, levels³] bool."""
    return torch.zeros(num_envs, levels**3, dtype=torch.bool)


def new_colour_shares(
    seen: Tensor, before: Tensor, after: Tensor, starts: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the share [T, N] of the pixels of `after` that have a new colour, and the next record.

    `before` and `after` [T, N, pixels] are colour codes, and `starts` [T, N] marks an episode's
    first step, whose `before` counts as seen. Later, a colour counts only once it is anywhere in
    both frames of a step, which a colour that is drawn afresh each step seldom is.
    """
    shares = []
    for earlier, later, is_first in zip(before, after, starts, strict=True):
        codes = later.long()
        shown = torch.zeros_like(seen).scatter_(1, earlier.long(), True)
        seen = torch.where(is_first[:, None], shown, seen)
        lasts, is_known = shown.gather(1, codes), seen.gather(1, codes)
        seen.scatter_(1, codes, lasts | is_known)
        shares.append((lasts & ~is_known).float().mean(1))
    return torch.stack(shares), seen
