"""Handing an environment's goal to an agent."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from curiosity_bench.contracts import GOAL, AgentInput


class Goals(NamedTuple):
    tokens: Tensor  # [N, G, width]: one for each episode that a sequence touches
    chosen: Tensor  # [T, N]: each step's own

    def by_step(self) -> Tensor:
        """[T, N, width]."""
        return self.tokens[torch.arange(len(self.tokens)), self.chosen]


def encode_goals(inputs: AgentInput, encode: Callable[[Tensor], Tensor]) -> Goals:
    """Once an episode, not once a step."""
    episodes = inputs.episode_starts.cumsum(0)
    chosen = episodes - episodes[0]
    # An environment with fewer episodes than the rest repeats its first, which no step chooses.
    firsts = (chosen[..., None] == torch.arange(int(chosen.max()) + 1)).byte().argmax(0)  # [N, G]
    images = inputs.observations[GOAL][firsts, torch.arange(len(firsts))[:, None]]
    return Goals(encode(images), chosen)


class GoalInput(nn.Module):
    """For agents without attention: adds to each frame's token a linear map of the goal's token
    and of how the two agree. It starts at zero, which is also how an explorer's weights, having
    none for it, load. So the explorer flies as before until it is fine-tuned."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width, 2 * width))
        self.register_load_state_dict_pre_hook(_zero_if_absent)

    def forward(self, frames: Tensor, goals: Goals) -> Tensor:
        """[T, N, width], in and out."""
        goal = goals.by_step()
        return frames + torch.cat([goal, goal * frames], -1) @ self.weight.T


def _zero_if_absent(module: GoalInput, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    weights.setdefault(f"{prefix}weight", torch.zeros_like(module.weight))
